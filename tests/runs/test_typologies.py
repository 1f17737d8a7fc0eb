"""Runs that save a typology, and runs that report on one."""

import json
import re
import sqlite3
from xml.etree import ElementTree

import geopandas as gpd
import nbformat
import numpy as np
import pandas as pd
import pytest

import nglab
from nglab.bundled import NOTEBOOKS
from nglab.report.chapters import tags
from nglab.runs import run_batch
from nglab.study.opening import same_types_in_parts
from tests.report.town import HOSTILE, QUICK, make_series, make_town, text


@pytest.fixture(scope="module")
def renamed(tmp_path_factory):
    """A run, and its rerun after the first cluster got a name and a color."""
    home = tmp_path_factory.mktemp("renamed")
    town, series = make_town(home), make_series(home / "series", only=[text("Hello", "lesson")])
    first = nglab.run(town, home / "first", QUICK, notebooks=series)
    file, name = first / "typology.toml", nglab.load_typology(first / "typology.toml").clusters[0]
    edited = file.read_text().replace(f'"{name.name}"', json.dumps(HOSTILE))
    file.write_text(edited.replace(name.color, "#123456") + "# My note.\n")
    options = {"parameters": {"typology.path": file}, "notebooks": series}
    return first, nglab.run(town, home / "second", **options), options


def test_names_and_colors_reach_every_file(renamed):
    first, second, _ = renamed
    before, after = (pd.read_csv(folder / "labels.csv") for folder in (first, second))
    assert after["kmeans"].equals(before["kmeans"]) and not after["atypical"].any()
    assert list(after) == ["code", "kmeans", "left_out", "atypical"]
    report = (second / "report.html").read_text()
    assert "&lt;/script&gt;&lt;b&gt;" in report and "#123456" in report
    summary = json.loads((second / "summary.json").read_text())
    assert summary["methods"]["kmeans"]["names"][0] == HOSTILE
    layer = gpd.read_file(second / "clusters.gpkg", layer="clusters")
    assert set(layer["cluster_name"][layer["kmeans"] == 0]) == {HOSTILE}
    assert layer["income"].equals(gpd.read_parquet(first.parent / "town.parquet")["income"])
    query = (  # As QGIS asks.
        "select styleQML, useAsDefault from layer_styles where f_table_schema = '' and "
        "f_table_name = 'clusters' and f_geometry_column = 'geom' order by update_time"
    )
    ((qml, default),) = sqlite3.connect(second / "clusters.gpkg").execute(query)
    style = ElementTree.fromstring(qml)
    assert default and style.find(".//category").get("label") == f"0: {HOSTILE}"
    assert style.find(".//Option[@name='color']").get("value") == "18,52,86,255"


def test_the_run_keeps_its_own_copy_of_the_typology(renamed):
    first, second, _ = renamed
    assert (second / "typology.toml").read_bytes() == (first / "typology.toml").read_bytes()
    study = nglab.open_study(second / "study.toml")
    assert study.settings.typology.path == second / "typology.toml"
    assert study.fit("kmeans").names[0] == HOSTILE and not study.data.recipe.input_changed


def test_the_groups_of_a_batch_share_the_types(renamed, tmp_path):
    first, _, options = renamed
    town = gpd.read_parquet(first.parent / "town.parquet")
    town["side"] = ["east" if x > 150_600 else "west" for x in town.centroid.x]
    home = run_batch(town, "side", tmp_path / "batch", **options)
    parts = pd.concat(pd.read_csv(home / side / "labels.csv") for side in ("east", "west"))
    shares = re.findall(r">(\d+)%<", (home / "index.html").read_text().partition("The groups")[0])
    west = pd.read_csv(home / "west" / "labels.csv")["kmeans"].value_counts(normalize=True)
    assert shares[3:] == [f"{100 * west.get(cluster, 0):.0f}" for cluster in range(3)]
    whole = pd.read_csv(first / "labels.csv")
    assert (
        parts.sort_values("code")["kmeans"].dropna().tolist() == whole["kmeans"].dropna().tolist()
    )


