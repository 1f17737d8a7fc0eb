"""Opening files: delimited text, workbooks, Parquet, GIS formats, and archives of them."""

import gzip
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from struct import error as StructError
from typing import Any

import chardet
import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
from python_calamine import CalamineError, CalamineWorkbook

from nglab.datasets.columns.axes import split_location
from nglab.datasets.read import gis, layout, snapshot
from nglab.datasets.read.numbers import EXACT, looks_like_number, matches
from nglab.datasets.read.sheet import Sheet, check_size, match_name
from nglab.datasets.read.snapshot import MAX_BYTES, Snapshot, check_bytes, parts_of, storable
from nglab.datasets.recipe import Source
from nglab.errors import InputError
from nglab.words import quoted

Wanted = Callable[[str], bool] | None  # Which columns of a large file are worth reading.

LARGE = 10_000_000  # Cells. Of a larger file, only the wanted columns are read.

_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, LookupError, StructError, zlib.error)
# Encodings of DOS and old Macs would win by chance. The only accent may be in the last row.
_detect = partial(chardet.detect, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=MAX_BYTES)


def read(source: Source, key: str, wanted: Wanted = None, main: Sheet | None = None) -> Sheet:
    """The table in the input that the study's table `key` names.

    Boundaries and services keep their findings and choices with those of the `main` table.
    """
    assert source.snapshot is not None
    sheet = Sheet(source.name, key, source.decimal, source.missing_values)
    if main is not None:
        sheet.findings, sheet.choices = main.findings, main.choices
    _fill(sheet, source.snapshot, source, wanted)
    if not len(sheet):
        raise InputError(f"{sheet.name} has no rows.")
    split_location(sheet)
    return sheet


def _fill(sheet: Sheet, file: Snapshot, source: Source, wanted: Wanted) -> None:
    """Read a file into an empty sheet. Whatever a library raises for damage becomes InputError."""
    if file.suffix not in _SUFFIXES:
        known = ", ".join(_SUFFIXES)
        raise InputError(f"{file.name} is not a kind of file that nglab reads: {known}.")
    if not (reader := _read_gis if gis.is_gis(file) else _READERS.get(file.suffix)):
        raise InputError(f"{file.name} is not a {file.suffix} file, despite its name.")
    try:
        reader(sheet, file, source, wanted)
    except InputError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, pa.ArrowException, CalamineError) as error:
        raise InputError(f"{file.name} cannot be read as a {file.suffix} file: {error}") from error


def _choose_layer(sheet: Sheet, layer: str | None, names: list[str], likely: list[str]) -> str:
    """The worksheet, layer or archive member to read: `layer`, or else the only likely one."""
    if not names:
        raise InputError(f"{sheet.name} holds no table that nglab reads.")
    key = f"{sheet.key}.layer"
    found = likely[0] if layer is None and len(likely) == 1 else layer and match_name(layer, names)
    if not found:
        problem = "several tables" if layer is None else f'no table "{layer}"'
        raise InputError(f"{sheet.name} has {problem}. Set {key} to one of {quoted(names)}.", key)
    if len(names) > 1 and key not in sheet.choices:
        sheet.choose(layer=found)
        sheet.note("chosen", "file", f'The table of {sheet.name} is taken from "{found}".')
    return found


def _open_archive(file: Snapshot) -> zipfile.ZipFile:
    """A ZIP file, unless it would unpack to more than the limit."""
    archive = zipfile.ZipFile(BytesIO(file.content))
    check_bytes(file.name, sum(item.file_size for item in archive.infolist()))
    return archive


def _read_archive(sheet: Sheet, file: Snapshot, source: Source, wanted: Wanted) -> None:
    """Read one member of a ZIP file, with its sidecar files. A geodatabase counts as one."""
    archive, layer = _open_archive(file), source.layer
    members = [n for n in archive.namelist() if not re.search(r"(^|/)(\.[^./]|__MACOSX)", n)]
    names = list(dict.fromkeys(re.sub(r"(?i)(?<=\.gdb)/.*", "", n) for n in members))
    names = [n for n in names if Path(n).suffix.lower() in _SUFFIXES.keys() - {".zip", ".kmz"}]
    likely = [n for n in names if n.lower().endswith((".shp", ".gdb"))]
    likely = likely or [n for n in names if not re.search(r"(?i)metadata|\.txt$", n)] or names
    if len(likely) == 1 and layer not in names:  # Then `layer` names a table inside that member.
        member = likely[0]
    else:
        by_stem = {Path(n).stem: n for n in likely}
        member = _choose_layer(sheet, by_stem.get(layer or "", layer), names, likely)
        source = source.model_copy(update={"layer": None})
    own = parts_of(member, members).items()
    parts = {part: archive.read(name) if name in members else b"" for part, name in own}
    sheet.name = Path(member).name
    _fill(sheet, Snapshot(sheet.name, parts), source, wanted)


