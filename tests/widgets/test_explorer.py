import html
import re
import shutil
from pathlib import Path
from threading import Event
from unittest.mock import Mock

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

import nglab
from nglab.datasets import make_city
from nglab.plotting.style import cluster_colors
from nglab.study import METHODS, disagreement, read_settings
from nglab.widgets import explore
from nglab.widgets.map.pane import MapWidget
from nglab.widgets.map.selection import Selection
from tests.widgets.probes import INPUTS, click, click_point, html_of, look_at, picture, settled


@pytest.fixture(scope="module")
def dutch():
    return nglab.open_study("netherlands", n_clusters=5, changes={"cng.spatial_neighbors": 2})


def assert_reproduces(path, explorer):
    study = nglab.open_study(path)
    for shown in explorer.view.results:
        again = study.fit(shown.key)
        assert list(again.data.table.index) == list(shown.data.table.index)
        assert np.array_equal(again.labels, shown.labels), shown.key


def shown_toml(explorer):
    """The chosen lines, and the whole file."""
    return map(html.unescape, re.findall("<pre><bdi>(.*?)</bdi>", explorer.lines.value, re.DOTALL))


def row_colors(result):
    return result.colors[result.labels]


def test_it_opens_on_the_studys_own_results(dutch):
    explorer = explore(dutch)
    assert [shown.model for shown in explorer.view.results] == [
        dutch.fit(key).model for key in ("cng", "ng")
    ]
    assert np.array_equal(explorer.view.results[1].colors, dutch.fit("ng").colors)
    labels, scores = dutch.fit("cng").labels, explorer.panes[0].scores.value
    for points in (dutch.data.X, dutch.data.coords):
        assert f"{silhouette_score(points, labels):+.3f}" in scores


@pytest.mark.parametrize("key", METHODS)
def test_the_file_shown_reproduces_every_method(key):
    explorer = explore(nglab.load(INPUTS / "clean.csv"))
    explorer.panes[1].method.value = key
    explorer.k.value = 6
    explorer.features["income"].value = False
    for slider in explorer.spatial.values():
        slider.value += 5 * slider.step if key == "regions" else 1
    assert [result.key for result in settled(explorer).view.results] == ["cng", key]
    Path("shown.toml").write_text(list(shown_toml(explorer))[1], encoding="utf-8")
    assert_reproduces("shown.toml", explorer)


def test_rows_come_back_when_the_feature_that_they_lack_is_dropped(dutch):
    explorer = explore(dutch)
    for name in ["dwelling_value", *list(explorer.features)[4:]]:
        explorer.features[name].value = False
    data = settled(explorer).view.results[0].data
    assert data.X.shape[1] == 3 and len(data.X) > len(dutch.data.X)
    Path("shown.toml").write_text(list(shown_toml(explorer))[1], encoding="utf-8")
    assert_reproduces("shown.toml", explorer)
    explorer.color_by.value = ("feature", "dwelling_value")
    assert "Dwelling value" in settled(explorer).panes[0].legend.value
    explorer.color_by.value = ("feature", data.table.columns[0])
    assert f"left out ({len(data.left_out)})" in settled(explorer).panes[0].legend.value


def test_a_file_that_changed_meanwhile_is_not_mixed_in():
    table = Path(shutil.copy(INPUTS / "missing_codes.csv", "."))
    explorer = explore(table)
    expected = nglab.load(table, features=[name for name in explorer.features if name != "income"])
    table.write_bytes((INPUTS / "clean.csv").read_bytes())
    explorer.features["income"].value = False
    assert settled(explorer).view.results[0].data.table.equals(expected.table)


def test_the_lines_shown_complete_a_study_that_lacks_the_methods():
    data = f"[data]\npath = '{INPUTS / 'clean.csv'}'\n"
    Path("study.toml").write_text(f"methods = ['som']\n{data}")
    explorer = explore()
    explorer.k.value = 5
    explorer.spatial["cng.spatial_neighbors"].value = 4
    Path("study.toml").write_text(next(shown_toml(settled(explorer))) + data)
    assert_reproduces("study.toml", explorer)


def test_only_the_side_that_changed_is_refitted_and_colors_stay_put(dutch):
    explorer = explore(dutch)
    left, right = explorer.view.results
    explorer.spatial["cng.spatial_neighbors"].value = 3
    assert settled(explorer).view.results[0] is not left and explorer.view.results[1] is right
    for k in (6, 7, 6, 7, 6, 5):
        before = explorer.view.results[1]
        explorer.k.value = k
        after = settled(explorer).view.results[1]
        assert after.n_clusters == len(set(after.colors)) == k and after.colors.max() < 7
        assert np.mean(row_colors(after) == row_colors(before)) > 0.6


