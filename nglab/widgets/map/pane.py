"""A map with its legend and caption, and the widget that holds one or more of them."""

from collections.abc import Mapping, Sequence
from functools import partial
from threading import RLock
from typing import Any

import ipywidgets as ui
import numpy as np
from matplotlib.colors import LogNorm

from nglab.datasets import Dataset
from nglab.plotting import colorings
from nglab.plotting.markup import block, note, swatch, text
from nglab.plotting.style import MOST_LISTED, NO_DATA, cluster_colors, number
from nglab.study import SPACES, Result
from nglab.widgets.callbacks import LatestJob, follow
from nglab.widgets.layout import Root, box, reveal
from nglab.widgets.map.canvas import Basemap, Canvas
from nglab.widgets.map.mercator import MercatorShapes
from nglab.widgets.map.selection import Selection
from nglab.words import counted

_AUTOMATIC = "automatic"  # Not None, which a Dropdown takes to mean that nothing is selected.


class MapWidget(Root):
    """Panes that share a selection and the menus of colors and services.

    A subclass adds the `panes`, one for each of the `results`, and lays them out. `others`
    are the titles of further columns to color by.
    """

    def __init__(
        self, data: Dataset, basemap: Basemap, clustered: bool, others: Mapping[str, str]
    ) -> None:
        super().__init__()
        self.data, self.basemap, self.selection = data, basemap, Selection()
        self.shapes = None if data.geometry is None else MercatorShapes(data)
        self.panes: Sequence[MapPane] = []
        self.results: Sequence[Result | None] = []

        colors = [(data.titles[name], ("feature", name)) for name in data.table.columns]
        colors += [(title, ("feature", name)) for name, title in others.items()]
        if clustered:
            scores = [(f"{s.capitalize()} silhouette", ("silhouette", s)) for s in SPACES]
            colors = [("Cluster", ("cluster", "")), *scores, *colors]
        self.color_by = ui.Dropdown(options=colors, description="Color by")
        kinds = tuple(self.shapes.services) if self.shapes else ()
        services = [("Automatic", _AUTOMATIC), ("None", ()), ("All", kinds)]
        services += [(kind, (kind,)) for kind in kinds]
        self.services = ui.Dropdown(options=services, description="Services")
        reveal(self.color_by, bool(self.shapes))
        reveal(self.services, bool(kinds))
        period = f"The map shows {data.map_period}. Counts, scores and profiles cover all periods."
        shown = self.shapes and len(data.periods) > 1
        self.credit = ui.HTML(note(shown and period) + note(data.recipe.data.credit))
        self._names: dict[
            int, dict[int, str]
        ] = {}  # By a hash of the labels that they were given to.

        self._lock = RLock()  # A fit and a click or a pan may both want to draw.
        self._showing = LatestJob(self._show)
        self.redraw = self._showing.request
        follow(self.redraw, self.color_by, self.services)

    def names(self, result: Result) -> dict[int, str]:
        """The names that the user gave to a result's clusters, here or in its typology.

        The dict is to be edited. It comes back whenever the same clusters are on show.
        """
        automatic = result.applied.automatic if result.applied else []
        own = {j: result.names[j] for j, made_up in enumerate(automatic) if not made_up}
        return self._names.setdefault(hash((result.labels.tobytes(), *own.items())), own)

    def select(self, selection: Selection) -> None:
        """Do what a click does. Selecting a cluster or a neuron a second time undoes it."""
        again = selection.result and selection == self.selection
        self.selection = Selection() if again else selection
        self.redraw()

    def wait(self) -> None:
        """Return once the widget has caught up with its controls, or raise the error on show."""
        self._showing.wait()

    def _show(self) -> None:
        """Repaint all maps first, as they are quick, and then what stands beside them."""
        with self._lock:
            results, (kind, name) = self.results, self.color_by.value
            if self.selection.result not in (None, *results):
                self.selection = Selection()
            selection, services = self.selection, self.services.value
            if services == _AUTOMATIC:
                measured = colorings.measured_services(self.data, name) if kind == "feature" else []
                services = [each for each in dict(self.services.options)["All"] if each in measured]
            for pane, result in zip(self.panes, results, strict=True):
                pane.paint(self._coloring(result, kind, name), services, selection)
            for pane, result in zip(self.panes, results, strict=True):
                pane.describe(result, selection)

    def _coloring(self, result: Result | None, kind: str, name: str) -> colorings.Coloring:
        if result is None or kind == "feature":
            return colorings.by_feature(result.data if result else self.data, name)
        if kind == "cluster":
            return colorings.by_cluster(result)
        return colorings.by_silhouette(result, name)


