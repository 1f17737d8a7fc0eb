"""Self-organizing maps, with and without geography."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from nglab.algorithms._base import Seed, check_cluster_count, check_count, distinct_rows, generator
from nglab.algorithms._labels import cluster_means, group_sums, ward_then_kmeans
from nglab.algorithms._neural.codebook import Codebook, Samples
from nglab.algorithms._neural.network import Network, SpatialNetwork
from nglab.algorithms._neural.schedule import Rate, Schedule, check_rate, showing_order
from nglab.algorithms.history import Steps
from nglab.algorithms.kernels.online import train_map
from nglab.algorithms.scores import joint_space
from nglab.arrays import Floats, Ints

_ORDERING = 0.2  # The share of online steps in which the map unfolds.
_MOST_ROWS = 13_000  # The default map stops growing here, at 24 x 24 units.


class Grid:
    """Units numbered row by row. In a hexagonal grid, odd rows lie half a step to the right.

    Attributes
    ----------
    cells : Each unit's whole-number x and y, in multiples of `spacing`: (2, units).
    spacing : The width and height of a cell. In a hexagonal grid, a cell is half a step wide.
    points : Each unit's place in the plane, neighbors 1 apart: (units, 2).
    edges : The pairs of neighbors in rising order, the lower unit first: (pairs, 2).

    >>> Grid(2, 2, hexagonal=True).edges.tolist()
    [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]]
    """

    def __init__(self, n_rows: int, n_columns: int, hexagonal: bool) -> None:
        row, column = np.divmod(np.arange(n_rows * n_columns), n_columns)
        self.hexagonal = hexagonal
        self.cells = np.array([2 * column + row % 2 if hexagonal else column, row])
        self.spacing = np.array([0.5, np.sqrt(0.75)] if hexagonal else [1.0, 1.0])
        self.points = np.ascontiguousarray(self.cells.T * self.spacing)
        pairs = KDTree(self.points).query_pairs(1.1, output_type="ndarray")
        self.edges = pairs[np.lexsort(pairs.T[::-1])]

    def steps(self, a: Ints, b: Ints) -> Ints:
        """The number of edges on the shortest way from units `a` to units `b`."""
        x, y = self.cells
        across, down = np.abs(x[a] - x[b]), np.abs(y[a] - y[b])
        return down + (np.maximum(across - down, 0) // 2 if self.hexagonal else across)

    def umatrix(self, weights: Floats) -> Floats:
        """Each unit's mean distance to its neighbors on the grid, in attributes."""
        lengths = np.linalg.norm(weights[self.edges[:, 0]] - weights[self.edges[:, 1]], axis=1)
        degrees = np.maximum(np.bincount(self.edges.ravel(), minlength=len(weights)), 1)
        return np.bincount(self.edges.ravel(), lengths.repeat(2), len(weights)) / degrees

    def blur(self, values: Floats, width: float) -> Floats:
        """Sum `values`, (units, columns), around each unit with weights exp(-g² / (2 width²)).

        A Gaussian is a product of one along x and one along y, so two small sums are enough.
        """
        x, y = self.cells
        image = np.zeros((x.max() + 1, y.max() + 1, values.shape[1]))
        image[x, y] = values
        for spacing in self.spacing:
            line = np.arange(len(image)) * spacing
            exponent = 0.5 * ((line[:, None] - line) / width) ** 2
            gaussian = np.where(exponent < 200, np.exp(-np.minimum(exponent, 200)), 0.0)
            # Unlike a BLAS product, einsum cannot depend on the number of threads.
            image = np.einsum("ab,bcd->acd", gaussian, image).transpose(1, 0, 2).copy()
        return image[x, y]


