import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from nglab.algorithms import NearestNeighborClustering


def one_by_one(X, threshold):
    labels = [0]
    for row in range(1, len(X)):
        distances = np.linalg.norm(X[:row] - X[row], axis=1)
        labels.append(labels[distances.argmin()] if distances.min() < threshold else row)
    return labels


@given(st.integers(1, 700), st.integers(1, 5), st.sampled_from([0.5, 1, 2, 3.5]), st.booleans())
def test_equals_the_rule_as_written(n, d, threshold, with_ties):
    X = np.random.default_rng(n).normal(0, 4, (n, d)).round(0 if with_ties else 9)
    labels = NearestNeighborClustering(threshold).fit_predict(X)
    assert adjusted_rand_score(one_by_one(X, threshold), labels) == 1


def test_order_matters():
    model = NearestNeighborClustering(1.5)
    assert model.fit_predict([[0], [1], [2]]).tolist() == [0, 0, 0]
    assert model.fit_predict([[0], [2], [1]]).tolist() == [0, 1, 0]


@pytest.mark.parametrize("k", [1, 2, 17, 200])
def test_a_count_comes_with_the_threshold_that_gives_it(k):
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = NearestNeighborClustering(n_clusters=k).fit(X)
    assert model.labels_.max() == k - 1
    assert adjusted_rand_score(one_by_one(X, model.threshold_), model.labels_) == 1


def test_a_count_is_met_despite_ties():
    labels = NearestNeighborClustering(n_clusters=2).fit_predict([[0], [1], [2], [3], [0]])
    assert labels.tolist() == [1, 0, 0, 0, 1]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_auto_finds_separate_blobs_in_any_unit(seed, scale):
    X, truth = make_blobs(400, 5, centers=4, cluster_std=0.6, random_state=seed)
    model = NearestNeighborClustering().fit(X * scale)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert adjusted_rand_score(one_by_one(X * scale, model.threshold_), model.labels_) == 1


def test_auto_keeps_much_repeated_rows_apart():
    X = np.tile([[0.0], [1.0], [5.0]], (20, 1))
    assert NearestNeighborClustering().fit_predict(X).tolist() == [0, 1, 2] * 20


@pytest.mark.parametrize("copies", [2, 10])
def test_auto_counts_copies_once(copies):
    X, truth = make_blobs(90, 3, cluster_std=0.3, random_state=1)
    labels = NearestNeighborClustering().fit_predict(X.repeat(copies, axis=0))
    assert adjusted_rand_score(truth.repeat(copies), labels) == 1


def test_auto_leaves_few_clusters_of_one():
    X = np.random.default_rng(0).uniform(size=(1000, 2))
    sizes = np.bincount(NearestNeighborClustering().fit_predict(X))
    assert len(sizes) > 1 and (sizes == 1).mean() <= 0.1


@pytest.mark.parametrize("X", [[[1]], np.ones((5, 2)), np.arange(9)[:, None]])
def test_auto_joins_rows_that_show_no_gap(X):
    assert not NearestNeighborClustering().fit_predict(X).any()


@pytest.mark.parametrize("threshold", [0, -1, np.nan, "low"])
def test_a_bad_threshold_is_named(threshold):
    with pytest.raises(ValueError, match="threshold"):
        NearestNeighborClustering(threshold).fit([[0], [1]])
