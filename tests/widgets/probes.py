"""What a browser would show and report, without a browser."""

from base64 import b64decode
from io import BytesIO
from pathlib import Path

import ipywidgets as ui
import numpy as np
from matplotlib.colors import to_hex
from PIL import Image

from nglab.widgets.map.mercator import to_degrees

INPUTS = Path(__file__).parents[1] / "data" / "inputs"


def html_of(widget):
    """The content of all HTML widgets in a widget."""
    if isinstance(widget, ui.HTML):
        return widget.value
    return "".join(map(html_of, getattr(widget, "children", ())))


def settled(widget):
    widget.wait()
    assert "nglab-error" not in html_of(widget)
    return widget


def picture(url):
    return np.asarray(Image.open(BytesIO(b64decode(url.partition(",")[2]))).convert("RGBA"))


def color_at(canvas, point):
    """The color that the map shows at a point of the plane, as #rrggbbaa."""
    image, (low, high) = picture(canvas.overlay.url), canvas.raster.window.corners
    x, y = ((point - low) / (high - low) * image.shape[1::-1]).astype(int)
    return to_hex(image[y, x] / 255, keep_alpha=True)


def click(leaflet_map, lat, lon):
    event = {"event": "interaction", "type": "click", "coordinates": [lat, lon]}
    leaflet_map._handle_custom_msg(event, [])


def click_point(canvas, point):
    click(canvas.map, *to_degrees([point])[0, ::-1])


def look_at(widget, center, zoom, size=(620, 520)):
    """Report a view, as the browser does after a pan or a zoom."""
    pixels = np.asarray(center) * 2**zoom + np.array([[-0.5], [0.5]]) * size
    degrees = to_degrees(pixels / 2**zoom)
    names = ["left", "top", "right", "bottom", "west", "north", "east", "south"]
    for pane in widget.panes:
        pane.canvas.map.set_state(
            dict(zip(names, np.append(pixels, degrees).tolist(), strict=True))
        )
    widget.wait()
