"""The parts of a report. Each shows itself in a notebook, and a page is a list of them."""

import os
import platform
import re
from collections.abc import Iterable
from datetime import date
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar

from jinja2.filters import do_striptags

from nglab import bundled
from nglab.datasets import Dataset
from nglab.datasets.audit import UNLISTED, Audit
from nglab.report.chapters import Chapter
from nglab.report.mapdata import map_data
from nglab.report.pages import render
from nglab.study import Result, Study, open_study, to_toml
from nglab.study.files import map_paths, write_whole

_LIBRARIES = "numpy numba scipy scikit-learn networkx pandas geopandas shapely pyproj papermill"


def audit_notes(data: Dataset) -> Audit:
    """The audit, without its lists of left-out rows and of columns that the study passes over."""
    lists = {("left out", "rows"), ("left out", UNLISTED)}
    return Audit(tuple(x for x in data.audit.findings if (x.level, x.topic) not in lists))


class Part:
    """One section of a report on a Study, or on a single Result.

    Of a Study, it covers every method that gave a usable answer, and shows the one that the
    reader has chosen. It is false if the study has nothing for it to say.
    """

    folded: ClassVar[bool] = False  # Whether it belongs under "For the analyst".
    heading: ClassVar[str]

    def __init__(self, source: Study | Result, group: str = "") -> None:
        if isinstance(source, Result):
            self.study, self.results = open_study(source.study or source.data), [source]
        else:
            self.study, self.results = source, source.usable()
        self.data, self.group = self.study.data, group
        # Each reason for leaving rows out, with their IDs, the most common first.
        self.exclusions = sorted(self.data.exclusions.items(), key=lambda item: -len(item[1]))

    @property
    def name(self) -> str:
        """Its anchor in a page, and the name of its template."""
        return type(self).__name__.lower()

    @property
    def html(self) -> str:
        """The section's HTML, without the styles and the script that a page adds."""
        return render(f"parts/{self.name}.html", part=self, **vars(self)) if self else ""

    def __bool__(self) -> bool:
        return bool(self.results)

    def __repr__(self) -> str:
        spaced = re.sub("<(?=(p|h3|li|dt|dd|th|td|br|button|option)[ >])", " <", self.html)
        return do_striptags(spaced) or f"{self.heading}: there is nothing to report."

    def _repr_html_(self) -> str | None:
        """A page of its own in a frame, which keeps its styles and its script to itself."""
        page = escape(page_of([self], framed=True))
        frame = f'<iframe srcdoc="{page}" title="{self.heading}" width="100%" frameborder="0">'
        return f"{frame}</iframe>" if self else None


class Overview(Part):
    """The first screen: the map, and the clusters by name with their shares."""

    heading = "Overview"

    def __bool__(self) -> bool:
        return True


class Portraits(Part):
    """For each cluster: what sets it apart, where it lies, typical places, and how firm it is."""

    heading = "Portraits"


class Questions(Part):
    """Three questions about a map, each with the method that answers it and what that costs."""

    heading = "One map for each question"

    def __bool__(self) -> bool:
        return len(self.results) > 1 and self.data.coords is not None


class Trust(Part):
    """How far to trust the clusters, in plain words."""

    heading = "How far to trust it"


class Services(Part):
    """Who is far from each service, by cluster, and the places that are served worst."""

    heading = "Who is far from services"

    def __bool__(self) -> bool:
        return bool(self.results and self.data.recipe.services)


class Periods(Part):
    """A map for each period, the moves between clusters, and the clearest changes."""

    heading = "What changed"

    def __bool__(self) -> bool:
        return bool(self.results) and len(self.data.periods) > 1


class Scores(Part):
    """Every method's scores, and what each gains and gives up."""

    heading, folded = "The methods and their scores", True


class DataCheck(Part):
    """The variables, the rows that were left out, and the audit."""

    heading, folded = "The data", True
    notes = staticmethod(audit_notes)

    def __bool__(self) -> bool:
        return True


class Repeat(Part):
    """The settings, the input's hash and the versions that give the same clusters again."""

    heading, folded = "Repeating this run", True

    def __bool__(self) -> bool:
        return True

    @property
    def study_file(self) -> str:
        """The resolved study. A report is made to be shared, so it names files without folders."""

        def bare(path: Path) -> Path:
            return path if path.is_relative_to(bundled.DATA) else Path(path.name)

        return to_toml(map_paths(self.study.resolved(), bare))

    @staticmethod
    def versions() -> dict[str, str]:
        """The versions of Python, of nglab and of the libraries that a result can depend on."""
        names = ["nglab", *_LIBRARIES.split()]
        return {"python": platform.python_version()} | {name: version(name) for name in names}


PARTS = (Overview, Portraits, Questions, Trust, Services, Periods, Scores, DataCheck, Repeat)


def page_of(parts: Iterable[Part], chapters: Iterable[Chapter] = (), framed: bool = False) -> str:
    """One HTML page of some parts of one study, which needs no network."""
    first, *_ = parts = list(parts)
    results = dict.fromkeys(result for part in parts for result in part.results)
    mapped = first.data.geometry is not None and results and not all(x.folded for x in parts)
    return render(
        "report.html",
        title=first.study.title,
        parts=[part for part in parts if part],
        chapters=chapters,
        map_data=mapped and map_data(first.data, list(results)),
        group=first.group,
        framed=framed,
        today=date.today(),
    )


def write_parts(parts: Iterable[Part], path: str | os.PathLike[str]) -> None:
    """Write a report of your own, from any parts of one study."""
    write_whole(Path(path), page_of(parts).encode(errors="replace"))


def write_report(study: Study, chapters: Iterable[Chapter], path: Path, group: str = "") -> None:
    """Write the whole report on a study, fitting whatever it has not fitted yet.

    `group` says which rows of a batch the study has, as in `province is Utrecht`.
    """
    page = page_of([part(study, group) for part in PARTS], chapters)
    write_whole(Path(path), page.encode(errors="replace"))
