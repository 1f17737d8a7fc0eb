"""What the kernels assume of numba."""

import inspect
import pkgutil
from importlib import import_module

import numpy as np
import pytest
from numba.core.errors import NumbaError
from numba.extending import is_jitted

from nglab import algorithms
from nglab.algorithms.kernels.jit import aligned_zeros, helper, hot_helper, kernel


def compiled(source, **names):
    """A kernel without a file, which numba refuses to cache as it does without a folder."""
    exec(f"def function{source}", scope := {"np": np, **names})
    return kernel(scope["function"])


def test_a_kernel_runs_where_it_cannot_be_cached_and_releases_the_gil():
    function = compiled("(x): return x + 1")
    assert function(1) == 2 and function.stats.cache_path is None
    assert "PyEval_SaveThread" in function.inspect_llvm(function.signatures[0])


def test_kernels_are_cached():
    assert algorithms.kernels.tiles.rank_two.stats.cache_path


def test_infinity_and_nan_keep_their_meaning():
    divide = helper(lambda a, b: a / b)
    function = compiled("(a, b): x = divide(a, b); return x == np.inf, x != x", divide=divide)
    assert function(1.0, 0.0) == (True, False)
    assert function(0.0, 0.0) == (False, True)


@pytest.mark.parametrize("wrap", [helper, hot_helper])
def test_only_a_hot_helper_runs_without_numbas_memory_manager(wrap):
    function = compiled("(n): return count(n)", count=wrap(lambda n: np.ones(n).sum()))
    if wrap is helper:
        assert function(3) == 3
    else:
        with pytest.raises(NumbaError, match="empty"):  # It cannot allocate.
            function(3)


def test_a_hot_helper_leaves_reference_counts_as_they_were():
    last = hot_helper(lambda values: values[1:][-1])
    function = compiled("(n): a = np.arange(n); return last(a) + last(a), a", last=last)
    total, values = function(4)
    assert total == 6 and values.tolist() == [0, 1, 2, 3]
    assert values.base.refcount == 1


@pytest.mark.parametrize("make", [aligned_zeros, compiled("(n): return f(n)", f=aligned_zeros)])
def test_zeros_are_aligned(make):
    for count, zeros in [(count, make(count)) for count in range(1, 40)]:
        assert zeros.ctypes.data % 64 == 0 and zeros.tolist() == [0] * count


def test_kernels_call_only_their_own_file_so_that_the_cache_sees_each_edit():
    checked = 0
    for found in pkgutil.walk_packages(algorithms.__path__, "nglab.algorithms."):
        module = import_module(found.name)
        for item in vars(module).values():
            function = item.py_func if is_jitted(item) else item
            if inspect.isfunction(function) and inspect.getsource(function).startswith(
                ("@kernel", "@helper", "@hot_helper")
            ):
                checked += 1
                for used in inspect.getclosurevars(function).globals.values():
                    if callable(used) and used is not aligned_zeros:
                        assert used.__module__ == function.__module__, function
    assert checked > 30
