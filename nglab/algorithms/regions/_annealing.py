"""Annealed border moves: an area passes to a neighboring region if its own stays connected."""

from typing import NamedTuple

import numpy as np

from nglab.algorithms.kernels.jit import helper, kernel
from nglab.algorithms.regions._areas import Areas
from nglab.arrays import Floats, Ints
from nglab.threads import checkpoint

_START_TEMPERATURE = 0.3  # The first temperature, over the unexplained sum of squares per area.
_MOST_SEARCHED = 60  # Areas searched for another way round, before a move is refused.
_BATCH = 200_000  # Proposals between two checkpoints.


# For a balance. The weights of its penalty are multiples of `_move_cost`.
_BORDER_HEAT = 1.5  # The number of borders that a typical move changes.
_RELAXED = 10.0  # The penalty's weight at the end of an annealing.
_RAMP = 200.0  # How many times lower that weight starts.
_REPAIR = 30.0  # The penalty's weight in `rebalance`.
_REPAIR_TEMPERATURE = 0.1  # The constant temperature of `rebalance`.
_PUSHES = np.geomspace(0.01, 3, 9_000)  # Its shift of a size in each sweep, in average areas.
_FADE = 0.9  # The share of all earlier shifts that each sweep keeps.


class SizePenalty(NamedTuple):
    """Soft bounds on a region's size, which a huge `weight` makes hard ones.

    A region that lies s times `unit` below `least` or above `most` costs
    `weight * s * (1 + s) / 2`. That is convex, so it pays for a small region to give an area to a
    still smaller one. In an annealing, the weight starts `ramp` times lower.
    """

    least: float
    most: float
    unit: float
    weight: float
    ramp: float = 1.0

    @property
    def balanced(self) -> bool:
        """Whether sizes are bounded on both sides."""
        return self.most < np.inf

    def costs(self, sizes: Floats) -> Floats:
        """The penalty for each of the regions' sizes."""
        return _costs(sizes, self.least, self.most, self.unit, self.weight)

    def relaxed(self, areas: Areas) -> "SizePenalty":
        """A balance that is soft enough for these areas to move. A minimum alone stays as it is.

        Hard bounds that are narrower than one area would forbid nearly every move.
        """
        soft = self._replace(
            unit=areas.sizes.mean(), weight=_RELAXED * _move_cost(areas), ramp=_RAMP
        )
        return soft if self.balanced else self


def anneal(
    areas: Areas, labels: Ints, penalty: SizePenalty, sweeps: int, rng: np.random.Generator
) -> Ints:
    """The labels after `sweeps` passes over the areas, while the temperature falls to 0.

    The rows must be centered, with a total variance of 1. With a balance, the start is hot enough
    to melt the borders too, because they have to travel far, however smooth they are to be.
    """
    labels, regions = labels.copy(), areas.joined(labels)
    unexplained = max(0.0, regions.rows.sum() - regions.explained())
    heat = _move_cost(areas) if penalty.balanced else unexplained / len(labels)
    temperatures = np.linspace(_START_TEMPERATURE * heat, 0, sweeps)
    weights = penalty.weight * penalty.ramp ** np.linspace(-1, 0, sweeps)
    step = 1 + _BATCH // len(labels)
    for done in range(0, sweeps, step):
        checkpoint(done / sweeps)
        batch = temperatures[done : done + step]
        draws = rng.random((len(batch), len(labels)))
        _sweep(areas, labels, regions, penalty, batch, weights[done:], draws)
    return labels


def rebalance(areas: Areas, labels: Ints, penalty: SizePenalty, rng: np.random.Generator) -> Ints:
    """Labels near the given ones that keep the bounds, or else those that came closest.

    Annealing sticks where every single move overshoots, and only an exchange would help. Here a
    region that is too large is made to seem ever larger, until it gives up an area and then takes
    a smaller one back; likewise one that is too small. These shifts act as the multipliers of an
    augmented Lagrangian. They start gently, so that easy cases keep their shapes.
    """
    best, labels, regions = labels, labels.copy(), areas.joined(labels)
    soft, shifts, lowest = penalty.relaxed(areas), np.zeros(len(regions.rows)), np.inf
    temperature, weight = _move_cost(areas) * np.array([[_REPAIR_TEMPERATURE], [_REPAIR]])
    for done, push in enumerate(_PUSHES):
        checkpoint(done / len(_PUSHES))
        sizes = np.bincount(labels, areas.sizes)
        excess = sizes - sizes.clip(penalty.least, penalty.most)
        if (worst := np.abs(excess).max()) < lowest:
            best, lowest = labels.copy(), worst
        if worst == 0:
            break
        shifts = _FADE * shifts + push * soft.unit * np.sign(excess)
        regions.sizes[:] = sizes + shifts
        _sweep(areas, labels, regions, soft, temperature, weight, rng.random((1, len(labels))))
    return best