@pytest.mark.parametrize("keys", [("cng", "ng"), ("kmeans", "som"), ("ng_graph", "regions")])
def test_like_clusters_share_a_color_by_any_route(keys):
    study = nglab.open_study(
        make_city(300).load(), n_clusters=8, changes={"cng.spatial_neighbors": 6}
    )
    explorer = explore(study, *keys)
    first = [row_colors(result) for result in explorer.view.results]
    menu, chip = explorer.panes[1].method, next(iter(explorer.features.values()))
    route = [(explorer.k, 3), (menu, "mst"), (chip, False), (explorer.k, 12), (menu, keys[1])]
    for control, value in [*route, (chip, True), (explorer.k, 8)]:
        control.value = value
        left, right = settled(explorer).view.results
        same = row_colors(left) == row_colors(right)
        assert same.sum() == np.sum(~disagreement(left, right))
        assert all(len({*cluster_colors(x.colors)}) == x.n_clusters for x in (left, right))
    assert all(map(np.array_equal, first, map(row_colors, explorer.view.results)))


def test_where_every_neuron_competes_both_sides_show_one_picture(dutch):
    explorer = explore(dutch)
    for k in (8, 3):
        explorer.k.value = explorer.spatial["cng.spatial_neighbors"].value = k
        left, right = (pane.canvas.overlay.url for pane in settled(explorer).panes)
        assert left == right


def test_legends_and_clicks_do_not_wait_for_the_scores(monkeypatch):
    explorer = explore(nglab.open_study(INPUTS / "clean.csv", n_clusters=4))
    pane, scoring, release = explorer.panes[0], Event(), Event()
    held = lambda _: (scoring.set(), release.wait(60))  # noqa: E731
    monkeypatch.setattr("nglab.widgets.explorer.controls.measure_silhouettes", held)
    explorer.k.value = 6
    assert scoring.wait(60)
    pane.clusters.children[5].click()
    MapWidget.wait(explorer)
    assert "cluster 5" in pane.caption.value and "nglab-stale" in pane.scores._dom_classes
    release.set()
    settled(explorer)
    assert "6 clusters" in pane.scores.value and "nglab-stale" not in pane.scores._dom_classes


def test_fewer_clusters_lower_the_spatial_neighbors_only_for_a_while():
    explorer = explore(nglab.open_study(INPUTS / "clean.csv", n_clusters=8))
    slider, seen = explorer.spatial["cng.spatial_neighbors"], []
    slider.value = 6
    for k in (5, 2, 4, 8, 3):
        explorer.k.value = k
        seen.append(slider.value)
    slider.value, explorer.k.value = 2, 8
    assert seen == [5, 2, 4, 6, 3] and slider.value == 2
    assert settled(explorer).view.settings.cng.spatial_neighbors == 2


def test_a_switched_off_feature_colors_every_row_that_has_it(dutch):
    explorer, raw = explore(dutch), pd.read_parquet(dutch.settings.data.path).set_index("code")
    for name in ["dwelling_value", *dutch.data.features[4:]]:
        explorer.features[name].value = False
    explorer.color_by.value = ("feature", "income_low")
    pane, values = settled(explorer).panes[0], raw["income_low"].reindex(dutch.data.ids)
    assert np.array_equal(pane.coloring.codes < 0, values.isna())
    assert f"no data ({values.isna().sum()})" in pane.legend.value
    for place, shown in ((0, f"{values.iloc[0]:g}"), (values.isna().argmax(), "no data")):
        explorer.select(Selection(place))
        assert f"low incomes (%)</bdi>: {shown}<" in settled(explorer).panes[0].caption.value


