"""A Leaflet map that shows a Dataset's places as one image, drawn anew for each view."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipyleaflet as leaflet
import numpy as np
import shapely

from nglab.arrays import Floats, Ints, Mask
from nglab.errors import InputError
from nglab.plotting.markup import text
from nglab.plotting.style import INK
from nglab.widgets.map.mercator import MercatorShapes, to_degrees, to_plane
from nglab.widgets.map.raster import Raster, Window

Basemap = bool | str | Mapping[str, Any]

_ZOOM_STEP = 0.25
_DEEPEST = 22
_MOST_BYTES = 200_000  # Of the images that one recoloring sends.
_SPARE = 0.1  # The share of the view that is drawn beyond each edge, for short pans.
_PADDING = 10  # Screen pixels around the data.


class Canvas:
    """`map` is the widget, and `raster` holds the rows that it shows.

    Rows are counted as in the Dataset's `ids`. After a pan or a zoom, `on_move` is to see to it
    that `paint` is called.
    """

    raster: Raster

    def __init__(
        self,
        shapes: MercatorShapes,
        size: tuple[int, int],
        basemap: Basemap,
        on_move: Callable[[], None],
    ) -> None:
        self.shapes, self._on_move = shapes, on_move
        tiles = _tiles(basemap) if shapes.on_earth else []
        self.overlay = leaflet.ImageOverlay(opacity=0.85 if tiles else 1)
        pen = {"color": INK, "weight": 2.5, "fill": False, "interactive": False}
        self.outline = leaflet.GeoJSON(data=_feature([]), style=pen, point_style={"radius": 10})
        self.map = leaflet.Map(
            layers=[*tiles, self.overlay, self.outline],
            center=to_degrees([shapes.bounds.mean(axis=0)])[0, ::-1].tolist(),
            zoom=self._fitting_zoom(size),
            zoom_snap=_ZOOM_STEP,
            min_zoom=0,
            max_zoom=_DEEPEST,
            attribution_control=False,
            layout={"height": f"{size[1]}px"},
        )
        if tiles:
            self.map.add(leaflet.AttributionControl(position="bottomright", prefix=""))
        if shapes.on_earth:
            self.map.add(leaflet.ScaleControl(position="bottomleft", imperial=False))

        self._window = Window.over(self._extent(self.map.zoom), self.map.zoom)  # The one in view.
        self._painted: tuple[Any, ...] = (None,) * 5
        self._outlined: int | None = None
        self._shown = False
        self.map.observe(self._moved, "pixel_bounds")

    def paint(
        self, codes: Ints, colors: list[str], lit: Mask, services: Sequence[str], n_maps: int
    ) -> None:
        """Give row i `colors[codes[i]]`, faded unless it is `lit`, and ring these services.

        `n_maps` are recolored together, and share the bytes that may be sent.
        """
        wanted: tuple[Any, ...] = (window := self._window, lit, codes, colors, services)
        same = list(map(np.array_equal, wanted, self._painted))
        if not all(same[:2]):
            self.raster = Raster(self.shapes, window, lit)
        if not all(same):
            marks = np.vstack([np.empty((0, 2)), *(self.shapes.services[x] for x in services)])
            with self.overlay.hold_sync():
                self.overlay.url = self.raster.png_url(codes, colors, marks, _MOST_BYTES // n_maps)
                (west, north), (east, south) = to_degrees(window.corners).tolist()
                self.overlay.bounds = [[south, west], [north, east]]
        self._painted = wanted

    def outline_row(self, row: int | None) -> None:
        """Outline one row, or none. A point, or a polygon too small to be seen, gets a ring."""
        if row == self._outlined:  # GeoJSON would send the same shape again, twice.
            return
        self._outlined = row
        parts = []
        if row is not None and (shape := self.shapes.geometries[row]):
            small = self.shapes.sizes[row] * 2**self._window.zoom < 10
            parts += [shape] if self.shapes.is_polygon[row] else []
            parts += [shape.centroid] if small or not parts else []
        self.outline.data = _feature(parts)

    def row_at(self, lat: float, lon: float) -> int | None:
        """The row that is drawn at a location, or else the nearest one within a few pixels."""
        return self.raster.row_near(to_plane([[lon, lat]])[0])

    def _moved(self, _: object) -> None:
        m = self.map
        width, height = m.right - m.left, m.bottom - m.top
        if width <= 0 or height <= 0:  # A hidden map has no size.
            return
        if not self._shown:  # Only now has the browser told how wide the map is.
            self._shown, m.zoom = True, self._fitting_zoom((width, height))
        view = to_plane([[m.west, m.north], [m.east, m.south]])
        # The map's own `zoom` can arrive in an earlier message than its bounds.
        zoom = round(np.log2(width / (view[1, 0] - view[0, 0])) / _ZOOM_STEP) * _ZOOM_STEP
        view += _SPARE * (view - view[::-1])
        self._window = Window.over(np.clip(view, *self._extent(zoom)), zoom)
        self._on_move()

    def _extent(self, zoom: float) -> Floats:
        return self.shapes.bounds + np.array([[-_PADDING], [_PADDING]]) / 2**zoom

    def _fitting_zoom(self, size: tuple[float, float]) -> float:
        extent = np.maximum(np.ptp(self.shapes.bounds, axis=0), 1e-3)
        zoom = np.log2((np.maximum(np.array(size) - 2 * _PADDING, 1) / extent).min())
        return float(max(0, zoom // _ZOOM_STEP * _ZOOM_STEP))


def _tiles(basemap: Basemap) -> list[leaflet.TileLayer]:
    if not basemap or os.environ.get("NGLAB_BASEMAP") == "0":
        return []
    source: Any = leaflet.basemaps.OpenStreetMap.Mapnik if basemap is True else basemap
    source = source if isinstance(source, Mapping) else {"url": source}
    url = source.build_url() if hasattr(source, "build_url") else source.get("url")
    if not (isinstance(url, str) and "{z}" in url):
        raise InputError(
            "basemap must be True, False, a map such as ipyleaflet.basemaps.OpenTopoMap, a "
            'URL with {z}, {x} and {y}, or {"url": ..., "attribution": ...}.'
        )
    credit = source.get("html_attribution") or text(source.get("attribution", ""))
    depth = {"max_zoom": _DEEPEST, "max_native_zoom": source.get("max_zoom", 19), "min_zoom": 0}
    return [leaflet.TileLayer(url=url, attribution=credit, **depth)]


def _feature(parts: Sequence[shapely.Geometry]) -> dict[str, Any]:
    """Shapes of the plane as one GeoJSON feature."""
    geometry = shapely.transform(shapely.GeometryCollection(parts), to_degrees)
    return {"type": "Feature", "properties": {}, "geometry": geometry.__geo_interface__}
