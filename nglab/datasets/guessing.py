"""What each column is, judged by its name and its values. Column order never decides."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow.compute as pc

from nglab.algorithms._base import Floats
from nglab.datasets.audit import Finding
from nglab.datasets.layout import UNNAMED
from nglab.datasets.numbers import MISSING, Mask, matches
from nglab.datasets.sheet import Rows, Sheet, fold

_PLACES = (
    "state|county|tract|district|region|ward|zone|block|block group|province|borough|town|city"
    "|municipality|neighbou?rhood|community|country|place|village|station|precinct|geography"
    "|استان|شهرستان|دهستان|منطقه|ناحیه|محله|بلوک"
)
_ID = re.compile(r"id|geo ?id\d*|code|identifier|کد|شناسه|код")
_ID_LIKE = re.compile(
    r"(.* )?(id|ids|codes?|cd|key|fips|geoid|uid|uuid|gisjoin|کد|شناسه|код)( ?\d+)?"
    r"|(id|cod|code|cd|cve|کد|شماره) .*"
)
_GLUED_CODE = re.compile(
    r"(\w{2,}(id|code|key|no|nr|fips|fp|\dcd)|[a-z]id)( ?\d+)?|(id(num|no)|fips|geoid)\w*"
    rf"|(cod|cve)geo|کد({_PLACES})"
)
_NOT_CODES = re.compile(
    r"(.*(aid|covid|valid|mid|solid|liquid|acid|hybrid|arid|kid|rapid|[ihr]oid|fluid|ino|ano"
    r"|turkey|hockey|whiskey)|sid) ?\d*"
)
_CODE_LIKE = re.compile(
    r".* (no|nr|numbe?r?)|(.* )?(zip|postcode|postal|plz|phone|telephone|timestamp)( ?\d+)?"
    r"|no|nr|number|index|level 0|row|ردیف|شماره|class|type|category|group"
    r"|(census |survey )?(year|jaar|month|date|سال)"
    rf"|((census|council|police|school|electoral) )?({_PLACES}|cluster)( ?(num|ce|ns))? ?\d*"
    # The units of statistical agencies.
    r"|(zcta|puma|cbsa|nuts|blkgrp|sumlev|insee|ags)(\d?ce| com| dep)? ?\d*"
    r"|(boro ?)?ct ?20\d0|zip code .*area|community areas?|iso n3"
)
# One of these words outweighs a code's, as in "households with no phone" and "code violations".
_AMOUNT = re.compile(
    r"\b(pct|percent\w*|share|rate|count|total|median|mean|per|with|without|has|votes?|violations"
    r"|households|persons|people|population|تعداد|درصد)\b"
)
_CODE_VALUE = r"^\pL[\pL_-]*\d[\w-]*(?: : .*)?$"  # Nomis adds the name.
_POSTAL = re.compile(r"zip|post")
_NAME = re.compile(r"(.* )?(\w*name|naam|nom|nombre|label|نام|название)s?( .*)?|\w+\d ?nm")
_PERSONAL = re.compile(r"first|last|sur|user|owner|patient|client|customer|contact|host|person")
_TOTAL = (
    r"(?i)^(?:(?:grand |sub-?)?(?:totals?|totaa?l|totale)\b.*|.* total|sum|summe|(?:ins)?gesamt"
    r"|average|mean|median|all|overall"
    r"|جمع(?: [کك]ل)?|مجموع|[کك]ل|المجموع|итого|всего|jami|合计|合計):?$"
)
_MEASURE = re.compile(
    r"(shape|st|geom) ?(area|len\w*|perim\w*).*|perimeter|a(land|water) ?\d*|مساحت.*"
    r"|((land |surface )?area)? ?(in )?(sq ?(km|mi|m)|km ?2|m ?2|ha|hectares|acres)?"
)
_QUALIFIER = r"(co ?ord\w*|cent\w*|point|utm|rd|bng|inside|geo|pos\w*|wgs ?84)"
# Longitude first. The earlier a pair, the more surely it is the location.
_AXES = (
    (
        r"lon|lng|long|longitud(e|ine)?|طول جغرافیایی|долгота|längengrad",
        r"lat|latitud(e|ine)?|عرض جغرافیایی|широта|breitengrad",
    ),
    (
        r"(.* )?(\w*longitude?|lon|lng|intptlon\d*)( .*)?"
        r"|(cent\w*|geo|gps|point) long|long (dd|deg|wgs ?84)",
        r"(.* )?(\w*latitude?|lat|intptlat\d*)( .*)?",
    ),
    (r"(.* )?eastings?( .*)?", r"(.* )?northings?( .*)?"),
    (r"x( m| deg)?|طول|rechtswert", r"y( m| deg)?|عرض|hochwert"),
    # Not "income_x": that is how a merge tells two columns apart.
    (f"x ?{_QUALIFIER}|{_QUALIFIER} ?[xe]", f"y ?{_QUALIFIER}|{_QUALIFIER} ?[yn]"),
    (r".* long", r".* lat"),
    (r"x \D.*", r"y \D.*"),
)
_LONE_AXIS = re.compile(r".*(longitud|latitud|easting|northing).*|lon|lat")
_LOCATION = re.compile(
    r"wkt|shape|(.* )?(geo\w*|location|coord\w*|position|point|cent(er|re|roid)|gps|مختصات|موقعیت"
    r"|lat\w* ?l[on]\w+|l[on]\w+ ?lat\w*)( .*)?"
)
_PAIR = r"^[(\[]?\s*([-+]?\d{1,3}\.\d+)°?\s*[,; ]\s*([-+]?\d{1,3}\.\d+)°?\s*[)\]]?$"


def words(name: str) -> str:
    """
    >>> words("AreaKey"), words("Longitude (°E)")
    ('area key', 'longitude e')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("²", "2"))
    return " ".join(re.findall(r"\w+", fold(spaced)))


