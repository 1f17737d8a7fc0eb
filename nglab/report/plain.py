"""The report's sentences for a reader with no statistics. Each has to hold for any data."""

from typing import NamedTuple

import pandas as pd

from nglab.datasets import Audit, Dataset, Reason
from nglab.datasets.audit import NO_VALUE, UNLISTED
from nglab.report.portraits import GRADES, grade, kind, overlaps
from nglab.study import METHODS, Result, Study
from nglab.words import counted, listed, percent

Statement = tuple[str, str]  # A headline, and the sentences that explain it.

# By the attribute silhouette.
_BORDERS = (
    (0.5, "are clearly apart"),
    (0.25, "are fairly distinct"),
    (-1, "shade into each other"),
)


class Answer(NamedTuple):
    """One of the three questions, the result that answers it, and what that costs."""

    question: str
    result: Result
    text: str


def answers(results: list[Result]) -> list[Answer]:
    """For each question that has one, the first usable method of its kind.

    Of the methods for areas, it is the one that loses least: they are all meant for the same thing,
    and differ widely in what they give up for it.
    """
    regions = [x for x in results if kind(x) == "region"]
    types = [x for x in results if not METHODS[x.key].needs]
    areas = [x for x in results if x not in regions + types]
    areas.sort(
        key=lambda x: (x.n_clusters != results[0].n_clusters, -x.scores["explained_variance"])
    )
    found = []
    for question, candidates, aim in (
        (
            "What kinds of place are there?",
            types,
            "sorts places by their values alone, wherever they lie.",
        ),
        ("Which areas hang together?", areas, "also tries to keep neighbors together."),
        ("How to cut the map into regions?", regions, "makes each region one connected piece."),
    ):
        for result in candidates[:1]:
            found.append(Answer(question, result, f"{aim} {price(result, types[:1])}"))
    return found


def price(result: Result, others: list[Result]) -> str:
    """What a result keeps of the differences between places, and how it cuts up the map."""

    def share(name: str) -> str:
        rivals = (f" ({x.title}: {percent(x.scores[name])})" for x in others if x is not result)
        return percent(result.scores[name]) + "".join(rivals)

    return (
        f"Of the differences between places, it accounts for {share('explained_variance')}. "
        f"Of all pairs of neighbors, it keeps together {share('neighbor_agreement')}."
    )


def about_fit(result: Result) -> Statement:
    """How much the clusters tell about a row, and how sharp their borders are."""
    noun, word = result.data.noun, kind(result)
    if result.flaw or not result.divides:
        flaw = result.flaw or f"puts all {noun}s in one {word}"
        return f"This method {flaw}.", "That says little about how they differ."
    score = result.scores["silhouette_attribute"]
    verdict = next(words for least, words in _BORDERS if score >= least)
    return f"The {word}s {verdict}.", (
        f"They account for {percent(result.scores['explained_variance'])} of the differences "
        f"between {noun}s, and the rest lies within each {word}. Of all {noun}s, "
        f"{percent((result.silhouette() < 0).mean())} are on average more like those of another "
        f"{word} than of their own."
    )


def about_firmness(result: Result) -> Statement | None:
    """Whether the clusters come back, by grade."""
    if (scores := overlaps(result)) is None:
        return None
    word, grades = kind(result), pd.Series(map(grade, scores))[result.sizes > 0]
    firm = grades.isin([words for _, words in GRADES[:2]]).sum()
    headline = f"{firm:,} of the {len(grades):,} {word}s {'is' if firm == 1 else 'are'} firm."
    if firm in (0, len(grades)):
        headline = f"{'Every' if firm else 'No'} {word} is firm."
    groups = [(words, grades.index[grades == words]) for _, words in GRADES]
    lists = (
        f"{words.capitalize()}: {listed(numbers)}." for words, numbers in groups if len(numbers)
    )
    caution = " Do not rest a decision on the exact borders of any other." * bool(
        firm < len(grades)
    )
    return headline, (
        f"{' '.join(lists)} The work was done again ten times, each time on a random part of the "
        f"{result.data.noun}s. A firm {word} came back with largely the same members.{caution}"
    )


def about_count(result: Result, study: Study) -> Statement:
    """Where the number of clusters came from, and whether the data falls into that many groups."""
    k, word = result.n_clusters, kind(result)
    if result.applied:
        unusual = 0 if result.atypical is None else result.atypical.sum()
        return f"The {word}s were defined earlier.", (
            f"They come from “{result.applied.title}”, and so do their names. Here, "
            f"{counted(unusual, result.data.noun)} {'lies' if unusual == 1 else 'lie'} beyond "
            "anything that was seen there."
        )
    if study.estimate.clear and study.estimate.n_clusters == k > 1:
        return f"The data falls into {k} groups.", "A search for gaps between groups found as many."
    found = f"{study.estimate.n_clusters} groups"
    found = found if study.estimate.clear and study.estimate.n_clusters > 1 else "no clear number"
    return f"The number of {word}s, {k:,}, is a choice, not a finding.", (
        f"A search for gaps between groups found {found}. Another number could serve too."
    )


def about_data(data: Dataset) -> Statement:
    """What was left out or filled in, and whether the input has changed."""
    lost, every = len(data.left_out), counted(len(data.ids), "row" if data.periods else data.noun)
    headline, text = f"All {every} were used.", []
    if lost:
        reason, ids = exclusions(data)[0]
        headline = f"Of {every}, {lost:,} ({percent(lost / len(data.ids))}) had to be left out."
        title = data.titles.get(reason.column, reason.column)
        why = f"for lack of “{title}”" if reason.cause == NO_VALUE else f"for this reason: {reason}"
        text.append(
            f"{f'Of those, {len(ids):,} were' if len(ids) < lost else 'Each was'} left out {why}."
        )
    if filled := len(data.filled_in):
        text.append(f"For {filled:,}, a missing value was filled in with the middle one.")
    if cautions := sum(finding.level == "caution" for finding in data.audit.findings):
        text.append(f"The check of the data, for the analyst, has {counted(cautions, 'caution')}.")
    return headline, " ".join(text)


def exclusions(data: Dataset) -> list[tuple[Reason, pd.Index]]:
    """Each reason for leaving rows out, with their IDs, the most common first."""
    return sorted(data.exclusions.items(), key=lambda item: -len(item[1]))


def audit_notes(data: Dataset) -> Audit:
    """The audit, without its lists of left-out rows and of columns that the study passes over."""
    lists = {("left out", "rows"), ("left out", UNLISTED)}
    return Audit(tuple(x for x in data.audit.findings if (x.level, x.topic) not in lists))
