"""What the lessons say of their seeded data. `test_notebooks` checks it in each notebook's own run.

`SEEN` lists text that a student sees, printed or as a title. The functions check the rest,
in the notebook's kernel, on the variables that its cells and answers have left.
"""

from types import SimpleNamespace

import numpy as np
from sklearn.metrics import adjusted_rand_score

SEEN = {
    "00": ["counts that grow with", "[prepare.per]"],
    "01": [
        "{'aged_0_14': 0.5, 'children_percent': 0.5}",
        "with one -9999 in the column: 0.00",
        "Row 599: 1,6",
        "Same type: True",
    ],
    "02": [
        "Conscience off: 2 of 8 are dead",
        "Conscience on: 0 of 8 are dead",
        *("Moons: k = 2", "Rings: k = 2", "Stripes: k = 3", "Uniform: k = 1"),
        *("6 apart: k = 2", "4 apart: k = 2", "2 apart: k = 1"),
        *("First biases: [5.4366 5.4366]", "Labels: [0 1 0 1]", "Groups: 1"),
    ],
    "03": ["Elbow: k = 4", "No clear elbow", "Four explain 94%", "[134 133 133]"],
    "04": [
        "[100 100 100 100]",
        *("Tiny width: 1 moved", "Default width: 12 moved", "links. The same: True"),
    ],
    "05": ["Largest difference: 0.0\n", "CNG's largest difference: 0.0\n", "Radius 0: 4 pieces"],
    "06": ["Four blobs: 1.00", "0.429"],
    "07": [
        *("Overlap, min_size 1: [398, 1, 1]", "Bridge, min_size 1: [399, 1]"),
        "Bridge, min_size 100: [205, 195]",
        *("Blobs: 5 clusters", "Moons: 11 clusters", "Sorted: 2 clusters"),
        *("Fuzzy c-means collapsed", "[0.8 0.2]", "Collapsed at 1.4: False", "Default: 1.4"),
        *("min_size 1: [400   1]", "min_size 2: [201 200]"),
    ],
    "09": ["pooled = False: 1500 of 1500"],
}


def print_titles():
    """From now on, print the titles of each cell's figures, before the kernel closes them."""
    from IPython import get_ipython
    from matplotlib._pylab_helpers import Gcf

    def show():
        for manager in Gcf.get_all_fig_managers():
            print(*(ax.get_title() for ax in manager.canvas.figure.axes), sep="\n")

    get_ipython().events.callbacks["post_execute"].insert(0, show)


def check(number, variables):
    if claims := globals().get(f"claims_{number}"):
        claims(SimpleNamespace(**variables))


def same(labels, other):
    return adjusted_rand_score(labels, other) == 1


def claims_00(n):
    assert n.study.data.columns.role["population"] == "size"
    assert n.typed["cluster"].tolist() == n.result.labels.tolist()
    assert n.study.fit("cng").scores["pieces"] < n.result.scores["pieces"]


def claims_01(n):
    counts, rates = (
        np.ptp([np.median(n.people[x.labels == j]) for j in range(4)])
        for x in (n.on_counts, n.on_rates)
    )
    assert counts > 3 * rates and n.on_counts.data.features == n.on_rates.data.features
    assert adjusted_rand_score(n.city.districts, n.on_rates.labels) > 0.5
    assert adjusted_rand_score(n.city.districts, n.on_counts.labels) < 0.1
    assert n.trial.vary({"prepare.clip": 0}).fit("kmeans").sizes.min() == 1
    assert n.trial.fit("kmeans").sizes.min() > 50
    assert len(n.say) == 21 and n.say["density"] > 0.9
    assert n.town.table["density"].max() > 1000 and n.sizes.max() < 10


def claims_02(n):
    assert n.groups.n_clusters == 4 and n.busy > 100
    assert n.tidy.topographic_error_ < 0.1 and 0.85 < n.tangled.topographic_error_ < 0.95
    player = n.widgets.player("competitive", "blobs")
    player.step.value = player.step.max
    assert len(set(player.frame.winners)) == 8
    player.conscience.value = False
    assert len(set(player.frame.winners)) < 8


def claims_03(n):
    assert same(n.model.history_[-1].winners, n.best.labels_)
    assert np.bincount(n.best.labels_).tolist() == [100] * 4
    assert (np.bincount(n.stuck.labels_)[:2] / 100).round(1).tolist() == [2, 1]  # In blobs.
    assert 0.15 < np.mean(n.inertias > 1.01 * n.best.inertia_) < 0.25
    assert same(n.found, np.digitize(n.stripes[:, 1], [-0.8, 0.8]))
    cut, truth = n.KMeans(3, random_state=0).fit(n.stripes), n.found
    assert cut.inertia_ < sum(n.stripes[truth == j].var(axis=0).sum() * 133 for j in range(3))
    player, ends = n.widgets.player("kmeans", "blobs"), set()
    player.step.value = player.step.max
    for _ in range(3):
        ends.add(same(player.frame.winners, n.best.labels_))
        player.restart()
    assert ends == {True, False}


