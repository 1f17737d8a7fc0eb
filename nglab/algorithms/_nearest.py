"""Exact nearest-neighbor searches: from rows to centers, and from rows to other rows."""

import numpy as np

from nglab.algorithms._base import read_only
from nglab.algorithms.kernels.tiles import TILE, measure_all, padded, rank_two, search_boxes
from nglab.arrays import Floats, Ints, Mask
from nglab.threads import checkpoint, thread_map

_PIECE = 20_000_000  # Multiplications that are worth handing to a thread: about a millisecond.


def row_pieces(n_rows: int, n_points: int, n_features: int) -> list[slice]:
    """Runs of whole tiles, each long enough for a thread and short enough for an interrupt."""
    work_per_row = (n_points + 16) * (n_features + 4)  # Loading and ranking count too.
    size = TILE * max(1, _PIECE // (TILE * work_per_row))
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def nearest_two(X: Floats, centers: Floats) -> tuple[Ints, Ints, Floats]:
    """Each row's nearest center, its second nearest, and the squared distance to the nearest.

    Ties go to the lower index. With one center, the second is the first.

    >>> nearest_two(np.array([[0.0], [4.0]]), np.array([[1.0], [-1.0], [2.0]]))
    (array([0, 2]), array([1, 0]), array([1., 4.]))
    """
    X = read_only(np.ascontiguousarray(X, np.float64))
    which, squared = nearest_two_of_rows(X, np.arange(len(X)), padded(centers), len(centers))
    return which[:, 0].copy(), which[:, 1].copy(), squared[:, 0].copy()


def nearest_two_of_rows(
    X: Floats, rows: Ints, points: Floats, n_points: int, share_done: float | None = None
) -> tuple[Ints, Floats]:
    """The two nearest of the `padded` points to each listed row, and their squared distances."""
    which, squared = np.empty((len(rows), 2), np.intp), np.empty((len(rows), 2))

    def rank(piece: slice) -> None:
        rank_two(X, rows[piece], points, n_points, which[piece], squared[piece])

    pieces = row_pieces(len(rows), n_points, X.shape[1])
    if len(pieces) > 1:
        thread_map(rank, pieces, share_done)
    else:
        rank_two(X, rows, points, n_points, which, squared)
    return which, squared


def squared_distances(tiles: Floats, n_rows: int, centers: Floats) -> Floats:
    """(centers, rows) for `tiled` rows, on the calling thread."""
    squared = np.empty((len(centers), n_rows))
    measure_all(tiles, padded(centers), squared)
    return squared


def sum_of_squares(X: Floats) -> float:
    """The sum of the rows' squared distances to their mean."""
    # Rounding in the mean must not make identical rows look spread out.
    if (X[0] == X[-1]).all() and (X[0] == X).all():
        return 0.0
    return float(nearest_two(X, np.einsum("ij->j", X)[None] / len(X))[2].sum())


class Boxes:
    """The rows of `X`, sorted into boxes of TILE rows that lie close together.

    It finds a row's nearest other rows, where some are ruled out: for the spanning tree a row's own
    component, and for the nearest-neighbor method all later rows. Library trees cannot rule rows
    out, and with many features they are slower than measuring by tiles.
    """

    def __init__(self, X: Floats) -> None:
        self._X = X
        self._order = _kd_order(X)
        self._points = padded(X[self._order])
        self._boxes = np.ascontiguousarray(_ranges(self._points[: len(X)]).T)

    def nearest(
        self, asking: Mask, count: int, keys: Ints, barred: Ints
    ) -> tuple[Ints, Ints, Floats]:
        """The rows marked in `asking`, the `count` rows nearest to each, and squared distances.

        Row i passes over every row whose key lies from `barred[i, 0]` to `barred[i, 1]`. Ties go
        to the lower row. A list that runs short is filled with the row itself, at infinity.
        """
        rows = self._order[asking[self._order]]
        keys, barred = keys[self._order], barred[rows]
        index = self._points, self._order, keys, self._boxes, _ranges(keys)
        which, squared = np.repeat(rows[:, None], count, 1), np.full((len(rows), count), np.inf)

        def search(piece: slice) -> None:
            for start in range(piece.start, piece.stop, TILE):
                tile = slice(start, start + TILE)
                search_boxes(self._X, rows[tile], *index, barred[tile], which[tile], squared[tile])

        thread_map(search, row_pieces(len(rows), *self._X.shape))
        return rows, which, squared


def _ranges(values: np.ndarray) -> np.ndarray:
    """The lowest and highest value of each box, along a new last axis."""
    starts = np.arange(0, len(values), TILE)
    return np.stack([end.reduceat(values, starts) for end in (np.minimum, np.maximum)], axis=-1)


def _kd_order(X: Floats) -> Ints:
    """Halve the rows along their widest feature, again and again, always between whole tiles."""
    order = np.arange(len(X))
    parts = [order]
    while parts:
        checkpoint(0.0)
        if len(rows := parts.pop()) > TILE:
            widest = X[rows[:: len(rows) // TILE]].var(axis=0).argmax()
            half = -(-len(rows) // TILE) // 2 * TILE
            rows[:] = rows[np.argpartition(X[rows, widest], half)]
            parts += [rows[:half], rows[half:]]
    return order