@dataclass(eq=False, repr=False)
class SOM(Network):
    """A self-organizing map (Kohonen 1982): a grid of units that bends to fit the rows.

    A row's winner is the nearest unit. A unit at distance g from the winner on the grid shares in
    the row by `h = exp(-g**2 / (2 * width**2))`. Online, each step shows one row x and moves every
    unit by `w += rate * h * (x - w)`. In batch mode, each epoch sets every unit to the h-weighted
    mean of all rows.

    Parameters
    ----------
    shape : (rows, columns). By default about 5 sqrt(n) units for n distinct rows, up to 24 x 24.
    topology : "hexagonal" (six neighbors) or "rectangular" (four).
    mode : "batch" or "online".
    n_steps : Online steps. By default 100,000, or one for each row if that is more.
    n_epochs : Batch epochs with a neighborhood.
    n_final_epochs : Further batch epochs without one: each unit moves to the mean of its own rows.
    neighborhood : The width's (start, end), in grid steps. By default a third of the longer side
        to 0.4. It shrinks geometrically. Online, the first fifth of the steps (ordering) takes
        width and rate halfway, and the rest (refinement) to their ends.
    learning_rate : The online rate's (start, end).
    n_clusters : None makes each busy unit a cluster. A number groups the units into exactly that
        many, by Ward's method and then k-means, each unit standing for its rows. If fewer units
        than that are busy, idle ones are first moved onto the rows that the map fits worst.

    Attributes
    ----------
    weights_ : (units, features), numbered row by row of `shape_`.
    grid_, grid_edges_ : Each unit's place in the plane, and the pairs of neighbors, 1 apart.
    winners_, second_winners_, hits_ : Each row's two best units, and the rows won by each unit.
    umatrix_ : Each unit's mean distance to its neighbors, in attributes.
    labels_, neuron_labels_ : The cluster of each row, and of each unit (-1 if it won no row).
    cluster_centers_ : The mean row of each cluster.
    quantization_error_ : The mean distance from a row to its winner.
    topographic_error_ : The share of rows whose two best units are not neighbors.
    n_steps_, history_ : The steps or epochs done, and a `Frame` for each one in `record`.

    >>> SOM((2, 3), n_clusters=2, random_state=0).fit_predict([[0], [1], [2], [10], [11]])
    array([0, 0, 0, 1, 1])
    """

    shape: tuple[int, int] | None = None
    topology: str = "hexagonal"
    mode: str = "batch"
    n_steps: int | None = None
    n_epochs: int = 20
    _: KW_ONLY
    n_final_epochs: int = 0
    neighborhood: Rate | None = None
    learning_rate: Rate = (0.5, 0.005)
    n_clusters: int | None = None
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: object = None, *, record: Steps = None) -> Self:
        """Train the map. `record` lists the steps, or epochs, to keep in `history_`."""
        return self._fit(Samples.without_coords(self._fit_input(X)), record)

    def _fit(self, samples: Samples, record: Steps) -> Self:
        """Lay out the grid, train its units, and turn them into clusters."""
        if self.mode not in ("batch", "online"):
            raise ValueError(f'mode must be "batch" or "online", not {self.mode!r}.')
        X, asked = samples.X, self.n_clusters
        k = 1 if asked is None else check_cluster_count(asked, "n_clusters", X)
        self.shape_ = self._shape(X, k)
        self._grid = grid = self._make_grid()
        self.grid_, self.grid_edges_ = grid.points, grid.edges
        width = (max(*self.shape_, 3) / 3, 0.4) if self.neighborhood is None else self.neighborhood
        width, rng = check_rate(width, "neighborhood"), generator(self.random_state)
        self._codebook = Codebook.at_random(samples, len(grid.points), rng)
        self._set_ranking_rule()

        if self.mode == "batch":
            n_epochs = check_count(self.n_epochs, "n_epochs", 0)
            n_final = check_count(self.n_final_epochs, "n_final_epochs", 0)
            schedule = Schedule.batch(width, n_epochs, n_final)
            self._train(samples, self._batch_update, schedule, record)
        else:
            order = showing_order(len(X), self.n_steps, rng)
            rate = check_rate(self.learning_rate, "learning_rate", 1)
            schedule = Schedule.online(order, _ORDERING, learning_rate=rate, neighborhood=width)
            self._train(samples, self._online_update, schedule, record)

        def group(means: Floats, busy: Ints) -> Ints:
            if samples.coords.size:  # By attributes alone, distant units would join again.
                joint = joint_space(X, samples.coords)
                means = cluster_means(joint, np.searchsorted(busy, self.winners_))
            return ward_then_kmeans(means, self.hits_[busy], k)

        self._find_winners(samples, k)
        self._label(X, None if asked is None else group)
        apart = grid.steps(self.winners_, self.second_winners_) > 1
        self.topographic_error_ = float(apart.mean())
        self.umatrix_ = grid.umatrix(self.weights_)
        return self

    def _edges(self, first: Ints, second: Ints) -> Ints:
        return self.grid_edges_

    def _make_grid(self) -> Grid:
        if (topology := self.topology) not in ("hexagonal", "rectangular"):
            raise ValueError(f'topology must be "hexagonal" or "rectangular", not {topology!r}.')
        return Grid(*self.shape_, topology == "hexagonal")

    def _shape(self, X: Floats, n_clusters: int) -> tuple[int, int]:
        """The checked `shape`, or else one that suits the number of distinct rows."""
        if self.shape is None:
            n = len(distinct_rows(X, _MOST_ROWS))
            units = max(min(5 * np.sqrt(n), n / 2), min(2 * n_clusters, n), n_clusters)
            n_rows = round(np.sqrt(units))
            n_columns = int(np.ceil(units / n_rows))
        elif np.ndim(self.shape) == 1 and len(self.shape) == 2:
            n_rows, n_columns = (check_count(side, "Each side in shape") for side in self.shape)
        else:
            raise ValueError(f"shape must be a (rows, columns) pair, not {self.shape!r}.")
        if n_rows * n_columns < n_clusters:
            raise ValueError(
                f"n_clusters={n_clusters}, but shape={self.shape} has only "
                f"{n_rows * n_columns} units. Choose a larger shape."
            )
        return n_rows, n_columns

    def _batch_update(self, samples: Samples, _: Ints, neighborhood: Floats) -> None:
        """One epoch: sum the rows that each unit wins, smooth over the grid, and take means."""
        codebook, n_units = self._codebook, len(self._codebook)
        winners = codebook.top_two(samples)[0]
        won = [group_sums(part, winners, n_units) for part in (samples.X, samples.coords)]
        sums = np.column_stack([*won, np.bincount(winners, minlength=n_units)])
        if width := neighborhood[0]:
            sums = self._grid.blur(sums, width)
        reached = sums[:, -1] > 0
        means, d = sums[reached, :-1] / sums[reached, -1:], samples.X.shape[1]
        codebook.weights[reached], codebook.positions[reached] = means[:, :d], means[:, d:]

    def _online_update(
        self, samples: Samples, rows: Ints, learning_rate: Floats, neighborhood: Floats
    ) -> None:
        """Take one step for each of `rows`, at that step's rate and width."""
        falloffs = np.exp(-0.5 * (self._grid.spacing / neighborhood[:, None]) ** 2)
        arrays = self._codebook.kernel_args(samples)
        train_map(*arrays, rows, learning_rate, falloffs, self._grid.cells)


