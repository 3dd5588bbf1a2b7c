"""Accumulated local effects (Apley and Zhu, 2020), on the bins of a feature's view."""

from dataclasses import replace

import numpy as np

from .._runtime.arrays import Floats, Indices
from .._runtime.threads import progress
from . import density
from .predictor import Predictor
from .results import Effect
from .sampling import batches

_MOST_ROWS = 5_000


def effect(predictor: Predictor, axis: int, bandwidth: float, cases: Floats) -> Effect:
    """Each row is predicted at its own bin's centre and at those of the next bins with rows.

    `cases` is how many each training row stands for.
    """
    assert predictor.outputs is not None
    outputs = predictor.outputs.copy()
    predictor = replace(predictor)  # a class that no draw met must not join the map's
    column = predictor.columns[axis]
    centers = np.floor(column.centers + 0.5) if column.kind == "whole" else column.centers.copy()
    inputs = centers if column.is_smoothed else np.arange(column.n_bins, dtype=np.float64)
    occupied, stops, sizes = np.unique(column.row_bins(), return_inverse=True, return_counts=True)
    rows = _chosen_rows(stops, sizes)
    counts, stops = np.bincount(stops, cases), stops[rows]
    weights = cases[rows] * (counts / np.bincount(stops, cases[rows]))[stops]

    up, down = np.flatnonzero(stops < len(occupied) - 1), np.flatnonzero(stops > 0)
    moved_rows = rows[np.concatenate([np.arange(len(rows)), up, down])]
    targets = inputs[occupied[np.concatenate([stops, stops[up] + 1, stops[down] - 1])]]
    pieces = []
    parts = batches(len(moved_rows), len(predictor.columns))
    for part in progress(parts, len(parts), "Accumulating effects"):
        batch = np.stack([other.values[moved_rows[part]] for other in predictor.columns])
        batch[axis] = targets[part]
        pieces.append(predictor(batch)[:, : len(outputs)])
    own, above, below = np.split(np.concatenate(pieces), [len(rows), len(rows) + len(up)])

    steps = np.zeros((len(occupied), own.shape[1]))
    np.add.at(steps, stops[up] + 1, weights[up, None] * (above - own[up]))
    np.add.at(steps, stops[down], weights[down, None] * (own[down] - below))
    steps[1:] /= (counts[1:] + counts[:-1])[:, None]
    accumulated = np.cumsum(steps, axis=0)
    accumulated -= np.average(accumulated, axis=0, weights=counts)

    support = density.support([column], bandwidth, cases)
    supported = support >= density.least_support([column], bandwidth)
    values = np.column_stack([np.interp(inputs, inputs[occupied], a) for a in accumulated.T])
    values[~supported] = np.nan
    return Effect(
        features=(column.name,),
        kinds=(column.kind,),
        centers=(centers,),
        outputs=outputs,
        support=support,
        supported=supported,
        effect=values,
        is_probability=bool(predictor.is_classifier),
    )


def _chosen_rows(stops: Indices, counts: Indices) -> Indices:
    """All rows, or a fixed sample that thins only the crowded bins."""
    if len(stops) <= _MOST_ROWS:
        return np.arange(len(stops))
    shuffled = np.random.default_rng(0).permutation(len(stops))
    by_bin = shuffled[np.argsort(stops[shuffled], kind="stable")]
    ranks = np.arange(len(stops)) - np.repeat(np.cumsum(counts) - counts, counts)
    return by_bin[np.argsort(ranks, kind="stable")[: max(_MOST_ROWS, len(counts))]]
