import geopandas as gpd
import ipyleaflet
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

import nglab
from nglab.plotting.style import NO_DATA, cluster_colors
from nglab.study import Result, Skipped
from nglab.widgets import cluster_map
from nglab.widgets.map.mercator import MercatorShapes, to_degrees, to_plane
from nglab.widgets.map.raster import Raster, Window
from tests.widgets.probes import INPUTS, click_point, color_at, html_of, look_at, picture, settled


@pytest.fixture(scope="module")
def dutch():
    return nglab.open_study("netherlands", n_clusters=5).fit("ng")


@pytest.fixture(scope="module")
def dutch_places(dutch):
    return MercatorShapes(dutch.data)


def load_shapes(shapes):
    values = np.random.default_rng(0).normal(size=(len(shapes), 2))
    columns = {"id": [f"p{i}" for i in range(len(shapes))], "a": values[:, 0], "b": values[:, 1]}
    gpd.GeoDataFrame(columns, geometry=shapes, crs=4326).to_parquet("shapes.parquet")
    return nglab.load("shapes.parquet")


def inside(places, row):
    return shapely.get_coordinates(shapely.point_on_surface(places.geometries[row]))[0]


@given(st.floats(-180, 180), st.floats(-85, 85))
def test_the_plane_is_web_mercator(lon, lat):
    x, y = Transformer.from_crs(4326, 3857, always_xy=True).transform(lon, lat)
    expected = 128 + np.array([x, -y]) * 128 / (np.pi * 6_378_137)
    assert to_plane([[lon, lat]])[0] == pytest.approx(expected)
    assert to_degrees([expected])[0] == pytest.approx([lon, lat], abs=1e-9)


@given(row=st.integers(0, 3_000), zoom=st.floats(10, 20), corner=st.booleans())
def test_each_pixel_holds_the_row_that_shapely_finds(dutch_places, row, zoom, corner):
    places = dutch_places
    center = shapely.get_coordinates(places.geometries[row])[0] if corner else inside(places, row)
    window = Window.over(center + np.array([[-25, -15], [25, 15]]) / 2**zoom, zoom)
    rows = Raster(places, window, np.ones(len(places.sizes), bool)).cells.ravel() // 2 - 1
    y, x = np.indices((window.height, window.width)).reshape(2, -1) + 0.5
    points = shapely.points((x + window.left) / window.scale, (y + window.top) / window.scale)
    covered = shapely.STRtree(points).query(places.geometries, "contains")[1]
    assert (rows[covered] >= 0).all()
    drawn = (rows >= 0) & (places.sizes[rows] * 2**zoom >= 1.5)
    assert shapely.intersects(places.geometries[rows[drawn]], points[drawn]).all()


def test_holes_parts_overlaps_and_specks():
    box = shapely.box
    ring = box(0, 0, 3, 3).difference(box(1, 1, 2, 2))
    parts = shapely.MultiPolygon([box(4, 0, 5, 1), box(4, 2, 5, 3)])
    shapes = [ring, parts, box(7, 1, 8, 2), box(6, 0, 9, 3), box(10, 1, 10.0001, 1.0001)]
    canvas = cluster_map(load_shapes(shapes)).canvas
    spots = {(0.5, 0.5): 0, (1.5, 1.5): None, (4.5, 0.5): 1, (4.5, 1.5): None, (4.5, 2.5): 1}
    spots |= {(7.5, 1.5): 2, (6.5, 1.5): 3, (10, 1): 4, (50, 50): None}
    assert {(lon, lat): canvas.row_at(lat, lon) for lon, lat in spots} == spots


def test_rows_have_their_clusters_colors_and_a_click_tells_their_values(dutch):
    widget, data = cluster_map(dutch), dutch.data
    canvas, colors = widget.canvas, cluster_colors(dutch.colors)
    for row in (0, 1_000, 2_000):
        place = data.ids.get_loc(data.table.index[row])
        look_at(widget, point := inside(canvas.shapes, place), 14)
        assert color_at(canvas, point) == colors[dutch.labels[row]] + "ff"
        click_point(canvas, point)
        card = settled(widget).panes[0].caption.value
        assert data.names.iloc[place] in card and f"cluster {dutch.labels[row]}" in card
        assert f"<bdi>{data.table['dwelling_value'].iloc[row]:,.0f}</bdi></td>" in card
    assert "Statistics Netherlands" in html_of(widget)


