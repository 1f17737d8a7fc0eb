"""An input held in memory, so that it cannot change while a study works on it.

A DataFrame is held as a Parquet file, and so takes the same path as any other input.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

import geopandas as gpd
import pandas as pd

from nglab.datasets.read.layout import unique_names
from nglab.datasets.read.sheet import check_size
from nglab.errors import InputError

MAX_BYTES = 4 * 2**30

# What follows the stem in the names of the other files that belong to one. A geodatabase is a
# folder, and a GeoPackage keeps its latest edits beside it.
_SIDECARS = {".shp": "shx|dbf|prj|cpg", ".dbf": "cpg", ".tab": "dat|map|id", ".mif": "mid"}
_SIDECARS |= {".gpkg": "gpkg-wal", ".gdb": r"gdb/(a\w+\.gdbtabl[ex]|gdb)"}


@dataclass(frozen=True)
class Snapshot:
    """The bytes of an input file, or of a DataFrame written as Parquet."""

    name: str  # What messages call it. Never with a folder, since reports quote it.
    parts: dict[str, bytes] = field(repr=False)  # By suffix, in lower case; the main file first.
    index: pd.Index | None = field(default=None, repr=False, compare=False)  # A DataFrame's own.
    index_columns: tuple[str, ...] = ()  # The columns made from that index; the ID is the last.
    categories: tuple[str, ...] = ()  # The columns that the DataFrame held as categories.

    @classmethod
    def of_file(cls, path: Path) -> "Snapshot":
        """Read a file, together with its sidecar files."""
        is_folder = path.suffix.lower() == ".gdb" and path.is_dir()
        if not (is_folder or path.is_file()):
            raise InputError(f"There is no file {path}.")
        try:
            folder = path if is_folder else path.parent
            others = folder.iterdir() if path.suffix.lower() in _SIDECARS else ()
            names = (other.relative_to(path.parent).as_posix() for other in others)
            files = {part: path.parent / x for part, x in parts_of(path.name, names).items()}
            check_bytes(path.name, sum(file.stat().st_size for file in files.values()))
            parts = {part: b"" if x.is_dir() else x.read_bytes() for part, x in files.items()}
            return cls(path.name, parts)
        except OSError as error:
            raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error

    @property
    def suffix(self) -> str:
        """The main file's suffix, which tells its format."""
        return next(iter(self.parts))

    @property
    def content(self) -> bytes:
        """The main file's bytes."""
        return self.parts[self.suffix]


def parts_of(main: str, names: Iterable[str]) -> dict[str, str]:
    """A file and those of `names` that belong to it, by what follows the stem, in lower case.

    >>> parts_of("a.shp", ["a.DBF", "a.csv", "b.dbf"])
    {'.shp': 'a.shp', '.dbf': 'a.DBF'}
    """
    stem = main.removesuffix(suffix := Path(main).suffix)
    pattern = rf"{re.escape(stem)}\.(?i:{_SIDECARS.get(suffix.lower(), '(?!)')})"
    own = [main, *(name for name in sorted(names) if re.fullmatch(pattern, name))]
    return {name.removeprefix(stem).lower(): name for name in own}


def check_bytes(name: str, size: int) -> None:
    """Refuse a file, or what an archive unpacks to, beyond `MAX_BYTES`."""
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds over {MAX_BYTES / 2**30:g} GB, the limit. Save a part of it."
        )


def column_name(label: object) -> str:
    """The text that stands for a DataFrame's column label, which may be a number or a tuple.

    >>> column_name(2021), column_name(("income", "mean"))
    ('2021', 'income mean')
    """
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def snapshot_of_frame(frame: pd.DataFrame, name: str) -> Snapshot:
    """A copy of the frame, with an index that means something turned into columns."""
    check_size(name, *frame.shape)
    own = [(column_name(label), cells.reset_index(drop=True)) for label, cells in frame.items()]
    keys = _index_columns(frame.index)
    # set_index(drop=False) leaves a copy of the index among the columns.
    own = [(label, cells) for label, cells in own if not cells.equals(keys.get(label))]
    labels, values = [label for label, _ in own], [cells for _, cells in own]
    columns = dict(zip(unique_names([*labels, *keys]), [*values, *keys.values()], strict=True))
    table = pd.DataFrame({label: storable(cells) for label, cells in columns.items()})
    if shapes := [label for label in table if table[label].dtype == "geometry"]:
        active = column_name(getattr(frame, "active_geometry_name", None))
        table = gpd.GeoDataFrame(table, geometry=active if active in shapes else shapes[0])
    table.to_parquet(file := BytesIO(), index=False)
    typed = {name: cells for name, cells in columns.items() if cells.dtype == "category"}
    categories = (name for name, cells in typed.items() if 4 * cells.nunique() <= len(cells))
    parts, from_index = {".parquet": file.getvalue()}, tuple(columns)[len(own) :]
    return Snapshot(name, parts, frame.index.copy(), from_index, tuple(categories))


def _index_columns(index: pd.Index) -> dict[str, pd.Series]:
    """A column for each level of an index, and for several levels one more that joins them.

    Whole numbers without a name give none: they only tell where a row once stood.
    """
    if index.nlevels == 1 and index.name is None and index.inferred_type == "integer":
        return {}
    levels = {
        "index" + f" {level}" * (index.nlevels > 1) if name is None else column_name(name): (
            pd.Series(index.get_level_values(level))
        )
        for level, name in enumerate(index.names)
    }
    if len(levels) > 1:
        first, *others = (cells.astype("string") for cells in levels.values())
        levels[", ".join(levels)] = first.str.cat(others, sep=", ", na_rep="")
    return levels


def storable(cells: pd.Series) -> pd.Series:
    """Numbers, yes/no values and shapes as they are, and anything else as text."""
    if isinstance(cells.dtype, pd.CategoricalDtype | pd.SparseDtype):
        cells = cells.astype(object)
    cells = cells.infer_objects()
    kept = cells.dtype.kind in "iufb" or cells.dtype == "geometry"
    return cells if kept else cells.astype("string")  # In pandas 2, "str" spells out a gap: "None".
