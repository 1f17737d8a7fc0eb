"""How every kernel is compiled.

numba's cache notices edits only to a kernel's own file. So a kernel calls only functions that stand
in that file, and `aligned_zeros`, whose result never changes. After an edit here, empty the cache.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba.extending
import numpy as np

from nglab.arrays import Floats

F = TypeVar("F", bound=Callable[..., Any])

# Enough to vectorize sums. Full fastmath would also assume that infinity never occurs.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_njit: Any = numba.njit
_jitable: Any = numba.extending.register_jitable


def kernel(function: F) -> F:
    """Decorate a function for numba to compile on first use, and to run without the GIL.

    The machine code is cached where a folder allows. Sums may be reordered, so that they vectorize,
    but infinity and NaN keep their meaning, and division by zero follows NumPy.
    """
    try:
        return cast(F, _njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # No writable cache folder: compile anew in each process.
        return cast(F, _njit(nogil=True, **_OPTIONS)(function))


def helper(function: F) -> F:
    """Compile only into the kernels that call it, which is quicker. Python calls it uncompiled."""
    return cast(F, _jitable(**_OPTIONS)(function))


def hot_helper(function: F) -> F:
    """A `helper` for the inside of a hot loop, into which it is always inlined.

    It adds in the order written, so that equal sums round alike. It may not allocate, and so counts
    no references. `_nrt` is private, though `register_jitable` shows this use. test_jit.py pins its
    meaning.
    """
    options = _OPTIONS | {"fastmath": {"contract"}}
    return cast(F, _jitable(_nrt=False, forceinline=True, **options)(function))


@helper
def aligned_zeros(count: int) -> Floats:
    """Zeros that start on a 64-byte boundary, so that no vector load spans two cache lines."""
    buffer = np.zeros(count + 8)
    start = (8 - np.intp(buffer.ctypes.data) // 8 % 8) % 8
    return buffer[start : start + count]