def test_a_left_out_row_is_grey_and_says_why(dutch):
    widget, (key, reason) = cluster_map(dutch), next(iter(dutch.data.left_out.items()))
    point = inside(widget.canvas.shapes, dutch.data.ids.get_loc(key))
    look_at(widget, point, 14)
    assert color_at(widget.canvas, point) == NO_DATA + "ff"
    click_point(widget.canvas, point)
    assert "left out" in settled(widget).panes[0].caption.value
    assert reason.split('"')[0] in widget.panes[0].caption.value


def test_a_selected_cluster_alone_stays_opaque(dutch):
    widget = cluster_map(dutch)
    widget.panes[0].clusters.children[2].click()
    cells = settled(widget).canvas.raster.cells
    members = dutch.data.ids.get_indexer(dutch.data.table.index[dutch.labels == 2])
    opaque = picture(widget.canvas.overlay.url)[..., 3] == 255
    assert np.array_equal(opaque, np.isin(cells // 2 - 1, members))
    widget.panes[0].clusters.children[2].click()
    assert np.array_equal(picture(settled(widget).canvas.overlay.url)[..., 3] == 255, cells > 0)


@pytest.fixture(scope="module")
def crowd():
    """20,000 synthetic points in one blob. The first 43, which others cover, are cluster 1."""
    x, y, a, b = np.random.default_rng(0).normal(size=(4, 20_000))
    data = nglab.load(pd.DataFrame({"lon": 5 + x / 50, "lat": 52 + y / 50, "a": a, "b": b}))
    return Result("own", "Own", data, (np.arange(20_000) < 43).astype(int))


def test_lit_dots_lie_above_faded_ones_also_after_a_zoom(crowd):
    widget = cluster_map(crowd)
    canvas, color = widget.canvas, cluster_colors(crowd.colors)[1] + "ff"
    assert sum(color_at(canvas, point) == color for point in canvas.shapes.centers[:43]) < 30
    widget.panes[0].clusters.children[1].click()
    settled(widget)
    assert {color_at(canvas, point) for point in canvas.shapes.centers[:43]} == {color}
    look_at(widget, canvas.shapes.bounds.mean(axis=0), canvas.map.zoom - 1)
    assert {color_at(canvas, point) for point in canvas.shapes.centers[:43]} == {color}
    assert canvas.row_at(*to_degrees(canvas.shapes.centers[:1])[0, ::-1]) < 43


def test_a_lit_speck_lies_above_the_polygon_around_it():
    shapes = [shapely.box(0, 0, 3, 3), shapely.box(4, 0, 5, 1), shapely.box(1, 1, 1.0001, 1.0001)]
    widget = cluster_map(Result("own", "Own", load_shapes(shapes), np.array([0, 0, 1])))
    widget.panes[0].clusters.children[1].click()
    assert color_at(settled(widget).canvas, widget.canvas.shapes.centers[2]).endswith("ff")
    assert ": 1 row." in widget.panes[0].caption.value


@pytest.mark.parametrize(("pixels", "found"), [(3, True), (6, True), (9, False), (900, False)])
def test_a_click_near_a_dot_finds_it(crowd, pixels, found):
    canvas = cluster_map(crowd).canvas
    top = canvas.shapes.centers[:, 1].argmin()
    lon, lat = to_degrees([canvas.shapes.centers[top] - [0, pixels / 2**canvas.map.zoom]])[0]
    assert canvas.row_at(lat, lon) == (top if found else None)


def test_every_coloring_differs(dutch):
    widget, urls = cluster_map(dutch), set()
    for _, value in widget.color_by.options:
        widget.color_by.value = value
        urls.add(settled(widget).canvas.overlay.url)
    assert len(urls) == 1 + 3 + dutch.data.X.shape[1]


def test_a_distance_comes_with_its_services():
    widget = cluster_map(nglab.load("city"))
    hospital = widget.canvas.shapes.services["hospital"][0]
    assert color_at(widget.canvas, hospital) != "#ffffffff"
    widget.color_by.value = ("feature", "hospital")
    assert color_at(settled(widget).canvas, hospital) == "#ffffffff"
    widget.services.label = "None"
    assert color_at(settled(widget).canvas, hospital) != "#ffffffff"
    widget.services.label = "Automatic"
    assert color_at(settled(widget).canvas, hospital) == "#ffffffff"
    assert widget.services.index == 0


@pytest.mark.parametrize("name", ["clean", "antimeridian", "meters_no_crs", "null_island"])
def test_a_town_of_points_fills_the_map(name):
    data = nglab.load(INPUTS / f"{name}.csv")
    canvas = cluster_map(data).canvas
    assert canvas.map.zoom > 10
    seen = np.unique(canvas.raster.cells[canvas.raster.cells > 0] // 2 - 1)
    assert list(data.ids[seen]) == list(data.table.index)
    # North is up and east is right.
    on_map = canvas.shapes.centers[seen] * [1, -1]
    assert np.diag(np.corrcoef(on_map.T, data.coords.T), 2).min() > 0.999


def test_polygons_cut_at_the_antimeridian_stay_side_by_side():
    halves = shapely.MultiPolygon([shapely.box(179.9, 0, 180, 1), shapely.box(-180, 0, -179.9, 1)])
    shapes = [shapely.box(179, 0, 179.9, 1), halves, shapely.box(-179.9, 0, -179, 1)]
    canvas = cluster_map(load_shapes(shapes)).canvas
    assert [canvas.row_at(0.5, lon) for lon in (179.5, 179.95, 180.05, 180.5)] == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("name", "basemap", "variable", "count"),
    [
        ("clean", True, "", 1),
        ("clean", False, "", 0),
        ("clean", True, "0", 0),
        ("clean", "http://127.0.0.1/{z}/{x}/{y}.png", "0", 0),
        ("meters_no_crs", True, "", 0),
    ],
)
def test_base_tiles(name, basemap, variable, count, monkeypatch):
    monkeypatch.setenv("NGLAB_BASEMAP", variable)
    layers = cluster_map(nglab.load(INPUTS / f"{name}.csv"), basemap).canvas.map.layers
    assert sum(isinstance(layer, ipyleaflet.TileLayer) for layer in layers) == count


@pytest.mark.parametrize(
    ("basemap", "url", "credit"),
    [
        (ipyleaflet.basemaps.CartoDB.Positron, "cartocdn.com/light_all/{z}", "CARTO</a>"),
        ({"url": "/own/{z}/{x}/{y}", "attribution": "© A <B>"}, "/own/{z}", "© A &lt;B&gt;"),
    ],
)
@pytest.mark.filterwarnings("ignore:CartoDB tiles now require an API key")
def test_the_tiles_asked_for_come_with_their_credit(basemap, url, credit, monkeypatch):
    monkeypatch.delenv("NGLAB_BASEMAP")
    tiles = cluster_map(nglab.load(INPUTS / "clean.csv"), basemap).canvas.map.layers[0]
    assert url in tiles.url and credit in tiles.attribution


@pytest.mark.parametrize("basemap", ["CartoDB.Positron", ipyleaflet.basemaps.CartoDB, 3])
def test_what_is_no_basemap_is_refused(basemap, monkeypatch):
    monkeypatch.delenv("NGLAB_BASEMAP")
    with pytest.raises(nglab.InputError, match="basemap must be"):
        cluster_map(nglab.load(INPUTS / "clean.csv"), basemap)


def test_a_frame_is_mapped_like_its_file():
    from_frame = cluster_map(pd.read_csv(INPUTS / "clean.csv"))
    from_file = cluster_map(nglab.load(INPUTS / "clean.csv"))
    assert from_frame.canvas.overlay.url == from_file.canvas.overlay.url


def test_one_place_for_all_rows():
    table = pd.read_csv(INPUTS / "clean.csv").assign(lon=5.0, lat=52.0)
    table.to_csv("here.csv", index=False)
    assert cluster_map(nglab.load("here.csv")).canvas.row_at(52, 5) is not None


def test_without_a_map_the_widget_says_why():
    assert "no locations" in html_of(cluster_map(nglab.load(INPUTS / "no_coordinates.csv")))
    assert "CNG was skipped: just so" in html_of(cluster_map(Skipped("cng", "CNG", "just so")))
    with pytest.raises(nglab.InputError, match="needs a Result, a Dataset or a DataFrame"):
        cluster_map("city")


def test_recoloring_london_sends_under_300_kb_at_any_zoom(extra_data):
    widget = cluster_map(nglab.load(extra_data / "london" / "study.toml"))
    sizes = []
    for zoom in np.arange(10, 15, 0.25):
        look_at(widget, widget.canvas.shapes.bounds.mean(axis=0), zoom, (750, 520))
        for feature in ("household_size", "employed_share", "bus_stop"):
            widget.color_by.value = ("feature", feature)
            sizes.append(len(settled(widget).canvas.overlay.url))
    assert max(sizes) < 295_000
