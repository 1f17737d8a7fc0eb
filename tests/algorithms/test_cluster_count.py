from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from scipy.stats import power_divergence
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import nglab
from nglab.algorithms import SOM, KMeans, estimate_n_clusters
from nglab.algorithms._rounding import unrounded
from nglab.algorithms.count._merging import valley_z
from nglab.algorithms.count._watershed import RowSpacing, _edges, _nearest_along, _voronoi_cells


def rng(seed=0):
    return np.random.default_rng(seed)


def blobs(centers, n):
    return make_blobs(n, centers=np.array(centers, float), random_state=0)


THREE = blobs([[0, 0], [9, 0], [0, 9]], [150, 100, 50])

GROUPED = {
    "three": THREE,
    "one dimension": blobs([[0], [9], [18]], 300),
    "thirty rows": blobs([[0, 0], [15, 0]], 30),
    "grid of 36": blobs(7 * np.argwhere(np.ones((6, 6))), 2880),
    "unequal": blobs([[0, 0], [9, 0], [30, 0], [30, 9]], [1500, 1500, 50, 50]),
    "forty dimensions": blobs(6 * np.eye(40)[:5], 750),
    "moons": make_moons(500, noise=0.06, random_state=0),
    "rings": make_circles(800, noise=0.04, factor=0.5, random_state=0),
    "rounded": (np.round(THREE[0]), THREE[1]),
    "each row five times": (THREE[0].repeat(5, axis=0), THREE[1].repeat(5)),
    "constant column": (np.c_[THREE[0], np.ones(300)], THREE[1]),
    "tiny": (THREE[0] * 1e-100, THREE[1]),
    "huge": (THREE[0] * 1e100, THREE[1]),
    "far from the origin": (THREE[0] + 1e9, THREE[1]),
    "a far outlier": (np.r_[[[1e7, 0]], THREE[0][1:]], THREE[1]),
    "more rows than the sample": blobs([[0, 0], [9, 0]], 25_000),
}


@pytest.mark.parametrize("name", GROUPED)
def test_finds_the_groups(name):
    X, truth = GROUPED[name]
    estimate = estimate_n_clusters(X, random_state=0)
    assert estimate.n_clusters == len(set(truth))
    assert adjusted_rand_score(truth, estimate.labels) > 0.9


def test_centers_do_not_see_a_later_change_to_the_rows():
    X, truth = THREE[0].copy(), THREE[1]
    estimate = estimate_n_clusters(X, random_state=0)
    X[:] = rng().normal(size=X.shape)
    means = [THREE[0][truth == group].mean(axis=0) for group in range(3)]
    assert cdist(means, estimate.centers(3)).min(axis=1).max() < 0.1


def test_featureless_data_is_one_group():
    draws = [
        lambda r, shape: r.random(shape),
        lambda r, shape: r.normal(size=shape),
        lambda r, shape: r.lognormal(size=shape),
        lambda r, shape: r.exponential(size=shape),
        lambda r, shape: r.standard_t(2, shape),
        lambda r, shape: r.normal(size=shape) @ r.normal(size=(shape[1],) * 2),
        lambda r, shape: np.round(r.normal(0, 2, shape)),
        lambda r, shape: np.log1p(r.poisson(5, shape)),
        lambda r, shape: r.normal(size=shape).repeat(4, axis=0),
    ]
    r = rng()
    sets = [draw(r, (n, d)) for draw in draws for n in (30, 100, 400) for d in (1, 2, 5, 50)]
    estimates = [estimate_n_clusters(X, random_state=0) for X in sets]
    assert np.mean([e.n_clusters == 1 for e in estimates]) >= 0.95
    assert not any(e.clear and e.n_clusters > 1 for e in estimates)


