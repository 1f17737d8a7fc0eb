"""Which columns are the features, which of them are counts, and the role of every other column."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from nglab.datasets.audit import UNLISTED, Finding
from nglab.datasets.columns.screening import CATEGORIES, may_be_category, why_not_feature
from nglab.datasets.columns.variables import Variables
from nglab.datasets.geometry.plane import Projected
from nglab.datasets.preparation.automatic import advice, find_rates
from nglab.datasets.read.numbers import is_whole
from nglab.datasets.read.sheet import check_size
from nglab.datasets.recipe import Recipe
from nglab.errors import InputError
from nglab.words import quoted

_RATING = "the values are taken as ratings or counts, not as numbered categories"


@dataclass(frozen=True)
class Role:
    """What a column is for, and why."""

    # "id", "label", "area", "location", "period", "size", "feature", "input" or "unused".
    kind: str
    reason: str


NOT_LISTED = Role("unused", "data.features does not list them")
EXCLUDED = Role("unused", "data.exclude lists them")


def choose_features(
    variables: Variables, recipe: Recipe, places: Projected | None, settled: bool
) -> tuple[Recipe, dict[str, Role], list[Finding]]:
    """The recipe with its features, size and rates filled in, the columns' roles, and advice.

    If a typology has `settled` the preparation already, no counts are looked for.
    """
    recipe = _spelled_as_columns(variables, recipe)
    roles, spec, sheet = _first_roles(variables, recipe, places), recipe.data, variables.sheet
    features = spec.features or [name for name, role in roles.items() if role.kind == "feature"]
    check_size(sheet.name, len(variables.rows), len(features))
    size, per, repeats = ("", {}, []) if settled else _find_counts(variables, recipe, roles)
    stated, cautions = recipe.prepare.denominators, []
    if spec.features is None:
        rest = [name for name in features if name not in repeats]
        if size and len(rest) >= (1 if per else 2):
            features, per = rest, {name: per[name] for name in rest if name in per} | stated
        else:  # Without its size, the table would have next to nothing to cluster on.
            size, per = spec.size or "", stated
        choices = {"data.size": size, "data.features": features, "prepare.per": by_total(per)}
        recipe = recipe.with_choices(choices)
    elif not recipe.is_worked_out("data.features"):
        counts = {name: per[name] for name in features if name in per and name not in stated}
        # Advice is due where a quarter of the features measure size.
        if 4 * (len(counts) + len({*repeats} & {*features})) >= len(features) and counts:
            text = (
                f'These features are counts that grow with "{size}", so the clusters will largely '
                f"sort the rows by size: {quoted(counts)}. To cluster rates"
            )
            cautions.append(advice("size", text, {"per": by_total(counts)}))
    for name in roles.keys() - features:
        if name == recipe.data.size:
            roles[name] = Role("size", _origin(recipe, "data.size"))
        elif name in recipe.prepare.denominators.values():
            roles[name] = Role("input", "it is a denominator")
        elif name in repeats and recipe.is_worked_out("data.features"):
            roles[name] = Role("unused", f'the values all but repeat "{size}"')
    if not features:
        remarks = "".join(f" {finding.text}" for finding in describe_roles(roles, recipe))
        text = f"{sheet.name} has no column to cluster on.{remarks} Name one in data.features."
        raise InputError(text, "data.features")
    return recipe, roles, cautions


def _origin(recipe: Recipe, key: str) -> str:
    """Who chose a setting, as a column's reason."""
    return f"guessed for {key}" if recipe.is_worked_out(key) else f"set by {key}"


