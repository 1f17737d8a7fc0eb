"""The steps from a table's columns to the matrix, learned once and kept as plain numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from nglab.arrays import Floats
from nglab.datasets.recipe import Prepare
from nglab.errors import InputError, suggest
from nglab.words import counted, quoted

SCALES = {
    "zscore": "scaled to a mean of 0 and a standard deviation of 1",
    "robust": "scaled to a median of 0 and an interquartile range of 1",
    "minmax": "scaled to run from 0 to 1",
    "rank": "replaced by its rank, and standardized",
    "none": "not scaled, so that larger numbers count for more",
}
_MOST_LEVELS = 50
_MOST_RANKS = 1_000  # Values whose ranks are kept. Those between them are interpolated.


@dataclass(frozen=True)
class Scaler:
    """Prepares one column of numbers. The steps apply in the order of the fields."""

    name: str
    per: str | None = None  # The column that it is divided by, to give a rate per 100.
    # A denominator below the first number is padded up to it with members at the second, the
    # overall rate. So three people cannot give the most extreme rate on the map.
    shrink: tuple[float, float] | None = None
    fill: float | None = None  # Takes the place of a missing value.
    log: float | None = None  # x becomes log(1 + x / log).
    limits: tuple[float, float] | None = None
    ranks: tuple[list[float], list[float]] | None = None  # Rising values, and their ranks.
    # Last, x becomes (x / unit - center) / spread. The unit keeps squares from overflowing.
    unit: float = 1.0
    center: float = 0.0
    spread: float = 1.0

    @classmethod
    def fit(cls, name: str, rows: pd.DataFrame, spec: Prepare) -> "Scaler":
        """Learn each step in turn, from what the steps before it give."""
        step = cls(name, spec.denominators.get(name))
        if spec.missing == "median":
            step = replace(step, fill=float(np.nanmedian(step.values(rows))))
        if step.per and spec.shrink:
            counts, totals = rows[[name, step.per]].dropna().to_numpy(float).T
            least, overall = min(np.median(totals) / 10, 100), 100 * counts.sum() / totals.sum()
            step = replace(step, shrink=(float(least), float(overall)))
        if name in spec.log:
            values = step.transform(rows)
            relative = spec.relative_log and (values > 0).any()
            step = replace(step, log=float(np.median(values[values > 0]) / 2) if relative else 1.0)
        if spec.scale == "rank":
            values, counts = np.unique(step.transform(rows), return_counts=True)
            kept = np.unique(np.linspace(0, len(values) - 1, _MOST_RANKS).astype(int))
            ranks = (counts.cumsum() - counts / 2) / counts.sum()
            step = replace(step, ranks=(values[kept].tolist(), ranks[kept].tolist()))
        elif spec.clip:
            step = replace(step, limits=_limits(step.transform(rows), spec.clip))
        return step if spec.scale == "none" else step._scaled(step.transform(rows), spec.scale)

    def _scaled(self, values: Floats, scale: str) -> "Scaler":
        """This scaler with the unit, center and spread that `scale` gives for the values."""
        values = values.ravel() / (unit := np.abs(values).max() or 1)
        if scale == "minmax":
            center, spread = values.min(), np.ptp(values)
        elif scale == "robust":
            low, center, high = np.percentile(values, [25, 50, 75])
            spread = high - low or values.std()  # Mostly one value: there is no quartile range.
        else:
            center, spread = values.mean(), values.std()
        return replace(self, unit=float(unit), center=float(center), spread=float(spread or 1))

    def describe(self, scale: str) -> list[str]:
        """The steps that apply, in a word or two each."""
        steps: dict[str, object] = {
            f"per 100 of {self.per}": self.per,
            "gaps filled": self.fill is not None,
        }
        steps |= {"log": self.log, "limited": self.limits, scale: scale != "none"}
        return [words for words, applies in steps.items() if applies]

    def values(self, rows: pd.DataFrame) -> Floats:
        """The true values, as profiles show them: the column, or its rate. Gaps stay NaN."""
        values = _column(rows, self.name).to_numpy(float, na_value=np.nan)
        if self.per is None:
            return values
        totals = _column(rows, self.per).to_numpy(float, na_value=np.nan)
        return 100 * values / np.where(totals > 0, totals, np.nan)

    def shown(self, rows: pd.DataFrame) -> dict[str, Floats]:
        """This feature's column of `Dataset.table`."""
        values = self.values(rows)
        return {self.name: values if self.fill is None else np.nan_to_num(values, nan=self.fill)}

    def transform(self, rows: pd.DataFrame) -> Floats:
        """This feature's column of the matrix."""
        values = self.values(rows)
        if self.shrink:
            (least, overall), totals = self.shrink, rows[self.per].to_numpy(float, na_value=np.nan)
            values = np.where(totals < least, overall + (values - overall) * totals / least, values)
        if self.fill is not None:
            values = np.nan_to_num(values, nan=self.fill)
        if self.log:
            if (values <= -self.log).any():
                raise InputError(
                    f'prepare.log: "{self.name}" goes down to {np.nanmin(values):g}, and its '
                    f"logarithm needs values above {-self.log:g}. Take it out of prepare.log."
                )
            values = np.log1p(values / self.log)
        values = values.clip(*self.limits) if self.limits else values
        values = np.interp(values, *self.ranks) if self.ranks else values
        return ((values / self.unit - self.center) / self.spread)[:, None]


