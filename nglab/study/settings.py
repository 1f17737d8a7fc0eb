"""What a study file may say, and changing it by dotted key. See docs/study-file.md."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, get_args, get_origin

import pandas as pd
from pydantic import BaseModel, Field, ValidationError, create_model, model_validator

from nglab.datasets import Recipe, Snapshot
from nglab.datasets.recipe import File
from nglab.errors import InputError, suggest
from nglab.study.methods import METHODS, Auto, ClusterCount

# The keys that name a column. For these, "" means that there is none.
_COLUMNS = ("id", "label", "area", "size", "size_column", "period", "variable", "x", "y", "kind")

if TYPE_CHECKING:  # A type checker cannot follow what is made from `METHODS` as the module loads.
    MethodKey = str
    _WithMethods = Recipe
else:
    MethodKey = Literal[*METHODS]
    _tables = {key: (method, method()) for key, method in METHODS.items()}
    _WithMethods = create_model("_WithMethods", __base__=Recipe, **_tables)


class TypologyFile(File):
    """`[typology]`: the typology that the study applies. `path` may be given as a Typology."""

    among: str | None = None  # Picks the rows that are labeled together, in place of `data.where`.

    @model_validator(mode="before")
    @classmethod
    def _copy_typology(cls, values: Any) -> Any:
        if not (isinstance(values, dict) and hasattr(given := values.get("path"), "to_toml")):
            return values
        snapshot = Snapshot("The typology", {".toml": given.to_toml().encode()})  # type: ignore[union-attr]
        return values | {"path": "typology.toml", "snapshot": snapshot}


class Settings(_WithMethods):
    """A checked study file, with absolute paths. Each method has a table named by its key."""

    label_columns: ClassVar[tuple[str, ...]] = tuple(METHODS)

    title: str | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    n_clusters: ClusterCount | Auto = "auto"
    methods: list[MethodKey] = Field(default=list(METHODS), min_length=1)
    typology: TypologyFile | None = None


def validate(values: Mapping[str, Any], source: str = "") -> Settings:
    """Settings from nested dictionaries, or an InputError that names each key at fault."""
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        faults: dict[str, list[Any]] = {}
        for fault in error.errors():  # A key that allows several types fails once for each.
            if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
                raise cause from None
            unknown = fault["type"] == "extra_forbidden"
            place = [str(part) for part in fault["loc"]]
            faults.setdefault(".".join(place) if unknown else _key_of(place), []).append(fault)
        lines = [_explain(key, found) for key, found in faults.items()]
        raise InputError("\n".join(f"{source}: {x}" if source else x for x in lines)) from None


def override(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Settings with some keys changed. Text is converted to each key's type; "" restores a default.

    Relative paths start at the working folder.
    """
    if not changes:
        return settings
    values = settings.model_dump(exclude_unset=True)
    for name, file in settings.files.items():  # A file keeps its snapshot until it is replaced.
        values[name]["snapshot"] = None if f"{name}.path" in changes else file.snapshot
    for key, value in changes.items():
        *tables, name = split_key(key)
        table = values
        for part in tables:
            table[part] = table.get(part) or {}
            table = table[part]
        kind = _KEYS.get(key) or get_args(_KEYS[".".join(tables)])[1]
        takes_list = any(get_origin(x) in (list, tuple) for x in (kind, *get_args(kind)))
        if value is None or (isinstance(value, str) and not value and name not in _COLUMNS):
            table.pop(name, None)
        elif isinstance(value, str) and value == "{}":
            table[name] = {}
        elif isinstance(value, str) and takes_list:
            items = next(csv.reader([value.strip().strip("[]")], skipinitialspace=True), [])
            table[name] = [item.strip().strip("'") for item in items]
        elif kind is Path and not isinstance(value, pd.DataFrame | BaseModel):
            table[name] = Path(str(value)).expanduser().absolute()
        else:
            table[name] = value
    return validate(values)


def split_key(key: str) -> list[str]:
    """The tables that lead to a key, then its name, which in an open table may hold dots."""
    if key in _KEYS:
        return key.split(".")
    table = _key_of(key.split("."))
    if get_origin(_KEYS.get(table)) is dict:
        return [*table.split("."), key.removeprefix(table + ".")]
    raise InputError(_unknown(key))


def _walk(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted key below a table, with its type."""
    for name, field in model.model_fields.items():
        options = (field.annotation, *get_args(field.annotation))
        tables = [x for x in options if isinstance(x, type) and issubclass(x, BaseModel)]
        if tables:
            yield from _walk(tables[0], f"{prefix}{name}.")
        elif not field.exclude:
            yield prefix + name, next((x for x in options if get_origin(x) is dict), options[0])


_KEYS = dict(_walk(Settings))  # Dotted key -> type.


def _key_of(place: list[str]) -> str:
    """The key that a path starts with. The rest leads into its value, such as a list."""
    starts = (".".join(place[:length]) for length in range(1, len(place) + 1))
    return next((start for start in starts if start in _KEYS), ".".join(place))


def _unknown(key: str) -> str:
    name = key.rpartition(".")[2]
    if misplaced := [known for known in _KEYS if known.rpartition(".")[2] == name]:
        hint = "Did you mean " + " or ".join(f'"{known}"' for known in misplaced) + "?"
    else:
        hint = suggest(key, [*_KEYS, *Settings.model_fields])
    return f'"{key}" is not a setting. {hint}'


def _explain(key: str, faults: list[Any]) -> str:
    kind, given = faults[0]["type"], faults[0]["input"]
    if kind == "extra_forbidden":
        return _unknown(key)
    if kind == "missing" and isinstance(given, dict):
        return f'"{key if key in _KEYS else key + ".path"}" is required.'
    if kind == "missing":
        return f"{key} needs two values, but got {given!r}."
    if key == "methods" and kind == "literal_error":
        return f'methods: there is no method "{given}". {suggest(str(given), METHODS)}'
    wanted = dict.fromkeys(x["msg"].removeprefix("Input ").split(", unable")[0] for x in faults)
    return f"{key} = {given!r} cannot be used: it {', or '.join(wanted)}."
