"""How far a clustering survives other seeds and the loss of half its rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from nglab.algorithms import match_clusters, symmetric
from nglab.arrays import Floats, Ints
from nglab.errors import InputError
from nglab.study.comparison import adjusted_rand
from nglab.study.methods import Arguments, Method
from nglab.study.results import Result
from nglab.study.study import Study
from nglab.threads import thread_map
from nglab.words import listed

THRESHOLD = 0.75  # The least that a stable cluster scores: Hennig's guideline for the plain index.
MOST_SAMPLED = 15_000  # Rows in one refit, unless more are needed to use every row once.
_MOST_NAMED = 12


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """The agreement of a result with its refits. In each measure, 1 is perfect."""

    result: Result
    overall: float  # The mean adjusted Rand index; chance gives 0.
    per_cluster: Floats  # The mean adjusted Jaccard index with a refit's most similar cluster.
    per_row: Floats  # The share of the refits that put the row in its cluster's counterpart.
    n_refits: int
    n_sampled: int  # Rows in one refit.
    n_failed: int = 0  # Refits whose sample could not be divided as the settings ask.

    @property
    def unstable(self) -> list[int]:
        """The numbers of the clusters below `THRESHOLD`, at the two digits that are shown."""
        weak = self.per_cluster.round(2) < THRESHOLD
        return np.flatnonzero(weak & (self.result.sizes > 0)).tolist()

    def __repr__(self) -> str:
        title, n = self.result.title, len(self.per_row)
        if not self.result.divides:
            return f"{title} found a single cluster, so its stability says nothing."
        if self.n_sampled <= self.result.n_clusters:
            return f"{title} has too few rows for each cluster to judge its stability."
        sample = "half" if self.n_sampled == n // 2 else f"{self.n_sampled:,}"
        failed = f" ({self.n_failed} of which found no clusters)" if self.n_failed else ""
        return (
            f"{title}: {self.verdict} over {self.n_refits} refits on {sample} of the {n:,} "
            f"rows{failed}; overall agreement is {self.overall:z.2f}, where 1 is perfect."
        )

    @property
    def verdict(self) -> str:
        """Which clusters are unstable, as part of a sentence."""
        k, weak = self.result.n_occupied, self.unstable
        if len(weak) in (0, k):
            every = "both" if k == 2 else f"all {k:,}"
            return f"{every} clusters are {'unstable' if weak else 'stable'}"
        if len(weak) == 1:
            return f"cluster {weak[0]} is unstable"
        if len(weak) > _MOST_NAMED:
            return f"{len(weak):,} of the {k:,} clusters are unstable"
        return f"clusters {listed(weak, _MOST_NAMED)} are unstable"


def stability(study: Study, key: str, n_refits: int = 10) -> Stability:
    """Refit a method on random halves of the rows, with new seeds, and compare with its result.

    A cluster scores the Jaccard index, shared rows over rows in either, with the most similar
    cluster of each refit, among the sampled rows (Hennig 2007), here adjusted for chance. Missing
    from a sample, it scores 0, so a lone outlier never passes for a stable cluster. Samples of more
    than `MOST_SAMPLED` rows shrink to a third, a quarter and so on.
    """
    result = study.fit(key)
    if not isinstance(result, Result):
        raise InputError(f"{result} It has no stability.")
    if not isinstance(n_refits, int | np.integer) or n_refits < 2:
        raise InputError(f"n_refits must be a whole number of at least 2, not {n_refits!r}.")
    if (asked := (key, "stability", n_refits)) not in study.cache:
        study.cache[asked] = _measure(study, result, n_refits)
    return study.cache[asked]


def _measure(study: Study, result: Result, n_refits: int) -> Stability:
    labels, n = result.labels, len(result.labels)
    method = study.method(result.key)
    arguments, inputs = method.arguments(study), method.inputs(result.data)
    if hasattr(result.model, "adjacency_"):  # The neighbors together with the bridges it added.
        inputs["adjacency"] = result.model.adjacency_
    rng = np.random.default_rng(study.seed_for(f"{method.seed_key(arguments)} stability"))
    n_parts = int(np.clip(-(-n // MOST_SAMPLED), 2, n_refits))
    # Each shuffle is dealt out whole, so that every row is sampled, and about equally often.
    shuffles = [rng.permutation(n) for _ in range(0, n_refits, n_parts)]
    samples = [np.sort(part) for rows in shuffles for part in np.array_split(rows, n_parts)]
    jobs = list(zip(samples, rng.integers(2**32, size=n_refits).tolist(), strict=False))
    outcomes = thread_map(lambda job: _refit(method, arguments, result.data.X, inputs, *job), jobs)

    rand, jaccard, firm = [], [], []
    for (rows, _), outcome in zip(jobs, outcomes, strict=True):
        other = np.zeros(n, np.intp) if outcome is None else outcome
        rand.append(adjusted_rand(labels[rows], other[rows]))
        jaccard.append(best_jaccard(labels[rows], other[rows], result.n_clusters))
        kept = match_clusters(other, labels)[other] == labels
        firm.append(np.where(other >= 0, kept, np.nan))
    per_cluster, per_row = np.mean(jaccard, axis=0), np.nanmean(firm, axis=0)
    overall, n_failed = float(np.mean(rand)), sum(outcome is None for outcome in outcomes)
    return Stability(result, overall, per_cluster, per_row, n_refits, n // n_parts, n_failed)


def stability_table(stabilities: Iterable[Stability]) -> pd.DataFrame:
    """A row for each method, indexed by its title."""
    found = list(stabilities)
    columns = {
        "Clusters": [s.result.n_clusters for s in found],
        "Unstable clusters": [len(s.unstable) for s in found],
        "Weakest cluster (adjusted Jaccard)": [s.per_cluster.min() for s in found],
        "Overall agreement (adjusted Rand)": [s.overall for s in found],
    }
    return pd.DataFrame(columns, index=[s.result.title for s in found])


def best_jaccard(labels: Ints, other: Ints, n_clusters: int) -> Floats:
    """For each cluster, the highest Jaccard index J with one of `other`; 0 if it has no rows.

    J is adjusted to `(J - C) / (1 - C)`, where C is the index of unrelated clusters of those sizes.
    Otherwise a large cluster would score well in any refit.

    >>> best_jaccard(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]), 3).round(3)
    array([0.417, 0.375, 0.   ])
    """
    shared = csr_array((np.ones(len(labels)), (labels, other))).tocoo()
    ours, theirs = np.bincount(labels)[shared.row], np.bincount(other)[shared.col]
    found, chance = (n / (ours + theirs - n) for n in (shared.data, ours * theirs / len(labels)))
    adjusted = np.divide(found - chance, 1 - chance, out=np.ones(len(found)), where=chance < 1)
    best = np.zeros(n_clusters)
    np.maximum.at(best, shared.row, adjusted)
    return best


def _refit(
    method: Method, arguments: Arguments, X: Floats, inputs: Arguments, rows: Ints, seed: int
) -> Ints | None:
    """Every row's cluster by a fit to `rows`; -1 where the method cannot tell. None if it fails.

    Where neighbors count, a row outside the sample leaves its ground and its size to the sampled
    row that is the fewest borders away. So the map has no holes, and smoothness and a minimum size
    keep their meaning. An island that has no sampled row is left out.
    """
    sampled = {name: np.asarray(x)[rows] for name, x in inputs.items() if name != "adjacency"}
    if (adjacency := inputs.get("adjacency")) is None:
        source = np.full(len(X), -1)  # For each row, the position in `rows` that stands for it.
        source[rows] = np.arange(len(rows))
    else:
        nearest = dijkstra(adjacency, indices=rows, min_only=True, return_predecessors=True)[2]
        source = np.searchsorted(rows, nearest)  # 0 for a whole such island, so it links no rows.
        if method.purpose == "regions":
            sampled = {"sizes": np.bincount(source, inputs.get("sizes"))}
        sampled["adjacency"] = symmetric(source[np.column_stack(adjacency.nonzero())], len(rows))
    model = method.build(method.for_sample(arguments, sample := X[rows], len(X)), seed)
    try:
        model.fit(sample, **sampled)
    except ValueError:
        return None
    if hasattr(model, "predict"):
        return np.asarray(model.predict(X, **inputs))
    return np.where(source >= 0, model.labels_[source], -1)
