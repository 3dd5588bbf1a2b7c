"""The hot loops compile to vector instructions. A small edit can silently undo that."""

import re

import numba
import numpy as np
import pytest

from repcheck._tiles import loops

TILE, ROW, INDICES = np.ones((4, 4)), np.ones(4), np.arange(4)
VECTOR = r"<(?:vscale x )?\d+ x double>"
ADD, MULTIPLY, COMPARE = (rf"= {name} [a-z ]*{VECTOR}" for name in ("fadd", "fmul", "fcmp"))


def optimised_code(function, *arguments, **options):
    """Compiled afresh, since numba cannot show code that it loaded from its cache."""
    fresh = numba.jit(**options)(function)
    signature = tuple(map(numba.typeof, arguments))
    fresh.compile(signature)
    return fresh.inspect_llvm(signature)


@pytest.mark.parametrize(
    ("loop", "arguments", "patterns"),
    [
        (loops.finish_distances, (TILE, ROW, ROW, TILE, TILE), [COMPARE, f"store {VECTOR}"]),
        (loops.distances_between, (TILE, INDICES, INDICES), [MULTIPLY, ADD]),
        (
            loops.transform,
            (TILE, 0, ROW, ROW, ROW, ROW, False, TILE),
            [f"fptosi {VECTOR}", rf"{VECTOR} @llvm\.sqrt", r"llvm\.vector\.reduce\.fadd"],
        ),
        (loops.sift, (TILE, False, ROW, ROW), [COMPARE]),
        (loops._add_products, (TILE, TILE, 0, 4, False, TILE), [MULTIPLY, ADD]),
        (loops.keep_least, (ROW, ROW), [COMPARE]),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_loop_is_vectorised(loop, arguments, patterns):
    code = optimised_code(loop.py_func, *arguments, **loop.targetoptions)
    assert [pattern for pattern in patterns if not re.search(pattern, code)] == []


def test_a_scalar_loop_would_be_noticed():
    def total_in_order(values):
        total = 0.0
        for value in values:
            total = 0.5 * total + value
        return total

    assert not re.search(ADD, optimised_code(total_in_order, ROW))


def test_the_inlined_exponential_has_all_its_digits():
    exponents = np.append(np.linspace(0, 60, 100_001), 1e300)[None]
    out, ones, zeros = np.empty_like(exponents), np.ones(exponents.size), np.zeros(exponents.size)
    loops.transform(exponents, loops.GAUSSIAN, ones, ones, zeros, zeros, False, out)
    np.testing.assert_allclose(out, np.exp2(-exponents), rtol=1e-15, atol=1e-50)
