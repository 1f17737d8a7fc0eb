"""One run: from a study to its run folder."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from nglab import bundled
from nglab.datasets import Dataset
from nglab.errors import InputError
from nglab.kernels import Kernels
from nglab.plotting.summary import map_image
from nglab.report.chapters import Chapter, Converter
from nglab.report.pages import write_handouts
from nglab.report.parts import audit_notes, write_report
from nglab.runs.folders import RUNS, PathName, check_free, draft_for, new_name, publish
from nglab.runs.progress import QUIET, Watcher
from nglab.runs.records import write_records
from nglab.runs.series import Series, executing, read_series
from nglab.study import (
    METHODS,
    Settings,
    Study,
    fitted,
    open_study,
    read_settings,
    stability,
    write_study,
)
from nglab.study.files import StudyName
from nglab.study.results import measure_silhouettes
from nglab.threads import n_threads

AnyStudy = StudyName | Dataset | Study
# Makes guessed features count as listed, so that reports do not name the columns passed over.
AS_LISTED = {"provenance.worked_out.data.features": None}
# The methods whose stability nglab's own notebooks show. The others are refitted while those run.
_REFITS_SHOWN = ("kmeans", "ng", "cng")


def run(
    study: AnyStudy = None,
    out: PathName | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    lessons: bool = False,
    answers: bool = True,
    notebooks: PathName | None = None,
    watcher: Watcher = QUIET,
) -> Path:
    """Run a study's notebooks, and return the folder that holds its report and labels.

    `study` is anything that `open_study` takes, a DataFrame included, and `parameters` sets keys of
    the study file, dotted inside a table. `out` must be new or empty; by default it is a new folder
    under `runs/`. `notebooks` is a folder with an edited series, whose study.toml is then the
    default study. `lessons` also runs the lesson cells and writes handouts, with the exercises'
    `answers` or without.

    Raises InputError for bad input and RunError if a notebook fails. Either way, and after
    an interrupt, nothing is written.
    """
    series = read_series(notebooks, lessons=lessons, answers=answers)
    settings = load_settings(study, parameters, series.folder)
    target = None if out is None else check_free(Path(out).expanduser().absolute())
    kernels = Kernels(len(series.notebooks), series.folder, n_threads())
    with draft_for(target or RUNS / "new") as draft, kernels:
        write_run(draft, settings, series, kernels, watcher)
        return publish(draft, target or new_name(settings.title or settings.data.path.stem))


def load_settings(
    study: AnyStudy, parameters: Mapping[str, Any] | None, home: Path | None = None
) -> Settings:
    """The settings of anything that `open_study` takes, with one snapshot of their inputs.

    A Study or a Dataset stands for its settings and the snapshot that it was made from. None
    stands for the study file in `home`, the notebooks' folder, if there is one.
    """
    if study is None and home and (home / "study.toml").is_file():
        study = home / "study.toml"
    if isinstance(study, Study | Dataset):
        study = open_study(study).settings
    return read_settings(study, parameters).loaded()


def write_run(
    folder: Path,
    settings: Settings,
    series: Series,
    kernels: Kernels,
    watcher: Watcher = QUIET,
    group: str = "",
) -> None:
    """Fit a study, execute its notebooks, and write a run's files into an empty folder.

    `group` says which rows of a batch the study has. It then gets a small map for the index.
    """
    study = _fit(settings, watcher)
    for share in _refits(study, None if series.folder else _REFITS_SHOWN):
        watcher.step("Testing the clusters' stability", 0.2 + 0.1 * share)
    own = {"typology.path": Path("typology.toml")} if study.typology else {}  # The run gets a copy.
    write_study(study.resolved().replace(own), folder / "study.toml")
    private = {folder, series.folder or folder, *(x.path.parent for x in settings.files.values())}
    private |= {Path.cwd(), Path("~").expanduser(), Path(sys.prefix), bundled.DATA.parent}
    idle = {method.notebook for method in METHODS.values()}
    idle -= {METHODS[result.key].notebook for result in fitted(study.fit_all())}

    def chapters() -> Iterator[Chapter]:
        """The report asks for these last, so the rest of it is written while the notebooks run."""
        shown = {name: x for name, x in executed().items() if Path(name).stem not in idle}
        yield from Converter(shown, series.folder, private, handout=False).chapters()

    with executing(series, study, folder, kernels, watcher) as executed:
        for share in _refits(study, None):
            watcher.step("Running the notebooks", 0.3 + 0.4 * share)
        write_records(study, folder)
        if group and study.data.geometry is not None and study.usable():
            (folder / "map.png").write_bytes(map_image(study.usable()[0], 2.4))
        write_report(study, chapters(), folder / "report.html", group)
        if series.lessons:
            handouts = Converter(executed(), series.folder, private, handout=True).chapters()
            write_handouts(study.title, handouts, folder / "handouts")


def _fit(settings: Settings, watcher: Watcher) -> Study:
    """The study with every fit and score in its caches, where the notebooks find them.

    Fitting first also finds the settings that an estimator refuses before any notebook starts.
    """
    watcher.step("Preparing the data", 0)
    study = open_study(settings)
    if len(study.data.X) < 2:  # Only a typology lets it come this far.
        raise InputError(f"{settings.data.name} leaves 1 row, which is too few for a report.")
    watcher.say(str(audit_notes(study.data)))
    watcher.step("Fitting the methods", 0.05)
    results = fitted(study.fit_all())
    measure_silhouettes(results)
    for result in results:
        _ = result.colors, result.profiles, result.scores  # Or each kernel would work them out.
    watcher.say(repr(study))
    return study


def _refits(study: Study, keys: Iterable[str] | None) -> Iterator[float]:
    """Put some methods' stability in the study's cache. Before each, yield the share done."""
    for place, result in enumerate(results := fitted(study.fit_all(keys))):
        yield place / len(results)
        if result.divides:
            stability(study, result.key)
