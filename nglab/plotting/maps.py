"""Maps of clusters and of values."""

from collections.abc import Iterable, Sequence
from textwrap import fill

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize, to_hex
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from numpy.typing import ArrayLike

from nglab.datasets import Dataset
from nglab.errors import InputError
from nglab.plotting.shapes import draw_places
from nglab.plotting.style import (
    INK,
    MOST_LISTED,
    NO_DATA,
    PALETTE,
    axes,
    cluster_colors,
    color_legend,
    figure_of,
    number,
    panels,
    plain,
)
from nglab.study import Result, Skipped, fitted

MAP_SIZE = (6.4, 5.4)
_SHADES = 48  # Steps of a continuous color scale.


def shade_map(data: Dataset, shades: ArrayLike, colors: Sequence[str], ax: Axes) -> Axes:
    """Give used row i the color `colors[shades[i]]`; add left-out rows, a scale and the credit."""
    if data.geometry is None:
        raise InputError("The data has no locations, so there is no map.")
    every = data.for_all_rows(np.asarray(shades, np.intp) + 1, 0)
    draw_places(ax, data.geometry, every, [NO_DATA, *colors])
    if data.geometry.crs is not None:
        _scale_bar(ax)
    if credit := data.recipe.data.credit:
        inches = ax.get_position(original=True).width * figure_of([ax]).get_figwidth()
        line = plain(fill(credit, max(30, int(19 * inches))), 1_000)
        ax.text(0.5, -0.01, line, transform=ax.transAxes, ha="center", va="top", size=6.5, c="#555")
    return ax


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
    ax = axes(ax, MAP_SIZE)
    distinct, shade_of = np.unique(colors, return_inverse=True)
    shade_map(data, shade_of[np.asarray(categories)], distinct.tolist(), ax)
    entries = list(zip(colors, names, strict=True))[:MOST_LISTED]
    if len(names) > MOST_LISTED:
        entries.append(("none", f"+{len(names) - MOST_LISTED:,}"))
    if _shows_left_out(data):
        entries.append((NO_DATA, "left out"))
    color_legend(ax, entries, legend_title)
    ax.set_title(plain(title))
    return ax


def cluster_map(result: Result, *, title: str | None = None, ax: Axes | None = None) -> Axes:
    """Each place in its cluster's color."""
    return category_map(
        result.data,
        result.labels,
        cluster_colors(result.colors),
        range(result.n_clusters),
        title=result.title if title is None else title,
        legend_title="Cluster",
        ax=ax,
    )


def cluster_maps(results: Iterable[Result | Skipped], columns: int = 3) -> list[Axes]:
    """A map for each result, side by side. Results that were skipped or have no map get none."""
    mapped = [result for result in fitted(results) if result.data.geometry is not None]
    if not mapped:
        return []
    columns = 2 if len(mapped) == 4 else min(columns, len(mapped))
    axs = panels(len(mapped), columns, {1: MAP_SIZE, 2: (5.4, 4.6)}.get(columns, (3.9, 3.6)))
    return [cluster_map(result, ax=ax) for result, ax in zip(mapped, axs, strict=True)]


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
    ax = axes(ax, MAP_SIZE)
    numbers = np.asarray(values, float)
    low, high = limits or value_limits(numbers)
    scale = colormaps[cmap].resampled(_SHADES)
    norm = value_norm(low, high, log)
    shade_map(data, *value_shades(numbers, norm, cmap), ax)
    beyond = int((numbers < low).any() + 2 * (numbers > high).any())
    bar = figure_of([ax]).colorbar(
        ScalarMappable(norm, scale),
        ticks=LogLocator(subs=(1, 3)) if isinstance(norm, LogNorm) else None,
        format=FuncFormatter(lambda value, _: number(value)),
        cax=ax.inset_axes((1.02, 0.15, 0.035, 0.7)),
        extend=("neither", "min", "max", "both")[beyond],
    )
    bar.minorticks_off()
    bar.set_label(plain(label, 50), size=9)
    bar.ax.tick_params(labelsize=8)
    if _shows_left_out(data) or np.isnan(numbers).any():
        color_legend(ax, [(NO_DATA, "no data")], top=0.1)
    ax.set_title(plain(title, 45))
    return ax


def value_norm(low: float, high: float, log: bool = False) -> Normalize:
    """A scale between two values. It is logarithmic only if that makes a visible difference."""
    return LogNorm(low, high) if log and high > 10 * low > 0 else Normalize(low, high)


def value_shades(
    values: ArrayLike, norm: Normalize, cmap: str, count: int = _SHADES
) -> tuple[np.ndarray, list[str]]:
    """Each value's step on a color scale, or -1 for NaN, and the color of each step."""
    scale = colormaps[cmap].resampled(count)
    shares = np.ma.filled(norm(np.asarray(values, float), clip=True), np.nan)
    steps = np.nan_to_num(np.minimum(shares * count, count - 1), nan=-1).astype(np.intp)
    return steps, [to_hex(scale(step)) for step in range(count)]


def silhouette_limits(values: ArrayLike) -> tuple[float, float]:
    """The ends of a color scale with 0 in its middle."""
    reach = 0.5 if np.mean(np.abs(values) > 0.5) < 0.2 else 1.0  # Few scales, so that maps compare.
    return -reach, reach


def value_limits(values: ArrayLike) -> tuple[float, float]:
    """The ends of a color scale that a few extreme values do not stretch."""
    numbers = np.asarray(values, float)
    for shares in ((2, 98), (0, 100)):
        low, high = np.nanpercentile(numbers, shares)
        if high > low:
            return low, high
    return low - 0.5, low + 0.5


def feature_map(data: Dataset, feature: str, *, ax: Axes | None = None) -> Axes:
    """A feature in its original units; a distance to services comes with those services."""
    title, log = data.titles[feature], feature in data.recipe.prepare.log
    ax = value_map(data, data.table[feature], "", title=title, log=log, ax=ax)
    services = data.recipe.services
    if services and data.services is not None and feature in services.nearest:
        points = data.services.geometry[data.services["kind"].isin(services.nearest[feature])]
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
    values = result.silhouette(space)
    return value_map(
        result.data,
        values,
        f"{space.capitalize()} silhouette",
        title=f"{result.title}, {space} space",
        limits=silhouette_limits(values),
        cmap="RdYlBu",
        ax=ax,
    )


def neighbor_map(data: Dataset, *, ax: Axes | None = None) -> Axes:
    """A line between the centroids of each pair of neighbors."""
    ax = shade_map(data, np.zeros(len(data.X), np.intp), ["#cfe5f3"], axes(ax, MAP_SIZE))
    assert data.adjacency is not None and data.coords is not None
    pairs = np.column_stack(data.adjacency.nonzero())
    ax.plot(*data.coords[pairs[pairs[:, 0] < pairs[:, 1]]].T, color=PALETTE[0], linewidth=0.5)
    ax.set_title("Neighbors")
    return ax


def _shows_left_out(data: Dataset) -> bool:
    return data.geometry is not None and bool(data.geometry[data.left_out.index].notna().any())


def _scale_bar(ax: Axes) -> None:
    length = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, ax.viewLim.width)[1]
    text = f"{length / 1000:,g} km" if length >= 1000 else f"{length:g} m"
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom - 0.09 * max(top - bottom, 0.7 * ax.viewLim.width), top)  # Its own strip.
    bar = AnchoredSizeBar(
        ax.transData, length, text, "lower left", 0, frameon=False, fontproperties={"size": 7}
    )
    ax.add_artist(bar)
