"""Everything that a study can name: the file's columns, derived ones, areas and distances."""

import numpy as np
import pandas as pd

from nglab.arrays import Floats, Ints, Mask
from nglab.datasets.audit import NO_VALUE, Reason
from nglab.datasets.columns.expressions import Columns, Expression, Formulas
from nglab.datasets.read.sheet import Sheet, match_name
from nglab.errors import InputError, suggest

Gaps = dict[Reason, Mask]  # Why values are missing, and in which rows.


class Variables:
    """Values for some rows of a sheet. A derived column hides a file's column of the same name."""

    def __init__(
        self, sheet: Sheet, rows: Ints, derived: Formulas, measured: dict[str, Floats] | None = None
    ) -> None:
        self.sheet, self.rows, self.derived, self.measured = sheet, rows, derived, measured or {}
        self.names = dict.fromkeys([*sheet.columns, *self.measured, *derived])
        self.read: set[str] = set()  # The file's columns that were used as numbers.
        self.categories: list[str] = []  # Columns that are categories although they hold numbers.
        self._results: dict[str, tuple[Floats, Gaps]] = {}  # Of the formulas.
        self._open: list[str] = []  # The formulas that are being evaluated, outermost first.

    def find(self, name: str, key: str) -> str:
        """The variable that the study's `key` means by `name`."""
        if found := match_name(name, self.names):
            return found
        hint = suggest(name, self.names)
        if name == "area_km2":
            hint = "It is measured from polygons, after data.where has chosen the rows."
        raise InputError(f'{key}: there is no column "{name}" in {self.sheet.name}. {hint}', key)

    def values(self, name: str, way_out: str = "") -> Floats:
        """A variable's values, NaN where missing. `way_out` ends the message for a bad cell."""
        return self._resolve(name, way_out or f', or leave "{name}" out of data.features')[0]

    def is_category(self, name: str) -> bool:
        """Whether a variable holds words, or numbers that only name categories."""
        if name in self.derived or name not in self.sheet.columns:
            return False
        words = not self.sheet.is_numeric(name) and self.sheet.parsed(name).unreadable.any()
        return bool(words) or name in self.categories

    def column(self, name: str) -> pd.Series:
        """A variable as numbers or, if it is a category, as text. Missing values are NaN.

        In a category, only blanks and `missing_values` are missing: "NA" or "none" may be a level.
        """
        if not self.is_category(name):
            return pd.Series(self.values(name))
        missing = [x if isinstance(x, str) else f"{x:.15g}" for x in self.sheet.missing or ()]
        cells = pd.Series(self.sheet.cells(name).take(self.rows), dtype="str")
        return cells.mask(cells.isin(["", *missing]))

    def gaps(self, name: str) -> Gaps:
        """The rows in which a variable is missing. A formula blames the column at fault."""
        if not (missing := self.column(name).isna().to_numpy()).any():
            return {}
        return self._results[name][1] if name in self.derived else {Reason(NO_VALUE, name): missing}

    def evaluate(self, expression: Expression) -> tuple[Floats, Gaps]:
        """An expression's values, and the gaps in the variables that it reads."""
        gaps: Gaps = {}
        filters = expression.key == "data.where"
        way_out = ", or compare codes with quoted text, such as '75'" if filters else ""

        def numbers(name: str) -> Floats:
            values, causes = self._resolve(self.find(name, expression.key), way_out)
            gaps.update(causes)
            return values

        def texts(name: str) -> np.ndarray:
            return self.sheet.texts(self.sheet.find(name, expression.key))[self.rows]

        def is_numeric(name: str) -> bool:
            name = self.find(name, expression.key)
            return name in self.derived or name in self.measured or self.sheet.is_numeric(name)

        result = expression.evaluate(Columns(numbers, texts, is_numeric))
        return np.broadcast_to(result, len(self.rows)), gaps

    def _resolve(self, name: str, way_out: str) -> tuple[Floats, Gaps]:
        """A variable's values and gaps. A formula is evaluated once, when it is first needed."""
        # Within its own formula, a name means the column that it is about to hide.
        if name in self.derived and name not in self._open[-1:]:
            if name not in self._results:
                self._results[name] = self._derive(name)
            return self._results[name]
        if name in self.measured:
            values = self.measured[name]
        elif name in self.sheet.columns:
            self.read.add(name)
            values = self.sheet.numbers(name, self.rows, way_out)
        else:
            raise InputError(f"derived.{name} refers to itself.")
        missing = np.isnan(values)
        return values, {Reason(NO_VALUE, name): missing} if missing.any() else {}

    def _derive(self, name: str) -> tuple[Floats, Gaps]:
        if name in self._open:
            raise InputError(f"derived.{name} refers to itself, by way of {self._open[-1]}.")
        self._open.append(name)
        values, causes = self.evaluate(self.derived[name])
        self._open.pop()
        missing = np.isnan(values)
        gaps = {reason: rows & missing for reason, rows in causes.items()}
        cause = "division by zero" if "/" in self.derived[name].text else "no finite result"
        gaps[Reason(cause, name)] = missing & ~np.any([*gaps.values()], axis=0)
        return values, {reason: rows for reason, rows in gaps.items() if rows.any()}
