"""A typology: named clusters that can label other rows, and its file. See docs/typologies.md."""

import hashlib
import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zlib import crc32

import numpy as np
import pandas as pd
import tomlkit
from PIL import ImageColor
from pydantic import AfterValidator, StringConstraints, ValidationError, model_validator
from pyproj.exceptions import ProjError

from nglab.arrays import Ints
from nglab.datasets import Dataset, Preparation, Snapshot, prepare
from nglab.datasets.recipe import Prepare, Table
from nglab.errors import InputError
from nglab.study.colors import cluster_colors
from nglab.study.files import write_whole
from nglab.study.methods import METHODS, Method
from nglab.study.novelty import Experience
from nglab.study.results import Result
from nglab.study.settings import Settings
from nglab.words import html_block

FORMAT = 1
_LARGEST = 200_000_000  # Bytes.
_HEADER = """\
# An nglab typology. Edit the names, colors, descriptions and titles freely, and then use it:
#     nglab run DATA --typology typology.toml
# A name is marked as automatic until you replace it. Leave the tables under [fitted] as they are.
"""


def _as_hex(color: str) -> str:
    return "#{:02x}{:02x}{:02x}".format(*(min(x, 255) for x in ImageColor.getrgb(color)))


class Cluster(Table):
    """One type. Its color may be given in any way that CSS knows, such as "teal"."""

    number: int
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
    color: Annotated[str, AfterValidator(_as_hex)]
    description: str = ""


class Fitted(Table):
    """What was learned from the data. A checksum guards it, as a slip here would go unseen."""

    method: str
    automatic_names: list[int]  # The CRC-32 of each name that nglab made up; 0 for any other.
    holds: Literal["model", "ids"]
    settings: dict[str, Any]  # The method's table, as in a study file.
    size: str = ""
    prepare: Prepare
    preparation: Preparation
    experience: Experience
    plane: str | None = None  # The CRS of the model's positions, if it has both.
    model: dict[str, Any] = {}  # The estimator's `state()`.
    id: str = ""  # For a typology of IDs: their column, or else the hash of the numbered rows.
    input_hash: str | None = None
    members: list[list[str]] = []  # The IDs in each cluster.

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        """A checksum can be recomputed, and compiled loops would run past a short array."""
        k, d, model = len(self.automatic_names), len(self.experience.deciles), self.model
        units = np.shape(model.get("weights", model.get("cluster_centers", [])))[:1]
        shapes: dict[str, tuple[int, ...]] = {"means": (k, d), "scales": (d + 2,), "origin": (2,)}
        shapes |= dict.fromkeys(["weights", "cluster_centers"], (*units, d))
        shapes |= dict.fromkeys(["positions", "spatial_centers"], (*units, 2))
        shapes |= dict.fromkeys(["neuron_labels", "pinned"], units)
        for name, values in (model | {"means": self.experience.means}).items():
            array = np.array(values)
            if array.dtype.kind not in "if" or not np.isfinite(array).all():
                raise ValueError(f'"{name}" must hold finite numbers')
            if array.shape != shapes.get(name, array.shape):
                raise ValueError(f'"{name}" has the shape {array.shape}, not {shapes[name]}')
            if name in ("numbers", "neuron_labels") and {*array.flat} - {-1} != {*range(k)}:
                raise ValueError(f'"{name}" must hold the numbers 0 to {k - 1}')
        if np.max(model.get("scales", 1)) <= 0:
            raise ValueError('"scales" leaves no feature')
        if "shape" in model and (np.prod(np.maximum(model["shape"], 0)),) != units:
            raise ValueError("the grid does not have a place for each neuron")
        return self


