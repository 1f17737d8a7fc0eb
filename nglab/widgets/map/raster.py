"""The visible part of a map as a raster of row numbers, and that raster as a colored image.

A vector layer sends all its geometry again for each new coloring. A raster is made once for each
view, and a new coloring is one table look-up and a small PNG.
"""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from matplotlib.colors import to_rgba_array
from PIL import Image
from scipy.ndimage import binary_dilation

from nglab.algorithms import kernel
from nglab.arrays import Floats, Ints, Mask
from nglab.plotting.style import INK
from nglab.widgets.map.mercator import MercatorShapes

_MOST_PIXELS = 3_200_000
_BORDERED = 11  # Screen pixels across, from which a polygon gets a border.
_FADED = 0.13  # The opacity of rows that are not lit.
_REACH = 6  # Screen pixels from a row within which a click finds it.


@dataclass(frozen=True)
class Window:
    """A rectangle of the plane, and the image that covers it."""

    left: int  # In image pixels from the plane's origin.
    top: int
    width: int
    height: int
    zoom: float  # Screen pixels to a unit of the plane, as a power of 2.
    density: float  # Image pixels to a screen pixel: 2, for dense screens, unless the map is huge.

    @classmethod
    def over(cls, corners: Floats, zoom: float) -> "Window":
        """The window between two corners of the plane, at a zoom level."""
        area = np.prod(np.maximum((corners[1] - corners[0]) * 2**zoom, 1))
        density = float(np.clip(np.sqrt(_MOST_PIXELS / area), 1, 2))
        low, high = np.round(corners * 2**zoom * density).astype(int)
        (left, top), (width, height) = low.tolist(), np.maximum(high - low, 1).tolist()
        return cls(left, top, width, height, zoom, density)

    @property
    def scale(self) -> float:
        """Image pixels to a unit of the plane."""
        return 2**self.zoom * self.density

    @property
    def corners(self) -> Floats:
        """The top left and bottom right corners, in the plane."""
        return np.cumsum([[self.left, self.top], [self.width, self.height]], axis=0) / self.scale

    def pixels(self, points: Floats) -> Floats:
        """Where points of the plane lie in the image."""
        return points * self.scale - (self.left, self.top)


