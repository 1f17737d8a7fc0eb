"""The course of training: which row each step shows, and at what rates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nglab.algorithms._base import check_count
from nglab.arrays import Floats, Ints

Rate = tuple[float, float] | float


class Schedule(NamedTuple):
    """What each step of training does."""

    n_steps: int
    order: Ints  # The row that each step shows. Empty for batch training, whose steps show all.
    rates: Callable[[Ints], dict[str, Floats]]  # Each rate by name, at consecutive steps.

    @classmethod
    def online(cls, order: Ints, ordering: float = 0, **ranges: tuple[float, float]) -> "Schedule":
        """Show the rows in `order`, while each rate falls geometrically over its (start, end).

        With `ordering`, that share of the steps takes the rates through half of their fall.

        >>> Schedule.online(np.arange(2), learning_rate=(4.0, 1.0)).rates(np.arange(3))
        {'learning_rate': array([4., 2., 1.])}
        """

        def rates(steps: Ints) -> dict[str, Floats]:
            n_steps = max(len(order), 1)
            if not ordering:
                return {name: _decay_run(ends, steps, n_steps) for name, ends in ranges.items()}
            progress = np.interp(steps / n_steps, [0, ordering, 1], [0, 0.5, 1])
            return {name: decay(ends, progress) for name, ends in ranges.items()}

        return cls(len(order), order, rates)

    @classmethod
    def batch(cls, width: tuple[float, float], n_epochs: int, n_final: int) -> "Schedule":
        """A neighborhood that falls over `n_epochs`, and is then 0 for `n_final` more."""
        # Counted from the end, so that a single epoch has the final width.
        widths = np.r_[decay(width, np.linspace(1, 0, n_epochs)[::-1]), np.zeros(n_final)]
        widths = np.r_[widths, widths[-1:], 0.0]  # The frame at the end shows the last width, or 0.
        no_rows = np.empty(0, np.intp)
        return cls(n_epochs + n_final, no_rows, lambda epochs: {"neighborhood": widths[epochs]})


def check_rate(value: Rate, name: str, most: float = np.inf) -> tuple[float, float]:
    """A (start, end) pair above 0 and up to `most`. One number stands for a constant rate."""
    try:
        start, end = np.broadcast_to(np.asarray(value, float), 2)
    except (TypeError, ValueError):
        start = end = np.nan
    if not all(0 < rate <= most and rate < np.inf for rate in (start, end)):
        limit = f" and at most {most:g}" if most < np.inf else ""
        raise ValueError(f"{name} must be a (start, end) pair above 0{limit}, not {value!r}.")
    return float(start), float(end)


def decay(rate: tuple[float, float], progress: Floats) -> Floats:
    """`start * (end / start) ** progress`.

    >>> decay((4.0, 1.0), np.array([0.0, 0.5, 1.0]))
    array([4., 2., 1.])
    """
    start, end = rate
    return start * np.exp((np.log(end) - np.log(start)) * progress)


def _decay_run(rate: tuple[float, float], steps: Ints, n_steps: int) -> Floats:
    """`decay(rate, steps / n_steps)` for consecutive steps, with few calls of `exp`.

    The rate at step 256 a + b is that at step 256 a, times the fall over b steps. Unlike a running
    product, this gathers no rounding error, and does not depend on where the run begins.
    """
    coarse = decay(rate, np.arange(steps[0] // 256 * 256, steps[-1] + 1, 256) / n_steps)
    fine = decay(rate, np.arange(min(256, n_steps + 1)) / n_steps) / rate[0]
    return np.outer(coarse, fine).ravel()[steps[0] % 256 :][: len(steps)]


def check_rows(value: ArrayLike, name: str, n_rows: int) -> Ints:
    """A list of row numbers. Kernels do not check them again."""
    rows = np.asarray(value)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a flat list of row numbers, counted from 0.")
    if (outside := rows[(rows < 0) | (rows >= n_rows)]).size:
        raise ValueError(f"{name} names row {outside[0]}, but X has rows 0 to {n_rows - 1}.")
    return rows.astype(np.intp)


def showing_order(
    n_rows: int, n_steps: int | None, rng: np.random.Generator, order: ArrayLike | None = None
) -> Ints:
    """The row of each step: `order`, or shuffled passes, by default 100,000 steps or one pass."""
    if n_steps is not None:
        n_steps = check_count(n_steps, "n_steps", 0)
    if order is not None:
        rows = check_rows(order, "order", n_rows)
        if n_steps not in (None, len(rows)):
            raise ValueError(
                f"order lists {len(rows)} steps, but n_steps={n_steps}. Leave n_steps out."
            )
        return rows
    if n_steps is None:
        n_steps = max(100_000, n_rows)
    passes = np.tile(np.arange(n_rows), (-(-n_steps // n_rows), 1))
    return rng.permuted(passes, axis=1, out=passes).ravel()[:n_steps]
