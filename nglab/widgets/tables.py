"""Scores, profiles and a single row, as HTML."""

import numpy as np

from nglab.datasets import Dataset
from nglab.plotting.maps import value_norm, value_shades
from nglab.plotting.style import INK, MOST_LISTED, SPACE_COLORS, cluster_colors, number
from nglab.study import METHODS, SCORE_TITLES, SPACES, Profiles, Result
from nglab.study.results import score_notes
from nglab.widgets.markup import block, note, swatch, text


def used_row(data: Dataset, place: int | None) -> int | None:
    """The row of `X` at a place in `ids`; None if it was left out."""
    row = -1 if place is None else data.table.index.get_indexer([data.ids[place]])[0]
    return None if row < 0 else int(row)


def row_heading(data: Dataset, result: Result | None, place: int) -> str:
    """A row's name and ID, and its cluster or the reason why it has none."""
    key = data.ids[place]
    name = "" if data.names is None else data.names.iloc[place]
    title = f"<b>{text(name)}</b> ({text(key)})" if isinstance(name, str) and name else ""
    title = title or f"<b>{text(key)}</b>"
    if (row := used_row(data, place)) is None:
        return f"{title} was left out: {text(data.left_out[key])}"
    if result is None:
        return title
    cluster = result.labels[row]
    return f"{title} is in {swatch(cluster_colors([result.colors[cluster]])[0])}cluster {cluster}"


def row_card(data: Dataset, result: Result | None, place: int | None) -> str:
    """A row's heading over its values, in original units."""
    if place is None:
        return note("Click the map to see a place’s values.")
    row = used_row(data, place)
    values = {} if row is None else data.table.iloc[row]
    lines = "".join(
        f"<tr><th>{text(data.titles[name])}</th><td>{number(value)}</td></tr>"
        for name, value in values.items()
    )
    return block(f"{row_heading(data, result, place)}<table>{lines}</table>", "nglab-card")


def score_table(result: Result) -> str:
    """The three silhouettes as bars around 0, then the other scores. Undefined ones say so."""
    scores, k = result.scores, result.n_clusters
    count = f"{k:,} cluster{'s' * (k > 1)}"
    given = isinstance(getattr(result.model, "n_clusters", None), int)
    if METHODS[result.key].count is None and not given:
        count = f"the {count} it found"
    lines = [f'<tr><th colspan="3">Silhouette of {count}</th></tr>']
    about = "≈ " * result.sampled
    for space in SPACES:
        value = scores[f"silhouette_{space}"]
        reach = 50 * np.nan_to_num(value)
        bar = f"left:{50 + min(reach, 0):.1f}%;width:{abs(reach):.1f}%;"
        shown = "undefined" if np.isnan(value) else f"{about}{value:+.3f}"
        lines.append(
            f'<tr><th>{space}</th><td class="nglab-bar">'
            f'<i style="{bar}background:{SPACE_COLORS[space]}"></i></td><td>{shown}</td></tr>'
        )
    shapes = {"explained_variance": ".1%", "neighbor_agreement": ".1%", "pieces": ",.0f"}
    for key, shape in shapes.items():
        if not np.isnan(scores[key]):
            lines.append(
                f'<tr><th colspan="2">{SCORE_TITLES[key]}</th><td>{scores[key]:{shape}}</td></tr>'
            )
    cautions = score_notes([result])
    if getattr(result.model, "collapsed_", False):  # Its warning stays on the widget's thread.
        cautions.append("Some centers have collapsed. Lower the fuzziness.")
    return block(f"<table>{''.join(lines)}</table>{''.join(map(note, cautions))}", "nglab-scores")


def profile_table(result: Result, profile: Profiles, marked: int | None, row: int | None) -> str:
    """Each cluster's medians, shaded by their contrast, beside the values of a picked row."""
    data = result.data
    clusters = list(range(min(result.n_clusters, MOST_LISTED)))
    if marked is not None and marked not in clusters:
        clusters[-1] = marked
    contrast = profile.contrast.to_numpy()[clusters].T
    medians = profile.medians.to_numpy()[clusters].T
    shades, colors = value_shades(contrast, value_norm(-2, 2), "RdBu_r", 41)
    kinds = [' class="nglab-on"' * (cluster == marked) for cluster in clusters]
    heads = "".join(
        f'<th{kind} style="border-bottom:5px solid {color}">{cluster}</th>'
        for cluster, kind, color in zip(
            clusters, kinds, cluster_colors(result.colors[clusters]), strict=True
        )
    )
    sizes = "".join(f"<td>{size:,}</td>" for size in result.sizes[clusters])
    own_head, own_size = ("", "") if row is None else ("<th>Picked</th>", "<td></td>")
    lines = [
        f"<tr><th>Medians by cluster</th>{own_head}{heads}</tr>",
        f"<tr><th>Rows</th>{own_size}{sizes}</tr>",
    ]
    for i, name in enumerate(data.table.columns):
        own = "" if row is None else f"<td><b>{number(data.table.iat[row, i])}</b></td>"
        cells = "".join(
            f'<td{kind} style="background:{colors[shade]};'
            f'color:{"white" if abs(gap) > 1.2 else INK}">{number(median)}</td>'
            for kind, shade, gap, median in zip(
                kinds, shades[i], contrast[i], medians[i], strict=True
            )
        )
        lines.append(f"<tr><th>{text(data.titles[name])}</th>{own}{cells}</tr>")
    return block(f"<table>{''.join(lines)}</table>", "nglab-profiles")
