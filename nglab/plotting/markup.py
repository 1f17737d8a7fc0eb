"""Pieces of HTML for cell outputs and widgets. Whatever a user wrote goes through `text`."""

from html import escape
from pathlib import Path

from nglab.words import NO_MATH

CSS = Path(__file__).with_name("markup.css").read_text(encoding="utf-8")


class Html(str):
    """HTML that a notebook renders as a cell's output."""

    def _repr_html_(self) -> str:
        return str(self)


def text(value: object) -> str:
    """Any value as HTML that shows it as typed, in its own writing direction.

    >>> text("<b>")
    '<bdi>&lt;b&gt;</bdi>'
    """
    return f"<bdi>{escape(str(value))}</bdi>"


def block(html: str, kind: str) -> str:
    """HTML in an element of class `nglab-KIND` that MathJax skips; nothing if `html` is empty."""
    return f'<div class="{NO_MATH} nglab-{kind}">{html}</div>' if html else ""


def note(words: object) -> str:
    """A remark in small print; nothing if there are no words."""
    return block(text(words) if words else "", "note")


def swatch(color: str) -> str:
    """A small square in a color, to stand before its name."""
    return f'<span class="nglab-swatch" style="background:{color}"></span>'


def table_row(head: str, *cells: str) -> str:
    """A table's row, from the HTML inside its heading and inside each cell."""
    return f"<tr><th>{head}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
