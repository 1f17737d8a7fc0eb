"""What a report says about each cluster."""

from dataclasses import dataclass

import numpy as np

from nglab.plotting.style import cluster_colors, number
from nglab.study import Profiles, Result, Stability, profiles
from nglab.study.profiles import service_features
from nglab.words import counted, percent

MOST_CARDS = 40  # For one method. Clusters are numbered by size, so these are the largest.
_TRAITS = 4
_FULL_BAR = 2.5  # Standard deviations.


@dataclass(frozen=True)
class Trait:
    title: str
    median: str
    overall: str
    bar: float  # From -1 to 1.


@dataclass(frozen=True)
class Card:
    number: int
    name: str
    color: str
    size: str
    share: str
    traits: list[Trait]
    access: str | None
    typical: list[str]
    unstable: bool


@dataclass(frozen=True)
class Deck:
    """One method's clusters."""

    result: Result
    stability: Stability | None
    names: list[str]
    colors: list[str]
    cards: list[Card]


def deck(result: Result, stability: Stability | None) -> Deck:
    data, described = result.data, profiles(result)
    colors = cluster_colors(result.colors)
    unstable = set(stability.unstable if stability else ())
    cards = [
        Card(
            cluster,
            described.names[cluster],
            colors[cluster],
            counted(size, data.noun),
            percent(size / len(data.X)),
            [
                Trait(
                    data.titles[feature],
                    number(described.medians.at[cluster, feature]),
                    number(described.overall[feature]),
                    float(np.clip(described.contrast.at[cluster, feature] / _FULL_BAR, -1, 1)),
                )
                for feature in described.traits(cluster)[:_TRAITS]
            ],
            _worst_access(result, described, cluster),
            _typical(result, cluster),
            cluster in unstable,
        )
        for cluster, size in enumerate(result.sizes[:MOST_CARDS])
    ]
    return Deck(result, stability, described.names, colors, cards)


def _worst_access(result: Result, described: Profiles, cluster: int) -> str | None:
    """The service for which the cluster's median distance compares worst with everyone's."""
    if not (services := service_features(result.data)):
        return None
    worst = described.contrast.loc[cluster, services].idxmax()
    here, overall = described.medians.at[cluster, worst], described.overall[worst]
    text = (
        f"{worst.replace('_', ' ')}, at a median of {number(here)} m against {number(overall)} m "
        "for all places."
    )
    return text if here > overall else f"{text} No service is farther than it is overall."


def _typical(result: Result, cluster: int) -> list[str]:
    """The rows nearest to the cluster's median."""
    data, rows = result.data, np.flatnonzero(result.labels == cluster)
    distances = np.square(data.X[rows] - np.median(data.X[rows], axis=0)).sum(axis=1)
    ids = data.table.index[rows[np.argsort(distances, kind="stable")[:2]]]
    names = ids if data.names is None else data.names[ids].fillna("")
    return [
        f"{name} ({id})" if name and name != id else id for id, name in zip(ids, names, strict=True)
    ]
