"""Arithmetic and comparisons on columns. Nothing in an expression is ever run as code."""

import ast
import operator
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from nglab.errors import InputError

MAX_LENGTH = 20_000

_ARITHMETIC: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
}
_COMPARISONS: dict[type, Any] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
# A string, a quoted name or a plain name. Names are swapped for placeholders before parsing,
# because Python would reject "class" and alter some letters of other scripts.
_TOKEN = re.compile(
    r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`((?:[^`]|``)+)`|(?<![\w.])([^\W\d][\w\u200c]*)|#"""
)
_WORDS = {"true": "1", "false": "0", "and": "and", "or": "or", "not": "not", "in": "in"}


def quote_name(name: str) -> str:
    """A column's name as it is written in an expression.

    >>> quote_name("household size")
    '`household size`'
    """
    return "`" + name.replace("`", "``") + "`"


@dataclass(frozen=True)
class Columns:
    """How an expression reaches its columns. Missing is NaN among numbers, and "" among texts."""

    numbers: Callable[[str], Any]
    texts: Callable[[str], Any]
    is_numeric: Callable[[str], bool]


class Expression:
    """A checked expression. True is 1, false is 0, and a missing operand gives NaN.

    >>> columns = Columns(lambda name: np.array([1.0, 4.0]), str, lambda name: True)
    >>> Expression("(a + `b c`) / 2 > 1", "data.where").evaluate(columns)
    array([0., 1.])
    """

    def __init__(self, text: str, key: str) -> None:
        self.text, self.key = text, key
        self.names: dict[str, str] = {}  # Placeholder -> column.
        if len(text) > MAX_LENGTH:
            raise self._error(f"it is longer than {MAX_LENGTH:,} characters")
        source = _TOKEN.sub(self._placeholder, text).replace("\n", " ").replace("\r", " ")
        try:
            self._tree = ast.parse(source.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._error(f"{text[:200]!r} cannot be read") from None
        if any(isinstance(n, ast.Name) and n.id not in self.names for n in ast.walk(self._tree)):
            raise self._error("a name in it cannot be read")
        # A dry run, so that a forbidden form is refused before any file is read.
        self.evaluate(Columns(lambda _: np.ones(1), lambda _: np.array([""]), lambda _: True))

    def evaluate(self, columns: Columns) -> Any:
        """The value in each row, or a single one if the expression names no column."""
        try:
            with np.errstate(all="ignore"):
                return self._number(self._tree, columns)
        except (RecursionError, OverflowError):
            raise self._error("it is nested too deeply, or holds too large a number") from None

    def _placeholder(self, match: re.Match[str]) -> str:
        """What Python's parser gets for a token: a keyword, quoted text, or a name like c0."""
        quoted, plain = match.groups()
        if match[0] == "#":
            raise self._error("it cannot hold a comment")
        if not (quoted or plain):
            return match[0]
        if plain and plain.lower() in _WORDS:
            return _WORDS[plain.lower()]
        placeholder = f"c{len(self.names)}"
        self.names[placeholder] = plain or quoted.replace("``", "`")
        return f" {placeholder} "

    def _error(self, cause: str) -> InputError:
        return InputError(
            f"{self.key}: {cause}. Use columns, numbers, quoted text, + - * / // % **, "
            "== != < <= > >=, in [...], and, or, not. Put a column name that has spaces or "
            "signs between backticks, as in `household size`."
        )

    def _number(self, node: ast.expr, columns: Columns) -> Any:
        """A node's value. Any kind of node that is not listed here is refused."""

        def value(child: ast.expr) -> Any:
            return self._number(child, columns)

        match node:
            case ast.Constant(value=int() | float() as number):
                return np.float64(number)  # Floats overflow at once, where integers would hang.
            case ast.Name():
                return columns.numbers(self.names[node.id])
            case ast.UnaryOp(op=ast.USub()):
                return -value(node.operand)
            case ast.UnaryOp(op=ast.UAdd()):
                return value(node.operand)
            case ast.UnaryOp(op=ast.Not()):
                return 1 - truth(value(node.operand))
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                a, b = value(node.left), value(node.right)
                result = _ARITHMETIC[type(node.op)](a, b)
                return np.where(np.isfinite(result) & ~np.isnan(a + b), result, np.nan)
            case ast.BoolOp():
                join = _both if isinstance(node.op, ast.And) else _either
                return reduce(join, (truth(value(child)) for child in node.values))
            case ast.Compare():
                steps = zip(pairwise([node.left, *node.comparators]), node.ops, strict=True)
                return reduce(_both, (self._compare(a, op, b, columns) for (a, b), op in steps))
            case ast.Constant(value=str()):
                raise self._error("quoted text can only be compared with a column")
        raise self._error("only arithmetic and comparisons are allowed")

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr, columns: Columns) -> Any:
        """One comparison: as text with quoted text or two text columns, and else as numbers."""
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple):
            tests = (self._compare(left, ast.Eq(), item, columns) for item in right.elts)
            found = reduce(_either, tests, np.float64(0))
            return found if isinstance(op, ast.In) else 1 - found
        if type(op) not in _COMPARISONS:
            raise self._error("`in` takes a list between square brackets")
        sides = (left, right)
        if any(isinstance(s, ast.Constant) and isinstance(s.value, str) for s in sides) or all(
            isinstance(s, ast.Name) and not columns.is_numeric(self.names[s.id]) for s in sides
        ):
            a, b = (self._text(side, columns) for side in sides)
            return np.asarray(_COMPARISONS[type(op)](a, b), dtype=float)
        a, b = (self._number(side, columns) for side in sides)
        return np.where(np.isnan(a) | np.isnan(b), np.nan, _COMPARISONS[type(op)](a, b))

    def _text(self, node: ast.expr, columns: Columns) -> Any:
        if isinstance(node, ast.Name):
            return columns.texts(self.names[node.id])
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return unicodedata.normalize("NFC", node.value)
        raise self._error("quoted text can only be compared with a column")


Formulas = dict[str, Expression]


def parse_expressions(
    where: str | None, derived: dict[str, str]
) -> tuple[Expression | None, Formulas]:
    """A study's filter, and its formulas by name."""
    formulas = {name: Expression(text, f"derived.{name}") for name, text in derived.items()}
    return Expression(where, "data.where") if where else None, formulas


def truth(values: Any) -> Any:
    """1 for any number but 0; NaN stays unknown."""
    return np.abs(np.sign(values))


def _both(a: Any, b: Any) -> Any:
    """ "and" in three-valued logic, as in SQL: false and unknown is false."""
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def _either(a: Any, b: Any) -> Any:
    """ "or" in three-valued logic: true or unknown is true."""
    return np.where((a == 1) | (b == 1), 1.0, a + b)