class Typology(Table):
    """Clusters with names and colors, and all that it takes to find them again in other rows.

    `Result.typology` makes one, and `nglab.load_typology` reads one.
    """

    title: str = ""
    clusters: list[Cluster]
    titles: dict[str, str] = {}
    derived: dict[str, str] = {}
    nearest: dict[str, list[str]] = {}  # As `[services.nearest]` in a study file.
    fitted: Fitted

    @classmethod
    def of(cls, result: Result) -> "Typology":
        """The typology of a fitted result, with its automatic names."""
        data, model, recipe = result.data, result.model, result.data.recipe
        if (key := result.key) not in METHODS:
            raise InputError(f'A typology needs one of nglab\'s methods, and "{key}" is none.')
        stated = {name: getattr(model, name, None) for name in METHODS[key].model_fields}
        method = METHODS[key](**{name: x for name, x in stated.items() if x is not None})
        derived, nearest = data.definitions()
        fitted: dict[str, Any] = {
            "method": key,
            "automatic_names": [crc32(name.encode()) for name in result.names],
            "settings": method.model_dump(mode="json", exclude_none=True),
            "size": recipe.data.size if recipe.data.size in data.inputs else "",
            "prepare": recipe.prepare.only(data.features),
            "preparation": data.preparation,
            "experience": Experience.of(data, result.labels),
        }
        if getattr(model, "kept", None):
            crs = data.geometry.crs if method.needs and data.geometry is not None else None
            fitted |= {"holds": "model", "model": model.state(), "plane": crs and crs.srs}
        else:
            members = [list(data.table.index[result.labels == j]) for j in range(result.n_clusters)]
            fitted |= {"holds": "ids", "members": members, "id": recipe.data.id or ""}
            fitted["input_hash"] = None if recipe.data.id else data.input_hash
        looks = enumerate(zip(result.names, cluster_colors(result.colors), strict=True))
        return cls(
            title=result.study.title if result.study else result.title,
            clusters=[Cluster(number=j, name=name, color=color) for j, (name, color) in looks],
            titles={name: x for name, x in recipe.titles.items() if name in data.features},
            derived=derived,
            nearest=nearest,
            fitted=Fitted(**fitted),
        )

    @property
    def automatic(self) -> list[bool]:
        """For each cluster, whether it still has the name that nglab made up."""
        pairs = zip(self.clusters, self.fitted.automatic_names, strict=True)
        return [crc32(cluster.name.encode()) == mark for cluster, mark in pairs]

    @property
    def method(self) -> Method:
        """The method that found the clusters, with its settings."""
        return METHODS[self.fitted.method](**self.fitted.settings)

    def edited(self, **fields: Mapping[int, str] | None) -> "Typology":
        """A copy in which some clusters have another `name`, `color` or `description`."""
        clusters = [dict(cluster) for cluster in self.clusters]
        for field, values in fields.items():
            for number, value in pd.Series(values, dtype=object).items():
                if number not in range(len(clusters)):
                    last = len(clusters) - 1
                    raise InputError(f"There is no cluster {number!r}. They run from 0 to {last}.")
                clusters[number][field] = value
        return _validated(dict(self) | {"clusters": clusters}, "The typology")

    def apply(self, other: Any, **options: Any) -> Result:
        """Label other rows with these clusters' numbers, names and colors.

        `other` and the `options`, such as `services=`, are what `nglab.open_study` takes. The rows
        are prepared with the numbers that were learned, and nothing is fitted.
        """
        from nglab.study.opening import open_study  # Late, since a Study can hold a typology.

        result = open_study(other, typology=self, **options).fit(self.fitted.method)
        assert isinstance(result, Result)
        return result

    def label(self, settings: Settings, earlier: Dataset | None = None) -> Result:
        """A study's rows in these clusters. The study's own features and preparation give way.

        The scale of a new period depends on the other rows, and so does a label that heeds the
        neighbors. With `typology.among`, both are taken from the rows that it picks.
        """
        whole = None
        if among := settings.value("typology.among"):
            whole = self.label(settings.replace({"data.where": among, "typology.among": None}))
        method, colors = self.method, np.array([cluster.color for cluster in self.clusters], object)
        try:
            steps = whole.data.preparation if whole else self.fitted.preparation
            labels = self._predict(data := self._prepare(settings, earlier, steps))
            if whole:
                rows = whole.data.table.index.get_indexer(data.table.index)
                labels = np.where(rows >= 0, whole.labels[rows], labels)
            result = Result(method.key, method.title, data, labels, colors, applied=self)
            result.atypical = self.fitted.experience.exceeded_by(data, labels)
        except InputError as error:
            hint = " It measures distances, so give [services] too." * bool(self.nearest)
            message = f"The typology cannot be applied. {error}{hint * (not settings.services)}"
            raise InputError(message, error.key) from None
        except (LookupError, TypeError, ValueError, ProjError) as error:
            message = f"The typology cannot be applied, and may be damaged ({error!r})."
            raise InputError(f"{message} Save it again.") from error
        return result

    def _prepare(self, settings: Settings, earlier: Dataset | None, steps: Preparation) -> Dataset:
        fitted, own = self.fitted, settings.prepare
        changes: dict[str, Any] = {
            "data.features": list(fitted.preparation.steps),
            "data.size": fitted.size or settings.data.size,
            "data.period": settings.data.period or fitted.preparation.period,
            "data.id": fitted.id or None if settings.data.id is None else settings.data.id,
            "derived": settings.derived | self.derived,
            "titles": self.titles | settings.titles,
            "prepare": fitted.prepare,
            "prepare.mixed_levels": own.mixed_levels or fitted.prepare.mixed_levels,
            "prepare.most_lost": 1,
        }
        if settings.services:
            changes["services.nearest"] = settings.services.nearest | self.nearest
        known = {id for ids in fitted.members for id in ids} if fitted.holds == "ids" else None
        if fitted.input_hash not in (None, settings.input_hash):
            raise InputError("It holds row numbers, which fit only the data that it came from.")
        data = prepare(settings.replace(changes), earlier, steps, known)
        if reason := self.method.obstacle(data):
            raise InputError(f"Its method is {self.method.title}, and {reason}.")
        fitted.experience.check(data)
        return data

    def _predict(self, data: Dataset) -> Ints:
        fitted, method = self.fitted, self.method
        if fitted.holds == "ids":
            numbers = {id: j for j, ids in enumerate(fitted.members) for id in ids}
            return data.table.index.map(numbers).to_numpy(np.intp)
        inputs = method.inputs(data)
        if method.needs:
            inputs["coords"] = data.coords_in(fitted.plane)
        return method.build(method.model_dump(), 0).restore(fitted.model).predict(data.X, **inputs)

    def to_toml(self) -> str:
        """The text of this typology's file."""
        values = self.model_dump(mode="json", exclude_none=True)
        fitted = "".join(_lines({"fitted": values.pop("fitted")}))
        head = {"format": FORMAT, "checksum": _checksum(tomllib.loads(fitted)["fitted"])}
        return _HEADER + "".join(_lines(head | {k: x for k, x in values.items() if x})) + fitted

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the typology as a TOML file, and return its path."""
        write_whole(file := Path(path).expanduser().absolute(), self.to_toml().encode())
        return file

    def __repr__(self) -> str:
        marks = (" (automatic name)" * automatic for automatic in self.automatic)
        lines = [f"{x.number}: {x.name}{y}" for x, y in zip(self.clusters, marks, strict=True)]
        return "\n".join([f"A typology of {self.title}, by {self.method.title}", *lines])

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return html_block(*repr(self).splitlines())


def load_typology(path: str | os.PathLike[str]) -> Typology:
    """Read a typology file. It holds only text and numbers, and reading it runs no code."""
    return parse_typology(Snapshot.of_file(Path(path).expanduser()))


def parse_typology(file: Snapshot) -> Typology:
    """The typology in a file's bytes, or an InputError that says what is wrong with it."""
    if len(file.content) > _LARGEST:
        raise InputError(f"{file.name} is over {_LARGEST:,} bytes, too large for a typology.")
    try:
        values = tomllib.loads(file.content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.name} is damaged, or is not TOML in UTF-8: {error}") from None
    if (found := values.pop("format", None)) != FORMAT:
        why = "is no typology file" if found is None else f"has format {found!r}, for a later nglab"
        raise InputError(f"{file.name} {why}. This version reads typologies of format {FORMAT}.")
    if values.pop("checksum", None) != _checksum(values.get("fitted")):
        raise InputError(
            f"{file.name} is damaged: what stands under [fitted] was changed or cut off. Take that "
            "part from a good copy, or save the typology again."
        )
    return _validated(values, file.name)


