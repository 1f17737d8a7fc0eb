"""Maps of clusters and of values."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.ticker import LogLocator, MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from numpy.typing import ArrayLike

from nglab.datasets import Dataset
from nglab.errors import InputError
from nglab.plotting import colorings
from nglab.plotting.shapes import draw_shapes
from nglab.plotting.style import (
    INK,
    MOST_LISTED,
    NO_DATA,
    PALETTE,
    axes,
    color_legend,
    colorbar,
    panels,
    plain,
)
from nglab.study import Result, Skipped, fitted

MAP_SIZE = (6.4, 5.4)
NAMED_MAP_SIZE = (8.8, 5.4)  # With a legend of names beside it.


def draw_places(coloring: colorings.Coloring, ax: Axes, dated: bool = True) -> Axes:
    """Draw the colored places with a scale bar, the data's credit and any period, but no legend."""
    if (geometry := coloring.data.geometry) is None:
        raise InputError("The data has no locations, so there is no map.")
    draw_shapes(ax, geometry, coloring.codes, coloring.palette)
    if geometry.crs is not None:
        _scale_bar(ax)
    if dated and (period := coloring.data.map_period):
        ax.text(0, 1, plain(period), transform=ax.transAxes, va="top", size=9)
    if credit := coloring.data.recipe.data.credit:
        inches = ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi
        line = plain(fill(credit, max(30, int(19 * inches))), 1_000)
        ax.text(0.5, -0.01, line, transform=ax.transAxes, ha="center", va="top", size=6.5, c="#555")
    return ax


def draw_map(coloring: colorings.Coloring, title: str, ax: Axes | None) -> Axes:
    """Draw the colored places under a title, with their legend or color scale.

    A legend of long names stands beside a map that has a figure to itself, and else below it.
    """
    wordy = any(len(str(name)) > 20 for _, name in coloring.categories)
    anchor = (0.5, 0) if wordy and ax is not None else (1, 1)
    ax = draw_places(coloring, axes(ax, NAMED_MAP_SIZE if wordy else MAP_SIZE))
    ax.set_title(plain(title))
    grey = np.asarray(coloring.data.geometry)[coloring.codes < 0]
    missing = [(NO_DATA, coloring.missing)] if any(grey) else []
    if coloring.norm is None:
        color_legend(ax, [*coloring.categories, *missing], coloring.title, anchor)
        return ax
    scale = ScalarMappable(coloring.norm, ListedColormap(list(coloring.colors)))
    ticks = LogLocator(subs=(1, 3)) if isinstance(coloring.norm, LogNorm) else None
    below, above = coloring.clipped
    extend = ("neither", "min", "max", "both")[below + 2 * above]
    colorbar(ax, scale, coloring.title, ticks=ticks, extend=extend)
    if missing:
        color_legend(ax, missing, anchor=(1, 0.1))
    return ax


def background_map(data: Dataset, color: str, ax: Axes) -> Axes:
    """Draw all used places in one color, as the ground for lines and points."""
    return draw_places(colorings.by_category(data, [0] * len(data.X), [color], [""], ""), ax)


