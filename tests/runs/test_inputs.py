"""What a run takes as its input, and that it works on one snapshot of it."""

import json
import shutil
from collections import Counter
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest

import nglab
from nglab.datasets import make_city
from nglab.runs import Watcher, init, run_batch, sweep
from tests.report.town import QUICK, make_series

# Appends a line to a file for each Dataset that is made, and for each fit of an estimator.
SPY = """
from nglab import algorithms, datasets

def spy(owner, name, log, patch=setattr):
    original = getattr(owner, name)

    def logged(self, *arguments, **options):
        rows = len(arguments[0]) if arguments else ""
        with open(log, "a") as file:
            print(owner.__name__, rows, file=file)
        return original(self, *arguments, **options)

    patch(owner, name, logged)

def spy_on_all(log, patch=setattr):
    spy(datasets.Dataset, "__init__", log, patch)
    spy(algorithms.FuzzyCMeans, "fit", log, patch)
    spy(algorithms.Regions, "fit", log, patch)
"""
SAVE_LABELS = """
import nglab, nglab.study
for name, opened in {"bare": nglab.open_study(), "named": nglab.open_study(study)}.items():
    assert len(nglab.load(study).X) == len(opened.data.X)
    nglab.study.save_labels(opened.data, opened.fit_all(), output_dir, name)
"""


class Saver(Watcher):
    """Saves half of a CSV file over it, at the first step whose name starts with `step`."""

    def __init__(self, file, step):
        self.file, self.start = file, step

    def step(self, text, share):
        if text.startswith(self.start):
            pd.read_csv(self.file, dtype=str)[:41].to_csv(self.file, index=False)


@pytest.fixture
def frame(town):
    return gpd.read_parquet(town).set_index("code").sample(frac=0.9, random_state=0)


@pytest.fixture
def table(town):
    gpd.read_parquet(town).drop(columns="geometry").to_csv(town.with_suffix(".csv"), index=False)
    return town.with_suffix(".csv")


def labels_in(folder, key="kmeans"):
    return pd.read_csv(folder / "labels.csv")[key].dropna().tolist()


def assert_notebook_agrees(folder, n_rows):
    assert len(pd.read_csv(folder / "labels.csv")) == n_rows
    for name in ("bare", "named"):
        saved = folder / "notebooks" / f"{name}.labels.csv"
        assert saved.read_bytes() == (folder / "labels.csv").read_bytes()


def test_saving_the_file_during_a_run_changes_nothing(table, tmp_path):
    series, saver = make_series(tmp_path / "series", only=SAVE_LABELS), Saver(table, "Fitting")
    folder = nglab.run(table, tmp_path / "out", QUICK, notebooks=series, watcher=saver)
    assert len(pd.read_csv(table)) == 41
    assert_notebook_agrees(folder, 82)


def test_saving_the_file_during_a_batch_changes_nothing(table, tmp_path):
    series, saver = make_series(tmp_path / "series", only=SAVE_LABELS), Saver(table, "Finding")
    folder = run_batch(table, "ward", tmp_path / "out", QUICK, notebooks=series, watcher=saver)
    assert len(pd.read_csv(table)) == 41
    assert_notebook_agrees(folder / "south", 36)
    assert_notebook_agrees(folder / "north-east", 46)


def test_a_run_prepares_once_and_fits_each_method_once(town, tmp_path, monkeypatch):
    log, names = tmp_path / "log", {}
    cell = (
        f"{SPY}\nspy_on_all({str(log)!r})\nimport nglab, nglab.study\n"
        "opened = nglab.open_study(study, n_clusters=n_clusters, seed=seed, decided=decided)\n"
        "algorithms.KMeans.fit = None  # Not among the methods, but the colors are matched to it.\n"
        "for result in opened.fit_all(): result.colors, nglab.study.stability(opened, result.key)"
    )
    series = make_series(tmp_path / "series", a=cell, b=cell)
    exec(SPY, names)
    names["spy_on_all"](log, monkeypatch.setattr)
    nglab.run(town, tmp_path / "out", {"methods": "fuzzy_cmeans,regions"}, notebooks=series)
    calls = Counter(line.strip() for line in log.read_text().splitlines())
    # Each method is fitted to all 81 rows once, and to ten halves for its stability.
    halves = {f"{name} {rows}": 5 for name in ("FuzzyCMeans", "Regions") for rows in (40, 41)}
    assert calls == {"Dataset": 1, "FuzzyCMeans 81": 1, "Regions 81": 1, **halves}


