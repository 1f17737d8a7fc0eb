"""One run for each value of a column, and an index page that compares them."""

import hashlib
import json
import re
import shutil
import tempfile
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from nglab.datasets import groups
from nglab.datasets.audit import CHANGED_DATA
from nglab.errors import InputError, RunError
from nglab.kernels import Kernels
from nglab.report.chapters import tags
from nglab.report.pages import write_page
from nglab.runs.folders import DRAFT, RUNS, SUMMARY, PathName, publish_files, slug, write_files
from nglab.runs.jobs import explain, run_jobs
from nglab.runs.progress import QUIET, Watcher
from nglab.runs.runner import AS_LISTED, AnyStudy, load_settings, write_run
from nglab.runs.series import Series, read_series
from nglab.study import SCORE_TITLES, Settings, open_study, store_frames, to_toml, write_csv
from nglab.study.files import map_paths, write_whole
from nglab.study.opening import same_types_in_parts
from nglab.study.settings import override
from nglab.threads import n_threads

MOST_GROUPS = 5_000
_MANIFEST = "batch.json"
_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")  # No folder can have these names on Windows.

Files = dict[str, bytes]  # Contents by relative path, which can travel to and from a Dask worker.
Job = tuple[str, dict[str, Any]]  # A group's value, and the settings in which its run differs.


def run_batch(
    study: AnyStudy,
    by: str,
    out: PathName | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    lessons: bool = False,
    answers: bool = True,
    notebooks: PathName | None = None,
    scheduler: str | None = None,
    watcher: Watcher = QUIET,
) -> Path:
    """Run a study on each group of rows that share a value of `by`; return the batch's folder.

    The other arguments are those of `run`, and `scheduler` is the address of a Dask scheduler.
    Called again with the same settings and data, it does only the groups that are missing. If any
    group fails, the others are still done, and then RunError lists the failures. If the
    input is at fault in every group, InputError does.
    """
    series = read_series(notebooks, lessons=lessons, answers=answers)
    settings = load_settings(study, parameters, series.folder)
    scripts = sorted(series.folder.glob("*.py")) if series.folder else []
    modules = {path.name: path.read_bytes() for path in scripts}
    watcher.step("Finding the groups", 0)
    title = settings.title or settings.data.name
    if settings.input_changed:
        watcher.say(CHANGED_DATA)
    changes = _group_changes(settings, by, title)
    folders = folder_names(changes)
    manifest = _manifest(settings, by, series, modules)
    name = f"{slug(title)}-by-{slug(by)}-{_digest(json.dumps(manifest).encode())[:8]}"
    home = Path(RUNS / name if out is None else out).expanduser().absolute()
    _claim(home, manifest)
    settings = store_frames(settings, home)  # Once, for all groups.

    jobs = [(x, changes[x]) for x in folders if not (home / folders[x] / SUMMARY).is_file()]
    if done := len(folders) - len(jobs):
        watcher.say(f"{done:,} of {len(folders):,} groups are already done.")
    failures: dict[str, Exception] = {}

    def finished(job: Job, outcome: Files | Exception) -> None:
        nonlocal done
        value, done = job[0], done + 1
        if isinstance(outcome, Exception):
            failures[value] = outcome
        else:
            publish_files(home / folders[value], outcome)
        verb = "Failed" if value in failures else "Finished"
        watcher.step(f"{verb}: {value}", done / len(folders))

    kernels = Kernels(
        len(series.notebooks), series.folder, n_threads(), 0 if scheduler else len(jobs)
    )
    work = (
        partial(_run_on_worker, settings, by, series, modules)
        if scheduler
        else partial(_run_group, settings, by, series, kernels)
    )
    watcher.step(f"Running {len(jobs):,} groups", done / len(folders))
    try:
        with kernels:
            run_jobs(work, jobs, finished, scheduler, watcher)
    finally:
        reasons = {value: explain(failures[value]) for value in sorted(failures)}
        _write_index(home, f"{title}, by {by}", by, folders, reasons, bool(settings.typology))
    if failures:
        lines = "\n".join(f'{by} "{value}": {why}' for value, why in reasons.items())
        refused = sum(isinstance(error, InputError) for error in failures.values())
        raise (InputError if refused == len(folders) else RunError)(
            f"{len(failures):,} of {len(folders):,} groups failed.\n{lines}\n"
            f"The index is {home / 'index.html'}. The same command tries these groups again."
        )
    return home


def folder_names(values: Iterable[str]) -> dict[str, str]:
    """A folder name for each value, safe and distinct even where a disk ignores case.

    >>> list(folder_names(["Noord-Holland", "a/b", "A B", ".."]).values())
    ['noord-holland', 'a-b_c14cddc033f6', 'a-b_fea4c5ce720c', 'group_5ec1f7e700f3']
    """
    slugs = {value: slug(value) for value in values}
    uses = Counter(slugs.values())
    return {
        value: name
        if name and uses[name] == 1 and not _DEVICES.fullmatch(name)
        else f"{name or 'group'}_{_digest(value.encode())[:12]}"
        for value, name in slugs.items()
    }


