"""What preparing the data chose, left out and noticed."""

from dataclasses import dataclass
from html import escape
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """One plain sentence or two. It names files by their name alone, never by their folder."""

    level: Literal["chosen", "left out", "caution"]
    topic: str  # A word or two, such as "ID" or "missing values".
    text: str


@dataclass(frozen=True)
class Audit:
    findings: tuple[Finding, ...]

    def __str__(self) -> str:
        return "\n".join(f"[{f.level}] {f.topic}: {f.text}" for f in self.findings)

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><td>{escape(f.level)}</td><td>{escape(f.topic)}</td>"
            f'<td style="text-align:left">{escape(f.text)}</td></tr>'
            for f in self.findings
        )
        # The classes keep MathJax from reading the text between two dollar signs as a formula.
        return (
            '<table class="tex2jax_ignore mathjax_ignore"><thead><tr><th>Kind</th><th>Topic</th>'
            f'<th style="text-align:left">Finding</th></tr></thead><tbody>{rows}</tbody></table>'
        )
