"""Synthetic tables that mix areas with their parts, and some that only seem to."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nglab.errors import InputError


def counts(seed, rows=60):
    return np.random.default_rng(seed).integers(100, 900, rows)


def rates(ids):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"code": ids, "rent": rng.random(len(ids)), "age": rng.random(len(ids))})


def test_areas_mixed_with_their_parts(load):
    parts = pd.DataFrame({"people": counts(0), "homes": counts(1)})
    regions = parts.groupby(parts.index // 20).sum()
    table = pd.concat([parts.sum().to_frame().T, regions, parts])
    table["level"] = ["country", *["region"] * 3, *["part"] * 60]
    with pytest.raises(InputError, match=r"row 2 is a total.* 2 times"):
        load(table)
    assert load(table, where='level == "part"').table.to_dict("list") == parts.to_dict("list")


@given(st.lists(st.integers(2, 30), min_size=2, max_size=12), st.booleans(), st.booleans())
def test_subtotals_without_a_grand_total(load, sizes, below, rounded):
    rng = np.random.default_rng(sum(sizes))
    groups = [rng.integers(5_000, 90_000, size) for size in sizes]
    people = np.concatenate([[group.sum(), *group] for group in groups])
    kinds = np.concatenate([["whole", *["part"] * size] for size in sizes])
    table = pd.DataFrame({"kind": kinds, "people": people // 5 * 5 if rounded else people})
    table = table.assign(age=rng.random(len(table)))[:: -1 if below else 1]
    with pytest.raises(InputError, match="mixes areas with their parts"):
        load(table)
    assert len(load(table, where='kind == "part"').X) == sum(sizes)


@given(st.integers(0, 10_000), st.integers(6, 40), st.sampled_from([1, 100]))
def test_small_or_round_counts_add_up_only_by_chance(load, seed, rows, step):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"homes": step * rng.geometric(0.4, rows), "age": rng.random(rows)})
    assert load(table).left_out.empty


def test_one_exact_total_among_rates(load):
    people = 100 * counts(0) + counts(1)
    table = rates(["Utopia", *(f"Town {i}" for i in range(60))])
    data = load(table.assign(people=[people.sum(), *people]))
    assert data.left_out.to_dict() == {"Utopia": "a total of other rows"}


@pytest.mark.parametrize(
    "ids",
    [
        [f"{state:02}{county}" for state in range(1, 6) for county in ("", "001", "003", "005")],
        [land + part for land in ("AT", "DE") for part in ("", "1", "11", "12", "2", "21", "22")],
    ],
)
def test_nested_ids_among_rates(ids, load):
    with pytest.raises(InputError, match=f'the ID "{ids[0]}" is the start of "{ids[1]}"'):
        load(rates(ids))


@pytest.mark.parametrize(
    "ids",
    [
        range(1, 500),
        range(1, 1000, 2),
        [f"{side}{number}" for side in "AB" for number in range(1, 150)],
        ["N1", "N10", "SW1", "SW1A", "E2", "E20", "W9", "EC1V", "WC2N", "NW3"],
    ],
)
def test_counted_ids_do_not_nest(ids, load):
    assert len(load(rates(list(ids))).X) == len(ids)


def test_a_column_of_levels(load, table):
    for name, whole, part in (("SUMLEV", "040", "050"), ("level", "Province", "District")):
        mixed = table.assign(**{name: [whole, *[part] * 9] * 6})
        with pytest.raises(InputError, match=f'column "{name}" holds "{whole}" and "{part}"'):
            load(mixed)
        assert len(load(mixed, where=f"{name} == '{part}'").X) == 54
        assert len(load(mixed, where=f"{name} != ''").X) == 60
    assert len(load(table.assign(level=["high", "low"] * 30)).X) == 60
