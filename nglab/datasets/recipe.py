"""The tables of a study file that say how files become a Dataset."""

import hashlib
from collections.abc import Mapping
from functools import cache, reduce
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, model_validator

from nglab.datasets.read.snapshot import Snapshot, column_name, snapshot_of_frame

USUAL_LIMIT = 3.0  # Standard deviations.
MOST_LOST = 0.2  # The share of the rows that one column may cost.


def _as_text(value: Any) -> Any:
    """`crs = 4326`, `layer = 2021` and a column called 1990 are all natural in TOML."""
    return column_name(value) if pd.api.types.is_integer(value) or type(value) is tuple else value


def _as_limit(value: Any) -> Any:
    """`clip = true` stands for the usual limit, and `false` for none."""
    return {"true": USUAL_LIMIT, "false": 0}.get(str(value).lower(), value)


Text = Annotated[str, BeforeValidator(_as_text)]


class Table(BaseModel):
    """One table of a study file. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class File(Table):
    """A table that names a file. Once that is read, its bytes travel with the settings."""

    path: Path
    snapshot: InstanceOf[Snapshot] | None = Field(default=None, exclude=True, repr=False)

    @property
    def is_unsaved(self) -> bool:
        """Whether it came from memory, and so has no file until a study is saved."""
        return self.snapshot is not None and not self.path.is_absolute()


class Source(File):
    """A file of data, and how to open it. What is None is guessed.

    `path` may be given as a DataFrame. It then becomes the name that the frame is saved under.
    """

    layer: Text | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    separator: Annotated[str, Field(pattern=r'^[^"\r\n\x00]$')] | None = None
    header_row: Annotated[int, Field(ge=0, le=10_000)] | None = None  # From 1; 0 for no names.
    missing_values: list[str | float] | None = None
    crs: Text | None = None  # "none" is a plane in meters with no place on Earth.

    @model_validator(mode="before")
    @classmethod
    def _copy_frame(cls, values: Any) -> Any:
        if not (isinstance(values, dict) and isinstance(values.get("path"), pd.DataFrame)):
            return values
        table = cls.__name__.lower()
        snapshot = snapshot_of_frame(values["path"], f"{table} DataFrame".removeprefix("data "))
        return values | {"path": f"{table}.parquet", "snapshot": snapshot}

    @property
    def name(self) -> str:
        """What messages call this input."""
        return self.snapshot.name if self.snapshot else self.path.name


class Data(Source):
    """`[data]`: the rows to cluster. An empty `id`, `label`, `size`, `x` or `y` means none."""

    id: Text | None = None
    label: Text | None = None
    area: Text | None = None
    features: list[Text] | None = None
    exclude: list[Text] = []
    size: Text | None = None
    period: Text | None = None
    where: str | None = None
    variable: Text | None = None
    value: Text | None = None
    x: Text | None = None
    y: Text | None = None
    credit: str | None = None


class Boundaries(Source):
    """`[boundaries]`: the shapes for a table that has none."""

    id: Text | None = None


class Services(Source):
    """`[services]`: the schools, stops and so on that distances are measured to."""

    x: Text | None = None
    y: Text | None = None
    kind: Text | None = None
    nearest: dict[str, list[Text]] = {}
    within: dict[str, Annotated[float, Field(ge=0)]] = {}


class Prepare(Table):
    """`[prepare]`: from columns to the matrix.

    Where the features are guessed, so are `per`, `log`, `clip` and `weights`.
    """

    per: dict[Text, list[Text]] = {}
    shrink: bool = True
    categories: list[Text] = []
    log: list[Text] = []
    relative_log: bool = False
    clip: Annotated[float, BeforeValidator(_as_limit), Field(ge=0)] | None = None
    scale: Literal["zscore", "robust", "minmax", "rank", "none"] = "zscore"
    weights: dict[Text, Annotated[float, Field(gt=0, le=1e6)]] | None = None
    pooled: bool = False
    missing: Literal["drop", "median"] = "drop"
    most_lost: Annotated[float, Field(ge=0, le=1)] = MOST_LOST
    mixed_levels: bool = False

    @property
    def denominators(self) -> dict[str, str]:
        """`per` the other way round: for each count, the column that it is divided by."""
        return {count: total for total, counts in self.per.items() for count in counts}

    def only(self, features: list[str]) -> Self:
        """The same without any mention of other columns, but for these features' denominators."""

        def kept(names: list[str]) -> list[str]:
            return [name for name in names if name in features]

        per = {total: kept(counts) for total, counts in self.per.items() if kept(counts)}
        weights = {name: x for name, x in (self.weights or {}).items() if name in features}
        lists = {"categories": kept(self.categories), "log": kept(self.log)}
        return self.model_copy(update={"per": per, "weights": weights, **lists})


class Provenance(Table):
    """`[provenance]`: what nglab notes in a study that it saves. It never changes a result."""

    input_hash: str | None = None
    worked_out: dict[str, Any] = {}  # By dotted key, the values that nglab chose.


class Recipe(Table):
    """Everything that decides which rows and numbers are clustered."""

    # The columns that earlier results go by. Their cluster numbers are not guessed as features.
    label_columns: ClassVar[tuple[str, ...]] = ()

    data: Data
    boundaries: Boundaries | None = None
    derived: dict[str, str] = {}
    services: Services | None = None
    prepare: Prepare = Prepare()
    titles: dict[str, str] = {}
    provenance: Provenance = Provenance()

    @property
    def files(self) -> dict[str, File]:
        """The inputs, and any other table that names a file."""
        return {name: table for name, table in self if isinstance(table, File)}

    def loaded(self) -> Self:
        """The same with a snapshot of each input. Nothing made from it reads the disk again."""
        read = cache(Snapshot.of_file)
        unread = {name: x.path for name, x in self.files.items() if not x.snapshot}
        return self.replace({f"{name}.snapshot": read(path) for name, path in unread.items()})

    @property
    def input_hash(self) -> str:
        """SHA-256 of the input files' bytes."""
        digest = hashlib.sha256()
        inputs = {x.path: x.snapshot for _, x in self.loaded() if isinstance(x, Source)}
        for snapshot in inputs.values():
            for content in snapshot.parts.values() if snapshot else ():
                digest.update(content)
        return digest.hexdigest()

    @property
    def input_changed(self) -> bool:
        """Whether the study was saved with other data than it names now."""
        return (saved := self.provenance.input_hash) is not None and saved != self.input_hash

    def value(self: Any, key: str) -> Any:
        """The value of a dotted key, or None if there is none."""
        return reduce(lambda table, name: getattr(table, name, None), key.split("."), self)

    def replace(self, values: Mapping[str, Any]) -> Self:
        """A copy with other values for some dotted keys. They are not checked."""
        tables: dict[str, Any] = {}
        for key, value in values.items():
            table, _, name = key.partition(".")
            if name:
                value = tables.get(table, getattr(self, table)).model_copy(update={name: value})
            tables[table] = value
        return self.model_copy(update=tables)

    def is_worked_out(self, key: str) -> bool:
        """Whether a setting is left to nglab, or still has the value that nglab gave it."""
        return self.value(key) in (None, "auto", [], {}, self.provenance.worked_out.get(key))

    def with_choices(self, choices: Mapping[str, Any]) -> Self:
        """A copy with these values, and a record of those that the user had left to nglab."""
        values = self.provenance.worked_out | dict(choices)
        worked_out = {key: value for key, value in values.items() if self.is_worked_out(key)}
        return self.replace({**choices, "provenance.worked_out": worked_out})