def may_be_guessed(name: str) -> bool:
    """Whether the name alone makes a column a candidate for the ID, a label or a location."""
    named = _NAME.fullmatch(words(name)) or _CODE_LIKE.fullmatch(words(name))
    return bool(
        named or _is_named_as_id(name) or _is_axis(name) or _LOCATION.fullmatch(words(name))
    )


def is_wkt(sheet: Sheet, name: str) -> bool:
    if not (sheet.is_text(name) and _LOCATION.fullmatch(words(name))):
        return False
    pattern = r"(?i)^(multi)?(point|polygon|linestring)[ zm]*\("
    return bool(matches(sheet.sample(name), pattern).any())


def _is_axis(name: str) -> bool:
    text = words(name)
    return any(re.fullmatch(pattern, text) for pair in _AXES for pattern in pair)


def says_degrees(x: str) -> bool:
    return any(re.fullmatch(pattern, words(x)) for pair in _AXES[:2] for pattern in pair)


def _axis_pairs(sheet: Sheet) -> Iterator[tuple[str, str]]:
    """Coordinates come in twos: a lone "y" or "pop_lat" is something else."""
    names = {name: words(name) for name in sorted(sheet.columns, key=lambda n: (len(n), n))}
    for pair in _AXES:
        xs, ys = ([n for n in names if re.fullmatch(pattern, names[n])] for pattern in pair)
        yield from zip([n for n in xs if n not in ys], [n for n in ys if n not in xs], strict=False)


def guess_axes(sheet: Sheet) -> tuple[str, str]:
    """The columns of x and y, or two empty names."""
    for pair in _axis_pairs(sheet):
        if all(pc.any(pc.not_equal(sheet.cells(name), "")).as_py() for name in pair):
            return pair
    return "", ""


def split_location(sheet: Sheet) -> None:
    """Replace a column of "32.65, 51.67" by two, unless the sheet has a location already."""
    for name in sorted(filter(sheet.is_text, sheet.columns)):
        if not _LOCATION.fullmatch(text := words(name)):
            continue
        sample = sheet.sample(name)
        if 2 * matches(sample, _PAIR).sum() <= len(sample):
            continue
        if sheet.shapes is not None or any(guess_axes(sheet)):
            return
        # Latitude comes first (ISO 6709), unless the name, a GeoJSON list or the range says no.
        order = ["latitude", "longitude"]
        beyond_90 = r"^\D*(9\d|1\d\d)\."
        if re.search(r"l(on|ng).*lat|\bx ?y", text) or (
            not re.search(r"lat.*l(on|ng)", text)
            and (matches(sample, r"^\[").all() or matches(sample, beyond_90).mean() > 0.05)
        ):
            order.reverse()
        cells = sheet.columns.pop(name)
        for group, axis in enumerate(order, 1):
            sheet.columns[axis] = pc.replace_substring_regex(cells, _PAIR, rf"\{group}")
        remark = f'"{name}" is split into "{order[0]}" and "{order[1]}", in that order.'
        sheet.findings.append(Finding("chosen", "coordinates", remark))
        return


