"""The nearest-neighbor method with a threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nglab.algorithms._base import Clusterer, check_cluster_count, check_number
from nglab.algorithms._labels import components
from nglab.algorithms._nearest import Boxes
from nglab.algorithms._rounding import repeated_points
from nglab.arrays import Floats, Ints

_MANY = 0.1  # "auto" accepts this share of clusters with one member.


@dataclass(eq=False, repr=False)
class NearestNeighborClustering(Clusterer):
    """Place the rows one by one, in their order, which therefore affects the result.

    A row joins the cluster of the nearest row already placed (the earliest, in a tie) if that is
    closer than the threshold. Otherwise it starts a cluster.

    Parameters
    ----------
    threshold : A distance above 0. "auto" rises from the median distance to the nearest placed row
        until at most a tenth of the clusters have one member, or as few as can be. Among such
        thresholds it takes the widest range, by ratio, over which the clusters stay the same. If
        most clusters have one member at every threshold, it joins all rows. Copies of a row count
        once, but a few much-repeated points are each a cluster.
    n_clusters : If given, use the threshold that gives this many clusters instead. Where equal
        distances allow no such threshold, only the earliest of the tied rows start clusters.

    Attributes
    ----------
    threshold_ : The threshold used.

    >>> NearestNeighborClustering(2.0).fit_predict([[0.0], [3.0], [1.4], [4.0], [5.0]])
    array([1, 0, 1, 0, 0])
    """

    threshold: float | str = "auto"
    n_clusters: int | None = None

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Place the rows of `X`."""
        X = self._fit_input(X)
        count = threshold = None
        if self.n_clusters is not None:
            count = check_cluster_count(self.n_clusters, "n_clusters", X)
        elif self.threshold != "auto":
            threshold = check_number(self.threshold, 'threshold, unless "auto",', above=True)

        links, lengths = _nearest_earlier(X)
        if count is None:
            self.threshold_ = threshold or _auto_threshold(X, links, lengths)
            joins = lengths < self.threshold_
        else:
            order = np.argsort(-lengths, kind="stable")
            joins = np.ones(len(X), bool)
            joins[order[:count]] = False
            self.threshold_ = _between(lengths[joins].max(initial=0.0), lengths[order[count - 1]])
        self.labels_ = components(links[joins], len(X))
        return self


def _nearest_earlier(X: Floats) -> tuple[Ints, Floats]:
    """Each row paired with its nearest earlier row, and their distance: infinite for the first.

    These don't depend on the threshold, which only decides which of the links hold.
    """
    n = len(X)
    rows = np.arange(n)
    later = np.c_[rows, np.full(n, n)]
    found, which, squared = Boxes(X).nearest(rows > 0, 1, rows, later)
    links, lengths = np.c_[rows, rows], np.full(n, np.inf)
    links[found, 1], lengths[found] = which[:, 0], np.sqrt(squared[:, 0])
    return links, lengths


def _between(joined: float, apart: float) -> float:
    """A threshold above `joined` and at most `apart`, away from both so that it can be rounded."""
    if apart == np.inf:
        return float(2 * joined) or 1.0
    middle = (joined + apart) / 2
    return float(middle if middle > joined else apart)


def _auto_threshold(X: Floats, links: Ints, lengths: Floats) -> float:
    """The threshold that the class describes for "auto", from each row's link and its length."""
    if repeated_points(X):
        return _between(0.0, lengths[lengths > 0].min())
    firsts = lengths > 0  # Copies count once. Links lead to the first of them.
    links, lengths = (np.cumsum(firsts) - 1)[links[firsts]], lengths[firsts]
    shortest = lengths.copy()  # A row is alone until the threshold passes its shortest link.
    np.minimum.at(shortest, links[:, 1], lengths)
    # The clusters stay the same for all thresholds in (steps[i], steps[i + 1]].
    steps = np.unique(np.r_[0.0, lengths[1:]])
    low, high = steps[:-1], steps[1:]
    alone, count = (len(v) - np.searchsorted(np.sort(v), high) for v in (shortest, lengths))
    share = np.where(high > np.median(lengths), alone / count, 1.0)
    if (fewest := share.min(initial=1.0)) > 0.5:
        return _between(steps[-1], np.inf)
    widest = np.where(share <= max(_MANY, fewest), low / high, 1.0).argmin()
    return _between(low[widest], high[widest])
