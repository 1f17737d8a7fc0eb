"""Spatial k-means: types of places that also form patches on the map."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from nglab.algorithms import _base, _labels
from nglab.algorithms._nearest import sum_of_squares
from nglab.algorithms._neighbors import check_adjacency, delaunay, symmetric
from nglab.algorithms._potts import Potts
from nglab.algorithms.kmeans import KMeans
from nglab.arrays import Floats, Ints


@dataclass(eq=False, repr=False)
class SpatialKMeans(_base.Clusterer):
    """k-means that also rewards neighbors on the map for being in the same cluster.

    It seeks the highest `explained variance + smoothness * neighbor agreement`, which is k-means
    with a Potts prior on the labels, and a relative of neighborhood EM (Ambroise, Dang and Govaert
    1996). A cluster may have any number of patches. With both dials at 0 the labels are those of
    `KMeans`.

    Parameters
    ----------
    n_clusters : The number of clusters. None ends empty.
    smoothness : The weight of neighbor agreement. The default keeps about nine tenths of k-means'
        explained variance on census data. Well above 1, a few clusters swallow the others.
    location_weight : The coordinates' share of the variance to explain, from 0 to 1. It makes
        clusters compact.
    init, random_state : For `KMeans`, which does the work where smoothness is 0 or no rows are
        neighbors. Otherwise they play no part, and every seed gives the same labels.

    Attributes
    ----------
    labels_ : Each row's cluster.
    cluster_centers_, spatial_centers_ : The centers among the features, and on the map (0
        without `coords`).
    scales_ : The factor for each feature and for the two coordinates, before distances are taken.
    bond_ : The squared distance, so scaled, that one neighbor in the same cluster makes up for.
    pinned_ : 1 for a cluster that would have ended empty, else 0. Its center is a row, which stays
        in it whatever the neighbors are.

    The third house is a little more like those at the far end, but it goes with its neighbors:

    >>> houses, street = [[0], [0], [6], [0], [0], [10], [10], [10]], np.eye(8, k=1)
    >>> SpatialKMeans(2, smoothness=1).fit(houses, adjacency=street).labels_
    array([0, 0, 0, 0, 0, 1, 1, 1])
    """

    n_clusters: int = 8
    smoothness: float = 0.35
    location_weight: float = 0.0
    init: str | ArrayLike = "k-means++"
    random_state: _base.Seed = None

    kept = ("cluster_centers_", "spatial_centers_", "scales_", "bond_", "pinned_")

    def fit(
        self, X: ArrayLike, y: None = None, *, coords: Any = None, adjacency: Any = None
    ) -> Self:
        """Cluster `X`. `adjacency` is a matrix that is nonzero for neighbors; a row may have none.

        Without it, neighbors come from the Delaunay triangles of `coords`. With it, only
        `location_weight` needs `coords`.
        """
        X = self._fit_input(X)
        smoothness = _base.check_number(self.smoothness, "smoothness")
        if (weight := _base.check_number(self.location_weight, "location_weight")) > 1:
            raise ValueError(f"location_weight is a share, and must be at most 1, not {weight:g}.")
        if smoothness and coords is None and adjacency is None:
            raise ValueError("smoothness needs a map: pass adjacency= or coords=, or set it to 0.")
        rows, graph = self._locate(X, coords, adjacency)
        d = X.shape[1]
        total, extent = (sum_of_squares(block) or 1.0 for block in (X, rows[:, d:]))
        self.scales_ = np.sqrt(np.repeat([1 - weight, weight * total / extent], [d, 2]))
        Z, used = self._scaled(rows), self.scales_ > 0
        k = _base.check_cluster_count(self.n_clusters, "n_clusters", Z)
        # All pairs of neighbors together are worth `smoothness` times the sum of squares.
        self.bond_ = 2 * smoothness * sum_of_squares(Z) / (graph.nnz or np.inf)
        potts, centers, pinned = Potts(Z, graph, self.bond_), np.zeros((k, d + 2)), np.zeros(k)
        if self.bond_:
            found = potts.search(k)
        else:
            found = KMeans(k, self.init, 10, random_state=self.random_state).fit(Z).cluster_centers_
        centers[:, used] = np.resize(found, (k, Z.shape[1])) / self.scales_[used]

        while True:  # A pinned cluster is never empty again, so this ends.
            labels = potts.assign(scaled := self._scaled(centers), pinned)
            if not len(empty := np.flatnonzero(np.bincount(labels, minlength=k) == 0)):
                break
            centers[empty] = rows[potts.misfits(labels, scaled, pinned, len(empty))]
            pinned[empty] = 1
        centers[:, ~used] = _labels.cluster_means(rows[:, ~used], labels)
        numbers = _labels.canonical_numbers(labels)
        self.labels_, self.pinned_ = numbers[labels], pinned[numbers.argsort()]
        self.cluster_centers_, self.spatial_centers_ = np.hsplit(centers[numbers.argsort()], [d])
        return self

    def predict(self, X: ArrayLike, coords: Any = None, adjacency: Any = None) -> Ints:
        """Label a map of new rows, which are neighbors only of each other. No center moves.

        `fit` ends with this same step, so its rows on their map get `labels_` again. Without
        `coords` and `adjacency` no row has a neighbor, and each goes to its nearest center.
        """
        rows, graph = self._locate(self._predict_input(X), coords, adjacency)
        centers = self._scaled(np.hstack([self.cluster_centers_, self.spatial_centers_]))
        return Potts(self._scaled(rows), graph, float(self.bond_)).assign(centers, self.pinned_)

    def _locate(self, X: Floats, coords: Any, adjacency: Any) -> tuple[Floats, csr_array]:
        """`X` with two columns for the coordinates, and the graph of neighbors."""
        n, located = len(X), coords is not None or self.location_weight
        coords = _base.check_plane(coords, n) if located else np.zeros((n, 2))
        if adjacency is None:
            adjacency = delaunay(coords) if located and self.smoothness else csr_array((n, n))
        return np.hstack([X, coords]), symmetric(check_adjacency(adjacency, n), n)

    def _scaled(self, rows: Floats) -> Floats:
        """The columns that count, each multiplied by its scale."""
        return np.compress(self.scales_ > 0, rows * self.scales_, axis=1)