class MapPane:
    """One result's map, cluster buttons, legend and caption. Without locations it has no map."""

    def __init__(self, owner: MapWidget, size: tuple[int, int], named: bool) -> None:
        self.owner, self._named = owner, named
        shapes = owner.shapes
        self.canvas = Canvas(shapes, size, owner.basemap, owner.redraw) if shapes else None
        if self.canvas:
            self.canvas.map.on_interaction(self._pick)
        self.clusters = box("list" if named else "chips")
        self.legend, self.caption = ui.HTML(), ui.HTML()
        self.result: Result | None = None  # The one that was last described.
        self.coloring: colorings.Coloring | None = None  # The one on the map.
        self._buttons: list[ui.Button] = []
        self._rest = ui.HTML()

    def paint(
        self, coloring: colorings.Coloring, services: Sequence[str], selection: Selection
    ) -> None:
        """Color the map, mark the services and the selection on it, and write its legend."""
        if self.canvas:
            lit = np.ones(len(coloring.codes), bool)
            if selection.result and (members := selection.members) is not None:
                lit = selection.result.data.for_all_rows(members, False)
            n_maps = len(self.owner.panes)
            self.canvas.paint(coloring.codes, coloring.palette, lit, services, n_maps)
            self.canvas.outline_row(selection.place)
            self.coloring, self.legend.value = coloring, _legend_html(coloring, services)

    def describe(self, result: Result | None, selection: Selection) -> None:
        """Show the clusters, and say what is selected."""
        if result:
            self.result = result
            self._list_clusters(result, selection.cluster_in(result))
        self.caption.value = block(self._caption(result, selection), "caption")

    def _caption(self, result: Result | None, selection: Selection) -> str:
        data, names = (result.data, self.owner.names(result)) if result else (self.owner.data, {})
        return selection.caption(data, result, names)

    def _list_clusters(self, result: Result, marked: int | None) -> None:
        sizes, colors = result.sizes, cluster_colors(result.colors[:MOST_LISTED])
        names = self.owner.names(result)
        for cluster, color in enumerate(colors):
            if cluster == len(self._buttons):
                self._buttons.append(ui.Button().add_class("nglab-cluster"))
                self._buttons[-1].on_click(partial(self._select, "cluster", cluster))
            button, own = self._buttons[cluster], names.get(cluster)
            name = f"{cluster}: {own or result.names[cluster]}"
            button.description = name if own or self._named else str(cluster)
            button.tooltip = f"Cluster {name} ({counted(sizes[cluster])})"
            button.layout.border_left = f"16px solid {color}"
            (button.add_class if cluster == marked else button.remove_class)("nglab-on")
        rest = result.n_clusters - len(colors)
        self._rest.value = note(rest and f"and {counted(rest, 'smaller one')}")
        self.clusters.children = (*self._buttons[: len(colors)], self._rest)

    def _pick(self, **event: Any) -> None:
        if self.canvas and event["type"] == "click":
            self.owner.select(Selection(self.canvas.row_at(*event["coordinates"])))

    def _select(self, kind: str, number: int | None, *_: object) -> None:
        # The click was on what `self.result` shows, even if the map is newer.
        chosen = Selection() if number is None else Selection(None, self.result, kind, number)
        self.owner.select(chosen)


def _legend_html(coloring: colorings.Coloring, services: Sequence[str]) -> str:
    """The color scale, the rows without a value, and the services. Clusters have their buttons."""
    entries = []
    if norm := coloring.norm:
        (below, above), (low, high) = coloring.clipped, np.array([norm.vmin, norm.vmax], float)
        ramp = f'<i style="background:linear-gradient(90deg,{",".join(coloring.colors)})"></i>'
        entries.append(text(coloring.title + ", log scale" * isinstance(norm, LogNorm)))
        entries.append(f"{'≤ ' * below}{number(low)}{ramp}{'≥ ' * above}{number(high)}")
    if missing := np.count_nonzero(coloring.codes < 0):
        entries.append(f"{swatch(NO_DATA)}{coloring.missing} ({missing:,})")
    if services:
        entries.append(f'<span class="nglab-ring"></span>{text(", ".join(services))}')
    return block("".join(f"<span>{entry}</span>" for entry in entries), "legend")
