"""Which methods a report sets against each other. The templates put them into words."""

from nglab.study import METHODS, Result

SAME = 0.02  # Scores that differ by less than this are called about the same.
QUESTIONS = {  # By the purpose of the methods that answer it: a question, and what they aim at.
    "types": (
        "What kinds of place are there?",
        "sorts places by their values alone, wherever they lie",
    ),
    "areas": ("Which areas hang together?", "also tries to keep neighbors together"),
    "regions": ("How to cut the map into regions?", "makes each region one connected piece"),
}


def answers(results: list[Result]) -> dict[str, Result]:
    """For each of the `QUESTIONS` that has one, the first result that answers it.

    Any method that sees locations and makes no regions is one for areas. Of those, it is
    the one that loses least, as they differ widely in what they give up for the same aim.
    """
    found: dict[str, list[Result]] = {purpose: [] for purpose in QUESTIONS}
    for result in results:
        method = METHODS[result.key]
        for_areas = method.needs and method.purpose != "regions"
        found["areas" if for_areas else method.purpose].append(result)
    k = results[0].n_clusters
    found["areas"].sort(key=lambda x: (x.n_clusters != k, -x.scores["explained_variance"]))
    return {purpose: each[0] for purpose, each in found.items() if each}


def spatial_pairs(results: list[Result]) -> list[tuple[Result, Result]]:
    """Each method that sees locations, after its baseline, which sees none."""
    found = {result.key: result for result in results if result.divides}
    pairs = [(METHODS[key].baseline, key) for key in METHODS]
    if "ng" not in found:
        pairs.insert(0, ("kmeans", "cng"))  # k-means comes closest to NG.
    return [(found[a], found[b]) for a, b in pairs if a in found and b in found]


def differences(result: Result, first: Result) -> list[str]:
    """Those of the explained variance and the coherence that differ, the larger gain first."""
    gains = {x: result.scores[x] - first.scores[x] for x in ("explained_variance", "coherence")}
    clear = [name for name in gains if abs(gains[name]) >= SAME]  # Never an undefined score.
    return sorted(clear, key=gains.__getitem__, reverse=True)


def alike(others: list[Result], first: Result) -> list[Result]:
    """The usable results that have as many clusters as `first`, and no `differences` from it."""
    comparable = (x for x in others if not x.flaw and x.n_clusters == first.n_clusters)
    return [result for result in comparable if not differences(result, first)]
