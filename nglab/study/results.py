"""What fitting a method gives, and its scores."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd

from nglab import algorithms
from nglab.arrays import Floats, Ints, Mask
from nglab.datasets import Dataset
from nglab.study.colors import steady_colors
from nglab.study.methods import QUADRATIC_LIMIT
from nglab.study.periods import row_pairs
from nglab.study.profiles import Profiles, measure_profiles
from nglab.words import counted, listed, percent

if TYPE_CHECKING:
    from nglab.study.typology import Typology

SPACES = ("attribute", "geographic", "joint")
SILHOUETTE_SAMPLE = 4_000  # Rows that distances are measured to, above QUADRATIC_LIMIT.
LOPSIDED = 0.9  # A cluster with this share of the rows leaves nothing but outliers to the others.
SCATTERED = 30  # More clusters than this are no longer a typology.
SCORE_TITLES = {
    "n_clusters": "Clusters",
    "silhouette_attribute": "Attribute silhouette",
    "silhouette_geographic": "Geographic silhouette",
    "silhouette_joint": "Joint silhouette",
    "explained_variance": "Explained variance",
    "neighbor_agreement": "Neighbor agreement",
    "coherence": "Coherence",
    "pieces": "Pieces on the map",
}


class _MatchedColors:
    """The field `Result.colors`. If it is not given, it is worked out when it is first read.

    Clusters take the colors of the k-means clusters that they overlap most. So k-means is fitted
    only once something is drawn.
    """

    def __get__(self, result: Any, owner: object = None) -> Any:
        if result is not None and vars(result)["colors"] is None:
            colors = np.arange(result.n_clusters)
            if study := result.study:
                colors = study.colors_at(steady_colors(result.labels, study.reference_labels()))
            vars(result)["colors"] = colors
        return result and vars(result)["colors"]

    def __set__(self, result: Any, colors: Ints | None) -> None:
        vars(result)["colors"] = colors


@dataclass(eq=False, repr=False)
class Result:
    """One clustering of a Dataset. Any labels numbered from 0 without gaps can be wrapped in it.

    As a cell's last line, it shows its map, its clusters and its scores.
    """

    key: str
    title: str
    data: Dataset
    labels: Ints
    colors: Any = _MatchedColors()  # Each cluster's place in the palette, or its hex code.
    model: Any = None  # The fitted estimator. None if a typology was applied.
    study: Any = None  # The Study that fitted it.
    applied: "Typology | None" = None  # The typology that gave the labels. Clusters may be empty.
    atypical: Mask | None = None  # With one: the rows that lie beyond anything that it has seen.
    _silhouettes: dict[str, Floats] = field(default_factory=dict, init=False)

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self.sizes)

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows in each cluster."""
        return np.bincount(self.labels, minlength=len(self.applied.clusters) if self.applied else 0)

    @cached_property
    def profiles(self) -> Profiles:
        """What each cluster is like."""
        names = self.names if self.applied else None
        return measure_profiles(self.data, self.labels, self.n_clusters, names)

    @property
    def names(self) -> list[str]:
        """Each cluster's name: the typology's, or else one made from what sets it apart."""
        return [x.name for x in self.applied.clusters] if self.applied else self.profiles.names

    @property
    def n_occupied(self) -> int:
        """The number of clusters that have rows: all, unless a typology was applied."""
        return int(np.count_nonzero(self.sizes))

    @property
    def divides(self) -> bool:
        """Whether more than one cluster has rows."""
        return self.n_occupied > 1

    @property
    def lopsided(self) -> bool:
        """Whether one of several clusters holds nearly all rows."""
        return self.divides and self.sizes.max() / len(self.labels) >= LOPSIDED

    @property
    def flaw(self) -> str | None:
        """What makes these clusters useless, if anything does, as part of a sentence."""
        noun, sizes = self.data.noun, self.sizes
        if self.applied:  # Its types were not meant to divide these very rows.
            return None
        if not self.divides:
            return f"puts all {noun}s in one cluster"
        if self.lopsided:
            share, rest = percent(sizes.max() / sizes.sum()), sizes.sum() - sizes.max()
            others = f"other {self.n_clusters - 1:,}" if self.n_clusters > 2 else "other"
            return f"puts {share} of the {noun}s in one cluster, and only {rest:,} in the {others}"
        if self.n_clusters > SCATTERED and (single := int((sizes == 1).sum())) > len(sizes) / 4:
            return f"makes {self.n_clusters:,} clusters, {single:,} of them with a single {noun}"
        return None

    @property
    def sampled(self) -> bool:
        """Whether the silhouettes are estimates from a sample."""
        return len(self.labels) > QUADRATIC_LIMIT

    def silhouette(self, space: str = "attribute") -> Floats:
        """Each row's silhouette in one of `SPACES`; NaN with one cluster, or without locations."""
        measure_silhouettes([self], [space])
        return self._silhouettes[space]

    @cached_property
    def scores(self) -> dict[str, float]:
        """The scores that `SCORE_TITLES` names. NaN means undefined."""
        adjacency, labels = self.data.adjacency, self.labels
        on_map = (algorithms.neighbor_agreement, algorithms.coherence, algorithms.pieces)
        return {
            "n_clusters": self.n_clusters,
            **{f"silhouette_{space}": float(self.silhouette(space).mean()) for space in SPACES},
            "explained_variance": algorithms.explained_variance(self.data.X, labels),
            **{f.__name__: np.nan if adjacency is None else f(adjacency, labels) for f in on_map},
        }

    def recolored(self, colors: Ints) -> "Result":
        """The same result with other places in the palette."""
        (other := copy(self)).colors = colors
        return other

    def retitled(self, title: str) -> "Result":
        """The same result under another title."""
        (other := copy(self)).title = title
        return other

    def typology(
        self,
        names: Mapping[int, str] | None = None,
        colors: Mapping[int, str] | None = None,
        descriptions: Mapping[int, str] | None = None,
    ) -> "Typology":
        """These clusters as a Typology, to save and to apply to other rows.

        The arguments give some clusters, by number, a name, a color or a description of your own.
        """
        from nglab.study.typology import Typology  # Late, since it builds on this module.

        found = self.applied or Typology.of(self)
        return found.edited(name=names, color=colors, description=descriptions)

    def transitions(self, start: object = None, end: object = None) -> pd.DataFrame:
        """With `data.period`: how many places went from each cluster (rows) to each (columns).

        The counts are summed over consecutive periods, or else run from `start` to `end`.
        """
        before, after = self.labels[row_pairs(self.data, start, end)].T
        counts = np.zeros((self.n_clusters, self.n_clusters), int)
        np.add.at(counts, (before, after), 1)
        return pd.DataFrame(counts).rename_axis(index="from", columns="to")

    def to_frame(self) -> pd.DataFrame:
        """Each row's `cluster`, `name`, `silhouette` and `left_out`, its features and its shape.

        If the data came from a DataFrame, this has that frame's rows and index, so that
        `frame.assign(cluster=result.to_frame()["cluster"])` lines up. Otherwise it is indexed by
        ID. A row that was left out has no cluster, and `left_out` tells why. If any values were
        filled in, `filled` names them. After a typology's `apply`, `atypical` is True where a row
        lies beyond anything that the typology has seen.
        """
        data, names = self.data, np.array(self.names, object)
        own = {"cluster": pd.array(self.labels, "Int64"), "name": names[self.labels]}
        own["silhouette"] = self.silhouette()
        table = pd.DataFrame(own, data.table.index).reindex(data.ids).assign(left_out=data.left_out)
        table = table.join(data.filled_in) if len(data.filled_in) else table
        taken = [*table, "geometry", "atypical"]
        table = table.join(data.values.rename(columns={name: f"{name}_" for name in taken}))
        if data.source_geometry is not None:
            table = gpd.GeoDataFrame(table, geometry=data.source_geometry.array)
        if self.atypical is None:
            return data.like_input(table)
        table = data.like_input(table.assign(atypical=data.for_all_rows(self.atypical, False)))
        return table.assign(atypical=table["atypical"].eq(True))  # Also where `where` passed over.

    def __repr__(self) -> str:
        clusters = counted(self.n_clusters, "cluster")
        return f"<{self.title}: {clusters} of {counted(len(self.labels))}>"

    def _repr_html_(self) -> str:
        from nglab.plotting import result_html  # Late, since plotting builds on this module.

        return result_html(self)