@pytest.mark.parametrize("angle", [0, 0.3, np.pi / 4])
def test_the_lanes_of_a_lattice_are_no_valleys(angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert estimate_n_clusters(np.argwhere(np.ones((25, 25))) @ turn, 0).n_clusters == 1


def test_the_result_describes_the_groups():
    X = THREE[0]
    estimate = estimate_n_clusters(pd.DataFrame(X), random_state=0)
    assert estimate.clear
    assert "3 groups" in estimate.reason
    assert np.bincount(estimate.labels).tolist() == [150, 100, 50]
    np.testing.assert_array_equal(estimate.unit_groups[estimate.som.winners_], estimate.labels)
    np.testing.assert_array_equal(estimate.unit_groups < 0, estimate.som.hits_ == 0)
    np.testing.assert_allclose(
        np.sort(estimate.centers(3), axis=0),
        np.sort([X[THREE[1] == group].mean(axis=0) for group in range(3)], axis=0),
    )
    with pytest.raises(FrozenInstanceError):
        estimate.n_clusters = 4


@pytest.mark.parametrize("k", [1, 2, 7, 150, 300])
def test_centers_start_k_means_for_any_k(k):
    centers = estimate_n_clusters(THREE[0], random_state=0).centers(k)
    assert len(np.unique(centers, axis=0)) == k
    assert KMeans(k, init=centers).fit(THREE[0]).labels_.max() == k - 1


@pytest.mark.parametrize(
    "points", [[[0, 5], [1, 2], [7, 3]], [[0, 0], [5, 5], [10, 10]], [[0], [1], [2]]]
)
def test_a_few_repeated_points_are_the_groups(points):
    X = np.tile(points, (20, 1))
    estimate = estimate_n_clusters(X)
    assert (estimate.n_clusters, estimate.clear) == (3, True)
    assert estimate.labels.tolist() == [0, 1, 2] * 20
    with pytest.raises(ValueError, match="only 3 distinct rows"):
        estimate.centers(4)


@pytest.mark.parametrize("n", [2, 5, 11, 12, 20, 29])
def test_too_few_rows_are_explained(n):
    estimate = estimate_n_clusters(rng().normal(size=(n, 3)), random_state=0)
    assert (estimate.n_clusters, estimate.clear) == (1, False)
    assert f"{n} distinct rows are too few" in estimate.reason


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 80), st.integers(1, 4)),
        elements=st.integers(0, 5).map(float) | st.floats(-1e6, 1e6, width=32),
    )
)
def test_any_table_gets_a_consistent_answer(X):
    estimate = estimate_n_clusters(X, random_state=0)
    k, shares = estimate.n_clusters, list(estimate.support.values())
    assert next(iter(estimate.support)) == k
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(1)
    assert estimate.runners_up == list(estimate.support.items())[1:]
    assert set(estimate.labels) == set(range(k))
    most = len(np.unique(X + 0.0, axis=0))
    assert estimate.centers(most).shape == (most, X.shape[1])


def test_a_seed_gives_the_same_result_on_any_number_of_threads(monkeypatch):
    X, results = make_moons(300, noise=0.15, random_state=0)[0], []
    for threads in "13":
        monkeypatch.setenv("NGLAB_THREADS", threads)
        estimate = estimate_n_clusters(X, random_state=5)
        results.append((estimate.support, estimate.labels.tolist()))
    assert results[0] == results[1]


def test_missing_values_are_named():
    with pytest.raises(ValueError, match="NaN in row 1, column 0"):
        estimate_n_clusters([[0.0], [np.nan]])


@pytest.mark.parametrize(("valley", "side", "share"), [(0, 20, 1.0), (7, 40, 0.5), (30, 20, 0.8)])
def test_valley_z_is_the_root_of_the_g_statistic(valley, side, share):
    expected = np.array([share, 1]) * (valley + side) / (1 + share)
    g = power_divergence([valley, side], expected, lambda_="log-likelihood").statistic
    sign = np.sign(share * side - valley)
    assert valley_z(float(valley), float(side), share) == pytest.approx(sign * np.sqrt(g))


def test_distances_along_edges_equal_those_measured_directly():
    X = rng().normal(size=(200, 5))
    cells = _voronoi_cells(X, SOM((5, 5), random_state=0).fit(X), RowSpacing.of(X))
    edges = _edges(cells)
    direct = np.sort(cdist(cells.units[edges].mean(axis=1), cells.X, "sqeuclidean"))[:, :8]
    np.testing.assert_allclose(_nearest_along(cells, edges, 8)[:, 1], direct, rtol=1e-4)


def test_rounded_values_are_spread_but_a_real_gap_stays_open():
    X = np.repeat([0.0, 1, 2, 3, 4, 20, 21, 22, 23, 24], 50)[:, None]
    spread = unrounded(X, rng())
    assert len(np.unique(spread)) == 500
    assert np.abs(spread - X).max() <= 1


@pytest.mark.parametrize("seed", range(3))
def test_the_netherlands_is_a_continuum(seed):
    assert estimate_n_clusters(nglab.load("netherlands").X, seed).n_clusters == 1


def test_london_is_a_continuum(extra_data):
    X = nglab.load(extra_data / "london" / "study.toml").X
    assert [estimate_n_clusters(X, seed).n_clusters for seed in range(3)] == [1, 1, 1]


def test_sets_with_known_counts(extra_data):
    folder, right = extra_data / "cluster-count", 0
    for entry in pd.read_csv(folder / "index.csv", dtype=str).itertuples():
        X = pd.read_csv(folder / f"{entry.name}.csv.gz").drop(columns="label")
        right += str(estimate_n_clusters(X, 0).n_clusters) in entry.accepted_k.split("|")
    assert right >= 36


def test_each_combination_of_yes_and_no_is_a_group():
    X = np.random.default_rng(0).integers(0, 2, (500, 3))
    assert estimate_n_clusters(X, random_state=0).n_clusters == 8
