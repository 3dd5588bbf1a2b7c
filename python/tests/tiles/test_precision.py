"""Single precision: used on ordinary layers, and never where it would cost more than 1e-7."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import definitions
import repcheck
from measure_paths import fast

PAIR = np.array([[0, 1]])


def layers(seed, rows=260, width=1500):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(rows, 40)) * np.arange(1, 41) ** -0.5
    return [np.maximum(signal @ rng.normal(size=(40, width)), 0) for _ in range(2)]


def whitened(x, rng):
    left, _, right = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    return left @ right * rng.lognormal(0, 0.1, (len(x), 1))


def softmax(x, rng):
    return np.exp(2 * x / x.std()) / np.exp(2 * x / x.std()).sum(axis=1, keepdims=True)


KINDS = {
    "plain": lambda x, rng: x,
    "offset": lambda x, rng: x + 1e4,
    "loud unit": lambda x, rng: x * np.r_[1000, np.ones(x.shape[1] - 1)],
    "faint units": lambda x, rng: x * np.where(rng.random(x.shape[1]) < 0.9, 1e-3, 1),
    "outlier": lambda x, rng: x * np.r_[1, 1000, np.ones(len(x) - 2)][:, None],
    "copies": lambda x, rng: x[np.arange(len(x)) % 3],
    "binary": lambda x, rng: (x > np.quantile(x, 0.9)) * rng.uniform(0.1, 2),
    "noise": lambda x, rng: rng.normal(size=x.shape),
    "huge": lambda x, rng: x * 1e22,
    "tiny": lambda x, rng: x * 1e-22,
    "whitened": whitened,
    "softmax": softmax,
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), shape=st.sampled_from([(260, 1500), (520, 260)]))
def test_scores_are_within_1e_7(kind, seed, shape):
    rng, (x, y) = np.random.default_rng(seed), layers(seed, *shape)
    mats = [m.astype(np.float32) for m in (KINDS[kind](x, rng), KINDS[kind](y, rng), x)]
    centred = [m - m.mean(axis=0, dtype=float) for m in mats]
    for debiased in (True, False):
        expected = definitions.linear_cka([m / m.std() for m in centred], debiased)
        np.testing.assert_allclose(repcheck.linear_cka(mats, debiased), expected, 0, 1e-7)


@pytest.mark.parametrize(
    ("kind", "dtype", "is_single"),
    [
        ("plain", np.float32, True),
        ("plain", np.float16, True),
        ("offset", np.float32, True),
        ("faint units", np.float32, True),
        ("plain", np.float64, False),
        *((kind, np.float32, False) for kind in ("outlier", "copies", "whitened", "softmax")),
    ],
)
def test_which_layers_are_multiplied_in_single_precision(kind, dtype, is_single):
    rng = np.random.default_rng(0)
    prepared = fast("linear_cka", [KINDS[kind](x, rng).astype(dtype) for x in layers(0)])
    assert prepared.errors(PAIR)[0] == 1e-7 * is_single


@pytest.mark.parametrize(
    "options", [{"interval": 0.95}, {"measure": "hsic", "kernel_type": "linear"}]
)
@pytest.mark.parametrize("seed", range(4))
def test_shuffles_that_change_only_the_rounding_are_no_evidence(options, seed):
    x, y = (m.astype(np.float32) for m in layers(seed, 700, 600))
    groups = np.arange(700) % 233
    result = repcheck.similarity([x[groups]], [y], groups=groups, permutations=19, **options)
    assert result.p_value[0, 0] == result.p_adjusted[0, 0] == 1


@pytest.mark.parametrize("width", [1200, 2000])
def test_a_diagonal_that_counts_is_summed_in_double_precision(width):
    x, y = np.random.default_rng(0).normal(size=(2, 1200, width))
    mats = [(0.7 * x + 1e4).astype(np.float32), y.astype(np.float32)]
    expected = definitions.linear_cka([m - m.mean(axis=0, dtype=float) for m in mats], False)
    np.testing.assert_allclose(repcheck.linear_cka(mats, False), expected, 0, 1e-8)


@pytest.mark.parametrize("share", [0.02, 0.03, 0.05, 0.1])
def test_the_equal_products_of_binary_data_do_not_all_round_alike(share):
    (x, y), rng = layers(0, 200, 2000), np.random.default_rng(0)
    for level in rng.uniform(0.1, 2, 8):
        mats = [m.astype(np.float32) for m in (level * (x > np.quantile(x, 1 - share)), y)]
        expected = definitions.linear_cka([m.astype(float) for m in mats])
        np.testing.assert_allclose(repcheck.linear_cka(mats), expected, 0, 4e-8)
