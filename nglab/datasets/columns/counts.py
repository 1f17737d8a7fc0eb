"""Which column tells how large a row is, and which others are counts that grow with it.

Clustering raw counts only sorts places by size, so counts are divided by a total. The evidence is
*growth*: the elasticity of a column's mean between the smaller and the larger rows. It is about 1
for a count, and about 0 for an income, an age or a percentage.
"""

import numpy as np
import pandas as pd

from nglab.arrays import Floats
from nglab.datasets.columns.names import WORDS, says, says_only, words

_MOST_CANDIDATES = 30  # For the size: the whole-number columns with the largest sums.


def guess_size(table: pd.DataFrame) -> str:
    """The size column of a table of numbers, or "".

    It is a whole number that others grow with. Unless it is named as a population, it needs two
    such others, one of them a large part of it, which a floor area in m² has not. It or a part must
    also vary twentyfold, which one income over several years does not.
    """
    whole = table.loc[:, _is_whole(table) & ~_is_relative(table)]
    ranks, sums, support = standardized(whole.rank()), whole.sum(), {}
    varied = whole.quantile(0.99) >= 20 * whole.quantile(0.01)
    for name in sums.nlargest(_MOST_CANDIDATES).index:
        if says(name, "money") or not any(map(str.isalpha, name)):
            continue
        follows = (_growth(whole, whole[name]) >= 0.6) & (ranks[name] @ ranks >= 0.4)
        parts = sums[follows & (sums < sums[name])]
        if says(name, "size"):
            likely = len(parts) or (says_only(name, "size", "total") and whole[name].max() > 100)
        else:
            large = parts.max() >= 0.15 * sums[name]
            likely = len(parts) >= 2 and large and varied[[name, *parts.index]].any()
        if likely:
            support[name] = len(parts)
    best = [name for name in support if 2 * support[name] >= max(support.values())]
    named = [name for name in best if says(name, "size") or says_only(name, "everyone")]
    plain = [name for name in named if name.lower() in WORDS["size"]]  # A "Total" may be money.
    return max(plain or named or best, key=lambda name: (sums[name], name), default="")


def grows_as_sum(table: pd.DataFrame, size: pd.Series) -> pd.Series:
    """Which columns follow the size so steeply and closely that no amount per head would."""
    order = standardized(size.rank().to_frame()).iloc[:, 0] @ standardized(table.rank())
    return (table.min() >= 0) & (_growth(table, size) >= 0.75) & (order >= 0.7)


def guess_denominators(table: pd.DataFrame, size: pd.Series) -> tuple[dict[str, str], list[str]]:
    """For each count in a table of numbers, the column to divide it by; and the size's repeats.

    Any amount is a count if it grows nearly in proportion. Whole numbers that stay below the size
    need less: some growth, or their own percentage beside them, or a total that they never pass
    although they often would if the rows were shuffled. So groups are found that live in the
    smaller places. Whole numbers that fill the range up to 100 may be percentages, and get no such
    allowance. Nor does money, as incomes and prices do rise somewhat with the size of a place.

    A repeat says the same as the size: its logarithm, say, or a total whose rate would be noise.
    """
    table, size = table[size > 0], size[size > 0]
    shares, growth = table.div(size, axis=0), _growth(table, size)
    ranks = standardized(table.rank())
    order = standardized(size.rank().to_frame()).iloc[:, 0] @ ranks  # Spearman's correlation.
    whole, amounts = _is_whole(table), (table.min() >= 0) & ~_is_relative(table)
    parts = amounts & whole & ((shares > 1).mean() <= 0.03)
    money = np.array([says(name, "money") and not says(name, "total") for name in table], bool)
    # Beyond 100, or small and down to 0: no percentage, age or rating looks like that.
    tally = whole & ((table.max() > 100) | ((table.quantile(0.99) < 30) & (table.min() == 0)))
    steep = (growth >= np.where(tally, 0.5, 0.75)) & (order >= np.where(whole, 0.5, 0.7))
    counts = (steep & (parts | (amounts & ~money))) | (amounts & grows_as_sum(table, size))
    likely = parts & tally
    counts |= likely & (growth >= 0.5) & (order >= 2 / np.sqrt(len(table)))
    if size.quantile(0.9) < 5 * size.quantile(0.1) and 2 * counts.sum() > parts.sum():
        counts |= likely & (table.min() == 0) & (table.max() > 100)  # Growth cannot show here.
    # A part is also a count if another column ranks the rows as its share of the size does.
    doubtful = standardized(shares.loc[:, parts & ~counts].rank())
    counts |= (ranks.loc[:, ~counts & ~parts].T @ doubtful > 0.99).any()
    near_size = (shares.quantile(0.25) > 0.93) & (shares.quantile(0.75) < 1.07)
    repeats = near_size | (~counts & (order > 0.95))
    totals = [x for n, x in table.loc[:, counts & ~repeats].items() if says(n, "total") and x.all()]
    found = {}
    for name, values in table.loc[:, ~repeats].items():
        if counts[name] or (likely[name] and any(_caps(x, values) for x in [size, *totals])):
            own = [x for x in totals if _is_part_of(values, x, size)]
            found[name] = str(max(own, key=values.corr, default=size).name)
    return found, list(table.columns[repeats])


def standardized(table: pd.DataFrame) -> pd.DataFrame:
    """Columns of mean 0 and length 1, whose products are correlations. A gap becomes 0."""
    values = table.to_numpy(float) / np.maximum(table.abs().max().to_numpy(float), 1e-300)
    known = ~np.isnan(values)
    values = np.where(known, values - np.nansum(values, axis=0) / known.sum(axis=0).clip(1), 0)
    lengths = np.maximum(np.linalg.norm(values, axis=0), 1e-300)
    return pd.DataFrame(values / lengths, table.index, table.columns, copy=False)


def _is_whole(table: pd.DataFrame) -> pd.Series:
    """Which columns hold only whole numbers from 0 up, gaps aside."""
    return ~((table.round() != table) & table.notna() | (table < 0)).any()


def _is_relative(table: pd.DataFrame) -> pd.Series:
    """Which columns are named as rates, or are rankings: nearly every number up to the rows'."""
    ranking = (table.max() <= len(table)) & (table.nunique() >= 0.7 * len(table)) & _is_whole(table)
    return ranking | np.array(["%" in name or says(name, "rate") for name in table], bool)


def _growth(table: pd.DataFrame, size: pd.Series) -> pd.Series:
    """Each column's elasticity, from the smallest third of the rows by size to the largest."""
    low, high = size[size > 0].quantile([1 / 3, 2 / 3])
    small, large = (size > 0) & (size <= low), size >= high
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = np.log(size[large].mean() / size[small].mean())
        return np.log(table[large].mean() / table[small].mean()) / sizes


def _caps(total: pd.Series, values: pd.Series) -> bool:
    """Whether a total is passed far less often than if the rows were paired by chance."""
    passed: Floats = np.searchsorted(np.sort(total.dropna()), values.dropna()).sum() / len(total)
    return bool(passed >= 10 and (values > total).sum() <= passed / 20)


def _is_part_of(values: pd.Series, total: pd.Series, size: pd.Series) -> bool:
    """Whether a count belongs to a total that it never passes.

    Either it is named after it, as owner_households is after households, or it is no total itself
    and its rate would pass the total's by chance. A count that is merely smaller does neither.
    """
    name = str(values.name)
    named = set(words(str(total.name))) < set(words(name))
    capped = not says(name, "total") and _caps(total / size, values / size)
    return bool(named or capped) and not (values > total).any()
