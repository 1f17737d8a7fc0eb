"""Automatic preparation: rates for counts, logs for skew, limits, and one weight for near-copies.

Where the features are guessed, these choices are made. Where they are listed, they are advice.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import tomlkit

from nglab.arrays import Floats
from nglab.datasets.audit import Finding
from nglab.datasets.columns.counts import grows_as_sum, guess_denominators, guess_size, standardized
from nglab.datasets.columns.names import says
from nglab.datasets.preparation.scaling import Scaler
from nglab.datasets.recipe import USUAL_LIMIT, Prepare, Recipe
from nglab.words import listed, quoted

SKEWED = 2.0
ALIKE = 0.98  # The correlation beyond which two features are near-copies.
_MOST_COMPARED = 1_000  # Columns. Comparing all pairs is quadratic.
_MOST_CELLS = 1_500_000  # Larger tables are judged by evenly spaced rows.


def choose_preparation(rows: pd.DataFrame, features: list[str], recipe: Recipe) -> Recipe:
    """For guessed features, the recipe with logs, limits and weights wherever it states none."""
    spec, numbers = recipe.prepare, [name for name in features if rows[name].dtype.kind == "f"]
    table = pd.DataFrame({n: Scaler(n, spec.denominators.get(n)).values(rows) for n in numbers})
    table = table.fillna(table.median()) if spec.missing == "median" else table
    choices: dict[str, object] = {"prepare.clip": USUAL_LIMIT} if spec.clip is None else {}
    if "log" not in spec.model_fields_set and (skewed := find_skewed(table)):
        choices |= {"prepare.log": skewed, "prepare.relative_log": True}
    if spec.weights != {} and numbers:  # Near-copies are sought after logs and limits.
        steps = (Scaler.fit(name, rows, recipe.replace(choices).prepare) for name in numbers)
        prepared = pd.DataFrame({step.name: step.transform(rows).ravel() for step in steps})
        choices["prepare.weights"] = find_weights(table, prepared) | (spec.weights or {})
    return recipe.with_choices(choices)


def check_features(
    table: pd.DataFrame, X: Floats, spec: Prepare, ids: pd.Index
) -> Iterator[Finding]:
    """Advice on skew, near-copies and extreme rows, each with the lines that would mend it."""
    prepared = pd.DataFrame(X, columns=table.columns, copy=False)
    limited = spec.clip or spec.scale == "rank"
    numbers = [name for name in table if name not in spec.log and table[name].nunique() > 2]
    if not limited and (skewed := find_skewed(table[numbers])):
        text = f"A few rows lie far from the rest in {quoted(skewed)}, and will weigh heavily."
        logs = {"log": [*spec.log, *skewed]}
        yield advice("skewed columns", f"{text} To take logarithms", logs)

    if spec.weights is None and len(X) >= 10 and (weights := find_weights(prepared, prepared)):
        text = (
            f"Some features say nearly the same as others (correlation beyond {ALIKE}), which then "
            f"counts twice: {quoted(weights)}. To count it once"
        )
        rounded = {name: round(weight, 3) for name, weight in weights.items()}
        yield advice("similar columns", text, {"weights": rounded})

    # Giving a row its own cluster gains its whole squared distance from the mean.
    squares = np.einsum("ij,ij->i", centered := X - X.mean(axis=0), centered)
    extreme = np.flatnonzero(squares > max(0.02 * squares.sum(), 10 * np.median(squares)))
    if extreme.size and not limited:
        extreme = extreme[np.argsort(-squares[extreme])]
        culprits = table.columns[np.abs(centered[extreme]).argmax(axis=1)]
        rows = [f'"{row}" (in "{name}")' for row, name in zip(ids[extreme], culprits, strict=True)]
        text = f"So far from the rest that each may take a cluster to itself: {listed(rows, 5)}."
        yield advice("extreme rows", f"{text} Check the values. To limit them", {"clip": 3})


def check_rates(table: pd.DataFrame, size: pd.Series, recipe: Recipe) -> Iterator[Finding]:
    """Doubts about guessed rates that only someone who knows the data can settle."""
    name, table = str(size.name), _sample(table)
    over = table.filter(recipe.prepare.per.get(name, [])).gt(100).mean() > 0.03
    if over.any() and recipe.is_worked_out("data.size") and not says(name, "size", "total"):
        text = (
            f'Counts are divided by "{name}", which may not be their total: it is often below '
            f"{quoted(over.index[over])}. To divide by another, add it to the table or as a "
            "sum in [derived], and name it in data.size."
        )
        yield Finding("caution", "size", text)
    rest = table.drop(columns=list(recipe.prepare.denominators), errors="ignore")
    if sums := list(rest.columns[grows_as_sum(rest, size.loc[table.index])]):
        text = (
            f'These features grow with "{name}" as sums do, but are not divided by it: '
            f"{quoted(sums)}. If they are sums, list them in prepare.per or data.exclude."
        )
        yield Finding("caution", "size", text)


def advice(topic: str, text: str, keys: Mapping[str, object]) -> Finding:
    """A caution that ends with keys of `[prepare]`, as lines to paste into a study file."""
    return Finding("caution", topic, f"{text}, add:\n{tomlkit.dumps({'prepare': keys}).strip()}")


def find_rates(
    table: pd.DataFrame, size: pd.Series | None
) -> tuple[str, dict[str, str], list[str]]:
    """The size (guessed if None), each count's denominator, and the columns that repeat the size.

    A column in another unit is treated as its original is, whether or not it is still whole.
    """
    table = _sample(table)
    original = _originals(table)
    distinct = table[list(dict.fromkeys(original.values()))]
    if size is None:
        if not (name := guess_size(distinct)):
            return "", {}, []
        size = table[name]
    others = distinct.drop(columns=size.name, errors="ignore")
    per, repeats = guess_denominators(others, size.loc[table.index])
    per = {name: per[first] for name, first in original.items() if first in per}
    repeats = [name for name, first in original.items() if first in (size.name, *repeats)]
    return str(size.name), per, repeats


def find_skewed(table: pd.DataFrame) -> list[str]:
    """The columns of amounts with a long upper tail, beyond the top 1% of the rows alone."""
    table = _sample(table)
    amounts = table.loc[:, (table.min() >= 0) & (table.nunique() > 2)]
    skew = standardized(amounts.clip(upper=amounts.quantile(0.99), axis=1)).skew()
    return list(amounts.columns[skew > SKEWED])


def find_weights(table: pd.DataFrame, prepared: pd.DataFrame) -> dict[str, float]:
    """A weight below 1 for each feature that has near-copies, so that together they weigh 1.

    Exact copies split what their original gets, so adding one changes no other weight.
    """
    original = pd.Series(_originals(_sample(table)))
    distinct = _sample(prepared[original.unique()]).iloc[:, :_MOST_COMPARED]
    alike = pd.Series((np.abs(_correlations(distinct)) > ALIKE).sum(axis=0), distinct.columns)
    shared = original.map(alike.clip(1)).fillna(1) * original.map(original.value_counts())
    return (1 / shared[shared > 1]).to_dict()


def _sample(table: pd.DataFrame) -> pd.DataFrame:
    """Evenly spaced rows of a large table, and all of a small one."""
    return table.iloc[:: min(table.size // _MOST_CELLS, len(table) // 500) + 1]


def _correlations(table: pd.DataFrame) -> Floats:
    """Pearson's correlation of each pair of columns."""
    values = standardized(table).to_numpy()
    # Not by BLAS, whose threads stall when notebooks run side by side.
    return np.einsum("ij,ik->jk", values, values)


def _originals(table: pd.DataFrame) -> dict[str, str]:
    """For each column, the one that it is an exact multiple of, or else itself.

    Of such copies, the original is in whole numbers if any is, and in the smallest ones.
    """
    head = table.iloc[:, : _MOST_COMPARED * (len(table) >= 10)]  # A few rows align by chance.
    head = head.iloc[:, np.lexsort([head.abs().sum(), (head % 1 > 0).any()])]
    copies, originals = np.nonzero(np.tril(_correlations(head) > 1 - 1e-9))
    found = dict(zip(head.columns[copies[::-1]], head.columns[originals[::-1]], strict=True))
    return {name: found.get(name, name) for name in table}
