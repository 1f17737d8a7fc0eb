"""The explorer's controls, and the refits that they set off."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import ipywidgets as ui

from nglab.algorithms import distinct_rows
from nglab.datasets import Dataset, prepare, switch_features, usable_columns
from nglab.errors import InputError
from nglab.plotting.colorings import Coloring, by_feature
from nglab.plotting.markup import note
from nglab.study import METHODS, Result, Study, open_study
from nglab.study.files import StudyName
from nglab.study.results import measure_silhouettes
from nglab.widgets.callbacks import LatestJob, Message, follow
from nglab.widgets.explorer.pane import MethodPane
from nglab.widgets.explorer.saving import export_labels, export_study
from nglab.widgets.explorer.view import View
from nglab.widgets.layout import box, reveal, toggle_for
from nglab.widgets.map.canvas import Basemap
from nglab.widgets.map.pane import MapWidget

_MOST_CLUSTERS = 20


def explore(
    study: Study | Dataset | StudyName = None,
    method: str | None = None,
    compare: str | None = "ng",
    *,
    basemap: Basemap = True,
) -> "Explorer":
    """Choose the methods, k, the features and the spatial parameter, and see what follows.

    `study` is a Study, a Dataset, or anything that `nglab.load` takes, such as a GeoDataFrame.
    `method` is by default that of the study's typology, or else "cng". `compare=None` shows one
    method alone. A method that the data rules out gives way to one that can run.
    """
    study = open_study(study)
    method = method or (
        study.applied.key if study.applied and study.applied.key != compare else "cng"
    )
    return Explorer(study, [method] if compare is None else [method, compare], basemap)


class Explorer(MapWidget):
    """`view.results` holds what is on show, and `view.settings` what reproduces it."""

    panes: Sequence[MethodPane]

    def __init__(self, study: Study, keys: list[str], basemap: Basemap) -> None:
        data = study.data
        titles = {n: data.titles.get(n, data.recipe.titles.get(n, n)) for n in usable_columns(data)}
        others = {name: titles[name] for name in titles if name not in data.features}
        super().__init__(data, basemap, clustered=True, others=others)
        self.study, self.message, self._fitting = study, Message(), LatestJob(self._refit)
        self._switched_off = cache(partial(_coloring_by_column, data))
        usable = [key for key, method in METHODS.items() if not method.obstacle(data)]
        keys, excuse = _runnable(keys, usable, study)

        most = len(distinct_rows(data.X, max(_MOST_CLUSTERS, study.k)))
        self.k = ui.IntSlider(study.k, min=2, max=max(most, 2), description="Clusters")
        self.spatial: dict[str, ui.Widget] = {}  # By dotted key. Made when it is first shown.
        self._wanted: dict[str, int] = {}  # The value that a slider has where k allows it.
        self.features = {
            name: ui.ToggleButton(name not in others, description=title, tooltip=title)
            for name, title in titles.items()
        }
        options = [
            (METHODS[key].title + " (typology)" * (not self._refits(key)), key) for key in usable
        ]
        menus = [ui.Dropdown(options=options, value=key) for key in keys]
        self.panes = [MethodPane(self, len(keys), menu, self._settled) for menu in menus]
        maps = [pane.canvas.map for pane in self.panes if pane.canvas]
        if len(maps) == 2:
            self._links = [ui.jslink((maps[0], n), (maps[1], n)) for n in ("center", "zoom")]

        self._place_sliders()
        self.view, self.lines = View(study, study, {}, {}, []), ui.HTML()
        self._fit()
        self._show()
        self._score()

        follow(self.message.guard(self._place_sliders), self.k, *menus)
        self._follow(self.k, *menus, *self.features.values())
        chips = box("chips", *self.features.values()).add_class("nglab-features")
        self.buttons = {
            "features": toggle_for(chips, "Features", "sliders"),
            "lines": toggle_for(self.lines, "Show study.toml", "code"),
            "study": ui.Button(description="Save study", icon="save"),
            "labels": ui.Button(description="Save labels", icon="download"),
        }
        reveal(self.buttons["features"], not study.typology)  # Its preparation is fixed.
        self.buttons["study"].on_click(self.message.guard(lambda: export_study(self._settled())))
        self.buttons["labels"].on_click(self.message.guard(lambda: export_labels(self._settled())))
        buttons = box("chips", *self.buttons.values())
        self.children += (
            box("controls", self.k, self.color_by, self.services, buttons),
            chips,
            self.lines,
            ui.HTML(note(excuse)),
            self.message,
            box("status", self._fitting.message, self._showing.message),
            box("panes", *(pane.box for pane in self.panes)),
            ui.HTML(note("Red: above the median of all rows. Blue: below it.")),
            self.credit,
        )

    def wait(self) -> None:
        """Return once `view` has caught up with the controls, or raise the error on show."""
        self._fitting.wait()
        super().wait()

    def _follow(self, *controls: ui.Widget) -> None:
        follow(self.message.guard(lambda: None), *controls)  # What was saved is no longer on show.
        follow(self._fitting.request, *controls)

    def _place_sliders(self) -> None:
        """Put each method's spatial sliders beside its menu, and keep their ranges up to date."""
        for pane in self.panes:
            method, shown = METHODS[key := pane.method.value], []
            for name, title, low, high in method.sliders * self._refits(key):
                if (dial := f"{key}.{name}") not in self.spatial:
                    now = self.study.options(key)[name]
                    whole = isinstance(low, int)
                    make = ui.IntSlider if whole else partial(ui.FloatSlider, step=0.01)
                    self.spatial[dial] = make(now, min=low, max=max(high, now), description=title)
                    self._follow(self.spatial[dial])
                shown.append(slider := self.spatial[dial])
                if method.count == "n_neurons":  # It counts neurons, and there are k.
                    if slider.value != min(self._wanted.get(dial, -1), slider.max):
                        self._wanted[dial] = slider.value
                    slider.max = self.k.value
                    slider.value = self._wanted[dial]
            pane.head.children = [pane.method, *shown]
        keys = filter(self._refits, (pane.method.value for pane in self.panes))
        self.k.disabled = not any(METHODS[key].count for key in keys)

    def _refits(self, key: str) -> bool:
        """Whether a method heeds the controls. That of the study's typology is only applied."""
        return not (self.study.applied and self.study.applied.key == key)

    def _fit(self) -> None:
        keys = [pane.method.value for pane in self.panes]
        off = [name for name, button in self.features.items() if not button.value]
        if len(off) == len(self.features):
            raise InputError("Choose at least one feature.")
        listed = self.study.settings.data.features or []  # With those that do not vary.
        features = [name for name in dict.fromkeys([*listed, *self.features]) if name not in off]
        spatial = (dial for dial in [*self.spatial] if dial.partition(".")[0] in keys)
        dials = {"n_clusters": self.k.value} | {key: self.spatial[key].value for key in spatial}
        self.view = view = self.view.then(keys, dials, features)
        self.results, self.lines.value = view.results, view.toml_html()

    def _refit(self) -> None:
        self.add_class("nglab-busy")
        self._fit()
        self.remove_class("nglab-busy")
        self._showing.job()
        self._score()

    def _score(self) -> None:
        """Show the scores. They take longest, so they come last, and hold up no click."""
        measure_silhouettes(results := self.view.results)  # One pass over the distances for both.
        for pane, result in zip(self.panes, results, strict=True):
            pane.score(result)

    def _coloring(self, result: Result | None, kind: str, name: str) -> Coloring:
        if result and kind == "feature" and name not in result.data.table:
            return self._switched_off(name)
        return super()._coloring(result, kind, name)

    def _settled(self) -> View:
        """The view to save, once the fit under way has ended."""
        try:
            self._fitting.wait()
        except Exception as error:
            raise InputError("Nothing was saved, as these settings give no result.") from error
        return self.view


def _coloring_by_column(data: Dataset, name: str) -> Coloring:
    """Color all rows that have a value in a column, whichever of them are clustered."""
    feature = name.removesuffix(f": {data.levels[name]}") if name in data.levels else name
    data = replace(data, recipe=data.recipe.replace({"prepare.most_lost": 1}))
    # Weights have no bearing on colors, and their provenance is no key that `replace` knows.
    keys = {key: x for key, x in switch_features(data, [feature]).items() if "weights" not in key}
    alone = prepare(data.recipe.replace(keys), data)
    column = name if name in alone.table else alone.table.columns[0]  # A category's first level.
    return replace(by_feature(alone, column), missing="no data")


def _runnable(keys: list[str], usable: list[str], study: Study) -> tuple[list[str], str]:
    """The keys with another in place of each that the data rules out, and the reasons."""
    spare = (key for key in usable if key not in keys)
    barred = [study.method(key) for key in dict.fromkeys(keys) if key not in usable]
    reasons = [f"{each.title} cannot be shown: {each.obstacle(study.data)}." for each in barred]
    return [key if key in usable else next(spare) for key in keys], " ".join(reasons)
