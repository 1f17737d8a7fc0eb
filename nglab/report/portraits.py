"""What a report says about one cluster, beyond its profile. The templates put it into words."""

import numpy as np
import pandas as pd

from nglab.arrays import Floats
from nglab.datasets import Dataset
from nglab.study import METHODS, Result, access_table, stability

# By the adjusted Jaccard index. The steps are Hennig's (2007) guidelines for the plain index.
GRADES = {"very firm": 0.85, "firm": 0.75, "fairly firm": 0.6, "loose": -np.inf}


def kind(result: Result) -> str:
    """What a reader calls one of these clusters: a type, an area or a region."""
    return METHODS[result.key].purpose[:-1] if result.key in METHODS else "type"


def totals(result: Result) -> pd.DataFrame:
    """Each cluster's `places` and `people` on the map."""
    here, k = result.data.on_the_map, result.n_clusters
    people = np.bincount(result.labels[here], result.data.sizes[here], k)
    return pd.DataFrame({"places": np.bincount(result.labels[here], minlength=k), "people": people})


def overlaps(result: Result) -> Floats | None:
    """Each cluster's stability, if the result is one that its study can fit again.

    Refits to one district say nothing of a typology that was made for a whole country. So a
    typology is graded only on about as many rows as it was fitted to.
    """
    fitted = result.applied.fitted.experience.n_rows if result.applied else len(result.labels)
    if not 0.8 < len(result.labels) / fitted < 1.25:
        return None
    own = result.study and result.divides and result.study.fit(result.key)
    same = own and own.labels is result.labels
    return stability(result.study, result.key).per_cluster if same else None


def grade(overlap: float) -> str:
    """A cluster's stability in a word or two. It goes by the index as it is shown, to two digits.

    >>> [grade(x) for x in (0.9, 0.746, 0.7, 0.2)]
    ['very firm', 'firm', 'fairly firm', 'loose']
    """
    return next(words for words, least in GRADES.items() if round(overlap, 2) >= least)


def grades(result: Result) -> dict[int, str]:
    """The grade of each cluster that has rows; none if there are no `overlaps`."""
    scores = () if (found := overlaps(result)) is None else found
    return {j: grade(score) for j, score in enumerate(scores) if result.sizes[j]}


def whereabouts(result: Result, cluster: int) -> list[tuple[float, str]]:
    """The three larger areas that have most of a cluster's places beyond their fair share.

    Each comes after the share of its own places that are in the cluster, the highest first.
    """
    if (areas := result.data.areas) is None:
        return []
    here = result.data.on_the_map & (areas.array != "")
    codes, member = areas.array.codes[here], result.labels[here] == cluster
    members, sizes = np.bincount(codes, member), np.bincount(codes)
    excess = members - sizes * member.sum() / max(len(member), 1)
    best = [code for code in np.argsort(-excess, kind="stable")[:3] if excess[code] >= 0.5]
    return sorted(((members[i] / sizes[i], areas.array.categories[i]) for i in best), reverse=True)


def worst_access(result: Result) -> dict[int, pd.Series]:
    """For each cluster that is clearly served worse than all, its worst row of `access_table`.

    The row also has the `service`, and the `overall` share that lives beyond its reach.
    """
    table = access_table(result).reset_index("service")
    sums = table.groupby("service").transform("sum")
    table["overall"] = overall = sums["beyond"] / sums["total"]
    worse = table[table["share"] >= np.maximum(1.5 * overall, overall + 0.05)]
    return dict(worse.iloc[np.argsort(worse["share"] - worse["overall"])].iterrows())


def typical_members(result: Result, cluster: int) -> list[str]:
    """The IDs of the three rows on the map that lie nearest to a cluster's median."""
    data = result.data
    rows = np.flatnonzero((result.labels == cluster) & data.on_the_map)
    if not len(rows):
        return []
    distances = np.square(data.X[rows] - np.median(data.X[rows], axis=0)).sum(axis=1)
    return list(data.table.index[rows[np.argsort(distances, kind="stable")[:3]]])


def place_name(data: Dataset, id: str) -> str:
    """A row's name and its ID, without its period."""
    row = data.ids.get_loc(id)
    key = data.keys[row][0] if data.keys.nlevels > 1 else id
    name = None if data.names is None else data.names.iloc[row]
    return f"{name} ({key})" if isinstance(name, str) and name not in ("", key) else key
