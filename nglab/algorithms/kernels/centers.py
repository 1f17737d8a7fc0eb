"""Kernels that relate rows to cluster centers: the steps of k-means."""

import numpy as np

from nglab.algorithms.kernels.jit import kernel
from nglab.arrays import Floats, Ints


@kernel
def distances_to(X: Floats, centers: Floats, chosen: Ints) -> Floats:
    """Each row's distance to the center that is `chosen` for it."""
    distances = np.empty(len(X))
    for row in range(len(X)):
        center, squared = np.uintp(chosen[row]), 0.0
        for f in range(X.shape[1]):
            squared += (X[row, f] - centers[center, f]) ** 2
        distances[row] = np.sqrt(squared)
    return distances


@kernel
def lloyd_step(
    X: Floats,
    weights: Floats,
    rows: Ints,
    which: Ints,
    squared: Floats,
    labels: Ints,
    margins: Floats,
    sums: Floats,
    sizes: Floats,
    centers: Floats,
) -> tuple[int, float]:
    """One of Lloyd's iterations: reassign the rows just measured, and move each center to its mean.

    `which` and `squared` hold the two nearest centers of the first rows in `rows`, and their
    squared distances. The step departs from the textbook in two ways, which save passes over `X`:

    - Each cluster's `sums` and `sizes` are running totals, changed only by rows that switch. A row
      counts in them by its weight, which is above 0.
    - A row's margin is how much nearer its center is than any other. Until the centers' moves have
      used it up, the row cannot switch and need not be measured (Hamerly 2010). The rows whose
      margin is used up are stale, and are listed at the start of `rows` for the next step.

    Returns the number of stale rows and the sum of the centers' squared moves. The number is -1,
    and no center has moved, if a cluster is empty or its running sum has lost its precision.
    """
    k, d = sums.shape
    distances = squared  # Two for each row. In a loop of their own, the roots are vectorized.
    for i in range(len(squared)):
        distances[i] = np.sqrt(squared[i])
    for i in range(len(which)):
        row, new = rows[i], which[i, 0]
        old = labels[row]
        margins[row] = distances[2 * i + 1] - distances[2 * i]
        if new != old:
            labels[row], weight = new, weights[row]
            sizes[new] += weight
            for f in range(d):
                sums[new, f] += weight * X[row, f]
            if old >= 0:
                sizes[old] -= weight
                taken, left = 0.0, 0.0
                for f in range(d):
                    sums[old, f] -= weight * X[row, f]
                    taken, left = taken + abs(X[row, f]), left + abs(sums[old, f])
                # So large or so heavy a row had rounded the other rows' digits away.
                if weight * taken > 1e6 * left or weight > 1e6 * sizes[old]:
                    return -1, np.inf

    moves = np.zeros(k)
    moved, largest, second = 0.0, 0.0, 0.0
    for c in range(k):
        if sizes[c] == 0:
            return -1, np.inf
    for c in range(k):
        move = 0.0
        for f in range(d):
            mean = sums[c, f] / sizes[c]
            move += (mean - centers[c, f]) * (mean - centers[c, f])
            centers[c, f] = mean
        moved += move
        moves[c] = np.sqrt(move)
        largest, second = max(largest, moves[c]), max(second, min(largest, moves[c]))
    for c in range(k):  # At worst a row's center moved away, and the fastest other one toward it.
        moves[c] += second if moves[c] == largest else largest

    n_stale = 0
    for row in range(len(X)):
        margin = margins[row] - moves[np.uintp(labels[row])]
        margins[row], rows[np.uintp(n_stale)] = margin, row
        n_stale += margin <= 0.0
    return n_stale, moved
