"""The multilevel search for regions, after the V-cycles of graph partitioning.

A cycle merges the rows into ever larger areas, divides the coarsest map into regions, and then
anneals the borders at each level on the way back to single rows.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from nglab.algorithms._labels import components
from nglab.algorithms._neighbors import minimum_spanning_tree
from nglab.algorithms.regions._annealing import SizePenalty, anneal, rebalance
from nglab.algorithms.regions._areas import Areas, coarse_labels
from nglab.arrays import Ints
from nglab.threads import checkpoint, thread_map

_SHRINK = 4  # Each level has this many times fewer areas than the one below.
_COARSEST = 15  # Areas per region.
_TREES = 20


class _Plan(NamedTuple):
    """Where a search spends its time."""

    rounds: int  # Each runs two V-cycles.
    reshuffles: int  # Tries at splitting and merging regions, in each cycle.
    sweeps: int  # Passes over the areas, in each annealing.
    proposals: int  # Moves offered on top of those sweeps, so that a coarse map gets more passes.
    even: float  # How strongly coarsening favors areas of even size; see `Areas.merged`.


_FREE, _BALANCED = _Plan(4, 8, 30, 0, 0.0), _Plan(7, 2, 150, 120_000, 1.5)


def find_regions(
    areas: Areas, k: int, penalty: SizePenalty, rng: np.random.Generator, start: Ints | None = None
) -> Ints:
    """The labels of the k connected regions with the lowest cost found, `start` included.

    Each round starts from the best regions so far, and merges rows only where the two best agree.
    That way a whole area on which they differ can change sides in one move.

    The rounds weigh a balance against the other costs. Only their result is then forced to keep it.
    """
    labels, plan = start, _BALANCED if penalty.balanced else _FREE
    kept, within = ([], np.zeros(len(areas.rows), np.intp)) if start is None else ([start], start)
    for seeds in rng.integers(2**63, size=(plan.rounds, 2)):
        cycles = [_VCycle(k, penalty, plan, np.random.default_rng(seed)) for seed in seeds]
        kept += thread_map(partial(_VCycle.run, areas=areas, labels=labels, within=within), cycles)
        kept = sorted(kept, key=partial(_cost, areas, penalty.relaxed(areas)))[:2]
        labels, within = kept[0], kept[0] * k + kept[1]
    best = rebalance(areas, kept[0], penalty, rng) if penalty.balanced else kept[0]
    polished = anneal(areas, best, penalty, 2 * plan.sweeps, rng)
    return min(best, polished, key=partial(_cost, areas, penalty))


def cut_tree(areas: Areas, k: int, least: float, rng: np.random.Generator) -> Ints | None:
    """Any k connected regions of at least `least`, if one of a few random spanning trees has them.

    From the leaves inward, a branch is cut off as soon as it is large enough. That gets through
    the narrow passages at which border moves can stick.
    """
    n = len(areas.rows)
    for _ in range(_TREES):
        checkpoint(0.0)
        lengths = 1 + rng.random(len(areas.neighbors))
        graph = csr_array((lengths, areas.neighbors, areas.indptr), (n, n))
        order, parents = breadth_first_order(minimum_spanning_tree(graph), 0, directed=False)
        sizes, joined, n_cuts = areas.sizes.copy(), parents >= 0, 0
        for row in order[:0:-1]:
            if sizes[row] >= least and n_cuts < k - 1:
                joined[row], n_cuts = False, n_cuts + 1
            else:
                sizes[parents[row]] += sizes[row]
        if len(order) == n and n_cuts == k - 1 and sizes[0] >= least:
            return components(np.column_stack([np.flatnonzero(joined), parents[joined]]), n)
    return None


def _cost(areas: Areas, penalty: SizePenalty, labels: Ints) -> float:
    """What the search minimizes: borders and size penalties, less the explained sum of squares."""
    regions = areas.joined(labels)
    return regions.borders.sum() / 2 - regions.explained() + penalty.costs(regions.sizes).sum()


@dataclass
class _VCycle:
    """One way up through ever larger areas, and back down to the rows."""

    k: int
    penalty: SizePenalty
    plan: _Plan
    rng: np.random.Generator

    def run(self, areas: Areas, labels: Ints | None, within: Ints) -> Ints:
        """Each area's region, starting from `labels` if given. Merges stay inside `within`."""
        n = len(areas.rows)
        count = max(n // _SHRINK, _COARSEST * self.k)
        coarse, groups = areas.merged(count, within, self.rng, self.plan.even)
        if len(coarse.rows) == n:
            return self._reshuffle(areas, labels)
        start = None if labels is None else coarse_labels(labels, groups)
        return self._anneal(areas, self.run(coarse, start, coarse_labels(within, groups))[groups])

    def _reshuffle(self, areas: Areas, labels: Ints | None) -> Ints:
        """Split some regions and merge others, which border moves alone cannot do."""
        best = self._settle(areas, np.arange(len(areas.rows)) if labels is None else labels)
        penalty = self.penalty.relaxed(areas)
        lowest = _cost(areas, penalty, best)
        for extra in 1 + self.rng.integers(1 + self.k // 2, size=self.plan.reshuffles):
            parts = areas.merged(self.k + extra, best, self.rng, self.plan.even)[1]
            trial = self._settle(areas, self._anneal(areas, parts))
            if (cost := _cost(areas, penalty, trial)) < lowest:
                best, lowest = trial, cost
        return best

    def _settle(self, areas: Areas, parts: Ints) -> Ints:
        """Merge connected parts into k regions, those that are too small first, and anneal."""
        joined = areas.joined(parts)
        anywhere = np.zeros(len(joined.rows), np.intp)
        too_small = self.penalty.relaxed(areas)._replace(most=np.inf).costs
        groups = joined.merged(self.k, anywhere, self.rng, self.plan.even, too_small)[1]
        return self._anneal(areas, groups[parts])

    def _anneal(self, areas: Areas, labels: Ints) -> Ints:
        sweeps = self.plan.sweeps + self.plan.proposals // len(labels)
        return anneal(areas, labels, self.penalty.relaxed(areas), sweeps, self.rng)