@pytest.mark.parametrize(("key", "year"), [("kmeans", 2031), ("spatial_kmeans", 2021)])
def test_a_type_that_depends_on_other_rows_does_not_depend_on_by(town, tiny, tmp_path, key, year):
    """In a new period the narrow strip is too small to scale, and the other one lacks the poor."""
    town = gpd.read_parquet(town).assign(year=2021)
    town["income"] += np.random.default_rng(0).normal(0, 8_000, len(town))
    town["side"] = np.where(town.centroid.x < 150_200, "west", "east")
    changes = {"data.period": "year", "spatial_kmeans.smoothness": 0.8}
    study = nglab.open_study(town, n_clusters=4, features=["income", "age"], changes=changes)
    typology, later = study.fit(key).typology(), town.assign(year=year)
    whole = typology.apply(later).to_frame()["cluster"].fillna(-1)
    alone = typology.apply(later[later["side"] == "east"]).to_frame()["cluster"].fillna(-1)
    assert not alone.equals(whole[alone.index])

    home = run_batch(later, "side", tmp_path / "by", {"typology.path": typology}, notebooks=tiny)
    for side, expected in whole.groupby(later["side"]):
        assert pd.read_csv(home / side / "labels.csv")[key].fillna(-1).tolist() == list(expected)
        again = nglab.open_study(home / side / "study.toml").fit(key)
        assert again.labels.tolist() == list(expected[expected >= 0])


def test_a_group_takes_the_guesses_of_the_whole(town):
    """Only the east has a column that could be its ID, and the whole numbers its rows."""
    town = gpd.read_parquet(town)[["income", "age", "geometry"]]
    town["side"] = np.where(town.centroid.x < 150_200, "west", "east")
    town["plot_id"] = ("P" + town.index.astype(str)).where(town["side"] == "east", "P0")
    typology = nglab.open_study(town, n_clusters=3).fit("spatial_kmeans").typology()
    whole, east = nglab.open_study(town, typology=typology), {"data.where": "side == 'east'"}
    alone = nglab.load(town, typology=typology, changes=east)
    part = nglab.load(town, typology=typology, changes=east | same_types_in_parts(whole))
    assert set(part.ids) <= set(whole.data.ids) and not set(alone.ids) & set(whole.data.ids)


def test_a_batch_is_refused_if_the_typology_does_not_fit_the_whole(town, tiny, tmp_path):
    typology = nglab.open_study(town, n_clusters=3).fit("kmeans").typology()
    later = gpd.read_parquet(town).eval("income = income / 1000")  # Too few in a group to tell.
    with pytest.raises(nglab.InputError, match="another unit"):
        run_batch(later, "code", tmp_path / "by", {"typology.path": typology}, notebooks=tiny)


@pytest.mark.parametrize(
    ("key", "number"),
    [
        ("som", 2),
        ("kmeans", 3),
        ("ng_graph", 4),
        ("cng", 5),
        ("kmeans", 6),
        ("fuzzy_cmeans", 7),
        ("regions", 8),
    ],
)
def test_the_chapters_cope_with_a_typology_in_place_of_a_fit(town, key, number):
    typology = nglab.open_study(town, n_clusters=3).fit(key).typology()
    west = gpd.read_parquet(town).cx[:150_550, :]  # One cluster stays empty.
    names = {"study": nglab.open_study(west, typology=typology), "display": print}
    names |= dict.fromkeys(["n_clusters", "seed", "output_dir"])
    for cell in nbformat.read(next(NOTEBOOKS.glob(f"0{number}_*")), 4).cells:
        if cell.cell_type == "code" and not tags(cell) & {"lesson", "widget", "parameters"}:
            exec(cell.source, names)
    assert names["study"].fit(key).applied