def total_rows(sheet: Sheet, where: str) -> Mask:
    """The rows that call themselves a total, unless `where` asks for them by that name."""
    found = np.zeros(len(sheet), bool)
    names = list(filter(sheet.is_text, sheet.columns))
    keys = [name for name in names if _is_axis(name) or _ID_LIKE.fullmatch(words(name))]
    for name in names:
        text = words(name)
        if not (name in (names[0], *keys) or _NAME.fullmatch(text) or re.fullmatch(_PLACES, text)):
            continue
        rows = np.flatnonzero(matches(sheet.columns[name], _TOTAL))
        if not 0 < len(rows) <= max(1, len(sheet) / 4):
            continue
        cells = sheet.columns[name].take(rows)
        # A shop may be called "Total" too, but it has a location and an ID of its own.
        if sheet.shapes is not None:
            sure = sheet.shapes.isna().to_numpy()[rows]
        else:
            sure = matches(cells, r"^\S+$|(?i)^(?:grand|sub)") & (not any(map(_is_axis, keys)))
            sure |= name in keys or sheet.is_numeric(name)
            for key in keys:
                sure |= matches(sheet.columns[key].take(rows), MISSING)
        asked = [any(q + cell + q in where for q in "'\"") for cell in cells.to_pylist()]
        found[rows[sure & ~np.array(asked)]] = True
    return found


def sum_rows(columns: Iterable[Floats]) -> dict[int, int]:
    """Grand totals -> how many times the other rows add up to them: once for each level of areas.

    That must hold in a tenth of the columns, and in at least two that differ.
    """
    votes = defaultdict(list)
    count = 0
    for values in columns:
        count += 1
        if (filled := np.count_nonzero(values > 0)) > 5:
            row = int(np.nanargmax(values))
            times = np.nansum(values / values[row]) - 1
            levels = round(times)
            # Small whole numbers are multiples of each other by chance.
            likely = levels == 1 or (1 < levels < min(7, filled / 5) and values[row] >= 1000)
            if likely and abs(times - levels) <= 1e-3 * levels:
                votes[row, levels].append(values[row])
    return {
        row: levels
        for (row, levels), totals in votes.items()
        if len(totals) >= count / 10 and len(set(totals)) >= 2
    }


def _is_whole(values: Floats) -> bool:
    return not (np.abs(values - np.round(values)) > 0).any()


def is_counter(name: str, values: Floats) -> bool:
    values = values[~np.isnan(values)]
    if name.startswith(UNNAMED) and _is_whole(values):
        return True
    # Out of order, a run may also be a ranking, or chance among a few rows.
    if (len(values) < 10 or "rank" in words(name)) and (np.diff(values) != 1).any():
        return False
    is_run = len(values) > 4 and np.ptp(values) == len(values) - 1
    return bool(is_run and _is_whole(values) and len(np.unique(values)) == len(values))


def _has_leading_zeros(sheet: Sheet, name: str) -> bool:
    return sheet.is_text(name) and bool(matches(sheet.sample(name), r"^[0۰٠][0-9۰-۹٠-٩]+$").any())


def _is_named_as_id(name: str) -> bool:
    text = words(name)
    glued = _GLUED_CODE.fullmatch(text) and not _NOT_CODES.fullmatch(text)
    return bool(_ID.fullmatch(text) or _ID_LIKE.fullmatch(text) or glued) and not _is_amount(name)


def is_named_as_code(sheet: Sheet, name: str) -> bool:
    if name.lower().endswith(" number") and name[: -len("number")] + "%" in sheet.columns:
        return False
    return _is_named_as_id(name) or bool(_CODE_LIKE.fullmatch(words(name)) and not _is_amount(name))


def _is_amount(name: str) -> bool:
    text = words(name)
    return bool("%" in name or _AMOUNT.search(text)) and not text.endswith((" id", " code"))


