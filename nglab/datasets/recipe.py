"""The tables of a study file that say how files become a Dataset."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MOST_LOST = 0.2  # The share of the rows that one column may cost.

# `crs = 4326`, `layer = 2021` and a column called 1990 are all natural in TOML.
Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class Table(BaseModel):
    """One table of a study file. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Source(Table):
    """A file, and how to open it. What is None is guessed."""

    path: Path
    layer: Text | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    crs: Text | None = None  # "none" is a plane in meters with no place on Earth.


class Data(Source):
    """An empty `id`, `label`, `x` or `y` says that there is no such column."""

    id: Text | None = None
    label: Text | None = None
    features: list[Text] | None = None
    where: str | None = None
    x: Text | None = None
    y: Text | None = None
    credit: str | None = None


class Boundaries(Source):
    id: Text | None = None


class Services(Source):
    x: Text | None = None
    y: Text | None = None
    kind: Text | None = None
    nearest: dict[str, list[Text]] = {}


class Prepare(Table):
    log: list[Text] = []
    scale: Literal["zscore", "robust", "minmax", "none"] = "zscore"
    missing: Literal["drop", "median"] = "drop"
    most_lost: Annotated[float, Field(ge=0, le=1)] = MOST_LOST
    mixed_levels: bool = False


class Recipe(Table):
    """Everything that decides which rows and numbers are clustered."""

    data: Data
    boundaries: Boundaries | None = None
    derived: dict[str, str] = {}
    services: Services | None = None
    prepare: Prepare = Prepare()
    titles: dict[str, str] = {}
