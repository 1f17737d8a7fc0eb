"""The profile table: each cluster's medians, shaded by how far they lie from the overall one.

`profile_table` draws it as a figure. `profile_html` writes it for notebooks and widgets, in a
hundredth of the time. Both take their cells from `_cells`.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from nglab.plotting import style
from nglab.plotting.maps import cluster_map
from nglab.plotting.markup import Html, block, note, text
from nglab.plotting.style import MOST_FEATURES, MOST_LISTED, cluster_colors, number
from nglab.study import Result, Skipped

_CMAP, _LIMITS = "RdBu_r", (-2, 2)  # In standard deviations.


def profile_table(result: Result, *, ax: Axes | None = None) -> Axes:
    """Each cluster's medians in original units, shaded by how far they are from the overall one."""
    ax, count = style.axes(ax, _figure_size(result)), min(result.n_clusters, MOST_LISTED)
    medians, contrast, sizes = _cells(result, list(range(count)), MOST_FEATURES)
    label = "Difference from all (std. dev.)"
    style.heatmap(ax, contrast, _CMAP, _LIMITS, label, medians.map(number), extend="both")
    heads = [f"{name}\n{size:,}" for name, size in zip(medians, sizes, strict=True)]
    ax.set_xticks(range(count + 1), heads, rotation=0, ha="center")
    ax.barh(-0.8, 0.9, 0.4, np.arange(count) - 0.45, color=cluster_colors(result.colors))
    ax.set(aspect="auto", ylim=(len(medians) - 0.5, -1), frame_on=False)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.set_title(style.plain(_title(result)), size=11)
    return ax


def profile_summary(result: Result | Skipped) -> Html | None:
    """The profile table as a cell's output, with a caption. If the method was skipped, nothing."""
    if isinstance(result, Skipped):
        return None
    shading = "Red is above the median of all rows and blue below, in full at 2 standard deviations"
    # A class of its own: any widget's style sheet reaches the whole page, and caps their height.
    table = profile_html(result, most=MOST_FEATURES, kind="medians")
    return Html(note(f"{_title(result)}. {shading}.") + table)


def profile_html(
    result: Result,
    marked: int | None = None,
    row: int | None = None,
    most: float = np.inf,
    kind: str = "profiles",
) -> str:
    """The profile table as HTML, with the `marked` cluster framed, beside one row's own values."""
    clusters = list(range(min(result.n_clusters, MOST_LISTED)))
    if marked is not None and marked not in clusters:
        clusters[-1] = marked
    medians, contrast, sizes = _cells(result, clusters, most)
    fills = ScalarMappable(Normalize(*_LIMITS), _CMAP).to_rgba(contrast.to_numpy(), bytes=True)
    inks = style.text_colors(fills / 255)
    colors = [*cluster_colors(result.colors[clusters]), "#888"]
    columns = [[f"<th>{text(head)}</th>" for head in ("Medians", "Rows", *medians.index)]]
    if row is not None:
        values, filled = result.data.table.iloc[row], result.data.filled.iloc[row]
        picked = [number(x) + " (filled in)" * bool(filled.get(name)) for name, x in values.items()]
        picked = ["Picked", "", *picked]
        columns.append([f"<td><b>{value}</b></td>" for value in picked])
    for j, (name, values) in enumerate(zip(medians, medians.to_numpy().T, strict=True)):
        cell = '<td class="nglab-on"' if name == marked else "<td"
        column = [f'{cell} style="border-bottom:5px solid {colors[j]}">{name}</td>']
        column.append(f"{cell}>{sizes[j]:,}</td>")
        for median, fill, ink in zip(values, fills[:, j], inks[:, j], strict=True):
            shading = f"background-color:#{fill[:3].tobytes().hex()};color:{ink}"
            column.append(f'{cell} style="{shading}">{number(median)}</td>')
        columns.append(column)
    rows = "".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))
    return block(f"<table>{rows}</table>", kind)


def overview(result: Result | Skipped) -> list[Axes]:
    """The map, if there are locations, and then the profiles. If skipped, nothing.

    Each is a figure of its own: side by side, a printed page would shrink the text to 4 points.
    """
    if isinstance(result, Skipped):
        return []
    maps = [] if result.data.geometry is None else [cluster_map(result)]
    return [*maps, profile_table(result)]


def _cells(
    result: Result, clusters: list[int], most: float
) -> tuple[pd.DataFrame, pd.DataFrame, list[int]]:
    """Medians and contrasts for the `most` telling features, and each column's number of rows."""
    profile = result.profiles
    labels = [result.data.titles[name] for name in profile.medians], [*clusters, "All"]
    medians = pd.DataFrame(np.c_[profile.medians.iloc[clusters].T, profile.overall], *labels)
    contrast = profile.contrast.iloc[clusters].fillna(0).T.assign(All=0).set_axis(labels[0])
    shown = contrast.abs().max(axis=1).rank(method="first", ascending=False).to_numpy() <= most
    return medians[shown], contrast[shown], [*result.sizes[clusters], len(result.labels)]


def _title(result: Result) -> str:
    part = f" (the largest {MOST_LISTED})" * (result.n_clusters > MOST_LISTED)
    return f"{result.title}: clusters{part}, their sizes and medians"


def _figure_size(result: Result) -> tuple[float, float]:
    features = min(result.data.X.shape[1], MOST_FEATURES)
    return 4.0 + 0.5 * (min(result.n_clusters, MOST_LISTED) + 1), max(2.6, 1.2 + 0.22 * features)
