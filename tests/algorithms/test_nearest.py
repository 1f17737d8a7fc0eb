import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from nglab.algorithms._base import check_matrix
from nglab.algorithms._nearest import Boxes, nearest_two, squared_distances, sum_of_squares
from nglab.algorithms.kernels.tiles import tiled


@given(st.integers(1, 300), st.integers(2, 14), st.integers(1, 8))
def test_nearest_two_breaks_ties_by_index(n, k, d):
    rng = np.random.default_rng(n)
    X, centers = rng.integers(3, size=(n, d)), rng.integers(3, size=(k, d))
    squared = cdist(X, centers, "sqeuclidean")
    first, second, distance = nearest_two(X, centers)
    np.testing.assert_array_equal(np.c_[first, second], squared.argsort(kind="stable")[:, :2])
    np.testing.assert_array_equal(distance, squared.min(axis=1))
    np.testing.assert_array_equal(squared_distances(tiled(check_matrix(X)), n, centers), squared.T)


def test_copies_of_a_center_tie_wherever_they_stand():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 20))
    first, second, _ = nearest_two(X, np.tile(rng.normal(size=20), (9, 1)))
    assert (first == 0).all() and (second == 1).all()


def test_many_centers_far_from_the_origin():
    X = np.random.default_rng(0).normal(size=(5000, 30)) + 1e8
    squared = cdist(X, X[:601], "sqeuclidean")
    first, second, distance = nearest_two(X, X[:601])
    np.testing.assert_array_equal(np.c_[first, second], squared.argsort()[:, :2])
    np.testing.assert_allclose(distance, squared.min(axis=1), rtol=1e-13)


def test_a_lone_center_is_first_and_second():
    first, second, distance = nearest_two(np.array([[1.0], [3.0]]), np.array([[1.0]]))
    assert (first.tolist(), second.tolist(), distance.tolist()) == ([0, 0], [0, 0], [0, 4])


def test_identical_rows_have_no_spread():
    assert sum_of_squares(np.full((7, 2), 0.1)) == 0
    assert sum_of_squares(np.array([[0.0], [3.0], [0.0]])) == pytest.approx(6)


@given(st.integers(4, 900), st.integers(1, 4), st.sampled_from([3, 30, 10**6]))
def test_boxes_find_the_nearest_rows_that_are_not_barred(n, d, levels):
    rng = np.random.default_rng(n)
    X = check_matrix(rng.integers(levels, size=(n, d)))
    keys = (X[:, 0] * 4 // levels).astype(np.intp)  # Keys follow the boxes, so some are skipped.
    asking = rng.random(n) < 0.8
    rows, which, squared = Boxes(X).nearest(asking, 3, keys, np.c_[keys, keys])
    expected = np.where(keys[:, None] == keys, np.inf, cdist(X, X, "sqeuclidean"))[rows]
    assert sorted(rows) == np.flatnonzero(asking).tolist()
    np.testing.assert_array_equal(squared, np.sort(expected)[:, :3])
    nearest = np.where(squared < np.inf, expected.argsort(kind="stable")[:, :3], rows[:, None])
    np.testing.assert_array_equal(which, nearest)
