"""Opening files: delimited text, workbooks, Parquet, GIS formats, and archives of them."""

import gzip
import json
import re
import shutil
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from nglab.datasets import axes, layout
from nglab.datasets.audit import Finding
from nglab.datasets.numbers import EXACT, looks_like_number
from nglab.datasets.recipe import Recipe, Source
from nglab.datasets.sheet import Sheet, check_size, match_name
from nglab.errors import InputError
from nglab.words import quoted

Wanted = Callable[[str], bool] | None  # Which columns of a large file are worth reading.

MAX_BYTES = 4 * 2**30
LARGE = 10_000_000  # Cells.

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "cp1256", "cp1251"]
_TEXT = (".csv", ".tsv", ".tab", ".txt", ".gz")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".geoparquet", ".pq")
# GDAL goes by content, and some of its formats point to other files or to servers.
_SIGNATURES = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite format 3", ".fgb": b"fgb"}
_GIS = (*_SIGNATURES, ".geojson", ".json")
_LINKED_CRS = re.compile(rb'"crs"(?=\s*:\s*\{[^{}]*\{[^{}]*"(?:href|url)")', re.IGNORECASE)
_SIDECARS = (".shx", ".dbf", ".prj", ".cpg")
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, KeyError),
    *(zipfile.BadZipFile, pa.ArrowException, CalamineError),
)


def input_files(recipe: Recipe) -> list[Path]:
    """Every file that preparing the recipe reads, with the other parts of a shapefile."""
    files = []
    for source in filter(None, (recipe.data, recipe.boundaries, recipe.services)):
        path = source.path
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        files.append(path)
        if path.suffix.lower() == ".shp":
            files += _sidecars(path).values()
    return list(dict.fromkeys(files))


def _sidecars(path: Path) -> dict[str, Path]:
    siblings = sorted(other for other in path.parent.iterdir() if other.stem == path.stem)
    return {part.suffix.lower(): part for part in siblings if part.suffix.lower() in _SIDECARS}


def read(source: Source, key: str, wanted: Wanted = None) -> Sheet:
    """The table in the file that the study's table `key` names."""
    path = source.path
    suffix = path.suffix.lower()
    try:
        _check_bytes(path.name, path.stat().st_size)
        if suffix == ".zip":
            return _read_archive(source, key, wanted)
        if suffix in _TEXT:
            sheet = _read_text(source, key)
        elif suffix in _WORKBOOKS:
            sheet = _read_workbook(source, key)
        elif suffix in _PARQUET:
            sheet = _read_parquet(path, wanted)
        elif suffix in _GIS:
            sheet = _read_gis(source, key, wanted)
        else:
            known = ", ".join([*_TEXT, *_WORKBOOKS, *_PARQUET, *_GIS, ".zip"])
            raise InputError(f"{path.name} is not a kind of file that nglab reads: {known}.")
    except InputError:
        raise
    except _DAMAGE as error:
        cause = str(error).replace(str(path), path.name)
        raise InputError(f"{path.name} cannot be read as a {suffix} file: {cause}") from error
    if not len(sheet):
        raise InputError(f"{path.name} has no rows.")
    sheet.decimal = source.decimal
    axes.split_location(sheet)
    if layer := sheet.settings.get("layer"):
        text = f'The table of {path.name} is taken from "{layer}".'
        sheet.findings.insert(0, Finding("chosen", "file", text))
    return sheet


def _check_bytes(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds over {MAX_BYTES / 2**30:g} GB, the limit. Save a part of it."
        )


def _choose(source: Source, key: str, names: list[str], likely: list[str]) -> str:
    """The sheet, layer or archive member to read."""
    if source.layer is None and len(likely) == 1:
        return likely[0]
    if source.layer is not None and (found := match_name(source.layer, names)):
        return found
    if not names:
        raise InputError(f"{source.path.name} holds no table that nglab reads.")
    problem = "several tables" if source.layer is None else f'no table "{source.layer}"'
    raise InputError(
        f"{source.path.name} has {problem}. Set {key}.layer to one of {quoted(names)}."
    )


