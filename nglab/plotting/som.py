"""Views of a self-organizing map's grid."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from nglab.datasets import Dataset
from nglab.plotting import style
from nglab.plotting.style import NO_DATA, PALETTE, axes, cluster_colors, number, panels, plain


def unit_outlines(som: Any) -> np.ndarray:
    """The corners of each unit's hexagon or square: (units, corners, 2)."""
    sides = 6 if som.topology == "hexagonal" else 4
    angles = (2 * np.arange(sides) + 1) * np.pi / sides
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) / (2 * np.cos(np.pi / sides))
    return som.grid_[:, None] + corners


def umatrix(som: Any, groups: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Each unit's mean distance to its grid neighbors, with the borders between `groups`."""
    ax = _draw_units(som, "U-matrix", ax, **_shading(som.umatrix_, "bone_r"))
    style.colorbar(ax, ax.collections[-1], "Distance to neighboring units")
    if groups is not None:
        group = np.asarray(groups)
        busy = np.flatnonzero(group >= 0)  # An empty unit goes with the busy one most like it.
        group = group[busy[cdist(som.weights_, som.weights_[busy]).argmin(axis=1)]]
        a, b = som.grid_edges_[np.diff(group[som.grid_edges_]).ravel() != 0].T
        middle, step = (som.grid_[a] + som.grid_[b]) / 2, som.grid_[b] - som.grid_[a]
        half = step[:, ::-1] * [-1, 1] * (12**-0.5 if som.topology == "hexagonal" else 0.5)
        sides = np.stack([middle - half, middle + half], axis=1)
        ax.add_collection(LineCollection(list(sides), colors=PALETTE[5], linewidths=1.5))
    return ax


def hits(som: Any, *, ax: Axes | None = None) -> Axes:
    """The number of rows that each unit wins."""
    counts = np.where(som.hits_ > 0, som.hits_, np.nan)
    ax = _draw_units(som, "Hits", ax, **_shading(counts, "viridis"))
    style.colorbar(ax, ax.collections[-1], "Rows won (grey: none)")
    return ax


def unit_groups(
    som: Any, groups: ArrayLike, *, title: str = "Groups of units", ax: Axes | None = None
) -> Axes:
    """Each unit in the palette color at `groups[unit]`; -1 is an empty unit."""
    colors = np.where(np.asarray(groups) < 0, NO_DATA, cluster_colors(groups))
    return _draw_units(som, title, ax, facecolors=colors.tolist())


def som_views(som: Any, groups: ArrayLike) -> list[Axes]:
    """Hits, the U-matrix and the groups of units, side by side."""
    left, middle, right = panels(3, size=(3.9, 3.2))
    return [hits(som, ax=left), umatrix(som, groups, ax=middle), unit_groups(som, groups, ax=right)]


def component_planes(som: Any, data: Dataset, most: int = 24) -> list[Axes]:
    """For each feature, the median of each unit's rows. Its range is given in original units."""
    medians = data.table.iloc[:, :most].groupby(som.winners_).median()
    axs = panels(medians.shape[1], 4, (2.8, 2.3))
    for (name, values), ax in zip(medians.items(), axs, strict=True):
        ends = f"{number(values.min())} (dark) to {number(values.max())} (yellow)"
        if unit := getattr(data.preparation.steps.get(name), "log", 0):  # Shaded as clustered.
            values, ends = np.log1p(values / unit), f"{ends}, log scale"
        _draw_units(som, "", ax, **_shading(values.reindex(range(len(som.grid_))), "viridis"))
        ax.set_title(f"{plain(data.titles[name], 36)}\n{ends}", size=9)
    return axs


def _shading(values: ArrayLike, cmap: str) -> dict[str, Any]:
    """The options that shade each unit by a number. NaN is drawn as no data."""
    return {"array": np.asarray(values, float), "cmap": colormaps[cmap].with_extremes(bad=NO_DATA)}


def _draw_units(som: Any, title: str, ax: Axes | None, **colors: Any) -> Axes:
    ax, outlines = axes(ax, (4.6, 3.8)), list(unit_outlines(som))
    ax.add_collection(PolyCollection(outlines, edgecolors="face", linewidths=0.3, **colors))
    ax.margins(0.01)
    ax.set(aspect="equal", title=title)
    ax.set_axis_off()
    ax.yaxis.set_visible(False)
    return ax
