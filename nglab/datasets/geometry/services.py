"""The distance from each row to the nearest service of each kind."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from scipy.spatial import KDTree

from nglab.arrays import Floats, Mask
from nglab.datasets.geometry.locating import NO_CRS, WGS84, Shapes, directions, locate
from nglab.datasets.geometry.plane import GEOD, Projected, project, transform
from nglab.datasets.read.formats import read
from nglab.datasets.read.sheet import Sheet, fold, words_of
from nglab.datasets.recipe import Recipe, Services
from nglab.errors import InputError, suggest
from nglab.words import counted

_KIND_NAMES = ("kind", "type", "category", "amenity", "fclass", "class", "service", "نوع")
_MAX_KINDS = 50


def measure_access(
    table: Sheet, recipe: Recipe, places: Projected, their_crs: CRS | None
) -> tuple[dict[str, Floats], gpd.GeoDataFrame]:
    """Meters from each of the places to the nearest service of each kind, and the services used.

    Distances are NaN for places without a location. Services without a CRS take `their_crs`.
    Findings and choices go to the record of `table`.
    """
    assert recipe.services is not None
    sheet = read(recipe.services, "services", main=table)
    default = NO_CRS if their_crs is None else their_crs.to_string()
    located = locate(sheet, np.arange(len(sheet)), recipe, default)
    if located is None or located.isna().all():
        raise InputError(f"{sheet.name} has no coordinates. Set services.x and services.y.")
    if (located.crs is None) != (places.crs is None):
        lacking = "services" if located.crs is None else "data"
        raise InputError(
            f"Distances to the points of {sheet.name} cannot be measured while only one of the "
            f"files has a coordinate system. Set {lacking}.crs."
        )
    # Distances are measured between longitudes and latitudes or, without a CRS, in the plane.
    plane, ground = places.crs, None if places.crs is None else WGS84
    points, outlines = transform(shapely.bounds(located.array)[:, :2], located.crs, ground), None
    if (shapely.get_type_id(located.array) > 0).any():  # Parks and roads, not only points.
        own = project(located, "services.crs")
        points, outlines = transform(own.centers, own.crs, ground), _outlines_in(plane, own)
    usable, placed = np.isfinite(points.sum(axis=1)), np.isfinite(places.centers.sum(axis=1))
    origins = transform(places.centers[placed], plane, ground)
    in_space = np.asarray if ground is None else _on_ellipsoid
    starts, distances = in_space(origins), {}
    kinds, groups = _group_by_kind(sheet, recipe.services, usable)
    for name, chosen in groups.items():
        if outlines is None:
            targets = points[chosen & usable]
            targets = targets[KDTree(in_space(targets)).query(starts)[1]]
        else:
            # Inside a polygon, the nearest spot is the center itself.
            centers, shapes = shapely.points(places.centers[placed]), outlines[chosen & usable]
            lines = shapely.shortest_line(centers, shapes[shapely.STRtree(shapes).nearest(centers)])
            targets = transform(shapely.get_coordinates(lines)[1::2], plane, ground)
        meters = np.linalg.norm(starts - in_space(targets), axis=1)
        # Below 20 km, the straight line is within a centimeter of the geodesic, and much faster.
        if ground is not None and (far := meters > 20_000).any():
            meters[far] = GEOD.inv(*origins[far].T, *targets[far].T)[2]
        distances[name] = np.full(len(placed), np.nan)
        distances[name][placed] = meters

    closest = min((np.nanmin(meters) for meters in distances.values()), default=0)
    if closest > max(500_000, np.ptp(places.centers[placed], axis=0).max()):
        raise InputError(
            f"The nearest point of {sheet.name} is {closest / 1000:,.0f} km from any row. "
            "Check services.crs, and that services.x and services.y are not swapped."
        )
    used, noun = np.any([*groups.values()], axis=0), "point" if outlines is None else "shape"
    text = "Distances run in a straight line from each row's center to the nearest of"
    sheet.note("chosen", "services", f"{text} {counted(sum(used & usable), noun)} in {sheet.name}.")
    if lost := np.sum(used & ~usable):
        text = f"{counted(lost, noun)} of {sheet.name} had no usable location."
        sheet.note("left out", "services", text)
    drawn = transform(points, ground, plane)
    frame = gpd.GeoDataFrame({"kind": kinds}, geometry=shapely.points(drawn), crs=plane)
    return distances, frame[used & np.isfinite(drawn).all(axis=1)].reset_index(drop=True)


def _group_by_kind(sheet: Sheet, spec: Services, usable: Mask) -> tuple[pd.Series, dict[str, Mask]]:
    """Each service's kind, and for each distance to be measured, the services that count."""
    column = _kind_column(sheet, spec)
    kinds = sheet.series(column) if column else pd.Series(["service"] * len(sheet))
    present = sorted(set(kinds[usable].unique()) - {""})
    if not spec.nearest and len(present) > _MAX_KINDS:
        raise InputError(
            f"{sheet.name} has {len(present):,} kinds. Choose some in [services.nearest]."
        )
    nearest, groups = spec.nearest or {kind: [kind] for kind in present}, {}
    sheet.choose(kind=column, nearest=nearest)
    for name, wanted in nearest.items():
        for kind in (kind for kind in wanted if fold(kind) not in map(fold, present)):
            fault = f'{sheet.name} has no point of the kind "{kind}".'
            raise InputError(f"services.nearest.{name}: {fault} {suggest(kind, present)}")
        spellings = [kind for kind in present if fold(kind) in map(fold, wanted)]
        groups[name] = kinds.isin(spellings).to_numpy() if wanted else np.ones(len(sheet), bool)
    return kinds, groups


def _kind_column(sheet: Sheet, spec: Services) -> str:
    """The column that holds all the kinds asked for, or else one named like "kind", or ""."""
    if spec.kind is not None:
        return sheet.find(spec.kind, "services.kind")
    names = [n for usual in _KIND_NAMES for n in sheet.columns if words_of(n) == usual]
    wanted = {fold(kind) for kinds in spec.nearest.values() for kind in kinds}
    for name in [*names, *sheet.columns] if wanted else []:
        if wanted <= set(map(fold, sheet.cells(name).unique().to_pylist())):
            return name
    return names[0] if names else ""


def _outlines_in(plane: CRS | None, own: Projected) -> Shapes:
    """The services' shapes, moved from their own plane to that of the places."""
    outlines = shapely.transform(own.shapes, lambda xy: transform(xy, own.crs, plane))
    # Near the far side of the Earth, the plane turns a shape inside out, so its centroid stands in.
    middles = transform(own.centers, own.crs, plane)
    far = (np.hypot(*middles.T) > 1.2e7) & (plane is not None)
    return np.where(far, shapely.points(middles), outlines)


def _on_ellipsoid(lonlat: Floats) -> Floats:
    """Earth-centered meters: the nearest point in them is the nearest on the ground."""
    normal = directions(lonlat)
    radius = GEOD.a / np.sqrt(1 - GEOD.es * normal[:, 2:] ** 2)
    return normal * radius * [1, 1, 1 - GEOD.es]
