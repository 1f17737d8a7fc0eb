"""An executed notebook as HTML that runs and loads nothing: a report's chapter, or a handout."""

import base64
import io
import mimetypes
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import nh3
from latex2mathml.converter import convert
from nbconvert.filters import strip_ansi
from nbconvert.filters.markdown_mistune import InvalidNotebook, IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from PIL import Image

from nglab.threads import thread_map

_MATH_TAGS = (
    "math|mrow|mi|mn|mo|ms|mtext|mspace|msub|msup|msubsup|mfrac|msqrt|mroot|mover|munder|"
    "munderover|mtable|mtr|mtd|mstyle|mpadded|mphantom|menclose"
)
_ATTRIBUTES = "class style colspan rowspan scope dir open width"
_STYLES = (
    "color background-color font-weight font-style text-align border-left border-bottom padding"
)
_VERY_WIDE = 1_250  # Pixels. A handout prints a wider figure on a page that lies on its side.


class Chapter(NamedTuple):
    """One notebook as HTML, with the link by which the other notebooks refer to it."""

    name: str  # The notebook's file name, without its suffix.
    link: str
    title: str
    html: str


def tags(cell: NotebookNode) -> set[str]:
    """The tags of a notebook's cell."""
    return set(cell.metadata.get("tags", ()))


class Converter:
    """Turns the executed notebooks of a series, by file name, into the chapters of a report.

    Links between the notebooks keep working, and pictures in their `folder` are embedded.
    Wherever a cell printed one of the `private` folders, an ellipsis stands in its place.
    With `handout`, each notebook is a page of its own, and keeps its code and its lessons.
    """

    def __init__(
        self, notebooks: dict[str, Any], folder: Path | None, private: Iterable[Path], handout: bool
    ) -> None:
        self.folder, self.handout = folder, handout
        hidden = {"parameters", "injected-parameters", *([] if handout else ["lesson", "setup"])}
        shown = {x: [c for c in notebooks[x].cells if not tags(c) & hidden] for x in notebooks}
        self.notebooks = {file: cells for file, cells in shown.items() if cells}
        texts = {str(form) for path in private for form in (path, path.resolve()) if path.name}
        longest_first = sorted(texts | set(map(escape, texts)), key=len, reverse=True)
        self.private = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")

    def chapters(self) -> list[Chapter]:
        """A chapter for each notebook that has a cell to show."""
        return thread_map(self._chapter, self.notebooks)

    def _chapter(self, file: str) -> Chapter:
        first = next((cell for cell in self.notebooks[file] if cell.cell_type == "markdown"), None)
        heading = re.match(r"\s*# +(.+)", first.source) if first else None
        title = heading[1].strip() if heading else Path(file).stem
        parts = []
        for cell in self.notebooks[file]:
            if cell.cell_type == "markdown":
                text = cell.source[heading.end() if heading and cell is first else 0 :]
                parts.append(self._markdown(text, cell.get("attachments")))
            elif cell.cell_type == "code":
                alt = str(cell.metadata.get("alt") or f"A figure from the notebook {title}")
                parts.append(_Renderer(self.handout).block_code(cell.source, "python"))
                parts += [self._output(output, alt) for output in cell.outputs]
        return Chapter(Path(file).stem, self._link(file), title, "\n".join(parts).strip())

    def _link(self, file: str) -> str:
        name = quote(Path(file).stem, safe="")
        return f"./{name}.html" if self.handout else "#notebook-" + name.replace("%", "~")

    def _markdown(self, text: str, attachments: Any = None) -> str:
        renderer = _Renderer(self.handout, attachments)
        html = self._sanitize(MarkdownWithMath(renderer).render(text))
        # Formulas go in last, because the sanitizer would refuse MathML. Their text is escaped.
        return re.sub("\ue000(\\d+)\ue000", lambda found: renderer.formulas[int(found[1])], html)

    def _output(self, output: NotebookNode, alt: str) -> str:
        if output.output_type == "stream":  # Warnings quote code and paths.
            return self._text(output.text) if output.name == "stdout" else ""
        data = output.get("data", {})
        if "application/vnd.jupyter.widget-view+json" in data:
            return ""
        if encoded := data.get("image/png") or data.get("image/jpeg"):
            return _figure(alt, *_compress(base64.b64decode(encoded)))
        if svg := data.get("image/svg+xml"):
            return _figure(alt, _data_url("image/svg+xml", svg.encode()))
        if html := data.get("text/html"):
            html = self._sanitize(self.private.sub("…", html))
            return f'<div class="output" tabindex="0">{html}</div>'
        if markdown := data.get("text/markdown") or data.get("text/latex"):
            return self._markdown(self.private.sub("…", markdown))
        text = data.get("text/plain", "")
        return "" if re.match(r"\[?<(Axes|Figure|matplotlib)", text) else self._text(text)

    def _text(self, text: str) -> str:
        text = escape(self.private.sub("…", strip_ansi(text)).strip("\n"))
        if re.search(r"  \S|\t", text):  # Aligned by spaces.
            return f'<pre class="printed" tabindex="0">{text}</pre>'
        return "".join(f'<p class="printed">{line}</p>' for line in text.splitlines() if line)

    def _picture(self, name: str) -> str | None:
        """A picture in the notebooks' folder, as a data URL."""
        kind = mimetypes.guess_type(name)[0] or ""
        if self.folder is None or not kind.startswith("image/"):
            return None
        file = (self.folder / name).resolve()
        inside = file.is_relative_to(self.folder.resolve()) and file.is_file()
        return _data_url(kind, file.read_bytes()) if inside else None

    def _sanitize(self, html: str) -> str:
        """The same HTML without anything that runs or loads, and with links that work."""

        def checked(tag: str, attribute: str, value: str) -> str | None:
            if attribute == "src":
                return value if value.startswith("data:image/") else self._picture(unquote(value))
            if attribute != "href" or re.match(r"https?://|mailto:", value):
                return value
            file = unquote(value.partition("#")[0]).removeprefix("./")
            return self._link(file) if file in self.notebooks else None

        return nh3.clean(
            html,
            attributes={"*": set(_ATTRIBUTES.split()), "a": {"href"}, "img": {"src", "alt"}},
            attribute_filter=checked,
            filter_style_properties=set(_STYLES.split()),
            url_schemes={"http", "https", "mailto", "data"},
        )


