from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import nglab
from nglab.algorithms import (
    ContextualNeuralGas,
    KMeans,
    SpatialKMeans,
    coherence,
    delaunay,
    explained_variance,
    neighbor_agreement,
    pieces,
)
from nglab.algorithms._labels import ward


def grid(width, height):
    coords = np.indices((width, height)).reshape(2, -1).T * 100.0
    return coords, delaunay(coords)


def patches(seed, side=40, noise=1.0):
    """Four synthetic types in sixteen patches, each type 2.8 deviations from the others."""
    rng, (coords, adjacency) = np.random.default_rng(seed), grid(side, side)
    middles = rng.uniform(0, 100 * side, (16, 2))
    truth = np.linalg.norm(coords[:, None] - middles, axis=2).argmin(axis=1) % 4
    return 2 * np.eye(4)[truth] + rng.normal(0, noise, (side**2, 4)), coords, adjacency, truth


@pytest.fixture(scope="module")
def netherlands():
    return nglab.load("netherlands")


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("smoothness", [0.1, 0.35, 1])
def test_small_maps_reach_the_best_of_all_labelings(k, smoothness):
    _, adjacency = grid(3, 3)
    every = np.array([x for x in product(range(k), repeat=9) if x[0] == 0 and len(set(x)) == k])
    members, (first, second) = (every[:, None] == np.arange(k)[:, None]), adjacency.nonzero()
    agreements, gaps = (every[:, first] == every[:, second]).mean(axis=1), []
    for X in np.random.default_rng(7).normal(size=(20, 9, 2)):
        between = np.square(members @ (X - X.mean(axis=0))).sum(axis=2) / members.sum(axis=2)
        best = (between.sum(axis=1) / (9 * X.var(axis=0).sum()) + smoothness * agreements).max()
        labels = SpatialKMeans(k, smoothness).fit_predict(X, adjacency=adjacency)
        found = explained_variance(X, labels) + smoothness * neighbor_agreement(adjacency, labels)
        gaps.append(1 - found / best)
    assert min(gaps) > -1e-9 and np.mean(gaps) < 0.005
    assert np.mean(np.array(gaps) < 1e-9) >= 0.8


@pytest.mark.parametrize("seed", range(3))
def test_planted_patches_are_recovered_better_than_by_kmeans_and_cng(seed):
    X, coords, adjacency, truth = patches(seed)
    rivals = [KMeans(4, random_state=0).fit(X)]
    for near in range(1, 5):
        gas = ContextualNeuralGas(4, spatial_neighbors=near, random_state=0)
        rivals.append(gas.fit(X, coords=coords))
    ours = adjusted_rand_score(truth, SpatialKMeans(4).fit_predict(X, adjacency=adjacency))
    assert ours > max(0.8, *(adjusted_rand_score(truth, x.labels_) + 0.2 for x in rivals))


def test_with_both_dials_at_zero_it_is_kmeans(netherlands):
    plain = KMeans(8, random_state=3).fit(netherlands.X)
    for places in {}, {"coords": netherlands.coords, "adjacency": netherlands.adjacency}:
        model = SpatialKMeans(8, 0, 0, random_state=3).fit(netherlands.X, **places)
        np.testing.assert_array_equal(model.labels_, plain.labels_)
        np.testing.assert_array_equal(model.cluster_centers_, plain.cluster_centers_)


def test_the_default_keeps_nine_tenths_of_the_fit_whatever_the_seed(netherlands):
    X, adjacency = netherlands.X, netherlands.adjacency
    plain = KMeans(8, random_state=0).fit_predict(X)
    ours, again = (
        SpatialKMeans(random_state=s).fit(X, adjacency=adjacency).labels_ for s in (0, 1)
    )
    np.testing.assert_array_equal(ours, again)
    assert 0.86 < explained_variance(X, ours) / explained_variance(X, plain) < 0.95
    assert coherence(adjacency, ours) > coherence(adjacency, plain) + 0.2


def test_smoothness_trades_fit_for_agreement():
    X, _, adjacency, _ = patches(0, noise=1.5)
    fits = [SpatialKMeans(4, s, random_state=0).fit(X, adjacency=adjacency) for s in (0, 0.3, 0.8)]
    assert (np.diff([explained_variance(X, fit.labels_) for fit in fits]) < 0).all()
    assert (np.diff([neighbor_agreement(adjacency, fit.labels_) for fit in fits]) > 0).all()


def test_location_weight_is_the_coordinates_share_of_the_variance():
    X, coords, _, _ = patches(0, side=20)
    blocks = [
        np.sqrt(w / block.var(axis=0).sum()) * block for w, block in ((0.7, X), (0.3, coords))
    ]
    expected = KMeans(5, random_state=0).fit_predict(np.hstack(blocks))
    for places in coords, coords / 1000 + 5e5:
        model = SpatialKMeans(5, 0, 0.3, random_state=0).fit(X, coords=places)
        np.testing.assert_array_equal(model.labels_, expected)


def test_with_all_weight_on_location_clusters_are_in_one_piece():
    X, coords, adjacency, _ = patches(0, side=20)
    model = SpatialKMeans(5, location_weight=1).fit(X, coords=coords)
    assert pieces(adjacency, model.labels_) == 5
    np.testing.assert_allclose(model.cluster_centers_[0], X[model.labels_ == 0].mean(axis=0))


