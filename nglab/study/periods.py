"""How places move between clusters from one period to the next."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nglab.arrays import Ints
from nglab.datasets import Dataset
from nglab.errors import InputError, suggest

if TYPE_CHECKING:
    from nglab.study.results import Result


def row_pairs(data: Dataset, start: object, end: object) -> Ints:
    """The earlier and the later row of each place, for each pair of periods that has both: (n, 2).

    The pairs are all consecutive periods, or else `start` and `end`, of which one may be left to
    be the first or the last period.
    """
    if len(periods := data.periods) < 2:
        raise InputError("This needs at least two periods. Set data.period to their column.")
    pairs = list(pairwise(periods))
    if (start, end) != (None, None):
        start, end = periods[0] if start is None else start, periods[-1] if end is None else end
        pairs = [(str(start), str(end))]
    for period in pairs[0]:
        if period not in periods:
            raise InputError(f'There is no period "{period}". {suggest(period, periods)}')
    keys = data.keys[data.ids.get_indexer(data.table.index)]
    rows = pd.Series(np.arange(len(keys)), keys).unstack().reindex(columns=periods)
    return np.vstack([rows[list(pair)].dropna() for pair in pairs]).astype(np.intp)


def clearest_changes(result: "Result", start: object = None, end: object = None) -> pd.DataFrame:
    """The places that changed cluster, the clearest change first.

    `margin` is the lower of a place's two silhouettes. It is high only if the place was clearly in
    one cluster, and then clearly in another. One that wavers on a border scores about 0.
    """
    data, pairs = result.data, row_pairs(result.data, start, end)
    pairs = pairs[np.ptp(result.labels[pairs], axis=1) > 0]
    first, second = (data.keys[data.ids.get_indexer(data.table.index[rows])] for rows in pairs.T)
    table = pd.DataFrame(index=first.droplevel(1))
    if data.names is not None:
        table["name"] = data.names[data.table.index[pairs[:, 1]]].to_numpy()
    table["start"], table["end"] = first.get_level_values(1), second.get_level_values(1)
    table["from"], table["to"] = np.array(result.names, object)[result.labels[pairs.T]]
    table["margin"] = result.silhouette()[pairs].min(axis=1)
    return table.sort_values("margin", ascending=False, kind="stable")