def _validated(values: dict[str, Any], name: str) -> Typology:
    """The typology that these values describe, or an InputError that calls it by `name`."""
    try:
        typology = Typology.model_validate(values)
        if (key := typology.fitted.method) not in METHODS:
            raise InputError(f'{name} needs the method "{key}" of a later nglab.')
        METHODS[key].model_validate(typology.fitted.settings)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, x['loc']))}: {x['msg']}" for x in error.errors()[:3])
        raise InputError(f"{name} cannot be used. {'. '.join(faults)}.") from None
    typology.clusters.sort(key=lambda cluster: cluster.number)
    if [x.number for x in typology.clusters] != [*range(k := len(typology.fitted.automatic_names))]:
        raise InputError(f"{name} must list each of its clusters once, numbered 0 to {k - 1}.")
    return typology


def _checksum(fitted: object) -> str:
    return hashlib.sha256(json.dumps(fitted, default=str).encode()).hexdigest()[:16]


def _lines(table: dict[str, Any], path: str = "") -> Iterator[str]:
    """A table as TOML, with a line for each row of a matrix.

    tomlkit takes quadratic time for long arrays, so values are written as JSON, which TOML accepts.
    """
    for key, value in sorted(table.items(), key=lambda item: isinstance(item[1], dict)):
        name = tomlkit.key(key).as_string()
        if isinstance(value, dict):
            yield f"\n[{path}{name}]\n"
            yield from _lines(value, f"{path}{name}.")
        elif key == "clusters" and not path:
            yield from (f"\n[[clusters]]\n{''.join(_lines(cluster))}" for cluster in value)
        else:
            matrix = isinstance(value, list) and value and isinstance(value[0], list)
            rows = [json.dumps(x, ensure_ascii=False) for x in (value if matrix else [value])]
            text = "[\n  " + ",\n  ".join(rows) + ",\n]" if matrix else rows[0]
            yield f"{name} = {text}\n".replace("\x7f", r"\u007f")