def _move_cost(areas: Areas) -> float:
    """The scale of what one move changes: an area's sum of squares, and some of its borders."""
    return float(areas.rows.mean()) + _BORDER_HEAT * areas.mean_border()


@helper
def _cost(size: float, least: float, most: float, unit: float, weight: float) -> float:
    """The `SizePenalty` of one region."""
    if least <= size <= most:
        return 0.0
    miss = max(least - size, size - most) / unit
    return weight * miss * (1 + miss) / 2


@kernel
def _costs(sizes: Floats, least: float, most: float, unit: float, weight: float) -> Floats:
    return np.array([_cost(size, least, most, unit, weight) for size in sizes])


@kernel
def _sweep(
    areas: Areas,
    labels: Ints,
    regions: Areas,
    penalty: SizePenalty,
    temperatures: Floats,
    weights: Floats,
    draws: Floats,
) -> None:
    """At each of the `temperatures` T, offer each area to the region of a random neighbor.

    A move that raises the cost by `rise` is accepted with probability exp(-rise / T) (Metropolis'
    rule), if the old region stays connected. The cost is the sum of squares within regions, plus
    their borders and size penalties, for which each sweep has its own entry in `weights`. `labels`
    and the means, rows and sizes of `regions` are kept up to date in place.
    """
    means, rows, sizes, indptr, neighbors, borders = areas
    centers, region_rows, region_sizes = regions.means, regions.rows, regions.sizes
    least, most, unit = penalty[:3]
    n, d = means.shape
    marks, queue, mark = np.zeros(n, np.intp), np.empty(n, np.intp), 0
    for sweep in range(len(temperatures)):
        rule = least, most, unit, weights[sweep]
        for a in range(n):
            degree = indptr[a + 1] - indptr[a]
            if degree == 0:
                continue
            # One draw serves twice: its whole part picks the neighbor, and its fraction is the
            # uniform number for Metropolis' rule.
            pick = draws[sweep, a] * degree
            old, new = labels[a], labels[neighbors[indptr[a] + int(pick)]]
            if old == new or region_rows[old] == rows[a]:
                continue
            fewer, more = region_rows[old] - rows[a], region_rows[new] + rows[a]
            smaller, larger = region_sizes[old] - sizes[a], region_sizes[new] + sizes[a]
            to_old, to_new = 0.0, 0.0
            for f in range(d):
                to_old += (means[a, f] - centers[old, f]) * (means[a, f] - centers[old, f])
                to_new += (means[a, f] - centers[new, f]) * (means[a, f] - centers[new, f])
            rise = rows[a] * (to_new * region_rows[new] / more - to_old * region_rows[old] / fewer)
            for link in range(indptr[a], indptr[a + 1]):
                other = labels[neighbors[link]]
                rise += borders[link] * ((other == old) - (other == new))
            if most < np.inf or smaller < least or region_sizes[new] < least:
                rise += _cost(smaller, *rule) - _cost(region_sizes[old], *rule)
                rise += _cost(larger, *rule) - _cost(region_sizes[new], *rule)
            if rise > 0 and rise >= -temperatures[sweep] * np.log(1 - (pick - int(pick))):
                continue
            mark += 2
            if _can_leave(a, indptr, neighbors, labels, marks, mark, queue):
                labels[a] = new
                region_rows[old], region_rows[new] = fewer, more
                region_sizes[old], region_sizes[new] = smaller, larger
                for f in range(d):
                    centers[old, f] -= (means[a, f] - centers[old, f]) * (rows[a] / fewer)
                    centers[new, f] += (means[a, f] - centers[new, f]) * (rows[a] / more)


@helper
def _can_leave(
    a: int, indptr: Ints, neighbors: Ints, labels: Ints, marks: Ints, mark: int, queue: Ints
) -> bool:
    """Whether area a's region stays connected without it.

    A breadth-first search from one of a's neighbors in the region must reach all the others. It
    gives up early, and so can refuse a safe move, but never allows an unsafe one. Each call brings
    a higher `mark`, so that `marks` never needs clearing.
    """
    region, sought, seen = labels[a], mark - 1, mark
    missing = -1
    for link in range(indptr[a], indptr[a + 1]):
        if labels[neighbors[link]] == region:
            queue[0] = neighbors[link]
            marks[queue[0]] = sought
            missing += 1
    marks[a] = marks[queue[0]] = seen
    head, tail = 0, 1
    while missing > 0 and head < tail and head < _MOST_SEARCHED:
        b = queue[head]
        head += 1
        for link in range(indptr[b], indptr[b + 1]):
            c = neighbors[link]
            if labels[c] == region and marks[c] != seen:
                missing -= marks[c] == sought
                marks[c] = seen
                queue[tail] = c
                tail += 1
    return missing == 0
