"""Who lives far from services. With periods, this is about the latest."""

import numpy as np
import pandas as pd

from nglab.datasets import Dataset
from nglab.errors import InputError
from nglab.study.results import Result

FARTHEST = 0.1  # Without `[services.within]`, this share of the places counts as far.


def _distances(data: Dataset) -> tuple[pd.DataFrame, pd.Series]:
    """The meters from each place to each service, and for each service how far is near enough."""
    if (services := data.recipe.services) is None:
        raise InputError("The study has no [services], so there are no distances to them.")
    meters = data.service_distances[data.on_the_map]
    return meters, pd.Series(meters.quantile(1 - FARTHEST).to_dict() | services.within)


def access_table(result: Result) -> pd.DataFrame:
    """For each service and cluster: the meters that are `within` reach, and who lives `beyond`.

    `beyond` and `total` count people if the study has a `data.size`, and else rows.
    """
    data, (meters, within) = result.data, _distances(result.data)
    labels, people = result.labels[data.on_the_map], data.sizes[data.on_the_map]
    total, tables = np.bincount(labels, people, result.n_clusters), {}
    for name, far in (meters > within).items():
        beyond = np.bincount(labels, people * far, result.n_clusters)
        tables[name] = pd.DataFrame({"within": within[name], "beyond": beyond, "total": total})
    table = pd.concat(tables, names=["service", "cluster"])
    return table.assign(share=table["beyond"] / table["total"])


def worst_served(data: Dataset) -> pd.DataFrame:
    """The places that are out of reach of any service, with their distances, the worst first.

    `beyond` counts those services. Ties go by the sum of the distances, each over its limit.
    """
    meters, within = _distances(data)
    beyond, excess = (meters > within).sum(axis=1), (meters / within.clip(1)).sum(axis=1)
    front = {} if data.names is None else {"name": data.names[meters.index]}
    table = pd.concat([pd.DataFrame(front | {"beyond": beyond}), meters], axis=1)
    return table.iloc[np.lexsort([-excess, -beyond])[: np.count_nonzero(beyond)]]
