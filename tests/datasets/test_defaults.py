"""Rates, limits, weights and roles of guessed features. The tables made here are synthetic."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, zscore
from sklearn.metrics import adjusted_rand_score

import nglab
from nglab.bundled import DATA
from nglab.plotting.tables import place_values
from nglab.study import profiles, write_study

COUNTS = ["c0", "c1", "c2", "c3", "c4"]


def census(seed=0, n=400, size="n"):
    """Four types of place that differ in five shares, with sizes from 100 to 10,000."""
    rng = np.random.default_rng(seed)
    types, people = rng.integers(4, size=n), (100 * 100 ** rng.random(n)).round()
    shares = 0.1 + 0.25 * np.eye(5)[:4]
    counts = rng.binomial(people[:, None].astype(int), shares[types])
    table = pd.DataFrame(counts, columns=COUNTS).assign(**{size: people})
    return table, types


def blobs(seed=0, n=300, d=4):
    rng = np.random.default_rng(seed)
    types = np.arange(n) % 3
    values = 10 + 6 * np.eye(d)[types] + rng.normal(size=(n, d))
    return pd.DataFrame(values).add_prefix("v"), types


def kmeans(source, k, **options):
    return nglab.open_study(source, n_clusters=k, **options).fit("kmeans")


def said(data, topic):
    return " ".join(f.text for f in data.audit.findings if f.topic == topic)


def size_share(result, size):
    ranks = result.data.variable(size, "size").rank()
    return ranks.groupby(result.labels).transform("mean").var() / ranks.var()


@pytest.mark.parametrize(
    ("file", "size", "amounts"),
    [
        ("published/sacramentot2.zip", "TOT_POP", ["HH_INC", "HSG_VAL"]),
        ("published/NYC_2000Census.zip", "population", ["mean_inc", "popdens", "PER_WHITE"]),
        ("published/ComArea_ACS14_f.zip", "Pop2014", ["PerCInc14", "FertRate", "PrenScrn"]),
        ("london/blocks.parquet", "pop", []),
        (DATA / "city/blocks.parquet", "population", []),
    ],
)
def test_census_files_are_not_sorted_by_size(extra_data, file, size, amounts):
    result = kmeans(extra_data / file, 6)
    data = result.data
    assert data.recipe.data.size == size and size not in data.table
    assert size_share(result, size) <= 0.25
    assert result.sizes.min() >= max(2, 0.01 * len(data.X))
    assert set(amounts) <= set(data.table) - set(data.recipe.prepare.denominators)


def test_roles_and_totals_in_published_files(extra_data):
    assert not nglab.load(extra_data / "published/HealthIndicators.zip").recipe.prepare.per
    roles = nglab.load(extra_data / "published/NYC_2000Census.zip").columns["role"]
    assert list(roles[["CTLabel", "over3enr", "BoroCT2000"]]) == ["unused", "feature", "id"]
    per = nglab.load(extra_data / "london/blocks.parquet").recipe.prepare.denominators
    assert per["owned"] == "tenure_total" and {"no_car", "social_rented"} <= set(per)


@given(st.integers(0, 1_000), st.sampled_from(["n", "population"]))
def test_planted_types_are_found_in_raw_counts(seed, size):
    table, types = census(seed, size=size)
    result = kmeans(table, 4)
    assert result.data.recipe.prepare.per == {size: COUNTS}
    assert adjusted_rand_score(types, result.labels) >= 0.95
    np.testing.assert_allclose(result.data.table, 100 * table[COUNTS].div(table[size], axis=0))


def test_every_choice_is_shown_and_saved(tmp_path):
    table = census()[0].assign(twice=lambda t: 2 * t["c0"])
    table["sales"] = np.random.default_rng(0).lognormal(0, 1.5, len(table))
    study = nglab.open_study(table, n_clusters=4)
    data = study.data
    assert data.columns.loc["n", "role"] == "size"
    assert data.columns.loc["c0", "treatment"] == "per 100 of n, limited, zscore, weight 0.5"
    assert data.columns.loc["sales", "treatment"].startswith("log")
    assert data.titles["c1"] == "c1 (per 100 of n)"
    assert all(said(data, topic) for topic in ("size", "rates", "logs", "weights", "limits"))
    again = nglab.load(write_study(study.resolved(), tmp_path / "study.toml"))
    np.testing.assert_array_equal(again.X, data.X)
    assert (
        again.columns.equals(data.columns) and again.audit.findings[1:] == data.audit.findings[1:]
    )

    off = {"data.size": "", "prepare.log": "[]", "prepare.clip": "false", "prepare.weights": "{}"}
    np.testing.assert_allclose(nglab.load(table, changes=off).X, zscore(table))
    np.testing.assert_allclose(nglab.load(table, features=table.columns).X, zscore(table))


def test_what_is_no_count_is_never_divided():
    table, rng = census()[0], np.random.default_rng(1)
    urban = np.log10(table["n"]) - 2  # From 0 to 2. All of these rise with the size.
    others = {
        "a": 30_000 + 9_000 * urban + rng.normal(0, 5_000, 400),  # An income.
        "b": 150_000 * 1.5**urban * rng.lognormal(0, 0.3, 400),  # A price.
        "c": 35 + 4 * urban + rng.normal(0, 4, 400),  # An age.
        "d": (25 + 25 * urban + rng.normal(0, 12, 400)).clip(0, 100),  # A percentage.
        "rank": rankdata(urban + rng.normal(0, 0.4, 400)),
        "e": rankdata(urban + rng.normal(0, 0.4, 400))[:].clip(2),  # A rank with a tie.
    }
    data = nglab.load(table.assign(**others).round())
    assert list(data.table) == [*COUNTS, *others] and data.recipe.prepare.per == {"n": COUNTS}


def test_tables_without_counts_have_no_size(clean):
    rng = np.random.default_rng(0)
    level = rng.lognormal(0, 0.25, (60, 1))
    incomes = (level * np.linspace(2e4, 6e4, 8) * rng.lognormal(0, 0.05, (60, 8))).round()
    ranks = rankdata(level + rng.normal(0, 0.2, (60, 5)), axis=0)
    for table in pd.DataFrame(incomes).add_prefix("y"), pd.DataFrame(ranks).add_prefix("rank "):
        assert nglab.load(table).recipe.data.size == ""
    assert clean.recipe.data.size == "" and not clean.recipe.prepare.per


def test_a_floor_area_is_not_the_size_and_a_small_places_group_is_a_count():
    table, rng = census()[0], np.random.default_rng(2)
    table["m"] = (table["n"] * rng.normal(35, 5, 400)).round()
    table["few"] = rng.binomial(table["n"].astype(int), np.minimum(0.7, 300 / table["n"]))
    assert nglab.load(table).recipe.prepare.per == {"n": [*COUNTS, "m", "few"]}


@pytest.mark.parametrize("name", ["Total", "All persons"])
def test_a_total_is_the_size_rather_than_a_part_that_is_named_as_a_population(name):
    table = census(size=name)[0].assign(pop_white=lambda t: t["c0"] + t["c1"] + t["c2"])
    assert nglab.load(table).recipe.prepare.per == {name: [*COUNTS, "pop_white"]}


def test_the_population_is_the_size_rather_than_a_total_of_something_else():
    table = census(size="population")[0]
    table = table.assign(parks=500 * table["c0"] + 300 * table["c1"], roads=900 * table["c2"])
    table["Total"] = table["parks"] + table["roads"]
    assert nglab.load(table).recipe.data.size == "population"


def test_a_sum_of_money_becomes_a_rate():
    table, rng = census(size="population")[0], np.random.default_rng(4)
    per_head = rng.lognormal(10, 0.2, 400)
    data = nglab.load(table.assign(gdp=table["population"] * per_head, income=per_head.round()))
    np.testing.assert_allclose(data.table["gdp"], 100 * per_head)
    np.testing.assert_allclose(data.table["income"], per_head.round())


def test_a_sum_under_the_name_of_a_rate_is_pointed_out():
    table, rng = census()[0], np.random.default_rng(4)
    table["mean_pay"] = table["n"] * rng.lognormal(0, 0.7, 400)
    assert 'not divided by it: "mean_pay"' in said(nglab.load(table), "size")
    mended = nglab.load(table, changes={"prepare.per": {"n": ["mean_pay"]}})
    assert mended.recipe.prepare.per == {"n": [*COUNTS, "mean_pay"]}
    assert "not divided" not in said(mended, "size")


def test_a_part_that_stands_in_for_a_missing_total_is_pointed_out():
    table, types = census()
    assert "their total" not in said(nglab.load(table), "size")
    assert "may not be their total" in said(nglab.load(table[COUNTS]), "size")
    total = {"derived.all": " + ".join(COUNTS), "data.size": "all"}
    result = kmeans(table[COUNTS], 4, changes=total)
    assert adjusted_rand_score(types, result.labels) >= 0.95
    assert "their total" not in said(result.data, "size")


def test_names_have_no_stray_spaces():
    names = profiles(kmeans(blobs()[0].add_suffix("_"), 3)).names
    assert all(name == name.strip() and " ," not in name for name in names)


def test_a_count_is_divided_by_its_own_total():
    table, rng = census()[0], np.random.default_rng(3)
    table["tenure_total"] = (table["n"] * rng.uniform(0.3, 0.5, 400)).astype(int)
    table["owned"] = rng.binomial(table["tenure_total"], rng.uniform(0.1, 0.9, 400))
    assert nglab.load(table).recipe.prepare.per["tenure_total"] == ["owned"]


def test_empty_rows_are_left_out_and_tiny_ones_are_no_outliers():
    table = census()[0]
    table.iloc[:100] = 0  # More than a missing value may cost.
    table.iloc[100] = [0, 0, 0, 0, 2, 2]
    data = nglab.load(table, changes={"prepare.clip": False})
    assert list(data.left_out) == ['a size of zero in "n"'] * 100
    assert data.table["c4"].iloc[0] == 100 and np.abs(data.X[0]).max() < 3
    assert nglab.load(table, changes={"prepare.clip": False, "prepare.shrink": False}).X[0, 4] > 10


@pytest.mark.parametrize("n", [68, 300, 2_000])
@pytest.mark.parametrize("d", [3, 12, 40])
def test_no_cluster_belongs_to_a_few_extreme_rows(n, d):
    rng = np.random.default_rng(0)  # A continuum, as census data mostly is.
    table = pd.DataFrame(10 + rng.normal(size=(n, 3)) @ rng.normal(size=(3, d))).add_prefix("v")
    table += rng.normal(size=(n, d))
    table.iloc[0] *= 50
    table.iloc[1] = 10 + 40 * (-1.0) ** np.arange(d)
    assert kmeans(table, 5, features=table.columns).sizes.min() == 1
    result = kmeans(table, 5)
    assert result.sizes.min() >= max(3, n / 100)
    assert result.data.table.iloc[0].tolist() == table.iloc[0].tolist()


@pytest.mark.parametrize("members", [6, 15])
@pytest.mark.parametrize("columns", [["v3"], ["v0", "v1", "v2", "v3"]])
def test_a_truly_separate_small_group_is_still_found(members, columns):
    table, types = blobs()
    table.loc[: members - 1, columns] += 30
    types[:members] = 3
    assert adjusted_rand_score(types, kmeans(table, 4).labels) > 0.95


@pytest.mark.parametrize("column", ["c0", "n"])
def test_saying_one_thing_twice_gives_it_no_more_weight(column):
    table = census()[0]
    copies = {f"k{i}": table[column] * x for i, x in enumerate([1000, 0.37, 2, 1e-3, 12.5])}
    before, after = kmeans(table, 6), kmeans(table.assign(**copies), 6)
    assert adjusted_rand_score(before.labels, after.labels) >= 0.95
    assert after.data.X.var(axis=0).sum() == pytest.approx(before.data.X.var(axis=0).sum())


def test_a_count_shares_a_weight_with_its_percentage_and_stated_weights_win():
    table = census()[0].assign(p=lambda t: (100 * t["c0"] / t["n"]).round(1))
    assert nglab.load(table).recipe.prepare.weights == {"c0": 0.5, "p": 0.5}
    data = nglab.load(table, changes={"prepare.weights.C1": 4, "prepare.clip": 0})
    np.testing.assert_allclose(data.X.var(axis=0), [0.5, 4, 1, 1, 1, 0.5])


@given(st.floats(1e-6, 1e6))
def test_automatic_logs_do_not_depend_on_the_unit(factor):
    table = blobs()[0].assign(sales=np.random.default_rng(0).lognormal(0, 1.5, 300))
    data = nglab.load(table.assign(sales=table["sales"] * factor))
    assert data.recipe.prepare.log == ["sales"]
    np.testing.assert_allclose(data.X, nglab.load(table).X, atol=1e-9)


def test_ranks():
    table = blobs()[0].round(1) ** 5
    data = nglab.load(table, features=table.columns, changes={"prepare.scale": "rank"})
    np.testing.assert_allclose(data.X, zscore(rankdata(table, axis=0)), atol=1e-9)


def test_listed_counts_are_used_as_listed_with_the_lines_that_would_mend_them():
    table, types = census()
    data = nglab.load(table, features=COUNTS)
    np.testing.assert_allclose(data.X, zscore(table[COUNTS]))
    lines = tomllib.loads(said(data, "size").partition("add:\n")[2])["prepare"]
    mended = kmeans(table, 4, features=COUNTS, changes={"prepare.per": lines["per"]})
    assert adjusted_rand_score(types, mended.labels) >= 0.95 and not said(mended.data, "size")


def test_a_stated_size_and_exclusions_are_obeyed():
    table = census()[0].assign(homes=lambda t: (t["n"] * np.linspace(0.5, 0.7, 400)).round())
    data = nglab.load(table, changes={"data.size": "Homes", "data.exclude": ["c4", "n"]})
    assert data.recipe.prepare.per == {"homes": COUNTS[:4]}
    assert "data.exclude" in data.columns.loc["c4", "reason"]
    with pytest.raises(nglab.InputError, match=r'data\.exclude: .* Did you mean "homes"'):
        nglab.load(table, changes={"data.exclude": ["hommes"]})


@pytest.mark.parametrize("kind", ["text", "numbers"])
def test_a_category_weighs_as_one_feature(kind, tmp_path):
    table, types = blobs()
    levels = ["farm", "shop", "flat", "quarry"] if kind == "text" else [10, 20, 30, 40]
    table["use"] = pd.Categorical(np.array(levels)[np.r_[3, 3, types[2:]]])
    study = nglab.open_study(table, n_clusters=3, features=["v3", "use"])
    data = study.data
    assert data.X[:, 1:].var(axis=0).sum() == pytest.approx(1, abs=0.01)
    assert data.table.shape == data.X.shape == (300, 4)
    np.testing.assert_array_equal(data.X[:2, 1:], 0)  # The rare level lies at the mean.
    assert "use" not in nglab.load(table).recipe.data.features
    again = nglab.load(write_study(study.resolved(), tmp_path / "study.toml"))
    np.testing.assert_array_equal(again.X, data.X)

    result = study.vary({"data.features": ["v0", "v1", "v2", "use"]}).fit("kmeans")
    assert list(result.to_frame()["use"]) == list(table["use"].astype(str))
    found, cluster = profiles(result), result.labels[4]
    assert found.medians.loc[cluster, f"use: {levels[1]}"] > 98
    assert f"mostly {levels[1]}" in found.names[cluster].lower()


def test_a_column_of_names_is_no_category(table):
    with pytest.raises(nglab.InputError, match='"name" cannot be clustered as a category'):
        nglab.load(table, features=["income", "name"])


def test_filled_values_are_marked(table):
    table.loc[3, ["income", "density"]] = table.loc[5, "income"] = np.nan
    result = kmeans(table, 3, changes={"prepare.missing": "median"})
    assert result.data.filled.sum().to_dict() == {
        "income": 2,
        "literacy": 0,
        "household_size": 0,
        "density": 1,
    }
    assert result.to_frame()["filled"].dropna().to_dict() == {3: "income, density", 5: "income"}


def test_roles_come_from_evidence(table, inputs):
    assert "madrid" in nglab.load(inputs / "ordinary_names.csv").table
    assert nglab.load(inputs / "letter_ids.csv").ids.name == "iso2"
    towns = [f"Saint-{a}{b}" for a in "ABCDEF" for b in "aeioulmnrs"]
    french = table.drop(columns="name").assign(Region=[*"NESWC"] * 12, Dprtmnt=towns)
    assert nglab.load(french).names.name == "Dprtmnt"
    assert nglab.load(french.rename(columns={"Dprtmnt": "owner"})).names.name == "Region"


def test_a_count_that_only_happens_to_be_smaller_is_no_part_of_a_total():
    table, rng = census()[0], np.random.default_rng(3)
    table["households"] = (table["n"] * rng.uniform(0.35, 0.5, 400)).astype(int)
    table["elderly"] = (table["n"] * rng.uniform(0.05, 0.24, 400)).astype(int)
    table["rented_households"] = rng.binomial(table["households"], rng.uniform(0.1, 0.4, 400))
    assert nglab.load(table).recipe.prepare.per["households"] == ["rented_households"]


def test_cards_mark_filled_values_and_show_a_category_once():
    table = blobs()[0].assign(soil=["clay", "sand", None] * 100)
    table.loc[2, "v0"] = np.nan
    options = {"features": ["v0", "soil", "v1"], "changes": {"prepare.missing": "median"}}
    cards = place_values(nglab.load(table, **options), [1, 2]).iloc[:, :2]
    median = f"{table['v0'].median():.3g} (filled in)"
    assert cards.to_numpy().tolist() == [
        [f"{table['v0'][1]:.3g}", "sand"],
        [median, "unknown (filled in)"],
    ]
