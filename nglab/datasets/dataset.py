"""Prepared data: what every method, figure and report starts from."""

from dataclasses import dataclass, replace
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pyproj import CRS
from scipy.sparse import csr_array

from nglab.arrays import Floats, Mask
from nglab.datasets.audit import FILTERED, NO_VALUE, Audit, Reason
from nglab.datasets.columns.names import says
from nglab.datasets.features import Role
from nglab.datasets.geometry.neighbors import without_corners
from nglab.datasets.geometry.plane import transform
from nglab.datasets.observations import Observations
from nglab.datasets.preparation.scaling import Encoder, Preparation
from nglab.datasets.recipe import Recipe
from nglab.errors import InputError
from nglab.words import counted, html_block, html_table

_MOST_SHOWN = 60  # Columns that a notebook lists.


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The rows that are clustered, in the input's order, and the record of those that are not."""

    # The features in their own units, indexed by ID (text): counts as rates, but before logs,
    # limits and scaling. A category has a column for each level, as `X` has.
    table: pd.DataFrame
    inputs: pd.DataFrame  # The columns as they were read: the features and their denominators.
    filled: pd.DataFrame  # For each feature, True where a missing value was filled in.
    X: Floats  # The prepared matrix, read-only.
    coords: Floats | None  # (n, 2) in meters, read-only.
    used: Mask  # Which of `observations.rows` are in use.
    ids: pd.Index  # Used and left-out rows together. Its name is the ID column's.
    exclusions: dict[Reason, pd.Index]  # The IDs left out for each reason. A row can have several.
    names: pd.Series | None  # The label column, indexed by `ids`.
    geometry: gpd.GeoSeries | None  # Indexed by `ids`, in the plane of `coords`; crs may be None.
    source_geometry: gpd.GeoSeries | None  # The same in the file's own CRS, for export.
    services: gpd.GeoDataFrame | None  # "kind" and points, in the plane of `coords`.
    titles: dict[str, str]  # Feature -> its title in figures, with the unit where known.
    roles: dict[str, Role]  # For every column of the input, and every derived variable.
    preparation: Preparation  # Makes `table` and `X` from `inputs`, and prepares other rows alike.
    audit: Audit
    recipe: Recipe  # With every guess filled in.
    input_hash: str  # SHA-256 of the input files' bytes.
    observations: Observations  # What the features were taken from.
    map_period: str = ""  # With periods, the one whose rows have a `geometry`. At first, the last.

    @property
    def keys(self) -> pd.Index:
        """`ids` or, with periods, each row's ID and its period as two levels."""
        return self.observations.keys

    @property
    def periods(self) -> list[str]:
        """The periods that have rows in use, in order. Empty without `data.period`."""
        found = self.observations.periods
        present = set(self.inputs[found.column].unique()) if found.column else ()
        return [name for name in found.names if name in present]

    @property
    def on_the_map(self) -> Mask:
        """Which rows in use belong to `map_period`. Without periods, all do."""
        if not self.map_period:
            return np.ones(len(self.X), bool)
        return (self.inputs[self.observations.periods.column] == self.map_period).to_numpy()

    def showing(self, period: str) -> "Dataset":
        """The same data with shapes for one period alone, as the others would hide them."""
        if (shapes := self.observations.geometry) is not None:
            shapes = shapes.where(self.keys.get_level_values(1) == period, None)
        return replace(self, geometry=shapes, map_period=period)

    @cached_property
    def areas(self) -> pd.Series | None:
        """For each row in use, the name of the larger area that it lies in, by `data.area`."""
        names = self.observations.texts(self.recipe.data.area)
        return None if names is None else names.astype("category")[self.table.index]

    @property
    def size_noun(self) -> str:
        """What a sentence calls the things that `sizes` counts."""
        name = self.recipe.data.size or f"{self.noun}s"
        return self.recipe.titles.get(name, "people" if says(name, "size") else name)

    @cached_property
    def sizes(self) -> Floats:
        """Each row's `data.size`, such as its people, and 0 where that is blank. Without one, 1."""
        if not (name := self.recipe.data.size):
            return np.ones(len(self.X))
        return self.variable(name, "data.size").fillna(0).to_numpy()

    @property
    def noun(self) -> str:
        """What a sentence calls one row."""
        return "row" if self.coords is None else "place"

    @property
    def features(self) -> list[str]:
        """What the rows are clustered on. A category is one feature, with several columns."""
        return list(self.preparation.steps)

    @property
    def values(self) -> pd.DataFrame:
        """`table` with one column for each feature: a category's holds its levels, as text."""
        return pd.DataFrame({n: self.table.get(n, self.inputs[n]) for n in self.features})

    @cached_property
    def levels(self) -> dict[str, str]:
        """The columns of `table` that stand for a level of a category, each with that level."""
        encoders = (x for x in self.preparation.steps.values() if isinstance(x, Encoder))
        return {column: level for x in encoders for column, level in x.columns.items()}

    @property
    def filled_in(self) -> pd.Series:
        """For each row with values that were filled in, the names of those features."""
        rows = self.filled[self.filled.any(axis=1)]
        names = [", ".join(rows.columns[row]) for row in rows.to_numpy()]
        return pd.Series(names, rows.index, "str", "filled")

    @cached_property
    def left_out(self) -> pd.Series:
        """The reasons why each left-out row has no cluster, in words, indexed by ID."""
        gaps, others = (np.full(len(self.ids), "", object) for _ in range(2))
        for reason, ids in self.exclusions.items():
            if reason.cause == NO_VALUE:  # A row with one gap often has many: list them together.
                gaps[self.ids.get_indexer(ids)] += f', "{reason.column}"'
            else:
                others[self.ids.get_indexer(ids)] += f"; {reason}"
        words = pd.Series(gaps, self.ids, "str").str.replace("^,", f"; {NO_VALUE} in", regex=True)
        return (words + others)[(gaps != "") | (others != "")].str[2:].rename("left_out")

    @property
    def columns(self) -> pd.DataFrame:
        """For each column of the input, its role, how it is treated, and the reason."""
        rows = {name: (x.kind, self._treatment(name), x.reason) for name, x in self.roles.items()}
        table = pd.DataFrame(rows.values(), [*rows], ["role", "treatment", "reason"])
        return table.rename_axis("column")

    @cached_property
    def adjacency(self) -> csr_array | None:
        """Which rows are neighbors, as a symmetric matrix. Points are triangulated on first use."""
        return None if self.coords is None else self.observations.neighbors(self.used)[0]

    @cached_property
    def edge_adjacency(self) -> csr_array | None:
        """`adjacency` without the polygons that meet in a corner alone."""
        if self.adjacency is None or self.geometry is None:
            return None
        return without_corners(self.adjacency, self.geometry.loc[self.table.index].to_numpy())

    @cached_property
    def service_distances(self) -> pd.DataFrame:
        """The meters from each row in use to each service of `[services.nearest]`."""
        names = self.recipe.services.nearest if self.recipe.services else ()
        return pd.DataFrame({name: self.variable(name, "services") for name in names})

    def variable(self, name: str, key: str) -> pd.Series:
        """Any column of numbers or derived variable for the rows in use, in its own units.

        `key` is the setting that asks for it, for messages.
        """
        source = self.observations
        if not source.serves(self.recipe, name):
            source = Observations(self.recipe, name)
        variables = source.variables()
        values = variables.values(variables.find(name, key), f", or choose another {key}")
        return pd.Series(values, source.row_ids).reindex(self.table.index)

    def definitions(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        """The entries of `[derived]` and `[services.nearest]` that the features depend on."""
        variables, needed = self.observations.variables(), list(self.inputs)
        for name in needed:  # The list grows by what each formula reads.
            if formula := variables.derived.get(name):
                read = {variables.find(x, formula.key) for x in formula.names.values()}
                needed += read.difference(needed)
        nearest = self.recipe.services.nearest if self.recipe.services else {}
        derived = {name: text for name, text in self.recipe.derived.items() if name in needed}
        return derived, {name: kinds for name, kinds in nearest.items() if name in needed}

    def coords_in(self, plane: str | None) -> Floats:
        """`coords` in the plane of another Dataset."""
        assert self.geometry is not None and self.coords is not None
        if (plane is None) != (self.geometry.crs is None):
            raise InputError(
                "Only one of the typology and the data has a coordinate system. Set data.crs."
            )
        return transform(self.coords, self.geometry.crs, CRS(plane) if plane else None)

    def for_all_rows(self, values: ArrayLike, left_out: object) -> np.ndarray:
        """An array over `ids`, with `values` in the rows in use and `left_out` in the others."""
        every = np.full(len(self.ids), left_out, np.asarray(values).dtype)
        every[~self.ids.isin(self.left_out.index)] = values
        return every

    def like_input(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table over `ids` with the rows and index of the DataFrame that the data came from.

        Rows that `where` passed over come back, with that as their `left_out`. If the data came
        from a file, the table is indexed by `keys`.
        """
        snapshot = self.recipe.data.snapshot
        if snapshot is None or snapshot.index is None:
            return table.set_axis(self.keys)
        positions, wide = self.observations.positions, self.observations.sheet.wide_rows
        # Each row of a long table gets the values of its place.
        wanted = range(len(snapshot.index)) if wide is None else wide
        table = table.set_axis(positions).reindex(wanted)
        table.loc[~table.index.isin(positions), "left_out"] = str(FILTERED)
        return table.set_axis(snapshot.index)

    def _treatment(self, name: str) -> str:
        """The steps that prepare a feature, in a few words; "" for any other column."""
        if (step := self.preparation.steps.get(name)) is None:
            return ""
        words = step.describe(self.recipe.prepare.scale)
        if weight := self.preparation.weights.get(name):
            words.append(f"weight {weight:.2g}")
        return ", ".join(words) or "as it is"

    def __repr__(self) -> str:
        rows, features = counted(len(self.X)), counted(len(self.features), "feature")
        return f"<Dataset: {rows}, {features}, {len(self.left_out):,} left out>"

    def _repr_html_(self) -> str:
        rows, features = counted(len(self.X), self.noun), counted(len(self.features), "feature")
        lines = [f"{self.recipe.data.name}: {rows}, {features}"]
        if len(self.left_out):
            lines.append(f"{len(self.left_out):,} more are left out; .left_out tells why.")
        lines += [f"Caution: {x.text}" for x in self.audit.findings if x.level == "caution"]
        if len(self.roles) > _MOST_SHOWN:
            lines.append(f"These are the first {_MOST_SHOWN} columns; .columns has them all.")
        return html_block(*lines) + html_table(self.columns.head(_MOST_SHOWN).reset_index())
