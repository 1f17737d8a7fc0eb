"""What a study file may say. docs/study-file.md describes each key."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field, create_model, model_validator

from nglab.datasets import Recipe, Snapshot
from nglab.datasets.recipe import File
from nglab.study.methods import METHODS, Auto, ClusterCount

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
