"""What the neural estimators share: training in pieces, recording, and labeling rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from nglab.algorithms._base import (
    Clusterer,
    Floats,
    Ints,
    canonical_numbers,
    check_coords,
    check_matrix,
    cluster_means,
    distinct_rows,
    group_sums,
)
from nglab.algorithms._nearest import distances_to, nearest_two, row_pieces
from nglab.algorithms._online import Flags, rank_rows
from nglab.algorithms._schedule import check_record
from nglab.algorithms._threads import checkpoint, thread_map
from nglab.algorithms.history import Frame

_PIECE = 30_000_000  # Arithmetic operations between two checkpoints: a few hundredths of a second.


@dataclass(frozen=True)
class Rows:
    """The data as kernels take it. Without geography, `places` has no columns."""

    X: Floats
    places: Floats

    @classmethod
    def plain(cls, X: Floats) -> "Rows":
        return cls(X, X[:, :0])

    def __getitem__(self, index: slice | Ints) -> "Rows":
        part = Rows(self.X[index], self.places[index])
        part.X.flags.writeable = part.places.flags.writeable = False
        return part


@dataclass(frozen=True)
class Neurons:
    """A network as kernels take it, and the rule by which it ranks its neurons for a row."""

    weights: Floats  # (features, neurons)
    positions: Floats  # (coordinates, neurons)
    n_near: int = 0  # Rank by geography, then this many by attributes. 0: attributes alone.
    reach: Flags = field(default_factory=lambda: np.empty((0, 0), bool))  # GeoSOM's candidates.

    @classmethod
    def on(cls, rows: Rows) -> "Neurons":
        """One neuron on each row."""
        return cls(rows.X.T.copy(), rows.places.T.copy())

    @classmethod
    def at_random(cls, rows: Rows, count: int, rng: np.random.Generator) -> "Neurons":
        """Neurons on random rows, distinct as far as the data allows."""
        chosen = distinct_rows(rows.X, count, rng.permutation(len(rows.X)))
        neurons = cls.on(rows[np.resize(chosen, count)])
        # On a regular lattice, neurons start equally far from many rows. Without this nudge,
        # rounding would break those ties, and so the unit of the coordinates would matter.
        neurons.positions[:] += 1e-7 * rng.spawn(1)[0].normal(size=neurons.positions.shape)
        return neurons

    def __len__(self) -> int:
        return self.weights.shape[1]

    def only(self, kept: Ints) -> "Neurons":
        return Neurons(
            self.weights[:, kept].copy(order="C"),
            self.positions[:, kept].copy(order="C"),
            min(self.n_near, len(kept)),
            self.reach[np.ix_(kept, kept)] if len(self.reach) else self.reach,
        )

    def facing(self, rows: Rows) -> tuple[Floats, Floats, Floats, Floats, int, Flags]:
        """The leading arguments of the kernels."""
        return rows.X, rows.places, self.weights, self.positions, self.n_near, self.reach

    def piece(self) -> int:
        """How many rows to handle between two checkpoints."""
        return max(1, _PIECE // (len(self) * (len(self.weights) + 20 + len(self) // 8)))

    def ranking(self, rows: Rows, count: int) -> Ints:
        """The `count` top-ranked neurons of each row: (rows, count)."""
        out = np.empty((len(rows.X), count), np.intp)

        def fill(part: slice) -> None:
            rank_rows(*self.facing(rows[part]), out[part])

        thread_map(fill, row_pieces(len(out), 4 * len(self), len(self.weights)))
        return out

    def top_two(self, rows: Rows) -> tuple[Ints, Ints]:
        """Each row's winner and runner-up. A lone neuron is both."""
        if len(self) == 1:
            return np.zeros(len(rows.X), np.intp), np.zeros(len(rows.X), np.intp)
        if not len(self.positions):
            return nearest_two(rows.X, self.weights.T.copy())[:2]
        first, second = self.ranking(rows, 2).T.copy()
        return first, second

    def errors(self, rows: Rows, winners: Ints) -> Floats:
        """Each row's distance to its winner, in attributes."""
        return distances_to(rows.X, self.weights.T.copy(), winners)


