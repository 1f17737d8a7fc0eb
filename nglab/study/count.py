"""Which number of clusters a study uses, and how to say where it came from."""

from typing import Literal, NamedTuple

import numpy as np

from nglab.algorithms import Elbow

FEWEST, MOST = 3, 10  # A typology that a reader can tell apart and keep in mind.
WORTHWHILE = 0.02  # The share of the variance that one more cluster must explain.
ROWS_PER_CLUSTER = 10
_ORIGINS = {
    "given": "as set for this study",
    "estimate": "an estimate: the data shows clear signs of that many groups",
    "choice": "a choice, not a finding: the data shows no clear number of groups, so clusters were "
    f"added while each explained at least {WORTHWHILE:.0%} more of the differences between rows "
    f"(from {FEWEST} to {MOST} clusters, fewer for very few rows)",
}


class Count(NamedTuple):
    """A number of clusters and its origin. It prints as a sentence that explains both."""

    k: int
    origin: Literal["given", "estimate", "choice"]

    def __str__(self) -> str:
        return f"k = {self.k}, {_ORIGINS[self.origin]}."


def working_count(curve: Elbow, n_rows: int) -> int:
    """The k that cuts a continuum into a typology, from k-means' inertia at k = 1, 2, ..."""
    most = min(MOST, max(2, n_rows // ROWS_PER_CLUSTER), int(curve.ks[-1]))
    gains = -np.diff(curve.inertia) / curve.inertia[0]  # gains[k - 1]: from k to k + 1 clusters.
    return next((k for k in range(FEWEST, most) if gains[k - 1] < WORTHWHILE), most)
