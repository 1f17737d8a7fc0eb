import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from nglab.algorithms import (
    SOM,
    CompetitiveLayer,
    ContextualNeuralGas,
    GeoSOM,
    NeuralGas,
    silhouette_samples,
)
from nglab.algorithms._labels import ward
from nglab.algorithms._neural.schedule import Schedule
from nglab.datasets import toy

# Runs of SPAWNN, by Hagenauer and Helbich; the file's "about" entry has the details.
REFERENCE = json.loads((Path(__file__).parents[1] / "data" / "neural_gas.json").read_text())
seeds = st.integers(0, 2**31)


def sample(seed, n=160, d=4):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)), rng.uniform(0, 1000, (n, 2))


@pytest.mark.parametrize("run", REFERENCE["runs"], ids=lambda run: run.get("spatial_neighbors"))
def test_gases_reproduce_spawnn(run):
    options = {name: REFERENCE[name] for name in ("init", "neighborhood", "learning_rate")}
    X, order = REFERENCE["X"], REFERENCE["order"]
    if run["method"] == "ng":
        gas = NeuralGas(12, **options).fit(X, order=order)
    else:
        gas = ContextualNeuralGas(12, spatial_neighbors=run["spatial_neighbors"], **options)
        gas.fit(X, coords=REFERENCE["coords"], order=order)
        np.testing.assert_allclose(gas.positions_, run["positions"], rtol=0, atol=1e-8)
    np.testing.assert_allclose(gas.weights_, run["weights"], rtol=0, atol=1e-8)
    assert gas.winners_.tolist() == run["first"]
    assert gas.second_winners_.tolist() == run["second"]


def naive_gas(X, coords, init, order, near):
    weights, positions, m = X[init], coords[init], len(init)
    for t, row in enumerate(order):
        ranked = np.argsort(((positions - coords[row]) ** 2).sum(axis=1), kind="stable")
        shortlist = ranked[:near] if near else np.arange(m)
        unlike = ((weights[shortlist] - X[row]) ** 2).sum(axis=1)
        ranked[: len(shortlist)] = shortlist[np.argsort(unlike, kind="stable")]
        done = t / len(order)
        pull = 0.5 * 0.01**done * np.exp(-ranked.argsort() / (m / 2 * (0.02 / m) ** done))
        weights += pull[:, None] * (X[row] - weights)
        positions += pull[:, None] * (coords[row] - positions)
    return weights


@given(seeds, st.integers(1, 70), st.integers(1, 8), st.integers(0, 40))
def test_gases_follow_the_rule_at_any_size(seed, m, d, near):
    X, coords = sample(seed, d=d)
    init, order = np.arange(m), np.random.default_rng(seed).integers(len(X), size=150)
    if near:
        gas = ContextualNeuralGas(init=init, spatial_neighbors=near)
        gas.fit(X, coords=coords, order=order)
    else:
        gas = NeuralGas(init=init).fit(X, order=order)
    np.testing.assert_allclose(gas.weights_, naive_gas(X, coords, init, order, near), atol=1e-9)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_ranks_are_exact_where_single_precision_ties(unit):
    X = unit * np.array([[1 + 2e-12], [1 + 1e-12], [-1.0], [1.0], [5.0], [0.0]])
    frame = NeuralGas(init=range(5)).fit(X, order=[5], record=[0]).history_[0]
    assert frame.ranks.tolist() == [3, 2, 0, 1, 4]


@pytest.mark.parametrize("make", [ContextualNeuralGas, GeoSOM])
def test_the_unit_and_origin_of_coordinates_do_not_matter(make):
    X = sample(0, 144)[0]
    lattice = np.indices((12, 12)).reshape(2, -1).T * 100.0
    meters = make(n_clusters=4, n_steps=3000, random_state=0).fit_predict(X, coords=lattice)
    feet = make(n_clusters=4, n_steps=3000, random_state=0)
    assert np.array_equal(feet.fit_predict(X, coords=lattice / 0.3048 + 5e6), meters)


def test_the_hebbian_graph_counts_first_and_second_winners():
    X = sample(1)[0]
    gas = NeuralGas(12, n_steps=2000, random_state=0).fit(X)
    pairs = np.sort(cdist(X, gas.weights_).argsort(axis=1)[:, :2], axis=1)
    edges, counts = np.unique(pairs, axis=0, return_counts=True)
    assert np.array_equal(gas.edges_, edges) and np.array_equal(gas.edge_weights_, counts)


def test_communities_follow_the_shape():
    X = toy("rings")
    labels = NeuralGas(40, n_clusters=2, random_state=0).fit_predict(X)
    assert adjusted_rand_score(np.linalg.norm(X, axis=1) < 2, labels) == 1


@given(seeds, st.integers(1, 20))
def test_a_count_is_delivered_exactly_and_everything_lines_up(seed, k):
    X, coords = toy("blobs", 120, seed), sample(seed, 120)[1]
    options = {"n_clusters": k, "n_steps": 600, "random_state": seed}
    for model, extra in [
        (NeuralGas(20, **options), {}),
        (ContextualNeuralGas(20, **options), {"coords": coords}),
        (SOM((5, 4), **options), {}),
        (GeoSOM((5, 6), **options), {"coords": coords}),
    ]:
        labels = model.fit_predict(X, **extra)
        assert set(labels) == set(range(k))
        assert np.array_equal(model.neuron_labels_[model.winners_], labels)
        assert np.array_equal(model.predict(X, **extra), labels)
        assert set(model.predict(3 * X, **extra)) <= set(labels)
        means = [X[labels == cluster].mean(axis=0) for cluster in range(k)]
        np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-12)


