"""Fuzzy c-means: clusters in which each row has a share."""

import math
import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from nglab.algorithms._base import Seed, check_number
from nglab.algorithms._centers import CenterClusterer
from nglab.algorithms._labels import cluster_means
from nglab.algorithms._nearest import nearest_two, row_pieces, squared_distances
from nglab.algorithms.kernels.tiles import TILE, tiled, weighted_sums
from nglab.algorithms.kmeans import KMeans
from nglab.arrays import Floats
from nglab.threads import thread_map

_AUTO = (2.0, 1.7, 1.5, 1.4, 1.3, 1.2, 1.15, 1.1, 1.05, 1.02, 1.01, 1.001)
_COLLAPSED, _SAFE = 0.1, 0.5  # Limits for `_separation`.


@dataclass(eq=False, repr=False)
class FuzzyCMeans(CenterClusterer):
    """Give each row a share in every cluster (Bezdek 1981).

    With fuzziness m, a row's membership of a cluster is proportional to d ** (-2 / (m - 1)), where
    d is its distance to the center. Each center is the mean of all rows, weighted by
    membership ** m. The two steps alternate, starting from the centers of k-means.

    With many features, too much fuzziness pulls centers onto each other, and their labels then
    mean little. A fit warns if a center wins no row, or if two centers are less than a tenth as
    far apart as the means of the rows that they win.

    Parameters
    ----------
    n_clusters : The number of centers.
    fuzziness : Above 1; near 1 is k-means. "auto" steps down from 2 until every two centers stay
        at least half as far apart as the means of their rows.
    max_iter, tol : As for `KMeans`.

    Attributes
    ----------
    memberships_ : (rows, clusters). Each row sums to 1, and its largest is at `labels_`.
    cluster_centers_ : In the same order. Any that win no row come last.
    fuzziness_, collapsed_, n_iter_ : The fuzziness used, and how the fit ended.

    >>> model = FuzzyCMeans(2, random_state=0).fit([[0.0], [1.0], [4.0], [9.0], [10.0]])
    >>> model.memberships_[2].round(2)
    array([0.81, 0.19])
    """

    n_clusters: int = 8
    fuzziness: float | str = "auto"
    max_iter: int = 300
    tol: float = 1e-8
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the centers and memberships of `X`."""
        X = self._fit_input(X)
        k, max_iter, settled = self._limits(X)
        choices: tuple[float, ...] = _AUTO
        if self.fuzziness != "auto":
            choices = (check_number(self.fuzziness, 'fuzziness, unless "auto",', 1, above=True),)

        start = KMeans(k, n_init=2, random_state=self.random_state).fit(X).cluster_centers_
        tiles = tiled(X)
        for m in choices:
            give_up = 0.0 if m == choices[-1] else _SAFE
            centers, self.n_iter_ = _alternate(X, tiles, start, m, max_iter, settled, give_up)
            if (separation := _separation(X, centers)) >= _SAFE:
                break

        self._label(X, centers)
        _, shares = _unscaled_memberships(tiles, len(X), self.cluster_centers_, m)
        self.memberships_ = np.ascontiguousarray((shares / shares.sum(axis=0)).T)
        self.fuzziness_, self.collapsed_ = m, separation < _COLLAPSED
        if self.collapsed_:
            warnings.warn(
                f"Fuzzy c-means collapsed: at fuzziness {m:g}, some of the {k} centers coincide or "
                'win no row. Use a fuzziness nearer to 1, or "auto".',
                stacklevel=2,
            )
        return self


def _alternate(
    X: Floats,
    tiles: Floats,
    centers: Floats,
    m: float,
    max_iter: int,
    settled: float,
    give_up: float,
) -> tuple[Floats, int]:
    """Update memberships and centers in turn; stop early if the separation is below `give_up`."""
    pieces = row_pieces(len(X), *centers.shape)

    def weigh(piece: slice) -> tuple[Floats, Floats]:
        """For one piece of the rows: each center's weighted sum of them, and its total weight."""
        own = tiles[piece.start // TILE : -(-piece.stop // TILE)]
        ratios, weights = _unscaled_memberships(own, piece.stop - piece.start, centers, m)
        # membership ** m = unscaled * ratio / total ** m, which needs one more power a row, not k.
        ratios *= weights.sum(axis=0) ** -m
        weights *= ratios
        sums = np.zeros(centers.shape)
        weighted_sums(own, weights, sums)
        return sums, weights.sum(axis=1, keepdims=True)

    for n_iter in range(1, max_iter + 1):
        parts = thread_map(weigh, pieces, n_iter / max_iter)
        sums, totals = (sum(values) for values in zip(*parts, strict=True))
        # At extreme fuzziness all weights of a center can round to 0. It then stays.
        moved = np.divide(sums, totals, out=centers.copy(), where=totals > 0)
        moves, centers = np.square(moved - centers).sum(), moved
        if moves <= settled or (give_up and n_iter % 10 == 0 and _separation(X, centers) < give_up):
            break
    return centers, n_iter


def _unscaled_memberships(
    tiles: Floats, n_rows: int, centers: Floats, m: float
) -> tuple[Floats, Floats]:
    """Each row's least squared distance over that to each center, and the ratio's power.

    Both are (centers, rows). The ratios are at most 1, so no power overflows. `**` would take most
    of a fit's time, so a small whole power (m = 2, 1.5, 1.2, ...) is multiplied out, and any other
    goes through the logarithm.
    """
    ratios, power = squared_distances(tiles, n_rows, centers), 1 / (m - 1)
    with np.errstate(all="ignore"):  # A row on a center has 0 / 0 there, which fmin turns into 1.
        np.fmin(ratios.min(axis=0) / ratios, 1, out=ratios)
        if power < 21 and math.isclose(power, round(power), rel_tol=1e-14):
            return ratios, np.asarray(math.prod([ratios] * round(power)))
        return ratios, np.exp(power * np.log(ratios))


def _separation(X: Floats, centers: Floats) -> float:
    """The lowest ratio of two centers' distance to that between the means of their rows.

    It is 1 for k-means and falls to 0 in a collapse, whatever the scale or number of features.
    """
    winners = nearest_two(X, centers)[0]
    if not np.bincount(winners, minlength=len(centers)).all():
        return 0.0
    return float((pdist(centers) / pdist(cluster_means(X, winners))).min(initial=1.0))