def claims_04(n):
    from nglab.algorithms import MSTClustering

    radius = np.linalg.norm(n.X, axis=1)
    assert same(n.graph.labels_, radius < 2)
    huddled, few, own = n.failures.values()
    assert np.linalg.norm(huddled.weights_, axis=1).max() < 1.5
    assert not same(few.labels_, radius < 2) and len(set(own.labels_[radius > 2])) > 2

    player, moons = n.widgets.player("ng", "moons"), n.toy("moons")
    moves = np.linalg.norm(player.recording.frame(1).weights - player.frame.weights, axis=1)
    assert moves.argmin() == player.frame.ranks.argmin() and "more: 16." in player.caption.value
    player.step.value = 1900
    assert "more: 1." in player.caption.value
    moon = MSTClustering(2).fit_predict(moons)
    for player.size.value, joined in [(16, True), (30, False)]:
        sides = moon[np.linalg.norm(player.frame.weights[:, None] - moons, axis=2).argmin(axis=1)]
        assert np.ptp(sides[player.frame.edges], axis=1).any() == joined


def claims_05(n):
    """The player, and where things lie on the maps. `test_notebook_05` has the rest."""
    assert n.on_noise[2].sizes[0] > 0.95 * len(n.X)
    middles = [n.coords[n.districts == name].mean(axis=0) for name in n.city.twins]
    south, north_east = sorted(middles - n.coords.mean(axis=0), key=lambda xy: xy[1])
    assert -south[1] > 2 * abs(south[0]) and (north_east > 0).all()
    player = n.widgets.player("cng", "uniform")
    for player.spatial.value, happens in [(2, True), (1, False)]:
        captions = ""
        for player.step.value in range(12):
            captions += player.caption.value
        assert ("A farther neuron" in captions) == happens


def claims_06(n):
    def mean(X, labels):
        return n.silhouette_samples(X, labels).mean()

    means = [mean(n.X, n.KMeans(k, random_state=0).fit_predict(n.X)) for k in (3, 4, 5)]
    assert np.argmax(means) == 1 and n.silhouette_samples(n.X, n.cut).min() < 0.05
    scores = [x.scores for x in n.five.spatial_trials.values()]
    assert np.argmax([x["silhouette_geographic"] for x in scores]) == 0
    assert np.argmax([x["silhouette_attribute"] for x in scores]) == 4
    assert np.array_equal(n.five.spatial_trials[5].labels, n.five.fit("ng").labels)
    rings, straight, noise = (mean(*case) for case in n.cases.values())
    assert rings < straight < noise
    assert n.one_cloud.shape == n.X.shape and n.agreement_of_halves(n.one_cloud, 4) < 0.5
    assert mean(n.padded, n.labels) < means[1] / 2
    assert n.agreement_of_halves(n.toy("moons"), 2) > 0.8


def claims_07(n):
    assert np.allclose(n.collapsed.memberships_, 1 / 3, atol=0.01)
    for name, k, sizes in [("moons", 2, [200] * 2), ("rings", 2, [267, 133])]:
        assert np.bincount(n.MSTClustering(k).fit_predict(n.toy(name))).tolist() == sizes
    widget = n.widgets.playground("nearest_neighbor", "blobs")
    steps = {2.3: [100, 100, 100, 99, 1], 2.35: [100] * 4, 2.4: [200, 100, 100]}
    for widget.sliders["threshold"].value, sizes in steps.items():
        assert np.bincount(widget.model.labels_).tolist() == sizes


def claims_08(n):
    ng, cng, regions = (fit.scores["pieces"] for fit in n.fits)
    assert ng > cng > regions == 5
    scores = [n.five.fit("regions", smoothness=x).scores for x in (0, 0.5, 3)]
    assert (np.diff([x["explained_variance"] for x in scores]) < 0).all()
    assert (np.diff([x["neighbor_agreement"] for x in scores]) > 0).all()
    ng, regions = n.four.fit_all(["ng", "regions"])
    assert ng.scores["explained_variance"] > regions.scores["explained_variance"]
    suburbs = [np.array(n.city.districts) == name for name in n.city.twins]
    assert len({np.bincount(regions.labels[x]).argmax() for x in suburbs}) == 2


def claims_09(n):
    assert np.mean(n.wrong != n.result.labels[n.inside]) > 0.5
    assert n.typology.apply(n.tower).to_frame()["atypical"].tolist() == [True, False, False]
    for result in n.result, n.years:
        assert result.profiles.medians[["aged_0_14", "graduates"]].idxmax().tolist() == [0, 2]
    centers = n.blocks.centroid.get_coordinates()
    east, north = centers.loc[n.planted].mean() - centers.mean()
    assert east < 0 < north
    moves = n.years.transitions().to_numpy() * (1 - np.eye(4))
    assert moves[0, 2] == moves.max() >= 35 and n.found.sum() >= 28
    assert np.trace(n.fit.transitions()) < 1500  # The answer's last fit is the pooled one.
