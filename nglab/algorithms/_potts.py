"""The search behind `SpatialKMeans`: mean-field annealing, with clusters split and merged."""

import numpy as np
from scipy.sparse import csr_array

from nglab.algorithms._base import distinct_rows
from nglab.algorithms._labels import cluster_means, ward, weighted_means
from nglab.algorithms._nearest import nearest_two, squared_distances
from nglab.algorithms.kernels.jit import kernel
from nglab.algorithms.kernels.tiles import tiled, weighted_sums
from nglab.algorithms.kmeans import KMeans
from nglab.arrays import Floats, Ints
from nglab.threads import checkpoint

# Falling temperatures, as shares of the highest. At 0 each row wholly takes its best cluster.
_WARM, _COOLING = np.full(3, 0.75), np.geomspace(1, 0.25, 8)
_FREEZING = np.r_[np.geomspace(1, 0.15, 11), 0, 0, 0]


class Potts:
    """Rows `Z` on a map, and the search for their cheapest labels by mean-field annealing.

    The cost is the sum of squared distances to the centers, plus `bond` for each pair of neighbors
    in different clusters.
    """

    def __init__(self, Z: Floats, graph: csr_array, bond: float) -> None:
        self.Z, self.tiles, self.graph, self.bond = Z, tiled(Z), graph, bond

    def search(self, k: int) -> Floats:
        """Good centers: k of them, unless some lost every row to their neighbors.

        Annealing alone cannot carry a center to where it is needed more. So each round splits every
        cluster in two, merges the halves into k again, and only then anneals. The first centers
        come from splitting too: each row is averaged with its neighbors, and one cluster of all
        these is split until there are more than k. No seed is used, because random starts end on
        different maps of nearly the same cost, and the seed would then choose the result.
        """
        Z, rng, found = self.Z, np.random.default_rng(0), []
        blurred = (Z + self.graph @ Z) / (1 + self.graph.sum(axis=1))[:, None]
        centers = Z.mean(axis=0, keepdims=True)
        for _ in range(k.bit_length()):
            centers = _split(blurred, centers)
        for _ in range(2):
            cost, centers = self._settle(_split(Z, centers), k)
            found.append((cost, centers))
        # On a small map single rows decide, and more starts are cheap. They are always the same.
        for _ in range(min(10, 1000 // len(Z))):
            found.append(self._settle(Z[distinct_rows(Z, 2 * k, rng.permutation(len(Z)))], k))
        return min(found, key=lambda result: result[0])[1]

    def assign(self, centers: Floats, pinned: Floats) -> Ints:
        """Each row's cluster, while the centers hold still. A row on a `pinned` one stays there."""
        order = np.lexsort([pinned, *centers.T])  # So that no tie depends on the clusters' numbers.
        squared = squared_distances(self.tiles, len(self.Z), centers[order])
        for c in np.flatnonzero(pinned):
            held = (centers[c] == self.Z).all(axis=1)
            squared[:, held] = np.where(order == c, 0, np.inf)[:, None]
        shares = np.zeros(squared.shape[::-1])
        for step, heat in enumerate(2 * self.bond * _FREEZING, 1):
            _sweep(squared, self.graph.indptr, self.graph.indices, self.bond, heat, shares)
            checkpoint(step / len(_FREEZING))
        return order[shares.argmax(axis=1)]

    def misfits(self, labels: Ints, centers: Floats, pinned: Floats, count: int) -> Ints:
        """The distinct rows that gain most from a cluster of their own, and are not yet pinned."""
        gains = np.square(self.Z - centers[labels]).sum(axis=1) - self.bond * self.graph.sum(axis=1)
        order, taken = np.lexsort([-gains, np.bincount(labels)[labels] == 1]), centers[pinned > 0]
        first = distinct_rows(np.vstack([taken, self.Z[order]]), len(taken) + count)
        return order[first[len(taken) :] - len(taken)]

    def _settle(self, centers: Floats, k: int) -> tuple[float, Floats]:
        """Merge these centers' clusters into k and anneal them. Returns the cost and the centers.

        The merges are Ward's, except that each also saves the bonds across the border.
        """
        # A higher temperature would break up the patches, or pull the centers together.
        hottest = min(2 * self.bond, 0.8 * nearest_two(self.Z, centers)[2].mean())
        means, sizes, bonds = self._anneal(centers, hottest * _WARM)
        centers = weighted_means(means, sizes, ward(means, sizes, k, savings=bonds))
        means, sizes, bonds = self._anneal(centers, hottest * _COOLING)
        # The cost, less the part that is the same for all labels.
        explained = sizes @ np.square(means - self.Z.mean(axis=0)).sum(axis=1)
        return -explained - bonds.trace() / 2, centers

    def _anneal(self, centers: Floats, temperatures: Floats) -> tuple[Floats, Ints, Floats]:
        """Sweep at each temperature, while the `centers` follow the shares, in place.

        Returns the means and sizes of the clusters that end with rows, and the bonds between them.
        """
        shares = np.zeros((len(self.Z), len(centers)))
        for step, heat in enumerate(temperatures, 1):
            squared = squared_distances(self.tiles, len(shares), centers)
            _sweep(squared, self.graph.indptr, self.graph.indices, self.bond, heat, shares)
            sums, sizes = np.zeros_like(centers), np.einsum("ij->j", shares)[:, None]
            weighted_sums(self.tiles, shares.T, sums)
            np.divide(sums, sizes, out=centers, where=sizes > 1e-9)
            checkpoint(step / len(temperatures))
        busy, labels = np.unique(shares.argmax(axis=1), return_inverse=True)
        m = len(busy)
        pairs = np.repeat(labels * m, np.diff(self.graph.indptr)) + labels[self.graph.indices]
        bonds = self.bond * np.bincount(pairs, minlength=m * m).reshape(m, m).astype(np.float64)
        return cluster_means(self.Z, labels), np.bincount(labels), bonds


def _split(rows: Floats, centers: Floats) -> Floats:
    """Twice the centers, if the rows allow. Each gets a twin, nudged to its farthest row."""
    labels, _, squared = nearest_two(rows, centers)
    farthest = [np.where(labels == c, squared, -1).argmax() for c in range(len(centers))]
    twins = np.vstack([centers, centers + 0.01 * (rows[farthest] - centers)])
    count = len(distinct_rows(rows, len(twins)))
    return KMeans(count, init=twins[:count], max_iter=10).fit(rows).cluster_centers_


@kernel
def _sweep(
    squared: Floats, starts: Ints, neighbors: Ints, bond: float, temperature: float, shares: Floats
) -> None:
    """One mean-field sweep: each row in turn gets new `shares`, (rows, clusters).

    They follow `exp((bond * the neighbors' shares - squared) / temperature)`, where `squared` is
    (clusters, rows). `(1 + x / 8) ** 8`, cut off at 0, stands in for `exp(x)`: it is quicker, and
    as good for annealing. Rows see the shares just given to earlier rows, since neighbors that
    change all at once can swap clusters forever.
    """
    k = len(squared)
    gains, sharpness = np.empty(k), 1 / max(8 * temperature, 1e-100)
    for row in range(len(shares)):
        for c in range(k):
            gains[c] = -squared[c, row]
        for link in range(starts[row], starts[row + 1]):
            other = np.uintp(neighbors[np.uintp(link)])  # Unsigned: no test for a negative index.
            for c in range(k):
                gains[c] += bond * shares[other, c]
        best, total = -np.inf, 0.0
        for c in range(k):
            best = max(best, gains[c])
        for c in range(k):
            gains[c] = max(0.0, 1 + (gains[c] - best) * sharpness) ** 8
            total += gains[c]
        for c in range(k):
            shares[row, c] = gains[c] * (1 / total)