def guess_id(sheet: Sheet, rows: Rows, everything: Rows) -> str:
    """The ID column, or "". One that repeats a little is still chosen, so that it gets refused."""
    ranks = {}
    for name in sheet.columns:
        text = words(name)
        named = _is_named_as_id(name)
        coded = is_named_as_code(sheet, name)
        if not (coded or sheet.is_text(name)):
            continue
        numeric = sheet.is_numeric(name)
        if numeric and not (coded or _has_leading_zeros(sheet, name)):
            continue
        if not (numeric or named or matches(sheet.sample(name), _CODE_VALUE).all()):
            continue
        cells = sheet.cells(name).take(rows)
        cells = cells.filter(pc.not_equal(cells, ""))
        distinct = len(cells.unique())
        exact, unique = bool(_ID.fullmatch(text)), distinct == len(cells)
        least = 0.5 if exact else 0.9 if named and not _POSTAL.search(text) else 1
        if len(cells) < 0.8 * len(rows) or distinct < least * len(cells):
            continue
        values = sheet.parsed(name).values[everything] if numeric else None
        if values is not None and not (exact or _is_whole(values)):
            continue
        counter = values is not None and is_counter(name, values)
        if text in ("index", "level 0", "row", "year", "date") or name.startswith(UNNAMED):
            continue
        overall = len(sheet.cells(name).unique())
        # OBJECTID is unique by construction, so it must not hide a repeat in the real ID.
        real = unique or (bool(_ID_LIKE.fullmatch(text)) and distinct > 0.95 * len(cells))
        ranks[name] = (exact, real and not counter, unique, overall, named, text == "id")
    return max(sorted(ranks), key=ranks.__getitem__, default="")


def guess_label(sheet: Sheet) -> str:
    """The column of place names, or "". Reports show it, so it must say that it is one."""
    ranks = {}
    for name in filter(sheet.is_text, sheet.columns):
        text = words(name)
        named = _NAME.fullmatch(text) or re.fullmatch(_PLACES, text)
        if named and not _PERSONAL.search(text) and not sheet.is_numeric(name):
            ranks[name] = (text == "name", len(sheet.columns[name].unique()))
    return max(sorted(ranks), key=ranks.__getitem__, default="")


def why_not_feature(sheet: Sheet, name: str, rows: Rows, everything: Rows) -> str:
    """The end of a sentence that starts "Not used, as", or "" for a possible feature."""
    text = words(name)
    paired = _is_axis(name) and any(name in pair for pair in _axis_pairs(sheet))
    if paired or _LONE_AXIS.fullmatch(text) or is_wkt(sheet, name):
        return "the values are coordinates"
    if not sheet.is_numeric(name):
        return "the values are not numbers"
    parsed = sheet.parsed(name)
    values = parsed.values[everything]
    if is_counter(name, values) and not np.isnan(values).all():
        return "the values only count the rows"
    if not parsed.unreadable[rows].any():
        if np.isnan(parsed.values[rows]).all():
            return "there are no values"
        if is_constant(parsed.values[rows]):
            return "the value is the same in every row"
    if name.startswith(UNNAMED):
        return "there is no column name"
    # ArcInfo numbers its shapes in columns such as COUNTY_ and COUNTY_I.
    twins = [name + "I", name + "ID"] if name.endswith("_") else []
    twins += [name[:-1]] if name.endswith("_I") else []
    coded = is_named_as_code(sheet, name) or any(twin in sheet.columns for twin in twins)
    if (
        (coded and _is_whole(values))
        or _has_leading_zeros(sheet, name)
        or (text.endswith("id") and coded)
    ):
        return "the values look like codes"
    # The US Census Bureau pairs each estimate, B01001_001E, with a margin, B01001_001M.
    has_estimate = re.search(r"_\d{3,4}P?M$", name) and name[:-1] + "E" in sheet.columns
    if has_estimate or re.search(r"\b(moe|margin of error)\b", text):
        return "the values are margins of error"
    if text and _MEASURE.fullmatch(text):
        return "the values measure the shapes"
    if sheet.id_column and np.array_equal(values, sheet.parsed(sheet.id_column).values[everything]):
        return "the values look like codes"
    return ""


def repeats_geometry(name: str, values: Floats, basis: Floats) -> bool:
    """Whether a column is all but a linear function of `basis`: the location, or the area."""
    step = len(values) // 2000 + 1
    values, basis = values[::step], basis[::step]
    known = np.isfinite(values) & np.isfinite(basis).all(axis=1)
    if known.sum() < 20:
        return False
    values, basis = values[known] - values[known].mean(), basis[known] - basis[known].mean(axis=0)
    values /= np.abs(values).max() or 1
    residual = values - basis @ np.linalg.lstsq(basis, values)[0]
    hinted = re.fullmatch(r"[xy]\w{0,6}|[xy] .*|.* [xy]|east|north", words(name))
    return bool(residual @ residual < (0.05 if hinted else 2e-4) * (values @ values))


def is_constant(values: Floats) -> bool:
    """Up to rounding, as when shares are added up."""
    low, high = np.nanmin(values), np.nanmax(values)
    return bool(high - low <= 1e-12 * max(abs(low), abs(high)))
