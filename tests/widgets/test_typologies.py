"""Naming clusters in the explorer, and the widgets on typologies and periods."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nglab
from nglab.plotting.style import cluster_colors
from nglab.study import disagreement
from nglab.widgets import cluster_map, explore
from nglab.widgets.map.selection import Selection
from tests.widgets.probes import INPUTS, click_point, color_at, html_of, settled
from tests.widgets.test_explorer import assert_reproduces

TOWNS = INPUTS / "clean.csv"


def name(explorer, cluster, words):
    explorer.panes[0].clusters.children[cluster].click()
    settled(explorer).panes[0].name.value = words
    return settled(explorer).panes[0]


def test_a_typed_name_shows_as_text_and_is_saved_beside_what_is_there():
    Path("typology.toml").write_text("mine")
    explorer = explore(nglab.open_study(TOWNS, n_clusters=4))
    assert explorer.panes[0].name.disabled
    name(explorer, 2, "Gone")
    name(explorer, 1, " <b>Suburbs ")
    pane, result = name(explorer, 2, ""), explorer.view.results[0]
    assert [x.description for x in pane.clusters.children[:4]] == ["0", "1: <b>Suburbs", "2", "3"]
    explorer.select(Selection(int(np.argmax(result.labels == 1))))
    assert "cluster 1 (&lt;b&gt;Suburbs)" in settled(explorer).panes[0].caption.value
    assert pane.name.value == "<b>Suburbs"

    pane.save.click()
    assert Path("typology.toml").read_text() == "mine" and "1 name of" in pane.message.value
    saved = nglab.load_typology("typology-2.toml")
    again = saved.apply(TOWNS)
    assert again.names[1] == "<b>Suburbs" and saved.automatic == [True, False, True, True]
    assert np.array_equal(again.labels, result.labels)
    assert cluster_colors(again.colors) == cluster_colors(result.colors)


def test_names_stay_with_their_clusters_when_the_settings_change():
    explorer = explore(nglab.open_study(TOWNS, n_clusters=4))
    pane = name(explorer, 0, "Center")
    pane.save.click()
    for k, shown in ((6, "0"), (4, "0: Center")):
        explorer.k.value = k
        assert settled(explorer).panes[0].clusters.children[0].description == shown
        assert pane.message.value == ""


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_study_with_a_typology(on_disk):
    fitted = nglab.open_study(TOWNS, n_clusters=4).fit("cng")
    types = fitted.typology({0: "Center"}, {0: "#123456"}, {0: "Old and dense."})
    pd.read_csv(TOWNS)[fitted.labels != 1].to_csv("some.csv", index=False)
    study = nglab.open_study("some.csv", typology=types.save("types.toml") if on_disk else types)
    explorer, widget = explore(study), cluster_map(study.applied)
    center = widget.canvas.shapes.centers[np.argmax(study.applied.labels == 0)]
    assert color_at(widget.canvas, center) == "#123456ff"
    assert widget.panes[0].clusters.children[0].description == "0: Center"
    assert not explorer.spatial and explorer.buttons["features"].layout.display == "none"
    for k in (5, 3):
        explorer.k.value = k
        left, right = settled(explorer).view.results
        assert (left.n_clusters, right.n_clusters) == (4, k)
        assert list(left.colors) == [cluster.color for cluster in types.clusters]
        same = left.colors[left.labels] == right.colors[right.labels]
        assert same.sum() == np.sum(~disagreement(left, right))
        explorer.buttons["study"].click()
        assert_reproduces("study.toml", explorer)
    assert not Path("study-2.toml").exists()

    pane = name(explorer, 1, "Empty")
    assert "0 rows. Empty." in pane.caption.value and "nan" not in pane.profiles.value
    pane.save.click()
    saved = nglab.load_typology(pane.message.value.partition(" as ")[2].partition(".<")[0])
    assert saved == types.edited(name={1: "Empty"})


def test_a_study_with_periods():
    before = pd.read_csv(TOWNS)
    after = before.assign(income=before["income"].to_numpy()[::-1])
    both = pd.concat([before.assign(year=2011), after.assign(year=2021)], ignore_index=True)
    study = nglab.open_study(both, n_clusters=3, changes={"data.period": "year"})
    explorer = explore(study)
    assert "year" not in explorer.features
    assert "regions" not in dict(explorer.panes[0].method.options).values()
    explorer.features["density"].value, explorer.color_by.value = False, ("feature", "density")
    for widget in (explorer, cluster_map(study.fit("ng"))):
        pane = settled(widget).panes[0]
        assert "The map shows 2021" in html_of(widget)
        assert (
            np.unique(pane.canvas.raster.cells[pane.canvas.raster.cells > 0] // 2 - 1).min() == 60
        )
        click_point(pane.canvas, pane.canvas.shapes.centers[70])
        assert f"cluster {pane.result.labels[70]}" in settled(widget).panes[0].caption.value
    explorer.buttons["study"].click()
    assert_reproduces("study.toml", explorer)
    explorer.panes[0].save.click()
    again = nglab.load_typology("typology.toml").apply(both)
    assert np.array_equal(again.labels, explorer.view.results[0].labels)
