from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import nglab
from nglab import algorithms
from nglab.study import (
    METHODS,
    Skipped,
    agreement_matrix,
    disagreement,
    stability,
    stability_table,
)
from nglab.study.comparison import adjusted_rand
from nglab.study.stability import best_jaccard

N = 600
WITH_K = [key for key, method in METHODS.items() if method.count]


def study_of(folder, X, places, k, **changes):
    table = pd.DataFrame(X).add_prefix("v")
    table = table.assign(id=[f"r{i}" for i in table.index], lon=5 + places[0], lat=52 + places[1])
    table.to_csv(folder / "rows.csv", index=False)
    return nglab.open_study(folder / "rows.csv", n_clusters=k, changes=changes)


@pytest.fixture(scope="module")
def separated(tmp_path_factory):
    rng, group = np.random.default_rng(0), np.arange(N) % 4
    places = (np.array(np.divmod(group, 2)) + 0.8 * rng.random((2, N))) / 10
    X = rng.normal(size=(N, 4)) + 12 * np.eye(4)[group]
    return study_of(tmp_path_factory.mktemp("separated"), X, places, 4)


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    rng = np.random.default_rng(0)
    X, places = rng.normal(size=(N, 8)), rng.random((2, N)) / 10
    return study_of(tmp_path_factory.mktemp("noise"), X, places, 5)


@pytest.mark.parametrize("key", WITH_K)
def test_separated_groups_are_stable(separated, key):
    found = stability(separated, key)
    assert min(found.overall, found.per_cluster.min(), found.per_row.mean()) > 0.95
    assert found.unstable == []
    assert "all 4 clusters are stable over 10 refits on half of the 600 rows" in str(found)


@pytest.mark.parametrize("key", WITH_K)
def test_a_forced_split_of_noise_is_unstable(noise, key):
    found = stability(noise, key)
    assert found.overall < 0.6
    assert found.unstable == [0, 1, 2, 3, 4]
    assert "all 5 clusters are unstable" in str(found)


@pytest.mark.parametrize("key", [key for key in METHODS if key not in WITH_K])
def test_methods_that_find_their_own_count(separated, noise, key):
    firm, loose = (stability(study, key, 4) for study in (separated, noise))
    assert firm.per_cluster.shape == (firm.result.n_clusters,)
    assert firm.per_row.shape == (N,)
    assert ((firm.per_row >= 0) & (firm.per_row <= 1)).all()
    assert loose.result.n_clusters == 1 or firm.overall > loose.overall


def test_only_the_group_that_is_split_by_force_is_unstable(tmp_path):
    rng = np.random.default_rng(0)
    X, apart = rng.normal(size=(N, 8)), np.arange(N) < 100
    X[apart] += 30
    found = stability(
        study_of(tmp_path, X, rng.random((2, N)) / 10, 4, **{"prepare.scale": "none"}), "kmeans"
    )
    assert (found.result.labels[apart] == 3).all()
    assert "clusters 0, 1 and 2 are unstable" in str(found)
    assert (found.per_row[apart] == 1).all()
    assert found.per_row[~apart].mean() < 0.8
    assert stability_table([found]).loc["k-means"].tolist() == [
        4,
        3,
        found.per_cluster.min(),
        found.overall,
    ]


