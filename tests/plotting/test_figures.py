import re
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.colors import to_hex

import nglab
from nglab import plotting as plot
from nglab.algorithms import SOM
from nglab.plotting.profiles import profile_html
from nglab.plotting.shapes import Outlines
from nglab.plotting.style import NO_DATA, cluster_colors
from nglab.study import Result, Skipped

INPUTS = Path(__file__).parents[1] / "data" / "inputs"


@pytest.fixture(autouse=True)
def no_global_state():
    before = dict(plt.rcParams)
    yield
    plt.close("all")
    assert {**plt.rcParams, "backend": None} == {**before, "backend": None}


def color_at(ax, point):
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())
    x, y = ax.transData.transform(shapely.get_coordinates(point)[0]).astype(int)
    return to_hex(pixels[len(pixels) - 1 - y, x] / 255)


def test_outlines_take_the_read_only_arrays_of_pandas():
    shapes = np.array([shapely.box(0, 0, 1, 1), shapely.box(1, 0, 2, 1)])
    shapes.flags.writeable = False
    assert Outlines.of(shapes).owners.tolist() == [0] * 5 + [1] * 5


def test_a_map_colors_holes_parts_and_left_out_rows(tmp_path):
    box = shapely.box
    shapes = [
        box(0, 0, 900, 900) - box(300, 300, 600, 600),
        box(1000, 0, 1300, 300) | box(1000, 600, 1300, 900),
        *(box(x, 0, x + 300, 900) for x in range(1400, 3000, 400)),
    ]
    values = {"id": list("abcdef"), "value": [1.5, 9, 2.5, 8, 1, None]}
    frame = gpd.GeoDataFrame(values, geometry=shapes, crs=32631).assign(
        geometry=lambda f: f.translate(500_000, 5_000_000)
    )
    frame.to_parquet(tmp_path / "shapes.parquet")
    data = nglab.load(tmp_path / "shapes.parquet")
    result = Result("mine", "Mine", data, np.array([0, 1, 0, 1, 0]), np.array([2, 5]))
    ax, (first, second) = plot.cluster_map(result), cluster_colors([2, 5])
    ring, pair, *_, left_out = data.geometry
    assert color_at(ax, ring.point_on_surface()) == first
    assert color_at(ax, ring.centroid) == "#ffffff"
    assert [color_at(ax, part.centroid) for part in pair.geoms] == [second, second]
    assert color_at(ax, left_out.centroid) == NO_DATA
    entries = [f"0: {result.names[0]}", f"1: {result.names[1]}", "left out"]
    assert [text.get_text() for text in ax.get_legend().texts] == entries


def test_maps_carry_the_credit():
    ax = plot.feature_map(nglab.load("netherlands"), "density")
    credit = " ".join(ax.texts[0].get_text().split())
    assert "Kadaster / Centraal Bureau voor de Statistiek, 2022" in credit


def test_profiles_show_original_units():
    result = nglab.open_study(INPUTS / "clean.csv").fit("kmeans")
    median = result.data.table["income"][result.labels == 0].median()
    assert plot.profile_table(result).texts[0].get_text() == f"{median:,.0f}"


def test_the_profile_table_has_the_same_cells_in_print_and_in_html():
    result = nglab.open_study(INPUTS / "clean.csv").fit("kmeans")
    cells = re.findall(r'color:[^"]*">(.*?)<', profile_html(result, 1, 0))
    assert cells == [text.get_text() for text in plot.profile_table(result).texts]


def test_the_tradeoff_keeps_results_of_one_title_apart():
    study = nglab.open_study(INPUTS / "clean.csv", n_clusters=4)
    results = [study.fit("cng", spatial_neighbors=near) for near in (1, 4)]
    lines, names = plot.tradeoff(results).get_legend_handles_labels()
    assert names == ["CNG (k = 4)"] * 2
    for line, scores in zip(lines, (result.scores for result in results), strict=True):
        expected = scores["neighbor_agreement"], scores["explained_variance"]
        assert line.get_xydata()[0] == pytest.approx(expected)


