import struct

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod, Transformer, network
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay
from scipy.spatial.distance import pdist

from nglab.algorithms import delaunay
from nglab.datasets import offline
from nglab.datasets.geometry.neighbors import touching
from nglab.errors import InputError

GEOD = Geod(ellps="WGS84")
AREA = {"derived": {"size": "area_km2 * people"}}


def points(lon, lat):
    return pd.DataFrame({"lon": lon, "lat": lat, "v": np.random.default_rng(0).random(len(lon))})


def queen(side):
    cells = np.column_stack(np.divmod(np.arange(side * side), side))
    return np.abs(cells[:, None] - cells).max(axis=2) == 1


CRSS = st.sampled_from([4326, 3857, 32640, 3035, "+proj=utm +zone=39 +datum=WGS84 +units=us-ft"])


@settings(max_examples=10)
@given(CRSS, CRSS)
def test_the_crs_of_a_file_does_not_matter(load, squares, tmp_path_factory, ours, theirs):
    def run(crs, services_crs):
        path = tmp_path_factory.mktemp("services") / "s.parquet"
        squares().iloc[[3, 11]].to_crs(services_crs).to_parquet(path)
        return load(squares().to_crs(crs), AREA | {"services": {"path": path}})

    data, expected = run(ours, theirs), run(32639, 32639)
    np.testing.assert_allclose(data.X, expected.X, atol=1e-4)
    np.testing.assert_allclose(data.coords, expected.coords, atol=0.01)
    np.testing.assert_array_equal(data.adjacency.toarray(), queen(5))


@given(st.floats(-180, 180), st.floats(-90, 90))
def test_distances_are_within_a_percent_over_2000_km(load, lon, lat):
    rng = np.random.default_rng(0)
    # Most rows crowd into one corner of a square.
    azimuth = np.r_[45, 135, 225, 315, rng.uniform(0, 360, 10), rng.uniform(44, 46, 40)]
    reach = np.r_[[1.41e6] * 4, rng.uniform(0, 1e6, 10), rng.uniform(1.3e6, 1.4e6, 40)]
    x, y, _ = GEOD.fwd(np.full(54, lon), np.full(54, lat), azimuth, reach)
    data = load(points(x, y))
    i, j = np.triu_indices(54, 1)
    np.testing.assert_allclose(pdist(data.coords), GEOD.inv(x[i], y[i], x[j], y[j])[2], rtol=0.01)
    assert "distortion" not in str(data.audit)


@pytest.mark.parametrize("span", [50, 179])
def test_services_stay_geodesic_across_continents(span, load, tmp_path):
    rng = np.random.default_rng(1)
    x, y = rng.uniform(-span, span, 50), rng.uniform(-60, 70, 50)
    points(x[:5], y[:5]).assign(type=list("aAbcc")).to_csv(tmp_path / "s.csv")
    services = {"path": tmp_path / "s.csv", "nearest": {"near": ["a", "b"]}}
    data = load(points(x[5:], y[5:]), {"services": services})
    expected = [GEOD.inv(x[5:], y[5:], [x[k]] * 45, [y[k]] * 45)[2] for k in range(3)]
    np.testing.assert_allclose(data.table["near"], np.min(expected, axis=0), rtol=1e-6)
    assert data.titles["near"] == "near (m)" and list(data.services["kind"]) == list("aAb")
    assert "distortion" in str(data.audit)


def test_services_without_a_crs_share_that_of_the_blocks(load, squares, tmp_path):
    path = tmp_path / "s.csv"
    path.write_text("kind,x,y\nclinic,560050,3610450\nclinic,,\n")
    for town in (squares(), squares().set_crs(None, allow_override=True)):
        data = load(town, {"services": {"path": path}})
        assert data.table["clinic"].iloc[0] == pytest.approx(400, rel=1e-3)
    with pytest.raises(InputError, match='Did you mean "clinic"'):
        load(squares(), {"services": {"path": path, "nearest": {"a": ["clinics"]}}})
    path.write_text("kind,lon,lat\nclinic,32.6,51.6\n")
    with pytest.raises(InputError, match="swapped"):
        load(squares(), {"services": {"path": path}})


