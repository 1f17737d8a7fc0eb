"""The kernels that measure many rows against many points.

A tile holds TILE rows feature by feature, so that each loop runs across rows and the processor
handles several at once. Tiles are flat arrays: with constant offsets the compiler can see that
their lines never overlap. Distances come from differences, not from dot products, so they stay
exact for duplicates and far from the origin.

The points are centers, neurons or other rows. `_measure` is the inner loop of nearly every kernel.
"""

import numpy as np

from nglab.algorithms._base import read_only
from nglab.algorithms.kernels.jit import aligned_zeros, helper, hot_helper, kernel
from nglab.arrays import Floats, Ints, Mask

TILE = 128
POINTS, FEATURES = 4, 3  # What one pass over a tile covers: as much as fits in the registers.


def padded(points: Floats) -> Floats:
    """`points` with zeros added, to fill whole passes."""
    n, d = points.shape
    result = np.zeros((n + -n % POINTS, d + -d % FEATURES))
    result[:n, :d] = points
    return result


@kernel
def _load(X: Floats, rows: Ints, tile: Floats) -> int:
    """Copy as many of the listed rows as fit into the tile, and return that number."""
    count = min(TILE, len(rows))
    # Touch each row's cache lines first. Memory then fetches many at once, which halves the time
    # on tables too large for the cache.
    for i in range(count):
        touched = X[rows[i], -1]
        for f in range(0, X.shape[1], 8):
            touched += X[rows[i], f]
        tile[i] = touched
    for f in range(X.shape[1]):
        line = tile[f * TILE :]
        for i in range(count):
            line[i] = X[np.uintp(rows[i]), f]  # Unsigned: no test for a negative index.
    return count


