"""Cutting a map along its valleys of low density, at several scales.

The map's units form a graph. Density is estimated at the units and along the edges from the q
nearest rows, and a watershed on that graph gives the pieces whose borders `_merging` then tests.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from nglab.algorithms._labels import components, ward_then_kmeans, weighted_means
from nglab.algorithms._nearest import squared_distances
from nglab.algorithms.count._merging import Groups, VoronoiCells, merge_weakest
from nglab.algorithms.kernels.jit import kernel
from nglab.algorithms.kernels.tiles import tiled
from nglab.algorithms.som import SOM
from nglab.arrays import Floats, Ints
from nglab.threads import checkpoint

MOST_GROUPS = 80
_SCALES = (4, 8, 16, 32, 64, 128)  # The rows in the ball that measures density.
_STOPS = np.array([0.25, 0.5, 0.75], np.float32)  # Where density is measured along an edge.
_SHALLOW = 0.3  # A valley of fewer standard errors than this is not worth a test.
_COMPACT = 24  # The most pieces in the compact cut.


class RowSpacing(NamedTuple):
    """How rows lie among their nearest neighbors."""

    gap: float  # The median distance to the nearest row.
    dimension: float  # How many dimensions the rows fill locally (Levina and Bickel 2004).
    noise: float  # How much counts vary, from 1 for random rows down to 0.5 for evenly set ones.

    @classmethod
    def of(cls, X: Floats) -> "RowSpacing":
        """Measure it on about 500 of the rows, which must be distinct and more than ten."""
        squared = squared_distances(tiled(X), len(X), X[:: 1 + len(X) // 500])
        near = np.sqrt(np.sort(np.partition(squared, 10)[:, :11])[:, [1, 10]] + 1e-300)
        # For random rows in D dimensions this has mean 2.83 / D and standard deviation 1.24 / D.
        growth = np.log(near[:, 1] / near[:, 0]) + 1e-9
        noise = growth.std() / growth.mean() * 2.83 / 1.24 + 1.5 / np.sqrt(len(X))
        dimension = np.clip(2.83 / growth.mean(), 1, X.shape[1])
        return cls(float(np.median(near[:, 0])), float(dimension), float(np.clip(noise, 0.5, 1)))


class MergeTree(NamedTuple):
    """One cut of a map into many pieces, and the order in which they merge again."""

    som: SOM
    pieces: Ints  # Each busy unit's piece.
    merges: Ints  # (pieces - 1, 2), weakest border first.
    evidence: Floats  # [i]: for at least i + 2 groups. It falls with i; 1 is just significant.

    def groups(self, k: int) -> Ints:
        """Each busy unit's group, when k are left."""
        n_pieces = len(self.merges) + 1
        return components(self.merges[: n_pieces - k], n_pieces)[self.pieces]


