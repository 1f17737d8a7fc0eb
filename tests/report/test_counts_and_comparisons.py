"""The report's counts and its comparisons of methods, against answers worked out here."""

import re

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.metrics import silhouette_score

import nglab
from nglab import report
from nglab.study import METHODS, Result
from tests.report.test_report import noise, study_of

SIDE = 12
Y, X = np.divmod(np.arange(SIDE * SIDE), SIDE)
CHECKER, HALVES = (X + Y) % 2, (X >= SIDE / 2) * 1
LABELS = {
    "checker": CHECKER,  # Fits the first feature, and parts all neighbors.
    "halves": HALVES,  # Fits the second, which counts for less.
    "rows": Y % 2,  # Fits neither.
    "north": (Y >= SIDE / 2) * 1,  # Fits neither, and hangs together.
    "both": 2 * HALVES + CHECKER,
    "thirds": Y // 4,
    "swapped": 1 - CHECKER,
}


@pytest.mark.parametrize(
    ("extra", "said"), [(0, "no place lies"), (1, "1 place lies"), (7, "7 places lie")]
)
def test_the_count_of_atypical_rows(extra, said):
    seen = noise()
    types = study_of(seen, methods=["kmeans"]).fit("kmeans").typology()
    later = seen[:100].copy()  # No row that was seen can be atypical.
    later.loc[later.index[:extra], "b"] = seen["b"].max() + 3
    words = repr(report.Trust(nglab.open_study(later, typology=types)))
    assert f"Here, {said}" in words and "beyond anything that was seen there" in words


def test_a_typology_is_graded_on_the_whole_and_not_on_a_part():
    types = study_of(seen := noise(), methods=["kmeans"]).fit("kmeans").typology()
    whole, part = (report.Trust(nglab.open_study(x, typology=types)) for x in (seen, seen[:60]))
    assert "done again ten times" in repr(whole) and "for a report on the whole" not in repr(whole)
    assert "done again ten times" not in repr(part) and "for a report on the whole" in repr(part)


def test_filled_rows_are_counted_once_and_only_if_they_are_used():
    table = noise()
    table.loc[:9, "a"], table.loc[5:16, "b"], table.loc[[0, 200], "lon"] = np.nan, np.nan, np.nan
    filled = table.dropna(subset="lon").isna().any(axis=1).sum()
    words = repr(report.Trust(study_of(table, methods=["kmeans"], **{"prepare.missing": "median"})))
    assert filled == 16 and "For 16, a missing value was filled in" in words
    assert "Of 300 places, 2 (1%) had to be left out" in words
    assert "filled" not in repr(report.Trust(study_of(table, methods=["kmeans"])))


def test_each_planted_fault_is_one_caution():
    def cautions(table):
        study = study_of(table, methods=["kmeans"], **{"data.crs": "EPSG:4326"})
        said = re.findall(r"has (\d+ cautions?)\.", repr(report.Trust(study)))
        return said, report.DataCheck(study).html.count(">caution<")

    table = noise()
    assert cautions(table) == ([], 0)
    table.loc[:2, ["lon", "lat"]] = 5.5, 52.5
    assert cautions(table) == (["1 caution"], 1)
    assert "3 rows" in repr(report.DataCheck(study_of(table)))
    table.loc[10:13, "a"] = -9999
    assert cautions(table) == (["2 cautions"], 2)


@pytest.fixture(scope="module")
def grid():
    """Synthetic squares, whose neighbors are the eight around them."""
    jitter = np.random.default_rng(0).normal(0, [[0.05], [0.4]], (2, len(X)))
    values = {"a": CHECKER + jitter[0], "b": HALVES + jitter[1]}
    squares = gpd.GeoSeries(shapely.box(X, Y, X + 1, Y + 1)).scale(100, 100, origin=(0, 0))
    return gpd.GeoDataFrame(values, geometry=squares.translate(150_000, 450_000), crs=28992)


