"""A DataFrame gives what its file gives, and the labels find their way back into it."""

from decimal import Decimal
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nglab
from nglab.datasets import Reason, make_city
from nglab.study import write_study

INPUTS = Path(__file__).parents[1] / "data" / "inputs"
FEATURES = ["income", "literacy", "household_size", "density"]


def read_table():
    return pd.read_csv(INPUTS / "clean.csv", dtype={"id": str})


def with_points(table):
    points = gpd.points_from_xy(table["lon"], table["lat"], crs=4326)
    return gpd.GeoDataFrame(table.drop(columns=["lon", "lat"]), geometry=points)


@pytest.fixture
def table():
    return read_table()


@pytest.fixture(scope="module")
def from_file():
    return nglab.open_study(INPUTS / "clean.csv", n_clusters=3)


FORMS = {
    "plain": lambda t: t,
    "shapes": with_points,
    "renamed shapes": lambda t: with_points(t).rename_geometry("where it is"),
    "two shapes": lambda t: (g := with_points(t)).assign(around=g.geometry.copy()),
    "shapes in a plain frame": lambda t: pd.DataFrame(with_points(t)),
    "ID as index": lambda t: t.set_index("id"),
    "ID as index and column": lambda t: t.set_index("id", drop=False),
    "unnamed index of IDs": lambda t: t.set_index("id").rename_axis(None),
    "gaps in the index": lambda t: t.set_axis(7 * t.index[::-1]),
    "repeated index": lambda t: t.set_axis(t.index % 4),
    "index of groups": lambda t: t.set_axis(pd.Index(t.index % 4 * 17, name="area")),
    "nullable": lambda t: t.convert_dtypes(),
    "arrow": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda t: t.astype({"id": "category", "name": "category", "income": "category"}),
    "objects": lambda t: t.astype(object),
    "decimals": lambda t: t.assign(literacy=t["literacy"].astype(str).map(Decimal)),
    "sparse": lambda t: t.astype({"income": pd.SparseDtype(float)}),
    "odd columns": lambda t: t.assign(
        when=pd.Timestamp("2020-01-01", tz="UTC"),
        band=pd.cut(t["income"], 3),
        tags=[["a", 1]] * 60,
        period=pd.Period("2020"),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_gives_the_labels_of_its_file_and_is_not_changed(form, table, from_file):
    frame = FORMS[form](table)
    before = frame.copy()
    study = nglab.open_study(frame, n_clusters=3)
    assert list(study.data.ids) == list(from_file.data.ids)
    assert list(study.data.table) == FEATURES
    for key in ("kmeans", "cng"):
        np.testing.assert_array_equal(study.fit(key).labels, from_file.fit(key).labels)
    back = study.fit("kmeans").to_frame()
    assert back.index.identical(frame.index)
    assert list(frame.assign(c=back["cluster"])["c"]) == list(from_file.fit("kmeans").labels)
    assert set(frame.columns) <= set(study.data.columns.index)
    pd.testing.assert_frame_equal(frame, before)


@given(st.permutations(range(60)), st.integers(20, 60), st.sets(st.integers(0, 59), max_size=3))
def test_labels_line_up_with_a_shuffled_and_filtered_frame(order, n_rows, gaps):
    table = with_points(read_table())
    table["income"] = table["income"].mask(table.index.isin(gaps))
    frame = table.iloc[list(order)[:n_rows]]
    result = nglab.open_study(frame, n_clusters=3).fit("kmeans")
    both = frame.join(result.to_frame().add_prefix("our_"))
    assert both["our_cluster"].isna().equals(both["income"].isna())
    assert both["our_left_out"].dropna().tolist() == ['no value in "income"'] * len(
        gaps & set(frame.index)
    )
    used = both.dropna(subset="income")
    assert used["our_income"].equals(used["income"].astype(float))
    assert dict(zip(used["id"], used["our_cluster"], strict=True)) == dict(
        zip(result.data.table.index, result.labels, strict=True)
    )
    assert list(both["our_geometry"]) == list(both.geometry)


def test_rows_that_a_filter_passes_over_come_back(table):
    result = nglab.open_study(table, changes={"data.where": "income > 30000"}).fit("kmeans")
    back = result.to_frame()
    assert back["cluster"].notna().equals(table["income"] > 30_000)
    assert set(back["left_out"].dropna()) == {"does not pass data.where"}


def test_a_file_gives_a_frame_by_id(from_file):
    back = from_file.fit("kmeans").to_frame()
    assert list(back) == ["cluster", "name", "silhouette", "left_out", *FEATURES, "geometry"]
    assert back.index.equals(from_file.data.ids) and back.crs == 4326


def test_features_keep_clear_of_the_results_own_columns(table):
    frame = table.rename(columns={"income": "cluster", "density": "silhouette"})
    back = nglab.open_study(frame, features=["cluster", "silhouette"]).fit("ng").to_frame()
    assert back["cluster_"].equals(table["income"].astype(float)) and back["cluster"].max() < 9


def test_the_levels_of_an_index_identify_rows_together(table):
    frame = table.assign(ward=np.repeat([31, 57, 84], 20), plot=np.tile(np.arange(20) ** 2, 3))
    frame = frame.drop(columns="id").set_index(["ward", "plot"])
    result = nglab.open_study(frame).fit("kmeans")
    assert list(result.data.table) == FEATURES and result.data.ids[2] == "31, 4"
    assert result.to_frame().index.identical(frame.index)
    assert len(nglab.load(frame, changes={"data.where": "ward == 57"}).X) == 20


def test_column_names_need_not_be_text(table, from_file):
    numbered = pd.DataFrame(table[FEATURES].to_numpy())
    np.testing.assert_array_equal(nglab.load(numbered).X, from_file.data.X)
    assert list(nglab.load(numbered, features=numbered.columns[1:3]).table) == ["1", "2"]
    nested = table[FEATURES].set_axis(
        pd.MultiIndex.from_product([["a", "b"], [2010, 2020]]), axis=1
    )
    assert list(nglab.load(nested, features=[("b", 2010)]).table) == ["b 2010"]
    assert list(nglab.load(table[["income", "income"]]).table) == ["income", "income (2)"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda t: t.head(0), "DataFrame has no rows"),
        (lambda t: t[[]], "DataFrame has no"),
        (lambda t: t["income"], "not a Series"),
        (lambda t: t.to_numpy(), "not a ndarray"),
        (lambda t: t.set_index("id").iloc[[0, *range(60)]], 'the ID "06000" in column "id"'),
        (lambda t: t.replace({"income": {19490: "3l500"}})[::-1], r'row 0 \(ID 06000\): "3l500"'),
    ],
)
def test_a_bad_frame_gets_a_message(damage, message, table):
    with pytest.raises(nglab.InputError, match=message):
        nglab.load(damage(table))


