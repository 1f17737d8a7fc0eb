"""Synthetic tables in the forms that agencies and data portals publish."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from nglab.errors import InputError

FEATURES = ["income", "literacy", "household_size", "density"]


def counts(seed, rows=60):
    return np.random.default_rng(seed).integers(100, 900, rows)


@pytest.fixture
def bounded(tmp_path):
    def tables(shapes, **keys):
        shapes.to_parquet(tmp_path / "b.parquet")
        return {"boundaries": {"path": tmp_path / "b.parquet", **keys}}

    return tables


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("location", "{lat}, {lon}"),
        ("Location 1", "({lat}, {lon})"),
        ("lat, lon", "{lat},{lon}"),
        ("LngLat", "{lon} {lat}"),
        ("coordinates", "[{lon}, {lat}]"),
        ("Georeference", "POINT ({lon} {lat})"),
    ],
)
def test_location_in_one_column(name, form, table, load, assert_clean):
    table[name] = [form.format(**row) for row in table.to_dict("records")]
    data = load(table.drop(columns=["lon", "lat"]))
    assert_clean(data)
    assert_clean(load(data.recipe.data.path, x=data.recipe.data.x, y=data.recipe.data.y))


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ("pickup_long", "pickup_lat"),
        ("طول", "عرض"),
        ("Längengrad", "Breitengrad"),
        ("X Coordinate (State Plane)", "Y Coordinate (State Plane)"),
        ("INSIDE_X", "INSIDE_Y"),
        ("LONG_WGS", "LAT_WGS"),
        ("East", "North"),
        ("X_KOORD", "Y_KOORD"),
        ("coords.x1", "coords.x2"),
    ],
)
def test_names_of_coordinates(x, y, table, load, assert_clean):
    assert_clean(load(table.rename(columns={"lon": x, "lat": y})))


def test_codes_and_amounts_with_like_names(table, load):
    codes = ["TRACTCE", "COUNTYNS", "ZCTA5CE10", "PUMA", "CODGEO", "council district", "ward_num"]
    codes += ["Zip Codes", "OBJECTID_1", "Postcode_113", "census_year", "شهرستان", "شماره بلوک"]
    codes += ["WARD_", "WARD_ID", "REG", "UF", "Codmun6", "COUNTYA", "NEAR_FID", "index_right"]
    codes += ["Congressional District", "Wards", ":@computed_region_vrxf_vc4k"]
    amounts = ["households with no phone", "pct_no", "vote no", "code violations", "Class 1"]
    amounts += ["Year 7", "under_5_", "opioid", "pop_lat", "y", "rent_x", "rent_y", "pop20_500M"]
    amounts += [
        "dep",
        "COD",
        "ARR",
        "PM",
        "PE",
        "mean_x",
        "mean_y",
        "villages",
        "east",
        "west",
        "north",
    ]
    extra = {name: counts(seed) // 20 for seed, name in enumerate(codes + amounts)}
    extra["imd_rank"] = np.random.default_rng(0).permutation(60) + 1
    assert list(load(table.assign(**extra)).table) == [*FEATURES, *amounts, "imd_rank"]


def test_parts_of_the_id_are_codes(table, load):
    table["id"] = [f"{36 + i % 3}{101 + i % 7}{i:04}" for i in range(60)]
    parts = {"a": table["id"].str[:2], "b": table["id"].str[2:5], "rural": [0, 1] * 30}
    assert list(load(table.assign(**parts)).table) == [*FEATURES, "rural"]


def test_margins_of_error_and_tract_numbers(table, load):
    twins = {"rentE": "rentM", "E_POP": "M_POP", "AQNFE001": "AQNFM001"}
    extra = {name: counts(seed) for seed, name in enumerate([*twins, *twins.values(), "popM"])}
    extra |= {"NAME": counts(8) + 0.01, "Census Tract": counts(9) + 0.02}
    assert list(load(table.drop(columns="name").assign(**extra)).table) == [
        *FEATURES,
        *twins,
        "popM",
    ]


def test_row_names_without_a_heading(table, load, assert_clean):
    named = table.drop(columns="id").set_index("name").rename_axis(None)
    for text in (named.to_csv(), named.to_csv(sep=" ", index_label=False)):
        assert list(load(text).names) == list(table["name"])
    assert_clean(load(table.set_index("id").rename_axis(None).to_csv()))


def test_few_rows(table, load):
    assert list(load(table.head(5).assign(rooms=[2, 3, 1, 5, 4])).table)[-1] == "rooms"
    with pytest.raises(InputError, match="1 row to cluster"):
        load(table.head(1))


def test_numbers_with_endings_are_not_dropped_as_text(table, load):
    values = counts(0)
    data = load(table.assign(far=[f"{value}km" for value in values]))
    assert list(data.table["far"]) == list(values)
    for ending in (" ± 12", " (p)", "M"):
        cells = [*(f"{value}{ending}" for value in values[1:]), "7"]
        with pytest.raises(InputError, match='column "far" is not a number'):
            load(table.assign(far=cells))


def test_trailing_minus_is_a_sign_within_the_range(load):
    assert list(load("v\n12\n30-\n45\n").table["v"]) == [12, -30, 45]
    with pytest.raises(InputError, match=r'"30\+"'):
        load("v\n12\n30+\n45\n")


def test_a_lone_trailing_minus_below_the_range_is_ambiguous(load):
    with pytest.raises(InputError, match='"5-" in column "v" may mean -5 or "5 or less"'):
        load("v\n12\n5-\n45\n")
    assert list(load("v\n12\n5-\n45+\n").table["v"]) == [12, 5, 45]
    assert list(load("v\n12\n5-\n45\n5-\n").table["v"]) == [12, 5, 45, 5]
    assert list(load("B19013_001E\n12\n5-\n45\n").table.iloc[:, 0]) == [12, 5, 45]


def test_census_bureau_archive(squares, load, bounded, tmp_path):
    shapes = squares()
    income = 100 * counts(0, 25)
    table = pd.DataFrame(
        {
            "GEO_ID": ["Geography", *("1400000US" + shapes["id"])],
            "B19013_001E": ["Estimate!!Income", "2,500-", "250,000+", *income[2:]],
            "B19013_001M": ["Margin of Error!!Income", "***", "***", *counts(1, 23)],
        }
    )
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("B19013-Data.csv", table.to_csv(index=False))
        archive.writestr("B19013-Column-Metadata.csv", "Column Name,Label\nGEO_ID,Geography\n")
    data = load(tmp_path / "a.zip", bounded(shapes))
    assert data.table.to_dict("list") == {"B19013_001E": [2500, 250_000, *income[2:]]}
    assert "Open ends" in str(data.audit)


def test_nomis_table(squares, load, bounded):
    shapes = squares().assign(id=lambda frame: "E01" + frame["id"])
    rows = zip(shapes["id"], counts(0), counts(1), strict=False)
    text = "area,Female,,Male,\n,number,%,number,%\n" + "".join(
        f"{code} : Town,{a},{100 * a / (a + b):.1f},{b},{100 * b / (a + b):.1f}\n"
        for code, a, b in rows
    )
    data = load(text, bounded(shapes))
    assert list(data.table) == ["Female number", "Female %", "Male number", "Male %"]
    np.testing.assert_allclose(data.coords, load(shapes).coords)


def test_row_counters_do_not_join(squares, load, bounded):
    shapes = squares().assign(id=lambda frame: "BU" + frame["id"], OBJECTID=range(25))
    table = pd.DataFrame({"ID": range(25), "Codering": list(shapes["id"][::-1])})
    table["v"] = counts(0, 25)
    np.testing.assert_allclose(load(table, bounded(shapes)).coords, load(shapes).coords[::-1])
    with pytest.raises(InputError, match="not clear which columns join"):
        load(table.drop(columns="Codering"), bounded(shapes))


def test_a_numeric_code_joins_before_row_counters(squares, load, bounded):
    shapes = squares()[["geometry"]].assign(OBJECTID=range(1, 26), GEOID=7 * np.arange(25) + 6000)
    table = pd.DataFrame({"OBJECTID": range(1, 26), "geo": shapes["GEOID"].to_numpy()[::-1]})
    data = load(table.assign(v=counts(0, 25)), bounded(shapes))
    np.testing.assert_allclose(data.coords, load(squares()).coords[::-1])
    shapes["ward"], table["ward"] = np.roll(shapes["OBJECTID"], 3), table["OBJECTID"]
    with pytest.raises(InputError, match="not clear which columns join"):
        load(table.drop(columns="geo").assign(v=counts(0, 25)), bounded(shapes))


def test_small_numbers_do_not_displace_names_or_the_id(squares, load, bounded):
    names = [f"Old {letter}" for letter in "abcdefghijklmnopqrstuvwxy"]
    shapes = (
        squares().drop(columns="id").assign(name=names, OBJECTID=np.delete(range(1, 28), [3, 9]))
    )
    table = pd.DataFrame({"name": ["Misspelt", *names[-2::-1]], "rank": shapes["OBJECTID"]})
    assert load(table.assign(v=counts(0, 25)), bounded(shapes)).ids.name == "name"
    shapes = squares().assign(id=range(1, 26), people=counts(1, 25) * 100 + np.arange(25))
    data = load(pd.DataFrame(shapes.drop(columns="geometry")), bounded(shapes))
    assert data.ids.name == "id" and "people" in data.table


def test_tracts_of_other_counties_are_not_merged(squares, load, bounded):
    shapes = squares().rename(columns={"id": "TRACTCE"}).assign(COUNTYFP="037")
    table = pd.DataFrame({"tract": shapes["TRACTCE"], "v": counts(0, 25)}).head(24)
    shapes.loc[24, ["TRACTCE", "COUNTYFP"]] = [shapes["TRACTCE"][0], "059"]
    with pytest.raises(InputError, match='differ in "COUNTYFP"'):
        load(table, bounded(shapes))


def test_merged_headings_and_column_numbers(table, load, assert_clean, tmp_path):
    book = openpyxl.Workbook()
    page = book.active
    page.append(["id", "name", "Location", None, "Men", None, "Women", None])
    page.append([None, None, "lon", "lat", "young", "old", "young", "old"])
    page.append([f"({k})" for k in range(1, 9)])
    for cells in ("A1:A2", "B1:B2", "C1:D1", "E1:F1", "G1:H1"):
        page.merge_cells(cells)
    for row in table.itertuples(index=False):
        page.append(row)
    book.save(tmp_path / "a.xlsx")
    data = load(tmp_path / "a.xlsx")
    assert_clean(data)
    assert list(data.table) == ["Men young", "Men old", "Women young", "Women old"]


def test_audit_names_rows_that_have_no_id(table, load):
    table = table.drop(columns="id").assign(name="Town")
    table.loc[2, ["name", "income"]] = ["Lakeside", np.nan]
    assert '"3: Lakeside"' in str(load(table).audit)
