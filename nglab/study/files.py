"""Reading and writing study files."""

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias

import pandas as pd
import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from nglab import bundled
from nglab.errors import InputError
from nglab.study.settings import Settings, override, split_key, validate

StudyName: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Settings | None

_BUNDLED = "nglab:"  # Starts a path among the bundled data, wherever nglab is installed.
_LARGEST = 5_000_000  # Bytes.


def read_settings(study: StudyName = None, changes: Mapping[str, Any] | None = None) -> Settings:
    """The settings of a study file, a data file, a frame or a bundled study, with `changes`.

    None means `study.toml` in the working folder if there is one, else the bundled default.
    """
    if not isinstance(study, Settings | pd.DataFrame):
        study = _locate(study)
    if isinstance(study, Path) and study.suffix.lower() == ".toml":
        if "fitted" in (values := _parse(study).unwrap()):
            raise InputError(f"{study.name} is a typology. Give the data, and it as --typology.")
        written, folder = validate(values, study.name), study.parent
        hashed = bool(written.provenance.input_hash)
        study = map_paths(written, lambda file: _resolve(file, folder, hashed))
    elif not isinstance(study, Settings):
        study = validate({"data": {"path": study}})
    return override(study, changes or {})


def map_paths(settings: Settings, change: Callable[[Path], Path]) -> Settings:
    """The same settings with `change` applied to each input file's path."""
    return settings.replace({f"{name}.path": change(x.path) for name, x in settings.files.items()})


def to_toml(settings: Settings, folder: Path | None = None, *, defaults: bool = True) -> str:
    """The text of a study file. Paths in or beside `folder` are written relative to it.

    With `defaults` spelled out, the file means the same even if a later release changes one.
    """

    def portable(path: Path) -> str:
        if path.is_relative_to(bundled.DATA):
            return _BUNDLED + path.relative_to(bundled.DATA).as_posix()
        if folder and path.is_relative_to(folder):
            return path.relative_to(folder).as_posix()
        if folder and folder == folder.resolve() and path.is_relative_to(folder.parent):
            return "../" + path.relative_to(folder.parent).as_posix()
        return path.as_posix()

    values = settings.model_dump(mode="json", exclude_none=True, exclude_defaults=not defaults)
    for name, source in settings.files.items():
        values[name]["path"] = portable(source.path)
    values["provenance"] = values.pop("provenance", {})  # Last, since nobody needs to edit it.
    return tomlkit.dumps({key: value for key, value in values.items() if value != {}})


def store_frames(settings: Settings, folder: Path) -> Settings:
    """Write each DataFrame or unsaved typology into `folder`; give settings that name those files.

    No file is replaced: if data.parquet holds other data, the frame becomes data-2.parquet.
    """
    for name, source in settings.files.items():
        if source.is_unsaved and (snapshot := source.snapshot):
            paths = (folder / f"{name}{f'-{n}' * (n > 1)}{snapshot.suffix}" for n in count(1))
            path = next(x for x in paths if not x.exists() or x.read_bytes() == snapshot.content)
            write_whole(path, snapshot.content)
            stored = replace(snapshot, name=path.name, index=None)
            settings = settings.replace({f"{name}.path": path, f"{name}.snapshot": stored})
    return settings


def write_study(settings: Settings, path: str | os.PathLike[str], *, defaults: bool = True) -> Path:
    """Write a study file, with its input's hash, and any DataFrame beside it as (Geo)Parquet."""
    file = Path(path).resolve()
    settings = store_frames(settings, file.parent)
    settings = settings.replace({"provenance.input_hash": settings.input_hash})
    write_whole(file, to_toml(settings, file.parent, defaults=defaults).encode())
    return file


