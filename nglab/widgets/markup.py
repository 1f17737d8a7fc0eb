"""HTML that all widgets share. Whatever a user wrote goes through `text`."""

from html import escape


def text(value: object) -> str:
    """Any value as HTML that shows it as typed, in its own writing direction.

    >>> text("<b>")
    '<bdi>&lt;b&gt;</bdi>'
    """
    return f"<bdi>{escape(str(value))}</bdi>"


def block(html: str, kind: str = "") -> str:
    """An HTML widget's content, in which MathJax leaves `$` alone."""
    return f'<div class="tex2jax_ignore mathjax_ignore {kind}">{html}</div>' if html else ""


def note(words: object) -> str:
    return block(text(words), "nglab-note")


def swatch(color: str) -> str:
    return f'<span class="nglab-swatch" style="background:{color}"></span>'
