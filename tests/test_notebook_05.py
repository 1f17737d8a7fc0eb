"""What notebook 05 says of its synthetic city, checked on the values that its own cells make."""

import re
from types import SimpleNamespace
from unittest.mock import Mock

import nbformat
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import nglab
from nglab.bundled import NOTEBOOKS


@pytest.fixture(scope="module")
def lesson():
    """The names that the lesson's cells and answers define. Nothing is drawn."""
    names = {"np": np, "nglab": nglab, "plot": Mock(panels=lambda n, size: [None] * n)}
    on_the_study = False
    for cell in nbformat.read(NOTEBOOKS / "05_contextual_neural_gas.ipynb", 4).cells:
        if cell.source.startswith("## "):
            on_the_study = cell.source.startswith("## The study's data")
        if cell.metadata.get("tags") == ["lesson"] and not on_the_study:
            answers = re.findall(r"```python\n(.*?)```", cell.source, re.DOTALL)
            exec(cell.source if cell.cell_type == "code" else "".join(answers), names)
    return SimpleNamespace(**names)


def main_clusters(lesson, result, districts):
    return {np.bincount(result.labels[lesson.districts == name]).argmax() for name in districts}


def test_with_four_neurons_ng_joins_the_suburbs_and_cng_joins_two_other_districts(lesson):
    ng, cng = lesson.four.fit("ng"), lesson.four.fit("cng", spatial_neighbors=2)
    assert [len(main_clusters(lesson, x, lesson.city.twins)) for x in (ng, cng)] == [1, 2]
    others = set(lesson.districts) - set(lesson.city.twins)
    assert [len(main_clusters(lesson, x, others)) for x in (ng, cng)] == [3, 2]
    assert adjusted_rand_score(lesson.city.truth, ng.labels) > 0.95  # It follows the stray blocks.


def test_a_longer_shortlist_and_a_wider_radius_let_more_stray_blocks_through(lesson):
    gases = [lesson.four.spatial_trials[value] for value in (1, 2, 4)]
    for fits in gases, [lesson.four.fit("geosom", radius=radius) for radius in (0, 2, 8)]:
        assert (np.diff([fit.scores["pieces"] for fit in fits]) > 0).all()
    np.testing.assert_array_equal(gases[-1].labels, lesson.four.fit("ng").labels)


def test_the_numpy_version_ends_near_the_package(lesson):
    gaps = [1 - adjusted_rand_score(lesson.smooth, x) for x in lesson.found.values()]
    assert gaps[1] < 0.03 and gaps[1] < gaps[0] / 2


def test_smoothness_clears_strays_and_location_weight_parts_the_suburbs(lesson):
    suburbs = [len(main_clusters(lesson, fit, lesson.city.twins)) for fit in lesson.dialed]
    assert suburbs == [1, 1, 2]
    plain, smooth, compact = (fit.scores["pieces"] for fit in lesson.dialed)
    assert plain > 30 and smooth <= 5 and compact == 4
    right = [adjusted_rand_score(lesson.city.truth, fit.labels) for fit in lesson.dialed]
    assert right[1] < right[0]  # The strays that it paints over are real.


def test_spatial_kmeans_has_the_better_fit_and_cng_the_more_compact_areas(lesson):
    _, spatial, cng = (result.scores for result in lesson.rivals)
    assert abs(spatial["coherence"] - cng["coherence"]) < 0.03
    assert spatial["explained_variance"] > cng["explained_variance"] + 0.02
    assert cng["silhouette_geographic"] > spatial["silhouette_geographic"] + 0.1


def test_noise_can_get_a_high_coherence(lesson):
    assert abs(lesson.shuffled.fit("kmeans").scores["coherence"]) < 0.05
    assert lesson.shuffled.fit("spatial_kmeans").scores["coherence"] < 0.2
    assert all(fit.scores["coherence"] > 0.25 for fit in lesson.on_noise)
    assert lesson.on_noise[0].scores["explained_variance"] < 0.01


def test_the_answers(lesson):
    np.testing.assert_allclose(lesson.everyone.weights_, lesson.gas.weights_, atol=1e-9)
    np.testing.assert_allclose(lesson.in_km, lesson.ours, atol=1e-9)
    assert adjusted_rand_score(lesson.meters, lesson.kilometers) < 0.9
    assert lesson.a == pytest.approx(lesson.rivals[1].scores["neighbor_agreement"], abs=0.02)
    assert abs((lesson.a - lesson.c) / (1 - lesson.c)) < 0.05
