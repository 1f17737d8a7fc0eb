"""What sets each cluster apart from the others, and the automatic name that says so."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nglab.arrays import Ints
from nglab.datasets import Dataset

# Standard deviations between a cluster's median and that of all rows, for a feature to be
NOTABLE = 0.3  # a trait in its portrait,
STANDS_OUT = 0.4  # part of its name,
_MIDDLING = 1.0  # or too far out for the cluster to be called middling.
_SAME_THING = 0.9  # A second trait that correlates this much with the first adds nothing.
_SAME_WAY = 0.8  # The least cosine between the contrasts of two clusters that are called alike.
_MOST_CONSIDERED = 30


@dataclass(frozen=True)
class Profiles:
    """Medians, so that a few extreme rows do not describe a cluster, and logs change no order."""

    medians: pd.DataFrame  # Clusters x features, in original units.
    overall: pd.Series  # The median of all rows.
    contrast: pd.DataFrame  # Cluster median less overall median, in standard deviations of X.
    names: list[str]  # A typology's, or else automatic ones.

    def traits(self, cluster: int) -> list[str]:
        """The features that set a cluster apart, strongest first."""
        strength = self.contrast.loc[cluster].abs().sort_values(ascending=False, kind="stable")
        return list(strength.index[strength >= NOTABLE])


def measure_profiles(data: Dataset, labels: Ints, k: int, names: list[str] | None) -> Profiles:
    """The profiles of k clusters. Without `names`, they get automatic ones."""
    prepared = pd.DataFrame(data.X, columns=data.table.columns, copy=False)

    def middles(table: pd.DataFrame, groups: Ints) -> pd.DataFrame:
        """Medians, but for a category's levels their shares."""
        grouped = table.groupby(groups)
        return grouped.median().assign(**grouped[list(data.levels)].mean()).reindex(range(k))

    everyone = np.zeros_like(labels)
    spread = prepared.std(ddof=0).replace(0, np.inf)
    contrast = (middles(prepared, labels) - middles(prepared, everyone).iloc[0]) / spread
    medians, overall = middles(data.table, labels), middles(data.table, everyone).iloc[0]
    return Profiles(medians, overall, contrast, names or _automatic_names(data, contrast, medians))


def _automatic_names(data: Dataset, contrast: pd.DataFrame, medians: pd.DataFrame) -> list[str]:
    """A different name for each cluster, from the features in which it stands out most.

    To stand out, a cluster lies well away from the overall median, and is the most extreme one in
    that direction (with five clusters or more, among the most extreme fifth and one).
    """
    ranks = contrast.rank(method="min").mask(contrast > 0, (-contrast).rank(method="min"))
    strength = contrast.abs().where(ranks <= 1 + len(contrast) // 5)
    for level in data.levels:  # That most rows have a level says more than any amount does.
        boost = np.where(medians[level] > 50, 10, 1)
        strength[level] = boost * strength[level].where(contrast[level] > 0)
    strongest = (x[x >= STANDS_OUT].nlargest(_MOST_CONSIDERED) for _, x in strength.iterrows())
    traits = [distinct_traits(data, list(row.index), 3) for row in strongest]
    titles = _short_titles(data)

    def name(cluster: int, count: int, valued: bool) -> str:
        phrases = [
            _phrase(data, x, titles[x], contrast.at[cluster, x] > 0, medians.at[cluster, x])
            + (f" ({float(f'{medians.at[cluster, x]:.3g}'):,g})" if valued else "")
            for x in traits[cluster][:count]
        ]
        text = ", ".join(phrases) or _without_traits(contrast, cluster, traits)
        return text[0].upper() + text[1:]

    # Clusters that would share a name get more traits, then their medians, and last their numbers.
    names = [name(cluster, 2, False) for cluster in contrast.index]
    for longer in (
        lambda cluster: name(cluster, 3, False),
        lambda cluster: name(cluster, 2, True),
        lambda cluster: f"{name(cluster, 2, False)} (no. {cluster})",
    ):
        keys = [frozenset(text.lower().split(", ")) for text in names]
        uses = Counter(keys)
        names = [names[j] if uses[key] == 1 else longer(j) for j, key in enumerate(keys)]
    return names


def _without_traits(contrast: pd.DataFrame, cluster: int, traits: list[list[str]]) -> str:
    """The name of a cluster that is middling, or else that others outdo in all that marks it."""
    own, named = contrast.loc[cluster], contrast[[bool(found) for found in traits]]
    lengths, length = np.linalg.norm(named, axis=1), np.linalg.norm(own)
    # A stronger version points the same way, which the nearest cluster need not do.
    cosines = (named @ own)[lengths > length] / (lengths[lengths > length] * length)
    if own.abs().max() >= _MIDDLING and cosines.max() >= _SAME_WAY:
        return f"Like no. {cosines.idxmax()}, but milder"
    return "Middling"


def _short_titles(data: Dataset) -> dict[str, str]:
    """The features' titles for a sentence: without a bracket, unless it tells two apart."""
    bare = {name: re.sub(r"\s*\([^(]*\)$", "", x) or x for name, x in data.titles.items()}
    uses, titles = Counter(bare.values()), {}
    for name, title in bare.items():
        title = (title if uses[title] == 1 else data.titles[name]).replace("_", " ").strip()
        # "Density" becomes "density", but "GDP" and "PopChng" stay as they are.
        titles[name] = re.sub(r"^\w[^\W\dA-Z]+\b", lambda word: word[0].lower(), title)
    return titles


def _phrase(data: Dataset, feature: str, title: str, high: bool, median: float) -> str:
    if level := data.levels.get(feature):
        return f"{'mostly' if median > 50 else 'often'} {level}"
    if data.recipe.services and feature in data.recipe.services.nearest:
        return ("far from " if high else "near ") + feature.replace("_", " ")
    return ("high " if high else "low ") + title


def distinct_traits(data: Dataset, features: Sequence[str], most: int) -> list[str]:
    """The first `most` of these features, passing over any that says the same as an earlier one."""
    names, kept = features[:_MOST_CONSIDERED], list[int]()
    sample = data.X[:: len(data.X) // 2_000 + 1, [data.table.columns.get_loc(x) for x in names]]
    alike = np.abs(pd.DataFrame(sample).corr().to_numpy()) > _SAME_THING
    for candidate in range(len(names)):
        if not alike[candidate, kept].any():
            kept.append(candidate)
    return [names[index] for index in kept[:most]]
