"""From a recipe to a Dataset: the features of some observations, prepared and audited."""

from collections.abc import Iterator, Set
from dataclasses import replace

import pandas as pd

from nglab.datasets.audit import CHANGED_DATA, LEVELS, TOTAL, UNKNOWN, Audit, Finding
from nglab.datasets.columns.screening import CONSTANT, is_constant
from nglab.datasets.columns.variables import Variables
from nglab.datasets.dataset import Dataset
from nglab.datasets.features import Role, choose_features, describe_roles
from nglab.datasets.geometry.checks import check_places
from nglab.datasets.geometry.neighbors import POINT_RULE
from nglab.datasets.observations import Observations
from nglab.datasets.preparation.automatic import check_features, check_rates, choose_preparation
from nglab.datasets.preparation.missing import describe_exclusions, exclude_gaps
from nglab.datasets.preparation.scaling import SCALES, Encoder, Preparation, Scaler
from nglab.datasets.recipe import Recipe
from nglab.errors import InputError
from nglab.words import counted, listed, quoted


def prepare(
    recipe: Recipe,
    earlier: Dataset | None = None,
    fitted: Preparation | None = None,
    known: Set[str] | None = None,
) -> Dataset:
    """Read, audit and prepare what the recipe names. Bad input raises InputError.

    If an `earlier` Dataset has the same rows, they are not read and located again. A typology
    gives its `fitted` preparation, to be used as it is, and may limit the rows to `known` IDs.
    """
    recipe = recipe.loaded()
    if earlier and earlier.observations.serves(recipe):
        source = earlier.observations
    else:
        source = Observations(recipe)
        recipe = source.recipe
    sheet, variables = source.sheet, source.variables()
    if len(source.rows) < 2 and not fitted:
        raise InputError(f"{sheet.name} leaves 1 row to cluster, and at least 2 are needed.")

    # The features, and the rows that have values in them.
    guessed = recipe.data.features is None
    recipe, roles, cautions = choose_features(variables, recipe, source.places, bool(fitted))
    features, per = recipe.data.features or [], recipe.prepare.denominators
    excluded, period = source.excluded, source.periods.column
    if known is not None:
        excluded = excluded | {UNKNOWN: ~source.row_ids.isin(known)}
    excluded, used = exclude_gaps(variables, recipe, excluded, bool(fitted))
    exclusions = {TOTAL: source.ids[source.is_total]} if source.is_total.any() else {}
    exclusions |= {reason: source.row_ids[rows] for reason, rows in excluded.items()}
    needed = dict.fromkeys([*features, *(per[name] for name in features if name in per)])
    inputs = pd.DataFrame({name: variables.column(name)[used] for name in needed})
    inputs = inputs.assign(**{period: source.periods.of(source.rows[used])}) if period else inputs
    inputs.index = source.row_ids[used]

    # The preparation, and the matrix.
    if fitted:
        fitted = fitted.renamed(lambda name: variables.find(name, "data.features"))
        for name in (name for name, step in fitted.steps.items() if isinstance(step, Scaler)):
            inputs[name] = variables.values(name, " in the data")[used]  # Refuses any text.
        fitted = replace(fitted, period=fitted.period and period)
        preparation = fitted.for_periods(inputs, recipe.prepare)
    else:
        if constant := [name for name in features if _is_constant(inputs, name, per.get(name))]:
            if constant == features:
                raise InputError(f"{sheet.name}: all rows are the same in {quoted(features)}.")
            roles |= dict.fromkeys(constant, Role("unused", CONSTANT))
            features = [name for name in features if name not in constant]
        recipe = choose_preparation(inputs, features, recipe) if guessed else recipe
        preparation = Preparation.fit(inputs, features, recipe.prepare, period)
    table, X = preparation.table(inputs), preparation.transform(inputs)
    X.flags.writeable = False
    filled = pd.DataFrame({n: inputs[[n, per.get(n, n)]].isna().any(axis=1) for n in features})

    # The audit. `shown` is what it calls each row.
    shown = source.ids.to_series()
    if source.names is not None and not sheet.id_column:  # A row's number alone tells nothing.
        shown += ": " + source.names
    in_use = shown[~source.is_total][used]
    findings = [*sheet.findings, *describe_roles(roles, recipe), *cautions]
    findings += [*_describe_cells(variables, filled), *_describe_features(preparation, recipe)]
    findings += [] if fitted else check_features(table, X, recipe.prepare, pd.Index(in_use))
    if (size := recipe.data.size) and recipe.is_worked_out("data.features") and not fitted:
        sizes = pd.Series(variables.values(size)[used], table.index, name=size)
        findings += check_rates(table, sizes, recipe)
    coords = None
    if places := source.places:
        coords = places.centers[used]
        coords.flags.writeable = False
        last, graph, rule = source.periods.split(source.rows[used])[-1], None, POINT_RULE
        if (places.areas[used] > 0).any():  # Among points, there can be no islands to report.
            graph, rule = source.neighbors(used)
            graph = graph[last][:, last] if period else graph
        findings.append(Finding("chosen", "neighbors", rule))
        findings += check_places(coords[last], graph, in_use.iloc[last], places.crs)
    findings += describe_exclusions(exclusions, shown)
    if recipe.input_changed:
        findings.append(Finding("caution", "changed data", CHANGED_DATA))

    data = Dataset(
        table=table,
        inputs=inputs,
        filled=filled,
        X=X,
        coords=coords,
        used=used,
        ids=source.ids,
        exclusions=exclusions,
        names=source.names,
        geometry=source.geometry,
        source_geometry=source.source_geometry,
        services=source.services,
        titles=_titles(preparation, recipe),
        roles=roles,
        preparation=preparation,
        audit=Audit(tuple(sorted(findings, key=lambda finding: LEVELS.index(finding.level)))),
        recipe=Recipe(**{name: getattr(recipe, name) for name in Recipe.model_fields}),
        input_hash=recipe.input_hash,
        observations=source,
    )
    return data.showing(data.periods[-1]) if period else data


