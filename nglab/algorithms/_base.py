"""What all estimators share: checks of their input, and seeds."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from nglab.arrays import Floats, Ints

Seed = int | np.random.RandomState | np.random.Generator | None

_LARGEST = 1e150  # Beyond this, squared distances overflow.


class Clusterer(ClusterMixin, BaseEstimator):
    """A scikit-learn clusterer whose kernels get finite, C-ordered, read-only float64 rows.

    A subclass lists its parameters as the fields of a `@dataclass(eq=False, repr=False)`. That
    gives the constructor that scikit-learn asks for, which only stores them, and keeps
    scikit-learn's own repr. `fit` checks them.
    """

    labels_: Ints
    # The fitted attributes that `predict` needs. The first has a column for each feature.
    kept: ClassVar[tuple[str, ...]] = ()

    def state(self) -> dict[str, Any]:
        """What `predict` needs beside the parameters, as plain numbers and lists of them."""
        return {name.strip("_"): np.asarray(getattr(self, name)).tolist() for name in self.kept}

    def restore(self, state: dict[str, Any]) -> Self:
        """Make an unfitted estimator predict as the one that gave this `state`."""
        for name in self.kept:
            setattr(self, name, np.array(state[name.strip("_")]))
        self.n_features_in_ = getattr(self, self.kept[0]).shape[1]
        return self

    def __dask_tokenize__(self) -> str:
        """Dask would hash a dataclass by its fields alone, and so confuse two different fits."""
        return joblib.hash(self)

    def _fit_input(self, X: ArrayLike) -> Floats:
        """Check `X`, and remember its features for `predict`."""
        return _finite(validate_data(self, X, **_AS_KERNELS_WANT), "X")

    def _predict_input(self, X: ArrayLike) -> Floats:
        """Check that the model is fitted, and that `X` has the features of `fit`."""
        check_is_fitted(self)
        return _finite(validate_data(self, X, reset=False, **_AS_KERNELS_WANT), "X")


_AS_KERNELS_WANT: dict[str, Any] = {"dtype": np.float64, "order": "C", "ensure_all_finite": False}


def check_matrix(X: ArrayLike, name: str = "X") -> Floats:
    """`X` as kernels want it, for functions that are not estimators."""
    return _finite(check_array(X, input_name=name, **_AS_KERNELS_WANT), name)


def _finite(X: Floats, name: str) -> Floats:
    """`X` read-only, or an error that names the first value that kernels cannot take."""
    if not (X.min() > -_LARGEST and X.max() < _LARGEST):  # Also true for NaN.
        row, column = np.argwhere(~(np.abs(X) < _LARGEST))[0]
        value = X[row, column]
        what = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"
        raise ValueError(
            f"{name} contains {what} in row {row}, column {column}. "
            "Replace the value or leave the row out."
        )
    return read_only(X)


def read_only(X: Floats) -> Floats:
    """A view that no kernel can change. Kernels get no other kind, so each compiles only once."""
    view = X.view()
    view.flags.writeable = False
    return view


def check_coords(coords: ArrayLike | None, n_rows: int) -> Floats:
    """The rows' locations, one for each row."""
    if coords is None:
        raise ValueError("coords is missing: pass each row's location as coords=, in meters.")
    checked = check_matrix(coords, "coords")
    if len(checked) != n_rows:
        raise ValueError(f"coords has {len(checked)} rows, but X has {n_rows}.")
    return checked


def check_plane(coords: ArrayLike | None, n_rows: int) -> Floats:
    """The rows' locations, for methods that need them on a flat map."""
    checked = check_coords(coords, n_rows)
    if checked.shape[1] != 2:
        raise ValueError(f"coords must have two columns, x and y, not {checked.shape[1]}.")
    return checked


def check_weights(weights: ArrayLike | None, name: str, n_rows: int) -> Floats:
    """A weight or a size for each row, in a new array. None gives each row 1."""
    values = np.ones(n_rows) if weights is None else np.array(weights, float)
    if values.shape != (n_rows,):
        raise ValueError(f"{name} needs one value for each of {n_rows} rows, not {values.shape}.")
    if len(bad := np.flatnonzero(~((values >= 0) & (values < _LARGEST)))):
        raise ValueError(f"{name} must be finite and 0 or more; row {bad[0]} has {values[bad[0]]}.")
    return values


def check_count(value: object, name: str, minimum: int = 1) -> int:
    """A whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def check_number(value: object, name: str, minimum: float = 0.0, above: bool = False) -> float:
    """A finite number of at least `minimum`, or else strictly `above` it."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not minimum <= number < np.inf or (above and number == minimum):
        bound = "above" if above else "of at least"
        raise ValueError(f"{name} must be a number {bound} {minimum:g}, not {value!r}.")
    return number


def check_labels(labels: ArrayLike, n_rows: int) -> Ints:
    """One label of any kind for each row, renumbered from 0 without gaps."""
    values = np.asarray(labels)
    if values.shape != (n_rows,):
        raise ValueError(f"labels needs one value for each of {n_rows} rows, not {values.shape}.")
    try:
        names, codes = np.unique(values, return_inverse=True)
        if (names == names).all():
            return codes
    except TypeError:
        pass
    raise ValueError("labels has missing values, or mixes numbers and text. Label every row alike.")


def distinct_rows(X: Floats, limit: int, order: Ints | None = None) -> Ints:
    """The first `limit` rows, taken in `order`, that differ from each other; fewer if X has fewer.

    >>> distinct_rows(np.array([[1.0], [1.0], [2.0], [3.0]]), 2)
    array([0, 2])
    """
    size = 2 * limit
    while True:  # Look no further than needed: nearly always the first few rows will do.
        rows = np.arange(min(size, len(X))) if order is None else order[:size]
        values = np.ascontiguousarray(X[rows] + 0.0)  # Adding 0 turns -0.0 into 0.0.
        _, first = np.unique(values.view(f"V{values[0].nbytes}").ravel(), return_index=True)
        if len(first) >= limit or size >= len(X):
            return rows[np.sort(first)[:limit]]
        size *= 8


def check_cluster_count(value: object, name: str, X: Floats) -> int:
    """A number of clusters or neurons that `X` has enough distinct rows for."""
    count = check_count(value, name)
    if (found := len(distinct_rows(X, count))) < count:
        raise ValueError(
            f"{name}={count}, but there are only {found} distinct rows (n_samples={len(X)}). "
            f"Ask for at most {found}."
        )
    return count


def generator(random_state: Seed) -> np.random.Generator:
    """A NumPy generator from any kind of seed. Kernels draw no random numbers of their own."""
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31 - 1))
    return np.random.default_rng(random_state)
