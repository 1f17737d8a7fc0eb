"""Prepared data: what every method, figure and report starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from nglab.datasets.audit import Audit
from nglab.datasets.recipe import Recipe
from nglab.errors import InputError, suggest


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The rows that are clustered, in the file's order, and the record of those that are not."""

    table: pd.DataFrame  # Features before logs and scaling, indexed by ID (text).
    X: NDArray[np.float64]  # The prepared matrix, read-only.
    coords: NDArray[np.float64] | None  # (n, 2) in meters, read-only.
    adjacency: csr_array | None  # Symmetric: which rows are neighbors. None without coords.
    left_out: pd.Series  # ID -> reason.
    ids: pd.Index  # Used and left-out rows together. Its name is the ID column's.
    names: pd.Series | None  # The label column, indexed by `ids`.
    geometry: gpd.GeoSeries | None  # Indexed by `ids`, in the plane of `coords`; crs may be None.
    source_geometry: gpd.GeoSeries | None  # The same in the file's own CRS, for export.
    services: gpd.GeoDataFrame | None  # "kind" and points, in the plane of `coords`.
    titles: dict[str, str]  # Feature -> its title in figures, with the unit where known.
    audit: Audit
    recipe: Recipe  # With every guess filled in.
    input_hash: str  # SHA-256 of the input files' bytes.

    @property
    def noun(self) -> str:
        """What a sentence calls one row."""
        return "row" if self.coords is None else "place"

    def for_all_rows(self, values: ArrayLike, left_out: object) -> np.ndarray:
        """A value for each used row, spread over `ids`."""
        every = np.full(len(self.ids), left_out, np.asarray(values).dtype)
        every[~self.ids.isin(self.left_out.index)] = values
        return every

    def select(self, features: Sequence[str]) -> "Dataset":
        """The same rows with only some of the features."""
        columns = list(self.table.columns)
        if not features:
            raise InputError("Choose at least one feature.")
        for name in features:
            if name not in columns:
                raise InputError(f'There is no feature "{name}". {suggest(name, columns)}')
        X = np.ascontiguousarray(self.X[:, [columns.index(name) for name in features]])
        X.flags.writeable = False
        logs = [name for name in self.recipe.prepare.log if name in features]
        recipe = self.recipe.model_copy(
            update={
                "data": self.recipe.data.model_copy(update={"features": list(features)}),
                "prepare": self.recipe.prepare.model_copy(update={"log": logs}),
            }
        )
        return replace(self, table=self.table[list(features)], X=X, recipe=recipe)

    def __repr__(self) -> str:
        rows, features = self.X.shape
        return f"<Dataset: {rows:,} rows, {features} features, {len(self.left_out):,} left out>"
