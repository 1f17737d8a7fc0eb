"""The plane, in meters, in which shapes are measured and drawn. The data chooses it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import RLock

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS, Geod, Transformer, network

from nglab.arrays import Floats
from nglab.datasets.geometry.locating import WGS84, Shapes, directions
from nglab.errors import InputError

GEOD = Geod(ellps="WGS84")
_LOCK = RLock()


@dataclass(frozen=True)
class Projected:
    """Shapes in the plane, with their centroids and areas."""

    shapes: Shapes  # Valid, or None.
    crs: CRS | None
    centers: Floats  # NaN where there is no shape.
    areas: Floats  # In square meters.
    repaired: int  # How many shapes were invalid in the input.


@contextmanager
def offline() -> Iterator[None]:
    """Keep PROJ from downloading datum grids, which conda lets it do, and then restore that."""
    with _LOCK:
        before = network.is_network_enabled()
        network.set_network_enabled(False)
        try:
            yield
        finally:
            network.set_network_enabled(before)


def transform(xy: Floats, source: CRS | None, target: CRS | None) -> Floats:
    """Points in another CRS, with x or the longitude first. With no CRS at all, they stay."""
    if source == target:
        return xy
    with offline():
        moved = Transformer.from_crs(source, target, always_xy=True).transform(*xy.T)
    return np.column_stack(moved)


def project(located: gpd.GeoSeries, key: str) -> Projected:
    """Move shapes to an equal-area plane centered on them, and repair the invalid ones.

    `key` is the setting that gives their CRS, for messages.
    """
    shapes, crs = located.to_numpy(), located.crs
    xy, owner = shapely.get_coordinates(shapes, return_index=True)
    lost = np.zeros(len(shapes), bool)
    plane = None
    if crs is not None and len(xy):
        xy = transform(xy, crs, WGS84)
        lost[owner[~np.isfinite(xy).all(axis=1)]] = True
        # A point at (0, 0) is no more usable for having been projected since.
        lost[owner[(np.abs(xy) < 1e-7).all(axis=1) & (np.bincount(owner)[owner] == 1)]] = True
        if lost[owner].all():
            raise InputError(f"The locations lie outside {crs.name}. Check {key}.", key)
        plane = _choose_plane(xy[~lost[owner]])
        # Rounding can put a vertex just past the antimeridian, on the other side of a world map.
        xy[:, 0] = np.where(np.abs(np.abs(xy[:, 0]) - 180) < 1e-6, xy[:, 0].round(), xy[:, 0])
        xy = transform(np.clip(xy, [-360, -90], [360, 90]), WGS84, plane)
        xy[lost[owner]] = 0
    moved = shapely.set_coordinates(shapes.copy(), xy)
    moved[lost] = None
    broken = ~shapely.is_valid(moved) & ~shapely.is_missing(moved)
    # Projecting can itself make a shape touch itself, which is not worth a remark.
    repaired = int(np.sum(~shapely.is_valid(shapes[broken])))
    moved[broken] = shapely.make_valid(moved[broken], method="structure", keep_collapsed=False)
    moved[shapely.is_empty(moved)] = None
    centers = shapely.bounds(shapely.centroid(moved))[:, :2]
    return Projected(moved, plane, centers, shapely.area(moved), repaired)


def _choose_plane(lonlat: Floats) -> CRS:
    """Lambert's azimuthal projection about the middle, or Equal Earth for the whole world."""
    points = directions(lonlat)
    middle = points.mean(axis=0)
    if (points @ middle).min() > 0.5 * np.linalg.norm(middle):
        # The middle of the extent, however the rows crowd. It has no meaning near a hemisphere.
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
    if (points @ middle).min() <= -0.5 * np.linalg.norm(middle):
        return CRS("+proj=eqearth +datum=WGS84")
    x, y, z = middle
    lon, lat = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return CRS(f"+proj=laea +lon_0={lon:.9f} +lat_0={lat:.9f} +datum=WGS84")
