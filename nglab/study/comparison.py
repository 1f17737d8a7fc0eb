"""How far, and where, methods agree with each other."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from nglab import algorithms
from nglab.arrays import Ints, Mask
from nglab.errors import InputError
from nglab.study.results import Result, Skipped, fitted


def adjusted_rand(a: Ints, b: Ints) -> float:
    """The adjusted Rand index (Hubert and Arabie 1985) of two labelings that are numbered from 0.

    A run needs hundreds, and scikit-learn spends most of its time on checking them.

    >>> round(adjusted_rand(np.array([0, 0, 1, 2]), np.array([0, 0, 1, 1])), 3)
    0.571
    """
    joint = np.ravel_multi_index((a, b), (np.max(a) + 1, np.max(b) + 1))
    sizes = (np.unique(labels, return_counts=True)[1] for labels in (joint, a, b))
    both, in_a, in_b = (int(n @ (n - 1)) for n in sizes)  # Pairs of rows that share a cluster.
    pairs = len(a) * (len(a) - 1)
    most = pairs * (in_a + in_b) - 2 * in_a * in_b
    return 2 * (pairs * both - in_a * in_b) / most if most else 1.0


def agreement_matrix(results: Iterable[Result | Skipped]) -> pd.DataFrame:
    """The adjusted Rand index of each pair of fitted results: 1 if the same, 0 by chance."""
    done = fitted(results)
    matrix = np.eye(len(done))
    for (i, a), (j, b) in combinations(enumerate(done), 2):
        _check_same_rows(a, b)
        matrix[i, j] = matrix[j, i] = adjusted_rand(a.labels, b.labels)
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