def save_choices(
    choices: Mapping[str, Any], path: str | os.PathLike[str] = "study.toml", study: StudyName = None
) -> Path:
    """Set dotted keys in a study file, keeping its other lines and its comments.

    A file that does not exist yet starts as a copy of `study`.
    """
    file = Path(path).resolve()
    before = read_settings(file if file.exists() else study)
    after = override(before, choices).model_dump(mode="json")
    document = _parse(file if file.exists() else write_study(before, file, defaults=False))
    for key in choices:
        *tables, name = split_key(key)
        table: Any = reduce(lambda parent, part: parent.setdefault(part, {}), tables, document)
        _edit(table, name, reduce(lambda parent, part: parent[part], tables, after).get(name))
    write_whole(file, tomlkit.dumps(document).encode())
    return file


def _edit(table: Any, name: str, value: Any) -> None:
    """Set a key of a parsed file. Lists and tables change item by item, and so keep their lines."""
    old = table.get(name)
    if value is None:
        table.pop(name, None)
    elif isinstance(old, dict) and isinstance(value, dict):
        for key in [*old, *value]:
            _edit(old, key, value.get(key))
    elif isinstance(old, Array) and isinstance(value, list):
        remarks = [line.strip() for line in old.as_string().splitlines() if "#" in line]
        for item in [item for item in old if item not in value]:
            old.remove(item)
        for place, item in enumerate(value):
            if list(old)[place : place + 1] != [item]:
                old.insert(place, item)
        del old[len(value) :]
        # tomlkit drops an item together with its comment. That line comes back as a comment.
        for line in remarks:
            if old.as_string().count("\n") and line.rpartition("#")[2] not in old.as_string():
                old.add_line(comment=line)
                old.add_line(indent="")
    elif old != value:
        table[name] = value


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that it appears whole or not at all. A failure names the file."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".nglab-") as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(content)
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def _locate(study: str | os.PathLike[str] | None) -> Path:
    if study is None:  # `nglab run` sets the variable for its notebooks.
        local = "study.toml" if Path("study.toml").is_file() else bundled.DEFAULT_STUDY
        study = os.environ.get("NGLAB_STUDY") or local
    if not isinstance(study, str | os.PathLike | int | float):
        kind = type(study).__name__
        raise InputError(f"nglab takes a DataFrame, a file or a study, not a {kind}.")
    if study in bundled.STUDIES:
        return bundled.DATA / str(study) / "study.toml"
    # papermill passes a name such as 2024 as a number.
    path = Path(os.fspath(study) if isinstance(study, os.PathLike) else str(study)).expanduser()
    if path.is_dir() and (path / "study.toml").is_file():
        path /= "study.toml"
    if not path.exists():
        raise InputError(
            f'There is no file "{study}". Give a study file, a data file, or one of the bundled '
            f"studies: {', '.join(bundled.STUDIES)}."
        )
    return path.absolute()


def _resolve(written: Path, folder: Path, hashed: bool) -> Path:
    """The file that a study file in `folder` means, on whichever system it was written.

    A full path from another machine is looked for in the folders around the study file, but only
    if the study holds a hash, which would give away a wrong file of the same name.
    """
    text, path = PureWindowsPath(written).as_posix(), folder / written.expanduser()
    if text.startswith(_BUNDLED):
        return bundled.DATA / text.removeprefix(_BUNDLED)
    candidates = [path, folder / text]
    if hashed and PureWindowsPath(written).anchor:
        parts, homes = Path(text).parts, [folder, *folder.parents[:3]]
        candidates += [Path(home, *parts[i:]) for i in range(1, len(parts)) for home in homes]
    path = next((x for x in candidates if os.path.isfile(x)), path)  # noqa: PTH113
    return path.parent.resolve() / path.name if ".." in path.parts else path


def _parse(path: Path) -> tomlkit.TOMLDocument:
    if path.stat().st_size > _LARGEST:
        raise InputError(f"{path.name} is over {_LARGEST:,} bytes, too large for a study file.")
    try:
        return tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except TOMLKitError as error:
        raise InputError(f"{path.name} is not valid TOML: {error}") from None
