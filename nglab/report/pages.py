"""HTML pages that stand alone: the report and the handouts."""

from datetime import date
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pygments.formatters import HtmlFormatter

from nglab import bundled, words
from nglab.plotting.style import NO_DATA, number
from nglab.report import findings
from nglab.report.analysis import Analysis
from nglab.report.cards import deck
from nglab.report.chapters import Chapter, anchor
from nglab.report.mapdata import MOST_VALUES, map_data
from nglab.report.records import versions
from nglab.study import to_toml
from nglab.study.files import map_paths, write_whole
from nglab.study.stability import THRESHOLD

_MOST_REASONS = 12

_templates = Environment(
    loader=PackageLoader("nglab.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    anchor=anchor,
    counted=words.counted,
    listed=words.listed,
    number=number,
    percent=words.percent,
    signed=words.signed,
    thousands="{:,.0f}".format,
)


def write_page(template: str, path: Path, **values: Any) -> None:
    write_whole(path, _templates.get_template(template).render(values).encode(errors="replace"))


def write_report(analysis: Analysis, chapters: list[Chapter], path: Path) -> None:
    study, data = analysis.study, analysis.study.data
    decks = [deck(result, analysis.stabilities.get(result.key)) for result in analysis.results]
    by_name = map_paths(
        analysis.settings, lambda x: x if x.is_relative_to(bundled.DATA) else Path(x.name)
    )
    reasons = findings.left_out_by_reason(data)
    write_page(
        "report.html",
        path,
        title=study.title,
        today=date.today().isoformat(),
        study=study,
        data=data,
        noun=data.noun,
        mapped=data.geometry is not None,
        points=[
            *findings.about_data(analysis),
            *findings.about_count(analysis),
            *findings.about_clusters(analysis),
            *findings.about_stability(analysis),
            *findings.about_space(analysis),
        ],
        methods=findings.about_methods(analysis),
        notes=findings.about_scores(analysis),
        sees_locations=findings.sees_locations,
        threshold=THRESHOLD,
        skipped=analysis.skipped,
        decks=decks,
        map_data=map_data(data, decks) if data.geometry is not None and decks else None,
        map_has_values=data.table.size <= MOST_VALUES,
        no_data=NO_DATA,
        spread=data.table.quantile([0.05, 0.5, 0.95]),
        reasons=reasons[:_MOST_REASONS],
        other_reasons=len(reasons[_MOST_REASONS:]),
        remarks=findings.remarks(data).findings,
        glosses=findings.METHOD_GLOSSES,
        chapters=[chapter for chapter in chapters if chapter.analysis.strip()],
        study_file=to_toml(by_name),
        versions=versions(),
    )


def write_handouts(title: str, chapters: list[Chapter], folder: Path) -> None:
    """A page for each notebook, with its lessons and its code."""
    folder.mkdir()
    code_style = Markup(HtmlFormatter().get_style_defs(".highlight"))
    for chapter in chapters:
        write_page(
            "handout.html",
            folder / f"{chapter.name}.html",
            title=chapter.title,
            study=title,
            chapter=chapter,
            chapters=chapters,
            code_style=code_style,
        )
