"""Silhouettes, in memory that is linear in the rows."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from nglab.algorithms._base import Seed, check_count, check_labels, check_matrix, generator
from nglab.algorithms._nearest import row_pieces
from nglab.algorithms.kernels.tiles import TILE, padded, silhouettes_from, sum_distances
from nglab.arrays import Floats, Ints, Mask
from nglab.threads import thread_map

_BATCH = 32  # The tiles whose sums for earlier rows are held at once.


def silhouette_samples(X: ArrayLike, labels: ArrayLike) -> Floats:
    """Each row's exact silhouette, (b - a) / max(a, b) (Rousseeuw 1987).

    a is the row's mean Euclidean distance to the other rows of its cluster, and b the lowest mean
    distance to the rows of another cluster. A row alone in its cluster scores 0.

    >>> silhouette_samples([[0.0], [1.0], [5.0]], ["low", "low", "high"])
    array([0.8 , 0.75, 0.  ])
    """
    values = silhouettes(X, [labels])[0]
    if np.isnan(values[0]):
        raise ValueError("The silhouette is undefined: labels must hold at least two clusters.")
    return values


def silhouettes(
    X: ArrayLike,
    labelings: Iterable[ArrayLike],
    max_rows: int | None = None,
    random_state: Seed = None,
) -> Floats:
    """`silhouette_samples` for many labelings in one pass, as an array (labelings, rows).

    A labeling with fewer than two clusters gets NaN. With more rows than `max_rows` the values are
    estimates: every row still gets one, but its mean distances are taken to a random sample of
    about `max_rows` rows, stratified by cluster, with at least two from each.

    >>> silhouettes([[0.0], [1.0], [5.0]], [[0, 0, 1], [0, 0, 0]])
    array([[0.8 , 0.75, 0.  ],
           [ nan,  nan,  nan]])
    """
    X = check_matrix(X)
    codes = [check_labels(labels, len(X)) for labels in labelings]
    limit = len(X) if max_rows is None else check_count(max_rows, "max_rows")
    values = np.full((len(codes), len(X)), np.nan)
    defined = [i for i, labels in enumerate(codes) if labels.any()]
    if not defined:
        return values

    # Number the clusters through all labelings. One more, `spare`, takes the rows not sampled.
    bounds = np.cumsum([0, *(codes[i].max() + 1 for i in defined)])
    spare = bounds[-1]
    clusters = np.column_stack([codes[i] for i in defined]) + bounds[:-1]
    sampled = np.ones(clusters.shape, bool)
    if len(X) > limit:
        shuffled = generator(random_state).permutation(len(X))  # Shared, so the samples overlap.
        sampled = np.column_stack([_sample(codes[i], shuffled, limit) for i in defined])
    used = np.flatnonzero(sampled.any(axis=1))
    groups = np.where(sampled, clusters, spare)[used]
    order = np.lexsort(groups.T[::-1])
    used, groups = used[order], groups[order]
    points, counts = padded(X[used]), np.bincount(groups.ravel())
    scores = np.empty(clusters.shape)

    def score(piece: slice) -> None:
        for start in range(piece.start, piece.stop, TILE):
            rows = np.arange(start, min(start + TILE, piece.stop))
            sums = np.zeros((spare + 1, TILE))
            sum_distances(X, rows, points, groups, sums, np.empty(0))
            scores[rows] = silhouettes_from(sums, counts, bounds, clusters[rows], sampled[rows])

    # Symmetry halves the work, but holds all rows' sums at once and needs clusters that fill tiles.
    if len(defined) == 1 and sampled.all() and spare <= min(64, len(X) // (2 * TILE)):
        sums = _sums_by_symmetry(X, used, points, groups)
        scores[used] = silhouettes_from(sums, counts, bounds, groups, sampled)
    else:
        thread_map(score, row_pieces(len(X), len(used), X.shape[1]))
    values[defined] = scores.T
    return values


def _sums_by_symmetry(X: Floats, rows: Ints, points: Floats, groups: Ints) -> Floats:
    """The summed distances from each cluster to each of `rows`, which are also the `points`.

    They are sorted by cluster, the one column of `groups`. A distance serves both its ends, so each
    tile, cut to lie within one cluster, is measured only against itself and the rows before it.
    """
    sums = np.zeros((groups.max() + 1, len(rows)))
    clusters = [np.flatnonzero(groups == cluster) for cluster in range(len(sums))]
    tiles = [tile for own in clusters for tile in np.split(own, range(TILE, len(own), TILE))]

    def measure(tile: Ints) -> tuple[int, Floats]:
        forth, back = np.zeros((len(sums), TILE)), np.empty(tile[0])
        sum_distances(X, rows[tile], points, groups[: tile[-1] + 1], forth, back)
        sums[:, tile] = forth[:, : len(tile)]
        return groups[tile[0], 0], back

    for start in range(0, len(tiles), _BATCH):
        for cluster, back in thread_map(measure, tiles[start : start + _BATCH], start / len(tiles)):
            sums[cluster, : len(back)] += back
    return sums


def _sample(labels: Ints, shuffled: Ints, size: int) -> Mask:
    """Mark each cluster's first rows in `shuffled`: its share of `size`, but never very few."""
    sizes = np.bincount(labels)
    quota = np.maximum(np.ceil(sizes * size / len(labels)), max(2, size // (4 * len(sizes))))
    by_cluster = shuffled[np.argsort(labels[shuffled], kind="stable")]
    place = np.empty(len(labels), np.intp)
    place[by_cluster] = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place < quota[labels]