@pytest.mark.parametrize("wrap", [lambda frame: frame, nglab.load, nglab.open_study])
def test_a_frame_runs_and_its_folder_reruns_wherever_it_is_moved(frame, tiny, tmp_path, wrap):
    before = frame.copy()
    folder = nglab.run(wrap(frame), tmp_path / "out", QUICK, notebooks=tiny)
    pd.testing.assert_frame_equal(frame, before)
    assert pd.read_csv(folder / "labels.csv", dtype=str)["code"].tolist() == frame.index.tolist()
    assert "has changed" not in (folder / "report.html").read_text()
    again = nglab.open_study(shutil.move(folder, tmp_path / "moved"))
    assert not again.data.recipe.input_changed
    for study in (again, nglab.open_study(frame, changes=QUICK)):
        assert study.fit("cng").labels.tolist() == labels_in(tmp_path / "moved", "cng")


def test_a_synthetic_city_runs_and_reruns(tiny, tmp_path):
    study = nglab.open_study(make_city(300).load(), changes=QUICK)
    folder = nglab.run(study, tmp_path / "out", notebooks=tiny)
    for same in (study, nglab.open_study(folder)):
        assert same.fit("cng").labels.tolist() == labels_in(folder, "cng")


def test_a_batch_stores_a_frame_once_and_resumes(frame, tiny, tmp_path):
    for _ in range(2):
        folder = run_batch(frame, "ward", tmp_path / "out", QUICK, notebooks=tiny)
        assert list(folder.rglob("*.parquet")) == [folder / "data.parquet"]
        shutil.rmtree(folder / "north-east")
    moved = Path(shutil.move(folder, tmp_path / "moved"), "south")
    again = nglab.open_study(moved)
    assert again.fit("cng").labels.tolist() == labels_in(moved, "cng")
    assert again.data.ids.tolist() == frame.index[frame["ward"] == "South"].tolist()
    assert not again.data.recipe.input_changed


def test_a_sweep_of_a_frame_equals_that_of_its_file(town, tmp_path):
    grid = {"method": "kmeans,cng", "n_clusters": "3,4"}
    inputs = town, gpd.read_parquet(town), nglab.load(town)
    tables = {sweep(x, grid, tmp_path / f"{n}.csv").read_text() for n, x in enumerate(inputs)}
    assert len(tables) == 1


def test_a_workspace_holds_its_frame(frame, tmp_path):
    data = init(tmp_path / "new", frame)
    moved = nglab.load(shutil.move(tmp_path / "new", tmp_path / "moved"))
    pd.testing.assert_frame_equal(moved.table, data.table)


def test_a_workspaces_report_names_no_column_that_it_passes_over(town, tiny, tmp_path):
    assert "owner" in str(init(tmp_path / "new", town).audit)
    folder = nglab.run(tmp_path / "new", tmp_path / "out", QUICK, notebooks=tiny)
    assert "owner" not in (folder / "report.html").read_text().partition("<script")[0]


def test_a_rerun_keeps_its_caveats_and_tells_of_changed_data(town, tiny, tmp_path):
    def run(study, name, changes=None):
        folder = nglab.run(study, tmp_path / name, changes, notebooks=tiny)
        page = (folder / "report.html").read_text()
        findings = page.partition('id="overview"')[2].partition('id="analyst"')[0]
        return json.loads((folder / "summary.json").read_text())["decided"], findings, page

    first = run(town, "first", {"methods": "cng"})
    assert first[0] == {"n_clusters": "estimate", "tuned_spatial": True}
    second = run(tmp_path / "first", "second")
    assert second[:2] == first[:2] and "was tuned on the joint silhouette" in second[2]
    assert "has changed" not in second[2]
    gpd.read_parquet(town)[:70].to_parquet(town)
    assert "The data has changed since this study was saved" in run(tmp_path / "first", "third")[1]
