"""Silhouettes and other scores."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from nglab.plotting.style import (
    INK,
    PALETTE,
    SPACE_COLORS,
    axes,
    cluster_colors,
    mark_in_use,
    panels,
)
from nglab.study import SCORE_TITLES, SPACES, Result, Skipped, fitted, score_table


def silhouette_plot(
    values: ArrayLike,
    labels: ArrayLike,
    *,
    colors: ArrayLike | None = None,
    title: str = "",
    space: str = "attribute",
    ax: Axes | None = None,
) -> Axes:
    """Each cluster's silhouettes, sorted, as one blade (Rousseeuw 1987)."""
    ax = axes(ax, (4.5, 4.0))
    scores, clusters = np.asarray(values), np.asarray(labels)
    ax.set(xlabel=f"{space.capitalize()} silhouette", ylabel="Rows, by cluster", yticks=[])
    if np.isnan(scores).all():
        ax.set_title(f"{title}: undefined")
        return ax
    ordered = pd.Series(scores).groupby(clusters)
    gap, top, ticks = 0.15 * len(scores) / len(ordered), 0.0, {}
    for cluster, group in ordered:
        blade = np.quantile(group, np.linspace(1, 0, min(len(group) + 1, 200)))
        (color,) = cluster_colors([cluster if colors is None else np.asarray(colors)[cluster]])
        ax.fill_betweenx(np.linspace(top, top + len(group), len(blade)), blade, color=color, lw=0)
        if len(group) >= 0.055 * len(scores):
            ticks[cluster] = top + len(group) / 2
        top += len(group) + gap
    ax.axvline(scores.mean(), color=INK, linestyle="--", linewidth=0.9)
    ax.set_yticks(list(ticks.values()), [str(cluster) for cluster in ticks])
    ax.set(title=f"{title}{': ' if title else ''}mean {scores.mean():+z.2f}", ylim=(top, -gap))
    ax.set(xlim=(-1, 1), xticks=np.linspace(-1, 1, 5))
    return ax


def silhouette_plots(results: Iterable[Result | Skipped]) -> list[Axes]:
    """A row of silhouette plots for each result, one for each space."""
    done = fitted(results)
    spaces = SPACES if any(result.data.coords is not None for result in done) else SPACES[:1]
    pairs = [(result, space) for result in done for space in spaces]
    axs = panels(len(pairs), 3, (3.7, 2.9))
    for (result, space), ax in zip(pairs, axs, strict=True):
        values, labels = result.silhouette(space), result.labels
        silhouette_plot(
            values, labels, colors=result.colors, title=result.title, space=space, ax=ax
        )
    return axs


def silhouette_bars(results: Iterable[Result | Skipped]) -> list[Axes]:
    """Each method's mean silhouette, with the spaces side by side on one scale."""
    table = score_table(results)
    spaces = [space for space in SPACES if table[f"silhouette_{space}"].notna().any()]
    axs = panels(len(spaces), 3, (3.7 if len(spaces) > 1 else 6, 1.1 + 0.3 * len(table)))
    for space, ax in zip(spaces, axs, strict=True):
        values = table[f"silhouette_{space}"]
        bars = ax.barh(range(len(table)), values.fillna(0), color=SPACE_COLORS[space])
        texts = ["undefined" if np.isnan(value) else f"{value:+z.2f}" for value in values]
        ax.bar_label(bars, texts, padding=3, size=8)
        ax.axvline(0, color=INK, linewidth=0.8)
        ax.set_yticks(range(len(table)), table.index if ax is axs[0] else [""] * len(table))
        ax.set(title=f"{space.capitalize()} space", xlabel="Mean silhouette")
        ax.set_ylim(len(table) - 0.4, -0.6)
        ax.sharex(axs[0])
        ax.margins(x=0.25)  # Room for the labels.
    return axs


def spatial_effect(trials: Mapping[int, Result], chosen: int | None = None) -> list[Axes]:
    """CNG's scores against its spatial parameter l. A dashed line marks the l in use."""
    if not trials:
        return []
    table, values = score_table(trials.values()), list(trials)
    axs = left, middle, right = panels(3, size=(3.8, 3.3))
    for space in SPACES:
        column = table[f"silhouette_{space}"]
        left.plot(values, column, "o-", color=SPACE_COLORS[space], label=space.capitalize())
    for name, color in {"explained_variance": 0, "neighbor_agreement": 5, "coherence": 2}.items():
        middle.plot(values, table[name], "o-", color=PALETTE[color], label=SCORE_TITLES[name])
    right.plot(values, table["pieces"].astype(float), "o-", color=INK)
    left.set(title="Three silhouettes", ylabel="Mean silhouette")
    middle.set(title="Fit and coherence", ylabel="Share", ylim=(0, 1))
    right.set(title="Fragments", ylabel="Pieces on the map", ylim=(0, None))
    for ax in axs:
        ax.set_xlabel("Spatial parameter l")
        mark_in_use(ax, "l", chosen)
    return axs
