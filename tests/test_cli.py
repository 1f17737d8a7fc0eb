import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import geopandas as gpd
import pytest

import nglab
from nglab import bundled, cli
from nglab.runs import lab_command
from nglab.study import read_settings
from tests.report.town import (
    is_running,
    kernel_in,
    make_series,
    make_town,
    sleeper,
    start,
    text,
    wait_for,
)

QUICK = ("-p", "methods=kmeans", "-p", "n_clusters=3")


@pytest.fixture
def town(tmp_path):
    return make_town(tmp_path)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run the command line in this process; give its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["nglab", *map(str, arguments)])
        with pytest.raises(SystemExit) as caught:
            cli.main()
        return caught.value.code, *capsys.readouterr()

    return call


def test_help_loads_no_heavy_library():
    arguments = [sys.executable, "-X", "importtime", "-m", "nglab", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in ("run", "sweep", "check", "init", "lab"))
    assert not re.search(r"\b(numpy|pandas|pydantic|papermill)\b", done.stderr)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run nowhere.csv", 'no file "nowhere.csv"'),
        ("run -p n_cluster=3", 'Did you mean "n_clusters"?'),
        ("run -p n_clusters", "NAME=VALUE"),
        ("run -p competitive.conscience=perhaps", "competitive.conscience"),
        ("run --scheduler somewhere", "needs --by"),
        ("run town.parquet --out town.parquet/out", "Cannot write"),
        ("run town.parquet --notebooks nowhere", "no notebooks"),
        ("check town.parquet -p data.features=incme", 'Did you mean "income"?'),
        ("sweep --grid seed=1 --grid seed=2", "twice"),
        ("sweep --grid seed=1 --out a.txt", ".csv"),
        ("init town.parquet/a", "Cannot make"),
        ("init new --data nowhere.csv", "no file"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(command, town, arguments, message):
    code, _, errors = command(*arguments.split())
    assert code == 2 and message in errors
    assert list(town.parent.iterdir()) == [town]


def test_the_version_is_shown_and_so_is_help_without_a_command(command):
    assert command("--version")[:2] == (0, f"nglab {version('nglab')}\n")
    assert "Commands:" in "".join(command()[1:])


def test_check_shows_what_would_be_clustered(command, town):
    code, output, _ = command("check", town)
    assert code == 0
    assert output.startswith("81 of 82 rows would be clustered, on 2 features.\n")
    assert re.search(r"^income +feature +limited, zscore +guessed for data.features$", output, re.M)
    assert "00003" in output
    assert command("check", town, "-p", "prepare.missing=median")[1].startswith("82 of 82")


def test_run_types_its_parameters_and_prints_the_report(command, town, tmp_path):
    series = make_series(tmp_path / "series")
    options = ("-p", "title=06037", "-p", "competitive.conscience=false", "-p", "som.shape=4,3")
    code, output, errors = command("run", town, *QUICK, *options, "--notebooks", series)
    (folder,) = (tmp_path / "runs").iterdir()
    assert (code, output) == (0, f"{folder / 'report.html'}\n")
    assert 'identified by "code"' in errors and "Ran only.ipynb" in errors
    saved = tomllib.loads((folder / "study.toml").read_text())
    assert saved["title"] == "06037" and saved["competitive"]["conscience"] is False
    assert saved["som"]["shape"] == [4, 3] and saved["methods"] == ["kmeans"]


@pytest.mark.parametrize("batch", [(), ("--by", "ward")])
def test_handouts_of_a_teachers_own_town_without_answers(command, town, tmp_path, batch):
    exercise = "How many?\n\n<details><summary>Answer</summary>\n\nSeventeen.\n\n</details>"
    hint = "<details><summary>Hint</summary>Count.</details>"
    series = make_series(
        tmp_path / "course", only=[text(f"{hint}\n\n{exercise}\n\nNext.", "lesson")]
    )
    (series / "study.toml").write_text(f"title = 'My town'\n[data]\npath = '{town}'")
    options = ("--lessons", "--no-answers", "--notebooks", series, "--out", "out")
    code, _, errors = command("run", *QUICK, *options, *batch)
    assert code == 0
    folder = re.search("The handouts are in (.+)", errors)[1]
    page = next(tmp_path.glob(f"{Path(folder).relative_to(tmp_path)}/only.html")).read_text()
    assert all(words in page for words in ("My town", "How many?", "Count.", "Next."))
    files = [x for x in (tmp_path / "out").rglob("*") if x.is_file()]
    assert not any(b"Seventeen" in file.read_bytes() for file in files)


def test_a_rerun_on_changed_data_says_so(command, town, tmp_path):
    series = ("--notebooks", make_series(tmp_path / "series"))
    assert "has changed" not in command("run", town, *QUICK, *series, "--out", "first")[2]
    gpd.read_parquet(town)[:70].to_parquet(town)
    for options in ((), ("--by", "ward")):
        code, _, errors = command("run", "first/study.toml", *series, *options)
        assert code == 0 and errors.count("The data has changed since this study was saved") == 1


def test_an_error_that_a_key_would_mend_tells_where_keys_go(command):
    file = Path(__file__).parent / "data/inputs/duplicate_id.csv"
    assert "after -p" in command("check", file)[2]
    assert "after -p" not in command("check", "data.crs")[2]


def test_a_failing_notebook_exits_with_1(command, town, tmp_path):
    series = make_series(tmp_path / "series", broken="{}['key']")
    code, _, errors = command("run", town, *QUICK, "--notebooks", series)
    assert code == 1 and "broken.ipynb failed. KeyError: 'key'" in errors


def test_sweep_prints_its_table(command, town, tmp_path):
    code, output, _ = command("sweep", town, "--grid", "seed=0,1", *QUICK)
    (table,) = tmp_path.glob("runs/*.csv")
    assert (code, output) == (0, f"{table}\n")
    assert len(table.read_text().splitlines()) == 3


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("number", "options"), [(signal.SIGINT, ()), (signal.SIGTERM, ("--by", "ward"))]
)
def test_a_signal_leaves_no_kernel_and_no_part_of_a_run(town, tmp_path, number, options):
    series = make_series(tmp_path / "series", only=sleeper(tmp_path / "pid"))
    (scratch := tmp_path / "scratch").mkdir()
    arguments = ("run", town, *QUICK, *options, "--notebooks", series, "--out", "out")
    with start(*arguments, cwd=tmp_path, TMPDIR=str(scratch)) as process:
        kernel = kernel_in(tmp_path / "pid")
        process.send_signal(number)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number and "Traceback" not in errors
    assert not is_running(kernel)
    assert not [*tmp_path.rglob("study.toml"), *tmp_path.rglob(".nglab-*"), *scratch.iterdir()]


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_a_killed_batch_carries_on_where_it_was(command, town, tmp_path):
    stall = sleeper(tmp_path / "pid").replace("\n", "; ")
    cell = (
        f"import os\nif os.path.exists('once') and os.environ.get('STALL'): {stall}\n"
        "open('once', 'a').write('x')"
    )
    series = make_series(tmp_path / "series", only=cell)
    arguments = ("run", town, *QUICK, "--by", "ward", "--notebooks", series)
    environment = {"STALL": "1", "NGLAB_THREADS": "1", "TMPDIR": str(tmp_path)}
    with start(*arguments, cwd=tmp_path, **environment) as process:
        kernel = kernel_in(tmp_path / "pid")
        process.kill()
    wait_for(lambda: not is_running(kernel))
    code, _, errors = command(*arguments)
    assert code == 0 and "1 of 2 groups are already done" in errors
    assert (series / "once").read_text() == "xx"
    assert len(list(tmp_path.glob("runs/*/*/report.html"))) == 2