class _Renderer(IPythonRenderer):
    """Jupyter's Markdown, with formulas as MathML, which browsers draw by themselves.

    Each formula is kept in `formulas`, and leaves its number in the text between two U+E000.
    """

    def __init__(self, handout: bool, attachments: Any = None) -> None:
        super().__init__(escape=False, exclude_anchor_links=True, attachments=attachments)
        self.handout = handout
        self.formulas: list[str] = []

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return super().heading(text, level if self.handout else min(max(level, 2) + 2, 6), **attrs)

    def block_code(self, code: str, info: str | None = None) -> str:
        return super().block_code(code, info) if self.handout else ""

    def image(self, text: str, url: str, title: str | None = None) -> str:
        try:
            return super().image(text, url, title)
        except InvalidNotebook:  # Its attachment is missing.
            return text

    def inline_math(self, body: str, display: str = "inline") -> str:
        try:
            mathml = convert(body, display=display)
        except Exception:  # The converter's errors have no common base.
            return f"<code>{escape(body)}</code>"
        # The converter does not escape the text in a formula.
        stray_bracket = rf'<(?!/?(?:{_MATH_TAGS})(?: [a-z]+="[^"<>]*")* ?/?>)'
        self.formulas.append(re.sub(stray_bracket, "&lt;", mathml))
        return f"\ue000{len(self.formulas) - 1}\ue000"

    def block_math(self, body: str) -> str:
        return self.inline_math(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(f"\\begin{{{name}}}{body}\\end{{{name}}}")


def _compress(content: bytes) -> tuple[str, str]:
    """A figure's data URL and size attributes. A PNG becomes WebP, in a third of the bytes.

    A PNG with a palette would be as small, but shifts hues.
    """
    with Image.open(io.BytesIO(content)) as image:
        size = f'width="{image.width}" height="{image.height}"'
        size += ' class="very-wide"' * (image.width > _VERY_WIDE)
        if image.format != "PNG" or max(image.size) > 16_383:  # WebP's longest side.
            return _data_url(f"image/{image.format}".lower(), content), size
        flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    flat.convert("RGB").save(file := io.BytesIO(), "WEBP", quality=90, method=2)
    return _data_url("image/webp", file.getvalue()), size


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _figure(alt: str, source: str, size: str = "") -> str:
    return f'<figure tabindex="0"><img alt="{escape(alt)}" {size} src="{source}"></figure>'
