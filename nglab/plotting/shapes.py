"""Polygons as flat arrays, and drawing many of them quickly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.path import Path
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Outlines:
    """All polygons' rings as flat arrays, with holes wound against their shells."""

    vertices: NDArray[np.float64]
    codes: NDArray[np.uint8]  # matplotlib's MOVETO or LINETO.
    owners: NDArray[np.intp]  # The geometry that each vertex belongs to.

    @classmethod
    def of(cls, geometries: ArrayLike) -> "Outlines":
        """The rings of shapely geometries. Points, lines and missing shapes have none."""
        # A copy: pandas hands out read-only arrays, which get_parts refuses in shapely 2.1.
        parts, part_owners = shapely.get_parts(np.array(geometries), return_index=True)
        rings, ring_parts = shapely.get_rings(shapely.orient_polygons(parts), return_index=True)
        vertices, vertex_rings = shapely.get_coordinates(rings, return_index=True)
        starts = np.diff(vertex_rings, prepend=-1) > 0
        codes = np.where(starts, Path.MOVETO, Path.LINETO).astype(np.uint8)
        return cls(vertices, codes, part_owners[ring_parts[vertex_rings]])


def draw_shapes(
    ax: Axes, geometries: ArrayLike, codes: NDArray[np.intp], colors: Sequence[str]
) -> None:
    """Fill geometry i with `colors[codes[i]]`. What is not a polygon is drawn as a dot."""
    shapes = np.asarray(geometries)
    outlines = Outlines.of(shapes)
    # One compound path for each color draws many times faster than one path for each polygon.
    vertex_colors = codes[outlines.owners]
    present = np.unique(vertex_colors)
    masks = (vertex_colors == code for code in present)
    paths = [Path(outlines.vertices[mask], outlines.codes[mask]) for mask in masks]
    faces = [colors[code] for code in present]
    # Among many shapes the outlines would hide the colors, and take most of the time to draw.
    edges = {"edgecolors": "white", "linewidths": 0.25 if len(shapes) <= 1_500 else 0}
    ax.add_collection(PathCollection(paths, facecolors=faces, **edges), autolim=False)

    dots = np.isin(shapely.get_dimensions(shapes), (0, 1)) & ~shapely.is_empty(shapes)
    if dots.any():
        x, y = shapely.get_coordinates(shapely.centroid(shapes[dots])).T
        size = np.clip(20_000 / len(shapes), 1, 45)
        ax.scatter(x, y, s=size, c=to_rgba_array(colors)[codes[dots]], linewidths=0)
    ax.update_datalim(shapely.total_bounds(shapes).reshape(2, 2))
    ax.margins(0.02 + 0.03 * dots.any())
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.set_axis_off()
    ax.yaxis.set_visible(False)  # Or placing the title would measure ticks that are never drawn.