@dataclass(frozen=True)
class Encoder:
    """Prepares one column of categories, as an indicator for each common level.

    Together the indicators have a variance of 1, as one standardized feature has. A rare level
    has none and lies at their mean, so it neither draws rows together nor sets them apart.
    """

    name: str
    shares: dict[str, float]  # The common levels, commonest first, and their shares among them.
    rare: list[str]

    @classmethod
    def fit(cls, name: str, rows: pd.DataFrame) -> "Encoder":
        """Learn the levels. One is rare below 3 rows, or below 2% and half of an equal share."""
        counts = rows[name].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        least = max(3, counts.sum() * min(0.02, 0.5 / max(len(counts), 1)))
        common = counts[counts >= least].head(_MOST_LEVELS)
        if len(common) < 2 or 2 * common.sum() < counts.sum():
            raise InputError(
                f'"{name}" cannot be clustered as a category: it needs 2 to {_MOST_LEVELS} levels '
                "that each have several rows. Leave it out of data.features.",
                "data.features",
            )
        return cls(name, (common / common.sum()).to_dict(), sorted(counts.index.drop(common.index)))

    @property
    def levels(self) -> set[str]:
        """All levels that were seen."""
        return {*self.shares, *self.rare}

    @property
    def columns(self) -> dict[str, str]:
        """The name of each indicator, and its level."""
        return {f"{self.name}: {level}": level for level in self.shares}

    def describe(self, scale: str) -> list[str]:
        """What is done, in a few words."""
        return [f"category of {len(self.levels)} levels"]

    def shown(self, rows: pd.DataFrame) -> dict[str, Floats]:
        """This feature's columns of `Dataset.table`: 100 where a row has the level, else 0."""
        cells = _column(rows, self.name).astype("string").fillna("")
        return {name: np.where(cells == level, 100.0, 0) for name, level in self.columns.items()}

    def transform(self, rows: pd.DataFrame) -> Floats:
        """This feature's columns of the matrix. A level that was never seen is refused."""
        if unknown := sorted({*_column(rows, self.name).dropna().astype("str")} - self.levels):
            raise InputError(
                f'"{self.name}" has {counted(len(unknown), "unknown level")}: {quoted(unknown)}. '
                f"{suggest(unknown[0], self.levels)} Recode it, or leave those rows out."
            )
        found, shares = np.column_stack([*self.shown(rows).values()]) / 100, [*self.shares.values()]
        # With one dominant level, a variance of 1 would throw the others far out.
        variance = max(1 - np.square(shares).sum(), 0.3)
        return (found - shares) * found.any(axis=1, keepdims=True) / np.sqrt(variance)


