import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_iris, make_blobs

import nglab
from nglab.algorithms import FuzzyCMeans

pytestmark = pytest.mark.filterwarnings("error:Fuzzy c-means", "error::RuntimeWarning")


@pytest.mark.parametrize("m", [1.05, 1.2, 1.2001, 2, 3.3])
def test_equals_scikit_fuzzy_on_iris(m):
    skfuzzy = pytest.importorskip("skfuzzy")
    X = load_iris().data
    centers, memberships, *_ = skfuzzy.cmeans(X.T, 3, m, error=1e-13, maxiter=1000, seed=0)
    for settings, error in ({}, 1e-3), ({"tol": 0}, 1e-9):
        model = FuzzyCMeans(3, m, random_state=0, **settings).fit(X)
        order = cdist(model.cluster_centers_, centers).argmin(axis=1)
        np.testing.assert_allclose(model.cluster_centers_, centers[order], atol=error)
        np.testing.assert_allclose(model.memberships_, memberships[order].T, atol=error)
    assert model.n_iter_ == 300


@pytest.mark.parametrize("offset", [0, 1e7])
def test_the_result_satisfies_both_update_rules(offset):
    X = make_blobs(40_000, 7, centers=5, cluster_std=3, random_state=0)[0] + offset
    model = FuzzyCMeans(5, 1.7, tol=1e-14, random_state=0).fit(X)
    shares = cdist(X, model.cluster_centers_) ** (-2 / 0.7)
    shares /= shares.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.memberships_, shares, atol=1e-12)
    np.testing.assert_array_equal(model.labels_, shares.argmax(axis=1))
    means = [np.average(X - offset, axis=0, weights=column**1.7) for column in shares.T]
    np.testing.assert_allclose(model.cluster_centers_ - offset, means, atol=1e-5)


@pytest.mark.parametrize("m", [1.0001, 2, 5000])
def test_a_row_on_a_center_belongs_to_it_wholly(m):
    model = FuzzyCMeans(3, m, random_state=0).fit([[0], [0], [0], [4], [4], [9]])
    np.testing.assert_array_equal(model.memberships_, np.eye(3)[[0, 0, 0, 1, 1, 2]])


@pytest.mark.parametrize("m", [1.0001, 5000])
def test_extreme_fuzziness_stays_finite(m):
    model = FuzzyCMeans(3, m, random_state=0).fit(load_iris().data)
    np.testing.assert_allclose(model.memberships_.sum(axis=1), 1)
    assert np.isfinite(model.cluster_centers_).all()


@pytest.mark.parametrize(("gap", "n_places"), [(0, 1), (30, 2)], ids=["whole", "partial"])
def test_collapse_is_reported_and_auto_avoids_it(gap, n_places):
    X = np.random.default_rng(0).normal(size=(600, 30))
    X[:300, 0] += gap
    with pytest.warns(UserWarning, match="collapsed"):
        model = FuzzyCMeans(4, 2, random_state=0).fit(X)
    assert model.collapsed_
    assert len(set((model.cluster_centers_[:, 0] / 10).round())) == n_places
    assert set(model.predict(X * 3)) <= set(model.labels_) == set(range(model.labels_.max() + 1))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    model = FuzzyCMeans(4, "auto", random_state=0).fit(X)
    assert not model.collapsed_ and 1 < model.fuzziness_ < 2
    assert pdist(model.cluster_centers_).min() > 0.5


def test_auto_keeps_the_usual_fuzziness_where_it_works():
    assert FuzzyCMeans(3, "auto", random_state=0).fit(load_iris().data).fuzziness_ == 2


@pytest.mark.parametrize("study", ["netherlands", "city", "london"])
def test_the_default_holds_on_the_studies(study, request):
    if study == "london":
        study = request.getfixturevalue("extra_data") / "london" / "study.toml"
    X = nglab.load(study).X
    for k in 2, 6, 15:
        model = FuzzyCMeans(k, random_state=0).fit(X)
        assert not model.collapsed_ and model.labels_.max() == k - 1
        assert model.memberships_.max(axis=1).mean() > 1.2 / k


@pytest.mark.parametrize("m", [1, 0.5, np.inf, "high", None])
def test_a_bad_fuzziness_is_named(m):
    with pytest.raises(ValueError, match="fuzziness"):
        FuzzyCMeans(2, m).fit([[0], [1], [2]])
