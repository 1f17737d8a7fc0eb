"""One file's table, whose columns can be had as text or as numbers."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, wraps
from typing import Any, TypeVar

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nglab.arrays import Floats, Ints, Mask
from nglab.datasets.audit import Finding
from nglab.datasets.read import numbers
from nglab.datasets.read.numbers import matches
from nglab.errors import InputError, suggest

MAX_CELLS = 200_000_000
_SAMPLE = 1000  # Cells that decide what kind a column is.
_no_rows: Callable[[], Any] = partial(np.empty, 0, np.intp)
_T = TypeVar("_T")
# What may follow a number: a unit, a flag or a margin.
_TAIL = (
    r"\s*(?:[%‰°+]|\s(?:[a-zA-Z]{1,3}[23²]?|[a-z]+)|k?m[23²]?|[kKM]|bn|[(\[]\pL{1,2}[)\]]"
    r"|\(?(?:±|\+/-).*)$"
)
_CENSUS_ESTIMATE = re.compile(r"_\d{3,4}P?E$|Estimate!!")  # As the US Census Bureau names them.
_YES, _NO = r"(?i)^(?:true|yes|y)$", r"(?i)^(?:false|no|n)$"


def check_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table of more than `MAX_CELLS`."""
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{name} has about {rows:,} rows of {columns:,} columns, over the limit of "
            f"{MAX_CELLS:,} cells. Save a part of it, with fewer rows or columns."
        )


def heading(text: str) -> str:
    """A column's name without stray spaces and line breaks."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())


def fold(name: str) -> str:
    """What is left of a name when case, spacing and the Arabic forms of two letters are ignored."""
    spaced = name.translate(str.maketrans("_\u200cيك", "  یک"))
    return heading(spaced).casefold()


def words_of(name: str) -> str:
    """A column's name as lower-case words, whatever joined them.

    >>> words_of("AreaKey"), words_of("Longitude (°E)")
    ('area key', 'longitude e')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("²", "2"))
    return " ".join(re.findall(r"\w+", fold(spaced)))


def match_name(name: str, known: Iterable[str]) -> str | None:
    """The known name that is meant, if there is exactly one."""
    if name in known:
        return name
    close = [option for option in known if fold(option) == fold(name)]
    return close[0] if len(close) == 1 else None


@dataclass(frozen=True)
class Parsed:
    """A column read as numbers."""

    values: Floats  # NaN where missing or unreadable.
    unreadable: Mask
    coded: Mask  # An agency's code for "missing" stood here.
    doubtful: bool  # Nothing tells whether 1,234 is about one or about a thousand.
    bounded: bool  # It has an open end, such as "250,000+".


def _cached(method: Callable[["Sheet", str], _T]) -> Callable[["Sheet", str], _T]:
    """Keep a method's result for each column on the sheet, so that it is freed with the sheet."""

    @wraps(method)
    def lookup(sheet: "Sheet", name: str) -> _T:
        if (key := (method.__name__, name)) not in sheet._cache:
            sheet._cache[key] = method(sheet, name)
        return sheet._cache[key]

    return lookup


