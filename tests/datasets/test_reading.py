"""The same table, saved in other ways."""

import csv
import gzip
import json
import select
import socket
import zipfile

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest

from nglab.datasets.read import formats, sheet
from nglab.errors import InputError


def lines(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options).splitlines(keepends=True)


def insert(table, position, text, **options):
    rows = lines(table, **options)
    return "".join([*rows[:position], text, *rows[position:]])


def grouped(table, mark, **options):
    income = [f"{value:,}".replace(",", mark) for value in table["income"]]
    return table.assign(income=income).to_csv(index=False, **options)


FORMS = {
    "tabs": lambda t: t.to_csv(index=False, sep="\t"),
    "tabs and decimal commas": lambda t: t.to_csv(index=False, sep="\t", decimal=","),
    "bars": lambda t: t.to_csv(index=False, sep="|"),
    "spaces": lambda t: t.to_csv(index=False, sep=" "),
    "quoted decimal commas": lambda t: t.to_csv(index=False, decimal=","),
    "padded quotes": lambda t: t.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "old Mac": lambda t: t.to_csv(index=False, lineterminator="\r"),
    "UTF-16": lambda t: t.to_csv(index=False, sep="\t").encode("utf-16"),
    "sep line": lambda t: insert(t, 0, "sep=;\n", sep=";"),
    "comments": lambda t: insert(t, 0, "# Blocks, by income, 2015\n# Rows: 60\n"),
    "export details": lambda t: insert(t, 0, "Exported,2024-01-02\nRows,60\n\n"),
    "group row": lambda t: insert(t, 0, ",,Place,,People,,,\n"),
    "unit row": lambda t: insert(t, 1, ",,deg,deg,rials,%,people,per ha\n"),
    "rule": lambda t: insert(t, 1, "--,--,--,--,--,--,--,--\n"),
    "second header": lambda t: insert(t, 1, "Geography,Area,Lon,Lat,Income!!,Lit,Size,Dens\n"),
    "section heading": lambda t: insert(t, 30, "\nNorthern blocks,,,,,,,\n"),
    "repeated header": lambda t: insert(t, 30, lines(t)[0]),
    "notes": lambda t: insert(t, 61, "Note: a, b, c, d, e, f, g, h, i\n\nSource,Census office\n"),
    "note with a year": lambda t: insert(t, 61, "Source: census office, 2015\n"),
    "total on top": lambda t: insert(t, 1, "Grand total,,,,2029269,86.8,3.55,8917.7\n"),
    "subtotals": lambda t: insert(t, 30, ",Subtotal,,,5,6,7,8\n") + ",Subtotal,,,6,7,8,9\n",
    "unnamed total": lambda t: insert(t, 61, "06,Isfahan,51.6,32.6,2029269,86.8,3.55,8917.7\n"),
    "blank columns": lambda t: "".join(f",{row.strip()},,\n" for row in lines(t)),
    "R row names": lambda t: t.set_axis(t.index + 1).to_csv(sep="\t", index_label=False),
    "shuffled index": lambda t: t.set_axis(t.index[::-1] * 3).to_csv(),
    "guarded zeros": lambda t: t.assign(id='="' + t["id"] + '"').to_csv(index=False),
    "point groups": lambda t: grouped(t, ".", sep=";", decimal=","),
    "space groups": lambda t: grouped(t, "\u202f", sep=";", decimal=","),
    "Swiss groups": lambda t: grouped(t, "’"),
    "currency": lambda t: t.assign(income=t["income"].map("${:,.2f}".format)),
    "units": lambda t: t.assign(density=t["density"].map("{} per km²".format)),
    "degree signs": lambda t: t.assign(lat=t["lat"].map("{}°".format)),
    "Arabic digits": lambda t: t.assign(
        density=t["density"].astype(str).str.translate(str.maketrans("0123456789.", "٠١٢٣٤٥٦٧٨٩٫"))
    ),
    "Persian slash": lambda t: t.assign(
        density=t["density"].astype(str).str.translate(str.maketrans("0123456789.", "۰۱۲۳۴۵۶۷۸۹/"))
    ),
    "WKT": lambda t: t.assign(WKT=gpd.GeoSeries.from_xy(t.pop("lon"), t.pop("lat")).to_wkt()),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(form, table, load, assert_clean):
    assert_clean(load(FORMS[form](table)))


PLACES = {
    "cp1250": "Łódź Kraków Wrocław Gdańsk Białystok Częstochowa Toruń Rzeszów Płock Elbląg",
    "cp1251": "Москва Казань Самара Пермь Воронеж Саратов Тюмень Ижевск Барнаул Иркутск",
    "cp1252": "München Köln Düsseldorf Nürnberg Lübeck Göttingen Gießen Fürth Würzburg Münster",
    "cp1253": "Αθήνα Θεσσαλονίκη Πάτρα Ηράκλειο Λάρισα Βόλος Ιωάννινα Χανιά Καβάλα Ρόδος",
    "cp1254": "İstanbul Eskişehir Diyarbakır Şanlıurfa Muğla Çanakkale Elazığ Aydın Niğde Ağrı",
    "cp1255": "ירושלים חיפה אשדוד נתניה חולון רחובות אשקלון הרצליה חדרה נצרת",
    "cp1256": "تهران اصفهان مشهد کرمانشاه گرگان زنجان همدان بوشهر سنندج چابهار",
    "cp1257": "Klaipėda Šiauliai Panevėžys Marijampolė Mažeikiai Kėdainiai Telšiai Plungė Biržai",
    "cp874": "กรุงเทพมหานคร เชียงใหม่ ขอนแก่น ภูเก็ต สงขลา นนทบุรี ชลบุรี อุดรธานี ลำปาง ระยอง",
    "cp932": "東京都 大阪府 北海道 神奈川県 さいたま市 つくば市 京都府 福岡県 愛知県 いわき市",
    "cp936": "北京市 上海市 广东省 浙江省 江苏省 山东省 河南省 湖北省 重庆市 天津市",
    "cp949": "서울특별시 부산광역시 대구광역시 인천광역시 경기도 강원도 전라남도 경상북도 제주도",
}


def test_encodings(table, load):
    def is_right(page, encoding):
        named = table.assign(name=np.resize(PLACES[page].split(), len(table)))[:20]
        return list(load(named.to_csv(index=False).encode(encoding)).names) == list(named["name"])

    assert all(is_right(page, "utf-8") and is_right(page, "utf-16") for page in PLACES)
    assert [page for page in PLACES if not is_right(page, page)] == []


@pytest.mark.parametrize("name", ["rent (£)", "€", "area m²", "°C", "2010–20", "año", "owner’s"])
def test_a_lone_sign_in_a_heading(name, load):
    """The words around the sign decide. Among few, it can pass for another code page's letter."""
    towns = ["North Yorkshire", "West Sussex", "Isle of Wight", "Southampton", "East Lothian"]
    text = f"name,income,{name}\n" + "".join(f"{x},{len(x)},{k / 4}\n" for k, x in enumerate(towns))
    assert name in load(text.encode("cp1252")).columns.index


def test_an_accent_in_the_last_row_of_a_long_file(load):
    text = "name,v\n" + "".join(f"{'Town ' * 60},{k % 7}\n" for k in range(1000)) + "Łódź,3\n"
    assert load(text, id="").names.iloc[-1] == "Łódź"


def test_utf_16_without_its_mark(table, load, assert_clean):
    assert_clean(load(table.to_csv(index=False).encode("utf-16-le")))


def test_given_encoding(table, load):
    raw = table.assign(name="Łódź").to_csv(index=False).encode("cp1250")
    assert load(raw, encoding="cp1250").names.iloc[0] == "Łódź"
    with pytest.raises(InputError, match=r"data\.encoding"):
        load(raw, encoding="utf-8")


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".shp", ".fgb", ".parquet", ".zip"])
def test_gis_formats(suffix, table, load, assert_clean, tmp_path):
    points = gpd.points_from_xy(table.pop("lon"), table.pop("lat"), crs=4326)
    frame = gpd.GeoDataFrame(table.rename(columns={"household_size": "size"}), geometry=points)
    path = tmp_path / f"a{suffix}"
    if suffix == ".parquet":
        frame.set_index("id").to_parquet(path, write_covering_bbox=True)
    elif suffix == ".zip":
        frame.to_file(tmp_path / "b.shp")
        with zipfile.ZipFile(path, "w") as archive:
            for part in tmp_path.glob("b.*"):
                archive.write(part, f"folder/{part.name}")
            archive.writestr("__MACOSX/folder/._b.shp", "")
            archive.writestr("readme.txt", "About")
    else:
        frame.to_file(path, **({"SPATIAL_INDEX": "NO"} if suffix == ".fgb" else {}))
    folder = tmp_path / "new {data} #1! داده"
    files = list(tmp_path.glob("a.*"))
    assert len(files) == (5 if suffix == ".shp" else 1)
    folder.mkdir()
    for file in files:
        file.rename(folder / file.name)
    assert_clean(load(folder / path.name))


