"""Evidence for choosing a measure, from small networks trained on scikit-learn's digits."""

import itertools
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from figures import Row, duration, figure

SEEDS, DEPTH, WIDTH, HELD_OUT = 10, 8, 64, 500
# The homology of all held-out rows would take hours.
RTD_ROWS = 100
NOISE = np.linspace(0.1, 1, 10)
SHUFFLED, SEEDS_PER_SHARE = (0, 0.25, 0.5, 0.75, 1), 3

Network = list[np.ndarray]


def trained(seed: int, shuffled: float = 0) -> tuple[Network, float]:
    """The hidden layers on held-out images, and the accuracy there."""
    from sklearn.datasets import load_digits
    from sklearn.neural_network import MLPClassifier

    images, labels = load_digits(return_X_y=True)
    order, rng = np.random.default_rng(0).permutation(len(labels)), np.random.default_rng(seed)
    images, labels = images[order] / 16, labels[order]
    taught = labels[HELD_OUT:].copy()
    chosen = rng.random(len(taught)) < shuffled
    taught[chosen] = rng.permutation(taught[chosen])
    network = MLPClassifier([WIDTH] * DEPTH, max_iter=100, n_iter_no_change=100, random_state=seed)
    network.fit(images[HELD_OUT:], taught)
    layers = [images[:HELD_OUT]]
    for weights, bias in zip(network.coefs_[:DEPTH], network.intercepts_, strict=False):
        layers.append(np.maximum(layers[-1] @ weights + bias, 0))
    return layers[1:], network.score(images[:HELD_OUT], labels[:HELD_OUT])


def likeness(name: str, mats: list[np.ndarray], pairs: Any) -> np.ndarray:
    """Higher is more alike. It skips the chance level, so that the time is the measure's own."""
    from repcheck._inputs.checks import read_matrices
    from repcheck._measures.protocol import Prepared
    from repcheck._measures.table import MEASURES
    from repcheck._runtime.threads import computation

    row, mats = MEASURES[name], [x[:RTD_ROWS] for x in mats] if name == "rtd" else mats
    score = computation(
        lambda: Prepared(row.with_options(), read_matrices(mats)).scores(np.array(pairs))
    )
    return row.sign * score()


def same_layer(name: str, networks: list[Network]) -> tuple[float, float]:
    """How often a layer's best match in a later seed is the same layer, and the seconds for it."""
    places = np.arange(SEEDS * DEPTH).reshape(SEEDS, DEPTH)
    pairs = [p for two in itertools.combinations(places, 2) for p in itertools.product(*two)]
    started = time.perf_counter()
    scores = likeness(name, [x for layers in networks for x in layers], pairs)
    seconds = time.perf_counter() - started
    scores = np.nan_to_num(scores, nan=-np.inf).reshape(-1, DEPTH, DEPTH)
    is_best = scores == scores.max(axis=2, keepdims=True)
    return float(np.mean(is_best.diagonal(axis1=1, axis2=2) / is_best.sum(axis=2))), seconds


def follows(name: str, references: list[np.ndarray], dosed: list[np.ndarray], doses: Any) -> float:
    """Spearman's correlation of the dose with unlikeness. The mean over the references."""
    from scipy.stats import spearmanr

    pairs = itertools.product(range(len(references)), len(references) + np.arange(len(dosed)))
    scores = likeness(name, references + dosed, list(pairs)).reshape(len(references), -1)
    return float(np.mean([spearmanr(doses, -row).statistic for row in scores]))


def run() -> Iterator[Row]:
    import repcheck

    warnings.simplefilter("ignore")  # training is cut short, and late layers have few directions
    networks, accuracies = zip(*map(trained, range(SEEDS)), strict=True)
    print(f"Held-out accuracy: {min(accuracies):.3f} to {max(accuracies):.3f}")
    rng, middle = np.random.default_rng(0), DEPTH // 2 - 1
    # Each dose falls on another seed, so it must show through the differences between seeds.
    layers = [network[middle] for network in networks]
    noise = np.tile(NOISE, 2)
    noisy = [
        x + dose * x.std() * rng.normal(size=x.shape)
        for x, dose in zip(itertools.cycle(layers[3:]), noise)
    ]
    shares = np.repeat(SHUFFLED, SEEDS_PER_SHARE)
    mistaught = [trained(seed, share)[0][middle] for seed, share in enumerate(shares, SEEDS)]
    found = []
    for name in repcheck.list_measures()["measure"]:
        by_dose = [
            follows(name, layers[:3], *each) for each in ((noisy, noise), (mistaught, shares))
        ]
        found.append((*same_layer(name, list(networks)), name, *by_dose))
    for share, seconds, name, by_noise, by_labels in sorted(found, reverse=True):
        cells = {
            "Same layer": figure(share, "{:.0%}"),
            "Time": duration(seconds),
            "Noise": figure(by_noise, "{:z.2f}"),
            "Shuffled labels": figure(by_labels, "{:z.2f}"),
        }
        yield Row(f"`{name}`" + f", {RTD_ROWS} rows" * (name == "rtd"), cells)
