"""The words in column names that nglab knows. Values decide wherever they can; these do the rest.

A name is split into words at spaces, signs, digits and changes of case. Two known words that are
glued together, as in STATEFP or popdens, are split too. An unknown word stays whole, so "madrid"
is no ID.
"""

import re
from functools import lru_cache

from nglab.datasets.read.sheet import words_of

_TABLE = {
    # As the last word, these make a column an identifier.
    "id": "id ids fid uid uuid geoid gisjoin fips key code codes cd identifier schlüssel kennziffer"
    " código codigo codice کد شناسه код",
    # A name of these words alone says that the column is the ID, even if it repeats.
    "plain id": "id geo geoid code identifier código codigo codice کد شناسه код",
    "postal": "zip postal post",  # Such codes are often shared by a few rows.
    # These make an identifier as the first word, if another follows.
    "id first": "id fid fips geoid cd cod cód código codigo codice cve کد شماره computed",
    # Areas. As the last word, a whole number then tells which one.
    "area": "state county tract district region ward zone block province boro borough town city"
    " country municipality neighborhood neighbourhood community place village station precinct"
    " geography department commune parish beat zip postcode postal plz zcta puma cbsa nuts blkgrp"
    " sumlev insee ags iris triris stcnty bbl geo mun ent"
    " استان شهرستان دهستان منطقه ناحیه محله بلوک",
    # Other things that are numbered, and the words that say so after them or after an area.
    "thing": "object poly area serial case record parcel site row cluster ct st co uf",
    "number": "no nr num numbe number fp ce ns a index",
    # Whole names of codes, with _ for a space.
    "code": "no nr number index level_0 row ردیف شماره class type category group cluster year jaar"
    " month date سال census_year survey_year timestamp phone telephone phone_number wards"
    " census_tracts community_area community_areas community_board block_group index_left"
    " index_right col_index iso_n3 pc4 pc5 pc6 insee_com insee_dep ct2000 ct2010 ct2020"
    " boro_ct2000 boro_ct2010 boro_ct2020 boroct2010 boroct2020",
    # Codes only in capitals, as the agencies of France, Brazil and the US write them.
    "capitals": "REG DEP COM EPCI GRD_QUART UF ST",
    "name": "name names naam nom nombre label nm نام название",
    "personal": "first last surname user owner patient client customer contact host person employee"
    " respondent member teacher manager email address note notes comment comments",
    "category": "type class category status kind zone landuse use cluster segment group"
    " tipo situação",
    "rating": "score rating grade decile quintile quartile scale level size room rooms floor floors"
    " stor storey story child children people n nr num number age",
    # Measurements that are already relative, and so are never divided.
    "rate": "pct percent percentage perc share rate ratio per mean median avg average index rank"
    " dens density growth change dist distance to درصد",
    "money": "income inc price value val rent cost wage wages pay salary earnings gdp",
    "size": "population pop inhabitants residents einwohner bevolking inwoners habitants población"
    " جمعیت",
    "everyone": "total tot all persons people",  # A name of these words alone is a size's too.
    "total": "total tot all households hh hhs dwellings units families adults تعداد",
    "count": "count persons with without has votes",
    # The columns of tables that have several rows for each place.
    "time": "year years yr jaar jahr année año ano date time period month quarter wave سال",
    "reference": "ref reference census survey of",
    "variable": "variable indicator indic series measure measures metric item cell attribute",
    "value": "value values obs observation waarde wert valeur valor estimate مقدار",
    # What a GIS adds to shapes, and the words that may go with it.
    "measure": "shape st geom area perim perimeter aland awater sqkm sqmi ha hectares acres مساحت",
    "unit": "len leng length land surface in sq km mi m",
}
WORDS = {kind: frozenset(words.split()) for kind, words in _TABLE.items()}

_CODE_PARTS = frozenset().union(*(WORDS[kind] for kind in ("area", "thing", "id", "id first")))
_AMOUNT_PARTS = WORDS["rate"] | WORDS["money"] | WORDS["size"] | WORDS["total"] | WORDS["rating"]
_COMPOUNDS = (_CODE_PARTS, _CODE_PARTS | WORDS["number"] | WORDS["name"]), (_AMOUNT_PARTS,) * 2


@lru_cache(10_000)
def words(name: str) -> tuple[str, ...]:
    """The words of a column's name, in lower case and without digits.

    >>> words("ZCTA5CE10"), words("TotPop90"), words("STATEFP"), words("madrid")
    (('zcta', 'ce'), ('tot', 'pop'), ('state', 'fp'), ('madrid',))
    """
    found: list[str] = []
    for word in re.findall(r"[^\W\d]+", words_of(name)):
        halves = [(word[:i], word[i:]) for i in range(1, len(word))]
        known = (h for h in halves for a, b in _COMPOUNDS if h[0] in a and h[1] in b)
        found += [word] if any(word in row for row in WORDS.values()) else next(known, [word])
    return tuple(found) or ("",)


def says(name: str, *kinds: str) -> bool:
    """Whether any word of a name is of one of these kinds."""
    return any(word in WORDS[kind] for word in words(name) for kind in kinds)


def says_only(name: str, *kinds: str) -> bool:
    """Whether every word of a name is of these kinds."""
    return all(any(word in WORDS[kind] for kind in kinds) for word in words(name))


def is_id(name: str) -> bool:
    """Whether a name says that its column identifies something, as block_id and CODGEO do."""
    first, *_, last = words(name) * 2
    named = last in WORDS["id"] or (first in WORDS["id first"] and len(words(name)) > 1)
    return named and not ("%" in name or says(name, "rate"))


def is_code(name: str) -> bool:
    """Whether whole numbers under a name are codes, as under "county", "ward_num" or "year"."""
    *before, last = words(name)
    numbered = last in WORDS["number"] and bool(before) and before[-1] in _CODE_PARTS
    amount = "%" in name or says(name, "rate", "money", "size", "total", "count")
    alone = words_of(name).replace(" ", "_") in WORDS["code"] or name in WORDS["capitals"]
    return is_id(name) or alone or ((numbered or last in WORDS["area"]) and not amount)


def is_name(name: str) -> bool:
    """Whether a name says that its column names places, as "AreaName" and "town" do."""
    return says(name, "name") or words(name)[-1].endswith("name") or says_only(name, "area")
