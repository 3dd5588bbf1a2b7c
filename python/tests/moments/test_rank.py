"""Noise from arithmetic in single precision is no dimension, and a weak source is one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import definitions
import repcheck
from streaming_measures import accumulated

ROWS = 1500
seeds = st.integers(0, 10**6)


def rank(x):
    """The chance level of CCA is the rank over n - 1."""
    return round(repcheck.similarity([x], measure="cca").chance[0, 0] * (len(x) - 1))


def channels(rng, width):
    """Like EEG: much of each channel is common to all."""
    own = rng.laplace(size=(ROWS, width)) @ rng.normal(size=(width, width)) / np.sqrt(width)
    return (own + 2 * rng.normal(size=(ROWS, 1))).astype(np.float32)


def layer_norm(x, rng):
    gain, bias = rng.uniform(0.5, 2, (2, x.shape[1])).astype(np.float32)
    return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * gain + bias


def softmax(x, rng):
    return np.exp(x / 4) / np.exp(x / 4).sum(1, keepdims=True)


def referenced(x, rng):
    return x - x.mean(1, keepdims=True)


@pytest.mark.parametrize("constrain", [referenced, layer_norm, softmax])
@given(seed=seeds, width=st.sampled_from([4, 32, 128]), order=st.sampled_from("CF"))
def test_one_constraint_on_each_row_takes_one_dimension(constrain, seed, width, order):
    x = np.asarray(channels(rng := np.random.default_rng(seed), width), order=order)
    assert rank(constrain(x, rng)) == width - 1


@given(seed=seeds)
def test_subtracted_components_stay_gone(seed):
    x = referenced(channels(rng := np.random.default_rng(seed), 32), rng)
    axes = np.linalg.svd(x, full_matrices=False).Vh[:3]
    assert rank(x - x @ axes.T @ axes) == 28


@given(seed=seeds, width=st.sampled_from([3, 8, 32]))
def test_weak_sources_survive(seed, width):
    rng = np.random.default_rng(seed)
    sources, turn = rng.laplace(size=(ROWS, width)), np.linalg.qr(rng.normal(size=(width, width))).Q
    assert rank((sources * np.geomspace(1, 0.02, width) @ turn + 1e4).astype("f4")) == width
    assert rank((sources * np.geomspace(1, 1e-5, width) @ turn).astype("f4")) == width


@pytest.mark.parametrize("name", ["cca", "pwcca", "lin_reg"])
@pytest.mark.parametrize("batch_rows", [100, ROWS])
def test_normalised_layers_stream(name, batch_rows):
    rng = np.random.default_rng(0)
    x = channels(rng, 384)
    mats = [layer_norm(m, rng) for m in (x, np.tanh(x) + channels(rng, 384))]
    streamed = getattr(repcheck, name)(accumulated(mats, batch_rows))
    np.testing.assert_allclose(streamed, getattr(repcheck, name)(mats), atol=1e-7)
    if name == "cca":
        independent = [m[:, 1:].astype(float) for m in mats]
        np.testing.assert_allclose(streamed, definitions.cca(independent), atol=1e-6)


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
def test_ica_of_referenced_channels_does_not_magnify_later_noise():
    rng = np.random.default_rng(0)
    x = referenced(np.asfortranarray(channels(rng, 32)), rng)
    model = repcheck.ICA(None, maximum_iterations=20).fit(x)
    moved = model.transform(x + 1e-3 * rng.normal(size=x.shape)) - model.transform(x)
    assert model.n_components_ == 31 and np.abs(moved).max() < 1
