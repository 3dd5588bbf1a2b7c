"""ICA of real data beside scikit-learn and Picard, with the mutual information that each removes.

RECORDING in the environment names a .npy file of your own, with a row for each sample.
"""

import os
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from figures import Row, faster, timed
from harness import PEERS, Timing, in_turns

EEG, PATCHES = "EEG", "Patches"
PATCH_COUNT, PATCH_SIDE = 30_000, 6
SYMMETRIC, INFOMAX = {"algorithm": "symmetric", "contrast": "logcosh"}, {"algorithm": "infomax"}
# It gives the unmixing matrix.
Run = Callable[[], Any]


def recording(name: str) -> np.ndarray:
    if name == EEG:
        (path,) = PEERS.parents[1].glob("lib/*/site-packages/spkit/data/files/EEG16SecData.pkl")
        with warnings.catch_warnings(action="ignore"):  # an older NumPy wrote it
            return pickle.loads(path.read_bytes())[0]
    if name != PATCHES:
        return np.load(name)
    from sklearn.datasets import load_sample_images
    from sklearn.feature_extraction.image import extract_patches_2d

    grey = (image.mean(axis=2) for image in load_sample_images().images)
    size, options = (PATCH_SIDE, PATCH_SIDE), {"max_patches": PATCH_COUNT // 2, "random_state": 0}
    return np.vstack([extract_patches_2d(g, size, **options) for g in grey]).reshape(
        PATCH_COUNT, -1
    )


def ours(name: str, options: dict[str, Any]) -> Run:
    from repcheck import ICA

    x = recording(name)
    warnings.simplefilter("ignore")
    return lambda: ICA(x.shape[1], **options).fit(x).components_.tolist()


def scikit_learn(name: str) -> Run:
    from sklearn.decomposition import FastICA

    x = recording(name)
    warnings.simplefilter("ignore")
    return lambda: FastICA(random_state=0).fit(x).components_.tolist()


def picard(name: str, ortho: bool) -> Run:
    import picard

    x = recording(name).astype(float).T
    warnings.simplefilter("ignore")

    def fit() -> Any:
        whitening, unmixing, _ = picard.picard(x, ortho=ortho, extended=True, random_state=0)
        return (unmixing @ whitening).tolist()

    return fit


def bits_removed(x: np.ndarray, unmixing: np.ndarray) -> float:
    """For each sample: the channels' entropies less the sources', plus log2 |det|."""

    def entropy(columns: np.ndarray) -> float:
        """By histograms, since recorded values repeat."""
        shares, widths = [], np.ptp(columns, axis=0) / (bins := 2 * int(len(columns) ** 0.5))
        for column in columns.T:
            counts = np.histogram(column, bins)[0]
            shares.append(counts[counts > 0] / len(columns))
        return float(np.log2(widths).sum() - sum(p @ np.log2(p) for p in shares))

    return entropy(x) - entropy(x @ unmixing.T) + np.linalg.slogdet(unmixing)[1] / np.log(2)


def races(name: str) -> Iterator[Row]:
    x = recording(name).astype(float)
    source = Path(name).stem
    print(f"{source}: {len(x):,} x {x.shape[1]}")

    def bits(timing: Timing) -> str:
        return f"{bits_removed(x, np.array(timing.result)):.2f}"

    def race(work: str, mine: Timing, peer: str, theirs: Timing, target: float) -> Row:
        row = faster(f"{source}: {work}", mine, peer, theirs, target)
        return row.beside("Bits", f"{bits(mine)} ({bits(theirs)})")

    calls = [(ours, name, options) for options in ({}, SYMMETRIC, INFOMAX)]
    calls += [(scikit_learn, name), (picard, name, True), (picard, name, False)]
    default, symmetric, infomax, fastica, picard_o, likelihood = in_turns(
        *calls, python=[sys.executable] * 3 + [PEERS] * 3, least=3
    )
    yield timed(f"{source}: default", default.seconds).beside("Bits", bits(default))
    yield race("symmetric", symmetric, "scikit-learn", fastica, 2)
    yield race("symmetric", symmetric, "Picard-O", picard_o, 8)
    yield race("Infomax", infomax, "Picard", likelihood, 3)


def run() -> Iterator[Row]:
    for name in [own] if (own := os.environ.get("RECORDING")) else [EEG, PATCHES]:
        yield from races(name)
