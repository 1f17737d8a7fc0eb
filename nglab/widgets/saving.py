"""Saving the explorer's view into the working folder, without losing what is there."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np

from nglab.datasets import Dataset, prepare
from nglab.errors import InputError
from nglab.study import label_table, read_settings, save_choices, write_csv
from nglab.widgets.views import View, missing_methods


def save_labels(view: View) -> Path:
    """Write the labels to a new file."""
    table = label_table(view.study.data, view.results)
    return _write_new("labels", ".csv", lambda path: write_csv(table, path))


def save_study(view: View, path: Path) -> Path:
    """Put the choices into `path` if it then gives this view, or else write a new study file."""
    if path.exists() and _would_give(path, view):
        return save_choices(missing_methods(read_settings(path), view.keys) | view.choices, path)
    if not view.settings.data.path.exists():
        raise InputError(
            "This data has no file for a study to name. Save the labels, or for a synthetic city "
            "explore the study that city.save(folder) writes."
        )
    if not _same_input(prepare(view.settings), view.study.data):
        raise InputError(
            f"{view.settings.data.path.name} does not give the rows and values on show, so no "
            "study file would give these labels. Load the data again, or save the labels."
        )
    return _write_new("study", ".toml", lambda path: path.write_text(view.toml(), "utf-8"))


def _would_give(path: Path, view: View) -> bool:
    ours = view.settings
    try:
        theirs = read_settings(path, view.choices)
        return (
            theirs.data.path == ours.data.path
            and all(getattr(theirs, name) == getattr(ours, name) for name in ("seed", *view.keys))
            and _same_input(prepare(theirs), view.study.data)
        )
    except InputError:
        return False


def _same_input(a: Dataset, b: Dataset) -> bool:
    """Whether the methods would get the same rows, values and locations from both."""
    return a.table.index.equals(b.table.index) and all(
        np.array_equal(getattr(a, name), getattr(b, name)) for name in ("X", "coords")
    )


def _write_new(stem: str, suffix: str, write: Callable[[Path], object]) -> Path:
    """Write under the first name that is free: labels.csv, labels-2.csv, ..."""
    for number in count(1):
        path = Path(f"{stem}-{number}{suffix}" if number > 1 else stem + suffix).absolute()
        try:
            path.touch(exist_ok=False)
            break
        except FileExistsError:
            continue
    try:
        write(path)
    except BaseException:
        path.unlink()  # An empty study.toml would stop every notebook in the folder.
        raise
    return path
