"""Toy data under a slider or two that refit a method live."""

import warnings
from functools import partial
from typing import Any

import ipywidgets as ui
import numpy as np

from nglab.algorithms import (
    FuzzyCMeans,
    KMeans,
    MSTClustering,
    NearestNeighborClustering,
    silhouette_samples,
)
from nglab.arrays import Floats, Ints
from nglab.datasets import toy
from nglab.errors import InputError, suggest
from nglab.plotting.style import INK, cluster_colors
from nglab.study.colors import steady_colors
from nglab.widgets.callbacks import follow
from nglab.widgets.layout import box
from nglab.widgets.svg import GREY, RED, Drawing
from nglab.widgets.training.toy_widget import CHART_LEFT, CHART_RIGHT, ToyWidget, new_drawing

_CHART = CHART_LEFT, 40, CHART_RIGHT, 360
_SLIDERS = {  # By the estimator's argument that each sets.
    "n_clusters": partial(ui.IntSlider, 3, min=2, max=10, description="Clusters"),
    "fuzziness": partial(ui.FloatSlider, 2, min=1.1, max=5, step=0.1, description="Fuzziness"),
    "min_size": partial(ui.IntSlider, 1, min=1, max=30, description="Smallest size"),
    "threshold": partial(ui.FloatSlider, 1.5, min=0.1, max=5, step=0.05, description="Threshold"),
}


def playground(method: str, data: str = "blobs") -> "Playground":
    """Refit a method on synthetic data as its settings move.

    `method` is "kmeans", "fuzzy_cmeans", "mst" or "nearest_neighbor"; `data` is one of `TOYS`.
    """
    if method not in _METHODS:
        raise InputError(f'There is no playground for "{method}". {suggest(method, _METHODS)}')
    return Playground(method, data)


class Playground(ToyWidget):
    """`model` is the estimator on show, and `sliders` has a slider for some of its arguments."""

    def __init__(self, method: str, data: str) -> None:
        super().__init__(data)
        self._estimator, arguments, self._draw = _METHODS[method]
        self.sliders = {name: _SLIDERS[name]() for name in arguments}
        self._row_colors: Ints | None = None  # Indices into the palette, kept from fit to fit.
        self.controls.children = [box("controls", self.data, *self.sliders.values())]
        self._show()
        follow(self.message.guard(self._show), self.data, *self.sliders.values())

    def _show(self) -> None:
        X = toy(self.data.value)
        self.model = self._estimator(**{name: each.value for name, each in self.sliders.items()})
        try:
            with warnings.catch_warnings(action="ignore"):  # The caption tells of a collapse.
                labels = self.model.fit_predict(X)
        except ValueError as error:
            # Only the tree can refuse, and it names arguments, not sliders.
            raise InputError(
                "The tree has too few cuts that leave this many rows on both sides. "
                "Lower Clusters or Smallest size."
            ) from error
        before = labels if self._row_colors is None else self._row_colors
        self._row_colors = steady_colors(labels, before)[labels]
        drawing, colors = new_drawing(X), np.array(cluster_colors(self._row_colors))
        self.present(drawing, *self._draw(drawing, self.model, X, colors))


# Each of these draws a fitted model with its rows' colors, and returns a key and a caption.


def _kmeans(drawing: Drawing, model: Any, X: Floats, colors: np.ndarray) -> tuple[str, str]:
    values = silhouette_samples(X, model.labels_)
    _rows_and_centers(drawing, model, X, colors, values)
    _row_bars(drawing, "Silhouette of each row", values, model.labels_, colors, -0.2)
    return "Circles: centers. The paler a row, the lower its silhouette.", (
        f"With k = {model.n_clusters}, the mean silhouette is {values.mean():.3f} and the "
        f"inertia {model.inertia_:,.0f}. Rows below 0: {np.count_nonzero(values < 0)}."
    )


def _fuzzy(drawing: Drawing, model: Any, X: Floats, colors: np.ndarray) -> tuple[str, str]:
    k, largest = model.n_clusters, model.memberships_.max(axis=1)
    _rows_and_centers(drawing, model, X, colors, (k * largest - 1) / (k - 1))
    _row_bars(drawing, "Largest membership of each row", largest, model.labels_, colors, 0)
    collapse = " Some centers have collapsed onto each other." if model.collapsed_ else ""
    return "Circles: centers. The paler a row, the more evenly it is shared.", (
        f"On average a row belongs {largest.mean():.0%} to its own cluster; "
        f"{1 / k:.0%} would be an even split.{collapse}"
    )


