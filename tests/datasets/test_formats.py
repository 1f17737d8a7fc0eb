"""Formats that GDAL and pandas read, the settings that override the reader, and their limits."""

import gzip
import json
import select
import shutil
import socket
import tracemalloc
from functools import partial

import geopandas as gpd
import pyogrio
import pytest

from nglab.datasets.read import snapshot
from nglab.errors import InputError
from nglab.runs.geopackage import write_geopackage
from nglab.study import label_table, open_study
from nglab.study.files import write_whole


@pytest.fixture
def points(table):
    shapes = gpd.points_from_xy(table.pop("lon"), table.pop("lat"), crs=4326)
    table = table.rename(columns={"household_size": "size", "id": "code"}).astype({"income": float})
    return gpd.GeoDataFrame(table, geometry=shapes)


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("suffix", [".gdb", ".kml", ".gml", ".tab", ".mif", ".geojsonl"])
def test_more_gis_formats(suffix, zipped, points, load, clean, tmp_path):
    if suffix == ".kml" and "LIBKML" not in pyogrio.list_drivers():
        pytest.skip("this GDAL lacks the driver that reads KML's fields")
    (folder := tmp_path / "data").mkdir()
    drivers = {".gdb": "OpenFileGDB", ".kml": "LIBKML"}
    points.to_file(path := folder / f"a{suffix}", driver=drivers.get(suffix))
    if zipped:
        path = tmp_path / shutil.make_archive(tmp_path / "a", "zip", folder)
    data = load(path)
    assert list(data.ids) == list(clean.ids)
    assert data.table.to_numpy() == pytest.approx(clean.table.to_numpy())
    assert data.coords == pytest.approx(clean.coords, abs=0.2)  # MapInfo rounds to a grid.
    assert pyogrio.get_gdal_config_option("GML_FIELDTYPES") is None


def test_tables_without_shapes(table, load, assert_clean, tmp_path):
    table.to_stata(tmp_path / "a.dta", write_index=False)
    table.to_json(tmp_path / "a.json", orient="records")
    table.to_json(tmp_path / "a.json.gz", orient="records")
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    table.to_csv(tmp_path / "a.tab", sep="\t", index=False)
    pyogrio.write_dataframe(table.rename(columns={"household_size": "size"}), tmp_path / "a.dbf")
    for suffix in ("dta", "json", "json.gz", "jsonl", "tab", "dbf"):
        assert_clean(load(tmp_path / f"a.{suffix}"))


@pytest.mark.filterwarnings("error")
def test_json_stays_as_written(load, tmp_path):
    rows = [{"id": f"0{k}", "wait_time": 1.7e9 + k * k, "v": 0.1 * k} for k in range(5)]
    (tmp_path / "a.json").write_text(json.dumps(rows), "utf-8-sig")
    (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, rows)), "utf-8-sig")
    for name in ("a.json", "a.jsonl"):
        table = load(tmp_path / name, features=["wait_time", "v"]).table
        assert table.reset_index().to_dict("records") == rows


def test_a_formats_own_ids(points, load, tmp_path):
    keyed = points.assign(gemnr=range(7000, 7180, 3))
    keyed.to_file(path := tmp_path / "a.gpkg", layer_options={"FID": "gemnr"})
    assert list(load(path).ids[:2]) == ["7000", "7003"] and len(load(path).features) == 4

    def ids(numbers, frame):
        content = json.loads(frame.to_json())
        for feature, number in zip(content["features"], numbers, strict=True):
            feature["id"] = number
        (path := tmp_path / "a.geojson").write_text(json.dumps(content))
        return list(load(path).ids[:2])

    assert ids(range(60), points.drop(columns="code")) == ["0", "1"]
    assert ids(range(60), points) == ["06000", "06007"]
    assert ids([5] * 60, points.drop(columns="code")) == ["1", "2"]


def test_gdal_follows_no_pointer(points, inputs, load, tmp_path):
    source = f"<SrcDataSource>{inputs / 'clean.csv'}</SrcDataSource>"
    view = f'<OGRVRTDataSource><OGRVRTLayer name="clean">{source}</OGRVRTLayer></OGRVRTDataSource>'
    for suffix in (".kml", ".gml", ".dbf", ".mif", ".jsonl", ".gdb"):
        (path := tmp_path / f"v{suffix}").write_text(f"<!-- <kml opengis.net/gml -->{view}")
        with pytest.raises(InputError, match=path.name):
            load(path)
    points.to_file(tmp_path / "a.tab")
    (tmp_path / "a.tab").write_text('!Table\n!Version 100\nOpen Table "../other" Hide\n')
    with pytest.raises(InputError, match="points to other files"):
        load(tmp_path / "a.tab")


def test_gml_from_a_web_service_fetches_no_schema(points, load, tmp_path):
    points.to_file(path := tmp_path / "a.gml")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/?SERVICE=WFS&amp;VERSION=1.1.0"
        address += "&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=ogr:a"
        text = path.read_text().replace("a.xsd", address)
        path.write_text(text.replace("ogr:FeatureCollection", "wfs:FeatureCollection"))
        pyogrio.set_gdal_config_options({"GDAL_HTTP_TIMEOUT": 2})  # To fail, and not to hang.
        assert len(load(path).X) == 60
        assert select.select([server], [], [], 0)[0] == []


def test_settings_override_the_reader(table, load, assert_clean):
    assert_clean(load(table.to_csv(index=False, sep="~"), separator="~"))
    text = "made,1,2,3,4,5,6,7\n" + table.to_csv(index=False)
    assert_clean(load(text, header_row=2))
    bare = load(table.to_csv(index=False, header=False), header_row=0, x="column 3", y="column 4")
    assert_clean(bare)
    with pytest.raises(InputError, match="empty in row 99"):
        load(text, header_row=99)
    text = "v\n1\n2\n<5\n6\n99\n0\n"
    assert list(load(text + "3\n" * 9, missing_values=["<5"]).table["v"][:4]) == [1, 2, 6, 99]
    assert list(load(text + "3\n" * 9, missing_values=["<5", 0]).left_out.index) == ["3", "6"]


def test_a_gzip_beyond_the_limit_is_not_unpacked_into_memory(load, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_BYTES", 50_000_000)
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 250_000) * 51)
    tracemalloc.start()
    with pytest.raises(InputError, match="the limit"):
        load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000


def test_a_failed_write_names_its_file(tmp_path):
    with pytest.raises(OSError, match=r"absent.study\.toml"):
        write_whole(tmp_path / "absent" / "study.toml", b"")


def test_a_geopackage_that_lost_its_index_is_not_kept(inputs, tmp_path, monkeypatch):
    """On a full disk, GDAL leaves the index out and reports nothing."""
    write = pyogrio.write_dataframe
    monkeypatch.setattr(pyogrio, "write_dataframe", partial(write, SPATIAL_INDEX="NO"))
    study = open_study(inputs / "clean.csv", n_clusters=3, changes={"methods": ["kmeans"]})
    with pytest.raises(OSError, match=r"Cannot write a\.gpkg"):
        write_geopackage(study, label_table(study.data, study.fit_all()), tmp_path / "a.gpkg")
    assert not list(tmp_path.iterdir())
