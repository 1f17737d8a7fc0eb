"""HTML pages that stand alone, from the templates beside this file."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pygments.formatters import HtmlFormatter

from nglab import study
from nglab.datasets.audit import NO_VALUE
from nglab.plotting.style import NO_DATA, cluster_colors, number
from nglab.report import comparisons, mapdata, portraits
from nglab.report.chapters import Chapter
from nglab.study.files import write_whole
from nglab.study.profiles import distinct_traits
from nglab.words import counted, listed, percent, signed

MOST_CARDS = 40  # For one method. Clusters are numbered by size, so these are the largest.

_templates = Environment(
    loader=PackageLoader("nglab.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {f.__name__: f for f in (counted, listed, number, percent, signed)}
_templates.filters.update(thousands="{:,.0f}".format, score_title=study.SCORE_TITLES.get)
_templates.filters.update(method_title=lambda key: study.METHODS[key].title)
_templates.globals.update(api=study, comparisons=comparisons, mapdata=mapdata, portraits=portraits)
_templates.globals.update(cluster_colors=cluster_colors, distinct_traits=distinct_traits)
_templates.globals.update(METHODS=study.METHODS, SCORE_TITLES=study.SCORE_TITLES)
_templates.globals.update(MOST_CARDS=MOST_CARDS, NO_DATA=NO_DATA, NO_VALUE=NO_VALUE)


def render(template: str, **values: Any) -> str:
    """A template filled in with `values`, whose text is escaped."""
    return _templates.get_template(template).render(values)


def write_page(template: str, path: Path, **values: Any) -> None:
    """Render a template, and write it to `path`."""
    write_whole(path, render(template, **values).encode(errors="replace"))


def write_handouts(title: str, chapters: list[Chapter], folder: Path) -> None:
    """Make `folder`, with a page for each chapter. `title` is the study's."""
    folder.mkdir()
    style = HtmlFormatter().get_style_defs(".highlight")
    for chapter in chapters:
        values = {"study": title, "chapter": chapter, "chapters": chapters, "code_style": style}
        write_page("handout.html", folder / f"{chapter.name}.html", **values)