def cut_map(X: Floats, spacing: RowSpacing, rng: np.random.Generator) -> list[MergeTree]:
    """Fit a map to X. Cut it at each scale, and once into compact pieces; merge each cut again."""
    side = round(np.sqrt(min(7 * np.sqrt(len(X)), len(X) / 3)))
    som = SOM(
        (side, side), n_epochs=15, n_final_epochs=3, neighborhood=(side / 4, 0.3), random_state=rng
    ).fit(X)
    cells = _voronoi_cells(X, som, spacing)
    edges = _edges(cells)
    scales = [q for q in _SCALES if q <= max(len(X) / 5, _SCALES[0])]
    along = _nearest_along(cells, edges, scales[-1])
    trees = []

    def merge(pieces: Ints, q: int) -> None:
        """Add the tree of one cut, tested with balls of q rows."""
        radii = np.maximum(along[:, :, q - 1].max(axis=1), cells.nearest[edges, q - 1].max(axis=1))
        k = pieces.max() + 1
        saddles = np.full((k, k), np.inf)
        np.minimum.at(saddles, tuple(pieces[edges].T), radii.astype(float))
        groups = Groups(
            of_unit=pieces.copy(),
            sizes=np.bincount(pieces, cells.hits).astype(float),
            means=weighted_means(cells.units, cells.hits, pieces),
            closest=np.zeros((k, len(X)), np.int32),
            least=np.full((k, len(X)), np.inf, np.float32),
            saddles=np.minimum(saddles, saddles.T),
        )
        merges, found = merge_weakest(cells, groups, q)
        evidence = np.zeros(MOST_GROUPS)
        evidence[: len(found)] = np.maximum.accumulate(found)[::-1] / spacing.noise
        trees.append(MergeTree(som, pieces, merges, evidence))
        checkpoint(len(trees) / (len(scales) + 1))

    for q in scales:
        # Log density, from the mean squared distance to the q nearest rows.
        at_units, at_edges = (
            -spacing.dimension / 2 * np.log(squared[..., :q].mean(axis=-1, dtype=float) + 1e-300)
            for squared in (cells.nearest, along)
        )
        at_edges = np.minimum(at_edges.min(axis=1), at_units[edges].min(axis=1))
        order = np.argsort(-at_edges, kind="stable")
        depths = _valley_depths(cells.hits.copy(), cells.hits * at_units, edges, at_edges, order, q)
        deepest = np.argsort(-depths, kind="stable")[: MOST_GROUPS - 1]
        joined = depths > -np.inf
        joined[deepest[depths[deepest] > _SHALLOW]] = False
        merge(components(edges[joined], len(at_units)), q)

    # In many dimensions balls see little, and compact pieces make the better start.
    k = int(min(_COMPACT, np.sqrt(len(X)) / 1.5, len(cells.hits)))
    merge(ward_then_kmeans(cells.units, cells.hits, k), scales[len(scales) // 2])
    return trees


def _voronoi_cells(X: Floats, som: SOM, spacing: RowSpacing) -> VoronoiCells:
    """Measure the distances that all cuts of one map share."""
    busy, order = som.hits_ > 0, np.argsort(som.winners_, kind="stable")
    hits, number = som.hits_[busy], np.cumsum(busy) - 1
    seconds = np.where(busy[som.second_winners_], som.second_winners_, som.winners_)
    # In units of the rows' spacing, so that single precision holds the squares.
    center = np.median(X, axis=0)
    X, units = (
        np.clip((points - center) / spacing.gap, -1e15, 1e15)
        for points in (X[order], som.weights_[busy])
    )
    to_rows = squared_distances(tiled(X), len(X), units).astype(np.float32)
    most = min(4 * _SCALES[-1], len(X))
    return VoronoiCells(
        X=X,
        units=units,
        hits=hits,
        starts=np.cumsum(hits) - hits,
        seconds=number[seconds[order]],
        to_rows=to_rows,
        nearest=np.sort(np.partition(to_rows, most - 1)[:, :most]),
        between=np.maximum(cdist(units, units, "sqeuclidean"), 1e-30),
        dimension=spacing.dimension,
    )


def _edges(cells: VoronoiCells) -> Ints:
    """Join each row's two best units, each unit's six nearest, and enough to connect them all."""
    joined = minimum_spanning_tree(cells.between + 1).toarray() > 0
    joined[np.arange(len(joined))[:, None], cells.between.argsort(axis=1)[:, 1:7]] = True
    joined[np.arange(len(joined)).repeat(cells.hits), cells.seconds] = True
    return np.ascontiguousarray(np.argwhere(np.triu(joined | joined.T, 1)))


def _nearest_along(cells: VoronoiCells, edges: Ints, q: int) -> Floats:
    """(edges, stops, q): the sorted squared distances from points on edges to their nearest rows.

    They follow from the distances to the edge's ends, by Stewart's theorem.
    """
    found = np.empty((len(edges), len(_STOPS), q), np.float32)
    for start in range(0, len(edges), 16):  # A few at a time, to stay in the processor's cache.
        a, b = edges[start : start + 16].T
        origin, between = cells.to_rows[a], cells.between[a, b, None]
        change = cells.to_rows[b] - origin
        for stop, t in enumerate(_STOPS):
            squared = origin + t * change
            squared.partition(q - 1)
            found[start : start + 16, stop] = squared[:, :q] - t * (1 - t) * between
    return np.sort(np.maximum(found, 0))


@kernel
def _valley_depths(
    sizes: Ints, totals: Floats, edges: Ints, at_edges: Floats, order: Ints, q: int
) -> Floats:
    """A watershed: join the units into basins, along the edges in `order` of falling log density.

    An edge that joins two basins is the saddle between them. Its depth is how far the sparser
    basin's mean log density lies above it, in rough standard errors: 1 / sqrt(q) for a density from
    q rows. An edge within a basin gets -inf.

    `sizes` and `totals` bring each unit's rows and their summed log density, and are overwritten.
    """
    parent, depths = np.arange(len(sizes)), np.full(len(edges), -np.inf)
    for edge in order:
        a, b = edges[edge, 0], edges[edge, 1]
        while parent[a] != a or parent[b] != b:
            a, b = parent[a], parent[b]
        if a != b:
            depths[edge] = np.inf
            for side in (a, b):
                height = totals[side] / sizes[side] - at_edges[edge]
                depths[edge] = min(depths[edge], height * np.sqrt(min(q, sizes[side])))
            parent[a] = b
            sizes[b], totals[b] = sizes[a] + sizes[b], totals[a] + totals[b]
    return depths
