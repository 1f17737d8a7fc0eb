"""A synthetic city with planted neighborhood types, as census files and as a study.

Its study is the bundled `city` study, whose formulas turn the counts back into the planted traits.
"""

import tomllib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.special import expit, logit

from nglab.arrays import Floats, Ints
from nglab.bundled import DATA
from nglab.datasets.dataset import Dataset
from nglab.datasets.loading import prepare
from nglab.datasets.recipe import Recipe
from nglab.datasets.synthetic.street_plan import draw_districts, lay_out_blocks
from nglab.errors import InputError

_CRS = "EPSG:32639"
_CENTER = (730_000, 3_840_000)  # In an empty salt desert, so that no base map suggests a real town.
_STUDY = DATA / "city" / "study.toml"

# How each type leans on the study's derived variables, in their order, and how well it is served.
_TYPES = np.array(
    [
        [+1, -1, -1, -1, +2, -1, -1, +0, -1, +0, -1, -2, +1],  # Old center.
        [-1, +1, +1, +2, -1, +0, +1, +0, +0, +2, +2, +1, -1],  # Family suburb.
        [+2, +2, -2, +1, -1, +1, -2, -1, +0, -1, -1, +0, -1],  # Crowded and poor.
        [-2, -1, +2, -1, +1, -1, +1, +2, +0, +0, +2, -1, +0],  # Villas.
        [+0, -2, +0, -2, -1, +2, +1, +1, -2, -2, -1, +0, +1],  # Student quarter.
        [+2, -1, +0, +0, -1, +1, +1, +1, +2, -1, +0, +2, +0],  # New towers.
        [-2, +1, +0, +0, +1, -1, -2, -2, +0, +2, -1, +0, -1],  # Absorbed village.
        [+0, +0, -1, +0, -1, -2, +1, -1, +2, -1, +0, -2, +0],  # Workers' estate.
        [-1, -2, +1, -1, +2, +1, +0, -1, -2, +1, +0, +2, +0],  # Retirement homes.
        [-2, +0, -1, -2, -2, +2, -1, -1, +2, -1, +1, -1, +0],  # Industrial fringe.
    ],
    dtype=np.float64,
)
# Between any two types, in standard deviations within a type: their tails overlap.
_SEPARATION = 5.0

# Kind of service: its category, and the blocks that one point serves.
_SERVICES = {
    "hospital": ("medical_emergency", 300),
    "clinic": ("medical_emergency", 60),
    "fire_station": ("medical_emergency", 250),
    "school": ("cultural_educational", 30),
    "library": ("cultural_educational", 120),
    "cultural_center": ("cultural_educational", 150),
    "bus_stop": ("transport", 12),
    "metro_station": ("transport", 200),
    "taxi_stand": ("transport", 80),
}


@dataclass(frozen=True, eq=False, repr=False)
class City:
    """Synthetic census files, and the truth behind them. `make_city` builds one."""

    blocks: gpd.GeoDataFrame  # Polygons with raw counts. No column gives the type.
    services: gpd.GeoDataFrame  # Points with a category and a kind.
    truth: pd.Series  # ID -> planted type, numbered from 0.
    districts: pd.Series  # ID -> the name of its district.
    twins: tuple[str, str]  # The two distant districts that share a type.

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the blocks, the services and a study to `folder`, and return the study's path.

        Files of these names that are already there are never replaced.
        """
        folder, names = Path(folder), ("blocks.parquet", "services.csv", "study.toml")
        blocks, services, study = paths = [folder / name for name in names]
        for path in filter(Path.exists, paths):
            raise InputError(f"{path} already exists. Save the city to another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        self.blocks.to_parquet(blocks, compression="zstd", index=False)
        self._service_table().to_csv(services, index=False, lineterminator="\n")
        study.write_bytes(_STUDY.read_bytes())
        return study

    def load(self) -> Dataset:
        """The 21 variables, prepared as a user's own would be."""
        study = tomllib.loads(_STUDY.read_text("utf-8"))
        study["data"]["path"], study["services"]["path"] = self.blocks, self._service_table()
        return prepare(Recipe(**{name: study[name] for name in study.keys() & Recipe.model_fields}))

    def _service_table(self) -> pd.DataFrame:
        return self.services[["category", "kind"]].join(self.services.get_coordinates().astype(int))

    def __repr__(self) -> str:
        return f"<Synthetic city: {len(self.blocks):,} blocks of {self.truth.nunique()} types>"


