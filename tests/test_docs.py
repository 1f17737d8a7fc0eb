"""The manual's examples run, and its links and keys are real."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import geopandas as gpd
import matplotlib.pyplot as plt
import pytest

from nglab import bundled, cli
from nglab.study.settings import _KEYS, validate
from tests.report.town import make_series, make_town

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    chosen = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    plt.close("all")


@pages_with("sh")
def test_commands_run(page, tmp_path, monkeypatch, request):
    """With three methods, and one short notebook in place of the series. Other tests run those."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests" / "data" / "inputs" / "clean.csv", "blocks.csv")
    gpd.read_parquet(make_town(tmp_path)).to_file("blocks.gpkg")
    shutil.copytree(bundled.NOTEBOOKS, "notebooks")
    monkeypatch.setattr(bundled, "NOTEBOOKS", make_series(tmp_path / "short"))
    monkeypatch.setattr(cli.os, "execv", lambda *_: sys.exit(0))  # Browser tests start JupyterLab.
    monkeypatch.setattr(cli.os, "environ", dict(cli.os.environ))
    for line in filter(None, "".join(blocks(page, "sh")).splitlines()):
        if line.startswith("nglab") and "--scheduler" in line:
            line = re.sub(r"tcp://\S+", request.getfixturevalue("cluster")[0], line)
        program, *arguments = shlex.split(line, comments=True)
        if program == "nglab":
            arguments += ["-p", "methods=kmeans,ng,cng"] * (arguments[0] == "run")
            with pytest.raises(SystemExit, match=r"^0$"):
                cli.app(arguments)
        elif program == "papermill":
            subprocess.run([sys.executable, "-m", program, *arguments], check=True)
        elif program == "dask":  # Its options are checked. The cluster itself has a free port.
            from distributed.cli import dask_scheduler, dask_worker

            command = {"scheduler": dask_scheduler, "worker": dask_worker}[arguments[0]].main
            options = command.make_context(program, arguments[1:]).params
            assert options["host"] == options["dashboard_address"].split(":")[0] == "127.0.0.1"
        elif program == "make":
            subprocess.run(["make", "--dry-run", "-C", ROOT, *arguments], check=True)
        else:
            assert program == "conda" and (ROOT / arguments[3]).is_file()


@pages_with("toml")
def test_study_file_examples_are_valid(page):
    for block in blocks(page, "toml"):
        values = tomllib.loads(block)
        values.setdefault("data", {}).setdefault("path", "any.csv")
        validate(values, page.name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "study-file.md").read_text("utf-8")
    assert [key for key in _KEYS if not re.search(rf"[`.[]{key.split('.')[-1]}[`\]]", text)] == []


def test_conda_and_pip_ask_for_the_same_libraries():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    conda = re.findall(r"^ +- (\S+>=\S+)$", (ROOT / "environment.yml").read_text("utf-8"), re.M)
    wanted = {"python" + project["requires-python"], *project["dependencies"]}
    assert {line.replace("matplotlib-base", "matplotlib") for line in conda} == wanted
