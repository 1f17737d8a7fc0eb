"""How many clusters there are, read from the density valleys on a self-organizing map."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from nglab.algorithms._base import Seed, check_cluster_count, check_matrix, distinct_rows, generator
from nglab.algorithms._labels import canonical_numbers, cluster_means, ward, weighted_means
from nglab.algorithms._nearest import nearest_two
from nglab.algorithms._rounding import FEWEST_ROWS, repeated_points, unrounded
from nglab.algorithms.count._watershed import RowSpacing, cut_map
from nglab.algorithms.som import SOM
from nglab.arrays import Floats, Ints
from nglab.threads import thread_map

_MOST_ROWS = 10_000  # A larger table is sampled, so the map and the search stop growing.
_MOST_MAPS = 5  # A map of few rows depends on its seed, and is quick to fit, so several vote.
_ENOUGH_ROWS = 30  # With fewer distinct rows, finding no valley says little.

# Evidence is a z-score over its critical value, so 1 is just significant.
_NOISE = 0.5  # Borders in featureless data nearly always reach this.
_PLAUSIBLE = 0.85  # Enough for one more group, once there are groups at all.
_STRONG = 1.2  # Needed for a clear answer.


@dataclass(frozen=True, eq=False)
class ClusterCount:
    """What `estimate_n_clusters` found.

    Attributes
    ----------
    n_clusters : The count.
    clear : Whether the evidence is clear. With a count of 1: clearly no separate groups.
    support : Each count's share of the votes, best first. Shares are not probabilities.
    reason : One sentence that says why.
    som : The map behind the answer, fitted to a sample. None for a handful of distinct rows.
    unit_groups, labels : The group of each unit (-1 if it is empty) and each row, largest first.
    """

    n_clusters: int
    clear: bool
    support: dict[int, float]
    reason: str
    som: SOM | None = field(repr=False)
    unit_groups: Ints = field(repr=False)
    labels: Ints = field(repr=False)
    _X: Floats = field(repr=False)
    _winners: Ints = field(repr=False)  # Each row's unit, numbered without gaps.

    @property
    def runners_up(self) -> list[tuple[int, float]]:
        """The other counts with their support, best first."""
        return [(k, share) for k, share in self.support.items() if k != self.n_clusters]

    def centers(self, k: int) -> Floats:
        """`k` centers for k-means to start from: the means of the groups, merged or split to fit.

        Units merge by Ward's method, within their groups first. If there are fewer units than
        `k`, the rows that they fit worst make up the rest.
        """
        k = check_cluster_count(k, "k", self._X)
        means, hits = cluster_means(self._X, self._winners), np.bincount(self._winners)
        if k > len(means):
            misfit = nearest_two(self._X, means)[2]
            candidates = np.vstack([means, self._X[np.argsort(-misfit, kind="stable")]])
            return candidates[distinct_rows(candidates, k)]
        groups = np.empty(len(means), np.intp)
        groups[self._winners] = self.labels
        merged = ward(means, hits, k, np.argwhere(groups[:, None] == groups))
        return weighted_means(means, hits, merged)


def estimate_n_clusters(X: ArrayLike, random_state: Seed = None) -> ClusterCount:
    """Count the groups of rows that valleys of low density part; 1 if there is no such valley.

    A batch SOM is cut along its valleys at several scales. Each border between two pieces is tested
    for holding fewer rows than both its sides, and the weakest are merged away first. A count
    wins support where the weakest border of k groups is much stronger than that of k + 1.
    docs/cluster-count.md has the tests, the measured accuracy and the known failures.

    Columns count as they are given, so put them on comparable scales first.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> estimate_n_clusters(X, random_state=0).n_clusters
    1
    >>> X[:100, 0] += 8
    >>> X[200:, 1] += 8
    >>> estimate = estimate_n_clusters(X, random_state=0)
    >>> estimate.n_clusters, estimate.clear
    (3, True)
    """
    # `centers` reads the rows later, by when the caller may have changed their own array.
    X, rng = check_matrix(X).copy(), generator(random_state)
    sample = X[np.sort(rng.permutation(len(X))[:_MOST_ROWS])]
    rows = unrounded(sample, rng)
    if len(rows) < FEWEST_ROWS or repeated_points(sample):
        return _without_map(X, sample)

    spacing, n_maps = RowSpacing.of(rows), min(_MOST_ROWS // len(rows), _MOST_MAPS)
    maps = thread_map(lambda own: cut_map(rows, spacing, own), rng.spawn(n_maps))
    trees = [each for cuts in maps for each in cuts]
    evidence = np.array([each.evidence for each in trees])
    # For each count, the best cut of each map, averaged over the maps.
    typical = evidence.reshape(n_maps, -1, evidence.shape[1]).max(axis=1).mean(axis=0)
    votes = _votes(evidence, any_valley=typical[0] >= 1)
    totals = votes.sum(axis=0)
    totals[totals < totals.max() / 20] = 0  # Stray votes.
    ranked = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    support = {int(i) + 1: float(totals[i] / totals.sum()) for i in ranked}
    k = next(iter(support))

    best = trees[votes[:, k - 1].argmax()]
    som, groups, busy = best.som, best.groups(k), np.flatnonzero(best.som.hits_)
    nearest = nearest_two(X, som.weights_[busy])[0]
    unit_groups = np.full(len(som.hits_), -1, np.intp)
    unit_groups[busy] = canonical_numbers(groups[nearest], k)[groups]
    clear, reason = _verdict(support, typical[max(k - 2, 0)], len(rows))
    labels, winners = unit_groups[busy][nearest], np.unique(nearest, return_inverse=True)[1]
    return ClusterCount(k, clear, support, reason, som, unit_groups, labels, X, winners)


def _votes(evidence: Floats, any_valley: bool) -> Floats:
    """Each tree's votes for 1, 2, ... groups: how far its evidence drops from k groups to k + 1.

    The drop is taken in 1 / sqrt(evidence), so that one overwhelming valley does not hide those
    that are merely certain. Among many groups drops are smaller by chance alone, and count more.
    """
    drops = np.diff(np.maximum(evidence, _NOISE) ** -0.5) * (evidence[:, :-1] > _PLAUSIBLE)
    # Where another cut has one more group and is about as sure, this one probably missed a valley.
    drops[evidence.max(axis=0)[1:] >= np.maximum(0.85 * evidence[:, :-1], _STRONG)] *= 0.4
    if any_valley:
        weights = np.arange(1, evidence.shape[1]) ** 0.4
        return np.column_stack([np.zeros(len(drops)), drops * weights])
    # Without a valley, a count of 1 gets more votes from each tree than any drop can reach.
    return np.column_stack([np.full(len(drops), _NOISE**-0.5), drops])


def _verdict(support: dict[int, float], evidence: float, n_rows: int) -> tuple[bool, str]:
    """Whether the best count is clear, and why. `evidence` is for its weakest valley."""
    k, *others = support
    if k == 1:
        if n_rows < _ENOUGH_ROWS:
            return False, f"No valley was found, but {n_rows} distinct rows are too few to tell."
        if evidence > _PLAUSIBLE:
            return False, "The deepest valley on the map falls just short of ruling out chance."
        return True, "No valley on the map is deeper than chance would make it."
    found = f"Valleys of low density part the map into {k} groups"
    if evidence < _STRONG:
        return False, f"{found}, but the shallowest could be chance."
    if others and support[k] < 2 * support[others[0]]:
        return False, f"{found}, but {others[0]} groups also have support."
    return True, f"{found}, and each valley is deeper than chance would make it."


def _without_map(X: Floats, sample: Floats) -> ClusterCount:
    """The answer for a handful of distinct rows: each is a group if they are much repeated."""
    points = sample[distinct_rows(sample, len(sample))]
    n, winners = len(points), nearest_two(X, points)[0]
    if n == 1:
        k, clear, reason = 1, len(X) > 1, "All rows are the same."
    elif repeated_points(sample):
        k, clear, reason = n, True, f"The rows repeat only {n} distinct points, each a group."
    else:
        k, clear, reason = 1, False, f"{n} distinct rows are too few to tell groups from chance."
    labels = canonical_numbers(winners)[winners] if k > 1 else np.zeros(len(X), np.intp)
    return ClusterCount(k, clear, {k: 1.0}, reason, None, np.empty(0, np.intp), labels, X, winners)