@dataclass(frozen=True, repr=False)
class Skipped:
    """Stands where a Result would, and says why there is none. It is false in an `if`."""

    key: str
    title: str
    reason: str
    model = None  # So `if result.model:` asks whether there is a fitted estimator to look into.

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"{self.title} was skipped: {self.reason}."


def profiles(result: Result) -> Profiles:
    """Each cluster's medians, their contrast with all rows, and its name. NaN if it has no rows."""
    return result.profiles


def fitted(results: Iterable[Result | Skipped]) -> list[Result]:
    """The results that were not skipped."""
    return [result for result in results if isinstance(result, Result)]


def measure_silhouettes(results: Iterable[Result], spaces: Iterable[str] = SPACES) -> None:
    """Fill in the results' silhouettes, with one pass over the distances for each Dataset."""
    results = list(results)
    for space in spaces:
        waiting = [result for result in results if space not in result._silhouettes]
        for data in dict.fromkeys(result.data for result in waiting):
            batch = [result for result in waiting if result.data is data]
            labelings = np.array([result.labels for result in batch])
            if (points := _points(data, space)) is None:
                values = np.full(labelings.shape, np.nan)
            else:
                sample = SILHOUETTE_SAMPLE if batch[0].sampled else None
                values = algorithms.silhouettes(points, labelings, max_rows=sample, random_state=0)
            for result, row in zip(batch, values, strict=True):
                result._silhouettes[space] = row


def score_table(results: Iterable[Result | Skipped]) -> pd.DataFrame:
    """A row of scores for each fitted result, indexed by its title."""
    done = fitted(results)
    measure_silhouettes(done)
    rows = [result.scores for result in done]
    table = pd.DataFrame(rows, index=[result.title for result in done], columns=list(SCORE_TITLES))
    return table.astype({"pieces": "Int64"})


def score_notes(results: Iterable[Result | Skipped]) -> list[str]:
    """What makes any of these results' scores misleading, or only estimates."""
    notes, done = [], fitted(results)
    if lopsided := [result.title for result in done if result.lopsided]:
        notes.append(
            f"With {listed(lopsided)}, nearly everything is in one cluster. That can earn high "
            "scores even if it only splits off outliers."
        )
    if data := next((result.data for result in done if result.sampled), None):
        notes.append(
            f"With {counted(len(data.X), data.noun)}, the silhouettes are estimates: distances "
            f"were measured to a sample of about {SILHOUETTE_SAMPLE:,}, stratified by cluster."
        )
    return notes


def _points(data: Dataset, space: str) -> Floats | None:
    if space not in SPACES:
        raise ValueError(f"space must be one of {', '.join(SPACES)}, not {space!r}.")
    if space == "attribute":
        return data.X
    if data.coords is None or space == "geographic":
        return data.coords
    return algorithms.joint_space(data.X, data.coords)
