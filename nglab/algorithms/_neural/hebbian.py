"""The Hebbian graph of a trained gas, and its communities."""

import numpy as np

from nglab.algorithms._base import distinct_rows
from nglab.algorithms._labels import ward, weighted_means
from nglab.algorithms._nearest import nearest_two
from nglab.algorithms._rounding import repeated_points
from nglab.algorithms.kernels.centers import distances_to
from nglab.arrays import Floats, Ints

_BASE = 2**31  # More than there can be neurons.
_GAP = 3  # In radii. Where two neurons share a continuum, the rows on their border are near 0.


def hebbian_graph(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """The edges, (pairs, 2), and their weights: each row adds 1 between its two best neurons.

    >>> edges, weights = hebbian_graph(np.array([0, 1, 2]), np.array([1, 0, 1]))
    >>> edges.tolist(), weights.tolist()
    ([[0, 1], [1, 2]], [2, 1])
    """
    codes, weights = np.unique(_edge_codes(first, second)[first != second], return_counts=True)
    return np.column_stack(np.divmod(codes, _BASE)), weights


def _edge_codes(first: Ints, second: Ints) -> Ints:
    """One number for each pair of neurons, whichever of the two comes first."""
    return np.minimum(first, second) * _BASE + np.maximum(first, second)


def graph_without_gaps(X: Floats, centers: Floats, first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """The Hebbian graph, less the edges that cross a gap. `centers` has each neuron's mean row.

    A row has a runner-up however far off that is, so a group with one neuron always links to
    another group. An edge crosses a gap if each of its rows is more than `_GAP` radii farther
    from its runner-up than from its winner. The radius is the largest of the two neurons' and the
    rows' spacing. A neuron's only row keeps its edge.
    """
    m, errors = len(centers), distances_to(X, centers, first)
    hits = np.bincount(first, minlength=m)
    radii = np.sqrt(np.bincount(first, errors**2, m) / np.maximum(hits - 1, 1))
    margins = np.where(hits[first] > 1, distances_to(X, centers, second) - errors, 0.0)
    pairs = _edge_codes(first, second)
    kept = np.isin(pairs, pairs[margins <= _GAP * np.maximum(radii[first], radii[second])])
    if not kept.all():  # The spacing takes longer to find, and is seldom needed.
        kept |= np.isin(pairs, pairs[margins <= _GAP * _spacing(X)])
    return hebbian_graph(first[kept], second[kept])


def _spacing(X: Floats) -> float:
    """The median distance from a distinct row to the next, unless each is a group of its own."""
    if repeated_points(X):
        return 0.0
    points = X[distinct_rows(X, len(X))]
    probes = points[:: 1 + len(points) // 200]
    return float(np.median(np.linalg.norm(probes - points[nearest_two(probes, points)[1]], axis=1)))


def group_neurons(
    means: Floats, busy: Ints, hits: Ints, edges: Ints, weights: Ints, count: int | None, seed: int
) -> Ints:
    """The group of each `busy` neuron, whose rows have these `means`: its Louvain community.

    For an exact `count`, the resolution of Louvain's method (Blondel et al. 2008) rises until there
    are enough communities. Then Ward's method merges them, along edges as long as any are left.
    """
    import networkx as nx  # Slow to import, and only this function needs it.

    graph = nx.empty_graph(len(hits))
    graph.add_weighted_edges_from(np.column_stack([edges, weights]).tolist())
    community, resolution = np.empty(len(hits), np.intp), 1.0
    while True:
        found = nx.community.louvain_communities(graph, resolution=resolution, seed=seed)
        for number, members in enumerate(sorted(found, key=min)):
            community[list(members)] = number
        kept, groups = np.unique(community[busy], return_inverse=True)
        if count is None:
            return groups
        if len(kept) >= count:
            break
        resolution *= 1.5  # In the end every neuron is alone, and enough of them are busy.
    ends = community[edges]
    links = np.searchsorted(kept, ends[np.isin(ends, kept).all(axis=1)])
    centers = weighted_means(means, hits[busy], groups)
    return ward(centers, np.bincount(groups, hits[busy]), count, links)[groups]