def _read_archive(source: Source, key: str, wanted: Wanted) -> Sheet:
    with zipfile.ZipFile(source.path) as archive, TemporaryDirectory() as folder:
        _check_bytes(source.path.name, sum(item.file_size for item in archive.infolist()))
        members = [n for n in archive.namelist() if not Path(n).name.startswith(".")]
        names = [n for n in members if n.lower().endswith(_TEXT + _WORKBOOKS + _PARQUET + _GIS)]
        likely = [n for n in names if n.lower().endswith(".shp")]
        likely = likely or [n for n in names if not re.search(r"(?i)metadata|\.txt$", n)] or names
        inner_layer = source.layer
        if len(likely) == 1 and source.layer not in names:
            member = likely[0]
        else:
            by_stem = {Path(n).stem: n for n in likely}
            layer = by_stem.get(source.layer or "", source.layer)
            member = _choose(source.model_copy(update={"layer": layer}), key, names, likely)
            inner_layer = None
        stem = Path(member).with_suffix("")
        paths = {n: archive.extract(n, folder) for n in members if Path(n).with_suffix("") == stem}
        inner = source.model_copy(update={"path": Path(paths[member]), "layer": inner_layer})
        sheet = read(inner, key, wanted)
    if source.layer is not None:
        sheet.settings["layer"] = source.layer
    return sheet


def _read_text(source: Source, key: str) -> Sheet:
    path = source.path
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        raw = bytearray()
        while block := file.read(2**24):
            raw += block
            _check_bytes(path.name, len(raw))
    way_out = f"Set {key}.encoding, or save the file as UTF-8."
    encoding = source.encoding
    if encoding is None:
        # A table is messier than prose. The default threshold can reject even marked UTF-8.
        if (best := from_bytes(raw, threshold=1, cp_isolation=_ENCODINGS).best()) is None:
            raise InputError(f"{path.name} is not text in an encoding that is detected. {way_out}")
        encoding = best.encoding.replace("_", "-")
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise InputError(f"{path.name} is not text in the encoding {encoding}. {way_out}") from None
    del raw
    sheet = layout.to_sheet(path.name, *layout.split_text(path.name, text))
    sheet.settings["encoding"] = encoding
    remark = f"{path.name} is read as {encoding} text."
    if not text.isascii():
        remark += f" If names look wrong, set {key}.encoding."
    sheet.findings.insert(0, Finding("chosen", "file", remark))
    return sheet


def _cell(value: Any) -> str:
    if type(value) is not float:
        return str(value)
    if value.is_integer():
        return str(int(value))
    return text if "e" in (text := repr(value)) else text + EXACT


def _read_workbook(source: Source, key: str) -> Sheet:
    path = source.path
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_bytes(path.name, sum(item.file_size for item in archive.infolist()))
    # Newer versions warn of a default for merged cells, which are not used here.
    with warnings.catch_warnings(action="ignore"), CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        pages = {
            name: book.get_sheet_by_name(name)
            for name in names
            if source.layer is None or match_name(source.layer, names) == name
        }
    # A page of notes or a small summary is no rival to the data.
    weights = {
        name: sum(looks_like_number(str(c)) for row in page.to_python(nrows=100) for c in row)
        for name, page in pages.items()
    }
    likely = [name for name in pages if 5 * weights[name] >= max(weights.values())]
    name = _choose(source, key, names, likely)
    check_size(path.name, pages[name].height, pages[name].width)
    padding = _zero_padding(path, name) if path.suffix.lower() in (".xlsx", ".xlsm") else {}

    def rows() -> Iterator[layout.Row]:
        for values in pages[name].to_python(skip_empty_area=False):
            row = list(map(_cell, values))
            for column, digits in padding.items():
                if column < len(row) and row[column].isdigit():
                    row[column] = row[column].zfill(digits)
            yield row

    sheet = layout.to_sheet(path.name, rows())
    if len(names) > 1:
        sheet.settings["layer"] = name
    return sheet