def test_parquet_and_gzip(table, load, assert_clean, tmp_path):
    table.astype({"name": "category"}).set_axis(table.index * 2).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(table.to_csv(index=False).encode()))
    assert_clean(load(tmp_path / "a.parquet"))
    assert_clean(load(tmp_path / "a.csv.gz"))


def test_sheets(table, load, assert_clean, tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Census", 2015]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="2015", index=False, startrow=2, startcol=1)
    assert_clean(load(path))
    assert load(path).recipe.data.layer == "2015"
    with pd.ExcelWriter(path, mode="a") as book:
        table.head(40).to_excel(book, sheet_name="2020", index=False)
    with pytest.raises(InputError, match=r"several tables\. Set data\.layer"):
        load(path)
    assert len(load(path, layer=2020).X) == 40


def test_layers(squares, load, tmp_path):
    path = tmp_path / "a.gpkg"
    squares(3).to_file(path, layer="old")
    squares(4).to_file(path, layer="new")
    with pytest.raises(InputError, match='"old" and "new"'):
        load(path)
    assert len(load(path, layer="New").X) == 16


def test_members_of_an_archive(table, load, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("tables/old.csv", table.to_csv(index=False))
        archive.writestr("tables/new.csv", table.head(40).to_csv(index=False))
    with pytest.raises(InputError, match=r"a\.zip has several tables\. Set data\.layer"):
        load(path)
    data = load(path, layer="new")
    assert len(data.X) == len(load(path, layer=data.recipe.data.layer).X) == 40
    assert "The table of a.zip is taken from" in str(data.audit)


def test_workbook_keeps_shown_zeros_and_true_numbers(table, load, assert_clean, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(list(table))
    for row in table.astype({"id": int}).itertuples(index=False):
        book.active.append([*row[:5], str(row[5]).replace(".", ","), *row[6:]])
        book.active.cell(book.active.max_row, 1).number_format = "00000"
    book.save(tmp_path / "a.xlsx")
    assert_clean(load(tmp_path / "a.xlsx"))


@pytest.mark.parametrize("above", ["", "Income by year\n", "Place,Income,Income\n"])
def test_years_as_column_names(above, load):
    data = load(above + "name,2010,2020\nA,1990,2005\nB,2500,2400\nC,1700,3000\n")
    assert data.table.to_dict("list") == {"2010": [1990, 2500, 1700], "2020": [2005, 2400, 3000]}


def test_rows_of_gaps_are_data(table, load):
    table = table.astype(object)
    table.iloc[0, 2:] = None
    table.iloc[[30, -1], 1:] = None
    assert list(load(table).left_out.index) == ["06000", "06210", "06413"]


def test_a_row_that_lost_a_cell_is_not_clustered_on_slipped_values(table, load):
    text = table.assign(year=2015).to_csv(index=False)
    data = load(text.replace(",19490,", ",", 1))
    assert list(data.left_out.index) == ["06000"] and data.table["density"].max() < 2015
    # Blanks that are omitted as a habit, or from a column of remarks, move nothing.
    sparse = table.assign(visits=[None, 3, 40] * 20).to_csv(index=False, lineterminator="\n")
    assert load(sparse.replace(",\n", "\n"), features=["income"]).left_out.empty
    remarks = table.assign(remark=["", *["checked"] * 59]).to_csv(index=False, lineterminator="\n")
    assert load(remarks.replace(",\n", "\n")).left_out.empty


def test_gaps_between_spaces_cannot_be_placed(table, load):
    text = table.drop(columns="name").assign(visits=[None, 3, 40] * 20).to_csv(index=False, sep=" ")
    with pytest.raises(InputError, match="19 more have too few cells"):
        load(text.replace(" \n", "\n"), features=["income"])


def test_ambiguous_marks_are_refused_until_settled(load):
    text = "id;homes;cars\na;1.250;3\nb;950;9\nc;2.300;4\n"
    with pytest.raises(InputError, match=r'row 2 .*"1\.250".*\n.*decimal'):
        load(text)
    assert list(load(text, decimal=",").table["homes"]) == [1250, 950, 2300]
    assert list(load(text, decimal=".").table["homes"]) == [1.25, 950, 2.3]
    assert list(load(text.replace(";9\n", ";9,5\n")).table["homes"]) == [1250, 950, 2300]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("19490", "19,490", "row 2 has 9 cells"),
        ("Block 7,", '"Block 7,', "row 8: a quotation mark"),
        (",4.51,211", ',"4,51",211', '"4,51" in column "household_size"'),
        (",78.0,4.51", ",78%,4.51", '"78%" in column "literacy"'),
        ("19490", "<5", '"<5" in column "income"'),
        ("32.638,", "32.638 S,", '"32.638 S" in column "lat"'),
        ("id,name,lon,lat,income,literacy,household_size,density\n", "", "no row of column names"),
    ],
)
def test_damage_is_named(old, new, message, inputs, load):
    with pytest.raises(InputError, match=message):
        load((inputs / "clean.csv").read_text().replace(old, new, 1))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "gpkg", "shp", "json", "zip", "pdf"])
