"""A table joined to a file of boundaries by ID."""

from itertools import product

import geopandas as gpd
import numpy as np
import pandas as pd

from nglab.arrays import Ints, Mask
from nglab.datasets.columns.identifiers import counts_rows
from nglab.datasets.columns.names import is_code
from nglab.datasets.geometry.locating import locate
from nglab.datasets.read.formats import read
from nglab.datasets.read.numbers import is_whole, plain_digits
from nglab.datasets.read.sheet import Sheet, fold
from nglab.datasets.recipe import Recipe
from nglab.errors import InputError
from nglab.words import counted, quoted


def _normalize(ids: pd.Series) -> pd.Series:
    """IDs without case, leading zeros, the US Census prefix, or the name that Nomis adds."""
    ids = ids.map(plain_digits).str.lower().str.replace(r" : .*", "", regex=True)
    return ids.str.replace(r"^(?:\d{3}\w{4}us)?0*(\d+)(?:\.0)?$", r"\1", regex=True)


def _guess_keys(table: Sheet, rows: Ints, shapes: Sheet, recipe: Recipe) -> tuple[str, str]:
    """The column of the table and that of the shapes which share most values.

    A column that the study names is the only candidate on its side.
    """
    given = shapes.find(recipe.value("boundaries.id") or "", "boundaries.id")
    theirs = [given] if given else [n for n in shapes.columns if _could_be_key(shapes, n)]
    ours = [n for n in table.columns if _could_be_key(table, n, rows) or fold(n) == fold(given)]
    ours = [table.id_column] if recipe.data.id else sorted({table.id_column, *ours} - {""})
    if given and len(ours) == 1:
        return ours[0], given
    known = {name: _normalize(shapes.series(name)).drop_duplicates() for name in theirs}
    mine = {name: _normalize(table.series(name).iloc[rows]) for name in ours}
    ranks, pairings = {}, {}
    for our, their in product(ours, theirs):
        found = mine[our].map(pd.Series(known[their].index, known[their])).mask(mine[our] == "")
        alike, is_id = fold(our) == fold(their), our == table.id_column
        counters = counts_rows(table, our), counts_rows(shapes, their)
        if all(counters):  # These match whether or not the rows are the same places.
            weight = 0.8 * bool(alike or given)
        elif is_id or not table.is_numeric(our) or (alike and given):
            weight = 1
        else:  # Other numbers meet a counter, or a few codes, by chance.
            weight = 0.85 * (found.notna().mean() >= 0.9 and not any(counters))
        if score := weight * found.nunique():
            ranks[our, their] = score, is_id and not counters[0], alike
            pairings[our, their] = found.to_numpy(float).tobytes()
    best = {pairings[pair] for pair in ranks if ranks[pair] == max(ranks.values())}
    if len(best) != 1:
        sides = [(x, n) for x, names in ((table, ours), (shapes, theirs)) for n in names[:3]]
        examples = "".join(f'\n{x.name} has "{x.cells(n)[0]}" in "{n}".' for x, n in sides)
        raise InputError(
            f"It is not clear which columns join {table.name} to {shapes.name}. Set data.id, and "
            f"set boundaries.id to one of {quoted(shapes.columns, 20)}.{examples}",
            "data.id",
        )
    same = (pair for pair in sorted(ranks) if pairings[pair] in best)
    return max(same, key=lambda pair: (pair[0] == table.id_column, ranks[pair]))


def _could_be_key(sheet: Sheet, name: str, rows: Ints | None = None) -> bool:
    """Whether a column has no fractions, and most of its values differ."""
    cells = sheet.cells(name)[:1000] if rows is None else sheet.cells(name).take(rows[:1000])
    whole = not sheet.is_numeric(name) or is_whole(sheet.parsed(name).values)
    return whole and len(cells.unique()) > (0.5 if rows is None else 0.99) * len(cells)


def _refuse_namesakes(shapes: Sheet, rows: Ints, key: str) -> None:
    """Refuse shapes that share the key but differ in another code.

    They are not parts of one place but namesakes, as tracts of one number in two counties are.
    """
    for name in (n for n in sorted(shapes.columns) if is_code(n) and not counts_rows(shapes, n)):
        counts = shapes.series(name).iloc[rows].groupby(shapes.series(key)).nunique()
        if counts.max() > 1 and name != shapes.spare_id:
            raise InputError(
                f'In {shapes.name}, the shapes with "{counts.idxmax()}" in column "{key}" '
                f'differ in "{name}".\nSet data.id and boundaries.id to full codes or, if '
                f'they are parts of one place, set boundaries.id = "{key}" to merge them.'
            )


def join(table: Sheet, rows: Ints, recipe: Recipe) -> tuple[gpd.GeoSeries, Mask]:
    """The shapes of these rows from the recipe's boundaries, and the rows that have none there.

    A guessed `table.id_column` is replaced by codes or names that match better.
    """
    assert recipe.boundaries is not None
    shapes = read(recipe.boundaries, "boundaries", main=table)
    our, their = _guess_keys(table, rows, shapes, recipe)
    table.id_column = our
    shapes.choose(id=their)
    left, right = table.series(our), shapes.series(their)
    text = f'"{our}" in {table.name} is joined to "{their}" in {shapes.name}.'
    if not left.iloc[rows].isin(right).all():
        a, b = _normalize(left), _normalize(right)
        distinct = a.nunique() == left.nunique() and b.nunique() == right.nunique()
        if distinct and a.isin(b).sum() > left.isin(right).sum():
            left, right = a, b
            text += " Differences in case, leading zeros and prefixes are ignored."
    table.note("chosen", "join", text)

    wanted = left.iloc[rows]
    parts = np.flatnonzero(right.isin(wanted) & (right != ""))
    if not parts.size:
        raise InputError(
            f'No ID in column "{our}" of {table.name} ({quoted(wanted.head(3))}) is in column '
            f'"{their}" of {shapes.name} ({quoted(right.head(3))}). '
            "Check data.id and boundaries.id."
        )
    if (located := locate(shapes, parts, recipe)) is None:
        raise InputError(f"boundaries.path: {shapes.name} has no shapes or coordinates.")
    by_id = located.set_axis(right.iloc[parts])
    if (repeated := by_id.index.duplicated(keep=False)).any():
        if not recipe.boundaries.id:
            _refuse_namesakes(shapes, parts[repeated], their)
        merged = by_id[repeated].make_valid().to_frame("geometry").dissolve(level=0).geometry
        by_id = pd.concat([by_id[~repeated], merged])
        text = f"In {shapes.name}, shapes that share an ID are merged: {quoted(merged.index)}."
        table.note("caution", "join", text)
    if len(spare := shapes.series(their)[~right.isin(left)].unique()):
        text = f"{counted(len(spare), 'ID')} of {shapes.name} had no row in {table.name}: "
        table.note("left out", "join", f"{text}{quoted(spare, 100)}.")
    return by_id.reindex(wanted).set_axis(rows), ~wanted.isin(by_id.index).to_numpy()