@dataclass(frozen=True)
class Preparation:
    """The fitted preparation of a Dataset. It prepares any other rows in the same way.

    >>> fitted = Preparation.fit(pd.DataFrame({"income": [10.0, 30.0]}), ["income"], Prepare())
    >>> fitted.transform(pd.DataFrame({"income": [20.0, 50.0]})).round(9).tolist()
    [[0.0], [3.0]]
    """

    steps: dict[str, Scaler | Encoder]  # By feature, in the order of the matrix's columns.
    weights: dict[str, float]  # In squared distances; 1 if not given.
    # A center and a radius. A row outside that ball is projected onto its surface.
    ball: tuple[list[float], float] | None = None
    # The column of periods, if each is scaled on its own, and then the steps that each one has.
    period: str | None = None
    periods: dict[str, dict[str, Scaler]] = field(default_factory=dict)
    period_rows: int = 0  # In the smallest of those periods.

    @classmethod
    def fit(
        cls, rows: pd.DataFrame, features: list[str], spec: Prepare, period: str | None = None
    ) -> "Preparation":
        """Learn from a table that has the features, their denominators and any `period`."""
        steps = {
            name: Scaler.fit(name, rows, spec)
            if rows[name].dtype.kind == "f"
            else Encoder.fit(name, rows)
            for name in features
        }
        fitted = cls(steps, {name: x for name, x in (spec.weights or {}).items() if name in steps})
        if period and not spec.pooled:
            least = int(rows[period].value_counts().min())
            fitted = replace(fitted, period=period, period_rows=least).for_periods(rows, spec)
        if not spec.clip or spec.scale == "none":
            return fitted
        # A row that is extreme in many features at once could still win a cluster of its own,
        # since that gains its whole squared distance. Among few rows, less is enough to win.
        X = fitted.transform(rows)
        variance = X.var(axis=0)
        times = spec.clip * np.clip(len(X) / 150, 0.6, 1)
        radius = np.sqrt(max(times * variance.sum(), spec.clip**2 * variance.max()))
        return replace(fitted, ball=(X.mean(axis=0).tolist(), float(radius)))

    def for_periods(self, rows: pd.DataFrame, spec: Prepare) -> "Preparation":
        """This preparation with a scale for each period of `rows` that has none yet.

        A few rows would be scaled against each other, and not against their period, so a new
        period needs half as many rows as the smallest so far.
        """
        periods, numbers = dict(self.periods), [n for n in self.steps if rows[n].dtype.kind == "f"]
        for period, part in rows.groupby(self.period) if self.period else ():
            if period in periods:
                continue
            if len(part) < max(2, self.period_rows / 2):
                raise InputError(
                    f'The period "{period}" has {counted(len(part))}, too few to be scaled on its '
                    "own. Give all its rows, or fit one scale to all periods with prepare.pooled."
                )
            if empty := [name for name in numbers if part[name].isna().all()]:
                raise InputError(f'The period "{period}" has no values in {quoted(empty)}.')
            periods[period] = {name: Scaler.fit(name, part, spec) for name in numbers}
        return replace(self, periods=periods)

    def renamed(self, spell: Callable[[str], str]) -> "Preparation":
        """The same for a table that spells the columns' names in another way."""

        def steps(old: dict[str, Any]) -> dict[str, Any]:
            per = {n: {"per": spell(x.per)} for n, x in old.items() if getattr(x, "per", None)}
            return {spell(n): replace(x, name=spell(n), **per.get(n, {})) for n, x in old.items()}

        weights = {spell(name): weight for name, weight in self.weights.items()}
        periods = {period: steps(own) for period, own in self.periods.items()}
        return replace(self, steps=steps(self.steps), weights=weights, periods=periods)

    def table(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The features in their own units, with a column for each of the matrix's."""
        names = [name for step in self.steps.values() for name in step.shown(rows[:0])]
        values = self._stacked(
            rows, lambda step, part: np.column_stack([*step.shown(part).values()])
        )
        return pd.DataFrame(values, rows.index, names, copy=False)

    def _stacked(self, rows: pd.DataFrame, columns_of: Callable[..., Floats]) -> Floats:
        """The matrix of `columns_of(step, rows)`, with each period's rows by its own steps."""
        if not self.period:
            return np.hstack([columns_of(step, rows) for step in self.steps.values()])
        groups, parts = rows.groupby(_column(rows, self.period).astype("str")).indices, []
        for period, where in groups.items():
            if period not in self.periods:
                raise InputError(f'There is no scale for the period "{period}".')
            steps = (self.steps | self.periods[period]).values()
            parts.append(np.hstack([columns_of(step, rows.iloc[where]) for step in steps]))
        return np.vstack(parts)[np.concatenate([*groups.values()]).argsort()]

    def transform(self, rows: pd.DataFrame) -> Floats:
        """The matrix for any table that has the features and their denominators."""
        factors = {name: np.sqrt(self.weights.get(name, 1)) for name in self.steps}
        X = self._stacked(rows, lambda step, part: factors[step.name] * step.transform(part))
        if self.ball:
            center, radius = self.ball
            far = (distances := np.linalg.norm(X - center, axis=1)) > radius
            X[far] = center + (X[far] - center) * radius / distances[far, None]
        return X


def _column(rows: pd.DataFrame, name: str) -> pd.Series:
    """A column of a table that a user may have given, or an error that offers a near name."""
    if name not in rows:
        hint = suggest(name, map(str, rows.columns))
        raise InputError(f'The table lacks the column "{name}". {hint}')
    return rows[name]


def _limits(values: Floats, deviations: float) -> tuple[float, float] | None:
    """So many standard deviations around the mean, both taken without the few most extreme rows.

    A group of over three rows, and over one in 200, still widens the limits, and so stays apart
    from the rest.
    """
    ordered, few = np.sort(values, axis=None), max(len(values) // 200, min(len(values) // 15, 3))
    unit = np.abs(ordered).max() or 1
    inner = ordered.clip(ordered[few], ordered[-1 - few]) / unit
    middle, reach = inner.mean() * unit, deviations * inner.std() * unit
    return (float(middle - reach), float(middle + reach)) if np.ptp(inner) else None
