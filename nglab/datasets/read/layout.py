"""Finding the table among a file's rows: titles above it, units inside it, notes below it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise, zip_longest
from statistics import median, mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nglab.arrays import Ints, Mask
from nglab.datasets.read.numbers import MISSING, looks_like_number, matches, plain_digits
from nglab.datasets.read.sheet import Sheet, check_size, heading
from nglab.errors import InputError
from nglab.words import counted, listed

Row = list[str]

HEAD = 300  # Rows that decide the layout. The column names must be in the first 100.
UNNAMED = "unnamed column"  # With its position, the name of a column that has none.

_SEPARATORS = ";\t|؛,"
_EUROSTAT = r"\w+(,\w+)*\\(TIME_PERIOD|time|geo)"  # As in freq,unit,geo\TIME_PERIOD.
_FLAG = r" +[a-zA-Z@]+$"


def guess_separator(text: str) -> str:
    """The separator that splits the first rows most evenly and leaves most numbers whole."""
    start = text[:2_000_000]
    first, *lines = start.splitlines()[:HEAD] or [""]
    if not set(first) & set(_SEPARATORS) and all(
        looks_like_number(line) or re.match(MISSING, line) for line in lines
    ):
        return "\t"  # A single column, whose commas and spaces belong to its numbers.
    even, numbers = {}, {}  # The rows of the usual length, and the cells that are numbers.
    for mark in _SEPARATORS:
        rows = [row for row in islice(_reader(start, mark), HEAD) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if 3 * widths.total() > len(rows):
            even[mark] = max(widths.values())
            numbers[mark] = sum(looks_like_number(cell) for row in rows for cell in row[:30])
    close = [mark for mark in even if even[mark] >= 0.7 * max(even.values())]
    return max(close, key=lambda mark: (numbers[mark], even[mark]), default=" ")


def split_text(name: str, text: str, separator: str) -> Iterator[Row]:
    """The rows of delimited text. Spaces after a closing quotation mark are ignored."""
    lines = max(text.count("\n"), text.count("\r"), 1)
    check_size(name, lines, text.count(separator) // lines * (separator != " ") + 1)
    text = re.sub(rf'" +(?=[\r\n{re.escape(separator.strip(" "))}]|\Z)', '"', text)
    # A lenient reader would let one stray quotation mark swallow the rows below it.
    count = 0
    try:
        for count, row in enumerate(_reader(text, separator, strict=True), 1):  # noqa: B007
            yield row
    except csv.Error:
        raise InputError(
            f"{name}, row {count + 1}: a quotation mark is not closed, or text follows the "
            "closing one. Correct it, or save the table again from a spreadsheet."
        ) from None


def _reader(text: str, separator: str, strict: bool = False) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)  # One outline in WKT can pass the default.
    # StringIO would hold four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline=None)
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=strict)


def unique_names(names: Iterable[str]) -> list[str]:
    """Column names that are neither blank nor repeated, nor the stand-ins of pandas and R.

    >>> unique_names(["", " a", "a"])
    ['unnamed column 1', 'a', 'a (2)']
    """
    found: dict[str, None] = {}
    for position, name in enumerate(map(heading, names), 1):
        if re.fullmatch(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.\d+", name):
            name = f"{UNNAMED} {position}"
        free, copy = name, 1
        while free in found:
            copy += 1
            free = f"{name} ({copy})"
        found[free] = None
    return list(found)


def clean_cells(cells: pa.Array) -> pa.Array:
    """Text cells without nulls, surrounding white space, or the wrapper of ="007"."""
    cells = pc.utf8_trim(cells.fill_null(""), " \t\r\n\0\xa0\u200b\u200e\u200f\ufeff\u3000")
    if pc.any(pc.starts_with(cells, '="')).as_py():  # How exports keep Excel off leading zeros.
        cells = pc.replace_substring_regex(cells, r'^="([^"]*)"$', r"\1")
    return cells


def fill_sheet(sheet: Sheet, rows: Iterator[Row], header_row: int | None) -> None:
    """Give an empty sheet the table in these rows, without its titles and notes."""
    head = [[cell.strip() for cell in row] for row in islice(rows, HEAD + (header_row or 0))]
    if not any(map(any, head[header_row - 1 : header_row] if header_row else head)):
        where = f" in row {header_row}" if header_row else ""
        raise InputError(f"{sheet.name} is empty{where}.")
    if header_row == 0:
        header, start = [f"column {j + 1}" for j in range(max(map(len, head)))], 0
    else:
        header, start = (head[header_row - 1], header_row) if header_row else _header(sheet, head)
    named = max(j + 1 for j, cell in enumerate(header) if cell)
    columns, lengths = _transpose(sheet, chain(head[start:], rows), start, len(header), named)
    data, notes = _find_data(header, columns)
    numbers, names = np.arange(len(lengths)) + start + 1, unique_names(header)
    for name, cell, column in zip(names, header, columns, strict=True):
        if pc.any(pc.not_equal(column := column.filter(data), "")).as_py() or cell:
            sheet.columns[name] = column
    sheet.row_numbers = numbers[data]
    if start > 1 or notes.any():
        text = f"The table in {sheet.name} starts at row {start + 1} ({sheet.key}.header_row)."
        if notes.any():
            text += f" Read as notes, not as data: row {listed(numbers[notes])}."
        sheet.note("chosen", "layout", text)
    _note_short_rows(sheet, lengths[data], names[:named])
    if re.fullmatch(_EUROSTAT, header[0]):
        _unpack_eurostat(sheet)
    sheet.headings = list(sheet.columns)


def _transpose(
    sheet: Sheet, rows: Iterator[Row], start: int, width: int, named: int
) -> tuple[list[pa.Array], Ints]:
    """The rows below the `start` rows of headings as `width` columns, and each row's own length.

    `named` counts the columns up to the last that has a name. The rows are taken in batches,
    because Python's strings need many times the memory of Arrow's.
    """
    pieces, lengths = [], list[int]()
    while batch := list(islice(rows, min(500, 200_000 // width + 1))):
        check_size(sheet.name, len(lengths), width)
        for i in [i for i, row in enumerate(batch) if len(row) > width]:
            if not "".join((row := batch[i])[named:]).strip():
                continue
            if sum(map(looks_like_number, row)) > 1 or looks_like_number(row[-1]):
                raise InputError(
                    f"{sheet.name}, row {start + len(lengths) + i + 1} has {len(row)} cells, but "
                    f"there are {named} column names. If a value holds the separator "
                    f"{sheet.separator!r}, put it between quotation marks. Else set "
                    f"{sheet.key}.separator or {sheet.key}.header_row."
                )
            batch[i] = [" ".join(row)]  # A note, with the separator in its prose.
        lengths += map(len, batch)
        cells = (row if len(row) == width else (row + [""] * width)[:width] for row in batch)
        pieces.append(clean_cells(pa.array(list(chain.from_iterable(cells)), pa.large_string())))
    if not lengths:
        raise InputError(f"{sheet.name} has column names but no rows.")
    table = pa.concat_arrays(pieces)
    columns = [table.take(np.arange(j, len(table), width)).cast(pa.string()) for j in range(width)]
    return columns, np.array(lengths)


def _unpack_eurostat(sheet: Sheet) -> None:
    """Split the first column of Eurostat's TSV into its dimensions, and take the flags off."""
    (compound, keys), *others = sheet.columns.items()
    names = compound.partition("\\")[0].split(",")
    parts, sheet.columns, flags = pc.split_pattern(keys, ","), {}, Counter[str]()
    for j, name in enumerate(names):
        sheet.columns[name] = pc.list_element(parts, j)
    for name, cells in others:
        flags.update(cell.split()[-1] for cell in cells.filter(matches(cells, _FLAG)).to_pylist())
        sheet.columns[name] = pc.replace_substring_regex(cells, _FLAG, "")
    if flags:
        counts = listed((f'{count:,} "{flag}"' for flag, count in flags.most_common()), 30)
        text = f"Eurostat's flags are ignored in {counted(flags.total(), 'cell')}: {counts}."
        sheet.note("caution", "flags", text)


