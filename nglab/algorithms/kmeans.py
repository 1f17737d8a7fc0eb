"""k-means: Lloyd's iterations from k-means++ starts."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from nglab.algorithms._base import (
    Seed,
    check_count,
    check_matrix,
    check_weights,
    generator,
    read_only,
)
from nglab.algorithms._centers import CenterClusterer
from nglab.algorithms._nearest import nearest_two, nearest_two_of_rows, squared_distances
from nglab.algorithms.history import Frame, Steps, check_record
from nglab.algorithms.kernels.centers import lloyd_step
from nglab.algorithms.kernels.tiles import padded, tiled
from nglab.arrays import Floats
from nglab.threads import checkpoint, thread_map


@dataclass(eq=False, repr=False)
class KMeans(CenterClusterer):
    """Centers that minimize the inertia: the sum of squared distances to the nearest center.

    Each iteration gives every row to its nearest center and moves each center to the mean of its
    rows (Lloyd 1982). A center left without rows moves to the row that is worst served. Of
    `n_init` starts, the one that ends with the lowest inertia wins.

    Parameters
    ----------
    n_clusters : The number of clusters. None ends empty.
    init : "k-means++" (Arthur and Vassilvitskii 2007), or the centers of the first start.
    n_init : The number of starts; "auto" is 1 with given centers, else 10.
    max_iter : The most iterations of one start.
    tol : Stop when the centers' squared moves sum to at most this share of the features' mean
        variance. 0 runs every iteration.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, history_ : Those of the winning start.

    >>> KMeans(2, random_state=0).fit([[0.0], [9.0], [10.0], [11.0]]).cluster_centers_
    array([[10.],
           [ 0.]])
    """

    n_clusters: int = 8
    init: str | ArrayLike = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    random_state: Seed = None

    def fit(
        self,
        X: ArrayLike,
        y: None = None,
        sample_weight: ArrayLike | None = None,
        *,
        record: Steps = None,
    ) -> Self:
        """Cluster `X`. `record` lists the iterations to keep in `history_`; 0 is the start.

        Iterations past the last stand for the last, `n_iter_`. A row with a `sample_weight` of 3
        counts as three rows, in the centers and in the inertia. With 0, it only gets a label.
        """
        labeled = X = self._fit_input(X)
        weights = _check_sample_weight(sample_weight, len(X))
        if not weights.all():
            X, weights = read_only(X[weights > 0]), weights[weights > 0]
        k, max_iter, settled = self._limits(X)
        steps = check_record(record, max_iter)
        given = self._given_centers(k, X.shape[1])
        auto = 10 if given is None else 1
        n_init = auto if self.n_init == "auto" else check_count(self.n_init, "n_init")
        seeds = generator(self.random_state).integers(2**63, size=n_init)
        tiles = tiled(X)

        def run(start: int) -> _Run:
            if start == 0 and given is not None:
                return _lloyd(X, weights, given, max_iter, settled, steps)
            centers = _plus_plus(X, weights, tiles, k, generator(seeds[start]))
            return _lloyd(X, weights, centers, max_iter, settled, steps)

        runs = thread_map(run, range(n_init), serial=too_small_to_share(X))
        best = min(runs, key=lambda run: run.inertia)
        self._label(labeled, best.centers)
        self.inertia_, self.n_iter_ = best.inertia, best.n_iter
        self.history_ = _frames(labeled, best, steps)
        return self

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the fitted centers, so that higher is better."""
        squared = nearest_two(self._predict_input(X), self.cluster_centers_)[2]
        return -float((squared * _check_sample_weight(sample_weight, len(squared))).sum())

    def _given_centers(self, k: int, n_features: int) -> Floats | None:
        """The checked centers of `init`, or None for k-means++."""
        if isinstance(self.init, str):
            if self.init != "k-means++":
                raise ValueError(f'init must be "k-means++" or centers, not {self.init!r}.')
            return None
        centers = check_matrix(self.init, "init")
        if centers.shape != (k, n_features):
            raise ValueError(
                f"init has shape {centers.shape}, but {k} centers with {n_features} features "
                "are needed."
            )
        return centers