def make_city(n_blocks: int = 13_361, n_types: int = 6, seed: int = 0) -> City:
    """A synthetic city of `n_types` + 1 districts, of which the two farthest apart share a type.

    Most blocks have their district's type. The types are equally far apart on 12 census variables,
    and differ a little in access to 9 kinds of service. The defaults give the `city` study.

    >>> city = make_city(500, n_types=3)
    >>> city
    <Synthetic city: 500 blocks of 3 types>
    >>> city.twins
    ('District C', 'District D')
    """
    limits = {"n_blocks": (50, 2_000_000), "n_types": (2, len(_TYPES)), "seed": (0, 2**63 - 1)}
    for (name, (low, high)), value in zip(limits.items(), (n_blocks, n_types, seed), strict=True):
        if not (isinstance(value, int | np.integer) and low <= value <= high):
            wanted = f"a whole number from {low} to {high:,}"
            raise InputError(f"{name} must be {wanted}, not {value!r}.")
    rng = np.random.default_rng(seed)
    shapes, places = lay_out_blocks(n_blocks, rng)
    shapes = shapely.transform(shapes, lambda points: points + _CENTER)
    district, takes_after = draw_districts(places, n_types + 1, rng)
    type_of_district = np.array([0, *range(2, n_types), 1, 1])  # Suburbs at both ends.
    types = type_of_district[takes_after]

    ids = pd.Index([f"B{i:0{len(str(n_blocks))}}" for i in range(1, n_blocks + 1)], name="block_id")
    names = np.array([f"District {chr(ord('A') + i)}" for i in range(n_types + 1)])
    counts = _census(_traits(types, n_types, rng), shapely.area(shapes) / 1e6)
    columns = {"block_id": ids, "district": names[district], **counts}
    return City(
        blocks=gpd.GeoDataFrame(columns, geometry=shapes, crs=_CRS),
        services=_place_services(shapes, _TYPES[type_of_district[district], -1], rng),
        truth=pd.Series(types, ids, name="type"),
        districts=pd.Series(names[district], ids, name="district"),
        twins=(str(names[-2]), str(names[-1])),
    )


def _traits(types: Ints, n_types: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Each block's standing on each variable, in standard deviations within a type."""
    leanings = _TYPES[:n_types, :-1]
    # The regular simplex nearest to the leanings, so that no two types are closer than the rest.
    u, _, vt = np.linalg.svd(leanings - leanings.mean(axis=0), full_matrices=False)
    profiles = u[:, :-1] @ vt[:-1] * _SEPARATION / np.sqrt(2)
    traits = profiles[types] + rng.standard_normal((len(types), leanings.shape[1]))
    return dict(zip(tomllib.loads(_STUDY.read_text("utf-8"))["derived"], traits.T, strict=True))


def _census(traits: dict[str, Floats], area_km2: Floats) -> dict[str, Any]:
    """The counts from which the study's formulas give the traits back, up to rounding."""

    def share(variable: str, typical: float) -> Floats:
        return expit(logit(typical) + 0.25 * traits[variable])

    population = np.ceil(area_km2 * 12_000 * np.exp(0.22 * traits["density"]))
    households = np.ceil(population / (3.2 * np.exp(0.08 * traits["household_size"])))
    children = np.round(population * share("children", 0.22))
    adults = population - children
    literate = np.round(adults * share("literacy", 0.85))
    counts = {
        "population": population,
        "households": households,
        "floor_area_m2": population * 30 * np.exp(0.12 * traits["floor_space"]),
        "aged_0_14": children,
        "aged_65_plus": adults * share("elderly", 0.15),
        "moved_in": population * share("newcomers", 0.2),
        "literate": literate,
        "graduates": literate * share("degree", 0.3),
        "employed": adults * share("employment", 0.5),
        "owner_households": households * share("ownership", 0.55),
        "car_households": households * share("cars", 0.55),
        "new_dwellings": households * share("new_housing", 0.3),
    }
    return {name: np.round(values).astype(np.int32) for name, values in counts.items()}


def _place_services(shapes: Any, served: Floats, rng: np.random.Generator) -> gpd.GeoDataFrame:
    """Points on street corners.

    Their number follows a block's area, not its people. Otherwise all nine distances would grow
    toward the outskirts together, and that one gradient would outweigh the planted types.
    """
    weights = shapely.area(shapes) * 1.3**served
    points = []
    for kind, (category, blocks_each) in _SERVICES.items():
        count = 10 + len(shapes) // blocks_each
        hosts = rng.choice(shapes, count, replace=False, p=weights / weights.sum())
        corners = shapely.get_point(shapely.get_exterior_ring(hosts), 0)
        points.append(pd.DataFrame({"category": category, "kind": kind, "geometry": corners}))
    return gpd.GeoDataFrame(pd.concat(points, ignore_index=True), crs=_CRS)