def test_a_sweep_without_locations_averages_seeds_against_the_count():
    scores = {"n_clusters_found": [3, 3, 5], "explained_variance": [0.4, 0.6, 0.7]}
    table = pd.DataFrame(scores).assign(method="ng", neighbor_agreement=np.nan)
    ax = plot.sweep_tradeoff(table, ["k = 3", "k = 3", "k = 5"])
    assert {text.get_text(): tuple(text.xy) for text in ax.texts} == {
        "k = 3": (3, 0.5),
        "k = 5": (5, 0.7),
    }
    assert not plot.sweep_tradeoff(table.assign(explained_variance=np.nan), [""] * 3).lines


def test_nothing_to_draw_makes_no_figure():
    skipped = [Skipped("cng", "CNG", "just so")]
    assert plot.cluster_maps(skipped) == plot.silhouette_plots(skipped) == []
    assert plot.silhouette_bars(skipped) == [] and plot.tradeoff(skipped) is None
    assert plt.get_fignums() == []


@pytest.mark.parametrize(
    "name", ["text_stays_text", "persian", "no_coordinates", "three_distinct_rows", "meters_no_crs"]
)
# Event loops that other tests left open may be collected during this one.
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_awkward_data_draws_without_warnings(name):
    study = nglab.open_study(INPUTS / f"{name}.csv")
    data = replace(study.data, titles={f: rf"{f} $\bad{{$" for f in study.data.table})
    results = [replace(fit, data=data) for fit in study.fit_all(["kmeans", "som", "ng_graph"])]
    axs = [
        *plot.distributions(data),
        plot.correlations(data),
        *plot.feature_maps(data),
        *plot.overview(results[0]),
        *plot.component_planes(results[1].model, data),
        plot.hebbian_graph(results[2]),
        *plot.silhouette_bars(results),
        *plot.silhouette_plots(results[:1]),
        *plot.count_criteria(study.estimate, study.elbow),
    ]
    for figure in {ax.figure for ax in axs}:
        figure.draw_without_rendering()  # Raises if a title is read as a formula.
    assert axs[0].get_xlabel().endswith(r"\$\bad{\$")


def test_a_component_plane_is_shaded_on_a_log_scale_if_its_feature_is_clustered_on_one():
    data = nglab.load(INPUTS / "clean.csv", changes={"prepare.log": ["income"]})
    som = SOM((3, 3), random_state=0).fit(data.X)
    for name, ax in zip(data.table, plot.component_planes(som, data), strict=True):
        medians = data.table[name].groupby(som.winners_).median()
        expected = np.log1p(medians) if name == "income" else medians
        np.testing.assert_allclose(ax.collections[0].get_array().compressed(), expected)
        assert ("log scale" in ax.get_title()) == (name == "income")


def test_tables_escape_text():
    data = nglab.load(INPUTS / "text_stays_text.csv")
    frame = data.names.to_frame("<i>name").set_index(data.names.rename("<u>"))
    html = plot.table(frame).to_html()
    assert "&lt;b&gt;Old Town" in html
    assert not any(tag in html for tag in ("<b>", "<i>", "<u>"))


def test_a_notebook_shows_the_profiles_as_html_and_nothing_for_a_skipped_method():
    data = nglab.load(INPUTS / "clean.csv", changes={"titles": {"income": "<b>$x$"}})
    result = Result("halves", "<i>", data, np.arange(len(data.X)) % 2)
    html = plot.profile_summary(result)._repr_html_()
    assert f"{data.table['income'][1::2].median():,.0f}</td>" in html
    assert "&lt;b&gt;$x$" in html and "<i>" not in html
    assert "nglab-profiles" not in html  # A widget on the page would cut off its last rows.
    assert plot.profile_summary(Skipped("cng", "CNG", "it needs locations")) is None