def _note_short_rows(sheet: Sheet, lengths: Ints, names: list[str]) -> None:
    """Report the rows with too few cells, and mark those whose numbers may have slipped.

    Some programs omit all blanks at the end of a row, so only a rare short row has lost a cell.
    """
    if not (short := np.flatnonzero(lengths < len(names))).size:
        return
    if len(short) <= max(1, len(sheet) / 20) or sheet.separator == " ":  # Spaces hide any blank.
        # Text that slips is refused as no number, but a number would pass for its neighbor.
        numeric = (
            j for j, name in enumerate(names) if name in sheet.columns and sheet.is_numeric(name)
        )
        sheet.damaged = np.flatnonzero(lengths <= max(numeric, default=-1))
    text = (
        f"{sheet.name} has {counted(len(short))} with too few cells (row "
        f"{listed(sheet.row_numbers[short])}). The last columns count as blank there."
    )
    sheet.note("caution", "layout", text)


def _filled(row: Row) -> int:
    """The number of cells that are not blank."""
    return len(row) - row.count("")


def _is_series(row: Row) -> bool:
    """Whether a row's numbers could be column names, as years and age bands are."""
    cells = [cell for cell in row if looks_like_number(cell)]
    if not all(re.fullmatch(r"0|[1-9]\d{0,3}", cell) for cell in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    years = all(1300 <= int(cell) <= 2100 for cell in cells)
    if {"id", "code", "name"} & {cell.casefold() for cell in row}:
        return True
    return years or (steps == {1} and cells[0] == "0") or (len(cells) > 3 and len(steps) == 1)


def _numbers_in(row: Row) -> set[int]:
    """The positions of a row's numbers."""
    return {j for j, cell in enumerate(row) if looks_like_number(cell)}


def _header(sheet: Sheet, head: list[Row]) -> tuple[Row, int]:
    """The column names among a file's first rows, and the position of the row below them."""
    if head[0] and re.fullmatch(_EUROSTAT, head[0][0]):
        return head[0], 1
    used = [row for row in head if _filled(row) > 1] or [*filter(any, head)]
    length, typical = mode(map(len, reversed(used))), median(map(_filled, used))
    tally = Counter(chain.from_iterable(map(_numbers_in, head[:100])))
    numeric = {j for j, count in tally.items() if 2 * count >= max(tally.values())}
    block = _heading_rows(head[:100], numeric, typical)
    if not block or 2 * max(_filled(head[b]) for b in block) < min(typical, len(numeric)):
        raise InputError(
            f"{sheet.name} has no row of column names above its numbers. Add one, or set "
            f"{sheet.key}.header_row to its number (0 for none)."
        )
    # Of several, the names are the row that tells most columns apart; units and groups repeat.
    chosen = max(block, key=lambda b: (len(head[b]) >= length - 1, len(set(head[b]) - {""})))
    data = {form for row in head[block[-1] + 1 :] if _numbers_in(row) for form in _forms(row)}
    start = 1 + max(b for b in block if b <= chosen or _is_subheading(head[b], numeric, data))
    header = _join_headings([head[b] for b in block if b < start], head[chosen])
    below = [*head, []][start]
    pairs = list(zip_longest(header, below[: len(header)], fillvalue=""))
    marks = [plain_digits(cell.strip("()-")) for cell in below if cell]
    if len(block) > 1 and marks and not _numbers_in(below) and not any(map(all, pairs)):
        # Under grouped headings, pandas gives the name of its index a row of its own.
        return ["".join(pair) for pair in pairs], start + 1
    if len(marks) > 2 and marks == [str(k + 1) for k in range(len(marks))]:
        # Yearbooks number their columns, those of text too, in a row under the names.
        return header, start + bool({j for j, cell in enumerate(below) if cell} - numeric)
    # R's write.table gives its row names, which are words or count from 1, no heading.
    rows = [row for row in head[start:] if _filled(row) > 1]
    if sheet.separator != "," and rows and all(len(x) == len(header) + 1 and x[-1] for x in rows):
        firsts = [row[0] for row in rows]
        words = len(set(firsts)) == len(firsts) and 0 not in numeric and 1 in numeric
        return [""] * (words or firsts[:3] == ["1", "2", "3"]) + header, start
    return header, start


def _heading_rows(head: list[Row], numeric: set[int], typical: float) -> list[int]:
    """The positions of the run of filled rows above the first full row of numbers.

    `numeric` are the columns that mostly hold numbers, and a `typical` row fills so many cells.
    """
    block: list[int] = []
    gap = False
    for i, row in enumerate(head):
        if _filled(row) < min(2, typical):  # A title, or a blank row.
            gap = gap or not _filled(row)
            continue
        found = _numbers_in(row)
        # Numbers that already have a name each above them are data, even if they look like years.
        named = any(
            len({head[b][j] for j in found if j < len(head[b])} - {""}) == len(found)
            and _filled(head[b]) >= _filled(row) - 1
            for b in block
        )
        if 2 * len(found & numeric) >= len(numeric) > 0 and (named or not _is_series(row)):
            if _filled(row) >= 0.7 * typical:
                break
            continue
        if gap and all(_filled(row) >= _filled(head[b]) for b in block):
            block = []
        block, gap = [*block, i], False
        if not numeric and _filled(row) >= typical:
            break
    return block


def _is_subheading(row: Row, numeric: set[int], data: set[tuple[int, str]]) -> bool:
    """Whether a row under the names holds units, years or dashes, not a place without numbers.

    A place has blanks for its values, or a code or name of one of the forms in the `data`.
    """
    if all(re.match(MISSING, cell) for j, cell in enumerate(row) if j in numeric):
        return not "".join(row).strip("-=")
    return _is_series(row) if _numbers_in(row) & numeric else data.isdisjoint(_forms(row))


def _forms(row: Row) -> list[tuple[int, str]]:
    """The form of a row's first two cells, with their positions: E01000001 has that of E0."""
    return [(j, re.sub(r"\d+", "0", cell)) for j, cell in enumerate(row[:2]) if cell]


def _join_headings(rows: list[Row], header: Row) -> Row:
    """Complete blank and repeated names from the other heading rows, as under merged cells."""
    repeats = Counter(header)
    names = list(header)
    for j, cell in enumerate(header):
        spans = header is rows[0] and header[j + 1 : j + 2] == [""]
        spans = spans and any("".join(row[j + 1 : j + 2]) for row in rows)
        if len(rows) > 1 and (not cell or repeats[cell] > 1 or spans):
            own = [row[j] if j < len(row) else "" for row in rows]
            if any(own) and not own[0]:
                own[0] = next((above for above in rows[0][j::-1] if above), "")
            names[j] = " ".join(filter(None, own))
    return names


def _find_data(header: Row, columns: list[pa.Array]) -> tuple[Mask, Mask]:
    """Which rows are data, and which are notes. The rest are blank."""
    filled = np.asarray(sum(np.asarray(pc.binary_length(column)) > 0 for column in columns))
    # Files that were pasted together repeat their column names.
    repeats = sum(np.asarray(pc.equal(c, h)) for c, h in zip(columns, header, strict=True) if h)
    notes = np.asarray(repeats) == _filled(header)
    full = np.flatnonzero(filled > max(2, len(header) / 2) if len(header) > 2 else filled > 1)
    if len(header) > 1 and (thin := np.flatnonzero((filled > 0) & (filled <= 2))).size:
        text = pc.utf8_trim_whitespace(
            pc.binary_join_element_wise(*(column.take(thin) for column in columns), " ")
        )
        # A row with one cell may be an ID without values. It is a note if it reads like one, or
        # has over twice the spaces of any cell in its column. So is what stands apart at the end.
        prose = matches(text, r"\pL.*:|^[^\pL\pN]")
        for column in columns:
            if (here := np.asarray(pc.binary_length(column.take(thin))) > 0).any():
                spaces = pc.max(pc.count_substring(column.take(full), " ")).as_py() or 0
                prose |= here & (np.asarray(pc.count_substring(text, " ")) > 2 * spaces)
        prose &= filled[thin] == 1
        end = full[-1] if full.size else len(filled)
        blanks = np.flatnonzero(filled == 0)
        apart = thin > blanks[blanks > end].min(initial=len(filled))
        notes[thin] |= prose | apart | ((thin > end) & matches(text, r"^\D+:"))
    return (filled > 0) & ~notes, notes