@hot_helper
def _measure(tile: Floats, points: Floats, p: int, out: Floats) -> None:
    """Squared distances from the tile's rows to points p to p + 3, one line of `out` for each.

    The loop is unrolled over four points (a to d) and three features (x, y, z). Those twelve values
    stay in registers, and each value of the tile is loaded once for all four points. All four
    sums run in one order, so copies of a point are exactly as far from a row.
    """
    out.fill(0.0)
    for step in range(points.shape[1] // FEATURES):
        f = step * FEATURES
        ax, ay, az = points[p, f], points[p, f + 1], points[p, f + 2]
        bx, by, bz = points[p + 1, f], points[p + 1, f + 1], points[p + 1, f + 2]
        cx, cy, cz = points[p + 2, f], points[p + 2, f + 1], points[p + 2, f + 2]
        dx, dy, dz = points[p + 3, f], points[p + 3, f + 1], points[p + 3, f + 2]
        lines = tile[f * TILE :]
        for i in range(TILE):
            x, y, z = lines[i], lines[TILE + i], lines[2 * TILE + i]
            a, b, c, d = i, TILE + i, 2 * TILE + i, 3 * TILE + i
            out[a] = out[a] + (x - ax) * (x - ax) + (y - ay) * (y - ay) + (z - az) * (z - az)
            out[b] = out[b] + (x - bx) * (x - bx) + (y - by) * (y - by) + (z - bz) * (z - bz)
            out[c] = out[c] + (x - cx) * (x - cx) + (y - cy) * (y - cy) + (z - cz) * (z - cz)
            out[d] = out[d] + (x - dx) * (x - dx) + (y - dy) * (y - dy) + (z - dz) * (z - dz)


@kernel
def rank_two(
    X: Floats, rows: Ints, points: Floats, n_points: int, which: Ints, squared: Floats
) -> None:
    """Write each listed row's nearest and second nearest point into `which` and `squared`.

    Both have two columns, and follow the order of the list. `points` is `padded`.
    """
    tile, out = aligned_zeros(points.shape[1] * TILE), aligned_zeros(POINTS * TILE)
    # Indices as floats, so that one mask selects both.
    best, index = aligned_zeros(2 * TILE), aligned_zeros(2 * TILE)
    for start in range(0, len(rows), TILE):
        count = _load(X, rows[start:], tile)
        for i in range(2 * TILE):
            best[i], index[i] = np.inf, 0
        for p in range(n_points):
            if p % POINTS == 0:
                _measure(tile, points, p, out)
            line = out[p % POINTS * TILE :]
            for i in range(TILE):
                new, first, second = line[i], best[i], best[TILE + i]
                winner, runner_up = index[i], index[TILE + i]
                runner_up = p if new < second else runner_up
                index[TILE + i] = winner if new < first else runner_up
                index[i] = p if new < first else winner
                best[TILE + i] = min(second, max(new, first))
                best[i] = min(new, first)
        for i in range(count):
            which[start + i, 0], which[start + i, 1] = index[i], index[TILE + i]
            squared[start + i, 0], squared[start + i, 1] = best[i], best[TILE + i]


def tiled(X: Floats) -> Floats:
    """All rows as (tiles, values), for work that passes over them again and again."""
    n_tiles, n_lines = -(-len(X) // TILE), X.shape[1] + -X.shape[1] % FEATURES
    tiles = aligned_zeros(n_tiles * n_lines * TILE).reshape(n_tiles, -1)
    X, rows = read_only(X), np.arange(len(X))
    for t, tile in enumerate(tiles):
        _load(X, rows[t * TILE :], tile)
    return tiles


@kernel
def measure_all(tiles: Floats, points: Floats, squared: Floats) -> None:
    """Write the squared distance from each point to each `tiled` row into `squared`."""
    out = aligned_zeros(POINTS * TILE)
    for t in range(len(tiles)):
        for p in range(len(squared)):
            if p % POINTS == 0:
                _measure(tiles[t], points, p, out)
            line, target = out[p % POINTS * TILE :], squared[p, t * TILE :]
            for i in range(min(TILE, len(target))):
                target[i] = line[i]


@kernel
def weighted_sums(tiles: Floats, weights: Floats, sums: Floats) -> None:
    """`sums += weights @ X` for `tiled` rows, four lines of `weights` at a time.

    Unlike that of a BLAS product, its rounding cannot depend on the number of threads.
    """
    k, d = sums.shape
    w = aligned_zeros(POINTS * TILE)
    for t in range(len(tiles)):
        for p in range(0, k, POINTS):
            for j in range(min(POINTS, k - p)):
                line, source = w[j * TILE :], weights[p + j, t * TILE :]
                for i in range(min(TILE, len(source))):
                    line[i] = source[i]
            for f in range(d):
                x = tiles[t, f * TILE :]
                a = b = c = e = 0.0
                for i in range(TILE):
                    a, b = a + w[i] * x[i], b + w[TILE + i] * x[i]
                    c, e = c + w[2 * TILE + i] * x[i], e + w[3 * TILE + i] * x[i]
                for j in range(min(POINTS, k - p)):
                    sums[p + j, f] += (a, b, c, e)[j]


@kernel
def sum_distances(
    X: Floats, rows: Ints, points: Floats, groups: Ints, sums: Floats, back: Floats
) -> None:
    """For up to TILE rows, add their distances to point p to the lines `groups[p]` of `sums`.

    A run of points with the same groups is added up first, so sorting them saves time. As far as
    `back` reaches, `back[p]` gets the sum of the point's distances to the rows.
    """
    tile, out = aligned_zeros(points.shape[1] * TILE), aligned_zeros(POINTS * TILE)
    run, count = aligned_zeros(TILE), _load(X, rows, tile)
    for p in range(len(groups)):
        if p % POINTS == 0:
            _measure(tile, points, p, out)
        line = out[p % POINTS * TILE :]
        for i in range(TILE):
            line[i] = np.sqrt(line[i])
            run[i] += line[i]
        if p < len(back):
            back[p] = line[:count].sum()
        ends = p + 1 == len(groups)
        for column in range(groups.shape[1]):
            ends = ends or groups[p, column] != groups[p + 1, column]
        if ends:
            for column in range(groups.shape[1]):
                total = sums[groups[p, column]]
                for i in range(TILE):
                    total[i] += run[i]
            run.fill(0.0)


@kernel
def silhouettes_from(sums: Floats, counts: Ints, bounds: Ints, own: Ints, used: Mask) -> Floats:
    """The silhouettes of rows whose clusters are `own`. Both are (rows, labelings).

    `sums[c, i]` is the sum of row i's distances to the `counts[c]` sampled rows of cluster c.
    Clusters are numbered through all labelings, of which number j has `bounds[j]` up to
    `bounds[j + 1]`. A row that is itself `used` in a sample does not count toward its own mean.
    """
    scores = np.empty(own.shape)
    for i, j in np.ndindex(own.shape):
        others = counts[own[i, j]] - used[i, j]
        a, b = float(sums[own[i, j], i] / others), np.inf
        for c in range(bounds[j], bounds[j + 1]):
            b = min(b, np.inf if c == own[i, j] else sums[c, i] / counts[c])
        scores[i, j] = 0.0 if others == 0 or a == b else (b - a) / max(a, b)
    return scores


@kernel
def search_boxes(
    X: Floats,
    rows: Ints,
    points: Floats,
    ids: Ints,
    keys: Ints,
    boxes: Floats,
    key_ranges: Ints,
    barred: Ints,
    which: Ints,
    squared: Floats,
) -> None:
    """For up to TILE rows, list the nearest points whose key is outside the row's `barred` range.

    `which` gets their ids and `squared` their distances, nearest first and ties by id. Each run of
    TILE points has a box and a range of keys, both as (lowest, highest). Boxes are opened nearest
    first, until the rest are too far to matter.
    """
    tile, out = aligned_zeros(points.shape[1] * TILE), aligned_zeros(POINTS * TILE)
    count = _load(X, rows, tile)
    last = which.shape[1] - 1
    worst, worst_id = aligned_zeros(TILE), np.zeros(TILE, np.intp)  # The end of each row's list.
    low, high = np.zeros(TILE, np.intp), np.zeros(TILE, np.intp)
    all_low, all_high = barred[0, 0], barred[0, 1]
    for i in range(count):
        worst[i], low[i], high[i] = np.inf, barred[i, 0], barred[i, 1]
        all_low, all_high = max(all_low, low[i]), min(all_high, high[i])

    gaps = np.zeros(len(key_ranges))
    for f in range(X.shape[1]):
        least, most = np.inf, -np.inf
        for i in range(count):
            least, most = min(least, tile[f * TILE + i]), max(most, tile[f * TILE + i])
        for box in range(len(gaps)):
            gap = max(0.0, max(boxes[0, f, box] - most, least - boxes[1, f, box]))
            gaps[box] += gap * gap
    for box in range(len(gaps)):
        if all_low <= key_ranges[box, 0] and key_ranges[box, 1] <= all_high:
            gaps[box] = np.inf

    while True:
        box = int(gaps.argmin())
        if gaps[box] == np.inf or gaps[box] > max(worst) * (1 + 1e-12):  # Leave room for rounding.
            return
        gaps[box] = np.inf
        for p in range(box * TILE, min((box + 1) * TILE, len(ids))):
            if p % POINTS == 0:
                _measure(tile, points, p, out)
            line, key, point = out[p % POINTS * TILE :], keys[p], ids[p]
            hits = 0
            for i in range(TILE):  # No branches here, since nearly all points fail this test.
                nearer = (line[i] < worst[i]) | ((line[i] == worst[i]) & (point < worst_id[i]))
                hit = nearer & ((key < low[i]) | (key > high[i]))
                line[i] = line[i] if hit else np.inf
                hits += hit
            if hits:
                for i in range(count):
                    if line[i] < np.inf:
                        _insert(which, squared, i, point, line[i])
                        worst[i], worst_id[i] = squared[i, last], which[i, last]


@helper
def _insert(which: Ints, squared: Floats, i: int, point: int, new: float) -> None:
    """Put a point into sorted list i, whose last entry drops out."""
    j = which.shape[1] - 1
    while j > 0:
        ahead = squared[i, j - 1]
        if ahead < new or (ahead == new and which[i, j - 1] < point):
            break
        squared[i, j], which[i, j] = ahead, which[i, j - 1]
        j -= 1
    squared[i, j], which[i, j] = new, point
