"""Cautions about where the rows lie: at the same spot, far from the rest, or without neighbors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pyproj import CRS, Proj
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from nglab.arrays import Floats
from nglab.datasets.audit import Finding
from nglab.datasets.geometry.locating import WGS84
from nglab.datasets.geometry.plane import transform
from nglab.words import counted, quoted


def check_places(
    coords: Floats, adjacency: csr_array | None, ids: pd.Series, plane: CRS | None
) -> Iterator[Finding]:
    """Shared and stray locations, islands, and distortion by the projection."""
    if (shared := pd.Index(coords.round(6) @ [1, 1j]).duplicated(keep=False)).any():
        text = f"{counted(shared.sum())} share their location with another: {quoted(ids[shared])}."
        yield Finding("caution", "duplicate locations", text)

    distances = np.hypot(*(coords - np.median(coords, axis=0)).T)
    usual = np.percentile(distances, 90, method="lower")
    if usual and (stray := distances > 30 * usual).any():
        text = (
            f"Far from all the other rows, and so stretching the maps: {quoted(ids[stray])}. "
            "Check the coordinates, or exclude the rows with data.where."
        )
        yield Finding("caution", "stray locations", text)

    if adjacency is not None:
        if (alone := np.diff(adjacency.indptr) == 0).any():
            text = f"No neighbor was found for {counted(alone.sum())}: {quoted(ids[alone])}."
            yield Finding("caution", "islands", text)
        if (parts := connected_components(adjacency, directed=False)[0] - alone.sum()) > 1:
            text = f"The rows with neighbors form {parts:,} parts that do not touch."
            yield Finding("caution", "islands", text)

    # Within 1,000 km of the plane's center, the error is at most 0.31%.
    if plane is None or (radii := np.hypot(*coords.T)).max() <= 1e6:
        return
    # Tissot's indicatrix gives the largest stretch of a short distance, at a sample of the rows.
    some = np.vstack([coords[radii.argmax()], coords[:: len(coords) // 500 + 1]])
    scales = Proj(plane).get_factors(*transform(some, plane, WGS84).T).tissot_semimajor
    if (error := np.max(scales, initial=1, where=np.isfinite(scales)) - 1) > 0.01:
        text = (
            f"The area is too wide for a flat map: distances between rows are off by up to about "
            f"{error:.0%}. Areas and distances to services are not affected."
        )
        yield Finding("caution", "distortion", text)
