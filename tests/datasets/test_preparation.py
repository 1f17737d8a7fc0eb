import tomllib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import minmax_scale, robust_scale

from nglab.datasets import Recipe, prepare
from nglab.errors import InputError

FEATURES = ["income", "literacy", "household_size", "density"]


def said(data, topic):
    return " ".join(f.text for f in data.audit.findings if f.topic == topic)


@given(st.floats(1e-9, 1e9), st.sampled_from(FEATURES), st.permutations(range(8)))
def test_units_and_column_order_do_not_matter(load, clean, inputs, factor, name, order):
    table = pd.read_csv(inputs / "clean.csv", dtype={"id": str}).iloc[:, order]
    data = load(table.assign(**{name: table[name] * factor}), features=FEATURES)
    assert data.ids.equals(clean.ids) and data.names.equals(clean.names)
    np.testing.assert_allclose(data.X, clean.X, atol=1e-9)
    np.testing.assert_array_equal(data.coords, clean.coords)


def test_saved_recipe_gives_the_same_dataset(load, inputs, table, squares, tmp_path):
    names = ["constant_column", "meters_no_crs", "no_coordinates", "total_row", "persian"]
    squares().rename(columns={"id": "GEOID"}).to_file(tmp_path / "b.gpkg")
    table.head(9).to_csv(tmp_path / "s.csv")
    joined = {"boundaries": {"path": tmp_path / "b.gpkg"}, "services": {"path": tmp_path / "s.csv"}}
    for data in [
        *(load(inputs / f"{name}.csv") for name in names),
        load(table.drop(columns=["id", "name"]), where="income > 20000"),
        load(pd.DataFrame(squares().drop(columns="geometry")), joined),
    ]:
        saved = tomlkit.dumps(data.recipe.model_dump(mode="json", exclude_none=True))
        again = prepare(Recipe(**tomllib.loads(saved)))
        assert again.recipe == data.recipe
        assert Counter(again.audit.findings) == Counter(data.audit.findings)
        assert again.table.equals(data.table) and again.input_hash == data.input_hash
        np.testing.assert_array_equal(again.coords, data.coords)
        assert str(tmp_path.parent) not in str(data.audit)


def test_rows_keep_their_numbers_under_a_filter(load, table):
    data = load(table.drop(columns="id"), where="income > 45000")
    assert list(data.ids[:2]) == ["3", "6"] and data.ids.name == "row"


def test_codes_counters_and_measures_are_no_features(load, table):
    rng = np.random.default_rng(0)
    codes = ["county_code", "STATEFP", "zip", "TOWNNO", "district", "Shape_Area", "ALAND20"]
    amounts = ["no_car", "covid", "deprivation_index", "district_income", "long_term_sick", "paid"]
    extra = {name: rng.integers(10, 40, 60) for name in codes + amounts}
    extra |= {"OBJECTID": range(1, 61), "sector": ["01", "02", "13"] * 20, "e": table["lon"] * 9}
    data = load(table.assign(**extra))
    assert list(data.table) == FEATURES + amounts
    for name in [*codes, "OBJECTID", "sector", "e"]:
        assert f'"{name}"' in said(data, "columns")


def test_id_guesses(load, table):
    codes = [f"E{i:05}" for i in range(60)]
    assert load(table.assign(id=0, oa=codes)).ids.name == "oa"
    table = table.rename(columns={"id": "block_code"}).assign(OBJECTID=range(60))
    assert load(table).ids.name == "block_code"
    table.loc[1, "block_code"] = None
    assert load(table).ids[1] == "(row 3)"
    table.loc[1, "block_code"] = "06000"
    with pytest.raises(InputError, match="rows 2 and 3"):
        load(table)
    assert len(load(table, id="").X) == 60


def test_unused_columns_stay_out_of_the_audit(load, table):
    data = load(table.drop(columns="name").assign(owner_name="Secret", tax=987654))
    assert data.names is None
    assert "Secret" not in str(data.audit) and "987654" not in str(data.audit)


def test_totals_that_are_not(load, table):
    table.loc[0, "name"] = "Total"
    assert load(table).left_out.empty
    ages = pd.DataFrame({"age": ["Total", *"abcd"] * 4, "people": np.arange(20) ** 2})
    assert len(load(ages, where="age == 'Total'").X) == 4


def test_names_match_despite_case_and_spaces(load, table):
    tables = {"prepare": {"log": ["INCOME"]}, "titles": {"Income": "Pay"}}
    data = load(table, tables, id="ID ", features=[" Income", "Household size"])
    assert data.titles == {"income": "Pay", "household_size": "household_size"}
    assert np.corrcoef(data.X[:, 0], np.log1p(table["income"]))[0, 1] == pytest.approx(1)
    with pytest.raises(InputError, match='Did you mean "income"'):
        load(table, features=["incme"])


def test_derived_rates_name_the_cause_of_a_gap(load, table):
    table.loc[0, "density"], table.loc[1, "income"] = 0, -9999
    derived = {"twice": "2 * rate", "rate": "income / density", "income": "income / 1000"}
    data = load(table, {"derived": derived}, features=["twice"])
    assert list(data.left_out) == ['division by zero in "rate"', 'no value in "income"']
    assert data.table["twice"].iloc[0] == pytest.approx(2 * 51.323 / 144.8)
    with pytest.raises(InputError, match="refers to itself"):
        load(table, {"derived": {"a": "b", "b": "a"}})