@pytest.mark.parametrize("content", [b"", np.random.default_rng(0).bytes(500)], ids=["0", "500"])
def test_broken_files(suffix, content, load, tmp_path):
    (path := tmp_path / f"broken.{suffix}").write_bytes(content)
    with pytest.raises(InputError, match="broken"):
        load(path)


def test_a_file_cannot_point_to_another(inputs, load, tmp_path):
    source = f"<SrcDataSource>{inputs / 'clean.csv'}</SrcDataSource>"
    text = f'<OGRVRTDataSource><OGRVRTLayer name="clean">{source}</OGRVRTLayer></OGRVRTDataSource>'
    for name in ("a.geojson", "a.gpkg"):
        (tmp_path / name).write_text(text)
        with pytest.raises(InputError, match=name):
            load(tmp_path / name)


@pytest.mark.parametrize(("kind", "key"), [("link", "href"), ("URL", "url")])
def test_a_crs_given_as_a_link_is_not_fetched(kind, key, squares, load, tmp_path):
    content = json.loads(squares().to_json())
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/crs"
        content["crs"] = {"type": kind, "properties": {key: address}}
        (path := tmp_path / "a.geojson").write_text(text := json.dumps(content))
        pyogrio.set_gdal_config_options({"GDAL_HTTP_TIMEOUT": 2})  # To fail, and not to hang.
        assert load(path).geometry.crs is None
        assert select.select([server], [], [], 0)[0] == []
    assert path.read_text() == text