class Raster:
    """The rows that a window shows. Where they overlap, the `lit` ones lie on top.

    For each pixel, `cells` has 0 where there is no row, else `2 * (row + 1)`, plus 1 on its border.
    """

    def __init__(self, shapes: MercatorShapes, window: Window, lit: Mask) -> None:
        rows = np.full((window.height, window.width), -1, np.int32)
        sizes = shapes.sizes * 2**window.zoom
        radius = _dot_radius(window, shapes.centers[~shapes.is_polygon], 130)
        for layer in filter(np.any, (~lit, lit)):
            # Specks could miss every pixel.
            specks = np.flatnonzero(layer & shapes.is_polygon & (sizes < 1.5))
            _dots(rows, window, shapes.centers[specks], specks, 1)
            _polygons(rows, window, shapes, layer)
            dots = np.flatnonzero(layer & ~shapes.is_polygon)
            _dots(rows, window, shapes.centers[dots], dots, radius)

        bordered = np.append(np.where(shapes.is_polygon, sizes >= _BORDERED, radius >= 3), False)
        edge = np.zeros(rows.shape, bool)
        edge[:, :-1] = rows[:, :-1] != rows[:, 1:]
        edge[:-1] |= rows[:-1] != rows[1:]
        self.window, self.lit, self.cells = window, lit, 2 * (rows + 1) + (edge & bordered[rows])

    def row_near(self, point: Floats) -> int | None:
        """The row that is drawn at a point of the plane, or else the nearest within reach."""
        spot, reach = self.window.pixels(point)[::-1], _REACH * self.window.density
        low, high = np.maximum([spot - reach, spot + reach + 1], 0).astype(int)
        drawn = low + np.argwhere(self.cells[low[0] : high[0], low[1] : high[1]])
        gaps = np.linalg.norm(drawn + 0.5 - spot, axis=1)
        found = gaps.min(initial=np.inf) <= reach
        return int(self.cells[*drawn[gaps.argmin()]]) // 2 - 1 if found else None

    def png_url(self, codes: Ints, colors: Sequence[str], marks: Floats, most_bytes: int) -> str:
        """An image in which row i has `colors[codes[i]]` and each mark a ring, as a data URL.

        Each color has four entries in the palette: plain, lightened for borders, and both again
        faded for rows that are not lit. Entry 0 is transparent, 1 and 2 are a ring and its center,
        and 3 is a dark rim around the lit rows, without which small, pale ones would be missed.
        To fit `most_bytes`, the image may shrink to one pixel for each of the screen's.
        """
        palette = np.repeat(to_rgba_array(["none", *colors]), 4, axis=0)
        palette[5::2, :3] = 0.45 + 0.55 * palette[5::2, :3]
        palette[6::4, 3] = palette[7::4, 3] = _FADED
        palette[1:4] = to_rgba_array([INK, "white", (INK, 0.6)])
        entries = 4 * (codes % len(colors) + 1) + 2 * ~self.lit
        # A cell's value is twice its row plus 2, and 1 more on a border, so it indexes this table.
        pixels = np.append([0, 0], entries[:, None] + [0, 1]).astype(np.uint8)[self.cells]
        if not self.lit.all():
            lit = np.append(False, self.lit)[self.cells // 2]
            pixels[binary_dilation(lit) & ~lit] = 3
        radius = min(_dot_radius(self.window, marks, 60), 5)
        for entry, share in ((1, 1), (2, 0.62)):
            _dots(pixels, self.window, marks, np.full(len(marks), entry), radius * share)

        image = Image.fromarray(pixels)
        image.putpalette(np.round(palette * 255).astype(np.uint8).tobytes(), "RGBA")
        for share in np.geomspace(1, 1 / self.window.density, 3):
            size = round(image.width * share) or 1, round(image.height * share) or 1
            smaller = image.resize(size, Image.Resampling.NEAREST)
            smaller.save(file := BytesIO(), "png", compress_level=4)
            if file.tell() <= most_bytes:
                break
        return "data:image/png;base64," + b64encode(file.getvalue()).decode()


def _polygons(image: np.ndarray, window: Window, shapes: MercatorShapes, drawn: Mask) -> None:
    """Scanline fill of the `drawn` rows by the even-odd rule, which leaves holes empty.

    Every crossing of an edge with a line of pixels is found at once. Sorted by polygon, line and
    column, the crossings pair up into the spans that lie inside.
    """
    height, width = image.shape
    kept = drawn[shapes.order][shapes.edge_owners]
    tops, bottoms = window.pixels(shapes.tops[kept]), window.pixels(shapes.bottoms[kept])
    first, last = _first_pixel(tops[:, 1], height), _first_pixel(bottoms[:, 1], height)
    counts = last - first
    edge = np.repeat(np.arange(len(counts)), counts)
    line = np.arange(len(edge)) - np.repeat(np.cumsum(counts) - last, counts)
    (x0, y0), (x1, y1) = tops[edge].T, bottoms[edge].T
    column = _first_pixel(x0 + (line + 0.5 - y0) * (x1 - x0) / (y1 - y0), width)
    shape = (len(shapes.order), height, width + 1)
    crossings = np.sort(np.ravel_multi_index((shapes.edge_owners[kept][edge], line, column), shape))
    owner, line, column = np.unravel_index(crossings, shape)
    spans = [line[::2], column[::2], column[1::2], shapes.order[owner[::2]]]
    _fill(image, np.column_stack(spans))


def _dots(image: np.ndarray, window: Window, points: Floats, values: Ints, radius: float) -> None:
    """Fill a disc of `radius` screen pixels around each point."""
    height, width = image.shape
    radius *= window.density
    seen = _inside(window, points, radius)
    if not seen.any():
        return
    x, y = window.pixels(points[seen]).T[..., None]
    line = np.floor(y).astype(np.intp) + np.arange(-int(radius) - 1, int(radius) + 2)
    half = np.sqrt(np.maximum(radius**2 - (line + 0.5 - y) ** 2, 0))
    start, stop = _first_pixel(x - half, width), _first_pixel(x + half, width)
    spans = np.stack(np.broadcast_arrays(line, start, stop, values[seen, None]), axis=-1)
    _fill(image, spans[(line >= 0) & (line < height)])


def _dot_radius(window: Window, points: Floats, room: float) -> float:
    """The radius of dots in screen pixels, which is larger the fewer of them are in view."""
    return float(np.clip(room / np.sqrt(_inside(window, points, 0).sum() + 1), 1.3, 6))


def _inside(window: Window, points: Floats, margin: float) -> Mask:
    half = np.array([window.width, window.height]) / 2
    return np.all(np.abs(window.pixels(points) - half) <= half + margin, axis=1)


def _first_pixel(positions: Floats, count: int) -> Ints:
    """The first pixel whose center lies at or after each position."""
    return np.clip(np.ceil(positions - 0.5), 0, count).astype(np.intp)


@kernel
def _fill(image: np.ndarray, spans: Ints) -> None:
    """Fill spans of pixels, each given as (line, first column, column after the last, value)."""
    for i in range(len(spans)):
        for column in range(spans[i, 1], spans[i, 2]):
            image[spans[i, 0], column] = spans[i, 3]