def category_map(
    data: Dataset,
    categories: ArrayLike,
    colors: Sequence[str],
    names: Sequence[object],
    *,
    title: str = "",
    legend_title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A map of one category for each used row, with a legend."""
    coloring = colorings.by_category(data, categories, colors, names, legend_title or "")
    return draw_map(coloring, title, ax)


def cluster_map(result: Result, *, title: str | None = None, ax: Axes | None = None) -> Axes:
    """Each place in its cluster's color."""
    return draw_map(colorings.by_cluster(result), result.title if title is None else title, ax)


def cluster_maps(results: Iterable[Result | Skipped], columns: int = 3) -> list[Axes]:
    """A map for each result, side by side. Results that were skipped or have no map get none."""
    mapped = [result for result in fitted(results) if result.data.geometry is not None]
    columns = 2 if len(mapped) == 4 else min(columns, len(mapped))
    width, height = {1: MAP_SIZE, 2: (5.4, 4.6)}.get(columns, (3.9, 3.6))
    axs = panels(len(mapped), columns, (width, height + legend_height(mapped)))
    return [cluster_map(result, ax=ax) for result, ax in zip(mapped, axs, strict=True)]


def legend_height(results: Iterable[Result]) -> float:
    """The inches that the longest of these results' legends takes below its map."""
    return 0.16 * min(max((result.n_clusters for result in results), default=0), MOST_LISTED)


def access_map(data: Dataset, *, ax: Axes | None = None) -> Axes:
    """How many of the study's services each place is far from."""
    colors, lacked = colorings.ACCESS, colorings.services_lacked(data)
    coloring = colorings.by_category(data, lacked, [*colors.values()], [*colors], "Far from")
    return draw_map(coloring, "Far from services", ax)


def value_map(
    data: Dataset,
    values: ArrayLike,
    label: str,
    *,
    title: str = "",
    limits: tuple[float, float] | None = None,
    cmap: str = "viridis",
    log: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """A map of one number for each used row. By default the scale spans the middle 96% of them."""
    return draw_map(colorings.by_value(data, values, label, limits, cmap, log), title, ax)


def feature_map(data: Dataset, feature: str, *, ax: Axes | None = None) -> Axes:
    """A feature in its original units; a distance to services comes with those services."""
    ax = draw_map(replace(colorings.by_feature(data, feature), title=""), "", ax)
    ax.set_title(plain(data.titles[feature], 45))
    if data.services is not None and (kinds := colorings.measured_services(data, feature)):
        points = data.services.geometry[data.services["kind"].isin(kinds)]
        ax.autoscale(False)  # Services beyond the edge count for distances, but not for the view.
        size = np.clip(1_500 / max(len(points), 1), 1, 35)
        ax.scatter(points.x, points.y, s=size, c="white", edgecolors=INK, linewidths=size / 40)
    return ax


def feature_maps(data: Dataset, features: Iterable[str] | None = None) -> list[Axes]:
    """A map for each feature; by default for up to three, spread over the list."""
    if data.geometry is None:
        return []
    columns = data.table.columns
    picks = columns[np.unique(np.linspace(0, len(columns) - 1, 3).astype(int))]
    names = list(picks if features is None else features)
    axs = panels(len(names), 3, (4.0, 3.7))
    return [feature_map(data, name, ax=ax) for name, ax in zip(names, axs, strict=True)]


def silhouette_map(result: Result, space: str = "attribute", *, ax: Axes | None = None) -> Axes:
    """Where rows fit their cluster (blue), and where another cluster is nearer (red)."""
    return draw_map(colorings.by_silhouette(result, space), f"{result.title}, {space} space", ax)


def neighbor_map(data: Dataset, *, ax: Axes | None = None) -> Axes:
    """A line between the centroids of each pair of neighbors."""
    ax = background_map(data, "#cfe5f3", axes(ax, MAP_SIZE))
    assert data.adjacency is not None and data.coords is not None
    pairs = np.column_stack(data.adjacency.nonzero())
    ax.plot(*data.coords[pairs[pairs[:, 0] < pairs[:, 1]]].T, color=PALETTE[0], linewidth=0.5)
    ax.set_title("Neighbors")
    return ax


def _scale_bar(ax: Axes) -> None:
    length = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, ax.viewLim.width)[1]
    text = f"{length / 1000:,g} km" if length >= 1000 else f"{length:g} m"
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom - 0.09 * max(top - bottom, 0.7 * ax.viewLim.width), top)  # Its own strip.
    bar = AnchoredSizeBar(
        ax.transData, length, text, "lower left", 0, frameon=False, fontproperties={"size": 7}
    )
    ax.add_artist(bar)
