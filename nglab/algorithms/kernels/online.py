"""Kernels that show a network one row at a time. Start at `train_gas`: the others follow its plan.

Throughout, there are m neurons and d features. `X` and `coords` hold the rows' features and
locations, and `weights` and `positions` the neurons'. In a model without geography, `coords` and
`positions` have no columns, and the work on them falls away. Distances are squared, which keeps
their order. A neuron's *pull* is the share of the way to the row that it moves.

Indices are cast to `np.uintp` in inner loops, which spares numba's test for a negative index.
"""

import numpy as np
from numpy.typing import NDArray

from nglab.algorithms.kernels.jit import aligned_zeros, helper, hot_helper, kernel
from nglab.arrays import Floats, Ints, Mask

Keys = NDArray[np.float32]
Ranks = NDArray[np.int32]

BLOCK = 32
AHEAD = 64  # The steps whose rows are fetched together.
NEGLIGIBLE = 1e-16  # A smaller share of the winner's move is lost in rounding.
EXCLUDED = 1e308  # Behind every real distance, but ahead of neurons that are already ranked.


@helper
def _pack(weights: Floats) -> Floats:
    """A copy of the weights, laid out so that the processor can move several neurons at once.

    Each block holds BLOCK neurons feature by feature: a line with all their first features, a line
    with their second, and so on. Lines of zeros round the features up to a multiple of three. The
    fixed length of a line lets the compiler see that lines never overlap, and so vectorize.
    """
    m, d = weights.shape
    shape = -(-m // BLOCK), (d + -d % 3) * BLOCK
    blocks = aligned_zeros(shape[0] * shape[1]).reshape(shape)
    for f in range(d):
        for j in range(m):
            blocks[j // BLOCK, f * BLOCK + j % BLOCK] = weights[j, f]
    return blocks


@helper
def _unpack(blocks: Floats, weights: Floats) -> None:
    """Copy packed blocks back into `weights`."""
    for f in range(weights.shape[1]):
        for j in range(len(weights)):
            weights[j, f] = blocks[j // BLOCK, f * BLOCK + j % BLOCK]


@hot_helper
def _fetch(X: Floats, rows: Ints, scratch: Floats) -> None:
    """Bring the rows into the processor's cache, by reading one value from each 64 bytes of them.

    Steps show the rows in random order, so each would wait for memory. Asked for many rows at once,
    memory fetches them side by side. The sum is stored only so that the compiler keeps the reads.
    """
    total = 0.0
    for f in range(0, X.shape[1] + 7, 8):
        for row in rows:
            total += X[np.uintp(row), np.uintp(min(f, X.shape[1] - 1))]
    scratch[0] = total


@hot_helper
def move_and_measure(
    blocks: Floats, pulls: Floats, X: Floats, rows: Ints, t: int, distances: Floats
) -> None:
    """Move each neuron by its pull toward the row of step t - 1, then measure it for step t.

    In NumPy, on unpacked weights:

        weights += pulls[:, None] * (X[rows[t - 1]] - weights)
        distances[:] = ((X[rows[t]] - weights) ** 2).sum(axis=1)

    `t` runs from 0 to `len(rows)`. A step that does not exist takes the row of its neighbor.

    The innermost loop runs across neurons, and is unrolled over three features, so that a pull and
    a distance are loaded once for all three. Of those features, (a, b, c) are the neuron's,
    (p, q, r) the previous row's, and (x, y, z) the new row's.
    """
    m, d, line = len(distances), X.shape[1], np.uintp(BLOCK)
    if d == 0:
        return
    if t % AHEAD == 0:
        _fetch(X, rows[t : t + AHEAD], distances)
    previous, row = rows[max(t - 1, 0)], rows[min(t, len(rows) - 1)]
    distances.fill(0.0)
    for block in range(len(blocks)):
        w, first = blocks[block], block * BLOCK
        for three in range(len(w) // (3 * BLOCK)):  # Features past the last one are zero.
            f = 3 * three
            p, x = X[previous, f], X[row, f]
            q, y = (X[previous, f + 1], X[row, f + 1]) if f + 1 < d else (0.0, 0.0)
            r, z = (X[previous, f + 2], X[row, f + 2]) if f + 2 < d else (0.0, 0.0)
            for place in range(min(BLOCK, m - first)):
                i, j = np.uintp(f * BLOCK + place), np.uintp(first + place)
                a, b, c = w[i], w[i + line], w[i + line + line]
                a, b, c = a + pulls[j] * (p - a), b + pulls[j] * (q - b), c + pulls[j] * (r - c)
                w[i], w[i + line], w[i + line + line] = a, b, c
                distances[j] += (x - a) * (x - a) + (y - b) * (y - b) + (z - c) * (z - c)


@hot_helper
def smallest(values: Floats) -> int:
    """The index of the first smallest value."""
    best, least = 0, values[0]
    for j in range(len(values)):
        if values[j] < least:
            best, least = j, values[j]
    return best


@helper
def _buffers(m: int) -> tuple[Floats, Floats, Floats, Ints, Keys, Ranks]:
    """Room for `distances`, `geo_distances`, `pulls`, `ranking`, `keys` and `ranks`.

    All but `ranking` are padded to whole vectors, since a leftover neuron costs as much as a vector
    of them. The spare neurons are measured, but never ranked or pulled.
    """
    n, size = m + -m % 4, m + -m % 8
    keys, ranks = np.full(size, np.inf, np.float32), np.empty(size, np.int32)
    return aligned_zeros(n), aligned_zeros(n), aligned_zeros(n), np.empty(m, np.intp), keys, ranks


@hot_helper
def _rank_of(values: Floats, count: int, j: int) -> int:
    """Where value j stands among the first `count`, in rising order. Ties go to the lower index."""
    place, own = 0, values[j]
    for i in range(count):
        place += values[i] <= own if i < j else values[i] < own
    return place


@hot_helper
def nearest_first(distances: Floats, count: int, ranking: Ints, keys: Keys, ranks: Ranks) -> None:
    """Put the `count` nearest neurons at the start of `ranking`, as a stable argsort would.

    `distances` may be overwritten. `keys` and `ranks` are scratch space.
    """
    m = len(distances)
    if count <= 2 + m // 32:  # Few are wanted: pick them one by one.
        for r in range(count):
            ranking[r] = smallest(distances)
            distances[ranking[r]] = np.inf
        return
    # A neuron's rank is the number of nearer ones. Counting them beats sorting, because it has no
    # branch to mispredict, and the processor compares many single-precision keys at once.
    for j in range(m):
        keys[j], ranks[j] = distances[j], 0
    for group in range(len(keys) // 8):
        k = keys[8 * group :]
        others = k[0], k[1], k[2], k[3], k[4], k[5], k[6], k[7]
        for j in range(len(keys)):
            nearer = ranks[j]
            for i in range(8):
                nearer = np.int32(nearer + (others[i] < keys[j]))
            ranks[j] = nearer
    for j in range(m):
        ranking[np.uintp(ranks[j])] = j
    if ranks[:m].sum() < m * (m - 1) // 2:  # Two keys were equal: settle it in full precision.
        for j in range(m):
            ranking[_rank_of(distances, m, j)] = j


@hot_helper
def rank(
    distances: Floats, geo_distances: Floats, n_near: int, candidates: Mask, count: int,
    ranking: Ints, keys: Keys, ranks: Ranks,
) -> None:  # fmt: skip
    """Put a row's `count` top-ranked neurons at the start of `ranking`.

    This is all that tells the spatial methods from the plain ones. NG and the SOM rank by
    `distances`, in attributes. CNG ranks by `geo_distances`, and reorders the first `n_near` by
    attributes. GeoSOM ranks by attributes among the `candidates` of the geographically nearest
    unit. Both arrays of distances may be overwritten.
    """
    distances, geo_distances = distances[: len(ranking)], geo_distances[: len(ranking)]
    if len(candidates):  # GeoSOM: only units near the geographically closest one compete.
        closest = smallest(geo_distances)
        for j in range(len(distances)):
            distances[j] = distances[j] if candidates[closest, j] else EXCLUDED
    if not n_near:
        nearest_first(distances, count, ranking, keys, ranks)
        return
    nearest_first(geo_distances, max(count, n_near), ranking, keys, ranks)
    # CNG: the closest few are sorted again, by attributes, in two arrays that are free by now.
    shortlist, listed_distances = ranks, geo_distances
    for r in range(n_near):
        shortlist[r], listed_distances[r] = ranking[r], distances[np.uintp(ranking[r])]
    for r in range(n_near):
        ranking[np.uintp(_rank_of(listed_distances, n_near, r))] = shortlist[r]


@kernel
def rank_neurons(
    X: Floats, coords: Floats, weights: Floats, positions: Floats, n_near: int, candidates: Mask,
    out: Ints,
) -> None:  # fmt: skip
    """Fill each row of `out` with the top-ranked neurons for that row of `X`."""
    distances, geo_distances, no_pulls, ranking, keys, ranks = _buffers(len(weights))
    w, p, rows = _pack(weights), _pack(positions), np.arange(len(X))
    for row in range(len(X)):
        move_and_measure(w, no_pulls, X, rows, row, distances)
        move_and_measure(p, no_pulls, coords, rows, row, geo_distances)
        rank(distances, geo_distances, n_near, candidates, out.shape[1], ranking, keys, ranks)
        for r in range(out.shape[1]):
            out[row, r] = ranking[r]


@kernel
def train_gas(
    X: Floats, coords: Floats, weights: Floats, positions: Floats, n_near: int, candidates: Mask,
    rows: Ints, rates: Floats, widths: Floats,
) -> None:  # fmt: skip
    """Neural Gas: take one step for each of `rows`, and update `weights` and `positions` in place.

    Notebook 04 writes step t, with its rate ε and width λ, as

        ranks = np.linalg.norm(weights - x, axis=1).argsort().argsort()
        weights += ε * np.exp(-ranks / λ)[:, None] * (x - weights)

    This kernel gives the same weights up to rounding. For speed, it departs in five ways:

    1. **The move is delayed by a step.** Moving and measuring each pass over all the weights. So a
       step only notes its `pulls`, and the next step applies them in the pass that measures its own
       row. The first pass has no pulls yet, and one more pass at the end applies the last ones.
    2. **A running product stands for `exp`.** exp(-r / λ) is exp(-1 / λ) to the power r, so each
       rank costs one multiplication by that `falloff`. Working it out after the ranking lets the
       processor do both at once.
    3. **Negligible pulls are skipped.** From rank -λ log(NEGLIGIBLE) on, a pull is less than
       NEGLIGIBLE times the winner's. Only the `n_moved` neurons before that need ranking, which
       late in training is one or a few.
    4. **Nothing is sorted.** `nearest_first` picks a few neurons one by one, or else counts for
       each neuron how many are nearer. That takes more comparisons than a sort, but no branches.
    5. **The weights are transposed and the loop is unrolled**, so that one instruction handles
       several neurons. See `_pack` and `move_and_measure`.
    """
    m, w, p = len(weights), _pack(weights), _pack(positions)
    distances, geo_distances, pulls, ranking, keys, ranks = _buffers(m)
    for t in range(len(rows) + 1):
        # Finish step t - 1, and measure the distances for step t.
        move_and_measure(w, pulls, X, rows, t, distances)
        move_and_measure(p, pulls, coords, rows, t, geo_distances)
        if t == len(rows):
            break
        n_moved = int(min(m, 1 - widths[t] * np.log(NEGLIGIBLE)))
        rank(distances, geo_distances, n_near, candidates, n_moved, ranking, keys, ranks)
        pulls.fill(0.0)
        pull, falloff = rates[t], np.exp(-1 / widths[t])
        for r in range(n_moved):
            pulls[np.uintp(ranking[r])] = pull  # ε * exp(-r / λ)
            pull *= falloff
    _unpack(w, weights)
    _unpack(p, positions)


@hot_helper
def _gaussian(first: float, heights: Floats) -> None:
    """Fill `heights` with a Gaussian at 0, 1, 2, ... cells, given its height at one cell.

    The height at i is `first ** (i * i)`. From one square to the next the exponent grows by the
    next odd number, so two running products stand for `exp`.
    """
    height, factor = 1.0, first
    for i in range(len(heights)):
        heights[i] = height
        height *= factor
        factor *= first * first
        if height < NEGLIGIBLE:
            height = factor = 0.0


@kernel
def train_map(
    X: Floats, coords: Floats, weights: Floats, positions: Floats, n_near: int, candidates: Mask,
    rows: Ints, rates: Floats, falloffs: Floats, cells: Ints,
) -> None:  # fmt: skip
    """The online SOM: pull each unit by `rates[t] * exp(-g**2 / (2 * width**2))`.

    g is the unit's distance to the winner on the grid, where `cells` holds each unit's x and y. The
    Gaussian is a product of one along x and one along y, so a step fills two short tables and calls
    no `exp`. `falloffs[t]` holds their two heights one cell away. Moves are delayed by a step, as
    in `train_gas`.
    """
    m, w, p = len(weights), _pack(weights), _pack(positions)
    distances, geo_distances, pulls, ranking, keys, ranks = _buffers(m)
    across, down = np.empty(cells[0].max() + 1), np.empty(cells[1].max() + 1)
    for t in range(len(rows) + 1):
        move_and_measure(w, pulls, X, rows, t, distances)
        move_and_measure(p, pulls, coords, rows, t, geo_distances)
        if t == len(rows):
            break
        rank(distances, geo_distances, n_near, candidates, 1, ranking, keys, ranks)
        _gaussian(falloffs[t, 0], across)
        _gaussian(falloffs[t, 1], down)
        x, y, rate = cells[0, ranking[0]], cells[1, ranking[0]], rates[t]
        for j in range(m):
            dx, dy = np.uintp(abs(cells[0, j] - x)), np.uintp(abs(cells[1, j] - y))
            pulls[j] = rate * across[dx] * down[dy]
    _unpack(w, weights)
    _unpack(p, positions)


@kernel
def rank_candidates(X: Floats, weights: Floats, candidates: Mask, out: Ints) -> None:
    """`rank_neurons` for a GeoSOM's two best units. It measures only the few that compete.

    Both columns of `out` start as the unit that is closest to the row on the map.
    """
    for row in range(len(X)):
        competes, best, second = candidates[out[row, 0]], np.inf, np.inf
        for j in range(len(weights)):
            if competes[j]:
                distance = 0.0
                for f in range(X.shape[1]):
                    distance += (X[row, f] - weights[j, f]) ** 2
                if distance < best:
                    out[row, 0], out[row, 1] = j, out[row, 0]
                    best, second = distance, best
                elif distance < second:
                    out[row, 1], second = j, distance


@kernel
def train_layer(
    X: Floats, weights: Floats, shares: Floats, conscience: float, memory: float,
    rows: Ints, rates: Floats,
) -> None:  # fmt: skip
    """The competitive layer: pull only the neuron with the least `distance - conscience / share`.

    `shares` holds each neuron's running share of wins, of which a step keeps the fraction `memory`.
    It is updated in place, like `weights`. Moves are delayed by a step, as in `train_gas`.
    """
    m = len(weights)
    scores, pulls, w = aligned_zeros(m), aligned_zeros(m), _pack(weights)
    for t in range(len(rows) + 1):
        move_and_measure(w, pulls, X, rows, t, scores)
        if t == len(rows):
            break
        for j in range(m):
            scores[j] = np.sqrt(scores[j]) - conscience / shares[j]
            shares[j] = max(memory * shares[j], NEGLIGIBLE)
            pulls[j] = 0.0
        winner = smallest(scores)
        shares[winner] += 1 - memory
        pulls[winner] = rates[t]
    _unpack(w, weights)
