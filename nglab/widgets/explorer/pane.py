"""One method's half of the explorer."""

from collections.abc import Callable
from functools import partial

import ipywidgets as ui

from nglab.plotting.markup import block, text
from nglab.plotting.profiles import profile_html
from nglab.plotting.style import number
from nglab.plotting.summary import scores_html
from nglab.study import METHODS, Result
from nglab.widgets.callbacks import Message
from nglab.widgets.explorer.neurons import NeuronView, has_neurons, selected_neuron
from nglab.widgets.explorer.saving import export_typology
from nglab.widgets.explorer.view import View
from nglab.widgets.layout import box
from nglab.widgets.map.pane import MapPane, MapWidget
from nglab.widgets.map.selection import Selection
from nglab.words import counted, listed


class MethodPane(MapPane):
    """A map pane under a menu of methods, and over the scores, the neurons and the profiles.

    `name` names the marked cluster. `settled` gives the view to save.
    """

    def __init__(
        self, owner: MapWidget, n_panes: int, method: ui.Dropdown, settled: Callable[[], View]
    ) -> None:
        super().__init__(owner, (900 // n_panes, 400), named=False)
        self.method, self.head = method, box("head", method)
        self.neurons = NeuronView(partial(self._select, "neuron"))
        self.scores, self.profiles = ui.HTML().add_class("nglab-scores"), ui.HTML()
        # The names of the clusters on show, and the one that is being edited.
        self._marked: tuple[dict[int, str], int | None] = {}, None
        self.name, self.message = ui.Text(continuous_update=False), Message()
        self.save = ui.Button(description="Save typology", icon="tags")
        self.save.on_click(self.message.guard(lambda: self._save(settled())))
        self.name.observe(self._rename, "value")
        place = box("list", self.canvas.map) if self.canvas else box("list")
        legends = box("controls", self.clusters, self.legend)
        self._details = box("details", self.scores)
        naming = box("list", box("naming", self.name, self.save), self.message)
        rows = place, legends, self.caption, naming, self._details, self.profiles
        self.box = box("pane", self.head, *rows)

    def score(self, result: Result) -> None:
        """Show a result's scores, in place of the greyed ones of the result before it."""
        count = counted(result.n_clusters, "cluster")
        given = result.applied or isinstance(getattr(result.model, "n_clusters", None), int)
        if METHODS[result.key].count is None and not given:
            count = f"the {count} it found"
        self.scores.value = block(f"Scores of {count}", "title") + scores_html(result)
        self.scores.remove_class("nglab-stale")

    def describe(self, result: Result | None, selection: Selection) -> None:
        """Also show the marked cluster's name, the neurons and the profiles."""
        assert result
        if result is not self.result:
            self.message.value = ""
            self.scores.add_class("nglab-stale")
        super().describe(result, selection)
        cluster, row = selection.cluster_in(result), selection.row_in(result.data)
        self._marked = (names := self.owner.names(result)), cluster
        hint = "Click a cluster to name it" if cluster is None else f"Name cluster {cluster}"
        self.name.disabled, self.name.placeholder = cluster is None, hint
        self.name.value = "" if cluster is None else names.get(cluster, "")
        self.profiles.value = profile_html(result, cluster, row)
        if has_neurons(result):
            self.neurons.show(result, selection)
        self._details.children = (self.scores, *[self.neurons.map] * has_neurons(result))

    def _rename(self, _: object) -> None:
        names, cluster = self._marked
        if cluster is not None and (name := self.name.value.strip()) != names.get(cluster, ""):
            names[cluster], self.message.value = name, ""
            self.owner.redraw()

    def _save(self, view: View) -> str:
        result = view.results[view.keys.index(self.method.value)]
        return export_typology(result, {j: x for j, x in self.owner.names(result).items() if x})

    def _caption(self, result: Result | None, selection: Selection) -> str:
        assert result
        caption, neuron = super()._caption(result, selection), selected_neuron(result, selection)
        if (place := selection.place) is not None:
            caption += "" if neuron is None else f", neuron {neuron}"
            if self.coloring and (values := self.coloring.values) is not None:
                value = "no data" if self.coloring.codes[place] < 0 else number(values[place])
                caption += f". {text(self.coloring.title)}: {value}"
        things = (
            ["a cluster"] + ["a neuron"] * has_neurons(result) + ["a place"] * bool(self.canvas)
        )
        return caption or f"Click {listed(things).replace(' and ', ' or ')}."