def _check_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    if not (weights := check_weights(sample_weight, "sample_weight", n_rows)).any():
        raise ValueError("sample_weight is zero for every row. Give some a weight above 0.")
    return weights


def too_small_to_share(X: Floats) -> bool:
    """Whether an iteration takes less time than threads need to hand over the GIL."""
    return len(X) * (X.shape[1] + 20) < 60_000


def _plus_plus(
    X: Floats, weights: Floats, tiles: Floats, k: int, rng: np.random.Generator
) -> Floats:
    """Greedy k-means++: draw a few rows by their squared distance to the centers; keep the best.

    The chances are also in proportion to the weights. The first row is drawn as one of `len(X)`
    equal slices of the total weight, so that equal weights draw the rows that no weights do.
    """
    running = np.cumsum(weights)
    chosen = [np.searchsorted(running, (rng.integers(len(X)) + 0.5) / len(X) * running[-1])]
    nearest = squared_distances(tiles, len(X), X[chosen])[0] * weights
    for draws in rng.random((k - 1, 2 + int(np.log(k)))):
        checkpoint(0.0)
        running = np.cumsum(nearest)
        candidates = np.searchsorted(running[:-1], draws * running[-1], side="right")
        squared = squared_distances(tiles, len(X), X[candidates])
        squared *= weights
        best = np.minimum(squared, nearest, out=squared).sum(axis=1).argmin()
        chosen.append(candidates[best])
        nearest = squared[best]
    return X[chosen]


class _Run(NamedTuple):
    """How one start ended, and its centers at the recorded iterations."""

    centers: Floats
    inertia: float
    n_iter: int
    recorded: dict[int, Floats]


def _lloyd(
    X: Floats, weights: Floats, start: Floats, max_iter: int, settled: float, steps: set[int]
) -> _Run:
    """Iterate from `start` until the centers' squared moves sum to at most `settled`."""
    n, (k, d) = len(X), start.shape
    points = padded(start)
    centers = points[:k, :d]
    labels, margins = np.full(n, -1), np.zeros(n)
    sums, sizes = np.zeros((k, d)), np.zeros(k)
    rows, n_stale = np.arange(n), n
    recorded: dict[int, Floats] = {}
    n_iter, moved = 0, np.inf
    while n_iter < max_iter and moved > settled:
        checkpoint(n_iter / max_iter)
        if n_iter in steps:
            recorded.setdefault(n_iter, centers.copy())
        which, squared = nearest_two_of_rows(X, rows[:n_stale], points, k, n_iter / max_iter)
        n_stale, moved = lloyd_step(
            X, weights, rows, which, squared.ravel(), labels, margins, sums, sizes, points
        )
        if n_stale >= 0:
            n_iter += 1
        else:  # Redo the iteration from scratch.
            _fill_empty(X, centers)
            labels[:], sums[:], sizes[:] = -1, 0.0, 0
            rows, n_stale = np.arange(n), n
    inertia = float((_fill_empty(X, centers) * weights).sum())
    return _Run(centers, inertia, n_iter, recorded)


def _fill_empty(X: Floats, centers: Floats) -> Floats:
    """Move each center that wins no row to the row farthest from its own.

    Returns each row's squared distance to its center.
    """
    while True:
        winners, _, squared = nearest_two(X, centers)
        sizes = np.bincount(winners, minlength=len(centers))
        if sizes.all():
            return squared
        if not squared.any():
            raise ValueError(
                f"The rows differ too little to form {len(centers)} clusters. "
                "Scale the features, or ask for fewer."
            )
        centers[sizes.argmin()] = X[squared.argmax()]


def _frames(X: Floats, run: _Run, steps: set[int]) -> list[Frame]:
    """A frame for each recorded iteration. Those past the last stand for the last."""
    frames = []
    for step in sorted({min(step, run.n_iter) for step in steps}):
        centers = run.recorded.get(step, run.centers).copy()
        winners, _, squared = nearest_two(X, centers)
        frames.append(Frame(step, centers, winners, float(np.sqrt(squared).mean())))
    return frames