@pytest.mark.parametrize("crs", [32639, None])
def test_parks_and_roads_count_by_their_nearest_spot(crs, load, squares, tmp_path):
    park = shapely.box(560_000, 3_609_000, 560_200, 3_611_000)  # The two western columns of blocks.
    road = shapely.LineString([(550_000, 3_610_000), (590_000, 3_610_000)])
    services = gpd.GeoDataFrame({"kind": ["park", "road"]}, geometry=[park, road], crs=crs)
    services.to_parquet(path := tmp_path / "s.parquet")
    data = load(squares().set_crs(crs, allow_override=True), {"services": {"path": path}})
    np.testing.assert_allclose(data.table["park"][:5], [0, 0, 50, 150, 250], atol=0.5)
    np.testing.assert_allclose(data.table["road"][::5], [50, 150, 250, 350, 450], atol=0.5)


def test_shapes_as_they_come(load, squares):
    town = squares().set_crs(None, allow_override=True)
    x, y = 561_000, 3_611_000
    town.loc[:4, "geometry"] = [
        shapely.Polygon([(x, y), (x + 100, y + 100), (x + 100, y), (x, y + 100)]),
        shapely.box(x, y - 500, x + 100, y - 400) - shapely.box(x + 9, y - 490, x + 59, y - 440),
        shapely.force_3d(shapely.box(0, 0, 10, 10) | shapely.box(20, 0, 30, 10), 7),
        shapely.Polygon(),
        None,
    ]
    data = load(town, features=["area_km2"])
    np.testing.assert_allclose(data.table["area_km2"][:4] * 1e6, [5000, 7500, 200, 10_000])
    assert list(data.left_out) == ["no usable location"] * 2
    assert data.coords[2].tolist() == [15, 5]
    assert "Repaired 1 invalid shape" in str(data.audit)
    assert 'No neighbor was found for 3 rows: "00000", "00007" and "00014"' in str(data.audit)


def test_polygons_across_the_antimeridian(load):
    west, east = shapely.box(179.99, 60, 180, 60.01), shapely.box(-180, 60, -179.99, 60.01)
    shapes = [
        shapely.box(179.97, 60, 179.99, 60.01),
        west | east,
        shapely.box(-179.99, 60, -179.97, 60.01),
    ]
    data = load(gpd.GeoDataFrame({"people": [1, 5, 2]}, geometry=shapes, crs=4326), AREA)
    true = abs(GEOD.geometry_area_perimeter(shapes[0])[0])
    np.testing.assert_allclose(data.geometry.area, true, rtol=1e-3)
    assert data.adjacency.sum(axis=0).tolist() == [1, 2, 1]


