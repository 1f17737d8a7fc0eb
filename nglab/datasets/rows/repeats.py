"""Tables that have several rows for each place: one for each period, or for each variable."""

from dataclasses import replace
from functools import cache, reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from nglab.arrays import Ints
from nglab.datasets.columns.axes import guess_axes
from nglab.datasets.columns.identifiers import counts_rows, looks_like_code
from nglab.datasets.columns.names import is_id, is_name, says, says_only
from nglab.datasets.read.layout import unique_names
from nglab.datasets.read.numbers import matches
from nglab.datasets.read.sheet import Sheet, check_size, fold
from nglab.datasets.recipe import Data
from nglab.errors import InputError
from nglab.words import counted, listed, quoted


class _Groups:
    """The groups into which some of a sheet's columns divide some of its rows."""

    def __init__(self, sheet: Sheet, rows: Ints) -> None:
        self.n_rows = len(rows)
        self._codes = cache(lambda name: pd.factorize(sheet.series(name).iloc[rows])[0])
        self.count = cache(lambda *names: int(self.of(*names).max(initial=0)) + 1)

    def of(self, *names: str) -> Ints:
        """Each row's group, numbered from 0."""
        return reduce(lambda a, b: pd.factorize(a * self.n_rows + b)[0], map(self._codes, names))

    def varies(self, name: str, *within: str) -> bool:
        """Whether a column has several values in some group of the others."""
        return self.count(*within, name) > self.count(*within)

    def is_key(self, place: str, dimensions: list[str]) -> bool:
        """Whether far fewer rows share a place and dimensions than would by chance."""
        rows, cells = self.n_rows, self.count(place) * self.count(*dimensions)
        chance = rows + cells * np.expm1(-rows / cells)  # As in the birthday problem.
        telling = chance >= 8 or rows >= max(6, 0.75 * cells)
        return bool(telling and rows - self.count(place, *dimensions) <= chance / 4)


def reshape(sheet: Sheet, rows: Ints, spec: Data) -> Sheet:
    """The sheet or, if it is a long table, a new one of these rows with a column for each variable.

    Places repeat if a column of names or codes does, and a few others, the dimensions, tell its
    repeats apart. A dimension of time is recorded as `data.period`.
    """
    keys = "variable", "value", "period", "id"
    variable, value, period, place = (sheet.find(dict(spec)[k] or "", f"data.{k}") for k in keys)
    if spec.id == "" and not variable:
        return sheet
    groups, columns = _Groups(sheet, rows), list(sheet.columns)
    times = [period] if period else [n for n in columns if _is_time(sheet, n)]
    named = times + ([variable] if variable else [n for n in columns if says(n, "variable")])
    amounts = [n for n in columns if sheet.is_numeric(n) and n not in (*times, variable)]
    amounts = [n for n in amounts if n == value or not looks_like_code(sheet, n)]
    labels = [n for n in columns if n not in amounts]
    candidates = [n for n in labels if n not in named] or [n for n in columns[:1] if n not in named]
    if not (place and variable):
        place = _place(groups, [place] if place else candidates)
    if variable and not place:
        raise InputError(f"No column of {sheet.name} repeats its places. Set data.id.", "data.id")
    if not place:
        return sheet
    dimensions = _dimensions(groups, place, sorted(labels, key=lambda n: n not in named), variable)
    dated = [n for n in dimensions if n in times and spec.period != ""][:1]
    others = [n for n in dimensions if n not in dated]
    if not (variable or (dimensions and groups.is_key(place, dimensions))):
        return sheet
    varied = [n for n in amounts if groups.varies(n, place, *dated) and not counts_rows(sheet, n)]
    if {*named}.isdisjoint(dimensions):
        # No name marks a dimension, so require one column of values, or a nearly full grid.
        grid = groups.n_rows >= 0.75 * groups.count(place) * groups.count(*dimensions)
        if _are_parts(sheet, groups, place, others) or not (grid or len(varied) == 1):
            return sheet
    sheet.spare_id = place
    if dated:
        sheet.choose(period=dated[0])
    values = [value] if value else [n for n in varied if says_only(n, "value")] or varied
    as_it_is = spec.variable == "" or {*map(fold, spec.features or ())} & {*map(fold, values)}
    if not others or (as_it_is and not variable):
        return sheet
    if len(others) > 1 or len(values) != 1:
        raise InputError(
            f'{sheet.name} has several rows for each "{place}", which differ in {quoted(others)}.\n'
            "Keep one with data.where, or name the two columns of a long table in data.variable "
            'and data.value, or a time in data.period. With data.id = "", each row is a place.',
            "data.where",
        )
    kept = [n for n in columns if not groups.varies(n, place, *dated)]
    return _widen(sheet, rows, groups.of(place, *dated), kept, others[0], values[0])


