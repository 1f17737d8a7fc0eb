import geopandas as gpd
import pandas as pd
import pytest
from PIL import Image

import nglab
from nglab.report import sweep


def test_each_row_has_the_scores_of_a_study_with_its_settings(town, tmp_path):
    grid = {
        "method": "kmeans,cng",
        "n_clusters": [4, "auto"],
        "cng.spatial_neighbors": "1, auto",
        "seed": range(2),
        "data.features": '[income, age],["age"]',
    }
    table = pd.read_csv(sweep(town, grid, tmp_path / "a.csv"), dtype=dict.fromkeys(grid, str))
    assert len(table) == len(table.drop_duplicates(list(grid))) == 32
    for row in table.to_dict("records"):
        changes = {key: row[key] for key in grid if key != "method"}
        scores = nglab.open_study(town, changes=changes).fit(row["method"]).scores
        assert row["n_clusters_found"] == scores.pop("n_clusters")
        assert {name: row[name] for name in scores} == pytest.approx(scores)
    assert Image.open(tmp_path / "a.png").width > 500


def test_a_methods_key_chooses_that_method(town, tmp_path):
    file = sweep(town, {"som.shape": "[3,3],[4,2]"}, tmp_path / "a.csv", {"n_clusters": 3})
    rows = pd.read_csv(file)[["method", "som.shape", "n_clusters", "seed"]]
    assert rows.to_numpy().tolist() == [["som", "[3,3]", 3, 0], ["som", "[4,2]", 3, 0]]


def test_a_grid_of_typologies_applies_each(town, tmp_path):
    results = [nglab.open_study(town, n_clusters=k).fit("kmeans") for k in (2, 4)]
    files = [x.typology().save(tmp_path / f"{x.n_clusters}.toml") for x in results]
    file = sweep(town, {"method": "kmeans", "typology.path": files}, tmp_path / "a.csv")
    assert pd.read_csv(file)["n_clusters_found"].tolist() == [2, 4]


def test_skipped_and_failed_fits_keep_their_rows(town, tmp_path):
    gpd.read_parquet(town)[["code", "income", "age"]].to_csv(tmp_path / "t.csv", index=False)
    grid = {"method": "kmeans,cng", "n_clusters": "3,500"}
    with pytest.raises(nglab.InputError, match="2 of 4 fits failed"):
        sweep(tmp_path / "t.csv", grid, tmp_path / "a.csv")
    notes = pd.read_csv(tmp_path / "a.csv")["note"].fillna("").str.partition(":")[0]
    assert notes.tolist() == ["", "failed", "skipped", "failed"]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"method": "kmean"}, 'Did you mean "kmeans"'),
        ({"sead": "1"}, 'Did you mean "seed"'),
        ({"seed": "1,x"}, "seed = 'x'"),
        ({"seed": ""}, "no values"),
        ({"method": "ng", "cng.n_steps": "10,20"}, "not among its methods"),
        ({"seed": range(1000), "n_clusters": range(2, 200)}, "limit"),
    ],
)
def test_a_bad_grid_is_refused(town, tmp_path, grid, message):
    with pytest.raises(nglab.InputError, match=message):
        sweep(town, grid, tmp_path / "a.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["inputs"]


@pytest.mark.parametrize("name", ["a.csv", "a.png"])
def test_no_file_is_overwritten(town, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(nglab.InputError, match="overwrites nothing"):
        sweep(town, {"seed": "1"}, tmp_path / "a.csv")
    assert (tmp_path / name).read_text() == "mine"
