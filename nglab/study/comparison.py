"""How far, and where, methods agree with each other."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from nglab import algorithms
from nglab.arrays import Mask
from nglab.errors import InputError
from nglab.study.results import Result, Skipped, fitted


def agreement_matrix(results: Iterable[Result | Skipped]) -> pd.DataFrame:
    """The adjusted Rand index of each pair of fitted results: 1 if the same, 0 by chance."""
    done = fitted(results)
    matrix = np.eye(len(done))
    for (i, a), (j, b) in combinations(enumerate(done), 2):
        _check_same_rows(a, b)
        matrix[i, j] = matrix[j, i] = adjusted_rand_score(a.labels, b.labels)
    titles = [result.title for result in done]
    return pd.DataFrame(matrix, index=titles, columns=titles)


def disagreement(a: Result, b: Result) -> Mask:
    """The rows whose clusters differ, once the clusters are paired to share the most rows."""
    _check_same_rows(a, b)
    return np.asarray(algorithms.match_clusters(b.labels, a.labels)[b.labels] != a.labels)


def _check_same_rows(a: Result, b: Result) -> None:
    if not a.data.table.index.equals(b.data.table.index):
        raise InputError(
            f"{a.title} and {b.title} clustered different rows, so they cannot be compared. "
            "Fit both to the same data."
        )