def _place(groups: _Groups, names: list[str]) -> str:
    """The column with most values that repeat, or "". It lies within any that is named an area."""
    names = [name for name in names if 2 <= groups.count(name) <= groups.n_rows / 1.5]
    area = max((n for n in names if says(n, "area") or is_name(n)), key=groups.count, default="")
    names = [name for name in names if not (area and groups.varies(area, name))]
    return max(names, key=lambda name: (groups.count(name), not is_id(name)), default="")


def _dimensions(groups: _Groups, place: str, names: list[str], variable: str) -> list[str]:
    """The `variable`, and as few of the first `names` as tell a place's rows apart."""
    found = [variable] if variable else []
    for name in names:
        shared = groups.count(name) <= groups.n_rows / 2
        if shared and groups.count(place, *found, name) > 1.02 * groups.count(place, *found):
            found.append(name)
        if groups.count(place, *found) == groups.n_rows:
            break
    for name in found[::-1]:  # A column of flags may have been taken before the true dimension.
        if name != variable and not groups.varies(name, place, *(n for n in found if n != name)):
            found.remove(name)
    return found


def _are_parts(sheet: Sheet, groups: _Groups, place: str, others: list[str]) -> bool:
    """Whether the rows are places of their own, as blocks A to D in each ward are."""
    own = (n for n in sheet.columns if (is_id(n) or is_name(n)) and n not in sheet.index_columns)
    shapes = () if sheet.shapes is None else sheet.shapes.bounds.drop_duplicates()
    return (
        any(says(name, "area") for name in others)
        or any(groups.count(n) == groups.n_rows and not counts_rows(sheet, n) for n in own)
        or any(groups.varies(name, place) for name in guess_axes(sheet) if name)
        or len(shapes) > len(sheet.cells(place).unique())
    )


def _is_time(sheet: Sheet, name: str) -> bool:
    """Whether a column is named as a time, or starts with a year in every cell."""
    if says(name, "time") and says_only(name, "time", "id", "name", "reference"):
        return True
    start = sheet.columns[name][:1000].cast(pa.string()).fill_null("")
    return bool(matches(start, r"^(19|20)\d\d(\.0|[-/ A-Z].*)?$").all())


def _widen(
    sheet: Sheet, rows: Ints, groups: Ints, kept: list[str], variable: str, value: str
) -> Sheet:
    """One row for each group of `rows`, with the `kept` columns and one for each variable."""
    columns, names = pd.factorize(sheet.texts(variable)[rows])
    same = pd.factorize(np.array([fold(name) for name in names], object))[0]
    columns, names = same[columns], names[np.unique(same, return_index=True)[1]]
    check_size(sheet.name, groups.max() + 1, len(names))
    if (twice := pd.Index(cell := groups * len(names) + columns).duplicated()).any():
        both = sheet.row_numbers[rows[cell == cell[twice][0]]]
        raise InputError(
            f'{sheet.name} gives one place "{names[columns[twice][0]]}" in rows {listed(both)}. '
            "Correct it, or keep one with data.where.",
            "data.where",
        )
    first, fresh = rows[np.unique(groups, return_index=True)[1]], replace(sheet, totals=rows[:0])
    table = np.full((len(names), len(first)), np.nan)
    table[columns, groups] = np.where(
        np.isin(rows, sheet.damaged), np.nan, fresh.numbers(value, rows)
    )
    kept = [name for name in kept if name not in (variable, value)]
    arrays = [*(sheet.columns[name].take(first) for name in kept), *map(pa.array, table)]
    headings = unique_names([*kept, *names])
    sheet.choose(variable=variable, value=value)
    text = f'"{value}" is spread over {counted(len(names), "column")}, one for each "{variable}"'
    if lost := [name for name in sheet.columns if name not in (*kept, variable, value)]:
        text += f", and {quoted(lost)} cannot be kept"
    sheet.note("chosen", "long table", f"{text} (data.value and data.variable).")
    (wide_rows := np.full(len(sheet), -1))[rows] = groups
    return replace(
        fresh,
        headings=headings,
        columns=dict(zip(headings, arrays, strict=True)),
        shapes=None if sheet.shapes is None else sheet.shapes.iloc[first].reset_index(drop=True),
        index_columns=tuple(name for name in sheet.index_columns if name in kept),
        row_numbers=sheet.row_numbers[first],
        damaged=rows[:0],
        wide_rows=wide_rows,
    )
