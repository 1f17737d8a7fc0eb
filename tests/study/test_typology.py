"""Naming, saving and applying a typology. All tables here are synthetic."""

import subprocess
import sys
from itertools import product
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nglab
from nglab import InputError
from nglab.datasets import Snapshot, make_city
from nglab.plotting import cluster_map, overview
from nglab.plotting.style import cluster_colors
from nglab.study import METHODS, write_study
from nglab.study.typology import parse_typology

STORED = Path(__file__).parents[1] / "data" / "typology-1"
QUICK = {f"{key}.n_steps": 3_000 for key in ("ng", "cng", "ng_graph", "cng_graph", "competitive")}


@pytest.fixture(scope="module")
def blocks():
    return make_city(300, n_types=4, seed=2).blocks


@pytest.fixture(scope="module")
def study(blocks):
    return nglab.open_study(blocks, n_clusters=4, changes=QUICK | {"cng.spatial_neighbors": 2})


@pytest.fixture(scope="module")
def kmeans(study):
    return study.fit("kmeans")


def households(n=400, seed=0):
    rng = np.random.default_rng(seed)
    rich = np.arange(n) % 2
    columns = {"code": [f"P{i:04}" for i in range(n)], "soil": np.where(rich, "clay", "sand")}
    columns["income"] = (20_000 + 30_000 * rich) * rng.lognormal(0, 0.15, n)
    return pd.DataFrame(columns | {"share": 100 * rng.beta(0.6 + 2 * rich, 3)})


def fit(table, k=2, **options):
    return nglab.open_study(table, n_clusters=k, **options).fit("kmeans")


@pytest.mark.parametrize("key", METHODS)
def test_shuffled_rows_in_another_crs_get_their_own_labels(study, blocks, key, tmp_path):
    result = study.fit(key)
    typology = nglab.load_typology(result.typology().save(tmp_path / "types.toml"))
    count = len(blocks) if key == "spatial_kmeans" else 40  # Its labels depend on the neighbors.
    part = blocks.sample(count, random_state=0).to_crs(4326)
    later = typology.apply(part).to_frame()
    expected = result.to_frame().loc[part.index]
    assert later["cluster"].equals(expected["cluster"]) and later["name"].equals(expected["name"])
    assert not later["atypical"].any()
    holds_ids = key in ("mst", "nearest_neighbor", "regions")
    text = (tmp_path / "types.toml").read_text()
    assert ('holds = "ids"' in text, "B001" in text) == (holds_ids, holds_ids)


@given(st.sampled_from(["graduates", "population", "moved_in"]), st.integers(1, 60), st.booleans())
def test_even_the_most_extreme_rows_keep_their_labels(kmeans, blocks, column, count, ascending):
    part = pd.DataFrame(blocks.drop(columns="geometry")).sort_values(column, ascending=ascending)
    later = kmeans.typology().apply(part[:count])
    assert later.labels.tolist() == kmeans.labels[part.index[:count]].tolist()
    assert later.n_clusters == 4 and not later.atypical.any()