class Network(Clusterer):
    """Neurons compete for rows, and a row takes the cluster of its winner."""

    _neurons: Neurons

    def predict(self, X: ArrayLike) -> Ints:
        """Each row's cluster. Neurons that won no row in training are passed over."""
        return self._predict(Rows.plain(self._predict_input(X)))

    def _predict(self, rows: Rows) -> Ints:
        labels = self.neuron_labels_[self._neurons.top_two(rows)[0]]
        if len(lost := np.flatnonzero(labels < 0)):
            busy = np.flatnonzero(self.hits_)
            labels[lost] = self.neuron_labels_[
                busy[self._neurons.only(busy).top_two(rows[lost])[0]]
            ]
        return labels

    def _train(
        self,
        n_steps: int,
        piece: int,
        advance: Callable[[int, int], None],
        frame: Callable[[int], Frame],
        record: Iterable[int] | None,
    ) -> None:
        """Call `advance(start, stop)` until the end, pausing at checkpoints and recorded steps."""
        recorded = check_record(record, n_steps)
        history, done = [], 0
        for step in sorted({*range(0, n_steps, piece), n_steps, *recorded}):
            if step > done:
                advance(done, step)
                done = step
                checkpoint(done / n_steps)
            if step in recorded:
                history.append(frame(step))
        self.n_steps_, self.history_ = n_steps, history

    def _frame(
        self,
        rows: Rows,
        step: int,
        order: Ints,
        rates: dict[str, float],
        edges: Callable[[Ints, Ints], Ints] | None = None,
    ) -> Frame:
        neurons = self._neurons
        first, second = neurons.top_two(rows)
        row = int(order[step]) if step < len(order) else None
        return Frame(
            step=step,
            weights=neurons.weights.T.copy(),
            winners=first,
            error=float(neurons.errors(rows, first).mean()),
            rates=rates,
            row=row,
            ranks=None if row is None else np.argsort(self._ranking(rows[row : row + 1])),
            positions=self._positions(),
            edges=None if edges is None else edges(first, second),
        )

    def _ranking(self, row: Rows) -> Ints:
        """All neurons, in the order in which training would rank them for one row."""
        return self._neurons.ranking(row, len(self._neurons))[0]

    def _positions(self) -> Floats | None:
        return None

    def _find_winners(self, rows: Rows, needed: int = 1, wished: int = 0) -> None:
        """Hand out the rows. While too few neurons get one, put an idle one on a far row.

        It is an error to end with fewer busy neurons than are `needed`, but not than are `wished`.
        """
        neurons, wanted = self._neurons, max(needed, wished)
        for tries_left in reversed(range(10 * wanted)):
            first, second = neurons.top_two(rows)
            hits, errors = np.bincount(first, minlength=len(neurons)), neurons.errors(rows, first)
            if (n_busy := np.count_nonzero(hits)) >= wanted or not tries_left:
                break
            idle, row = hits.argmin(), errors.argmax()
            neurons.weights[:, idle], neurons.positions[:, idle] = rows.X[row], rows.places[row]
        if n_busy < needed:
            raise ValueError(
                f"n_clusters={needed}, but only {n_busy} neurons win a row. "
                "Ask for fewer clusters, or let more neurons compete for each row."
            )
        self.weights_ = neurons.weights.T.copy()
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


def weighted_means(points: Floats, sizes: Ints, groups: Ints) -> Floats:
    """The mean of each group, where each point stands for `sizes` rows."""
    sums = group_sums(points * sizes[:, None], groups, groups.max() + 1)
    return sums / np.bincount(groups, sizes)[:, None]


class SpatialNetwork(Network):
    """A network whose neurons also have a position. It trains on coordinates of unit extent."""

    def predict(self, X: ArrayLike, *, coords: ArrayLike | None = None) -> Ints:
        """Each row's cluster, by the ranking of training. Idle neurons are passed over."""
        X = self._predict_input(X)
        return self._predict(self._located(X, check_coords(coords, len(X))))

    def _fit_rows(self, X: ArrayLike, coords: ArrayLike | None) -> Rows:
        X = self._fit_input(X)
        coords = check_coords(coords, len(X))
        self._origin = np.array([column.min() for column in coords.T])
        self._extent = max(np.ptp(column) for column in coords.T) or 1.0
        return self._located(X, coords)

    def _located(self, X: Floats, coords: Floats) -> Rows:
        if coords.shape[1] != len(self._origin):
            raise ValueError(
                f"coords has {coords.shape[1]} columns, but had {len(self._origin)} in fit."
            )
        return Rows(X, check_matrix((coords - self._origin) / self._extent, "coords"))

    def _positions(self) -> Floats:
        return self._neurons.positions.T * self._extent + self._origin
