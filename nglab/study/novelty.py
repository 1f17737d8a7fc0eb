"""What a typology has seen, so that it can tell unusual rows, and data in another unit."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from nglab.arrays import Floats, Ints, Mask
from nglab.datasets import Dataset
from nglab.datasets.recipe import Table
from nglab.errors import InputError

_FEWEST = 5  # Fewer rows than this may simply be unusual.


class Experience(Table):
    """A summary of the rows that a typology was fitted to."""

    n_rows: int
    # For each column of `Dataset.table`: its lowest value, its nine deciles and its highest.
    deciles: list[Annotated[list[float], Field(min_length=11, max_length=11)]]
    means: list[list[float]]  # Of each cluster, in the prepared matrix.
    reach: float  # The farthest that any row lay from its cluster's mean.
    periods: list[str] = []  # Those with a scale of their own.

    @classmethod
    def of(cls, data: Dataset, labels: Ints) -> "Experience":
        """Summarize the rows that were fitted."""
        means = pd.DataFrame(data.X, copy=False).groupby(labels).mean().to_numpy()
        return cls(
            n_rows=len(labels),
            deciles=np.quantile(data.table, np.linspace(0, 1, 11), axis=0).T.tolist(),
            means=means.tolist(),
            reach=_distances(data.X, means, labels).max(),
            periods=list(data.preparation.periods),
        )

    def exceeded_by(self, data: Dataset, labels: Ints) -> Mask:
        """Which rows lie beyond anything that was seen.

        Such a row is farther from its cluster's mean than any was. Or a value passes the range that
        was seen by over half the width of the last decile, which prepared values would not show,
        since they may be limited.
        """
        values, (low, first, *_, last, high) = data.table.to_numpy(), np.transpose(self.deciles)
        beyond = (values < low - (first - low) / 2) | (values > high + (high - last) / 2)
        far = _distances(data.X, np.array(self.means), labels) > self.reach * (1 + 1e-9) + 1e-9
        return far | (beyond.any(axis=1) & self._on_known_scale(data))

    def check(self, data: Dataset) -> None:
        """Refuse a feature that is evidently in another unit. No part of the rows seen is refused.

        Its values must be of another size on the whole. Then either many lie outside the range
        that was seen, or more are crowded at its low end than the typology's rows were.
        """
        table = data.table[self._on_known_scale(data)]
        for (name, values), seen in zip(table.items(), np.array(self.deciles), strict=True):
            if len(values) < _FEWEST or name in data.levels:
                continue
            now = np.quantile(values, np.linspace(0, 1, 11))
            ratio = (np.abs(now[1:-1]).sum() + 1e-300) / (np.abs(seen[1:-1]).sum() + 1e-300)
            outside = 1 - values.between(seen[0], seen[-1]).mean()
            room = self.n_rows * (seen <= now[-2]).sum() / 10 + 1
            crowded = (values <= now[-2]).sum() > room
            moved = outside > 0.5 and not 1 / 2 < ratio < 2
            rescaled = (outside > 0.1 or crowded) and not 1 / 8 < ratio < 8 and seen[1:-1].any()
            if moved or rescaled:
                span = "from {:,.6g} to {:,.6g}, with a median of {:,.6g}"
                ours, theirs = (span.format(*x[[0, -1, 5]]) for x in (now, seen))
                raise InputError(
                    f'"{name}" seems to be in another unit: it runs {ours}, but ran '
                    f"{theirs}. Convert it, for instance in [derived], or fit a new typology."
                )

    def _on_known_scale(self, data: Dataset) -> Mask:
        """Which rows are not of a new period, where prices and units may well differ."""
        if not self.periods:
            return np.ones(len(data.X), bool)
        return data.inputs[data.preparation.period].isin(self.periods).to_numpy()


def _distances(X: Floats, means: Floats, labels: Ints) -> Floats:
    return np.linalg.norm(X - means[labels], axis=1)
