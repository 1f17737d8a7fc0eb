"""Which columns of numbers are no measurements, and so are not guessed as features."""

import re

import numpy as np
from scipy.spatial import KDTree

from nglab.arrays import Floats, Ints
from nglab.datasets.columns import names
from nglab.datasets.columns.axes import holds_coordinates
from nglab.datasets.columns.identifiers import is_counter, looks_like_code
from nglab.datasets.geometry.plane import Projected
from nglab.datasets.read.layout import UNNAMED
from nglab.datasets.read.numbers import is_whole
from nglab.datasets.read.sheet import Sheet, fold, words_of

CATEGORIES = "the values number categories or regions"
CONSTANT = "the value is the same in every row"
NOT_NUMBERS = "the values are not numbers"


def why_not_feature(
    sheet: Sheet, name: str, rows: Ints, places: Projected | None, labels: tuple[str, ...]
) -> str:
    """The end of a sentence that starts "Not used, as", or "" for a possible feature.

    `labels` are the names under which nglab writes cluster numbers.
    """
    if holds_coordinates(sheet, name):
        return "the values are coordinates"
    if not sheet.is_numeric(name):
        return NOT_NUMBERS
    parsed = sheet.parsed(name)
    values, here = parsed.values[sheet.data_rows], parsed.values[rows]
    if not parsed.unreadable[rows].any() and is_constant(here):
        return "there are no values" if np.isnan(here).all() else CONSTANT
    if is_counter(name, values):
        return "the values only count the rows"
    if name.startswith(UNNAMED):
        return "there is no column name"
    # ArcInfo numbers its shapes in pairs of columns such as COUNTY_ and COUNTY_I.
    stem = re.sub("_(ID?)?$", "", name)
    paired = stem != name and sum(stem + end in sheet.columns for end in ("_", "_I", "_ID")) > 1
    if paired or looks_like_code(sheet, name) or _is_part_of_id(sheet, values):
        return "the values look like codes"
    # US sources pair estimates with margins: B01001_001E and _001M, E_POP and M_POP, AQNFE001.
    estimate = re.sub(r"^M(?=P?_)|(?:(?<=[a-z\d])|(?<=\dP))M$|\BM(?=\d{3}$)", "E", name, count=1)
    if name != estimate in sheet.columns or re.search(r"\b(moe|margin of error)\b", words_of(name)):
        return "the values are margins of error"
    axis = name[0] in "xXyY" or names.words(name)[-1] in ("x", "y")  # Then a looser fit will do.
    if places and _follows(here, places.centers, 0.05 if axis else 2e-4):
        return "the values are coordinates"
    measure = names.says(name, "measure") and names.says_only(name, "measure", "unit")
    if measure or (places and _follows(here, places.areas[:, None], 2e-4)):
        return "the values measure the shapes"
    named = names.says(name, "category") or fold(name) in map(fold, labels)
    patches = places and may_be_category(name, values) and _forms_patches(here, places.centers)
    return CATEGORIES if patches or (named and len(_few_levels(name, values))) else ""


def may_be_category(name: str, values: Floats) -> bool:
    """Whether a column holds 1, 2, 3 and so on, as ratings and numbered categories both do."""
    levels = _few_levels(name, values)
    is_run = len(levels) > 0 and levels[0] == 1 and levels[-1] == len(levels) <= 12
    plural = re.search("[^isu]s$", names.words(name)[-1])  # As "schools", which is a count.
    return bool(is_run and not (plural or names.says(name, "rating")))


def is_constant(values: Floats) -> bool:
    """Whether all known values are the same up to rounding, as when shares are added up."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return not high - low > 1e-12 * max(abs(low), abs(high))


def _few_levels(name: str, values: Floats) -> Floats:
    """The distinct values, if they are a few whole numbers that are each used often."""
    if len(np.unique(values[:1000])) > 31 or names.says(name, "rate", "total", "count", "size"):
        return values[:0]
    levels = np.unique(values := values[~np.isnan(values)])
    few = 3 <= len(levels) <= min(30, len(values) / 4) and is_whole(levels)
    return levels if few else levels[:0]


def _is_part_of_id(sheet: Sheet, values: Floats) -> bool:
    """Whether each whole number stands in its row's ID, as a county's does in its tracts'."""
    if not (sheet.id_column and is_whole(values)):
        return False
    known = np.flatnonzero(~np.isnan(values))
    known = known[:: len(known) // 200 + 1]
    ids = sheet.cells(sheet.id_column).take(sheet.data_rows[known]).to_pylist()
    pairs = zip(ids, (f"{value:.0f}" for value in values[known]), strict=True)
    return len(ids) >= 5 and all(
        code.lstrip("0").startswith(part) or (len(part) > 1 and part in code)
        for code, part in pairs
    )


def _forms_patches(values: Floats, centers: Floats) -> bool:
    """Whether a place mostly has the value of the nearest one, far beyond chance."""
    known = np.isfinite(values) & np.isfinite(centers).all(axis=1)
    values, centers = values[known], centers[known]
    if len(values) < 12:
        return False
    same = np.mean(values[KDTree(centers).query(centers, [2])[1][:, 0]] == values)
    chance = np.sum(np.square(np.unique(values, return_counts=True)[1] / len(values)))
    return bool(same - chance > 0.5 * (1 - chance))


def _follows(values: Floats, basis: Floats, tolerance: float) -> bool:
    """Whether a linear fit on `basis` leaves less than this share of a column's variance."""
    step = len(values) // 2000 + 1
    values, basis = values[::step], basis[::step]
    known = np.isfinite(values) & np.isfinite(basis).all(axis=1)
    if known.sum() < 20:
        return False
    values, basis = values[known] - values[known].mean(), basis[known] - basis[known].mean(axis=0)
    values /= np.abs(values).max() or 1
    residual = values - basis @ np.linalg.lstsq(basis, values)[0]
    return bool(residual @ residual < tolerance * (values @ values))
