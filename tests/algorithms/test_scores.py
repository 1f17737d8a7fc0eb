import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from nglab.algorithms import (
    explained_variance,
    match_clusters,
    neighbor_agreement,
    piece_labels,
    pieces,
)


@pytest.mark.parametrize("offset", [0, 1e8])
def test_explained_variance_is_one_minus_the_share_within(offset):
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(90, 3)), rng.choice([-1, 4, 9], 90)
    within = sum(X[labels == c].var(axis=0).sum() * (labels == c).sum() for c in (-1, 4, 9))
    expected = 1 - within / (X.var(axis=0).sum() * 90)
    assert explained_variance(X + offset, labels) == pytest.approx(expected, abs=1e-8)


def test_explained_variance_at_its_ends():
    assert explained_variance([[0], [1], [5]], [0, 0, 0]) == 0
    assert explained_variance([[0], [1], [5]], [0, 1, 2]) == 1
    assert np.isnan(explained_variance(np.full((3, 1), 0.1), [0, 0, 1]))


CHAIN = np.diag([1, 1, 1, 1, 0], k=1)  # Five rows in a line, and an island.


@pytest.mark.parametrize(
    "adjacency",
    [
        sparse.csr_array(CHAIN + CHAIN.T),
        sparse.coo_matrix(CHAIN.T * 0.25),
        CHAIN + CHAIN.T + np.eye(6),
        sparse.csr_array(([1, 1, 1, 1, 0], (range(5), range(1, 6))), (6, 6)),
    ],
)
def test_map_scores_however_the_neighbors_are_stored(adjacency):
    labels = [7, 2, 2, 2, 7, 7]
    assert neighbor_agreement(adjacency, labels) == 0.5
    assert piece_labels(adjacency, labels).tolist() == [1, 0, 0, 0, 2, 3]
    assert pieces(adjacency, labels) == 4


def test_map_scores_without_neighbors():
    nobody = sparse.csr_array((3, 3))
    assert np.isnan(neighbor_agreement(nobody, [0, 0, 1]))
    assert pieces(nobody, [0, 0, 1]) == 3
    with pytest.raises(ValueError, match="labels"):
        pieces(nobody, [0, 1])
    with pytest.raises(ValueError, match="square"):
        pieces(np.ones((2, 3)), [0, 1])


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 4)), min_size=1, max_size=60))
def test_matching_is_one_to_one_and_shares_the_most_rows(pairs):
    labels, reference = np.transpose(pairs)
    matched = match_clusters(labels, reference)
    overlap = np.zeros((7, 5))
    np.add.at(overlap, (labels, reference), 1)
    most = overlap[linear_sum_assignment(overlap, maximize=True)].sum()
    assert (matched[labels] == reference).sum() == most
    assert len(set(matched)) == len(matched) == labels.max() + 1


def test_clusters_left_over_follow_the_references_numbers():
    assert match_clusters([0, 1, 1, 2, 3, 3], [2, 2, 2, 2, 0, 0]).tolist() == [3, 2, 4, 0]
    assert match_clusters([0, 0, 0, -1, 1], [-1, -1, 1, 0, -1]).tolist() == [1, 2]


@pytest.mark.parametrize("score", [neighbor_agreement, pieces])
def test_a_blank_in_the_adjacency_is_refused(score):
    with pytest.raises(ValueError, match="adjacency contains NaN"):
        score(np.array([[0, np.nan], [np.nan, 0]]), [0, 0])