def _group_changes(settings: Settings, by: str, title: str) -> dict[str, dict[str, Any]]:
    """For each value of the column, the settings in which its run differs from the study."""
    recipes = groups(settings, by)
    if len(recipes) > MOST_GROUPS:
        raise InputError(
            f'"{by}" has {len(recipes):,} values, and a batch takes at most {MOST_GROUPS:,}. '
            "Choose a coarser column, or narrow the rows with data.where."
        )
    # The whole study settles the features and their treatment, so that the groups compare, and what
    # missing values may cost, which a small group can exceed by chance.
    common: dict[str, Any] = {}
    try:
        whole = open_study(settings, n_clusters="auto")
    except InputError:  # The fault may lie in one group, which will then report it.
        if settings.typology:  # But a group by itself could get other types.
            raise
    else:
        common |= {f"prepare.{key}": value for key, value in whole.settings.prepare}
        common |= {key: whole.settings.value(key) for key in ("data.features", "data.size")}
        common |= {"prepare.most_lost": 1} | same_types_in_parts(whole)
    common |= AS_LISTED
    return {
        value: common | {"data.where": x.data.where, "title": f"{title}: {value or f'no {by}'}"}
        for value, x in recipes.items()
    }


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


def _manifest(settings: Settings, by: str, series: Series, modules: Files) -> dict[str, str]:
    """What has to be the same for a batch to be resumed, by the name that a refusal gives it."""
    cells = {
        name: [(cell.source, sorted(tags(cell))) for cell in notebook.cells]
        for name, notebook in series.notebooks.items()
    }
    return {
        "--by column": by,
        "settings": _digest(to_toml(map_paths(settings, lambda path: Path(path.name))).encode()),
        "data": settings.input_hash,
        "typology": _digest(settings.value("typology.snapshot.content") or b""),
        "notebooks": _digest(json.dumps([cells, series.lessons]).encode(), *modules.values()),
        "nglab version": version("nglab"),
    }


def _claim(folder: Path, manifest: dict[str, str]) -> None:
    """Start a batch in a free folder, or check that the folder holds this same batch."""
    text = json.dumps(manifest, indent=2).encode()
    try:
        earlier = dict(json.loads((folder / _MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        publish_files(folder, {_MANIFEST: text})
        return
    if not any(folder.glob(f"*/{SUMMARY}")):
        write_whole(folder / _MANIFEST, text)  # No group is done, so the settings may change.
    elif changed := [name for name in manifest if earlier.get(name) != manifest[name]]:
        raise InputError(
            f'"{folder}" holds a different batch: it differs in its {" and ".join(changed)}. '
            "Give --out a new folder."
        )
    for leftover in folder.glob(f"{DRAFT}*"):
        shutil.rmtree(leftover, ignore_errors=True)


def _run_group(settings: Settings, by: str, series: Series, kernels: Kernels, job: Job) -> Files:
    """The files of one group's run folder."""
    with tempfile.TemporaryDirectory(prefix="nglab-", ignore_cleanup_errors=True) as scratch:
        (run := Path(scratch, "run")).mkdir()  # Beside no input, so paths to those are kept whole.
        group = f"{by} is {job[0] or 'blank'}"
        write_run(run, override(settings, job[1]), series, kernels, group=group)
        return {str(x.relative_to(run)): x.read_bytes() for x in run.rglob("*") if x.is_file()}


def _run_on_worker(settings: Settings, by: str, series: Series, modules: Files, job: Job) -> Files:
    """`_run_group` on a Dask worker. It gets the `modules` of the notebooks' folder."""
    with tempfile.TemporaryDirectory(prefix="nglab-", ignore_cleanup_errors=True) as scratch:
        series = series._replace(folder=series.folder and write_files(Path(scratch), modules))
        with Kernels(len(series.notebooks), series.folder, n_threads()) as kernels:
            return _run_group(settings, by, series, kernels, job)


def _write_index(
    home: Path, title: str, by: str, folders: dict[str, str], failures: dict[str, str], shared: bool
) -> None:
    """Write `scores.csv` and `index.html` from the summaries of the groups that are done.

    The groups' clusters are `shared` if a typology gave them.
    """
    files = {value: home / folder / SUMMARY for value, folder in folders.items()}
    summaries = {value: json.loads(x.read_bytes()) for value, x in files.items() if x.is_file()}
    rows = [
        {"group": value, "method": key} | scores
        for value, summary in summaries.items()
        for key, scores in summary["methods"].items()
    ]
    table = pd.json_normalize(rows, sep="_").reindex(columns=["group", "method", *SCORE_TITLES])
    write_csv(table.astype({"n_clusters": "Int64", "pieces": "Int64"}), home / "scores.csv")
    scores = table.set_index(["group", "method"]).astype(float).dropna(axis="columns", how="all")
    values = {"folders": folders, "summaries": summaries, "failures": failures, "scores": scores}
    images = {value: home / folders[value] / "map.png" for value in summaries}
    values["maps"] = {
        v: b64encode(x.read_bytes()).decode() for v, x in images.items() if x.exists()
    }
    write_page("index.html", home / "index.html", title=title, by=by, shared=shared, **values)
