"""Tables that mix areas with their parts, such as provinces with their districts."""

import re

import numpy as np
import pandas as pd

from nglab.algorithms._base import Floats
from nglab.datasets.codes import PLACES
from nglab.datasets.numbers import rounding_step
from nglab.datasets.sheet import Rows, Sheet, fold, words_of
from nglab.errors import InputError
from nglab.words import quoted

_MOST = 0.8  # The share of the rows that must fit a pattern. Chance gives far less.
_ROWS_SEARCHED, _COLUMNS_SEARCHED = 50_000, 50  # For subtotals.
_GEOGRAPHIC_LEVEL = re.compile(r"(sum(mary)?|geo\w*|admin\w*|area|nuts) ?(lev|level|lvl)( .*)?")


def refuse_mixed_levels(sheet: Sheet, rows: Rows, where: str) -> None:
    """Clusters of provinces and districts together would only tell the two apart."""
    sign = _level_column(sheet, rows, where) or _nested_ids(sheet, rows) or _subtotals(sheet, rows)
    if sign:
        raise mixed_levels(sign)


def mixed_levels(sign: str) -> InputError:
    return InputError(
        f"{sign}, so the table mixes areas with their parts.\n"
        "Choose one level of areas with data.where, or delete the other rows."
    )


def _level_column(sheet: Sheet, rows: Rows, where: str) -> str:
    for name in sheet.columns:
        text = words_of(name)
        geographic = _GEOGRAPHIC_LEVEL.fullmatch(text)
        # Some countries are covered only by several levels together, so a filter may ask for that.
        if (geographic or text == "level") and fold(name) not in fold(where):
            levels = [cell for cell in sheet.cells(name).take(rows).unique().to_pylist() if cell]
            places = [cell for cell in levels if re.fullmatch(f"{PLACES}|nation(al)?", fold(cell))]
            if 1 < len(levels if geographic else places) <= 10:
                return f'In {sheet.name}, column "{name}" holds {quoted(levels)}'
    return ""


def _nested_ids(sheet: Sheet, rows: Rows) -> str:
    """As with 06 and 06037, or DE, DE1 and DE11."""
    if not sheet.id_column:
        return ""
    ids = pd.Series(sheet.cells(sheet.id_column).take(rows), dtype="str")
    lengths = ids.str.len()
    sizes = sorted(set(lengths.unique()) - {0})
    if not 1 < len(sizes) <= 8:
        return ""
    parents = pd.Series("", ids.index, "str")
    for size in sizes[:-1]:
        starts = ids.str[:size]
        parents = parents.mask((lengths > size) & starts.isin(ids[lengths == size]), starts)
    is_part = parents != ""
    wholes = parents[is_part].drop_duplicates()
    if (is_part | ids.isin(wholes)).mean() < _MOST or is_part.sum() < 2 * len(wholes):
        return ""
    # Counting nests too, as 1, 12 and 123 do, but one digit at a time and never after a letter.
    if sizes[-1] - sizes[-2] == 1 and wholes.str.contains(r"\d$").all():
        return ""
    whole = wholes.iloc[0]
    return f'In {sheet.name}, the ID "{whole}" is the start of {quoted(ids[parents == whole], 2)}'


def _subtotals(sheet: Sheet, rows: Rows) -> str:
    rows = rows[:_ROWS_SEARCHED]
    names = list(filter(sheet.is_numeric, sheet.columns))
    for name in names[:: len(names) // _COLUMNS_SEARCHED + 1]:
        for order, side in ((rows, "below"), (rows[::-1], "above")):
            if found := _leading_sum(np.nan_to_num(sheet.parsed(name).values[order])):
                row, parts = found
                return f'{sheet.place(order[row])} sums the {parts:,} rows {side} it in "{name}"'
    return ""


def _leading_sum(values: Floats) -> tuple[int, int] | None:
    """A subtotal and its number of parts, if the column is mostly subtotals above their parts.

    >>> _leading_sum(np.array([900.0, 512, 388, 1300, 207, 630, 463]))
    (0, 2)
    """
    least = 100 * rounding_step(values)  # Smaller numbers add up by chance.
    if values.min() < 0 or not least <= values.max() < 1e15:
        return None
    heads, sums = np.arange(len(values)), np.cumsum(values)
    ends = np.searchsorted(sums, sums + 1.001 * values, "right") - 1
    # Agencies round their counts. The slack stays far below one part, so a chance fit is rare.
    slack = values * np.minimum(0.001, 0.02 / np.maximum(ends - heads, 1))
    fits = (np.abs(sums[ends] - sums - values) <= slack) & (values >= least)
    # The next subtotal follows at once, or after a row for a still larger area.
    follows = np.append(fits, [True, False])
    filled = np.cumsum(values > 0)
    heads = heads[fits & (follows[ends + 1] | follows[ends + 2]) & (filled[ends] - filled > 1)]
    edges = np.zeros(len(values) + 1, np.intp)
    edges[heads] = 1
    np.subtract.at(edges, ends[heads] + 1, 1)
    if len(np.unique(values[heads])) < 2 or (edges.cumsum()[:-1] > 0).mean() < _MOST:
        return None
    return int(heads[0]), int(ends[heads[0]] - heads[0])