def test_a_new_map_is_labeled_with_the_help_of_its_own_neighbors():
    X, _, adjacency, truth = patches(0)
    model = SpatialKMeans(4).fit(X, adjacency=adjacency)
    types = model.cluster_centers_.argmax(axis=1)
    X, coords, adjacency, truth = patches(1, side=30)
    alone, together = model.predict(X), model.predict(X, adjacency=adjacency)
    nearest = np.linalg.norm(X[:, None] - model.cluster_centers_, axis=2).argmin(axis=1)
    np.testing.assert_array_equal(alone, nearest)
    np.testing.assert_array_equal(model.predict(X, coords), together)
    assert (types[together] == truth).mean() > 0.9 > (types[alone] == truth).mean()
    assert model.predict(X[:1], coords[:1]) == nearest[0]


def test_an_island_goes_to_its_nearest_center():
    X, street = np.array([[0], [0], [6], [0], [0], [10], [10], [10], [6]]), np.eye(9, k=1)
    street[7, 8] = 0
    labels = SpatialKMeans(2, smoothness=1).fit_predict(X, adjacency=street)
    assert labels.tolist() == [0] * 5 + [1] * 4


def test_any_form_of_adjacency_means_the_same_neighbors():
    X, _, adjacency, _ = patches(0, side=12)
    expected, dense = SpatialKMeans(4).fit_predict(X, adjacency=adjacency), adjacency.toarray()
    for form in np.triu(dense), dense / dense.sum(axis=0), dense + np.eye(144), adjacency.tolil():
        np.testing.assert_array_equal(SpatialKMeans(4).fit_predict(X, adjacency=form), expected)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([1, 2, 3, 7, 30, 150]),
    k=st.integers(1, 12),
    smoothness=st.sampled_from([0, 0.35, 2, 1000]),
    weight=st.sampled_from([0, 0.3, 1]),
    links=st.sampled_from([None, 0, 0.05, 1]),
)
def test_awkward_maps_get_k_clusters_that_predict_repeats(seed, n, k, smoothness, weight, links):
    """Few distinct values, so that rows, locations and distances repeat. Some rows are islands."""
    rng = np.random.default_rng(seed)
    X, coords = rng.integers(3, size=(n, 2)) / 3, rng.integers(4, size=(n, 2)) * 100.0
    places = {"coords": coords, "adjacency": None if links is None else rng.random((n, n)) < links}
    k = min(k, len(np.unique(np.c_[X * (weight < 1), coords * (weight > 0)], axis=0)))
    model = SpatialKMeans(k, smoothness, weight, random_state=0).fit(X, **places)
    sizes = np.bincount(model.labels_)
    assert len(sizes) == k and sizes[-1] > 0 and (np.diff(sizes) <= 0).all()
    restored = clone(model).restore(model.state())
    np.testing.assert_array_equal(restored.predict(X, **places), model.labels_)


@pytest.mark.parametrize(
    ("dials", "places", "message"),
    [
        ({"smoothness": -1}, {}, "smoothness must be"),
        ({"location_weight": 1.5}, {}, "location_weight is a share"),
        ({}, {}, "smoothness needs a map"),
        ({"location_weight": 0.5}, {"adjacency": np.eye(9)}, "coords is missing"),
        ({}, {"coords": np.eye(9, 3)}, "two columns"),
        ({}, {"adjacency": np.eye(8)}, "adjacency has shape"),
    ],
)
def test_bad_input_is_named(dials, places, message):
    with pytest.raises(ValueError, match=message):
        SpatialKMeans(2, **dials).fit(np.eye(9), **places)


@pytest.mark.parametrize("seed", range(5))
def test_merging_with_savings_matches_a_naive_version(seed):
    rng = np.random.default_rng(seed)
    points, savings = rng.normal(size=(10, 2)), rng.exponential(0.5, (10, 10))
    savings, groups = savings + savings.T, [[row] for row in range(10)]

    def cost(pair):
        a, b, both = (len(x) * points[x].var(axis=0).sum() for x in (*pair, pair[0] + pair[1]))
        return both - a - b - savings[np.ix_(*pair)].sum()

    while len(groups) > 4:
        a, b = min(combinations(groups, 2), key=cost)
        groups = [x for x in groups if x not in (a, b)] + [a + b]
    found = ward(points, np.ones(10), 4, savings=savings)
    assert sorted(map(sorted, groups)) == sorted(
        np.flatnonzero(found == c).tolist() for c in range(4)
    )


def test_coherence_is_not_won_by_one_giant_cluster():
    coords, adjacency = grid(40, 40)
    scattered = np.random.default_rng(0).random(1600) < 0.03
    assert neighbor_agreement(adjacency, scattered) > 0.9
    assert abs(coherence(adjacency, scattered)) < 0.05
    assert coherence(adjacency, coords[:, 0] < 2000) == pytest.approx(1 - 2 * 40 / (2 * 40 * 39))
    assert np.isnan(coherence(adjacency, np.zeros(1600)))