def test_limits(table, load, tmp_path, monkeypatch):
    assert sheet.MAX_CELLS >= 2 * 100_000_000
    table.to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(sheet, "MAX_CELLS", 400)
    monkeypatch.setattr(formats, "LARGE", 100)
    for source in (table, tmp_path / "a.parquet"):
        with pytest.raises(InputError, match="over the limit of 400 cells"):
            load(source)
    assert load(tmp_path / "a.parquet", features=["Income"]).coords.shape == (60, 2)


@pytest.mark.parametrize("text", ["my value\n1500,5\n2\n7,25\n", "v\n1 500.5\n2\n7.25\n"])
def test_a_single_column(text, load):
    assert list(load(text).table.iloc[:, 0]) == [1500.5, 2, 7.25]


def test_a_lone_name_is_a_row_not_a_note(load):
    rows = "".join(f"Old {i},{'' if i in (0, 4, 19) else i * i}\n" for i in range(20))
    data = load(f"id,v\n{rows}Figures are for the middle of the year\n")
    assert list(data.left_out.index) == ["Old 0", "Old 4", "Old 19"]


def test_grouped_headings_from_pandas(table, load, assert_clean, tmp_path):
    groups = [["Place"] * 3 + ["A", "A", "B", "B"], ["name", "lon", "lat", "m", "f", "m", "f"]]
    frame = table.set_index("id").set_axis(pd.MultiIndex.from_arrays(groups), axis=1)
    frame.to_excel(tmp_path / "a.xlsx")
    assert_clean(data := load(tmp_path / "a.xlsx"))
    assert list(data.table) == ["A m", "A f", "B m", "B f"]


def test_mostly_suppressed_counts_are_not_dropped_as_text(table, load):
    with pytest.raises(InputError, match='"<5" in column "cases"'):
        load(table.assign(cases=["<5", "<5", 12] * 20))


def test_a_total_does_not_hide_a_missing_code(inputs, load):
    text = (inputs / "missing_codes.csv").read_text() + "Total,,,,-664654522,,,-1439.3\n"
    assert load(text).left_out["06021"] == 'no value in "income"'