def test_degrees_without_a_crs_are_not_distances(load, table, clean, squares):
    np.testing.assert_array_equal(
        load(table.rename(columns={"lon": "x", "lat": "y"})).coords, clean.coords
    )
    town = squares().to_crs(4326).set_crs(None, allow_override=True)
    np.testing.assert_allclose(load(town).coords, load(squares()).coords, atol=0.01)
    grid = pd.DataFrame({"x": [0, 1, 0, 1], "y": [0, 0, 1, 1], "v": [3, 1, 4, 1]})
    assert load(grid).coords.tolist() == [[0, 0], [1, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("box", "crs"),
    [
        ((0, 0, 50, 40), "none"),
        ((0.5, 1, 21, 9), "none"),
        ((-3, -3, 3, 3), "none"),
        ((6, 10, 11, 14), "none"),
        ((-84, 34, -75, 37), "EPSG:4326"),
        ((44, 25, 63, 40), "EPSG:4326"),
        ((3, 51, 7, 53), "EPSG:4326"),
        ((-17, -34, 50, 37), "EPSG:4326"),
        ((25, 22, 36, 31), None),
        ((33, 3.5, 48, 14.8), None),
    ],
)
def test_degrees_or_a_drawing(box, crs, load):
    corners = np.reshape(box, (2, 2)) + 0.01
    x, y = np.r_[corners, np.random.default_rng(2).uniform(*corners, (10, 2))].T
    table = points(x, y).rename(columns={"lon": "x", "lat": "y"})
    if crs:
        assert load(table).recipe.data.crs == crs
    else:
        with pytest.raises(InputError, match="degrees or in a drawing's own units"):
            load(table)
        np.testing.assert_allclose(load(table, crs="none").coords[:, 0], x)


def test_a_corner_of_a_drawing_is_still_a_drawing(load):
    x, y = np.random.default_rng(5).uniform(0, 80, (2, 300))
    table = points(x, y).rename(columns={"lon": "x", "lat": "y"})
    assert load(table, where="x > 60 and y > 60").recipe.data.crs == "none"


def test_mistyped_locations_in_a_whole_country(load):
    rng = np.random.default_rng(0)
    remote, mistyped = [(-149.9, 61.2), (144.8, 13.4)], [(87.7, 41.8), (41.8, -87.7)]
    lonlat = np.vstack([remote, mistyped, rng.uniform((-124, 26), (-70, 48), (60, 2))])
    assert list(load(points(*lonlat.T)).left_out.index) == ["3", "4"]
    assert load(points(*np.vstack([(116.4, 39.9), lonlat[4:14]]).T)).left_out.empty


def test_a_park_on_the_far_side_of_the_earth_is_far(load, tmp_path):
    parks = [shapely.box(-3.71, 40.39, -3.69, 40.41), shapely.box(175, -41, 177, -39)]
    gpd.GeoDataFrame(geometry=parks, crs=4326).to_parquet(path := tmp_path / "s.parquet")
    data = load(points([-3.7, -3.7, -3.6], [40.4, 40.5, 40.3]), {"services": {"path": path}})
    expected = [0, GEOD.inv(-3.7, 40.5, -3.7, 40.41)[2], GEOD.inv(-3.6, 40.3, -3.69, 40.39)[2]]
    np.testing.assert_allclose(data.table["service"], expected, atol=1)


def test_a_mistyped_location_is_left_out_and_a_remote_one_is_not(load, table):
    table.loc[3, ["lon", "lat"]] = table.loc[3, ["lat", "lon"]].to_numpy()
    table.loc[4, "lon"] *= -1
    table.loc[5, "lat"] *= -1
    table.loc[6, ["lon", "lat"]] = [-68.27, 12.15]
    data = load(table)
    assert data.left_out.to_dict() == dict.fromkeys(table["id"][3:6], "no usable location")
    assert "wrongly signed in row 5, 6 and 7" in str(data.audit)


def test_bad_coordinates(load, table):
    with pytest.raises(InputError, match=r"not degrees, set data\.crs"):
        load(table.assign(lon=table["lon"] * 1e4, lat=table["lat"] * 1e5))
    with pytest.raises(InputError, match="not a known coordinate system"):
        load(table, crs="EPSG:0")
    with pytest.raises(InputError, match='60 of 60 rows have no usable location in "lon"'):
        load(table.assign(lon=0, lat=0))
    assert load(table, x="", y="").coords is None
    table.loc[0, "lat"], table.loc[1, "lon"] = 326.38, -9999
    assert list(load(table).left_out) == ["no usable location"] * 2


@given(st.integers(0, 1000))
def test_slivers_and_overlaps_do_not_part_neighbors(squares, seed):
    rng = np.random.default_rng(seed)
    shapes = shapely.buffer(
        squares().geometry.to_numpy(), rng.uniform(-0.5, 0.5, 25), join_style="mitre"
    )
    found = touching(shapes).toarray()
    rook = np.abs(np.subtract.outer(*[np.arange(25)] * 2))
    assert found[queen(5) & np.isin(rook, [1, 5])].all()
    assert not found[~queen(5)].any()


@given(st.integers(0, 1000))
def test_a_clean_coverage_gives_exact_contiguity(seed):
    seeds = shapely.multipoints(np.random.default_rng(seed).random((150, 2)))
    cells = shapely.get_parts(shapely.voronoi_polygons(seeds)) & shapely.box(0, 0, 1, 1)
    expected = shapely.intersects(cells[:, None].copy(), cells) & ~np.eye(150, dtype=bool)
    np.testing.assert_array_equal(touching(cells).toarray(), expected)


def test_blocks_parted_by_streets_still_have_neighbors(load, squares):
    data = load(squares().set_geometry(squares().buffer(-8)))
    assert connected_components(data.adjacency)[0] == 1
    assert "Hardly any shapes touch" in str(data.audit)


def test_delaunay_equals_scipy_in_general_position():
    xy = np.random.default_rng(0).random((100, 2))
    start, others = Delaunay(xy).vertex_neighbor_vertices
    graph = delaunay(xy)
    for i in range(100):
        assert set(graph[[i]].indices) == set(others[start[i] : start[i + 1]])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2), st.booleans())
