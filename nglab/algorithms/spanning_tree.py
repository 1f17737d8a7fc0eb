"""Clusters from cutting the minimum spanning tree."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from nglab.algorithms._base import Clusterer, check_cluster_count, check_count, check_number
from nglab.algorithms._labels import components
from nglab.algorithms._nearest import Boxes
from nglab.algorithms._neighbors import minimum_spanning_tree
from nglab.arrays import Floats, Ints

_LISTED = 6  # Nearest rows kept from each search. They spare most rows a second one.


@dataclass(eq=False, repr=False)
class MSTClustering(Clusterer):
    """Join all rows by the shortest possible tree, then cut its longest edges (Zahn 1971).

    With `min_size=1` this is single linkage. Duplicate rows always stay together.

    Parameters
    ----------
    n_clusters : Cut until there are this many clusters.
    threshold : If given, cut the edges longer than this instead, whatever `n_clusters` is.
    min_size : Going from the longest edge down, skip each cut that would leave fewer rows than
        this on either side. Without it, real data tends to lose one outlier per cut.

    Attributes
    ----------
    edges_ : The tree as pairs of rows, longest first.
    edge_lengths_, cut_ : Each edge's length, and whether it was cut.

    >>> X = [[0.0], [1.0], [4.0], [5.0], [20.0]]
    >>> MSTClustering(2).fit_predict(X), MSTClustering(2, min_size=2).fit_predict(X)
    (array([0, 0, 0, 0, 1]), array([1, 1, 0, 0, 0]))
    """

    n_clusters: int | None = 2
    threshold: float | None = None
    min_size: int = 1

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Build the tree of `X` and cut it."""
        X = self._fit_input(X)
        min_size = check_count(self.min_size, "min_size")
        if self.threshold is None:
            needed = most = check_cluster_count(self.n_clusters, "n_clusters", X)
            threshold = 0.0
        else:
            needed, most = 1, len(X)
            threshold = check_number(self.threshold, "threshold")
        if needed * min_size > len(X):
            raise ValueError(
                f"{needed} cluster(s) of min_size={min_size} need {needed * min_size} rows, but X "
                f"has {len(X)}. Lower min_size or n_clusters."
            )
        edges, lengths = _spanning_tree(X)
        cuts = _choose_cuts(edges, int((lengths > threshold).sum()), most - 1, min_size)
        if len(cuts) + 1 < needed:
            raise ValueError(
                f"n_clusters={needed}, but after {len(cuts) + 1} cluster(s) no cut of the tree "
                f"leaves min_size={min_size} rows on both sides. Lower min_size or n_clusters."
            )
        self.edges_, self.edge_lengths_ = edges, lengths
        self.cut_ = np.zeros(len(edges), bool)
        self.cut_[cuts] = True
        self.labels_ = components(edges[~self.cut_], len(X))
        return self


def _spanning_tree(X: Floats) -> tuple[Ints, Floats]:
    """Borůvka's method: in each round, every component takes the shortest edge that leaves it."""
    n = len(X)
    boxes = Boxes(X)
    rows, component = np.arange(n), np.arange(n)
    listed, squared = np.repeat(rows[:, None], _LISTED, 1), np.zeros((n, _LISTED))
    edges, lengths = [np.empty((0, 2), np.intp)], [np.empty(0)]

    def shortest_listed() -> tuple[Ints, Floats, Floats]:
        """Each row's nearest listed row in another component, and their squared distance.

        The third array holds the least of those distances for each component.
        """
        outside = component[listed] != component[:, None]
        first = outside.argmax(axis=1)
        length = np.where(outside[rows, first], squared[rows, first], np.inf)
        best = np.full(count, np.inf)
        np.minimum.at(best, component, length)
        return listed[rows, first], length, best

    while (count := component.max() + 1) > 1:
        # Only a row whose list ends short of its component's best edge can hide a better one.
        # Component 0, the largest, would cost the most, so it waits for the others to come to it.
        best = shortest_listed()[2]
        unsure = (squared[:, -1] < best[component]) & (component > 0)
        found, *lists = boxes.nearest(unsure, _LISTED, component, np.c_[component, component])
        listed[found], squared[found] = lists
        target, length, best = shortest_listed()
        starts = np.flatnonzero((length == best[component]) & (component > 0))
        starts = starts[np.unique(component[starts], return_index=True)[1]]

        # Edges of equal length can form a ring. SciPy opens it; the weights just name the rows.
        links = np.c_[component[starts], component[target[starts]]]
        forest = minimum_spanning_tree(coo_array((starts + 1.0, tuple(links.T)), (count, count)))
        starts = forest.data.astype(np.intp) - 1
        edges.append(np.c_[starts, target[starts]])
        lengths.append(np.sqrt(length[starts]))
        component = components(np.concatenate(edges), n)

    pairs, length = np.sort(np.concatenate(edges), axis=1), np.concatenate(lengths)
    order = np.argsort(-length, kind="stable")
    return pairs[order], length[order]


def _choose_cuts(edges: Ints, n_long: int, most: int, min_size: int) -> list[int]:
    """Up to `most` of the first `n_long` edges, each leaving `min_size` rows on both sides."""
    if min_size == 1:
        return list(range(min(n_long, most)))
    n = len(edges) + 1
    tree = coo_array((np.ones(n - 1), tuple(edges.T)), (n, n))
    order, parents = breadth_first_order(tree, 0, directed=False)
    children = np.where(parents[edges[:, 0]] == edges[:, 1], edges[:, 0], edges[:, 1])
    parent = parents.tolist()  # Negative at the top of a cluster.
    below = [1] * n  # The rows of its cluster that hang from each row, itself included.
    for row in order[:0:-1].tolist():
        below[parent[row]] += below[row]

    cuts: list[int] = []
    for edge, child in enumerate(children[:n_long].tolist()):
        if len(cuts) == most:
            break
        if below[child] < min_size:
            continue
        path = [parent[child]]
        while parent[path[-1]] >= 0:
            path.append(parent[path[-1]])
        if below[path[-1]] - below[child] >= min_size:
            cuts.append(edge)
            parent[child] = -1
            for row in path:
                below[row] -= below[child]
    return cuts