@dataclass(eq=False, repr=False)
class Sheet:
    """The table of one input, and the record of what was chosen and noticed in reading it.

    It starts empty, and `formats.read` fills it. Wherever a function takes a sheet and `rows`,
    these are positions in it, counted from 0.
    """

    name: str  # The file's name, without its folder.
    key: str  # The table of the study that names this input, such as "data".
    decimal: str | None  # The decimal mark, if the study states it.
    missing: list[str | float] | None  # What stands for "missing", if the study states it.
    separator: str = ""
    headings: Sequence[str] = ()  # All columns, with the shapes and those that were not read.
    columns: dict[str, pa.Array] = field(default_factory=dict)  # Text has no nulls.
    shapes: gpd.GeoSeries | None = None
    index_columns: tuple[str, ...] = ()  # Those made from a DataFrame's index, or a primary key.
    spare_id: str = ""  # The ID if there is no other: the format's own, or a name that repeats.
    id_column: str = ""  # Once known, it helps messages to point at a row.
    row_numbers: Ints = field(default_factory=_no_rows)  # As a spreadsheet shows them.
    totals: Ints = field(default_factory=_no_rows)  # Rows named as totals. Their values are NaN.
    sums: Ints = field(default_factory=_no_rows)  # Rows found to be totals by adding up the others.
    damaged: Ints = field(default_factory=_no_rows)  # Rows that lost a cell.
    wide_rows: Ints | None = None  # For each row of a long table, its row here, or -1.
    choices: dict[str, Any] = field(default_factory=dict)  # The settings in use, by dotted key.
    findings: list[Finding] = field(default_factory=list)
    _cache: dict[tuple[str, str], Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def data_rows(self) -> Ints:
        """All rows but the totals, whatever the study's filter."""
        return np.delete(np.arange(len(self)), np.r_[self.totals, self.sums])

    def note(self, level: Any, topic: str, text: str) -> None:
        """Add a Finding for the audit."""
        self.findings.append(Finding(level, topic, text))

    def choose(self, **settings: Any) -> None:
        """Record the values that some of this input's settings were given."""
        self.choices |= {f"{self.key}.{name}": value for name, value in settings.items()}

    def find(self, name: str, key: str) -> str:
        """The column that the study's `key` means by `name`. An empty name stays empty."""
        if (found := name and match_name(name, self.columns)) is not None:
            return found
        raise InputError(
            f'{key}: {self.name} has no column "{name}". {suggest(name, self.columns)}', key
        )

    def place(self, row: int) -> str:
        """Where a message says that a row is."""
        code = self.cells(self.id_column)[row].as_py() if self.id_column else ""
        return f"{self.name}, row {self.row_numbers[row]}" + (f" (ID {code})" if code else "")

    def is_text(self, name: str) -> bool:
        """Whether a column is stored as text, as all of a CSV file's are."""
        return bool(pa.types.is_string(self.columns[name].type))

    @_cached
    def cells(self, name: str) -> pa.Array:
        """A column as text, with "" for a blank."""
        cells = self.columns[name]
        if pa.types.is_floating(cells.type):  # Arrow would write a long code as 3.6e+10.
            values = numbers.as_floats(cells)
            whole = (values == np.round(values)) & (np.abs(values) < 2**63)
            digits = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(pa.string())
            cells = pc.if_else(whole, digits, pa.array(values, from_pandas=True).cast(pa.string()))
        cells = cells.cast(pa.string()).fill_null("")
        if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
            plain = (unicodedata.normalize("NFC", cell) for cell in cells.to_pylist())
            cells = pc.replace_substring(pa.array(plain, pa.string()), "\xa0", " ")
        if pc.any(pc.ends_with(cells, numbers.EXACT)).as_py():
            cells = pc.replace_substring_regex(cells, rf"^(-?\d+\.\d+){numbers.EXACT}$", r"\1")
        return cells

    def texts(self, name: str) -> NDArray[np.object_]:
        """`cells` as a NumPy array."""
        return np.asarray(self.cells(name), dtype=object)

    def series(self, name: str) -> pd.Series:
        """`cells` as a Series, indexed by position."""
        return pd.Series(self.cells(name), dtype="str")

    @_cached
    def sample(self, name: str) -> pa.Array:
        """Some filled cells of a text column, spread over its length."""
        cells = self._stated(name)
        filled = np.flatnonzero(pc.binary_length(cells))
        cells = cells.take(filled[:: len(filled) // _SAMPLE + 1])
        return cells.filter(~matches(cells, numbers.MISSING))

    def _stated(self, name: str) -> pa.Array:
        """A column with blanks in place of the words that the study lists as missing."""
        cells, words = self.columns[name], [x for x in self.missing or () if isinstance(x, str)]
        if words and self.is_text(name):
            return pc.if_else(pc.is_in(cells, pa.array(words)), "", cells)
        return cells

    @_cached
    def is_numeric(self, name: str) -> bool:
        """Whether at least half of the filled cells are numbers: the rest are then typos."""
        kind = self.columns[name].type
        if not self.is_text(name):
            return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))
        cells = numbers.tidy(self.sample(name))
        if numbers.convert_plain(cells) is not None:
            return True
        # A unit that one cell lacks must not turn the whole column into text.
        loose = pc.replace_substring_regex(cells, _TAIL, "")
        found = numbers.readable(loose, ".") | numbers.readable(loose, ",")
        if found.any():  # Bounds and footnotes, as in "<5" and "12*", belong to numbers too.
            found |= matches(cells, r"^[<>≤≥~]\s*[\d.,]+$|^[\d.,]+\*+$")
        return 2 * int(found.sum()) >= len(cells)

    @_cached
    def parsed(self, name: str) -> Parsed:
        """A column as numbers, as far as it can be read. Nothing is refused here."""
        column, unreadable = self._stated(name), np.zeros(len(self), bool)
        doubtful = bounded = False
        if not self.is_text(name):
            values = numbers.as_floats(column)
        elif self.decimal != "," and (plain := numbers.convert_plain(column)) is not None:
            values = plain
        else:
            cells = numbers.tidy(column)
            if not self.is_numeric(name) and (answered := matches(cells, f"{_YES}|{_NO}")).any():
                values = np.where(answered, matches(cells, _YES), np.nan)
            else:
                mark, doubtful = (self.decimal, False) if self.decimal else self._guess_mark(cells)
                values = numbers.convert(cells, mark)
                expected = bool(_CENSUS_ESTIMATE.search(name))
                bounded = numbers.read_bounds(column, values, mark, expected)
            unreadable = np.isnan(values) & ~matches(cells, numbers.MISSING)
        values[self.totals] = np.nan  # A sum that includes a code would hide it.
        values[coded := numbers.missing_codes(values, self.missing)] = np.nan
        return Parsed(values, unreadable, coded, doubtful, bounded)

    def numbers(self, name: str, rows: Ints, way_out: str = "") -> Floats:
        """A column's values in these rows. What is neither a number nor missing is refused."""
        parsed = self.parsed(name)
        if (bad := rows[parsed.unreadable[rows]]).size:
            cell = self.cells(name)[bad[0]].as_py()[:60]
            others = f" Nor are {len(bad) - 1:,} more." if len(bad) > 1 else ""
            fault = "is not a number"
            if numbers.looks_like_number(cell):
                fault += " written like the others"
            elif cell.endswith("-") and numbers.looks_like_number(cell[:-1]):
                fault = f'may mean -{cell[:-1]} or "{cell[:-1]} or less"'
            raise InputError(
                f'{self.place(bad[0])}: "{cell}" in column "{name}" {fault}.{others}'
                f"\nCorrect it, list it in {self.key}.missing_values{way_out}."
            )
        if parsed.doubtful:
            row = int(matches(self.cells(name), "[.,]").argmax())
            raise InputError(
                f'{self.place(row)}: "{self.cells(name)[row]}" in column "{name}" may have a '
                'decimal mark or a thousands mark.\nPut decimal = "." or decimal = "," beside the '
                "file's path in a study file."
            )
        return parsed.values[rows]

    @cached_property
    def _proven_marks(self) -> set[str]:
        """The decimal marks that the file's columns of numbers leave no doubt about."""
        names = (name for name in self.columns if self.is_text(name) and self.is_numeric(name))
        return {numbers.decimal_mark(numbers.tidy(self.sample(name))) for name in names} - {""}

    def _guess_mark(self, cells: pa.Array) -> tuple[str, bool]:
        """A column's decimal mark, and whether a wrong guess would distort its values.

        The column decides; failing that, the rest of the file; failing that, the separator.
        """
        if mark := numbers.decimal_mark(cells[:_SAMPLE]) or numbers.decimal_mark(cells):
            return mark, False
        if not matches(cells, r"\d[.,]\d{3}$").any():
            return ".", False
        if len(self._proven_marks) == 1:
            return next(iter(self._proven_marks)), False
        if self.separator == ",":
            return ".", False
        # If every value has the mark, the two readings differ only in the column's unit.
        marks_seen = [matches(cells, rf"[{sign}]\d{{3}}$").any() for sign in ".,"]
        doubtful = all(marks_seen) or matches(cells, r"^-?[1-9]\d*$|[eE]").any()
        return "," if self.separator == ";" and marks_seen[1] else ".", bool(doubtful)
