"""Which columns identify or name the rows."""

import numpy as np
import pyarrow.compute as pc

from nglab.arrays import Floats, Ints
from nglab.datasets.columns import names
from nglab.datasets.read.layout import UNNAMED
from nglab.datasets.read.numbers import is_whole, matches
from nglab.datasets.read.sheet import Sheet, words_of

_CODE = r"^(?:\pL[\pL_-]*\d[\w-]*(?: : .*)?|[A-Z]{2,3})$"  # E01000001, with Nomis's name, or NL.
_PLACE_NAME = r"^\pL[\pL .,'’()/-]{2,39}$"


def is_counter(name: str, values: Floats) -> bool:
    """Whether a column only numbers the rows: consecutive whole numbers, each used once."""
    values = values[~np.isnan(values)]
    if name.startswith(UNNAMED) and is_whole(values):
        return True
    # Out of order, a run may also be a ranking, or chance among a few rows.
    if (len(values) < 10 or "rank" in words_of(name)) and (np.diff(values) != 1).any():
        return False
    is_run = len(values) > 4 and np.ptp(values) == len(values) - 1
    return bool(is_run and is_whole(values) and len(np.unique(values)) == len(values))


def counts_rows(sheet: Sheet, name: str) -> bool:
    """Whether a column numbers the rows from about 1, perhaps with gaps where some were deleted."""
    values = sheet.parsed(name).values if sheet.is_numeric(name) else np.empty(0)
    values = values[~np.isnan(values)]
    small = len(values) > 4 and values.min() <= 5 and values.max() <= 2 * len(values)
    return bool(small and is_whole(values) and len(np.unique(values)) == len(values))


def looks_like_code(sheet: Sheet, name: str) -> bool:
    """Whether a column of numbers is a code, by its name or by how its numbers are written.

    A code has leading zeros, or a code's name and no fractions; IDs and tracts may have them, as
    in 101.02. A name that merely ends like an ID's, as NEIGNO and madrid do, counts only if the
    numbers are all different and already in order.
    """
    if sheet.is_text(name) and matches(sheet.sample(name), r"^[0۰٠][0-9۰-۹٠-٩]+$").any():
        return True
    values, last = sheet.parsed(name).values[sheet.data_rows], names.words(name)[-1]
    if last in ("id", "tract", "name", "label"):
        return names.is_code(name) or names.is_name(name)
    serial = last.endswith(("id", "no", "nr", "code", "key")) and (np.diff(values) > 0).all()
    return bool(names.is_code(name) or serial) and is_whole(values)


def guess_id(sheet: Sheet, rows: Ints, recurring: bool = False) -> str:
    """The ID column, or "". One that repeats a little is still chosen, so that it gets refused.

    A DataFrame's own index comes first, if it tells the rows apart. If places are `recurring`,
    `rows` are those of one period, and the ID has to come again in another.
    """
    usable = [
        n for n in sheet.columns if not recurring or len(sheet.cells(n).unique()) < len(sheet)
    ]
    for name in sheet.index_columns[0 if recurring else -1 :]:
        if name in usable and len(sheet.cells(name).take(rows).unique()) == len(rows):
            return name
    ranks = {}
    for name in usable:
        text, named, numeric = words_of(name), names.is_id(name), sheet.is_numeric(name)
        exact = names.says_only(name, "plain id") and named
        values = sheet.parsed(name).values[sheet.data_rows] if numeric else None
        if values is None:
            likely = named or (sheet.is_text(name) and matches(sheet.sample(name), _CODE).all())
        else:
            likely = exact or (looks_like_code(sheet, name) and is_whole(values))
        if not likely or text in ("index", "level 0", "row", "year", "date"):
            continue
        cells = sheet.cells(name).take(rows)
        cells = cells.filter(pc.not_equal(cells, ""))
        distinct = len(cells.unique()) / max(len(cells), 1)
        least = 0.5 if exact else 0.9 if named and not names.says(name, "postal") else 1
        if len(cells) >= 0.8 * len(rows) and distinct >= least:
            # OBJECTID is unique by construction, so it must not hide a repeat in the real ID.
            real = distinct > 0.95 and not (values is not None and is_counter(name, values))
            overall = len(sheet.cells(name).unique())
            has_heading = not name.startswith(UNNAMED) and name != sheet.spare_id
            # Candidates are compared by each of these in turn.
            ranks[name] = has_heading, exact, real, distinct == 1, overall, named, text == "id"
    return max(sorted(ranks), key=ranks.__getitem__, default="")


def guess_label(sheet: Sheet) -> str:
    """The column of place names, or "": of the candidates, the one with most different names.

    Reports show it, so its heading must say that it names places, or else it must be the table's
    first column of words and tell nearly all rows apart. People's names are never taken.
    """
    texts = [n for n in sheet.columns if sheet.is_text(n) and not sheet.is_numeric(n)]
    wordy = [name for name in texts if matches(sheet.sample(name), _PLACE_NAME).mean() > 0.9]
    ranks = {}
    for name in texts:
        distinct = len(sheet.columns[name].unique())
        evident = [name] == wordy[:1] and distinct > 0.9 * len(sheet) and not names.is_code(name)
        # R and pandas write the names of the rows first, under no heading.
        named = names.is_name(name) or name == f"{UNNAMED} 1"
        if (named or evident) and not names.says(name, "personal"):
            ranks[name] = words_of(name) == "name", not name.startswith(UNNAMED), distinct, named
    return max(sorted(ranks), key=ranks.__getitem__, default="")


def guess_area(sheet: Sheet, rows: Ints, excluded: list[str]) -> str:
    """The column that names the larger area that each row lies in, such as its borough, or "".

    Reports show it, so its heading must say that it names areas. Of several, the one with about
    15 areas wins: few enough for a reader to know them, and enough to tell where something lies.
    """
    counts = {
        name: len(sheet.cells(name).take(rows).unique())
        for name in sheet.columns
        if names.says(name, "area") and names.is_name(name) and name not in excluded
        if not (sheet.is_numeric(name) or names.says(name, "personal"))
    }
    usable = [name for name in sorted(counts) if 2 <= counts[name] <= len(rows) / 4]
    return min(usable, key=lambda name: abs(np.log(counts[name] / 15)), default="")
