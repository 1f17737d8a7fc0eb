"""Numbers and lists as they stand in a sentence."""

from collections.abc import Iterable
from math import isnan
from typing import SupportsInt


def counted(number: SupportsInt, noun: str = "row") -> str:
    """
    >>> counted(1), counted(1200, "place")
    ('1 row', '1,200 places')
    """
    return f"{int(number):,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object], most: int = 12, quote: str = "") -> str:
    """
    >>> listed("abc"), listed("abcde", most=3)
    ('a, b and c', 'a, b, c and 2 more')
    """
    items = list(items)
    words = [f"{quote}{item}{quote}" for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(items: Iterable[object], most: int = 10) -> str:
    """
    >>> print(quoted("ab"))
    "a" and "b"
    """
    return listed(items, most, '"')


def percent(share: float) -> str:
    """A share that is never rounded to none or all unless it is.

    >>> [percent(share) for share in (0, 0.002, 0.416, 0.998, 1)]
    ['0%', 'under 1%', '42%', 'over 99%', '100%']
    """
    if isnan(share):
        return "undefined"
    share = round(share, 9)
    return (
        "under 1%" if 0 < share <= 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
    )


def signed(value: float) -> str:
    """
    >>> [signed(value) for value in (0.077, -0.097, -0.001)]
    ['+0.08', '−0.10', '0.00']
    """
    if isnan(value):
        return "undefined"
    return f"{value:+.2f}".replace("-", "−") if round(value, 2) else "0.00"