def test_refits_see_neither_the_full_start_nor_the_same_seed(noise, monkeypatch):
    noise.fit("kmeans")
    seen, fit = [], algorithms.KMeans.fit
    monkeypatch.setattr(
        algorithms.KMeans, "fit", lambda model, X: seen.append((model, len(X))) or fit(model, X)
    )
    stability(noise, "kmeans", 5)
    assert [(model.init, rows) for model, rows in seen] == [("k-means++", N // 2)] * 5
    assert len({model.random_state for model, _ in seen}) == 5


def test_samples_for_regions_keep_the_map_whole_and_its_size(noise, monkeypatch):
    study = noise.vary({"regions.min_size": 100})
    study.fit("regions")
    seen, fit = [], algorithms.Regions.fit
    monkeypatch.setattr(
        algorithms.Regions, "fit", lambda model, X, **kw: seen.append(kw) or fit(model, X, **kw)
    )
    assert stability(study, "regions", 2).n_failed == 0
    assert [inputs["sizes"].sum() for inputs in seen] == [N, N]
    assert all(algorithms.pieces(inputs["adjacency"], [0] * (N // 2)) == 1 for inputs in seen)


def test_refits_that_fail_count_against_the_result(noise, monkeypatch):
    def refuse(model, X):
        raise ValueError("No clusters.")

    noise.fit("kmeans")
    monkeypatch.setattr(algorithms.KMeans, "fit", refuse)
    found = stability(noise, "kmeans", 2)
    assert (found.overall, found.per_cluster.max()) == pytest.approx((0, 0))
    assert "2 of which found no clusters" in str(found)


@pytest.mark.parametrize("key", ["cng", "regions"])
def test_the_same_on_any_number_of_threads(noise, monkeypatch, key):
    found = []
    for threads in "13":
        monkeypatch.setenv("NGLAB_THREADS", threads)
        found.append(stability(noise, key, 4))
    assert found[0].overall == found[1].overall
    assert (found[0].per_row == found[1].per_row).all()


def test_large_data_is_sampled_and_says_so(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(33_000, 2)) + 20 * (np.arange(33_000) % 2)[:, None]
    found = stability(study_of(tmp_path, X, rng.random((2, len(X))), 2), "mst", 3)
    assert "on 11,000 of the 33,000 rows" in str(found)
    assert (found.per_row == 1).all()


@pytest.mark.parametrize("key", METHODS)
def test_a_handful_of_rows(tmp_path, key):
    X = np.random.default_rng(0).normal(size=(5, 2))
    found = stability(study_of(tmp_path, X, np.random.default_rng(1).random((2, 5)), 3), key, 2)
    assert np.isfinite([found.overall, *found.per_cluster, *found.per_row]).all()
    assert "too few rows" in str(found) or "single cluster" in str(found)


def test_refusals(noise):
    with pytest.raises(nglab.InputError, match="n_refits"):
        stability(noise, "kmeans", 1)
    with pytest.raises(nglab.InputError, match="skipped"):
        stability(noise.vary({"methods": ["ng"]}), "som")


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=30))
def test_jaccard_against_sets(pairs):
    labels, other = np.array(pairs).T

    def score(a, b):
        a, b = set(np.flatnonzero(labels == a)), set(np.flatnonzero(other == b))
        if not a & b:
            return 0
        expected = len(a) * len(b) / len(pairs)
        chance = expected / (len(a) + len(b) - expected)
        return 1 if chance == 1 else (len(a & b) / len(a | b) - chance) / (1 - chance)

    naive = [max(0, *(score(a, b) for b in range(5))) for a in range(4)]
    assert best_jaccard(labels, other, 4) == pytest.approx(naive)


def test_agreement_matrix(noise):
    a, b = noise.fit_all(["kmeans", "cng"])
    table = agreement_matrix([a, Skipped("som", "SOM", "no reason"), b])
    rand = adjusted_rand_score(a.labels, b.labels)
    assert table.to_dict() == {
        "k-means": {"k-means": 1, "CNG": rand},
        "CNG": {"k-means": rand, "CNG": 1},
    }
    assert agreement_matrix([]).empty


def test_disagreement_ignores_the_numbering(separated):
    a = separated.fit("kmeans")
    labels = (a.labels + 1) % 4
    labels[[3, 7]] = (labels[3] + 1) % 4, 4
    b = replace(a, labels=labels, colors=np.arange(5))
    assert np.flatnonzero(disagreement(a, b)).tolist() == [3, 7]
    assert np.flatnonzero(disagreement(b, a)).tolist() == [3, 7]


def test_results_on_different_rows_are_not_compared(noise):
    pair = noise.fit("kmeans"), noise.vary({"data.where": "v0 > 0"}).fit("kmeans")
    with pytest.raises(nglab.InputError, match="different rows"):
        disagreement(*pair)
    with pytest.raises(nglab.InputError, match="different rows"):
        agreement_matrix(pair)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=30))
def test_the_adjusted_rand_index_is_scikit_learns(pairs):
    a, b = np.array(pairs).T
    assert adjusted_rand(a, b) == pytest.approx(adjusted_rand_score(a, b), abs=1e-12)