def _tree(drawing: Drawing, model: Any, X: Floats, colors: np.ndarray) -> tuple[str, str]:
    drawing.lines(X[model.edges_[~model.cut_]], GREY)
    drawing.dots(X, colors, 2.8)
    drawing.lines(X[model.edges_[model.cut_]], RED, 2, dashed=True)
    skipped = np.flatnonzero(model.cut_)[-1] + 1 - model.cut_.sum()
    kept = f" Longer edges kept for the sake of size: {skipped}." if skipped else ""
    return "Grey: the minimum spanning tree. Red: the edges that were cut.", (
        f"{_size_bars(drawing, model.labels_, colors)} The shortest cut edge is "
        f"{model.edge_lengths_[model.cut_].min():.2f} long.{kept}"
    )


def _nearest(drawing: Drawing, model: Any, X: Floats, colors: np.ndarray) -> tuple[str, str]:
    drawing.dots(X, colors, 2.8)
    drawing.circles(X[np.unique(model.labels_, return_index=True)[1]], 5.5, "none")
    drawing.lines([X.min(axis=0) + np.array([[0, 0], [model.threshold_, 0]])], RED, 3)
    key = "Rings: rows that started a cluster. Red: the length of the threshold."
    return key, _size_bars(drawing, model.labels_, colors)


# The estimator, its arguments that get a slider, and the function that draws it.
_METHODS: dict[str, Any] = {
    "kmeans": (partial(KMeans, random_state=0), ["n_clusters"], _kmeans),
    "fuzzy_cmeans": (partial(FuzzyCMeans, random_state=0), ["n_clusters", "fuzziness"], _fuzzy),
    "mst": (MSTClustering, ["n_clusters", "min_size"], _tree),
    "nearest_neighbor": (NearestNeighborClustering, ["threshold"], _nearest),
}


def _rows_and_centers(
    drawing: Drawing, model: Any, X: Floats, colors: np.ndarray, strengths: Floats
) -> None:
    """The centers, over rows that are paler as their strength falls from 1 to 0."""
    opacities = np.round(0.15 + 0.85 * strengths.clip(0, 1), 1)
    drawing.dots(X, np.char.add(colors, [f"{round(255 * o):02x}" for o in opacities]), 3.3)
    drawing.circles(model.cluster_centers_, 7, "white", INK, 2)


def _row_bars(
    drawing: Drawing, title: str, values: Floats, labels: Ints, colors: np.ndarray, floor: float
) -> None:
    """A bar for each row, sorted within its cluster, and a dashed line at the mean."""
    n, mean, low = len(values), values.mean(), min(floor, values.min())
    drawing.axes(title, (0, n), (low, 1), _CHART, "Rows, by cluster")
    order = np.lexsort((-values, labels))
    for cluster in range(labels.max() + 1):
        x = np.flatnonzero(labels[order] == cluster)
        tops = np.column_stack([x + 0.5, values[order[x]]])
        drawing.polygon([(x[0], 0), *tops, (x[-1] + 1, 0)], colors[order[x[0]]])
    drawing.lines([[(0, mean), (n, mean)]], INK, 1.2, dashed=True)
    below_top = (0, min(mean, 1 - 0.07 * (1 - low)))  # Clear of the label 1.
    drawing.label(drawing.pixels(below_top) - (5, 0), f"mean {mean:.3f}", "end", size=10)


def _size_bars(drawing: Drawing, labels: Ints, colors: np.ndarray) -> str:
    """Draw a bar for each cluster's size, and say what they show."""
    sizes = np.bincount(labels)
    drawing.axes("Rows in each cluster", (0, len(sizes)), (0, sizes.max()), _CHART, "Clusters")
    for cluster, size in enumerate(sizes):
        left, right = cluster + 0.1, cluster + 0.9
        corners = [(left, 0), (left, size), (right, size), (right, 0)]
        drawing.polygon(corners, colors[np.argmax(labels == cluster)])
    if len(sizes) == 1:
        return "All rows are in one cluster."
    lone = np.count_nonzero(sizes == 1)
    alone = f" Clusters of a single row: {lone}." * bool(lone)
    span = " to ".join(map(str, sorted({sizes.min(), sizes.max()})))
    return f"{len(sizes)} clusters, of {span} rows.{alone}"
