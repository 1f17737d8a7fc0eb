"""What a saved study remembers, and that a study works on one snapshot of its files."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nglab
from nglab import algorithms
from nglab.study import share, stability, write_study

INPUTS = Path(__file__).parents[1] / "data" / "inputs"


@pytest.fixture
def file(tmp_path):
    """Synthetic rows with no groups, at coordinates whose CRS has to be guessed."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 3)), columns=["a", "b", "c"])
    table = table.assign(x=rng.uniform(51, 51.1, 80), y=rng.uniform(62, 62.1, 80))
    (tmp_path / "in").mkdir()
    table.to_csv(tmp_path / "in" / "rows.csv", index=False)
    return tmp_path / "in" / "rows.csv"


@pytest.fixture
def saved(file, tmp_path):
    return write_study(nglab.open_study(file).resolved(), tmp_path / "study.toml")


def test_a_rerun_keeps_its_caveats(file, saved, tmp_path):
    first, again = nglab.open_study(file), nglab.open_study(saved)
    assert again.settings.n_clusters == first.k and again.settings.data.crs == "EPSG:4326"
    assert again.decided == first.decided == {"n_clusters": "choice", "tuned_spatial": True}
    assert again.data.audit == first.data.audit and "does not say so" in str(again.data.audit)
    assert write_study(again.resolved(), tmp_path / "b.toml").read_text() == saved.read_text()


def test_a_setting_that_was_edited_is_the_users(saved):
    k = nglab.open_study(saved).k
    saved.write_text(saved.read_text().replace(f"n_clusters = {k}", f"n_clusters = {k + 1}", 1))
    study = nglab.open_study(saved, changes={"cng.spatial_neighbors": 1, "data.crs": "EPSG:4258"})
    assert study.decided == {"n_clusters": "given", "tuned_spatial": False}
    assert "does not say so" not in str(study.data.audit)
    assert "n_clusters" not in study.resolved().provenance.worked_out


def test_a_rerun_on_changed_data_says_so(file, saved):
    assert not nglab.load(saved).recipe.input_changed
    pd.read_csv(file).head(70).to_csv(file, index=False)
    study = nglab.open_study(saved)
    assert (
        study.data.recipe.input_changed
        and study.vary({"data.features": "a"}).data.recipe.input_changed
    )
    assert "has changed" in str(study.data.audit) and "has changed" in study._repr_html_()
    assert not nglab.load(write_study(study.resolved(), saved)).recipe.input_changed


@pytest.mark.parametrize("path", [r"in\rows.csv", r"C:\Users\a\in\rows.csv", "/home/a/in/rows.csv"])
def test_paths_from_another_system_are_found(path, file, saved):
    assert 'path = "in/rows.csv"' in saved.read_text()
    saved.write_text(saved.read_text().replace('"in/rows.csv"', f"'{path}'"))
    assert nglab.open_study(saved).settings.data.path == file


def test_without_a_hash_a_full_path_is_not_second_guessed(file, tmp_path):
    (tmp_path / "study.toml").write_text('[data]\npath = "/home/a/in/rows.csv"')
    with pytest.raises(nglab.InputError, match="There is no file"):
        nglab.load(tmp_path)


def test_a_study_never_reads_its_files_again(file):
    study = nglab.open_study(file, features=["a"])
    expected = pd.read_csv(file)
    shutil.rmtree(file.parent)
    np.testing.assert_allclose(study.vary({"data.features": "b"}).data.table["b"], expected["b"])
    assert len(study.vary({"data.where": "a > 0"}).data.X) == (expected["a"] > 0).sum()
    np.testing.assert_allclose(study.data.variable("c", "size_column"), expected["c"])


def test_a_fit_needs_neither_kmeans_nor_the_estimate_until_it_is_colored(monkeypatch):
    study = nglab.open_study(INPUTS / "clean.csv", n_clusters=3)
    with monkeypatch.context() as patch:
        patch.setattr(algorithms.KMeans, "fit", None)
        patch.setattr(algorithms, "estimate_n_clusters", None)
        result = study.fit("ng")
        assert result.scores["explained_variance"] > 0.5
    assert sorted(result.colors) == [0, 1, 2]


def test_a_shared_study_is_opened_with_its_fits(file, saved, monkeypatch):
    study = nglab.open_study(file)
    labels, stable = study.fit("cng").labels, stability(study, "cng")
    file.unlink()
    with share(study, saved) as variables:
        monkeypatch.setattr(os, "environ", os.environ | variables)
        monkeypatch.setattr(algorithms.ContextualNeuralGas, "fit", None)
        for other in nglab.open_study(), nglab.open_study(str(saved), n_clusters=study.k, seed=0):
            np.testing.assert_array_equal(other.fit("cng").labels, labels)
            assert other.spatial_trials and stability(other, "cng").overall == stable.overall
            assert other.decided == study.decided
        assert len(nglab.load(INPUTS / "clean.csv").X) == 60