def test_a_typo_outside_the_filter_does_no_harm(load, inputs):
    assert len(load(inputs / "typo_in_number.csv", where="id != '06119'").X) == 59


def test_one_column_may_cost_a_fifth(load, table):
    table.loc[:11, "density"] = None
    assert len(load(table).X) == 48
    table.loc[12, "density"] = None
    with pytest.raises(InputError, match=r'13 of 60 rows .* "density"'):
        load(table)
    filled = load(table, {"prepare": {"missing": "median"}})
    assert (filled.table["density"][:13] == table["density"].median()).all()
    assert '13 in "density"' in said(filled, "missing values")


@pytest.mark.parametrize(
    ("scale", "peer"), [("robust", robust_scale), ("minmax", minmax_scale), ("none", np.array)]
)
def test_scaling(scale, peer, load, table):
    data = load(table, {"prepare": {"scale": scale}})
    np.testing.assert_allclose(data.X, peer(table[FEATURES]), atol=1e-12)


def test_awkward_columns_give_finite_numbers(load, table):
    table = table.assign(rare=[0] * 58 + [1, 2], huge=table["income"] * 1e300, year=2015)
    data = load(table, {"prepare": {"scale": "robust"}}, features=["rare", "huge", "year"])
    assert list(data.table) == ["rare", "huge"] and np.isfinite(data.X).all()
    with pytest.raises(InputError, match=r'prepare\.log: "debt"'):
        load(table.assign(debt=-table["income"]), {"prepare": {"log": ["debt"]}})


def test_cautions(load, table):
    table = table.assign(wage=table["income"] / 12, fires=[500, *[1, 2, 3] * 19, 2, 1])
    table.loc[5, ["lon", "lat"]] = table.loc[4, ["lon", "lat"]]
    table.loc[9, ["lon", "lat"]] = [2.35, 48.86]
    table["sales"] = np.exp(np.linspace(0, 9, 60))
    data = load(table, features=[*FEATURES, "wage", "fires", "sales"])
    assert '"income" and "wage"' in said(data, "similar columns")
    assert 'log = ["fires", "sales"]' in said(data, "skewed columns")
    assert '"06000" (in "fires")' in said(data, "extreme rows")
    assert '"06028" and "06035"' in said(data, "duplicate locations")
    assert '"06063"' in said(data, "stray locations")


@pytest.mark.parametrize(("value", "flagged"), [(4.8, False), (5.6, True)])
def test_a_row_is_extreme_from_a_fiftieth_of_the_variance(value, flagged, load):
    values = np.r_[value, np.tile([-1.0, 1.0], 625)]  # Its share is value² / (1,250 + value²).
    assert bool(said(load(pd.DataFrame({"v": values}), features=["v"]), "extreme rows")) == flagged


def test_numbered_categories_are_no_features(load, table):
    rng = np.random.default_rng(0)
    cycle = {"soil_type": [10, 20, 40], "kmeans": [0, 1, 2, 3]}
    amounts = {"NROOM": [1, 2, 3, 4], "schools": [1, 2, 3], "imd decile": range(1, 11)}
    amounts |= {
        "garage": [0, 1, 2],
        "coastal": [0, 1],
        "noise": [1, 2, 3, 4, 5],
        "working class": range(40, 100),
    }
    extra = {n: rng.permutation(np.resize(v, 60)) for n, v in (cycle | amounts).items()}
    extra["working class"] *= 3
    extra["inegi"] = np.array([3, 1, 4, 2])[pd.qcut(table["lon"], 4, labels=False)]
    data = load(table.assign(**extra))
    assert list(data.table) == [*FEATURES, *amounts]
    assert 'regions: "soil_type", "kmeans" and "inegi"' in said(data, "columns")
    assert 'not as numbered categories: "noise"' in said(data, "columns")
    assert list(load(table.assign(**extra), features=["inegi"]).table) == ["inegi"]


def test_a_table_of_ratings_keeps_them(load, table):
    answers = {f"q{j}": np.random.default_rng(j).integers(1, 6, 60) for j in range(5)}
    assert list(load(table.assign(**answers)).table) == [*FEATURES, *answers]


def test_audit_html_is_escaped(load, table):
    html = load(table.rename(columns={"income": "<b>"})).audit._repr_html_()
    assert "<b>" not in html and "&lt;b&gt;" in html


def test_stated_missing_values_are_no_levels_of_a_category(load, table):
    table = table.assign(soil=["clay", "NA"] * 28 + ["unknown"] * 4, use=[-9] * 4 + [1, 2] * 28)
    tables = {"prepare": {"categories": ["use"]}}
    data = load(table, tables, features=["soil", "use"], missing_values=["unknown", -9])
    assert sorted(data.table) == ["soil: NA", "soil: clay", "use: 1", "use: 2"]
    assert list(data.left_out) == ['no value in "use"'] * 4 + ['no value in "soil"'] * 4


def test_definitions_follow_formulas_however_they_spell_a_name(load, table, tmp_path):
    table.head(9).assign(kind="school").to_csv(tmp_path / "s.csv")
    nearest = {"school": ["school"], "other": ["school"]}
    derived = {"minutes": "KM * 12", "km": "School / 1000", "spare": "other + 1"}
    services = {"path": tmp_path / "s.csv", "kind": "kind", "nearest": nearest}
    data = load(table, {"derived": derived, "services": services}, features=["minutes", "income"])
    formulas, distances = data.definitions()
    assert list(formulas) == ["minutes", "km"] and list(distances) == ["school"]