@given(seeds, st.integers(1, 10))
def test_ward_equals_scipys_on_repeated_rows(seed, k):
    points = sample(seed, 15)[0]
    sizes = np.random.default_rng(seed).integers(1, 5, 15)
    theirs = fcluster(linkage(points.repeat(sizes, axis=0), "ward"), k, "maxclust")
    assert adjusted_rand_score(theirs, ward(points, sizes, k).repeat(sizes)) == 1


grids = pytest.mark.parametrize(
    ("shape", "topology"),
    [((3, 7), "hexagonal"), ((8, 5), "hexagonal"), ((1, 6), "hexagonal"), ((4, 9), "rectangular")],
)


def pulls(som, winners, width):
    return np.exp(-cdist(som.grid_, som.grid_[winners], "sqeuclidean") / (2 * width**2))


@grids
def test_online_som_follows_the_rule(shape, topology):
    X = sample(2)[0]
    som = SOM(shape, topology, "online", 200, random_state=0).fit(X, record=range(200))
    weights = som.history_[0].weights.copy()
    for frame in som.history_:
        winner = cdist(X[[frame.row]], weights).argmin()
        pull = frame.rates["learning_rate"] * pulls(som, [winner], frame.rates["neighborhood"])
        weights += pull * (X[frame.row] - weights)
    np.testing.assert_allclose(som.weights_, weights, atol=1e-10)


@grids
def test_batch_som_follows_the_rule_and_reports_its_errors(shape, topology):
    X = sample(3)[0]
    som = SOM(shape, topology, n_epochs=5, neighborhood=(3, 0.5), random_state=0)
    weights = som.fit(X, record=[0]).history_[0].weights
    for width in np.geomspace(3, 0.5, 5):
        pull = pulls(som, cdist(X, weights).argmin(axis=1), width)
        weights = pull @ X / pull.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(som.weights_, weights, atol=1e-10)

    adjacent = np.isclose(cdist(som.grid_, som.grid_), 1)
    assert np.array_equal(som.grid_edges_, np.argwhere(np.triu(adjacent)))
    assert adjacent.sum(axis=1).max() == (2 if 1 in shape else 6 if topology == "hexagonal" else 4)
    first, second = cdist(X, weights).argsort(axis=1)[:, :2].T
    assert som.topographic_error_ == pytest.approx(1 - adjacent[first, second].mean())
    assert som.quantization_error_ == pytest.approx(cdist(X, weights).min(axis=1).mean())
    ridges = (cdist(weights, weights) * adjacent).sum(axis=1) / adjacent.sum(axis=1)
    np.testing.assert_allclose(som.umatrix_, ridges)


@pytest.mark.parametrize("mode", ["batch", "online"])
@pytest.mark.parametrize("radius", [0, 1, 3])
def test_geosom_picks_its_winner_within_the_radius(mode, radius):
    X, coords = sample(4)
    som = GeoSOM((6, 7), "rectangular", mode, 2000, radius=radius, random_state=0)
    som.fit(X, coords=coords)
    closest = cdist(coords, som.positions_).argmin(axis=1)
    within = cdist(som.grid_[closest], som.grid_, "cityblock") <= radius
    expected = np.where(within, cdist(X, som.weights_), np.inf).argmin(axis=1)
    assert np.array_equal(som.winners_, expected)


def test_geosoms_clusters_hold_together_on_the_map():
    X, coords = sample(5, 1000, 10)
    labels = GeoSOM(n_clusters=5, random_state=0).fit_predict(X, coords=coords)
    assert silhouette_samples(coords, labels).mean() > 0.2


def test_competitive_layer_worked_example():
    X = [[0.1, 0.2], [0.8, 0.9], [0.1, 0.1], [0.9, 0.8]]
    layer = CompetitiveLayer(2, random_state=0).fit(X, record=[0])
    np.testing.assert_allclose(layer.history_[0].weights, 0.5)
    np.testing.assert_allclose(layer.history_[0].biases, 5.4366, atol=1e-4)
    assert layer.labels_.tolist() == [0, 1, 0, 1]
    np.testing.assert_allclose(
        np.sort(layer.weights_, axis=0), [[0.1, 0.15], [0.85] * 2], atol=0.01
    )


def test_the_conscience_revives_dead_neurons():
    X = toy("blobs")
    assert CompetitiveLayer(8, conscience=False, random_state=0).fit(X).hits_.min() == 0
    assert CompetitiveLayer(8, random_state=0).fit(X).hits_.min() > 20


@pytest.mark.parametrize(
    "model", [NeuralGas(40), SOM((5, 8), mode="online"), CompetitiveLayer(5)], ids=repr
)
def test_recording_does_not_change_the_result(model):
    X = sample(6)[0]
    plain = model.set_params(n_steps=900, random_state=0).fit(X).weights_
    assert np.array_equal(model.fit(X, record=range(0, 1000, 7)).weights_, plain)
    assert np.array_equal(model.history_[-1].weights, plain)


@pytest.mark.parametrize("n_steps", [1, 255, 256, 257, 3000])
def test_rates_follow_the_formula_wherever_a_piece_begins(n_steps):
    rates = Schedule.online(np.arange(n_steps), rate=(4.0, 0.01)).rates
    steps = np.arange(n_steps + 1)
    whole = rates(steps)["rate"]
    np.testing.assert_allclose(whole, 4 * (0.01 / 4) ** (steps / n_steps), rtol=1e-14)
    for piece in np.array_split(steps, min(7, n_steps)):
        np.testing.assert_array_equal(rates(piece)["rate"], whole[piece])
