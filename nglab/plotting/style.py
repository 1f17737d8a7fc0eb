"""Colors, text and panels, the same in every figure."""

from collections.abc import Sequence
from textwrap import fill, shorten
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from nglab.study.colors import PALETTE
from nglab.study.colors import cluster_colors as cluster_colors

NO_DATA = "#d4d4d4"
INK = "#222222"
SPACE_COLORS = {"attribute": "#332288", "geographic": "#44aa99", "joint": "#ddcc77"}
MOST_LISTED = len(PALETTE)  # Clusters that a legend or a table of profiles shows.
MOST_FEATURES = 32  # More do not fit a page.


def text_colors(backgrounds: np.ndarray) -> np.ndarray:
    """White or ink, whichever is easier to read on each RGBA background."""
    return np.where(backgrounds[..., :3] @ [0.3, 0.59, 0.11] < 0.5, "white", INK)


def plain(text: object, width: int = 200) -> str:
    """A user's text, shortened to `width`, that matplotlib will not read as a formula."""
    words = str(text)
    if len(words) > width:
        cut = shorten(words, width, placeholder="…")
        words = cut if len(cut) > width // 2 else words[: width - 1] + "…"
    return words.replace("$", r"\$")


def number(value: float) -> str:
    """A value in original units, to three digits or to the whole number. NaN is a dash.

    >>> [number(value) for value in (12345.6, 1984, 41.27, 0.08126, 0)]
    ['12,346', '1984', '41.3', '0.0813', '0']
    """
    if value != value:
        return "–"
    comma = "," * bool(abs(value) >= 9_999.5)  # Four digits may be a year.
    return f"{value:{comma}.0f}" if 99.95 <= abs(value) < 1e12 else f"{value:.3g}"


def panels(count: int, columns: int = 3, size: tuple[float, float] = (3.6, 3.4)) -> list[Axes]:
    """A new figure with `count` Axes of `size` inches each, in rows of `columns`."""
    if count == 0:
        return []
    columns = min(columns, count)
    rows = -(-count // columns)
    layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.07)
    figure = plt.figure(figsize=(size[0] * columns, size[1] * rows), layout=layout)
    return [tidy(figure.add_subplot(rows, columns, index + 1)) for index in range(count)]


def axes(ax: Axes | None, size: tuple[float, float] = (6.0, 4.0)) -> Axes:
    """`ax`, or else the Axes of a new figure."""
    return panels(1, size=size)[0] if ax is None else ax


def color_legend(
    ax: Axes,
    entries: Sequence[tuple[str, object]],
    title: str | None = None,
    anchor: tuple[float, float] = (1, 1),
) -> None:
    """A legend of (color, name) pairs. It hangs from `anchor`; below the Axes, centered."""
    ax.legend(
        [Patch(facecolor=color) for color, _ in entries],
        [fill(plain(name, 100), 55, subsequent_indent="    ") for _, name in entries],
        title=title,
        loc="upper left" if anchor[1] else "upper center",
        bbox_to_anchor=anchor,
        frameon=False,
        fontsize=8,
        title_fontsize=8,
        handlelength=1,
        labelspacing=0.25,
        borderaxespad=0 if anchor[1] else 3.2,  # Below a map, it clears three lines of credit.
        alignment="left",
    )


def colorbar(ax: Axes, scale: ScalarMappable, label: str, **options: Any) -> None:
    """A color scale to the right of `ax`. `options` go to matplotlib's `colorbar`."""
    bar = ax.figure.colorbar(scale, cax=ax.inset_axes((1.02, 0.15, 0.035, 0.7)), **options)
    bar.set_label(plain(label, 50), size=9)
    bar.minorticks_off()
    bar.ax.tick_params(labelsize=8)
    bar.ax.yaxis.set_major_formatter(lambda value, _: number(value))


def heatmap(
    ax: Axes,
    table: pd.DataFrame,
    cmap: str,
    limits: tuple[float, float],
    label: str,
    texts: ArrayLike = (),
    **options: Any,
) -> None:
    """A table as shaded cells with `texts` in them. `label` and `options` are for its colorbar."""
    image = ax.imshow(table, cmap=cmap, clim=limits)
    inks = text_colors(image.to_rgba(table.to_numpy()))
    for (i, j), text in np.ndenumerate(np.asarray(texts)):
        ax.text(j, i, text, ha="center", va="center", size=8.5, c=inks[i, j], in_layout=False)
    rows, columns = ([plain(name, 46) for name in names] for names in table.axes)
    ax.set_xticks(range(len(columns)), columns, size=8, rotation=45, ha="right")
    ax.set_yticks(range(len(rows)), rows, size=8)
    colorbar(ax, image, label, **options)


def mark_in_use(ax: Axes, symbol: str, value: int | None) -> None:
    """Finish a plot against a whole-number setting, with a dashed line at the value in use."""
    ax.locator_params("x", integer=True)
    if value is not None:
        ax.axvline(value, c=INK, ls="--", lw=0.8, label=f"In use: {symbol} = {value}")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize=8, frameon=False)


def tidy(ax: Axes) -> Axes:
    """Give any Axes the look of those that `panels` makes."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)
    return ax
