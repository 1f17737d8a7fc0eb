"""Scores for a grid of methods and settings."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from nglab.errors import InputError, RunError
from nglab.plotting import sweep_tradeoff
from nglab.runs.folders import PathName, draft_for, new_name
from nglab.runs.jobs import explain, run_jobs
from nglab.runs.progress import QUIET, Watcher
from nglab.runs.runner import AnyStudy, load_settings
from nglab.study import METHODS, SCORE_TITLES, Settings, Study, open_study, write_csv
from nglab.study.results import Skipped, measure_silhouettes
from nglab.study.settings import override

MOST_FITS = 100_000
Changes = tuple[tuple[str, str], ...]  # Dotted keys and their values.

# A value runs to the next comma that stands outside brackets and quotes.
_VALUE = re.compile(r"""(?:\[[^\]]*\]|\([^)]*\)|"[^"]*"|[^,])+""")
_SCORES = ["n_clusters_found", *(name for name in SCORE_TITLES if name != "n_clusters")]
_DATA_TABLES = Settings.model_fields.keys() - {"n_clusters", "seed", *METHODS}
_SYMBOLS = {"n_clusters": "k", "spatial_neighbors": "l"}


class _Fit(NamedTuple):
    """A method, and those settings of a combination that bear on it."""

    method: str
    data: Changes  # Those that call for preparing the data anew.
    seed: Changes
    options: Changes


def sweep(
    study: AnyStudy,
    grid: Mapping[str, str | Iterable[Any]],
    out: PathName | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    scheduler: str | None = None,
    watcher: Watcher = QUIET,
) -> Path:
    """Score every combination in `grid`; return the path of the table. Its plot is beside it.

    `study` is anything that `open_study` takes, a DataFrame included. `grid` gives the values for
    "method" or for any key of the study file, as a list or as text with commas. Each row has the
    scores that `run` gives with those settings. If some fits fail, the table is still written, and
    then RunError says so, or InputError where the settings were at fault.
    """
    settings = load_settings(study, parameters)
    axes = _axes(settings, grid)
    table = new_name(settings.title or "", "-sweep.csv") if out is None else Path(out)
    table = table.expanduser().absolute()
    if table.suffix.lower() != ".csv":
        raise InputError(f'--out must name a .csv file, not "{out}".')
    plot = table.with_suffix(".png")
    _check_free(table, plot)

    combinations = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    fits = [_fit_for(combination) for combination in combinations]
    jobs = list(dict.fromkeys(fits))
    rows: dict[_Fit, dict[str, Any]] = {}
    failures: list[Exception] = []

    def finished(job: _Fit, outcome: dict[str, Any] | Exception) -> None:
        if isinstance(outcome, Exception):
            failures.append(outcome)
            outcome = {"note": f"failed: {explain(outcome)}"}
        rows[job] = outcome
        watcher.step(f"Fitted {len(rows):,} of {len(jobs):,}", len(rows) / len(jobs))

    with draft_for(table) as draft:
        watcher.step("Preparing the data", 0)
        prepared = {x: open_study(override(settings, dict(x))) for x in {job.data for job in jobs}}
        pairs = {(job.data, job.seed) for job in jobs}
        studies = {(data, seed): prepared[data].vary(dict(seed)) for data, seed in pairs}
        run_jobs(partial(_score, studies), jobs, finished, scheduler, watcher)
        failure = InputError if all(isinstance(x, InputError) for x in failures) else RunError
        if len(failures) == len(jobs):
            raise failure(explain(failures[0]))
        columns = list(dict.fromkeys([*axes, "n_clusters", "seed", *_SCORES, "note"]))
        records = [rows[fit] | values for fit, values in zip(fits, combinations, strict=True)]
        types = dict.fromkeys(_SCORES, float) | {"n_clusters_found": "Int64", "pieces": "Int64"}
        frame = pd.DataFrame(records, columns=columns, dtype=object).astype(types)
        write_csv(frame, draft / table.name)
        figure = Figure(figsize=(9, 5.5), layout="constrained")
        sweep_tradeoff(frame, [_label(fit, axes) for fit in fits], ax=figure.add_subplot())
        figure.savefig(draft / plot.name, dpi=130)
        _check_free(table, plot)
        for path in (plot, table):
            (draft / path.name).rename(path)
    if failures:
        raise failure(
            f'{len(failures):,} of {len(jobs):,} fits failed; see the column "note" of {table}.\n'
            + explain(failures[0])
        )
    return table


def _axes(settings: Settings, grid: Mapping[str, str | Iterable[Any]]) -> dict[str, list[str]]:
    """The checked values of each key of the grid, as text. "method" comes first."""
    axes: dict[str, list[str]] = {}
    for key, given in grid.items():
        values = _VALUE.findall(given) if isinstance(given, str) else map(_text, given)
        key = "method" if key == "methods" else key
        axes[key] = list(dict.fromkeys(filter(None, map(str.strip, values))))
        if not axes[key]:
            raise InputError(f'The grid has no values for "{key}".')
    named = [key.partition(".")[0] for key in axes if key.partition(".")[0] in METHODS]
    axes = {"method": list(dict.fromkeys(named or settings.methods))} | axes
    if (size := prod(map(len, axes.values()))) > MOST_FITS:
        raise InputError(f"The grid has {size:,} combinations, and the limit is {MOST_FITS:,}.")
    for key, values in axes.items():
        for value in values:
            override(settings, {"methods" if key == "method" else key: value})
    if unused := set(named) - set(axes["method"]):
        raise InputError(f'The grid varies a key of "{min(unused)}", but not among its methods.')
    return axes


def _text(value: Any) -> str:
    """A value as it would be written on the command line."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | tuple) else str(value)


def _fit_for(combination: dict[str, str]) -> _Fit:
    """The fit that a combination needs. Those that differ only for other methods share one."""

    def changes(*tables: str) -> Changes:
        return tuple(item for item in combination.items() if item[0].partition(".")[0] in tables)

    method = combination["method"]
    options = changes("n_clusters", method) if METHODS[method].count else changes(method)
    return _Fit(method, changes(*_DATA_TABLES), changes("seed"), options)


def _label(fit: _Fit, axes: dict[str, list[str]]) -> str:
    """A fit's label in the plot: those of its settings that vary, apart from the seed."""
    varying = [(k.rpartition(".")[2], v) for k, v in fit.data + fit.options if len(axes[k]) > 1]
    return ", ".join(f"{_SYMBOLS.get(name, name)} = {value}" for name, value in varying)


def _score(studies: dict[tuple[Changes, Changes], Study], fit: _Fit) -> dict[str, Any]:
    """One fit's row of the table. `studies` has a Study for each pair of data and seed."""
    base = studies[fit.data, fit.seed]
    _ = base.estimate, base.count  # Cached here, they are handed on to every fit that varies it.
    study = base.vary(dict(fit.options) | {"methods": [fit.method]})
    row = {"n_clusters": study.k, "seed": study.settings.seed}
    if isinstance(result := study.fit(fit.method), Skipped):
        return row | {"note": f"skipped: {result.reason}"}
    measure_silhouettes([result])  # Inside `scores`, Python 3.11 would let only one thread work.
    note = "silhouettes estimated from a sample" if result.sampled else None
    return result.scores | row | {"n_clusters_found": result.n_clusters, "note": note}


def _check_free(*paths: Path) -> None:
    if taken := next(filter(os.path.lexists, paths), None):
        raise InputError(f'"{taken}" exists, and nglab overwrites nothing. Give --out a new name.')
