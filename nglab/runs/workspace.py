"""A folder to work in: the notebooks, and a study file that explains itself."""

import os
import sys
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from textwrap import fill
from typing import Any

import tomlkit

from nglab import bundled
from nglab.datasets import Dataset
from nglab.errors import InputError
from nglab.runs.folders import PathName, write_files
from nglab.runs.runner import AS_LISTED, AnyStudy, load_settings
from nglab.study import METHODS, Settings, open_study, store_frames, to_toml
from nglab.study.settings import override

# For each common key: what it does, and an example that is shown while the key is not set.
_GUIDE: dict[str, tuple[str, Any]] = {
    "title": ("The report's heading.", "My study"),
    "seed": ("The same seed gives the same clusters.", 0),
    "n_clusters": ('A number, or "auto" to let notebook 02 decide.', "auto"),
    "methods": (f"Any of: {', '.join(METHODS)}. By default, all.", ["kmeans", "ng", "cng"]),
    "data.path": ('Relative to this file. "nglab:" starts a file that comes with nglab.', ""),
    "data.id": ("The column that identifies a row.", "code"),
    "data.label": ("The column that names a row on maps.", "name"),
    "data.features": ("What rows are clustered on: columns, or names from [derived].", ["income"]),
    "data.size": ('The column that tells how large a row is. "" is none.', "population"),
    "data.where": ("Use only the rows for which this holds.", "population > 50"),
    "data.x": ("For a table: the column of longitudes or eastings.", "lon"),
    "data.y": ("The column of latitudes or northings.", "lat"),
    "data.crs": ("The coordinates' reference system, if the file does not say.", "EPSG:4326"),
    "data.credit": ("Printed under each map.", "Source: the statistics office"),
    "derived.density": ("New columns, by arithmetic on others.", "population / area_km2"),
    "prepare.log": ("Skewed features to take the logarithm of.", ["density"]),
    "prepare.clip": ("Limit values to this many standard deviations. 0 sets no limit.", 3),
    "prepare.scale": ('"zscore", "robust", "minmax", "rank" or "none".', "zscore"),
    "prepare.missing": ('"drop" leaves out a row with a missing value; "median" fills it.', "drop"),
    "prepare.per": ("The counts to take per 100 of each total.", {"population": ["children"]}),
    "prepare.weights": ("A feature's weight. By default, 1.", {"income": 2}),
    "titles.density": ("Features' titles in figures, with units.", "Density (per km²)"),
    "cng.spatial_neighbors": (
        "Each method has a table like this. CNG's l: 1 is geography alone, k attributes alone.",
        "auto",
    ),
}


def init(
    folder: PathName, data: AnyStudy = None, parameters: Mapping[str, Any] | None = None
) -> Dataset:
    """Copy the notebooks into a folder, beside a commented study file. Nothing is overwritten.

    `data` is anything that `open_study` takes; a DataFrame is stored in the folder. Returns the
    prepared data.
    """
    home = Path(folder).expanduser().absolute()
    files = _notebooks()
    if taken := [name for name in ("study.toml", *files) if os.path.lexists(home / name)]:
        raise InputError(
            f'"{folder}" already has {taken[0]}, and nglab overwrites nothing. '
            "Choose another folder."
        )
    study = open_study(load_settings(bundled.DEFAULT_STUDY if data is None else data, parameters))
    settings = store_frames(override(study.settings, AS_LISTED), write_files(home, files))
    write_files(home, {"study.toml": _commented(settings, home).encode()})
    return study.data


def _commented(settings: Settings, folder: Path) -> str:
    """A study file with a comment on each common key, whether it is set or not."""
    values = tomlkit.parse(to_toml(settings, folder, defaults=False)).unwrap()
    tables = {name: values.pop(name) for name in list(values) if isinstance(values[name], dict)}
    parts = ['# An nglab study. "nglab check" shows what it would cluster.\n']
    for table, keys in groupby(_GUIDE, lambda key: key.rpartition(".")[0]):
        given = tables.pop(table, {}) if table else values
        parts.append(f"\n[{table}]\n" if table else "")
        for dotted in keys:
            key, (comment, example) = dotted.rpartition(".")[2], _GUIDE[dotted]
            parts.append(fill(comment, 98, initial_indent="# ", subsequent_indent="# ") + "\n")
            own = _line(key, given.pop(key, {}))
            parts.append(own or "# " + _line(key, example))
        parts.extend(_line(key, value) for key, value in given.items())
    return "".join(parts) + ("\n" + tomlkit.dumps(tables) if tables else "")


def lab_command(folder: PathName | None, arguments: Sequence[str] = ()) -> list[str]:
    """The command that opens JupyterLab on a workspace, which is made first if it is missing."""
    home = Path(folder or ("." if Path("study.toml").is_file() else "workspace")).expanduser()
    if not any(home.glob("*.ipynb")):
        if (home / "study.toml").exists():
            write_files(home, _notebooks())
        else:
            init(home)
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    root = f"--ServerApp.root_dir={home.absolute()}"
    return [sys.executable, "-m", "jupyterlab", root, *as_root, *arguments]


def _notebooks() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(bundled.NOTEBOOKS.glob("*.ipynb"))}


def _line(key: str, value: Any) -> str:
    """One key of a table. A table within it becomes dotted keys, a line for each."""
    if type(value) is dict:
        return "".join(f"{key}.{_line(name, inner)}" for name, inner in value.items())
    item = tomlkit.item(value)
    if isinstance(item, tomlkit.items.Array):
        item.multiline(len(item.as_string()) > 80)
    return tomlkit.dumps({key: item})