def test_init_writes_the_guesses_with_comments(command, tmp_path):
    town = make_town(tmp_path / "a {b} شهر")
    assert command("init", town.parent, "--data", town)[0] == 0
    moved = shutil.move(town.parent, tmp_path / "moved")
    text = (moved / "study.toml").read_text()
    guesses = {"path": "town.parquet", "id": "code", "label": "name", "features": ["income", "age"]}
    assert tomllib.loads(text)["data"].items() >= guesses.items()
    assert nglab.load(moved).X.shape == (81, 2)
    assert {x.name for x in moved.glob("*.ipynb")} == {
        x.name for x in bundled.NOTEBOOKS.glob("*.ipynb")
    }
    # Every example is a valid setting once its "#" is removed.
    (moved / "study.toml").write_text(re.sub(r"(?m)^# ([\w.]+ = )", r"\1", text))
    assert read_settings(moved).data.where == "population > 50"


@pytest.mark.parametrize("name", bundled.STUDIES)
def test_init_keeps_the_meaning_of_a_study(command, tmp_path, name):
    assert command("init", "new", "--data", name)[0] == 0
    assert (
        read_settings(tmp_path / "new").model_dump() == nglab.open_study(name).settings.model_dump()
    )


def test_init_overwrites_nothing(command, tmp_path):
    (tmp_path / "03_kmeans.ipynb").write_text("mine")
    code, _, errors = command("init", ".")
    assert code == 2 and "03_kmeans.ipynb" in errors
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_lab_keeps_a_workspace_and_allows_root_only_for_root(tmp_path, monkeypatch):
    (tmp_path / "study.toml").write_text("mine")
    monkeypatch.setattr(os, "geteuid", lambda: 1000, raising=False)
    assert "--allow-root" not in lab_command(tmp_path)
    (tmp_path / "03_kmeans.ipynb").unlink()
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert "--allow-root" in lab_command(tmp_path)
    assert (tmp_path / "study.toml").read_text() == "mine"
    assert not (tmp_path / "03_kmeans.ipynb").exists()


def test_lab_serves_a_new_workspace(tmp_path):
    options = ("--no-browser", "--ip", "127.0.0.1", "--port=0")
    with start(
        "lab", "my course", *options, cwd=tmp_path, JUPYTER_RUNTIME_DIR=str(tmp_path)
    ) as lab:
        try:
            file = tmp_path / f"jpserver-{lab.pid}.json"
            wait_for(lambda: lab.poll() is not None or (file.exists() and file.read_text()))
            server = json.loads(file.read_text())
        finally:
            lab.kill()
    assert server["root_dir"] == str(tmp_path / "my course") and server["token"]
    assert (tmp_path / "my course/01_data_prep.ipynb").is_file()
