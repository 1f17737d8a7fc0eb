"""What a report says about one cluster, beyond its profile."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nglab.arrays import Floats
from nglab.datasets import Dataset
from nglab.study import METHODS, Result, access_table, stability
from nglab.study.profiles import distinct_traits
from nglab.words import listed, percent

# By the adjusted Jaccard index. The steps are Hennig's (2007) guidelines for the plain index.
GRADES = ((0.85, "very firm"), (0.75, "firm"), (0.6, "fairly firm"), (-np.inf, "loose"))


class Place(NamedTuple):
    """A row as a report names it. `row` is its position among the rows in use, for the map."""

    row: int
    name: str


def kind(result: Result) -> str:
    """What a reader calls one of these clusters: a type, an area or a region."""
    return METHODS[result.key].purpose[:-1] if result.key in METHODS else "type"


def shares(result: Result) -> pd.DataFrame:
    """Each cluster's `rows` on the map, and its share of all `places` and of all `people`."""
    here, k = result.data.on_the_map, result.n_clusters
    rows = np.bincount(result.labels[here], minlength=k)
    people = np.bincount(result.labels[here], result.data.sizes[here], k)
    return pd.DataFrame(
        {"rows": rows, "places": rows / rows.sum(), "people": people / people.sum()}
    )


def traits(result: Result, cluster: int) -> list[str]:
    """Up to four features that set a cluster apart, of which no two say the same thing."""
    return distinct_traits(result.data, result.profiles.traits(cluster), 4)


def overlaps(result: Result) -> Floats | None:
    """Each cluster's stability, if the result is one that its study can fit again."""
    own = result.study and result.divides and result.study.fit(result.key)
    same = own and own.labels is result.labels
    return stability(result.study, result.key).per_cluster if same else None


def grade(overlap: float) -> str:
    """A cluster's stability in a word or two. It goes by the index as it is shown, to two digits.

    >>> [grade(x) for x in (0.9, 0.746, 0.7, 0.2)]
    ['very firm', 'firm', 'fairly firm', 'loose']
    """
    return next(words for least, words in GRADES if round(overlap, 2) >= least)


def whereabouts(result: Result, cluster: int) -> str | None:
    """The larger areas that have most of a cluster's places beyond their fair share."""
    if (areas := result.data.areas) is None:
        return None
    here = result.data.on_the_map & (areas.array != "")
    codes, member = areas.array.codes[here], result.labels[here] == cluster
    members, sizes = np.bincount(codes, member), np.bincount(codes)
    excess = members - sizes * member.sum() / max(len(member), 1)
    best = [code for code in np.argsort(-excess, kind="stable")[:3] if excess[code] >= 0.5]
    chosen = sorted(zip(members[best] / sizes[best], areas.array.categories[best], strict=True))
    found = [f"{area} ({percent(share)})" for share, area in reversed(chosen)]
    if not found:
        return None
    return listed([f"{found[0][:-1]} of the {result.data.noun}s there)", *found[1:]]) + "."


def worst_access(result: Result) -> dict[int, str]:
    """For each cluster that is clearly served worse than all, a sentence on its worst service."""
    if not result.data.recipe.services:
        return {}
    table = access_table(result)
    sums = table.groupby("service").transform("sum")
    table["overall"] = overall = sums["beyond"] / sums["total"]
    worse = table[table["share"] >= np.maximum(1.5 * overall, overall + 0.05)]
    worst_last = worse.iloc[np.argsort(worse["share"] - worse["overall"])]
    return {
        cluster: (
            f"{service.replace('_', ' ')}: {percent(row['share'])} of its {result.data.size_noun} "
            f"are over {row['within']:,.0f} m away, against {percent(row['overall'])} of all."
        )
        for (service, cluster), row in worst_last.iterrows()
    }


def typical_members(result: Result, cluster: int) -> list[Place]:
    """The three rows on the map that lie nearest to a cluster's median."""
    data = result.data
    rows = np.flatnonzero((result.labels == cluster) & data.on_the_map)
    if not len(rows):
        return []
    distances = np.square(data.X[rows] - np.median(data.X[rows], axis=0)).sum(axis=1)
    return places(data, data.table.index[rows[np.argsort(distances, kind="stable")[:3]]])


def places(data: Dataset, ids: pd.Index | list[str]) -> list[Place]:
    """These rows by name and ID."""
    keys = data.keys[data.ids.get_indexer(ids)].get_level_values(0)
    names = keys if data.names is None else data.names[ids].fillna("")
    rows = zip(data.table.index.get_indexer(ids), keys, names, strict=True)
    return [Place(row, f"{name} ({id})" if name and name != id else id) for row, id, name in rows]
