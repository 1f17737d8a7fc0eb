"""GIS formats, which GDAL reads.

GDAL picks a driver by a file's content, and some of its formats point to other files or to servers.
So it only sees a copy in an empty folder, of a file that starts as its format must and holds no
such pointer.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import pyogrio

from nglab.datasets.read.snapshot import Snapshot
from nglab.errors import InputError

_FEATURE = rb'(?s)[^[{]{0,100}\{.*?"type"\s*:\s*"Feature(Collection)?"'
# By suffix: how such a file starts, the prefix that names its driver, and the files that it needs.
FORMATS: dict[str, tuple[bytes, str, tuple[str, ...]]] = {
    ".gpkg": (b"SQLite format 3", "", ()),
    ".shp": (b"\0\0\x27\x0a", "", (".shx", ".dbf")),
    ".dbf": (rb"(?s)[^<{].[\0-\x0c]", "", ()),
    ".gdb": (b"$", "", ()),  # A folder.
    ".fgb": (b"fgb", "", ()),
    ".kml": (rb"(?s).{0,2000}<(\w+:)?kml", "", ()),
    ".gml": (rb"(?s).{0,4000}opengis\.net/gml", "", ()),
    ".tab": (rb"(?i)\s*!table", "", (".dat", ".map", ".id")),
    ".mif": (rb"(?i)\s*version", "", (".mid",)),
    **dict.fromkeys([".geojson", ".json"], (_FEATURE, "GeoJSON:", ())),
    **dict.fromkeys([".geojsonl", ".geojsons", ".jsonl", ".ndjson"], (_FEATURE, "GeoJSONSeq:", ())),
}
# Virtual layers, web services, and MapInfo's views and seamless tables.
_POINTER = re.compile(
    rb"(?is)<(OGR\w+DataSource|(\w+:)?WFS_Capabilities)|^\s*!table.*(open\s+table|IsSeamless)"
)
_LINKED_CRS = re.compile(rb'"crs"(?=\s*:\s*\{[^{}]*\{[^{}]*"(?:href|url)")', re.IGNORECASE)
# GML's schema is not fetched. Its fields are then read as text, so that codes keep their zeros.
_SETTINGS = dict.fromkeys(["GML_DOWNLOAD_SCHEMA", "GML_DOWNLOAD_WFS_SCHEMA"], "NO")
_SETTINGS |= {"GML_SKIP_RESOLVE_ELEMS": "ALL", "GML_FIELDTYPES": "ALWAYS_STRING"}
_LOCK = Lock()  # GDAL's settings belong to the whole process.


def is_gis(file: Snapshot) -> bool:
    """Whether a file has the suffix of a GIS format, and starts as that format does."""
    return file.suffix in FORMATS and bool(re.match(FORMATS[file.suffix][0], file.content))


@contextmanager
def opened(file: Snapshot) -> Iterator[str]:
    """The name under which GDAL finds a private copy of a file."""
    _, driver, needed = FORMATS[file.suffix]
    for part in (part for part in needed if part not in file.parts):
        raise InputError(f"{file.name} needs {Path(file.name).stem}{part} in the same folder.")
    if not driver and _POINTER.search(file.content, 0, 2**20):
        raise InputError(f"{file.name} points to other files or to a server. Give the data itself.")
    # GDAL's remarks on shapes are ignored, since the audit makes its own.
    with _LOCK, warnings.catch_warnings(action="ignore"), TemporaryDirectory() as folder:
        stem = Path(folder, re.sub(r"[!;?#]", "_", Path(file.name).stem))  # Else it is a URL.
        for part, content in file.parts.items():
            if part == ".gdb":
                Path(f"{stem}{part}").mkdir()
            else:
                safe = _LINKED_CRS.sub(b'"unused"', content) if driver else content
                Path(f"{stem}{part}").write_bytes(safe)
        before = {name: pyogrio.get_gdal_config_option(name) for name in _SETTINGS}
        pyogrio.set_gdal_config_options(_SETTINGS)
        try:
            yield f"{driver}{stem}{file.suffix}"
        finally:
            pyogrio.set_gdal_config_options(before)


def own_key(file: Snapshot, key: str, ids: list[int]) -> str:
    """The name of a column for the numbers that GDAL gives a file's rows, or "" if it made them up.

    `key` is the name of a database's primary key. The usual ones may only count the rows.
    """
    if FORMATS[file.suffix][1]:  # GDAL replaces a Feature's id where it is absent or repeated.
        return "id" * (list(map(int, re.findall(rb'"id"\s*:\s*(\d+)', file.content))) == ids)
    return key * (key.lower() not in ("fid", "objectid") or ids != list(range(1, len(ids) + 1)))