def test_delaunay_joins_duplicate_collinear_and_few_points(cells, on_a_line):
    graph = delaunay(np.array(cells, float) @ ([[1, 2], [0, 0]] if on_a_line else np.eye(2)) + 5e6)
    assert connected_components(graph)[0] == 1
    assert (graph != graph.T).nnz == 0 and not graph.diagonal().any()


@pytest.fixture
def join(load, tmp_path):
    def join(table, shapes, **boundaries):
        shapes.to_parquet(tmp_path / "b.parquet")
        return load(
            pd.DataFrame(table), {"boundaries": {"path": tmp_path / "b.parquet", **boundaries}}
        )

    return join


def test_join_lists_both_sides(join, squares, load):
    town = squares()
    shapes = town[["id", "geometry"]].rename(columns={"id": "GEOID"}).assign(FID=range(25))
    data = join(town.drop(columns="geometry")[1:], shapes[:-1][::-1])
    assert data.left_out.to_dict() == {"00168": "no shape with this ID in b.parquet"}
    assert 'had no row in data.csv: "00000"' in str(data.audit)
    np.testing.assert_allclose(data.coords, load(town[1:-1]).coords, atol=1e-3)
    assert data.recipe.boundaries.id == "GEOID"


def test_join_survives_lost_zeros_and_split_shapes(join, squares):
    town = squares()
    shapes = town[["id", "geometry"]].replace({"id": {"00007": "00000"}})
    data = join(town.drop(columns="geometry", index=1).astype({"id": int}), shapes)
    assert data.left_out.empty
    assert data.geometry.area["0"] == pytest.approx(20_000, rel=0.01)


def test_join_by_name_or_not_at_all(join, squares):
    town = squares().assign(id=[f"Old {letter}" for letter in "abcdefghijklmnopqrstuvwxy"])
    table = town.drop(columns="geometry").rename(columns={"id": "place"})
    assert join(table, town).ids.name == "place"
    with pytest.raises(InputError, match=r'(?s)"Old a".*"00000"'):
        join(table, squares(), id="id")


def test_join_of_zip_areas(join, squares):
    table = squares().drop(columns="geometry").assign(id=lambda frame: "860Z200US" + frame["id"])
    assert join(table, squares()).left_out.empty


def test_one_distant_point_leaves_the_others_their_neighbors():
    town = np.random.default_rng(0).uniform(0, 2000, (2000, 2)) + np.array([560_000, 3_610_000])
    expected = delaunay(town[1:])
    town[0, 1] *= 100
    found = delaunay(town)[1:, 1:]
    assert (found > expected).nnz == 0 and found.nnz > 0.995 * expected.nnz