def scores_part(grid, **labels):
    """The words of `Scores` for a study whose methods give these labels."""
    study = study_of(grid, methods=list(labels), **{"cng.spatial_neighbors": 2})
    given = {k: Result(k, METHODS[k].title, study.data, LABELS[x]) for k, x in labels.items()}
    study.fit = given.get
    return repr(report.Scores(study))


def naive_scores(grid, name):
    """The explained variance, the coherence and the number of pieces."""
    labels, table = LABELS[name], pd.DataFrame(grid[["a", "b"]])
    table = (table - table.mean()) / table.std()
    within = ((table - table.groupby(labels).transform("mean")) ** 2).sum().sum()
    gaps = np.maximum(abs(X[:, None] - X), abs(Y[:, None] - Y))
    neighbors, same = gaps == 1, labels[:, None] == labels
    coherence = (same[neighbors].mean() - same.mean()) / (1 - same.mean())
    pieces = nx.number_connected_components(nx.from_numpy_array(neighbors & same))
    return 1 - within / (table**2).sum().sum(), coherence, pieces


@pytest.mark.parametrize(
    ("first", "other", "sentence"),
    [
        ("checker", "halves", "gains coherence {coherence}, and gives up fit {fit}."),
        ("halves", "checker", "gains fit {fit}, and gives up coherence {coherence}."),
        ("rows", "halves", "gains coherence {coherence}, and gains fit {fit}."),
        ("halves", "rows", "gives up fit {fit}, and gives up coherence {coherence}."),
        ("halves", "north", "gives up fit {fit}."),
        ("rows", "north", "gains coherence {coherence}."),
        ("checker", "swapped", "has about the same fit and coherence."),
        ("checker", "both", "makes 4 clusters, not 2. It gains coherence {coherence}, and gains"),
    ],
)
def test_what_a_method_gains_and_gives_up(grid, first, other, sentence):
    theirs, ours = naive_scores(grid, first), naive_scores(grid, other)
    figures = {
        "fit": f"({ours[0]:.0%} against {theirs[0]:.0%})",
        "coherence": f"({ours[1]:.0%} against {theirs[1]:.0%}, in {ours[2]} pieces)",
    }
    words = scores_part(grid, kmeans=first, som=other).replace("under 1%", "0%")
    assert f"Against k-means SOM {sentence.format(**figures)}" in words


def test_methods_that_do_no_better_or_worse_share_a_sentence(grid):
    words = scores_part(grid, kmeans="checker", som="swapped", ng="halves", mst="checker")
    assert "SOM and Spanning tree have about the same fit and coherence. NG gains" in words


@pytest.mark.parametrize(
    ("plain", "spatial", "verdict"),
    [
        ("checker", "halves", "more compact clusters on the map than NG, but they are less"),
        ("rows", "halves", "more compact clusters on the map than NG. "),
        ("halves", "checker", "less compact clusters on the map than NG. "),
        ("halves", "rows", "less compact clusters on the map than NG, and they are less"),
        ("halves", "north", "no more compact clusters on the map than NG, and they are less"),
        ("north", "thirds", "less compact clusters on the map than NG"),
    ],
)
def test_what_seeing_locations_gains_and_costs(grid, plain, spatial, verdict):
    words = scores_part(grid, ng=plain, cng=spatial).replace("−", "-")
    assert f"CNG draws {verdict}" in words
    values = grid[["a", "b"]] / grid[["a", "b"]].std()
    for space, points in (("geographic", np.column_stack([X, Y])), ("attribute", values)):
        said = re.search(rf"{space} silhouette from (\S+) to (\S+),", words).groups()
        expected = [silhouette_score(points, LABELS[name]) for name in (plain, spatial)]
        assert list(map(float, said)) == pytest.approx(expected, abs=0.005)
    assert ("which goes from 2 to 3" in words) == (spatial == "thirds")


def test_locations_that_change_nothing_are_said_to(grid):
    words = scores_part(grid, kmeans="halves", cng="halves")
    assert "CNG gives the same clusters as k-means." in words and "changed nothing" in words