def _describe_cells(variables: Variables, gaps: pd.DataFrame) -> Iterator[Finding]:
    """Cautions about cells that do not count as they are written."""
    parsed = {name: variables.sheet.parsed(name) for name in sorted(variables.read)}
    if coded := [name for name, column in parsed.items() if column.coded[variables.rows].any()]:
        text = f"Codes such as -9999 count as missing values in {quoted(coded)}."
        yield Finding("caution", "missing values", text)
    if bounded := [name for name, column in parsed.items() if column.bounded]:
        text = f'Open ends such as "250+" and "10-" count as 250 and 10 in {quoted(bounded)}.'
        yield Finding("caution", "open ends", text)
    if filled := [f'{count:,} in "{name}"' for name, count in gaps.sum().items() if count]:
        text = f"Missing values are filled with the column's median: {listed(filled, 30)}."
        yield Finding("caution", "missing values", text)


def _describe_features(preparation: Preparation, recipe: Recipe) -> Iterator[Finding]:
    """What is done to the features, and for each step the setting that undoes it."""
    spec, features = recipe.prepare, preparation.steps
    text = f"{counted(len(features), 'feature')}: {quoted(features, 50)}."
    yield Finding("chosen", "features", f"{text} Each is {SCALES[spec.scale]}.")
    if size := recipe.data.size:
        text = f'"{size}" tells how large a row is. With data.size = "", no size is used.'
        yield Finding("chosen", "size", text)
    steps = [("rates", f'Per 100 of "{total}"', names, "per") for total, names in spec.per.items()]
    steps += [("logs", "Taken as logarithms", spec.log, "log")]
    steps += [("weights", "With a weight other than 1", list(spec.weights or ()), "weights")]
    for topic, text, names, key in steps:
        if names := [name for name in names if name in features]:
            yield Finding("chosen", topic, f"{text} (prepare.{key}): {quoted(names, 50)}.")
    if preparation.period:
        text = (
            "Each period is scaled on its own, so a cluster is a place's standing among the places "
            "of its time. With prepare.pooled = true, all periods share one scale."
        )
        yield Finding("chosen", "periods", text)
    if spec.clip:
        text = (
            f"Values are limited to {spec.clip:g} standard deviations, and the farthest rows are "
            "drawn in, so that one seldom takes a cluster to itself (prepare.clip). Profiles "
            "show the true values."
        )
        yield Finding("chosen", "limits", text)


def _is_constant(inputs: pd.DataFrame, name: str, per: str | None) -> bool:
    """Whether a feature has one value in all rows: as a rate, if it is `per` another column."""
    if inputs[name].dtype.kind != "f":
        return inputs[name].nunique() < 2
    return is_constant((inputs[name] / inputs[per] if per else inputs[name]).to_numpy())


def _titles(preparation: Preparation, recipe: Recipe) -> dict[str, str]:
    """The title of each feature, and of each level of a category, with its unit where known."""
    distances = (recipe.services.nearest.keys() if recipe.services else set()) - {*recipe.derived}
    titles = {}
    for name, step in preparation.steps.items():
        title = titles[name] = recipe.titles.get(name, name + " (m)" * (name in distances))
        if isinstance(step, Encoder):
            titles |= {column: f"{title}: {level} (%)" for column, level in step.columns.items()}
        elif step.per and not (name in recipe.titles and title.endswith(")")):
            titles[name] += f" (per 100 of {step.per})"
    return titles
