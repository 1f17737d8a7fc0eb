"""Tables that have a row for each place and period."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import block_diag, csr_array

from nglab.arrays import Ints, Mask
from nglab.datasets.audit import NO_VALUE, Reason
from nglab.datasets.read.sheet import Sheet
from nglab.errors import InputError
from nglab.words import counted, listed

MOST_PERIODS = 1_000


class Periods:
    """The period of each row of a sheet. Without a column of periods, all rows share one."""

    def __init__(self, sheet: Sheet, rows: Ints, column: str | None) -> None:
        self.column = sheet.find(column or "", "data.period")
        self.names: list[str] = []  # In order.
        self.fullest = rows  # The rows of the period that has most.
        self.excluded: dict[Reason, Mask] = {}
        if not self.column:
            return
        self._texts = pd.Index(sheet.texts(self.column), "str", name=self.column)
        self.names = _in_order([name for name in self.of(rows).unique() if name])
        if not 0 < len(self.names) <= min(MOST_PERIODS, max(1, len(rows) - 1)):
            raise InputError(
                f'data.period: "{self.column}" has {counted(len(self.names), "different value")} '
                f"in {counted(len(rows))}. Name a column of up to {MOST_PERIODS:,} periods.",
                "data.period",
            )
        self.fullest = rows[max(self.split(rows), key=len)]
        self.excluded[Reason(NO_VALUE, self.column)] = np.asarray(self.of(rows) == "")
        sheet.choose(period=self.column)
        text = f'The periods in "{self.column}" are, in order, {listed(self.names, 30)}.'
        sheet.note("chosen", "periods", text)

    def of(self, rows: Ints) -> pd.Index:
        """The period of each of these rows, as text."""
        return self._texts[rows]

    def split(self, rows: Ints) -> list[Ints]:
        """For each period that occurs among `rows`, in order, the positions of its rows there."""
        if not self.column:
            return [np.arange(len(rows))]
        found = pd.Series(rows).groupby(self.of(rows).to_numpy()).indices
        return [found[name] for name in self.names if name in found]


def side_by_side(graphs: Sequence[csr_array], parts: list[Ints]) -> csr_array:
    """One graph of all rows, from a graph for each part of them."""
    order = np.concatenate(parts).argsort()
    return csr_array(block_diag(graphs, "csr"))[order][:, order].sorted_indices()


def _in_order(names: list[str]) -> list[str]:
    """Periods by their numbers, a year first. Those that numbers don't settle keep their order.

    >>> _in_order(["Q1 2021", "Q4 2020", "Q2 2020"]), _in_order(["before", "after"])
    (['Q2 2020', 'Q4 2020', 'Q1 2021'], ['before', 'after'])

    Dates have their day first if one of them shows it:

    >>> _in_order(["28/02/2020", "31/01/2020"]), _in_order(["02/01/2020", "01/31/2020"])
    (['31/01/2020', '28/02/2020'], ['01/31/2020', '02/01/2020'])
    """
    day_first = any(re.fullmatch(r"(1[3-9]|[23]\d)\D\d\d?\D\d{4}", name) for name in names)

    def numbers(name: str) -> list[float]:
        found = re.findall(r"^-?\d+(?:\.\d+)?$|\d+", name)[:: -1 if day_first else 1]
        return [float(x) for x in sorted(found, key=lambda x: len(x) != 4)]

    return sorted(names, key=numbers) if all(map(numbers, names)) else names
