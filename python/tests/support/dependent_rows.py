"""Rows that depend on one another, for the tests and the benchmarks."""

import numpy as np
from scipy.signal import lfilter


def autoregressive(rng, phi, rows=500, width=10):
    """Stationary, or for phi = 1 a random walk."""
    return lfilter([1], [1, -phi], rng.normal(size=(rows + 300, width)), axis=0)[300:]


def noisy_walk(rng, noise):
    return autoregressive(rng, 1) + noise * autoregressive(rng, 0)


def faint_trend(rng):
    """Each column rises by about the noise's standard deviation in all."""
    return autoregressive(rng, 0) + np.linspace(0, 1, 500)[:, None] * rng.normal(size=10)


def leaping(rng, places, rows=300, width=6):
    return subjects(rng, np.searchsorted(places, np.arange(rows), side="right"), width)


def conditions(rng, sizes, related=False):
    """Noisy trials of each condition, a model of the conditions, and each row's condition."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    own, other = rng.normal(size=(2, len(sizes), 5))
    trials = (own @ rng.normal(size=(5, 20)))[labels] + 2 * rng.normal(size=(len(labels), 20))
    return trials, (own if related else other)[labels], labels


def noisy_copy(rng, draw):
    """x and x + noise, both from `draw(rng)` with unit columns. Their true linear CKA is 1/2."""
    x = draw(rng)
    return x, x + draw(rng)


def subjects(rng, labels, width=5):
    return 2 * rng.normal(size=(labels.max() + 1, width))[labels] + rng.normal(
        size=(len(labels), width)
    )