def test_a_file_in_a_new_process_gets_the_same_labels(kmeans, blocks, tmp_path):
    kmeans.typology().save(tmp_path / "types.toml")
    part = blocks.drop(columns="geometry").sample(50, random_state=1)
    part.rename(columns=str.upper).to_csv(tmp_path / "part.csv", sep=";", index=False)
    code = (
        "import nglab; print(nglab.load_typology('types.toml').apply('part.csv').labels.tolist())"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.strip() == str(kmeans.labels[part.index].tolist()), run.stderr


def test_the_stored_format_still_gives_its_labels():
    expected = pd.read_csv(STORED / "labels.csv")
    for key in ("kmeans", "cng"):
        typology = nglab.load_typology(STORED / f"{key}.toml")
        assert typology.apply(STORED / "rows.csv").labels.tolist() == expected[key].tolist()
        assert (typology.clusters[0].name, typology.automatic[:2]) == ("Suburbs", [False, True])


def test_names_and_colors_can_be_edited_in_the_file(kmeans, blocks, tmp_path):
    hostile = 'Say "$x$" <b>\\ \x7f 郊外'
    path = kmeans.typology(names={0: hostile}, colors={0: "teal"}).save(tmp_path / "types.toml")
    path.write_text(path.read_text("utf-8").replace(kmeans.names[1], "Old town"), "utf-8-sig")
    typology = nglab.load_typology(path)
    later = typology.apply(blocks)
    assert later.names == [hostile, "Old town", *kmeans.names[2:]]
    assert typology.automatic == [False, False, True, True]
    assert cluster_colors(later.colors) == ["#008080", *cluster_colors(kmeans.colors)[1:]]
    assert cluster_map(later).get_legend().get_texts()[1].get_text() == "1: Old town"
    assert "<b>\\" not in later._repr_html_() and "Old town" in later._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": {4: "x"}}, "no cluster 4"),
        ({"names": {0: " "}}, "clusters.0.name"),
        ({"colors": {1: '"><script>'}}, "clusters.1.color"),
    ],
)
def test_bad_names_and_colors_are_refused(kmeans, options, message):
    with pytest.raises(InputError, match=message):
        kmeans.typology(**options)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: text.index("[fitted.experience]")], "damaged"),
        (lambda text: text.replace("\nspread = 0.", "\nspread = 1.", 1), "damaged"),
        (lambda text: text.replace('name = "', "name = ", 1), "not TOML"),
        (lambda text: text.replace("format = 1", "format = 2"), "later nglab"),
        (lambda text: text.replace("number = 3", "number = 2"), "numbered 0 to 3"),
        (lambda text: text.replace("color =", "colour =", 1), "colour"),
        (lambda text: '[data]\npath = "x.csv"', "no typology file"),
    ],
)
def test_a_damaged_file_is_refused(kmeans, tmp_path, damage, message):
    (tmp_path / "types.toml").write_text(damage(kmeans.typology().to_toml()))
    with pytest.raises(InputError, match=message):
        nglab.load_typology(tmp_path / "types.toml")


DAMAGE = [
    lambda x: x[:-1],
    lambda x: [],
    lambda x: [x],
    lambda x: "text",
    lambda x: (np.array(x) + 50).tolist(),
    lambda x: (np.array(x) - 50).tolist(),
    lambda x: (np.array(x) + 0.5).tolist(),
    lambda x: np.array(x)[..., :-1].tolist(),
]


@pytest.mark.parametrize("key", ["kmeans", "cng", "geosom", "spatial_kmeans"])
def test_a_malformed_model_with_a_right_checksum_is_refused(study, blocks, key):
    """Other numbers can still make a model. Then its labels must be among the clusters."""
    good, rows, refused = study.fit(key).typology(), blocks[:20], 0
    models = [
        {n: x for n, x in good.fitted.model.items() if n != name} for name in good.fitted.model
    ]
    for (name, values), damage in product(good.fitted.model.items(), DAMAGE):
        if isinstance(values, list):
            models.append(good.fitted.model | {name: damage(values)})
    settings = nglab.open_study(rows, typology=good).settings
    data = good.label(settings).data
    for model in models:
        bad = good.model_copy(update={"fitted": good.fitted.model_copy(update={"model": model})})
        try:
            typology = parse_typology(Snapshot("types.toml", {".toml": bad.to_toml().encode()}))
            assert set(typology.label(settings, data).labels) <= set(range(len(good.clusters)))
        except InputError:
            refused += 1
    assert refused > len(models) / 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.drop(columns="income"), 'no column "income"'),
        (lambda x: x.assign(income="high"), '"high" in column "income"'),
        (lambda x: x.replace("sand", "peat"), 'unknown level: "peat"'),
        (
            lambda x: x.assign(income=x["income"] / 1_000)[:8],
            '"income" seems to be in another unit',
        ),
        (lambda x: x.assign(income=x["income"] * 12), '"income" seems to be in another unit'),
        (lambda x: x.assign(share=x["share"] / 100), '"share" seems to be in another unit'),
        (lambda x: x.assign(share=0), '"share" seems to be in another unit: it runs from 0 to 0'),
    ],
)
def test_data_that_does_not_fit_is_refused(change, message):
    typology = fit(households(), features=["income", "share", "soil"]).typology()
    with pytest.raises(InputError, match=message):
        typology.apply(change(households(seed=1)))


def test_rows_beyond_anything_seen_are_marked_although_values_are_limited():
    typology, later = fit(households()).typology(), households(seed=1)
    later.loc[7, "income"], later.loc[9, "income"] = 5e6, np.nan
    table = typology.apply(later).to_frame()
    assert table["atypical"][7] and table["atypical"].sum() <= 4 and table["atypical"].dtype == bool
    assert table["left_out"].dropna().to_dict() == {9: 'no value in "income"'}


