import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.datasets import make_blobs

from nglab.algorithms import joint_space, silhouette_samples, silhouettes


def exact(X, labels):
    """scikit-learn's answer, but from distances that lose no digits."""
    return metrics.silhouette_samples(cdist(X, X), labels, metric="precomputed")


def test_equals_scikit_learn():
    X, labels = make_blobs(3000, 21, centers=8, cluster_std=8, random_state=0)
    expected = metrics.silhouette_samples(X, labels)
    np.testing.assert_allclose(silhouette_samples(X, labels), expected, rtol=0, atol=1e-9)


@given(st.integers(45, 400), st.integers(1, 7), st.sampled_from([0, 1e9]), st.booleans())
def test_many_labelings_with_duplicates_and_far_from_the_origin(n, d, offset, rounded):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, d)).round(0 if rounded else 9) + offset
    labelings = [rng.integers(k, size=n) * 7 - 9 for k in (2, 5, 40)]
    expected = [exact(X, labels) for labels in labelings]
    np.testing.assert_allclose(silhouettes(X, labelings), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("sizes", [(1, 127, 128, 129, 1000), (2600, 1, 1700)])
def test_using_each_distance_twice_changes_nothing(sizes, monkeypatch):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(range(len(sizes)), sizes))
    X = rng.normal(size=(len(labels), 4)).round(1) + labels[:, None] + 1e6
    results = []
    for threads in "13":
        monkeypatch.setenv("NGLAB_THREADS", threads)
        results.append(silhouette_samples(X, labels))
    np.testing.assert_array_equal(*results)
    np.testing.assert_allclose(results[0], exact(X, labels), rtol=0, atol=1e-12)


def test_tight_clusters_beside_a_far_one():
    X = np.random.default_rng(0).normal(size=(300, 2)) * 1e-9
    X[:100] += 1e6
    labels = np.arange(300) // 100
    np.testing.assert_allclose(silhouette_samples(X, labels), exact(X, labels), atol=1e-12)


@pytest.mark.parametrize("dtype", ["str", "category", "object"])
def test_labels_may_be_a_filtered_series_of_text(dtype):
    labels = pd.Series(["b", "b", "a"], index=[9, 4, 2], dtype=dtype)
    assert silhouette_samples([[0], [1], [5]], labels).tolist() == [0.8, 0.75, 0]


def test_lone_and_identical_rows_score_zero():
    assert not silhouette_samples([[0], [1], [5]], [0, 1, 2]).any()
    assert not silhouette_samples(np.ones((4, 2)), [0, 0, 1, 1]).any()


def test_one_cluster_is_undefined():
    X = [[0], [1], [5]]
    with pytest.raises(ValueError, match="two clusters"):
        silhouette_samples(X, [3, 3, 3])
    np.testing.assert_array_equal(
        silhouettes(X, [[3, 3, 3], [0, 0, 1]]), [[np.nan] * 3, [0.8, 0.75, 0]]
    )
    assert silhouettes(X, []).shape == (0, 3)


@pytest.mark.parametrize(
    "labels", [[0, 1], [[0, 1, 1]], [0, 1, np.nan], [0, 1, None], pd.array(["a", "b", None])]
)
def test_bad_labels_are_named(labels):
    with pytest.raises(ValueError, match="labels"):
        silhouette_samples([[0], [1], [5]], labels)


def test_a_sample_estimates_every_row_and_keeps_small_clusters():
    X, labels = make_blobs([3000, 900, 12, 1], 4, cluster_std=3, random_state=0)
    other = np.arange(len(X)) % 3
    estimate = silhouettes(X, [labels, other], max_rows=500, random_state=0)
    error = estimate - silhouettes(X, [labels, other])
    assert 0 < np.abs(error[0]).max() < 0.1
    # Clusters that mix all blobs vary most: each mean has a standard error of about 1 / sqrt(167).
    assert np.sqrt(np.mean(error[1] ** 2)) < 167**-0.5
    assert np.abs(error[0].mean()) < 0.01
    assert estimate[0, labels == 3] == 0
    alone = silhouettes(X, [labels], max_rows=500, random_state=0)
    np.testing.assert_allclose(alone[0], estimate[0], atol=1e-12)


def test_a_sample_does_not_count_a_rows_distance_to_itself():
    labels = np.arange(60) // 20
    X = np.c_[np.eye(60), np.eye(3)[labels] * np.sqrt(3)]  # Always sqrt(2) within, sqrt(8) between.
    np.testing.assert_allclose(silhouettes(X, [labels], max_rows=1, random_state=0), 0.5)


def test_thousands_of_clusters_need_no_square_matrix(monkeypatch):
    monkeypatch.setenv("NGLAB_THREADS", "2")
    X, labels = np.random.default_rng(0).normal(size=(8000, 2)), np.arange(8000) // 2
    silhouette_samples(X[:4], labels[:4])  # Compiling takes memory too.
    tracemalloc.start()
    silhouette_samples(X, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * 4000 * 8 / 8


def test_joint_space_weighs_both_blocks_alike():
    rng = np.random.default_rng(0)
    X, coords = rng.normal(size=(50, 6)), rng.normal(size=(50, 2))
    joint = joint_space(X, coords)
    assert [joint[:, :6].var(axis=0).sum(), joint[:, 6:].var(axis=0).sum()] == pytest.approx([1, 1])
    np.testing.assert_allclose(joint_space(X * 3, coords * 1000 + 5e6), joint, atol=1e-9)
    assert not joint_space(X, np.full((50, 2), 0.1))[:, 6:].any()
    with pytest.raises(ValueError, match="coords has 49 rows"):
        joint_space(X, coords[1:])
