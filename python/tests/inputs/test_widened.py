"""Doubles that were float32 have the rank of that float32, and exact doubles keep theirs."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import repcheck

RNG = np.random.default_rng(0)
SOURCES = RNG.normal(size=(300, 4))
LAYERS = [(SOURCES @ RNG.normal(size=(4, 24))).astype(np.float32) for _ in range(2)]


def rank(x):
    return repcheck.similarity([x], measure="cca").kept_rank[0]


@pytest.mark.parametrize(
    "container", [np.asarray, np.asfortranarray, pd.DataFrame, sparse.csr_array]
)
@pytest.mark.parametrize("name", ["cca", "pwcca", "lin_reg"])
def test_layers_of_one_span_score_one(name, container):
    widened = [container(layer.astype(float)) for layer in LAYERS]
    assert getattr(repcheck, name)(widened)[0, 1] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e-3, 1, 1e3])
@pytest.mark.parametrize("digits", [None, "%.15g"], ids=["as pandas writes", "as R writes"])
def test_layers_that_went_through_a_csv_file_score_one(digits, unit):
    texts = [
        pd.DataFrame(layer * np.float32(unit)).to_csv(index=False, float_format=digits)
        for layer in LAYERS
    ]
    assert repcheck.cca([pd.read_csv(StringIO(text)) for text in texts])[0, 1] == pytest.approx(1)


@given(st.integers(0, 99), st.integers(1, 12))
def test_decimals_that_were_never_float32_keep_their_faint_column(seed, places):
    x = np.random.default_rng(seed).normal(size=(60, 4)).round(places)
    x[:, 3] = 1e5 + np.arange(60) % 3 / 1000
    assert rank(x) == 4


def test_streamed_batches_are_known_too():
    seen = repcheck.Accumulator()
    for rows in np.split(np.arange(300), 3):
        seen.update([layer[rows].astype(float) for layer in LAYERS])
    assert repcheck.cca(seen)[0, 1] == pytest.approx(1, abs=1e-6)


@given(st.integers(0, 99), st.sampled_from([1e-13, 1, 1e4, 1e13]))
def test_normalised_rows_lose_one_dimension(seed, unit):
    x = np.random.default_rng(seed).normal(size=(60, 8)).astype(np.float32)
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True) * np.float32(unit)
    assert rank(x.astype(float)) == 7


@pytest.mark.parametrize(("offset", "step"), [(16e6, 1), (4e6, 1 / 4), (1e6, 1 / 16)])
def test_counts_and_short_fractions_are_exact(offset, step):
    x = offset + step * np.random.default_rng(0).integers(0, 2, (200, 3))
    assert (x.astype(np.float32) == x).all() and rank(x) == 3


def test_one_true_double_anywhere_shows_that_it_is_no_float32():
    x = LAYERS[0].astype(float)
    x[151, 7] += 1e-12
    assert rank(x) == 24


def test_doubles_still_get_all_digits_of_cka():
    x, y = np.random.default_rng(0).normal(size=(2, 256, 1024)).astype(np.float32).astype(float)
    a, b = (m @ m.T for m in (x - x.mean(axis=0), y - y.mean(axis=0)))
    expected = np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)
    found = repcheck.linear_cka([x, y], debiased=False)[0, 1]
    assert found == pytest.approx(expected, abs=1e-12)
