import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from nglab.datasets import Recipe, groups, prepare
from nglab.datasets.columns.expressions import Columns, Expression
from nglab.errors import InputError

NUMBERS = {"a": np.array([1, 2, np.nan]), "class": np.array([0.0, 4, 6]), "b `c": np.ones(3)}
TEXTS = {"town": np.array(["x", 'y "z"', ""], dtype=object)}
COLUMNS = Columns(NUMBERS.__getitem__, TEXTS.__getitem__, NUMBERS.__contains__)
nan = np.nan


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a ** 2 + class // 3 % 2\n * 1e1", [-1, 6, nan]),
        ("a / class", [nan, 0.5, nan]),
        ("1 / (1 / class)", [nan, 4, 6]),
        ("a ** 0", [1, 1, nan]),
        ("`b ``c` < a <= 2", [0, 1, nan]),
        ("a > 1 or class > 5", [0, 1, 1]),
        ("a > 1 AND class < 5", [0, 1, 0]),
        ("not a == 1", [0, 1, nan]),
        ("town == 'y \"z\"'", [0, 1, 0]),
        ("town not in ['x', '']", [0, 1, 0]),
        ("class in [4, 6] and true", [0, 1, 1]),
        ("9**9**9**9", nan),
    ],
)
def test_worked_cases(text, expected):
    np.testing.assert_array_equal(Expression(text, "key").evaluate(COLUMNS), expected)


@pytest.mark.parametrize(
    "text",
    [
        *("print(1)", "a.real", "a[0]", "lambda: 1", "[a for a in a]", "f'{a}'", "(a := 1)"),
        *("'x' * 9", "a if a else a", "a = 1", "a) or (a", "a # b", "a << 9", "a is a", "", "1j"),
        *("a; a", "`a", "9" * 5000, "9" * 400, "(" * 500 + "a" + ")" * 500, "-" * 9000 + "a"),
        "+".join("a" * 9000),
    ],
    ids=lambda text: text[:20],
)
def test_all_else_is_refused(text):
    with pytest.raises(InputError, match=r"^derived\.x: "):
        Expression(text, "derived.x")


@given(st.text(max_size=8), st.lists(st.text(max_size=8), min_size=1, max_size=3))
def test_groups_split_the_rows_whatever_the_text(tmp_path_factory, name, values):
    path = tmp_path_factory.mktemp("groups") / "a.parquet"
    name, kinds = f"k `{name}'", [*values, "", 'a" or "1', "\\"] * 3
    pd.DataFrame({"v": np.sqrt(np.arange(len(kinds) + 1)), name: ["out", *kinds]}).to_parquet(path)
    recipe = Recipe(data={"path": path, "where": "v > 0 or v < 0", "features": ["v"], "id": ""})
    assume(prepare(recipe.replace({"data.where": None})).left_out.empty)  # No row is a "Total".
    found = groups(recipe, name)
    assert {"", 'a" or "1', "\\"} <= set(found) and "out" not in found
    ids = [int(i) for group in found.values() for i in prepare(group).ids]
    assert sorted(ids) == list(range(2, len(kinds) + 2))


def test_groups_of_numbers_share_their_guesses(table, tmp_path):
    table = table.assign(band=[1, 2.5, None] * 20, serial=range(60))
    table.to_parquet(tmp_path / "a.parquet")
    found = groups(Recipe(data={"path": tmp_path / "a.parquet"}), "Band")
    assert list(found) == ["", "1", "2.5"]
    for recipe in found.values():
        assert prepare(recipe).X.shape == (20, 4)