def _read_gzip(sheet: Sheet, file: Snapshot, source: Source, wanted: Wanted) -> None:
    """Unpack a file, after a pass that only measures it. It is text unless its name says else."""
    size = gzip.GzipFile(fileobj=BytesIO(file.content)).seek(snapshot.MAX_BYTES + 1)
    check_bytes(file.name, size)
    suffix = Path(Path(file.name).stem).suffix.lower()
    suffix = suffix if suffix in _SUFFIXES.keys() - {".gz", ".zip", ".kmz"} else ".csv"
    _fill(sheet, Snapshot(file.name, {suffix: gzip.decompress(file.content)}), source, wanted)


def _read_text(sheet: Sheet, file: Snapshot, source: Source, wanted: Wanted) -> None:
    """Read delimited text."""
    key = f"{sheet.key}.encoding"
    encoding = source.encoding or _detect(file.content, compat_names=False)["encoding"] or "utf-8"
    try:
        text = file.content.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise InputError(
            f"{file.name} is not text in the encoding {encoding}. Set {key}, such as "
            '"cp1252" for Western Europe and the Americas, or save the file as UTF-8.',
            key,
        ) from None
    sheet.choose(encoding=(encoding := "utf-8" if encoding == "ascii" else encoding))
    sheet.separator = source.separator or layout.guess_separator(text)
    hint = "" if text.isascii() else f" If names look wrong, set {key}."
    remark = f"{file.name} is read as {encoding} text, split at {sheet.separator!r}.{hint}"
    sheet.note("chosen", "file", remark)
    layout.fill_sheet(sheet, layout.split_text(file.name, text, sheet.separator), source.header_row)


def _cell(value: Any, digits: int) -> str:
    """A workbook's cell as text. A whole number is padded with zeros to so many `digits`."""
    if type(value) is float and not value.is_integer():
        return text if "e" in (text := repr(value)) else text + EXACT
    text = str(int(value) if type(value) is float else value)
    return text.zfill(digits) if digits and text.isdigit() else text


def _read_workbook(sheet: Sheet, file: Snapshot, source: Source, wanted: Wanted) -> None:
    """Read a worksheet as rows of text, since it has titles and notes as a text file does."""
    archive = _open_archive(file) if zipfile.is_zipfile(BytesIO(file.content)) else None
    # Newer versions warn of a default for merged cells, which are not used here.
    with warnings.catch_warnings(action="ignore"):
        book = CalamineWorkbook.from_filelike(BytesIO(file.content))
        names, layer = book.sheet_names, source.layer
        candidates = [name for name in names if layer is None or match_name(layer, names) == name]
        pages = {name: book.get_sheet_by_name(name) for name in candidates}
    # Sheets with under a fifth as many numbers as the fullest are notes or summaries.
    weights = {
        name: sum(looks_like_number(str(c)) for row in page.to_python(nrows=100) for c in row)
        for name, page in pages.items()
    }
    likely = [name for name in pages if 5 * weights[name] >= max(weights.values())]
    name = _choose_layer(sheet, layer, names, likely)
    check_size(file.name, pages[name].height, pages[name].width)
    padding = _zero_padding(file, archive, name) if archive else {}
    rows = pages[name].to_python(skip_empty_area=False)
    texts = ([_cell(value, padding.get(j, 0)) for j, value in enumerate(row)] for row in rows)
    layout.fill_sheet(sheet, texts, source.header_row)


def _zero_padding(file: Snapshot, archive: zipfile.ZipFile, name: str) -> dict[int, int]:
    """The columns in which a format such as 00000 shows leading zeros, which calamine drops."""
    styles = zipfile.Path(archive, "xl/styles.xml")
    if not (styles.exists() and re.search(rb'formatCode="00+"', styles.read_bytes())):
        return {}
    from openpyxl import load_workbook  # Slow to import, and seldom needed.

    rows = load_workbook(BytesIO(file.content), read_only=True, data_only=True)[name].iter_rows()
    return {
        cell.column - 1: len(cell.number_format)
        for row in islice(rows, 100)
        for cell in row
        if cell.value is not None and re.fullmatch("00+", cell.number_format)
    }


def _columns_to_read(file: Snapshot, names: list[str], rows: int, wanted: Wanted) -> list[str]:
    """All columns of a small file, and the wanted ones of a large file. Too many are refused."""
    if wanted and rows * len(names) > LARGE:
        names = list(filter(wanted, names))
    check_size(file.name, rows, len(names))
    return names


def _read_parquet(sheet: Sheet, file: Snapshot, source: Source, wanted: Wanted) -> None:
    """Read Parquet or GeoParquet, which is also the form that a DataFrame arrives in."""
    parquet = pq.ParquetFile(pa.BufferReader(file.content))
    schema, rows = parquet.schema_arrow, parquet.metadata.num_rows
    geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
    names = [name for name in schema.names if name not in geo.get("columns", ())]
    table = parquet.read(_columns_to_read(file, names, rows, wanted))
    if geo:
        _check_nesting(file.name, parquet.read([primary := geo["primary_column"]])[0])
        frame = gpd.read_parquet(BytesIO(file.content), columns=[primary])
        sheet.shapes = frame.geometry.reset_index(drop=True)
    _fill_typed(sheet, schema.names, table, rows)
    sheet.index_columns = file.index_columns
    if file.index is not None and file.index.inferred_type == "integer" and file.index.is_unique:
        sheet.row_numbers = file.index.to_numpy()  # So that `frame.loc` finds the row of a message.


