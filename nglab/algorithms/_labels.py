"""Groups of rows: their numbers and means, and forming them from a graph or by Ward's method."""

import numpy as np
from scipy.sparse import coo_array, csc_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from nglab.arrays import Floats, Ints


def canonical_numbers(groups: Ints, n_groups: int | None = None) -> Ints:
    """Each group's cluster number: largest first, ties by first row, and -1 for an empty group.

    >>> groups = np.array([2, 0, 0, 3])
    >>> canonical_numbers(groups)[groups]
    array([1, 0, 0, 2])
    """
    sizes = np.bincount(groups, minlength=n_groups or 0)
    first_row = np.full(len(sizes), len(groups))
    np.minimum.at(first_row, groups, np.arange(len(groups)))
    numbers = np.empty(len(sizes), np.intp)
    numbers[np.lexsort((first_row, -sizes))] = np.arange(len(sizes))
    return np.where(sizes > 0, numbers, -1)


def components(edges: Ints, n_rows: int) -> Ints:
    """Each row's connected component under `edges` (pairs, 2), largest first."""
    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), (n_rows, n_rows))
    groups = connected_components(graph, directed=False)[1]
    return canonical_numbers(groups)[groups]


def cluster_means(X: Floats, labels: Ints) -> Floats:
    """The mean row of each cluster, for labels numbered from 0 without gaps."""
    sizes = np.bincount(labels)
    return group_sums(X, labels, len(sizes)) / sizes[:, None]


def weighted_means(points: Floats, sizes: Ints, groups: Ints) -> Floats:
    """The mean of each group, where each point stands for `sizes` rows."""
    sums = group_sums(points * sizes[:, None], groups, groups.max() + 1)
    return sums / np.bincount(groups, sizes)[:, None]


def group_sums(X: Floats, groups: Ints, n_groups: int) -> Floats:
    """The sum of each group's rows, in one pass over `X`."""
    n = len(groups)
    return csc_array((np.ones(n), groups, np.arange(n + 1)), shape=(n_groups, n)) @ X


def ward(
    points: Floats,
    sizes: Ints,
    n_groups: int,
    edges: Ints | None = None,
    savings: Floats | None = None,
) -> Ints:
    """Keep merging the two groups whose union adds least to the sum of squares (Ward 1963).

    Each point stands for `sizes` rows. With `edges`, groups that an edge joins merge first.
    `savings[a, b]` is taken off the cost of the merge that brings points a and b together.

    >>> ward(np.array([[0.0], [1.0], [5.0]]), np.array([1, 1, 1]), 2)
    array([0, 0, 1])
    """
    size, groups = sizes.astype(float), np.arange(len(points))
    costs = cdist(points, points, "sqeuclidean") / (1 / size[:, None] + 1 / size)
    np.fill_diagonal(costs, np.inf)
    joined = np.full(costs.shape, edges is None)
    saved = None if savings is None else savings.copy()
    if edges is not None:
        joined[*edges.T] = joined[*edges.T[::-1]] = True
    # Each group's cheapest merge is looked for again only when that merge is gone.
    partner, cheapest = np.zeros_like(groups), np.empty(len(points))
    stale = groups.copy()
    for _ in range(len(points) - n_groups):
        for _ in range(2):
            net = costs[stale] if saved is None else costs[stale] - saved[stale]
            offers = np.where(joined[stale], net, np.inf)
            partner[stale], cheapest[stale] = offers.argmin(axis=1), offers.min(axis=1)
            if cheapest[a := cheapest.argmin()] < np.inf:
                break
            joined[:], stale = True, np.unique(groups)  # The graph's pieces are used up.
        b = partner[a]
        merged = (size + size[a]) * costs[a] + (size + size[b]) * costs[b] - size * costs[a, b]
        costs[a] = costs[:, a] = merged / (size + size[a] + size[b])  # Lance and Williams (1967).
        costs[b] = costs[:, b] = cheapest[b] = np.inf
        joined[a] = joined[:, a] = joined[a] | joined[b]
        if saved is not None:
            saved[a] = saved[:, a] = saved[a] + saved[b]
        size[a] += size[b]
        groups[groups == b], partner[b] = a, -1
        stale = np.flatnonzero((partner == a) | (partner == b))
    return np.unique(groups, return_inverse=True)[1]


def ward_then_kmeans(points: Floats, sizes: Ints, n_groups: int) -> Ints:
    """Ward's groups, refined by weighted k-means until it settles or would empty a group."""
    groups = ward(points, sizes, n_groups)
    for _ in range(100):
        means = weighted_means(points, sizes, groups)
        moved = cdist(points, means, "sqeuclidean").argmin(axis=1)
        if np.array_equal(moved, groups) or len(np.unique(moved)) < len(means):
            break
        groups = moved
    return groups