@dataclass(eq=False, repr=False)
class GeoSOM(SpatialNetwork, SOM):
    """A map whose winners are close in geography too (Bação, Lobo and Painho 2004).

    Each unit also has a position, `positions_`, which is trained like its weights. For each row,
    find the unit nearest in geography; the winner is the unit nearest in attributes among those
    within `radius` grid steps of it. With `radius=0` geography alone decides, and with a radius
    that spans the grid it trains as the `SOM`, whose other parameters and attributes it shares.
    For `n_clusters`, units are grouped in `joint_space`: by attributes and location alike.

    >>> som = GeoSOM((1, 2), radius=0, random_state=0)
    >>> som.fit_predict([[0], [9], [0], [9]], coords=[[0, 0], [1, 0], [50, 0], [51, 0]])
    array([0, 0, 1, 1])
    """

    radius: int = 2
    kept = (*SpatialNetwork.kept, "shape_")

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        coords: ArrayLike | None = None,
        record: Steps = None,
    ) -> Self:
        """Train the map on the rows and their `coords`, which may have any unit and origin."""
        return self._fit(self._fit_samples(X, coords), record)

    def _set_ranking_rule(self) -> None:
        if radius := check_count(self.radius, "radius", 0):
            units = np.arange(len(self._codebook))
            self._codebook.candidates = self._make_grid().steps(units[:, None], units) <= radius
        else:
            self._codebook.n_near = 1
