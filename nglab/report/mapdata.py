"""What the report's map draws, packed small. templates/map.js reads it."""

import base64
import gzip
import json
from typing import Any

import numpy as np
import shapely
from matplotlib.path import Path

from nglab.datasets import Dataset
from nglab.plotting.colorings import ACCESS, services_lacked
from nglab.plotting.shapes import Outlines
from nglab.plotting.style import NO_DATA, cluster_colors
from nglab.plotting.tables import place_values
from nglab.report.portraits import kind
from nglab.study import Result

MOST_VERTICES = 1_000_000  # Outlines are simplified until they have no more, as far as they can be.
MOST_VALUES = 3_000_000  # Rows times features. Above it, a place shows only its name and cluster.
_STEPS = 64  # Grid steps across a small place: enough for it to look right when it fills the map.


def map_data(data: Dataset, results: list[Result]) -> str:
    """The places and each result's clusters, as gzipped JSON in base64.

    The rows that were clustered come first, then those that were left out.
    """
    shapes = data.observations.geometry  # Those of every period.
    assert shapes is not None
    ids = data.table.index.append(data.left_out.index)
    keys = data.keys[data.ids.get_indexer(ids)]
    features = place_values(data, slice(None)).items() if data.table.size <= MOST_VALUES else ()
    layers: dict[str, Any] = {
        result.key: {
            "title": result.title,
            "kind": kind(result),
            "labels": result.labels.tolist(),
            "colors": cluster_colors(result.colors),
            "names": result.names,
        }
        for result in results
    }
    if data.recipe.services:
        layers["access"] = {"labels": services_lacked(data).tolist(), "colors": [*ACCESS.values()]}
    content = {
        **_shapes(shapes[ids].to_numpy(), len(data.X)),
        "noData": NO_DATA,
        "ids": keys.get_level_values(0).tolist(),
        "periods": keys.get_level_values(1).tolist() if data.periods else None,
        "names": None if data.names is None else data.names[ids].fillna("").tolist(),
        "areas": None if data.areas is None else data.areas.tolist(),
        "reasons": data.left_out.tolist(),
        "features": [{"title": title, "values": cells.tolist()} for title, cells in features],
        "layers": layers,
    }
    text = json.dumps(content, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()


def _shapes(shapes: np.ndarray, n_used: int) -> dict[str, Any]:
    """Rings on an integer grid, as steps from vertex to vertex. A point is a ring of one vertex."""
    left, bottom, right, top = shapely.total_bounds(shapes[:n_used])
    extent = max(right - left, top - bottom) or 1.0
    # A row that was left out for lying far away must not stretch the map.
    near = (np.abs(shapely.bounds(shapes) - (left, top, left, top)) <= 2 * extent).all(axis=1)
    shapes = np.where(near, shapes, shapely.Point())
    areas = np.nan_to_num(shapely.area(shapes))
    small = np.sqrt(np.quantile(areas[areas > 0], 0.1)) if areas.any() else extent / 10_000
    step = tolerance = max(min(small / _STEPS, extent / 10_000), extent / 2**24)
    simple = shapely.simplify(shapes, tolerance)
    while shapely.get_num_coordinates(simple).sum() > MOST_VERTICES and tolerance < extent / 2_000:
        tolerance *= 4
        simple = shapely.simplify(simple, tolerance)

    outlines = Outlines.of(simple)
    starts = outlines.codes == Path.MOVETO
    kept = ~np.roll(starts, -1)  # A ring's last vertex repeats its first.
    others = np.setdiff1d(np.arange(len(shapes)), outlines.owners)
    dots, places = shapely.get_coordinates(shapely.centroid(shapes[others]), return_index=True)
    vertices = np.concatenate([outlines.vertices[kept], dots])
    starts = np.concatenate([starts[kept], np.ones(len(dots), bool)])
    owners = np.concatenate([outlines.owners[kept], others[places]])
    grid = np.rint((vertices - (left, top)) * (1, -1) / step).astype(np.int64)
    return {
        "step": step,
        "moves": np.diff(grid, axis=0, prepend=0).ravel().tolist(),
        "ringSizes": np.diff(np.flatnonzero(starts), append=len(starts)).tolist(),
        "ringOwners": np.diff(owners[starts], prepend=0).tolist(),
    }
