"""Scores of models, and noise ceilings, for a sample of the conditions that may repeat some.

A pair of conditions counts as often as the sample holds it. Two copies of one condition make no
pair: their distance of 0 would agree with every model.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._measures.rsa import KEEPING_MEAN, RANKED, WHITENED
from ..._runtime.arrays import EPS64, Floats, Indices
from ..._runtime.compiling import kernel
from ..._tiles.concordance import tau_a


class Scores(NamedTuple):
    """For each subject: its score with each model, with the other subjects, and with all."""

    models: Floats
    others: Floats
    everyone: Floats


class Sample:
    """`counts` says how often each condition was drawn."""

    def __init__(self, counts: Indices) -> None:
        drawn = np.flatnonzero(counts)
        self.counts = counts[drawn]
        self.first, self.second = np.triu_indices(len(drawn), 1)
        self.weights = self.counts[self.first] * self.counts[self.second]
        i, j = drawn[self.first], drawn[self.second]
        self.entries = i * (2 * len(counts) - i - 3) // 2 + j - 1

    def scores(self, subjects: Floats, models: Floats, method: str) -> Scores:
        """From a condensed row for each. What has no variance in this sample scores 0."""
        subjects, models = (rows.take(self.entries, axis=1) for rows in (subjects, models))
        if method in RANKED:
            own, models = self._ranks(subjects), self._ranks(models)
            pools = self._ranks(_pools(own))
        else:
            own, models = self._vectors(subjects, method), self._vectors(models, method)
            pools = _unit(_pools(own))
        compare = self._comparison(method)
        return Scores(
            compare(own[:, None], models), compare(own, pools[:-1]), compare(own, pools[-1])
        )

    def _comparison(self, method: str) -> Callable[[Floats, Floats], Floats]:
        weights, total = self.weights.astype(float), float(self.weights.sum())
        if method == "kendall":
            taus = np.vectorize(partial(tau_a, weights=self.weights), signature="(m),(m),(m)->()")
            return lambda a, b: taus(a.argsort(), _whole_ranks(a), _whole_ranks(b))
        if method == "rho_a":
            return lambda a, b: np.vecdot(a * weights, b) * 12 / (total**3 - total)
        if method == "spearman":
            roots = np.sqrt(weights)
            return lambda a, b: np.vecdot(_unit(a * roots), _unit(b * roots))
        return np.vecdot

    def _ranks(self, rows: Floats) -> Floats:
        return _centred_ranks(rows, rows.argsort(axis=1), self.weights)

    def _vectors(self, rows: Floats, method: str) -> Floats:
        """Of length 1, so that their products are the scores."""
        sizes = np.abs(rows).max(axis=1, keepdims=True)
        if method not in KEEPING_MEAN:
            rows = rows - rows[:, :1]  # equal values then vanish exactly
            rows -= np.average(rows, axis=1, weights=self.weights, keepdims=True)
            rows *= np.abs(rows).max(axis=1, keepdims=True) > 64 * EPS64 * sizes
        return _unit(self._whitened(rows) if method in WHITENED else rows * np.sqrt(self.weights))

    def _whitened(self, rows: Floats) -> Floats:
        """Double centred, with the entries between copies at the values that leave the least.

        That is what whitening only the entries that exist amounts to.
        """
        counts, size = self.counts, len(self.counts)
        squares, diagonal = np.zeros((len(rows), size, size)), np.diag_indices(size)
        squares[:, self.first, self.second] = rows * np.sqrt(self.weights)
        squares += squares.transpose(0, 2, 1)
        axis = np.sqrt(counts / counts.sum())

        def offsets() -> Floats:
            means = squares @ axis
            return means - np.outer(means @ axis / 2, axis)

        repeated = np.flatnonzero(counts > 1)
        projection = np.eye(len(repeated)) - np.outer(axis[repeated], axis[repeated])
        copies = counts[repeated] - 1
        pulls = (2 * offsets() * axis)[:, repeated]
        filled = np.linalg.solve(projection**2 + np.diag(1 / copies), pulls.T).T
        squares[:, repeated, repeated] = filled
        shifts = offsets()
        crossed = (
            shifts[:, self.first] * axis[self.second] + shifts[:, self.second] * axis[self.first]
        )
        return np.hstack([
            np.sqrt(2) * (squares[:, self.first, self.second] - crossed),
            squares[:, *diagonal] - 2 * shifts * axis,
            filled / np.sqrt(copies),
        ])  # fmt: skip


def _pools(rows: Floats) -> Floats:
    """The sum without each row, then that of all."""
    total = rows.sum(axis=0)
    return np.vstack([total - rows, total])


def _whole_ranks(values: Floats) -> np.ndarray:
    """Along the last axis, with each entry once, as `tau_a` takes them."""
    rows = values.reshape(-1, values.shape[-1])
    ranks = _centred_ranks(rows, rows.argsort(), np.ones(rows.shape[1], np.intp))
    return (2 * ranks).astype(np.int32).reshape(values.shape)


def _unit(rows: Floats) -> Floats:
    lengths = np.sqrt(np.vecdot(rows, rows))[..., None]
    return rows / np.where(lengths > 0, lengths, 1)


@kernel()
def _centred_ranks(rows: Floats, orders: Indices, weights: Indices) -> Floats:
    """Ties, and the repeats of an entry, share their mean rank."""
    ranks, total = np.empty(rows.shape), weights.sum()
    for row in range(len(rows)):
        values, order, out = rows[row], orders[row], ranks[row]
        start = below = 0
        while start < len(order):
            stop, tied = start + 1, weights[order[start]]
            while stop < len(order) and values[order[stop]] == values[order[start]]:
                tied += weights[order[stop]]
                stop += 1
            for place in range(start, stop):
                out[order[place]] = below + (tied - total) / 2
            start, below = stop, below + tied
    return ranks
