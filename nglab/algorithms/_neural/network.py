"""What the neural estimators share: training in pieces, recording, and labeling rows."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from nglab.algorithms._base import Clusterer, check_coords, check_matrix
from nglab.algorithms._labels import canonical_numbers, cluster_means, weighted_means
from nglab.algorithms._neural.codebook import Codebook, Samples
from nglab.algorithms._neural.schedule import Schedule
from nglab.algorithms.history import Frame, Steps, check_record
from nglab.algorithms.kernels.centers import distances_to
from nglab.arrays import Floats, Ints
from nglab.threads import checkpoint


class Network(Clusterer):
    """Neurons compete for rows, and a row takes the cluster of its winner.

    A subclass's `fit` sets `_codebook`, and then calls `_train`, `_find_winners` and `_label`.
    """

    _codebook: Codebook
    kept: ClassVar[tuple[str, ...]] = ("weights_", "neuron_labels_")

    def restore(self, state: dict[str, Any]) -> Self:
        """Also rebuild the codebook, and its rule for ranking."""
        weights = super().restore(state).weights_
        self._codebook = Codebook(weights, np.empty((len(weights), 0)))
        self._set_ranking_rule()
        return self

    def _set_ranking_rule(self) -> None:
        """Keep the codebook's own rule: the neuron whose weights are nearest ranks first."""

    def predict(self, X: ArrayLike) -> Ints:
        """Each row's cluster. Neurons that won no row in training are passed over."""
        return self._predict(Samples.without_coords(self._predict_input(X)))

    def _predict(self, samples: Samples) -> Ints:
        labels = self.neuron_labels_[self._codebook.top_two(samples)[0]]
        if len(unlabeled := np.flatnonzero(labels < 0)):
            busy = np.flatnonzero(self.neuron_labels_ >= 0)
            winners = self._codebook.subset(busy).top_two(samples[unlabeled])[0]
            labels[unlabeled] = self.neuron_labels_[busy[winners]]
        return labels

    def _train(
        self, samples: Samples, update: Callable[..., None], schedule: Schedule, record: Steps
    ) -> None:
        """Run the schedule in pieces, each by a call of `update(samples, rows, **rates)`.

        A kernel cannot be interrupted, so each gets a few hundredths of a second of steps, or one
        batch epoch. Between two, Python sees Ctrl-C, reports progress and records frames.
        """
        n_steps, order, rates = schedule
        recorded = check_record(record, n_steps)
        piece = self._codebook.steps_per_piece() if len(order) else 1
        history, done = [], 0
        for step in sorted({*range(0, n_steps, piece), n_steps, *recorded}):
            if step > done:
                update(samples, order[done:step], **rates(np.arange(done, step)))
                done = step
                checkpoint(done / n_steps)
            if step in recorded:
                history.append(self._frame(samples, schedule, step))
        self.n_steps_, self.history_ = n_steps, history

    def _frame(self, samples: Samples, schedule: Schedule, step: int) -> Frame:
        """The network as it stands before `step`."""
        first, second = self._codebook.top_two(samples)
        row = int(schedule.order[step]) if step < len(schedule.order) else None
        return Frame(
            step=step,
            weights=self._codebook.weights.copy(),
            winners=first,
            error=float(distances_to(samples.X, self._codebook.weights, first).mean()),
            rates={name: rate.item() for name, rate in schedule.rates(np.array([step])).items()},
            row=row,
            ranks=None if row is None else np.argsort(self._ranking(samples[row : row + 1])),
            positions=self._positions(),
            edges=self._edges(first, second),
            biases=getattr(self, "biases_", None),
        )

    def _ranking(self, sample: Samples) -> Ints:
        """All neurons, in the order in which training would rank them for one row."""
        return self._codebook.ranking(sample, len(self._codebook))[0]

    def _positions(self) -> Floats | None:
        """The neurons' locations in the user's coordinates, if they have any."""
        return None

    def _edges(self, first: Ints, second: Ints) -> Ints | None:
        """The pairs of neurons that a frame links, given each row's two best."""
        return None

    def _find_winners(self, samples: Samples, needed: int = 1, wished: int = 0) -> None:
        """Give each row to its winner. A neuron that wins a row is busy, and the others are idle.

        While too few are busy, an idle one moves onto the row that is fitted worst. The aim is the
        larger of `needed` and `wished` busy neurons, but only missing `needed` is an error.
        """
        codebook, wanted = self._codebook, max(needed, wished)
        for tries_left in reversed(range(10 * wanted)):
            first, second = codebook.top_two(samples)
            hits = np.bincount(first, minlength=len(codebook))
            errors = distances_to(samples.X, codebook.weights, first)
            if (n_busy := np.count_nonzero(hits)) >= wanted or not tries_left:
                break
            idle, row = hits.argmin(), errors.argmax()
            codebook.weights[idle], codebook.positions[idle] = samples.X[row], samples.coords[row]
        if n_busy < needed:
            raise ValueError(
                f"n_clusters={needed}, but only {n_busy} neurons win a row. "
                "Ask for fewer clusters, or let more neurons compete for each row."
            )
        self.weights_ = codebook.weights.copy()
        self.winners_, self.second_winners_, self.hits_ = first, second, hits
        self.quantization_error_ = float(errors.mean())
        if (positions := self._positions()) is not None:
            self.positions_ = positions

    def _label(self, X: Floats, group: Callable[[Floats, Ints], Ints] | None = None) -> None:
        """Number the clusters: the busy neurons, or the groups that `group(means, busy)` makes."""
        busy = np.flatnonzero(self.hits_)
        among_busy = (np.cumsum(self.hits_ > 0) - 1)[self.winners_]
        means, hits = cluster_means(X, among_busy), self.hits_[busy]
        groups = np.arange(len(busy)) if group is None else group(means, busy)
        labels = canonical_numbers(groups[among_busy])[groups]
        self.neuron_labels_ = np.full(len(self.hits_), -1, np.intp)
        self.neuron_labels_[busy] = labels
        self.labels_ = labels[among_busy]
        self.cluster_centers_ = weighted_means(means, hits, labels)


class SpatialNetwork(Network):
    """A network whose neurons also have a position. It trains on coordinates of unit extent."""

    kept = (*Network.kept, "positions_", "_origin", "_extent")

    def restore(self, state: dict[str, Any]) -> Self:
        """Also put the neurons back in their positions."""
        super().restore(state)
        self._codebook.positions = (self.positions_ - self._origin) / self._extent
        return self

    def predict(self, X: ArrayLike, *, coords: ArrayLike | None = None) -> Ints:
        """Each row's cluster, by the ranking of training. Idle neurons are passed over."""
        X = self._predict_input(X)
        return self._predict(self._samples(X, check_coords(coords, len(X))))

    def _fit_samples(self, X: ArrayLike, coords: ArrayLike | None) -> Samples:
        X = self._fit_input(X)
        coords = check_coords(coords, len(X))
        self._origin = np.array([column.min() for column in coords.T])
        self._extent = max(np.ptp(column) for column in coords.T) or 1.0
        return self._samples(X, coords)

    def _samples(self, X: Floats, coords: Floats) -> Samples:
        """The rows, with their coordinates shifted and scaled as those of `fit` were."""
        if coords.shape[1] != len(self._origin):
            raise ValueError(
                f"coords has {coords.shape[1]} columns, but had {len(self._origin)} in fit."
            )
        return Samples(X, check_matrix((coords - self._origin) / self._extent, "coords"))

    def _positions(self) -> Floats:
        return self._codebook.positions * self._extent + self._origin