def _first_roles(variables: Variables, recipe: Recipe, places: Projected | None) -> dict[str, Role]:
    """The role of every column and derived variable, before counts are looked for."""
    sheet, rows, spec = variables.sheet, variables.rows, recipe.data
    for name in variables.derived:  # Refuses a bad formula, and fills `variables.read`.
        variables.values(name)
    made = [*recipe.derived, *(recipe.services.nearest if recipe.services else ())]
    roles = dict.fromkeys(sheet.index_columns, Role("id", "part of the DataFrame's index"))
    if sheet.shapes is not None:
        roles[str(sheet.shapes.name)] = Role("location", "the file's shapes")
    for key in ("x", "y", "area", "label", "id", "period"):
        kind = "location" if key in ("x", "y") else key
        roles[getattr(spec, key)] = Role(kind, _origin(recipe, f"data.{key}"))
    for name in spec.exclude:
        roles.setdefault(variables.find(name, "data.exclude"), EXCLUDED)
    free = [name for name in dict.fromkeys([*sheet.columns, *made]) if name not in roles]
    reasons = dict.fromkeys(free, "")  # Why a column is no measurement. "" if it is one.
    for name in (name for name in free if name not in made):
        reason = CATEGORIES if name in recipe.prepare.categories else ""
        reasons[name] = reason or why_not_feature(sheet, name, rows, places, recipe.label_columns)
    found = list(reasons.values())
    # If categories are half of what could be clustered, they are the data, as in a questionnaire.
    usable = ("", CATEGORIES) if found.count(CATEGORIES) >= found.count("") else ("",)
    features = [name for name in free if reasons[name] in usable]
    features = features if spec.features is None else spec.features
    guessed = recipe.is_worked_out("data.features")
    for name in dict.fromkeys([*sheet.headings, *free, *features]):
        if name in features:
            numbers = guessed and name in sheet.columns and sheet.is_numeric(name)
            rated = numbers and may_be_category(name, sheet.parsed(name).values)
            roles[name] = Role("feature", _RATING if rated else _origin(recipe, "data.features"))
        elif name in variables.read:
            roles.setdefault(name, Role("input", "a formula reads it"))
        else:
            reason = reasons.get(name, "" if spec.features else "the values are not numbers")
            roles.setdefault(name, Role("unused", reason) if reason else NOT_LISTED)
    return {name: roles[name] for name in [*sheet.headings, *variables.names] if name in roles}


def describe_roles(roles: dict[str, Role], recipe: Recipe) -> Iterator[Finding]:
    """A finding for each reason why columns are not used, and one on doubtful features."""
    names = defaultdict(list)
    for name, role in roles.items():
        names[role].append(name)
    topic = "columns" if recipe.is_worked_out("data.features") else UNLISTED
    for role, group in names.items():
        if role.kind == "unused":
            yield Finding("left out", topic, f"Not used, as {role.reason}: {quoted(group, 30)}.")
        elif role.reason == _RATING:
            text = f"Taken as ratings or counts, not as numbered categories: {quoted(group, 30)}."
            yield Finding("chosen", "columns", text)


def _find_counts(
    variables: Variables, recipe: Recipe, roles: dict[str, Role]
) -> tuple[str, dict[str, str], list[str]]:
    """`find_rates` among the amounts. A distance, or a formula's quotient, is no count."""
    if recipe.data.size == "":
        return "", {}, []
    sheet, rows, amounts = variables.sheet, variables.rows, {}
    for name in (n for n, x in roles.items() if x.kind in ("feature", "input") or x == NOT_LISTED):
        if name in recipe.derived:
            if "/" not in recipe.derived[name]:
                amounts[name] = variables.values(name)
        elif name in sheet.columns and not variables.is_category(name):
            amounts[name] = sheet.parsed(name).values[rows]
    size, listed = recipe.data.size, not recipe.is_worked_out("data.features")
    if listed and not any(is_whole(amounts[n]) for n in recipe.data.features or () if n in amounts):
        return "", {}, []  # There is nothing to advise on.
    way_out = ", or choose another data.size"
    stated = pd.Series(variables.values(size, way_out), name=size) if size else None
    return find_rates(pd.DataFrame(amounts, range(len(rows))), stated)


def _spelled_as_columns(variables: Variables, recipe: Recipe) -> Recipe:
    """The recipe with each name that it gives spelled as its column is, or else an error."""

    def spelled(names: Any, key: str) -> Any:
        """A name, or a list or table of names. A table's lists hold names too."""
        if isinstance(names, dict):
            values = (spelled(x, key) if isinstance(x, list) else x for x in names.values())
            return {variables.find(name, key): x for name, x in zip(names, values, strict=True)}
        if isinstance(names, list):
            return list(dict.fromkeys(variables.find(name, key) for name in names))
        return variables.find(names, key)

    keys = "data.features", "data.size", "prepare.per", "prepare.log", "prepare.weights", "titles"
    found = {key: spelled(recipe.value(key), key) for key in keys if recipe.value(key)}
    typed = recipe.data.snapshot.categories if recipe.data.snapshot else ()
    typed = tuple(name for name in typed if name in variables.names)  # A long table loses some.
    variables.categories = spelled([*recipe.prepare.categories, *typed], "prepare.categories")
    return recipe.replace(found | {"prepare.categories": variables.categories})


def by_total(denominators: dict[str, str]) -> dict[str, list[str]]:
    """Each count's denominator, turned around into the table `prepare.per`."""
    per: dict[str, list[str]] = {}
    for count, total in denominators.items():
        per.setdefault(total, []).append(count)
    return per