def test_later_edits_to_a_frame_do_not_reach_the_study(table, from_file):
    study = nglab.open_study(table, features=["income"])
    table["literacy"] = 0.0
    np.testing.assert_array_equal(study.vary({"data.features": FEATURES}).data.X, from_file.data.X)


def test_boundaries_and_services_may_be_frames_and_are_saved_beside_the_study(tmp_path):
    city = make_city(200, n_types=3)
    counts = pd.DataFrame(city.blocks.drop(columns="geometry")).set_index("block_id")
    shapes = city.blocks[["block_id", "geometry"]].sample(frac=1, random_state=0)
    study = nglab.open_study(
        counts, boundaries=shapes, services=city.services, features=["population", "school"]
    )
    whole = nglab.load(city.save(tmp_path / "city"))
    np.testing.assert_allclose(study.data.table["school"], whole.table["school"])

    (tmp_path / "data.parquet").write_text("Somebody else's.")
    write_study(study.resolved(), tmp_path / "study.toml")
    assert (tmp_path / "data.parquet").read_text() == "Somebody else's."
    assert gpd.read_parquet(tmp_path / "boundaries.parquet").crs == shapes.crs
    again = nglab.open_study(tmp_path.rename(tmp_path.with_name("moved")))
    assert not again.data.recipe.input_changed and again.data.ids.equals(study.data.ids)
    np.testing.assert_array_equal(again.fit("cng").labels, study.fit("cng").labels)


def test_every_column_has_a_role(table):
    changes = {"derived.crowding": "household_size * 2", "prepare.log": ["income"]}
    data = nglab.load(table.assign(year=2015), features=["income", "crowding"], changes=changes)
    assert data.columns["role"].to_dict() == {
        "id": "id",
        "name": "label",
        "lon": "location",
        "lat": "location",
        "income": "feature",
        "literacy": "unused",
        "household_size": "input",
        "density": "unused",
        "year": "unused",
        "crowding": "feature",
    }
    assert data.columns.loc["income", "treatment"] == "log, zscore"
    assert "same in every row" in data.columns.loc["year", "reason"]


def test_reasons_are_records(table):
    table = table.rename(columns={"income": 'a"; b'})
    table.loc[[1, 2], 'a"; b'] = table.loc[2, "density"] = np.nan
    exclusions = {reason: list(ids) for reason, ids in nglab.load(table).exclusions.items()}
    assert exclusions == {
        Reason("no value", 'a"; b'): ["06007", "06014"],
        Reason("no value", "density"): ["06014"],
    }


def test_the_fitted_preparation_prepares_other_rows(table):
    changes = {"prepare.log": ["income"], "prepare.missing": "median"}
    fitted = nglab.load(table.head(40), features=["income"], changes=changes).preparation
    seen, other = np.log1p(table["income"][:40]), table.tail(20).astype({"income": "Float64"})
    other.loc[59, "income"] = pd.NA
    expected = np.log1p(other["income"].fillna(table["income"][:40].median())).astype(float)
    np.testing.assert_allclose(
        fitted.transform(other)[:, 0], (expected - seen.mean()) / seen.std(ddof=0)
    )
    with pytest.raises(nglab.InputError, match='lacks the column "income"'):
        fitted.transform(other.drop(columns="income"))


def test_a_dataset_and_a_study_show_themselves_and_text_stays_text(table):
    study = nglab.open_study(table.rename(columns={"income": "<i>$a$"}))
    for html in (study._repr_html_(), study.data._repr_html_()):
        assert "&lt;i&gt;$a$" in html and "<i>" not in html and "mathjax_ignore" in html