def _check_nesting(name: str, shapes: pa.ChunkedArray) -> None:
    """Refuse WKB so deeply nested that GEOS, which parses by recursion, would crash.

    GDAL's parser has a limit, so it tries first: all but points, lines and polygons, which cannot
    nest. What it writes is thrown away.
    """
    if "binary" not in str(shapes.type):  # GeoArrow's own encodings have a fixed depth.
        return
    nested = shapes.filter(~matches(shapes, r"^\x01[\x01-\x03]\x00")).to_numpy()
    scratch = {"driver": "FlatGeobuf", "geometry_type": "Unknown", "SPATIAL_INDEX": "NO"}
    try:
        pyogrio.raw.write(BytesIO(), nested, [], [], crs="EPSG:4326", **scratch)
    except pyogrio.errors.GeometryError:
        raise InputError(f"{name}: a shape is damaged or nested over 32 deep, the limit.") from None


def _read_with_pandas(sheet: Sheet, file: Snapshot, source: Source, wanted: Wanted) -> None:
    """Read Stata or JSON records, and go on as with a user's DataFrame."""
    if file.suffix == ".dta":
        frame = pd.read_stata(BytesIO(file.content))
    elif file.suffix == ".json":  # Not read_json, which takes some columns for dates.
        frame = pd.DataFrame(json.loads(file.content))
    else:
        frame = pd.DataFrame(json.loads(line) for line in file.content.splitlines() if line.strip())
    _read_parquet(sheet, snapshot.snapshot_of_frame(frame, file.name), source, wanted)
    sheet.row_numbers = np.arange(1, len(frame) + 1)  # The frame's index is not the user's.


def _read_gis(sheet: Sheet, file: Snapshot, source: Source, wanted: Wanted) -> None:
    """Read a layer with GDAL. The format's own IDs become a column."""
    fields, key, options = [], "", dict[str, Any](encoding=source.encoding)
    with gis.opened(file) as path:
        if not path.startswith("GeoJSON"):  # That has one layer, and each look parses all of it.
            layers = dict(pyogrio.list_layers(path).tolist())
            likely = [name for name, kind in layers.items() if kind] or list(layers)
            options["layer"] = _choose_layer(sheet, source.layer, list(layers), likely)
            info = pyogrio.read_info(path, **options)
            fields, key = list(info["fields"]), info["fid_column"]
            options["columns"] = _columns_to_read(file, fields, info["features"], wanted)
        frame = pyogrio.read_dataframe(path, on_invalid="fix", fid_as_index=True, **options)
    ids, frame = frame.index.tolist(), frame.reset_index(drop=True)
    sheet.spare_id = "id" * (file.suffix == ".kml" and "id" in frame and all(frame["id"].notna()))
    if (key := gis.own_key(file, key, ids)) and key not in frame:
        frame[key], sheet.spare_id = ids, key
        # A key that the author named is the ID. The others may be mere counters beside a true one.
        sheet.index_columns = (key,) * (key.lower() not in ("id", "fid", "objectid", "ogc_fid"))
    names = list(dict.fromkeys([*fields, *frame.columns]))
    sheet.shapes = frame.pop(frame.geometry.name) if isinstance(frame, gpd.GeoDataFrame) else None
    table = pa.table({name: storable(cells) for name, cells in frame.items()})
    _fill_typed(sheet, names, table, len(frame))


def _fill_typed(sheet: Sheet, names: list[str], table: pa.Table, rows: int) -> None:
    """Fill a sheet from a format that stores types. `table` has those of `names` that were read.

    Numbers and yes/no values stay as they are, lists and bytes are dropped, and the rest is text.
    """
    headings = dict(zip(names, layout.unique_names(names), strict=True))
    sheet.headings, sheet.row_numbers = [*headings.values()], np.arange(1, rows + 1)
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        array = chunks.combine_chunks()
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        kind = array.type
        if pa.types.is_nested(kind) or "binary" in str(kind) or "extension" in str(kind):
            continue
        if pa.types.is_decimal(kind):
            array = array.cast(pa.float64())
        elif not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()):
            array = layout.clean_cells(array.cast(pa.string()))
        sheet.columns[headings[name]] = array


# By suffix, the function that fills a sheet from such a file.
_READERS: dict[str, Callable[[Sheet, Snapshot, Source, Wanted], None]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], _read_text),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _read_workbook),
    **dict.fromkeys([".parquet", ".geoparquet", ".pq"], _read_parquet),
    **dict.fromkeys([".dta", ".json", ".jsonl", ".ndjson"], _read_with_pandas),
    **dict.fromkeys([".zip", ".kmz"], _read_archive),
    ".gz": _read_gzip,
}
_SUFFIXES = {**_READERS, **gis.FORMATS}
