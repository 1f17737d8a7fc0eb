"""Tables for a notebook's output, in which users' text stays text."""

from collections.abc import Iterable
from functools import cache
from html import escape

import pandas as pd
from pandas.io.formats.style import Styler

from nglab.datasets import Dataset
from nglab.plotting.style import MOST_LISTED, number
from nglab.study import SCORE_TITLES, Result, Skipped, region_table, score_table
from nglab.study.results import score_notes
from nglab.words import NO_MATH


def table(frame: pd.DataFrame, caption: str | None = None) -> Styler:
    """Any table, with its text escaped and its numbers to three digits."""
    decimals = dict.fromkeys(frame.select_dtypes("float"), number)
    for axis in ("index", "columns"):  # Before pandas 3, a Styler cannot escape the axes' names.
        frame = frame.rename_axis(**{axis: lambda name: name and escape(str(name))})
    shown = frame.style.format(decimals, na_rep="–", thousands=",", escape="html")
    shown.format_index(escape="html").format_index(escape="html", axis="columns")
    if caption:
        shown.set_caption(escape(caption))
    return shown.set_table_attributes(f'class="{NO_MATH}"')


def score_summary(results: Iterable[Result | Skipped]) -> Styler:
    """Each method's scores. The caption says why any is missing, misleading or only estimated."""
    results = list(results)
    notes = [repr(result) for result in results if isinstance(result, Skipped)]
    notes += score_notes(results)
    frame = score_table(results).dropna(axis="columns", how="all").rename(columns=SCORE_TITLES)
    decimals = frame.select_dtypes("float").columns
    return table(frame, " ".join(notes)).format("{:.3f}", subset=decimals, na_rep="undefined")


def place_values(data: Dataset, rows: slice | list[int]) -> pd.DataFrame:
    """Some rows' features as text under their titles, with a mark on what was filled in."""
    cells = data.values.iloc[rows].map(cache(lambda x: x if isinstance(x, str) else number(x)))
    marked = cells.mask(data.filled.iloc[rows], cells.replace("–", "unknown") + " (filled in)")
    return marked.rename(columns=data.titles)


def cluster_names(result: Result) -> Styler:
    """Each cluster's size, and its name. Regions get their measures too."""
    frame = pd.DataFrame({"Rows": result.sizes, "Name": result.names}).join(region_table(result))
    return table(frame.rename_axis(columns="Cluster").head(MOST_LISTED))
