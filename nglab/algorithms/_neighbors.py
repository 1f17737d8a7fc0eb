"""Which rows are neighbors on the map: as given, by Delaunay triangles, or across bridges."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import ConvexHull, KDTree

from nglab.algorithms._labels import components
from nglab.arrays import Floats, Ints


def symmetric(pairs: Ints, n_rows: int) -> sparse.csr_array:
    """The adjacency matrix of some pairs of rows. No row is its own neighbor.

    >>> symmetric(np.array([[0, 1], [2, 2]]), 3).toarray().astype(int).tolist()
    [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    """
    pairs = pairs[pairs[:, 0] != pairs[:, 1]].astype(np.int32)
    both = np.concatenate([pairs, pairs[:, ::-1]])
    return sparse.csr_array((np.ones(len(both), bool), tuple(both.T)), (n_rows, n_rows))


def minimum_spanning_tree(graph: Any) -> sparse.csr_array:
    """SciPy's function, which before 1.17.1 refuses a graph with 64-bit indices."""
    graph = sparse.csr_array(graph)
    graph.indices, graph.indptr = sparse.safely_cast_index_arrays(graph, np.int32)
    return csgraph.minimum_spanning_tree(graph)


def check_adjacency(adjacency: Any, n_rows: int) -> Ints:
    """The pairs of rows that a dense or sparse matrix links."""
    matrix = sparse.coo_array(adjacency)
    if matrix.shape != (n_rows, n_rows):
        raise ValueError(f"adjacency has shape {matrix.shape}, but X has {n_rows} rows.")
    if not np.isfinite(matrix.data).all():
        raise ValueError("adjacency contains NaN or infinity. Use 1 for neighbors, else 0.")
    return np.column_stack(matrix.nonzero())


def delaunay(points: Floats) -> sparse.csr_array:
    """The adjacency matrix of the Delaunay triangulation of points in a plane.

    Points on one line form a chain. Rows at one spot are joined through the first of them.

    >>> delaunay(np.array([[0.0, 0], [2, 2], [1, 1]])).toarray().astype(int).tolist()
    [[0, 0, 1], [0, 0, 1], [1, 1, 0]]
    """
    n, points = len(points), points - np.median(points, axis=0)
    points = points / (np.median(np.hypot(*points.T)) or np.abs(points).max() or 1)
    _, first, spot = np.unique(points.round(9) @ [1, 1j], return_index=True, return_inverse=True)
    spots = points[first] - points[first].mean(axis=0)
    across, along = (spots @ np.linalg.eigh(spots.T @ spots)[1]).T
    order = np.argsort(along)
    # One distant point makes any town look thin, so a line must be thinner than its steps too.
    if len(spots) < 3 or across.std() <= min(1e-4 * along.std(), np.median(np.diff(along[order]))):
        edges = symmetric(np.column_stack([order[:-1], order[1:]]), len(spots))
    else:
        triangles = _triangles(points[first])
        edges, used = _unambiguous_edges(spots, triangles), np.bincount(triangles.ravel()) > 0
        if used.sum() < len(spots):  # Some were too close to another for Qhull to tell apart.
            spot = np.flatnonzero(used)[KDTree(spots[np.flatnonzero(used)]).query(spots)[1]][spot]
    rows, others = edges[spot].nonzero()
    return symmetric(np.column_stack([np.r_[rows, np.arange(n)], first[np.r_[others, spot]]]), n)


def _triangles(points: Floats) -> Ints:
    """The Delaunay triangles of points about 1 from the origin, as the corners' positions.

    They are the faces of a convex hull, once the plane is projected stereographically onto a
    sphere whose pole stands for infinity. On the usual paraboloid, one distant point would use up
    the precision. Qhull takes quadratic time over points on one line or circle, so each is first
    moved by far less than `_unambiguous_edges` can see.
    """
    points = points + np.random.default_rng(0).normal(0, 1e-11, points.shape)
    squares = np.square(points).sum(axis=1, keepdims=True)
    sphere = np.hstack([2 * points, squares - 1]) / (squares + 1)
    faces = ConvexHull(np.vstack([sphere, [0, 0, 1]]), qhull_options="Q5 Q12").simplices
    return faces[faces.max(axis=1) < len(points)]


def _unambiguous_edges(points: Floats, triangles: Ints) -> sparse.csr_array:
    """The triangles' edges, less those that only rounding chose, such as a square's diagonal."""
    a, b, c = (np.roll(triangles, shift, axis=1).ravel() for shift in range(3))
    z = points[:, 0] + 1j * points[:, 1]
    opposite = np.abs(np.angle((z[a] - z[c]) / (z[b] - z[c])))
    edges = sparse.coo_array((opposite, (np.minimum(a, b), np.maximum(a, b)))).tocsr().tocoo()
    # The angles that face an edge add up to 180 degrees when the four corners lie on a circle.
    unambiguous = edges.data < np.pi - 1e-5
    return symmetric(np.column_stack(edges.coords)[unambiguous], len(points))


def bridges(pairs: Ints, coords: Floats) -> Ints:
    """The pairs of rows, of least total length, that join all connected parts. Shortest first."""
    part = components(pairs, len(coords))
    if not part.any():
        return np.empty((0, 2), np.intp)
    # Each bridge is a Delaunay edge, and of the mainland only rows nearest to an island matter.
    mainland, islands = np.flatnonzero(part == 0), np.flatnonzero(part)
    rows = np.union1d(islands, mainland[KDTree(coords[mainland]).query(coords[islands])[1]])
    links = np.sort(rows[np.column_stack(delaunay(coords[rows]).nonzero())], axis=1)
    links = links[np.linalg.norm(coords[links[:, 0]] - coords[links[:, 1]], axis=1).argsort()]
    ends, shortest = np.unique(np.sort(part[links], axis=1), axis=0, return_index=True)
    ranks = sparse.csr_array((shortest + 1, tuple(ends.T)), (part.max() + 1,) * 2)
    return links[np.sort(minimum_spanning_tree(ranks).data).astype(np.intp) - 1]