def test_a_neuron_lights_up_its_rows_on_both_maps_and_a_row_its_neuron(dutch):
    explorer = explore(dutch, "som", "cng")
    side, data = explorer.panes[0], dutch.data
    winners = explorer.view.results[0].model.winners_
    neuron = np.bincount(winners).argmax()
    x, y = side.neurons.spots[neuron]
    click(side.neurons.map, -y, x)
    members = data.ids.get_indexer(data.table.index[winners == neuron])
    for canvas in (each.canvas for each in settled(explorer).panes):
        opaque = picture(canvas.overlay.url)[..., 3] == 255
        assert np.array_equal(opaque, np.isin(canvas.raster.cells // 2 - 1, members))

    click_point(side.canvas, side.canvas.shapes.centers[side.canvas.shapes.order[20]])
    row = data.table.index.get_loc(data.ids[settled(explorer).selection.place])
    for each, result in zip(explorer.panes, explorer.view.results, strict=True):
        cluster, winner = result.labels[row], result.model.winners_[row]
        assert f"cluster {cluster}, neuron {winner}<" in each.caption.value
        marked = ["nglab-on" in button._dom_classes for button in each.clusters.children]
        assert np.flatnonzero(marked).tolist() == [cluster]


def test_an_impossible_choice_shows_its_message_and_can_be_undone():
    explorer = explore(INPUTS / "clean.csv")
    for button in explorer.features.values():
        button.value = False
    with pytest.raises(nglab.InputError, match="at least one feature"):
        explorer.wait()
    assert re.search("nglab-error.*at least one feature", html_of(explorer))
    for name in ("study", "labels"):
        explorer.buttons[name].click()
        assert "Nothing was saved" in explorer.message.value and not any(Path().iterdir())
    explorer.features["income"].value = True
    assert list(settled(explorer).view.results[0].data.table) == ["income"]


def test_saving_labels_never_overwrites():
    explorer = explore(INPUTS / "missing_codes.csv")
    Path("labels.csv").write_text("mine")
    explorer.buttons["labels"].click()
    assert Path("labels.csv").read_text() == "mine" and "labels-2.csv" in explorer.message.value
    saved = pd.read_csv("labels-2.csv")
    assert len(saved) == 60 and saved["left_out"].count() == 5
    assert saved["cng"].dropna().tolist() == explorer.view.results[0].labels.tolist()


@pytest.mark.parametrize("button", ["labels", "study"])
def test_a_save_right_after_a_change_has_that_change(dutch, button):
    explorer = explore(dutch)
    explorer.k.value = 8
    explorer.buttons[button].click()
    if button == "labels":
        assert pd.read_csv("labels.csv")["ng"].nunique() == 8
    else:
        assert nglab.open_study("study.toml").k == 8
    assert "CNG (k = 8) and NG (k = 8)" in explorer.message.value


def test_a_study_whose_file_has_changed_is_not_saved():
    table = Path(shutil.copy(INPUTS / "missing_codes.csv", "."))
    explorer = explore(table)
    table.write_bytes((INPUTS / "clean.csv").read_bytes())
    explorer.buttons["study"].click()
    assert "no study file would give" in explorer.message.value
    table.unlink()
    explorer.buttons["study"].click()
    assert "There is no file" in explorer.message.value and not any(Path().iterdir())


@pytest.mark.parametrize("source", ["frame", "shuffled geoframe", "city"])
def test_data_without_a_file_is_saved_beside_its_study(source):
    data = pd.read_csv(INPUTS / "clean.csv")
    if source == "shuffled geoframe":
        points = gpd.points_from_xy(data.pop("lon"), data.pop("lat"), crs=4326)
        data = gpd.GeoDataFrame(data, geometry=points).sample(50, random_state=0).iloc[:, 1:]
    explorer = explore(make_city(200, 3).load() if source == "city" else data)
    for k in (4, 5):
        explorer.k.value = k
        list(explorer.features.values())[k - 4].value = False
        explorer.buttons["study"].click()
        assert "Saved the study" in explorer.message.value
        assert_reproduces("study.toml", explorer)
    assert [path.name for path in Path().glob("*.toml")] == ["study.toml"]
    assert [path.name for path in Path().glob("data*")] == ["data.parquet"]


def test_saving_takes_only_the_dropped_feature_out_of_the_file():
    table = pd.read_csv(INPUTS / "constant_column.csv", dtype=str)
    table.loc[3, "year"] = None  # Not clustered, as it does not vary, yet it costs a row.
    table.to_csv("towns.csv", index=False)
    Path("study.toml").write_text(
        "methods = ['som', 'ng']\n[prepare]\nlog = ['income']\n[data]\npath = 'towns.csv'\n"
        "features = ['income', 'year', 'literacy', 'density']"
    )
    explorer = explore(nglab.open_study(changes={"methods": ["mst"]}))
    explorer.features["income"].value = False
    explorer.buttons["study"].click()
    saved = read_settings("study.toml")
    assert saved.methods == ["som", "ng", "cng"] and saved.prepare.log == ["income"]
    assert saved.data.features == ["year", "literacy", "density"]
    assert_reproduces("study.toml", explorer)


def test_a_study_without_gaps_is_saved_with_fewer_features():
    explorer = explore(nglab.open_study("city", n_clusters=4), "kmeans", "ng")
    for name in list(explorer.features)[::3]:
        explorer.features[name].value = False
    explorer.buttons["study"].click()
    assert_reproduces("study.toml", explorer)


def test_a_failed_save_leaves_no_empty_study(monkeypatch):
    explorer = explore(INPUTS / "clean.csv")
    monkeypatch.setattr(Path, "write_bytes", Mock(side_effect=OSError("No space left")))
    explorer.buttons["study"].click()
    assert "No space left" in explorer.message.value and not any(Path().iterdir())


def test_the_scores_tell_a_found_count_from_a_given_one_and_give_cautions():
    changes = {"ng_graph.n_clusters": 4, "fuzzy_cmeans.fuzziness": 100}
    study = nglab.open_study("netherlands", n_clusters=4, changes=changes)
    with pytest.warns(UserWarning, match="collapsed"):
        explorer = explore(study, "ng_graph", "fuzzy_cmeans")
    left, right = (side.scores for side in explorer.panes)
    assert "Scores of 4 clusters" in left.value and "collapsed" in right.value
    explorer.panes[1].method.value = "cng_graph"
    settled(explorer)
    assert "it found" in right.value and "nglab-note" not in right.value
    explorer.panes[1].method.value = "mst"
    assert settled(explorer).view.results[1].lopsided and "in one cluster" in right.value


def test_from_a_file_to_a_saved_study():
    explorer = explore(INPUTS / "clean.csv")
    for k, income in ((4, False), (5, True)):
        explorer.k.value, explorer.features["income"].value = k, income
        settled(explorer).buttons["study"].click()
        assert nglab.load("study.toml").X.shape[1] == 3 + income
        assert_reproduces("study.toml", explorer)
    assert [path.name for path in Path().iterdir()] == ["study.toml"]


def test_the_word_of_a_save_goes_when_any_setting_changes():
    explorer = explore(nglab.open_study(INPUTS / "clean.csv", n_clusters=4))
    controls = [explorer.k, *explorer.spatial.values(), explorer.features["income"]]
    for control, value in zip(
        [*controls, explorer.panes[1].method], (5, 1, False, "som"), strict=True
    ):
        explorer.buttons["labels"].click()
        assert "Saved" in explorer.message.value
        control.value = value
        assert explorer.message.value == ""


@pytest.fixture
def blocks():
    """A file of synthetic raw counts, with a near-copy, a code, a category and free text."""
    table = pd.DataFrame(make_city(300).blocks.select_dtypes("number"))
    table["pupils"] = table["graduates"] + (table.index % 9 == 0)
    table["fine"] = np.random.default_rng(0).lognormal(0, 1.5, len(table))
    table["zip_code"] = 10_000 + np.random.default_rng(0).integers(0, 9_000, len(table))
    table["soil"] = np.resize(["clay", "sand", "peat"], len(table))
    table["remark"] = [f"seen on day {day // 2}" for day in range(len(table))]
    table.to_csv("blocks.csv", index=False)
    return "blocks.csv"


def switched(source, *names):
    """Open the explorer as a cell would, switch some features, and save."""
    explorer = explore(source, "kmeans", None)
    for name in names:
        explorer.features[name].value ^= True
    explorer.buttons["study"].click()
    assert "Saved" in explorer.message.value and "another" not in explorer.message.value
    assert_reproduces("study.toml", explorer)
    return explorer.view.study.data


def prepared(data):
    return pd.DataFrame(data.X, columns=data.table.columns).sort_index(axis=1)


@pytest.mark.parametrize("own_file", [False, True])
def test_features_that_were_saved_off_come_back_as_they_were(blocks, own_file):
    if own_file:
        Path("study.toml").write_text(f"# Mine\n[data]\npath = '{blocks}'\n")
    whole = nglab.load(blocks)
    assert whole.preparation.weights["pupils"] == 0.5 and whole.preparation.steps["fine"].log
    fewer = switched(blocks, "graduates", "fine")
    assert "pupils" not in fewer.preparation.weights and fewer.preparation.steps["pupils"].per
    again = switched("study.toml", "graduates", "fine")
    pd.testing.assert_frame_equal(prepared(again), prepared(whole))
    assert Path("study.toml").read_text().startswith("# Mine") == own_file


def test_a_column_that_is_switched_on_is_treated_like_its_peers(blocks):
    study = nglab.open_study(blocks, changes={"data.exclude": ["graduates", "fine"]})
    chips = explore(study, "kmeans", None).features
    assert {name for name in chips if not chips[name].value} >= {"graduates", "population", "soil"}
    assert not {"zip_code", "remark"} & {*chips}
    data = switched(study, "graduates", "fine")
    pd.testing.assert_frame_equal(prepared(data), prepared(nglab.load(blocks)))


def test_listed_features_stay_as_listed_and_any_of_them_can_come_back(blocks):
    study = nglab.open_study(blocks, features=["population", "zip_code", "soil"])
    assert switched(study, "zip_code", "soil", "graduates").features == ["population", "graduates"]
    data = switched("study.toml", "zip_code", "soil")
    assert data.features == ["population", "graduates", "zip_code", "soil"]
    assert data.columns.loc["graduates", "treatment"] == "zscore"


def test_every_column_on_offer_can_color_the_map():
    table = pd.read_csv(INPUTS / "clean.csv").assign(soil=np.resize(["clay", "sand"], 60))
    for features in (["income", "soil"], ["income", "density"]):
        explorer = explore(nglab.open_study(table, features=features), "kmeans", None)
        explorer.features[features[1]].value = False
        for title, value in explorer.color_by.options[4:]:
            explorer.color_by.value = value
            assert title in settled(explorer).panes[0].legend.value


def test_after_a_rerun_of_the_cell_the_saved_study_is_still_the_same_one(blocks):
    for names in (["graduates", "soil"], [], ["fine"]):
        switched(blocks, *names)
    assert [path.name for path in Path().glob("*.toml")] == ["study.toml"]


def test_saving_keeps_the_comments_of_the_same_study():
    Path("study.toml").write_text(f"# Mine\nseed = 4\n[data]\npath = '{INPUTS / 'clean.csv'}'\n")
    explorer = explore()
    explorer.k.value = 5
    settled(explorer).buttons["study"].click()
    assert Path("study.toml").read_text().startswith("# Mine\nseed = 4\nn_clusters = 5")
    assert_reproduces("study.toml", explorer)


@pytest.mark.parametrize(
    "other",
    [
        f"[data]\npath = '{INPUTS / 'persian.csv'}'",
        f"seed = 9\n[data]\npath = '{INPUTS / 'clean.csv'}'",
        "not TOML",
    ],
    ids=["other data", "other seed", "broken"],
)
def test_saving_leaves_another_study_alone(other):
    Path("study.toml").write_text(other)
    explorer = explore(INPUTS / "clean.csv")
    explorer.buttons["study"].click()
    assert Path("study.toml").read_text() == other and "left alone" in explorer.message.value
    assert_reproduces("study-2.toml", explorer)
    explore(INPUTS / "clean.csv").buttons["study"].click()
    assert not Path("study-3.toml").exists()


def test_without_locations_there_are_scores_and_profiles():
    explorer = explore(INPUTS / "no_coordinates.csv")
    explorer.k.value = 4
    shown = [(result.key, result.n_clusters) for result in settled(explorer).view.results]
    assert shown == [("kmeans", 4), ("ng", 4)]
    assert explorer.panes[0].canvas is None
    assert all(words in html_of(explorer) for words in ("needs locations", "undefined", "income"))


def test_one_method_alone_on_three_distinct_rows():
    explorer = explore(INPUTS / "three_distinct_rows.csv", "kmeans", None)
    explorer.k.value = 9
    assert [result.n_clusters for result in settled(explorer).view.results] == [3]


def test_a_mistyped_method_is_refused():
    with pytest.raises(nglab.InputError, match='Did you mean "regions"'):
        explore(INPUTS / "clean.csv", "region")


def test_recoloring_both_maps_of_london_sends_under_300_kb(extra_data):
    changes = {"cng.spatial_neighbors": 2}
    explorer = explore(nglab.open_study(extra_data / "london" / "study.toml", changes=changes))
    canvases = [side.canvas for side in explorer.panes]
    for zoom in np.arange(10.25, 14, 0.5):
        look_at(explorer, explorer.shapes.bounds.mean(axis=0), zoom, (475, 400))
        for color_by in [("cluster", ""), ("feature", "household_size"), ("feature", "bus_stop")]:
            explorer.color_by.value = color_by
            settled(explorer)
            assert sum(len(canvas.overlay.url) for canvas in canvases) < 295_000
