"""Areas, the nodes of a coarsened map: connected sets of rows that move as one.

A merge costs the rise in the sum of squares (Ward 1963), less the cost of the border it removes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nglab.algorithms.kernels.jit import helper, kernel
from nglab.arrays import Floats, Ints

SizeCost = Callable[[Floats], Floats]  # From the areas' sizes to a cost for each.

_NOISE = 3.0  # A merge's cost is multiplied by a random factor from 1 to this.


class Areas(NamedTuple):
    """A graph of areas, in compressed sparse rows.

    Area a's neighbors are `neighbors[indptr[a]:indptr[a + 1]]`.
    """

    means: Floats  # (areas, features)
    rows: Floats  # How many rows each holds.
    sizes: Floats  # What the bounds on size count.
    indptr: Ints
    neighbors: Ints
    borders: Floats  # For each neighbor: what a border between the two costs.

    def explained(self) -> float:
        """The sum of squares between the areas, if the rows are centered."""
        return float((self.rows[:, None] * np.square(self.means)).sum())

    def mean_border(self) -> float:
        """What a border costs on average; 0 if there is none."""
        return float(self.borders.sum()) / max(len(self.borders), 1)

    def joined(self, groups: Ints) -> "Areas":
        """The map in which each group, numbered from 0 without gaps, is one area."""
        return Areas(*_join(self, groups, groups.max() + 1))

    def merged(
        self,
        count: int,
        within: Ints,
        rng: np.random.Generator,
        even: float,
        bonus: SizeCost | None = None,
    ) -> tuple["Areas", Ints]:
        """Coarsen the map to `count` areas. Returns it, and the new area of each old one.

        Each round merges the tenth of the areas whose merges cost least. Only areas with the same
        label in `within` merge, which can leave more than `count`. Noise on the costs makes each
        call differ. An area's cost is lowered by the `bonus` for its size.

        Large areas have long borders, and so would swallow the small ones. Against that, a merge
        is charged `even` average borders for each average area's worth of size that it holds.
        """
        areas, groups = self, np.arange(len(self.rows))
        while (n := len(areas.rows)) > count:
            size_cost = even and even * areas.mean_border() / (areas.sizes.mean() or 1.0)
            partners, costs = _partners(areas, within, size_cost)
            costs *= rng.uniform(1, _NOISE, n)
            if bonus:
                costs -= bonus(areas.sizes)
            step, leaders = _pair_up(partners, costs.argsort(), min(n - count, 1 + n // 10))
            if len(leaders) == n:
                break
            areas = Areas(*_join(areas, step, len(leaders)))
            groups, within = step[groups], within[leaders]
        return areas, groups


def coarse_labels(labels: Ints, groups: Ints) -> Ints:
    """The label of each group of areas, given that its members have the same one."""
    of_group = np.empty(groups.max() + 1, np.intp)
    of_group[groups] = labels
    return of_group


@kernel
def _partners(areas: Areas, within: Ints, size_cost: float) -> tuple[Ints, Floats]:
    """The neighbor that each area merges with most cheaply, or else itself, and the cost."""
    means, rows, sizes, indptr, neighbors, borders = areas
    n, d = means.shape
    partners, costs = np.empty(n, np.intp), np.empty(n)
    for a in range(n):
        partners[a], costs[a] = a, np.inf
        for link in range(indptr[a], indptr[a + 1]):
            b = neighbors[link]
            if within[a] == within[b]:
                squared = 0.0
                for f in range(d):
                    squared += (means[a, f] - means[b, f]) * (means[a, f] - means[b, f])
                cost = squared * rows[a] * rows[b] / (rows[a] + rows[b]) - borders[link]
                cost += size_cost * (sizes[a] + sizes[b])
                if cost < costs[a]:
                    partners[a], costs[a] = b, cost
    return partners, costs


@kernel
def _pair_up(partners: Ints, order: Ints, count: int) -> tuple[Ints, Ints]:
    """Taking areas in `order`, put `count` of them into their partner's group.

    An area that has moved, or that another has joined, stays. Returns each area's group, and
    the area in each group that stayed.
    """
    n = len(partners)
    leader, taken = np.arange(n), np.zeros(n, np.bool_)
    for a in order:
        b = partners[a]
        if count > 0 and a != b and not taken[a]:
            leader[a] = leader[b]
            taken[a] = taken[b] = True
            count -= 1
    stayed = leader == np.arange(n)
    return (np.cumsum(stayed) - 1)[leader], np.flatnonzero(stayed)


@kernel
def _join(areas: Areas, groups: Ints, k: int) -> tuple[Floats, Floats, Floats, Ints, Ints, Floats]:
    """Contract the graph: the fields of `Areas` for k groups, with parallel borders added up."""
    means, rows, sizes, indptr, neighbors, borders = areas
    d = means.shape[1]
    new_means, new_rows, new_sizes = np.zeros((k, d)), np.zeros(k), np.zeros(k)
    new_indptr, new_neighbors = np.zeros(k + 1, np.intp), np.empty(len(neighbors), np.intp)
    new_borders = np.zeros(len(neighbors))
    listed = np.zeros(k, np.intp)  # One past the place where a group was last listed as a neighbor.
    end = 0
    for a in _sorted_by(groups, k):
        g = groups[a]
        new_rows[g] += rows[a]
        new_sizes[g] += sizes[a]
        share = rows[a] / new_rows[g]
        for f in range(d):
            new_means[g, f] += share * (means[a, f] - new_means[g, f])
        for link in range(indptr[a], indptr[a + 1]):
            h = groups[neighbors[link]]
            if h != g:
                if listed[h] <= new_indptr[g]:
                    new_neighbors[end] = h
                    end += 1
                    listed[h] = end
                new_borders[listed[h] - 1] += borders[link]
        new_indptr[g + 1] = end
    return new_means, new_rows, new_sizes, new_indptr, new_neighbors[:end], new_borders[:end]


@helper
def _sorted_by(groups: Ints, k: int) -> Ints:
    """A counting sort: the areas in the order of their groups.

    With NumPy's sort in its place, a whole fit of a small map takes about a tenth longer.
    """
    place, order = np.zeros(k + 1, np.intp), np.empty(len(groups), np.intp)
    for g in groups:
        place[g + 1] += 1
    for g in range(k):
        place[g + 1] += place[g]
    for a in range(len(groups)):
        order[place[groups[a]]] = a
        place[groups[a]] += 1
    return order
