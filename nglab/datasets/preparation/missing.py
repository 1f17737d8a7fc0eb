"""Missing values: the rows that they cost, and the record of all rows that are left out."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nglab.arrays import Mask
from nglab.datasets.audit import EMPTY, NO_VALUE, SLIPPED, Finding, Reason
from nglab.datasets.columns.variables import Variables
from nglab.datasets.recipe import MOST_LOST, Recipe
from nglab.errors import InputError
from nglab.words import counted, listed, quoted

_FEW = 20  # Rows.


def exclude_gaps(
    variables: Variables, recipe: Recipe, excluded: dict[Reason, Mask], fitted: bool
) -> tuple[dict[Reason, Mask], Mask]:
    """`excluded` with the rows that lack values or have a size of zero, and the rows that remain.

    A column that would cost too many rows is refused, since dropping it may be the better way. If
    the preparation is `fitted` already, one row will do, and a few may all lack a value by chance.
    """
    sheet, excluded, spec = variables.sheet, dict(excluded), recipe.prepare
    features = recipe.data.features or []

    def remaining() -> Mask:
        """The rows that no reason so far leaves out."""
        return ~np.any([np.zeros(len(variables.rows), bool), *excluded.values()], axis=0)

    totals = list(dict.fromkeys(spec.denominators[n] for n in features if n in spec.denominators))
    for name in filter(None, [recipe.data.size, *totals]):
        if (empty := remaining() & (variables.values(name) <= 0)).any():
            excluded[Reason("a size of zero", name)] = empty
    located = remaining()
    for name in [*features, *totals]:
        for reason, rows in variables.gaps(name).items():
            lost, drop = np.sum(rows & located), spec.missing == "drop"
            absent = lost == located.sum() and not (fitted and lost < _FEW)
            if absent or (drop and lost > spec.most_lost * located.sum()):
                fill = ', set prepare.missing = "median"' if lost < located.sum() else ""
                raise InputError(
                    f"{sheet.name}: {lost:,} of {counted(located.sum())} would be left out for "
                    f'{reason}.\nLeave "{name}" out of data.features{fill}, or choose the rows '
                    "with data.where.",
                    "data.features",
                )
            if drop:
                excluded[reason] = excluded.get(reason, False) | (rows & located)
    if spec.missing == "median":
        excluded[EMPTY] = located & np.all([variables.column(n).isna() for n in features], axis=0)
    slipped = excluded[SLIPPED] = np.isin(variables.rows, sheet.damaged) & remaining()
    if slipped.sum() > max(1, spec.most_lost * len(slipped)):
        raise InputError(
            f"{sheet.place(variables.rows[slipped][0])} and {slipped.sum() - 1:,} more have too "
            "few cells, and spaces do not show which are blank. Write NA in the gaps."
        )
    excluded = {reason: rows for reason, rows in excluded.items() if rows.any()}
    if (used := remaining()).sum() < 2 - fitted:
        raise InputError(
            f"{sheet.name} leaves {counted(used.sum())} to cluster, which is too few."
            + (f" The others are left out for {listed(excluded)}." if excluded else "")
        )
    return excluded, used


def describe_exclusions(excluded: dict[Reason, pd.Index], shown: pd.Series) -> Iterator[Finding]:
    """The findings on the IDs that are left out. `shown` is what to call each row, by its ID."""
    gaps = {reason.column: rows for reason, rows in excluded.items() if reason.cause == NO_VALUE}
    if gaps:  # A row with one gap often has many, so they share a sentence.
        rows = shown[shown.index.isin(np.concatenate([*gaps.values()]))]
        counts = listed((f'{len(lost):,} in "{column}"' for column, lost in gaps.items()), 30)
        text = f"Values are missing in {counted(len(rows))}: {quoted(rows)}."
        yield Finding("left out", "missing values", f"{text} By column: {counts}.")
    for reason, rows in excluded.items():
        if reason.cause != NO_VALUE:
            most = 10 if reason.column else 100
            text = (
                f"{counted(len(rows))} ({reason}): {quoted(shown[shown.index.isin(rows)], most)}."
            )
            yield Finding("left out", "rows", text)
    lost = len(set().union(*excluded.values()))
    text = f"{len(shown) - lost:,} of {counted(len(shown))} are clustered."
    yield Finding("caution" if lost > MOST_LOST * len(shown) else "chosen", "rows", text)
