"""Regions beside scikit-learn's Ward, and balanced regions beside METIS, with the same neighbors.

`CASES` compare speed. `python -m benchmarks.regions` compares quality on several data sets.
"""

import os
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import AgglomerativeClustering

import nglab
from benchmarks.harness import Case, Data, Side, Timed, print_row
from nglab.algorithms import (
    Regions,
    delaunay,
    explained_variance,
    neighbor_agreement,
    piece_labels,
    pieces,
    symmetric,
)
from nglab.algorithms._neighbors import bridges
from nglab.datasets import Dataset, make_city

EXTRA = os.environ.get("NGLAB_EXTRA_DATA")
# Regions -> the least explained variance, as a multiple of Ward's.
LONDON, REAL, SYNTHETIC = {8: 1.23, 25: 1.12}, {8: 1.08, 25: 1.08}, {8: 1.0, 25: 1.0}
AGREEMENT = 0.8  # The least neighbor agreement on London.
SMOOTHNESS = 0.06  # At which regions are compared with Ward's, which knows no smoothness.
SEEDS = range(5)

# Balanced regions -> the least explained variance, as a multiple of METIS's.
BALANCED = {8: 1.8, 25: 1.55}
BALANCE = 0.02
MOST_CUT = 0.9  # Pairs of neighbors that borders part, as a multiple of METIS's.
MOST_TIME = 8  # As a multiple of Ward's, on the main data.

Fit = Callable[[np.ndarray, csr_array, int, int], np.ndarray]


def _regions(X: np.ndarray, adjacency: csr_array, k: int, seed: int) -> np.ndarray:
    return Regions(k, smoothness=SMOOTHNESS, random_state=seed).fit(X, adjacency=adjacency).labels_


def _ward(X: np.ndarray, adjacency: csr_array, k: int, seed: int) -> np.ndarray:
    return AgglomerativeClustering(k, connectivity=adjacency).fit(X).labels_


def _bridged(data: Dataset) -> csr_array:
    pairs = np.column_stack(data.edge_adjacency.nonzero())
    return symmetric(np.concatenate([pairs, bridges(pairs, data.coords)]), len(data.X))


@cache
def _main_data() -> Dataset:
    return nglab.load(Path(EXTRA, "london", "study.toml") if EXTRA else "city")


def _timed(fit: Fit, k: int, data: Data, seed: int) -> Timed:
    """Both sides are handed the neighbors: of the polygons, or by Delaunay for resampled data."""
    if np.array_equal(data.coords, _main_data().coords):
        adjacency = _bridged(_main_data())
    else:
        adjacency = delaunay(data.coords)
    start = time.perf_counter()
    labels = fit(data.X, adjacency, k, seed)
    return Timed(time.perf_counter() - start, labels)


def _loss(data: Data, labels: np.ndarray) -> float:
    return -explained_variance(data.X, labels)  # The harness wants lower to be better.


CASES = [
    Case(
        f"{k} regions, explaining {ratio:g} times Ward's variance",
        Side("nglab", partial(_timed, _regions, k), _loss),
        [Side("scikit-learn", partial(_timed, _ward, k), _loss, lambda rows, _: rows < 200_000)],
        target=0.25,
        measure="negated explained variance",
        tolerance=ratio - 1,
    )
    for k, ratio in (LONDON if EXTRA else SYNTHETIC).items()
]


def _data_sets() -> Iterator[tuple[str, Dataset, dict[int, float], float]]:
    if EXTRA:
        yield "London", _main_data(), LONDON, AGREEMENT
    yield "The Netherlands", nglab.load("netherlands"), REAL, 0
    yield "Synthetic city", nglab.load("city"), SYNTHETIC, 0
    yield "Synthetic, 2,000 blocks", make_city(2_000, n_types=4, seed=1).load(), SYNTHETIC, 0


def _against_ward() -> bool:
    print(f"Regions at smoothness {SMOOTHNESS}: the mean of {len(SEEDS)} seeds (the lowest).\n")
    titles = "Explained variance", "Ward's", "Ratio", "Target", "Neighbor agreement", "Ward's"
    print_row("Data", "Regions", *titles, "Met", header=True)
    all_met = True
    for name, data, targets, least_agreement in _data_sets():
        adjacency = _bridged(data)
        for k, target in targets.items():
            ward = _ward(data.X, adjacency, k, 0)
            ours = [_regions(data.X, adjacency, k, seed) for seed in SEEDS]
            baseline = explained_variance(data.X, ward)
            ratios = np.array([explained_variance(data.X, labels) for labels in ours]) / baseline
            agreements = np.array([neighbor_agreement(data.adjacency, labels) for labels in ours])
            met = ratios.min() >= target and agreements.min() >= least_agreement
            all_met = all_met and met
            print_row(
                name,
                k,
                f"{ratios.mean() * baseline:.3f}",
                f"{baseline:.3f}",
                f"{ratios.mean():.2f} ({ratios.min():.2f})",
                f"{target:.2f}",
                f"{agreements.mean():.2f} ({agreements.min():.2f})",
                f"{neighbor_agreement(data.adjacency, ward):.2f}",
                "yes" if met else "no",
            )
    return all_met


