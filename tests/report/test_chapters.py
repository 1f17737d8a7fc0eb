"""A notebook's figures in a chapter."""

import re
from base64 import b64decode, b64encode
from io import BytesIO

import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from PIL import Image

from nglab.report.chapters import Converter


@pytest.mark.parametrize(
    ("given", "width", "kept"), [("png", 40, "webp"), ("jpeg", 40, "jpeg"), ("png", 17_000, "png")]
)
def test_a_figure_keeps_its_size_and_color(tmp_path, given, width, kept):
    Image.new("RGB", (width, 30), (0, 114, 178)).save(file := BytesIO(), given)
    output = new_output("display_data", {f"image/{given}": b64encode(file.getvalue()).decode()})
    notebook = new_notebook(cells=[new_code_cell(outputs=[output], metadata={"alt": 'A "map"'})])
    (chapter,) = Converter({"one.ipynb": notebook}, None, [tmp_path], handout=False).chapters()
    image = Image.open(
        BytesIO(b64decode(re.search(f'image/{kept};base64,(.*?)"', chapter.html)[1]))
    )
    assert image.format.lower() == kept and image.size == (width, 30)
    assert image.getpixel((5, 5)) == pytest.approx((0, 114, 178), abs=3)
    assert f'alt="A &quot;map&quot;" width="{width}"' in chapter.html