def test_two_straight_lines_form_a_ladder():
    xy = np.column_stack([np.tile(np.arange(3000.0), 2), np.repeat([0, 5], 3000)])
    i, j = delaunay(xy).nonzero()
    assert len(i) == 2 * (2 * 2999 + 3000) and set(np.abs(i - j)) == {1, 3000}


def test_rows_that_share_outlines_are_joined_through_the_first(load, squares):
    town = squares(2).iloc[np.arange(2000) % 4][["geometry"]].assign(v=np.sqrt(np.arange(2000)))
    data = load(town)
    assert data.adjacency[:4, :4].nnz == 12 and data.edge_adjacency[:4, :4].nnz == 8
    assert data.adjacency.nnz == 12 + 2 * 4 * 1996 and data.edge_adjacency.nnz == 8 + 2 * 3 * 1996


def test_detailed_outlines_with_gaps(load, squares):
    data = load(squares(3).set_geometry(squares(3).buffer(-0.05).segmentize(0.1)))
    np.testing.assert_array_equal(data.adjacency.toarray(), queen(3))
    assert data.edge_adjacency.nnz == 24


def test_deeply_nested_wkt_is_refused(load):
    deep = "GEOMETRYCOLLECTION (" * 50_000 + "POINT (1 2)" + ")" * 50_000
    with pytest.raises(InputError, match=r"row 3.*nested over 100 deep"):
        load(f"wkt,v\nPOINT (5 52),1\n{deep},2\n")


@pytest.mark.parametrize(("order", "kind"), [("<", 7), (">", 7), ("<", 6), ("<", 1007)])
def test_deeply_nested_wkb_is_refused(order, kind, squares, load, tmp_path):
    squares(2).to_parquet(path := tmp_path / "a.parquet")
    table, collection = pq.read_table(path), struct.pack(f"{order}BII", order == "<", kind, 1)
    shapes = [collection * 200_000 + shape for shape in table["geometry"].to_pylist()]
    pq.write_table(table.set_column(3, table.field(3), [shapes]), path)
    with pytest.raises(InputError, match="nested over 32 deep"):
        load(path)


def test_shapes_of_every_kind_pass_the_check_of_nesting(load):
    texts = ["MULTIPOINT Z (5 52 1)", "POINT Z (6 52 1)", "MULTIPOLYGON EMPTY", None]
    texts += ["GEOMETRYCOLLECTION (" * 32 + "POINT (5 53)" + ")" * 32, "GEOMETRYCOLLECTION EMPTY"]
    frame = gpd.GeoDataFrame({"v": np.sqrt(range(6))}, geometry=shapely.from_wkt(texts), crs=4326)
    assert list(load(frame).left_out.index) == ["3", "4", "6"]


@pytest.mark.parametrize(("crs", "lon", "lat"), [(4269, -98, 39), (27700, -1, 52), (31467, 9, 50)])
def test_no_datum_grid_is_downloaded(crs, lon, lat, load, monkeypatch):
    shapes = gpd.GeoSeries.from_xy([lon, lon + 0.1], [lat, lat], crs=4326)
    with offline():
        frame = gpd.GeoDataFrame({"v": [1, 2]}, geometry=shapes.to_crs(crs))
    expected, make, before = load(frame).coords, Transformer.from_crs, network.is_network_enabled()

    def checked(*args, **options):
        assert not network.is_network_enabled()  # It fails here, before any request.
        return make(*args, **options)

    monkeypatch.setattr(Transformer, "from_crs", checked)
    network.set_network_enabled(True)
    try:
        np.testing.assert_array_equal(load(frame).coords, expected)
        assert network.is_network_enabled()
    finally:
        network.set_network_enabled(before)