def _metis(adjacency: csr_array, sizes: np.ndarray, k: int) -> np.ndarray:
    import pymetis  # Late, since the speed benchmarks run without it.

    graph = pymetis.CSRAdjacency(adjacency.indptr, adjacency.indices)
    options = pymetis.Options(contig=1, ufactor=round(1000 * BALANCE))
    found = pymetis.part_graph(k, graph, vweights=sizes, recursive=False, options=options)
    return np.array(found.vertex_part)


def _districts(data: Dataset, column: str, k: int, timed: bool, real: bool) -> tuple[list, bool]:
    """One row of the table, and whether it meets its targets. METIS needs a connected map."""
    part = piece_labels(data.edge_adjacency, np.zeros(len(data.X)))
    rows = np.flatnonzero(part == np.bincount(part).argmax())
    X, adjacency = data.X[rows], data.edge_adjacency[rows][:, rows]
    sizes = data.variable(column, "sizes").fillna(0).to_numpy(int)[rows]

    def fit(smoothness: float, seed: int) -> np.ndarray:
        model = Regions(k, smoothness=smoothness, balance=BALANCE, random_state=seed)
        return model.fit(X, adjacency=adjacency, sizes=sizes).labels_

    def off(labels: np.ndarray) -> float:
        return np.abs(np.bincount(labels, sizes) * k / sizes.sum() - 1).max()

    def cut(labels: np.ndarray) -> int:
        return np.not_equal(*labels[np.array(adjacency.nonzero())]).sum() // 2

    metis, smooth = _metis(adjacency, sizes, k), [fit(10, seed) for seed in SEEDS]
    alike, times = [], []
    for seed in SEEDS:
        start = time.perf_counter()
        _ward(X, adjacency, k, seed)
        between = time.perf_counter()
        alike.append(fit(0.2, seed))
        times.append((time.perf_counter() - between, between - start))
    ours, wards = np.median(times, axis=0)
    leads = np.array([explained_variance(X, x) for x in alike]) / explained_variance(X, metis)
    cuts = np.array([cut(labels) for labels in smooth]) / cut(metis)
    worst = max(map(off, alike + smooth))
    met = worst <= BALANCE + 1e-9 and all(pieces(adjacency, x) == k for x in alike + smooth)
    met &= not real or (leads.mean() >= BALANCED[k] and cuts.mean() <= MOST_CUT)
    met &= not timed or ours <= MOST_TIME * wards
    return [
        f"{worst:.1%}; {off(metis):.1%}",
        f"{leads.mean():.2f} ({leads.min():.2f}) x {explained_variance(X, metis):.3f}",
        f"{cuts.mean():.2f} ({cuts.max():.2f}) x {cut(metis):,}",
        f"{ours / wards:.1f} x {wards:.2f} s",
    ], met


def _against_metis() -> bool:
    print(
        f"\nRegions with balance {BALANCE} by population, on the largest connected part: the mean "
        f"of {len(SEEDS)} seeds, and in brackets the worst.\nTargets: all connected and balanced; "
        f"on real maps, {BALANCED[8]} and {BALANCED[25]} times METIS's variance at smoothness 0.2, "
        f"and {MOST_CUT} times its cut pairs at smoothness 10; on the first map, {MOST_TIME} times "
        "Ward's time.\n"
    )
    titles = "Explained variance, x METIS's", "Cut pairs, x METIS's", "Time, x Ward's"
    print_row("Data", "Regions", "Most off the mean; METIS", *titles, "Met", header=True)
    main = ("London", "pop") if EXTRA else ("Synthetic city", "population")
    maps = [(*main, _main_data()), ("The Netherlands", "population", nglab.load("netherlands"))]
    all_met = True
    for (name, column, data), k in product(maps, BALANCED):
        cells, met = _districts(data, column, k, name == main[0], name != "Synthetic city")
        print_row(name, k, *cells, "yes" if met else "no")
        all_met &= met
    return all_met


def main() -> int:
    return int(not all([_against_ward(), _against_metis()]))


if __name__ == "__main__":
    raise SystemExit(main())
