"""Regions: clusters that are each in one piece on the map."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from nglab.algorithms._base import (
    Clusterer,
    Seed,
    check_cluster_count,
    check_number,
    check_plane,
    check_weights,
    generator,
)
from nglab.algorithms._labels import canonical_numbers, cluster_means
from nglab.algorithms._neighbors import bridges, check_adjacency, delaunay, symmetric
from nglab.algorithms.regions._annealing import SizePenalty
from nglab.algorithms.regions._areas import Areas
from nglab.algorithms.regions._search import cut_tree, find_regions
from nglab.arrays import Floats, Ints

_SMALL = 0.1  # With min_size="auto", a region below this share of the average size is small,
_SMALL_WEIGHT = 0.1  # and must explain up to this share of the variance, over k, to stay so.
_BINDING = 1e15  # A penalty per row that no gain in variance or smoothness outweighs.
_ROUNDING = 1 - 1e-12  # Sums of fractional sizes may miss a bound by rounding alone.
_SHAPE_ALONE = 10.0  # The smoothness where no feature varies, and only borders are left to weigh.
_CACHED = 50_000  # Rows up to which a map fits the processor's cache, in whatever order.


@dataclass(eq=False, repr=False)
class Regions(Clusterer):
    """Exactly `n_regions` connected regions, as homogeneous as the search can make them.

    It maximizes `explained variance + smoothness * neighbor agreement`. Neighboring rows merge
    into ever larger areas by Ward's rule. Then, from the largest areas down to single rows,
    simulated annealing hands areas across the borders, never cutting a region in two.

    Parameters
    ----------
    n_regions : The number of regions.
    min_size : The least that a region holds: of rows, or of the `sizes` given to `fit`. "auto"
        sets no limit, but avoids regions below a tenth of the average where that costs little.
    smoothness : The weight of short borders. 0 allows ragged regions; at 10, little else counts.
        "auto" is 0.5, or 2 with a balance.
    balance : If given, every region's size lies within this share of the mean size: 0.02 allows
        2% more or less. `fit` raises a ValueError if it finds no such regions.

    Attributes
    ----------
    labels_, cluster_centers_ : Each row's region, and each region's mean.
    sizes_ : Each region's sum of `sizes`, or else its number of rows.
    size_name_ : What `sizes_` counts: "rows", or the name of a Series given as `sizes`, or "size".
    bridges_ : The pairs of rows that were made neighbors, so that islands and gaps connect.
    adjacency_ : The neighbors, bridges included, under which each region is connected.

    >>> street = [[0, 0], [1, 0], [2, 0], [3, 0], [4, 0]]
    >>> Regions(3, random_state=0).fit([[1], [1.1], [9], [9.1], [1]], coords=street).labels_
    array([0, 0, 1, 1, 2])
    >>> equal = Regions(2, balance=0.1, random_state=0)
    >>> equal.fit(np.empty((5, 0)), coords=street, sizes=[1, 1, 1, 1, 4]).labels_
    array([0, 0, 0, 0, 1])
    """

    n_regions: int = 8
    min_size: float | str = "auto"
    smoothness: float | str = "auto"
    random_state: Seed = None
    balance: float | None = None

    def fit(
        self,
        X: ArrayLike,
        y: None = None,
        *,
        coords: Any = None,
        adjacency: Any = None,
        sizes: ArrayLike | None = None,
    ) -> Self:
        """Divide the rows into regions.

        `adjacency` is nonzero for neighbors; without it, they come from the Delaunay triangles of
        `coords`. Without `coords`, nothing is bridged. `sizes`, such as population, are what
        `min_size` and `balance` count; they do not weight the variance. With a `balance`, `X` may
        be constant or have no columns, and the regions are then as compact as they can be made.
        """
        balanced = self.balance is not None
        if featureless := balanced and np.shape(X)[1:] == (0,):
            X = np.zeros((np.shape(X)[0], 1))
        X = self._fit_input(X)
        n = len(X)
        # A balance divides rows that are alike, too, so each row counts as distinct.
        k = check_cluster_count(self.n_regions, "n_regions", np.c_[:n] if balanced else X)
        smoothness = self.border_weight()
        if not (varies := np.ptp(X, axis=0) > 0).any():
            smoothness = _SHAPE_ALONE
        weights = check_weights(sizes, "sizes", n)
        penalty = self._size_penalty(k, weights, smoothness)
        if coords is not None or adjacency is None:
            coords = check_plane(coords, n)
        pairs = check_adjacency(delaunay(coords) if adjacency is None else adjacency, n)
        self.bridges_ = pairs[:0] if coords is None else bridges(pairs, coords)
        self.adjacency_ = linked = symmetric(np.concatenate([pairs, self.bridges_]), n)
        if (parts := connected_components(linked)[0]) > k:
            raise ValueError(
                f"adjacency falls into {parts} separate parts, more than n_regions={k}. "
                "Pass coords= as well, so that they can be bridged."
            )

        # In these units the sum of squares is n, and all borders together cost n * smoothness.
        scaled = (X - X.mean(axis=0)) * varies  # A constant's mean can be off by rounding.
        scaled /= np.sqrt(scaled.var(axis=0).sum()) or 1.0
        borders = np.full(linked.nnz, 2 * n * smoothness / max(linked.nnz, 1))
        indptr, neighbors = linked.indptr.astype(np.intp), linked.indices.astype(np.intp)
        areas = Areas(scaled, np.ones(n), weights, indptr, neighbors, borders)
        place = np.arange(n)
        if n > _CACHED:  # With neighbors near each other in memory, it takes half the time.
            place = reverse_cuthill_mckee(linked, symmetric_mode=True).argsort()
            areas = areas.joined(place)
        groups = self._search(areas, k, penalty)[place]
        self.labels_ = canonical_numbers(groups)[groups]
        self.cluster_centers_ = cluster_means(X[:, :0] if featureless else X, self.labels_)
        self.sizes_ = np.bincount(self.labels_, weights)
        self.size_name_ = "rows" if sizes is None else str(getattr(sizes, "name", None) or "size")
        return self

    def border_weight(self) -> float:
        """`smoothness` as a number. A balance needs more, as regions reach far to fill up."""
        usual = 0.5 if self.balance is None else 2.0
        return usual if self.smoothness == "auto" else check_number(self.smoothness, "smoothness")

    def _search(self, areas: Areas, k: int, penalty: SizePenalty) -> Ints:
        """Regions within the bounds. If the search misses them, it starts again from a cut tree."""

        def miss(groups: Ints) -> float:
            return float(penalty.costs(areas.joined(groups).sizes).max())

        rng = generator(self.random_state)
        groups = find_regions(areas, k, penalty, rng)
        if (self.min_size == "auto" and not penalty.balanced) or not miss(groups):
            return groups
        if (start := cut_tree(areas, k, penalty.least, rng)) is not None or penalty.balanced:
            groups = min(groups, find_regions(areas, k, penalty, rng, start), key=miss)
        if miss(groups):
            raise ValueError(self._refusal(areas, areas.joined(groups).sizes))
        return groups

    def _size_penalty(self, k: int, sizes: Floats, smoothness: float) -> SizePenalty:
        """A binding penalty for a balance or a stated minimum, and else a mild one."""
        total, auto = float(sizes.sum()), self.min_size == "auto"
        mean, small, most = total / k, _SMALL * total / k, np.inf
        if auto and self.balance is None:
            return SizePenalty(small, most, small or 1.0, _SMALL_WEIGHT * len(sizes) / k)
        least = 0.0 if auto else check_number(self.min_size, "min_size")
        if k * least * _ROUNDING > total:
            raise ValueError(
                f"{k} regions of min_size={least:,.10g} need {k * least:,.10g} in all, but the "
                f"rows add up to {total:,.10g}. Lower min_size, or ask for fewer regions."
            )
        if self.balance is not None:
            if (share := check_number(self.balance, "balance")) >= 1:
                raise ValueError(f"balance must be below 1, such as 0.02 for 2%, not {share:g}.")
            if not total:
                raise ValueError("All sizes are 0, so there is nothing to balance.")
            least, most = max(least, (1 - share) * mean), (1 + share) * mean
        least, weight = least * _ROUNDING, _BINDING * len(sizes) * (1 + smoothness)
        return SizePenalty(least, most / _ROUNDING, least or 1.0, weight)

    def _refusal(self, areas: Areas, reached: Floats) -> str:
        """Why there are no regions, given the sizes of the best that were found."""
        k, mean = len(reached), reached.mean()
        if self.balance is None or np.abs(reached / mean - 1).max() <= self.balance:
            return (
                f"The search found no {k} connected regions of min_size={self.min_size:,.10g}: at "
                f"best, the smallest had {reached.min():,.10g}. "
                "Lower min_size, or ask for fewer regions."
            )
        reason = "The rows may be too large, or too sparsely linked, to share out so evenly"
        if (largest := areas.sizes.max()) > (1 + self.balance) * mean:
            reason = f"The largest row alone holds {largest:,.10g}"
        elif (parts := connected_components(self.adjacency_)[0]) > 1:
            reason = f"The map falls into {parts} separate parts, which coords= would bridge"
        return (
            f"The search found no {k} connected regions within balance={self.balance:g} of the "
            f"mean size, {mean:,.7g}. {reason}. At best, the regions ranged from "
            f"{reached.min() / mean - 1:+.2%} to {reached.max() / mean - 1:+.2%}. "
            "Raise balance, or ask for fewer regions."
        )
