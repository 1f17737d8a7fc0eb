"""A network's neurons, and the rule by which they compete for a row."""

from dataclasses import dataclass, field

import numpy as np

from nglab.algorithms._base import distinct_rows, read_only
from nglab.algorithms._nearest import nearest_two, row_pieces
from nglab.algorithms.kernels.online import rank_candidates, rank_neurons
from nglab.arrays import Floats, Ints, Mask
from nglab.threads import thread_map

_PIECE = 30_000_000  # Arithmetic operations between two checkpoints: a few hundredths of a second.


@dataclass(frozen=True)
class Samples:
    """The rows' features and locations. Without geography, `coords` has no columns."""

    X: Floats
    coords: Floats

    @classmethod
    def without_coords(cls, X: Floats) -> "Samples":
        """Rows for a network that ignores location."""
        return cls(X, X[:, :0])

    def __getitem__(self, index: slice | Ints) -> "Samples":
        return Samples(read_only(self.X[index]), read_only(self.coords[index]))


@dataclass
class Codebook:
    """The neurons' weights and positions, and the rule that ranks them for a row.

    By default they rank by the distance from their weights to the row. CNG sets `n_near`, and
    GeoSOM `candidates`; `kernels.online.rank` applies both.
    """

    weights: Floats  # (neurons, features)
    positions: Floats  # (neurons, coordinates)
    n_near: int = 0  # Rank by geography, and then reorder this many by attributes.
    # [i, j]: whether neuron j may win a row whose geographically nearest neuron is i.
    candidates: Mask = field(default_factory=lambda: np.empty((0, 0), bool))

    @classmethod
    def on(cls, samples: Samples) -> "Codebook":
        """One neuron on each row."""
        return cls(samples.X.copy(), samples.coords.copy())

    @classmethod
    def at_random(cls, samples: Samples, count: int, rng: np.random.Generator) -> "Codebook":
        """Neurons on random rows, distinct as far as the data allows."""
        chosen = distinct_rows(samples.X, count, rng.permutation(len(samples.X)))
        codebook = cls.on(samples[np.resize(chosen, count)])
        # On a regular lattice, neurons start equally far from many rows. Without this nudge,
        # rounding would break those ties, and so the unit of the coordinates would matter.
        codebook.positions += 1e-7 * rng.spawn(1)[0].normal(size=codebook.positions.T.shape).T
        return codebook

    def __len__(self) -> int:
        return len(self.weights)

    def subset(self, kept: Ints) -> "Codebook":
        """The listed neurons alone, under the same rule."""
        n_near = min(self.n_near, len(kept))
        candidates = (
            self.candidates[np.ix_(kept, kept)] if self.candidates.size else self.candidates
        )
        return Codebook(self.weights[kept], self.positions[kept], n_near, candidates)

    def kernel_args(self, samples: Samples) -> tuple[Floats, Floats, Floats, Floats, int, Mask]:
        """The arguments that `rank_neurons`, `train_gas` and `train_map` begin with."""
        return samples.X, samples.coords, self.weights, self.positions, self.n_near, self.candidates

    def steps_per_piece(self) -> int:
        """How many online steps to take between two checkpoints.

        With at most 10,000, a piece's rates stay in the processor's cache.
        """
        n_neurons, n_features = self.weights.shape
        return max(1, min(10_000, _PIECE // (n_neurons * (n_features + 20 + n_neurons // 8))))

    def ranking(self, samples: Samples, count: int) -> Ints:
        """The `count` top-ranked neurons of each row: (rows, count)."""
        out = np.empty((len(samples.X), count), np.intp)
        pieces = row_pieces(len(out), 4 * len(self), self.weights.shape[1])
        thread_map(lambda rows: rank_neurons(*self.kernel_args(samples[rows]), out[rows]), pieces)
        return out

    def top_two(self, samples: Samples) -> tuple[Ints, Ints]:
        """Each row's winner and runner-up. A lone neuron is both."""
        if len(self) == 1:
            return np.zeros(len(samples.X), np.intp), np.zeros(len(samples.X), np.intp)
        if not self.positions.size:
            return nearest_two(samples.X, self.weights)[:2]
        if self.candidates.size:
            closest = nearest_two(samples.coords, self.positions)[0]
            best, rule = np.column_stack([closest, closest]), (self.weights, self.candidates)
            pieces = row_pieces(len(best), len(self), samples.X.shape[1])
            thread_map(lambda rows: rank_candidates(samples.X[rows], *rule, best[rows]), pieces)
        else:
            best = self.ranking(samples, 2)
        first, second = best.T.copy()
        return first, second
