"""Records of what loading the data chose, left out and noticed."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from nglab.words import html_table

LEVELS = ("chosen", "left out", "caution")
UNLISTED = "unlisted columns"  # The topic of findings on columns that the study itself passes over.
CHANGED_DATA = (
    "The data has changed since this study was saved, so the clusters may differ from those that "
    "it gave then. Its features and other choices were made for the earlier data."
)


@dataclass(frozen=True)
class Finding:
    """One plain sentence or two. It names files by their name alone, never by their folder."""

    level: Literal["chosen", "left out", "caution"]
    topic: str  # A word or two, such as "ID" or "missing values".
    text: str


@dataclass(frozen=True)
class Reason:
    """Why a row is left out, and the column at fault if there is one.

    >>> print(Reason("division by zero", "density"))
    division by zero in "density"
    """

    cause: str
    column: str = ""

    def __str__(self) -> str:
        return f'{self.cause} in "{self.column}"' if self.column else self.cause


NO_VALUE = "no value"  # The cause for a blank cell.
TOTAL = Reason("a total of other rows")
NOWHERE = Reason("no usable location")
SLIPPED = Reason("a cell is missing, so values may stand in the wrong columns")
EMPTY = Reason("no feature has a value")
UNKNOWN = Reason("the typology does not hold this ID")
FILTERED = Reason("does not pass data.where")


@dataclass(frozen=True)
class Audit:
    """All findings about a Dataset. It prints as lines, and shows in a notebook as a table."""

    findings: tuple[Finding, ...]

    def __str__(self) -> str:
        return "\n".join(f"[{f.level}] {f.topic}: {f.text}" for f in self.findings)

    def _repr_html_(self) -> str:
        table = pd.DataFrame(list(self.findings)).set_axis(["Kind", "Topic", "Finding"], axis=1)
        return html_table(table)
