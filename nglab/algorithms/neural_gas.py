"""Neural Gas and Contextual Neural Gas.

To follow a fit from the formula to the machine, read in this order:

1. `NeuralGas._fit` places the neurons, and draws up the schedule: a row and two rates a step.
2. `Network._train` cuts the schedule into pieces, so that a fit can be interrupted and recorded.
3. `NeuralGas._update` hands one piece to the kernel.
4. `train_gas`, in `kernels/online.py`, is the loop of notebook 04, compiled. Its docstring tells
   where it departs from the formula, and why.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nglab.algorithms._base import Seed, check_cluster_count, check_count, distinct_rows, generator
from nglab.algorithms._neural.codebook import Codebook, Samples
from nglab.algorithms._neural.hebbian import graph_without_gaps, group_neurons, hebbian_graph
from nglab.algorithms._neural.network import Network, SpatialNetwork
from nglab.algorithms._neural.schedule import Rate, Schedule, check_rate, check_rows, showing_order
from nglab.algorithms._rounding import repeated_points
from nglab.algorithms.history import Steps
from nglab.algorithms.kernels.online import train_gas
from nglab.arrays import Floats, Ints


@dataclass(eq=False, repr=False)
class NeuralGas(Network):
    """Neural gas (Martinetz and Schulten 1991): free neurons that spread over the rows.

    Step t of T shows one row x, ranks the neurons by their distance to it (r = 0 is nearest) and
    moves each by `w += rate * exp(-r / width) * (x - w)`. Rate and width both follow
    `start * (end / start) ** (t / T)`. This module's docstring leads from `fit` to its kernel.

    Parameters
    ----------
    n_neurons : By default 8, or 100 if they are to be grouped; fewer for few distinct rows.
    n_steps : By default 100,000, or one for each row if that is more.
    learning_rate : The rate's (start, end).
    neighborhood : The width's (start, end), in ranks. By default half the neurons to 0.01.
    init : The row that each neuron starts on. By default, distinct random rows.
    n_clusters : None makes each busy neuron a cluster. "auto" takes the Louvain communities of the
        Hebbian graph (Hagenauer 2015), less its edges across gaps in the data. A number makes
        exactly that many groups on that graph; if fewer neurons than that are busy, idle ones are
        first moved onto the rows fitted worst.

    Attributes
    ----------
    weights_ : (neurons, features), in the order of `init`.
    winners_, second_winners_, hits_ : Each row's two best neurons, and the rows won by each neuron.
    edges_, edge_weights_ : The Hebbian graph: pairs of neurons, and the rows that chose each.
    labels_, neuron_labels_ : The cluster of each row, and of each neuron (-1 if it won no row).
    cluster_centers_ : The mean row of each cluster.
    quantization_error_ : The mean distance from a row to its winner.
    n_steps_, history_ : The steps done, and a `Frame` for each one in `record`.

    >>> NeuralGas(2, random_state=0).fit_predict([[0], [1], [2], [10], [11]])
    array([0, 0, 0, 1, 1])
    """

    n_neurons: int | None = None
    n_steps: int | None = None
    learning_rate: Rate = (0.5, 0.005)
    neighborhood: Rate | None = None
    init: ArrayLike | None = None
    _: KW_ONLY
    n_clusters: int | str | None = None
    random_state: Seed = None

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        order: ArrayLike | None = None,
        record: Steps = None,
    ) -> Self:
        """Train the gas. `order` lists the row of each step, `record` the steps for `history_`."""
        return self._fit(Samples.without_coords(self._fit_input(X)), order, record)

    def _fit(self, samples: Samples, order: ArrayLike | None, record: Steps) -> Self:
        """Place the neurons, train them, and turn them into clusters."""
        X, rng = samples.X, generator(self.random_state)
        count = self._cluster_count(X)
        # Much-repeated points are each a group, and so should each have a neuron.
        n_points = repeated_points(X) if self.n_clusters == "auto" else 0
        self._codebook = self._initial_codebook(samples, count or 1, n_points, rng)
        self._set_ranking_rule()
        if (n_neurons := len(self._codebook)) < (count or 1):
            raise ValueError(
                f"n_clusters={count}, but there are only {n_neurons} neurons. Raise n_neurons."
            )

        rate = check_rate(self.learning_rate, "learning_rate", 1)
        width = (n_neurons / 2, 0.01) if self.neighborhood is None else self.neighborhood
        width = check_rate(width, "neighborhood")
        rows = showing_order(len(X), self.n_steps, rng, order)
        schedule = Schedule.online(rows, learning_rate=rate, neighborhood=width)
        self._train(samples, self._update, schedule, record)

        self._find_winners(samples, count or 1, min(n_points, n_neurons))
        self.edges_, self.edge_weights_ = hebbian_graph(self.winners_, self.second_winners_)

        def group(means: Floats, busy: Ints) -> Ints:
            graph, seed = (self.edges_, self.edge_weights_), int(rng.integers(2**31))
            if self._codebook.n_near != 1:  # Where geography alone ranks, attributes have no say.
                centers = self.weights_.copy()
                centers[busy] = means
                graph = graph_without_gaps(X, centers, self.winners_, self.second_winners_)
            return group_neurons(means, busy, self.hits_, *graph, count, seed)

        self._label(X, None if self.n_clusters is None or count == n_neurons else group)
        return self

    def _update(
        self, samples: Samples, rows: Ints, learning_rate: Floats, neighborhood: Floats
    ) -> None:
        """Take one step for each of `rows`, at that step's rate (ε) and width (λ)."""
        train_gas(*self._codebook.kernel_args(samples), rows, learning_rate, neighborhood)

    def _edges(self, first: Ints, second: Ints) -> Ints:
        return hebbian_graph(first, second)[0]

    def _cluster_count(self, X: Floats) -> int | None:
        """The exact number of clusters that is asked for, if any."""
        if self.n_clusters in (None, "auto"):
            return None
        if isinstance(self.n_clusters, str):
            raise ValueError(
                f'n_clusters must be None, "auto" or a whole number, not {self.n_clusters!r}.'
            )
        return check_cluster_count(self.n_clusters, "n_clusters", X)

    def _initial_codebook(
        self, samples: Samples, n_clusters: int, n_points: int, rng: np.random.Generator
    ) -> Codebook:
        """Neurons on the rows of `init`, or else on random rows."""
        if self.init is not None:
            init = check_rows(self.init, "init", len(samples.X))
            if self.n_neurons not in (None, len(init)):
                raise ValueError(
                    f"init lists {len(init)} rows, but n_neurons={self.n_neurons}. "
                    "List one row for each neuron."
                )
            check_cluster_count(len(init), "n_neurons", samples.X)
            return Codebook.on(samples[init])
        if self.n_neurons is not None:
            count = check_cluster_count(self.n_neurons, "n_neurons", samples.X)
        else:
            n = len(distinct_rows(samples.X, max(500, 2 * n_clusters)))
            count = 8 if self.n_clusters is None else max(min(100, n // 5), 2 * n_clusters, 4)
            count = min(max(count, n_points), n)
        return Codebook.at_random(samples, count, rng)


@dataclass(eq=False, repr=False)
class ContextualNeuralGas(SpatialNetwork, NeuralGas):
    """A gas whose winners are close in geography too (Hagenauer and Helbich 2013).

    Each neuron also has a position, `positions_`, which moves like its weights. Only the ranking
    differs from `NeuralGas`, whose other parameters and attributes this shares: neurons are ranked
    by geographic distance, and then the first `spatial_neighbors` are reordered by attributes.
    With 1, geography alone decides; with as many as there are neurons, or more, attributes do.

    >>> gas = ContextualNeuralGas(2, spatial_neighbors=1, random_state=0)
    >>> gas.fit_predict([[0], [9], [0], [9]], coords=[[0, 0], [1, 0], [50, 0], [51, 0]])
    array([0, 0, 1, 1])
    """

    spatial_neighbors: int = 3

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        coords: ArrayLike | None = None,
        order: ArrayLike | None = None,
        record: Steps = None,
    ) -> Self:
        """Train the gas on the rows and their `coords`, which may have any unit and origin."""
        return self._fit(self._fit_samples(X, coords), order, record)

    def _set_ranking_rule(self) -> None:
        n_near = check_count(self.spatial_neighbors, "spatial_neighbors")
        self._codebook.n_near = min(n_near, len(self._codebook))