def test_an_empty_cluster_keeps_its_number(kmeans, blocks):
    later = kmeans.typology().apply(blocks[kmeans.labels % 2 == 1])
    assert later.sizes.tolist() == [0, kmeans.sizes[1], 0, kmeans.sizes[3]]
    assert later.profiles.medians.loc[1].equals(kmeans.profiles.medians.loc[1])
    assert len(overview(later)) == 2 and later.scores["silhouette_attribute"] > 0


def test_ids_that_are_not_held_are_left_out_and_row_numbers_are_refused(study, blocks):
    later = study.fit("regions").typology().apply(blocks.replace({"block_id": {"B001": "B999"}}))
    assert later.data.left_out.to_dict() == {"B999": "the typology does not hold this ID"}
    unnamed = households()[["income", "share"]]
    typology = nglab.open_study(unnamed, n_clusters=2).fit("mst").typology()
    with pytest.raises(InputError, match="row numbers"):
        typology.apply(unnamed[::-1])


def test_formulas_and_services_travel_with_it(tmp_path):
    city = make_city(300, n_types=4, seed=2)
    result = nglab.open_study(city.save(tmp_path), n_clusters=4).fit("kmeans")
    part = city.blocks[::3]
    later = result.typology().apply(part, services=city.services)
    assert later.labels.tolist() == result.labels[::3].tolist()
    with pytest.raises(InputError, match=r"give \[services\] too"):
        result.typology().apply(part)


def test_a_spatial_typology_needs_the_same_kind_of_locations(study, blocks):
    typology = study.fit("cng").typology()
    with pytest.raises(InputError, match="needs locations"):
        typology.apply(pd.DataFrame(blocks.drop(columns="geometry")))
    with pytest.raises(InputError, match="coordinate system"):
        typology.apply(gpd.GeoDataFrame(blocks).set_crs(None, allow_override=True))


def test_a_study_with_a_typology_is_saved_with_it(kmeans, blocks, tmp_path):
    study = nglab.open_study(blocks[:100], typology=kmeans.typology(names={0: "Mine"}))
    again = nglab.open_study(write_study(study.resolved(), tmp_path / "study.toml"))
    (result,) = again.fit_all()
    assert (result.names[0], result.labels.tolist()) == ("Mine", kmeans.labels[:100].tolist())


def test_automatic_names_are_fair():
    levels = np.repeat([0, 10, 20, 30, 40.0], 40) + np.tile(np.linspace(-1, 1, 40), 5)
    table = pd.DataFrame({"a": levels, "b": np.repeat([0, 0, 0, 9, 0.0], 40), "a2": 2 * levels})
    titles = {"titles.a": "Income (men)", "titles.b": "Income (women)", "titles.a2": "Rent (€)"}
    result = fit(table, 5, features=["a", "b"], changes={k: titles[k] for k in list(titles)[:2]})
    names = [result.names[label] for label in result.labels[::40]]
    assert names[2:] == [
        "Middling",
        "High income (women), high income (men)",
        "High income (men)",
    ]
    assert names[0].startswith("Low income (men)") and len(set(names)) == 5
    copied = fit(table, 3, features=["a2", "a"], changes={"titles.a2": "Rent (€)"})
    assert sorted(copied.names)[2] == "Middling" and not any("," in x for x in copied.names)


def test_a_cluster_that_is_only_outdone_is_not_called_middling():
    table = pd.DataFrame({"a": np.repeat([0.0, 10, 14], [70, 20, 10]) + np.linspace(0, 0.1, 100)})
    assert fit(table, 3, features=["a"]).names == ["Middling", "Like no. 2, but milder", "High a"]


def test_a_single_row_with_gaps_is_filled_as_it_was():
    table = households()
    table.loc[3, ["share", "soil"]] = None
    result = fit(table, features=["income", "share", "soil"], changes={"prepare.missing": "median"})
    later = result.typology(names=["One", "Two"]).apply(table[3:4])
    assert later.data.X.tolist() == result.data.X[3:4].tolist() and later.names == ["One", "Two"]


def test_a_cluster_is_not_called_like_one_that_lies_another_way():
    result = nglab.open_study("netherlands", n_clusters=9).fit("kmeans")
    density = result.profiles.contrast["density"]
    assert density[0] > 0.9 and "low density" in result.names[3]  # Yet 3 is the nearest to 0.
    assert result.names[0] == "Middling"