def _zero_padding(path: Path, name: str) -> dict[int, int]:
    """The columns in which a format such as 00000 shows leading zeros, which calamine drops."""
    with zipfile.ZipFile(path) as archive:
        has_styles = "xl/styles.xml" in archive.namelist()
        if not (has_styles and re.search(rb'formatCode="00+"', archive.read("xl/styles.xml"))):
            return {}
    from openpyxl import load_workbook  # Slow to import, and seldom needed.

    with path.open("rb") as file:
        rows = load_workbook(file, read_only=True, data_only=True)[name].iter_rows()
        return {
            cell.column - 1: len(cell.number_format)
            for row in islice(rows, 100)
            for cell in row
            if cell.value is not None and re.fullmatch("00+", cell.number_format)
        }


def _columns_to_read(path: Path, names: list[str], rows: int, wanted: Wanted) -> list[str]:
    if wanted and rows * len(names) > LARGE:
        names = list(filter(wanted, names))
    check_size(path.name, rows, len(names))
    return names


def _read_parquet(path: Path, wanted: Wanted) -> Sheet:
    with pq.ParquetFile(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
        geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
        names = [name for name in schema.names if name not in geo.get("columns", ())]
        table = file.read(_columns_to_read(path, names, rows, wanted))
    shapes = gpd.read_parquet(path, columns=[geo["primary_column"]]).geometry if geo else None
    return _typed_sheet(
        path, dict(zip(table.column_names, table.columns, strict=True)), rows, shapes
    )


@contextmanager
def _for_gdal(path: Path) -> Iterator[Path]:
    """The file, or a copy if its name looks like a URL's or it would send GDAL to a server."""
    geojson = b"" if path.suffix.lower() in _SIGNATURES else path.read_bytes()
    geojson, links = _LINKED_CRS.subn(b'"unused"', geojson)
    if not (links or set("!;?#") & set(str(path))):
        yield path
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, f"data{path.suffix}")
        for part in (path, *_sidecars(path).values()):
            shutil.copyfile(part, copy.with_suffix(part.suffix))
        if links:
            copy.write_bytes(geojson)
        yield copy


def _read_gis(source: Source, key: str, wanted: Wanted) -> Sheet:
    path = source.path
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if not file.read(20).startswith(_SIGNATURES.get(suffix, b"")):
            raise InputError(f"{path.name} is not a {suffix} file, despite its name.")
    if suffix == ".shp":
        for part in (".shx", ".dbf"):
            if part not in _sidecars(path):
                raise InputError(f"{path.name} needs {path.stem}{part} in the same folder.")
    layer, columns, settings = None, None, {}
    with warnings.catch_warnings(), _for_gdal(path) as plain:
        target = str(plain) if suffix in _SIGNATURES else f"GeoJSON:{plain}"
        warnings.simplefilter("ignore")  # GDAL's remarks on shapes; the audit makes its own.
        if suffix in _SIGNATURES:
            layers = dict(pyogrio.list_layers(target).tolist())
            likely = [name for name, kind in layers.items() if kind] or list(layers)
            layer = _choose(source, key, list(layers), likely)
            settings = {"layer": layer} if len(layers) > 1 else {}
            info = pyogrio.read_info(target, layer=layer, encoding=source.encoding)
            columns = _columns_to_read(path, list(info["fields"]), info["features"], wanted)
        frame = pyogrio.read_dataframe(
            target, layer=layer, columns=columns, encoding=source.encoding, on_invalid="fix"
        )
    shapes = frame.pop(frame.geometry.name) if isinstance(frame, gpd.GeoDataFrame) else None
    arrays = {
        name: pa.array(column.astype("str") if column.dtype == object else column, from_pandas=True)
        for name, column in frame.items()
    }
    sheet = _typed_sheet(path, arrays, len(frame), shapes)
    sheet.settings = settings
    return sheet


def _typed_sheet(path: Path, arrays: dict[str, Any], rows: int, shapes: Any) -> Sheet:
    columns = {}
    for name, array in zip(layout.unique_names(arrays), arrays.values(), strict=True):
        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks()
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        kind = array.type
        if pa.types.is_nested(kind) or "binary" in str(kind) or "extension" in str(kind):
            continue
        if pa.types.is_decimal(kind):
            array = array.cast(pa.float64())
        elif not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()):
            array = layout.clean_cells(array.cast(pa.string()))
        columns[name] = array
    shapes = None if shapes is None else shapes.reset_index(drop=True)
    return Sheet(path.name, columns, np.arange(1, rows + 1), shapes)
