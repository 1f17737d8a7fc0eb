"""The columns that could be features, and what switching them on and off does to a study."""

from typing import Any

from nglab.datasets.columns.screening import NOT_NUMBERS
from nglab.datasets.dataset import Dataset
from nglab.datasets.features import EXCLUDED, NOT_LISTED, by_total, choose_features
from nglab.datasets.loading import prepare
from nglab.datasets.preparation.automatic import choose_preparation, find_skewed
from nglab.datasets.preparation.scaling import Encoder
from nglab.errors import InputError

FEATURES, WEIGHTS = "data.features", "prepare.weights"
_STEPS = "data.size", "prepare.per", "prepare.log", "prepare.relative_log", "prepare.clip", WEIGHTS


def usable_columns(data: Dataset) -> list[str]:
    """The features, and then the other measurements and categories. IDs and codes are neither."""
    variables = data.observations.variables()

    def usable(name: str) -> bool:
        role, spec = data.roles[name], data.recipe.prepare
        if name in spec.categories or role in (NOT_LISTED, EXCLUDED) or role.reason == NOT_NUMBERS:
            try:  # Of a large file, a column that is not in use has not even been read.
                if name in variables.names and variables.is_category(name):
                    Encoder.fit(name, variables.column(name).to_frame(name))
            except InputError:
                return False
            return True
        return role.kind in ("size", "input")

    return list(dict.fromkeys([*data.features, *filter(usable, data.roles)]))


def switch_features(data: Dataset, features: list[str]) -> dict[str, Any]:
    """The keys with which the study of `data` clusters on `features`; none if it already does.

    A new feature is treated like its peers. Among rates a count becomes a rate, and where nglab
    guessed the steps, it also takes the logarithm of a skewed column and shares the weights anew.
    Those steps are then among the keys, because a list of features is used as listed.
    """
    before, spec = data.recipe, data.recipe.prepare
    if features == before.data.features:
        return {}
    guessed = {key for key in before.provenance.worked_out if key.startswith("prepare.")}
    steps = {key: before.value(key) for key in _STEPS if guessed and before.value(key)}
    changes = {FEATURES: features, **steps}
    new, listed = {*features} - {*data.features}, before.data.features or []
    data = prepare(before.replace(changes), data)
    if new and (guessed or spec.per):
        source, free = data.observations, before.replace({FEATURES: None, "data.exclude": []})
        guess = choose_features(source.variables(), free, source.places, False)[0].prepare
        if counts := {name: total for name, total in guess.denominators.items() if name in new}:
            changes["prepare.per"] = by_total(spec.denominators | counts)
            data = prepare(before.replace(changes), data)
    if new and (spec.relative_log or (guessed and "log" not in spec.model_fields_set)):
        logs = list(dict.fromkeys([*spec.log, *find_skewed(data.table.filter(sorted(new)))]))
        changes |= {"prepare.log": logs, "prepare.relative_log": True} if logs else {}
    if WEIGHTS in guessed:  # The provenance keeps them automatic in a saved study.
        free = before.replace(changes | {WEIGHTS: None})
        weights = choose_preparation(data.inputs, data.features, free).prepare.weights
        changes |= {WEIGHTS: weights, f"provenance.worked_out.{WEIGHTS}": weights}
    # A listed column that looks like a code would not be offered again, unless it is excluded.
    if hidden := {*listed} - {*features, *usable_columns(data)}:
        changes["data.exclude"] = [*before.data.exclude, *sorted(hidden)]
    return changes
