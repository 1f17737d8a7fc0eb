"""One method's half of the explorer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import ipywidgets as ui
import numpy as np
from numpy.typing import NDArray

from nglab.datasets import Dataset
from nglab.study import Profiles, Result, profiles
from nglab.widgets.canvas import Canvas
from nglab.widgets.coloring import ColorBy, color_rows
from nglab.widgets.layout import box
from nglab.widgets.map_controls import ClusterButtons, legend_html
from nglab.widgets.markup import block, text
from nglab.widgets.neurons import NeuronView, has_neurons
from nglab.widgets.tables import profile_table, row_heading, score_table, used_row


@dataclass(frozen=True)
class Selection:
    """A cluster or a neuron of one result. Its rows light up on both sides."""

    result: Result
    kind: str  # "cluster" or "neuron".
    number: int

    @property
    def rows(self) -> NDArray[np.bool_]:
        owners = self.result.labels if self.kind == "cluster" else self.result.model.winners_
        return np.equal(owners, self.number)


class Side:
    """A menu of methods over a map, the clusters, the scores, the neurons and the profiles."""

    def __init__(
        self,
        method: ui.Dropdown,
        canvas: Canvas | None,
        on_select: Callable[[Selection | None], None],
    ) -> None:
        self.method, self.canvas, self._on_select = method, canvas, on_select
        self.clusters = ClusterButtons(lambda n: self.select("cluster", n), named=False)
        self.neurons = NeuronView(lambda n: self.select("neuron", n))
        self.legend, self.caption, self.scores, self.profiles = (ui.HTML() for _ in range(4))
        self.head, self._details = box("head", method), box("details", self.scores)
        self._described: Result | None = None
        self._profile: Profiles
        mapped = [canvas.map, canvas.redrawing.message] if canvas else []
        key = box("controls", self.clusters, self.legend)
        self.box = box("side", self.head, *mapped, key, self.caption, self._details, self.profiles)

    def select(self, kind: str, number: int | None) -> None:
        if result := self._described:  # The click was on its buttons, even if the map is newer.
            self._on_select(None if number is None else Selection(result, kind, number))

    def paint(
        self,
        result: Result,
        color_by: ColorBy,
        services: list[str],
        selection: Selection | None,
        picked: int | None,
        origin: Dataset,
    ) -> None:
        """Show the map, which is quick. The numbers are greyed until `describe` has caught up.

        `origin` still has the features that were switched off, to color by.
        """
        if self.canvas:
            coloring = color_rows(origin, result, color_by)
            lit = result.data.for_all_rows(selection.rows, False) if selection else None
            self.canvas.paint(coloring.shades, coloring.colors, lit, services)
            self.canvas.pick(picked)
            self.legend.value = legend_html(coloring, services)
        if result is not self._described:
            self.box.add_class("nglab-stale")

    def describe(self, result: Result, selection: Selection | None, picked: int | None) -> None:
        """Show the scores, the clusters, the neurons and the profiles."""
        self.scores.value = score_table(result)
        if result is not self._described:
            self._profile, self._described = profiles(result), result
        profile, row = self._profile, used_row(result.data, picked)
        if selection:
            focus = _selected(result, selection, profile)
        elif picked is not None:
            focus = _picked(result, picked, row)
        else:
            focus = _Focus(_invitation(result, bool(self.canvas)))
        self.caption.value = block(focus.caption, "nglab-caption")
        self.clusters.show(result, profile.names, focus.cluster)
        self.profiles.value = profile_table(result, profile, focus.cluster, row)
        if has_neurons(result):
            self.neurons.show(result, selection.rows if selection else None, focus.neuron)
        self._details.children = (self.scores, *[self.neurons.map] * has_neurons(result))
        self.box.remove_class("nglab-stale")


class _Focus(NamedTuple):
    """The line under the map, as HTML, and the cluster and the neuron that it speaks of."""

    caption: str
    cluster: int | None = None
    neuron: int | None = None


def _selected(result: Result, selection: Selection, profile: Profiles) -> _Focus:
    rows, own = selection.rows, selection.result is result
    caption = f"{selection.result.title}, {selection.kind} {selection.number}: {rows.sum():,} rows."
    neuron = selection.number if own and selection.kind == "neuron" else None
    if not rows.any():
        return _Focus(caption, None, neuron)
    shares = np.bincount(result.labels[rows]) / rows.sum()
    cluster = int(shares.argmax())
    if not own:
        caption += f" Here, {shares.max():.0%} of them are in cluster {cluster}."
    elif selection.kind == "cluster":
        caption += f" {text(profile.names[cluster])}."
    return _Focus(caption, cluster, neuron)


def _picked(result: Result, place: int, row: int | None) -> _Focus:
    caption = row_heading(result.data, result, place)
    if row is None:
        return _Focus(caption)
    if not has_neurons(result):
        return _Focus(caption, int(result.labels[row]))
    neuron = int(result.model.winners_[row])
    return _Focus(f"{caption}, neuron {neuron}", int(result.labels[row]), neuron)


def _invitation(result: Result, mapped: bool) -> str:
    *others, last = ["a cluster", *["a neuron"] * has_neurons(result), *["a place"] * mapped]
    return f"Click {', '.join(others)} or {last}." if others else f"Click {last}."
