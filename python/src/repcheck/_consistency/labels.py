"""Runs that give each row a cluster: reading them, their clusters' stability, and their vote."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._inputs.containers import Table, unpack
from .._inputs.labels import label_codes
from .._inputs.matrix import Matrix
from .._maps.partitions import Overlap, Partition
from .._runtime.arrays import Floats, slices
from .._runtime.errors import InputTypeError

_TALLIES_AT_ONCE = 2**22


def unpack_run(run: Any, name: str) -> Matrix:
    """Numbers, or one column of text or of categories."""
    try:
        return unpack(run, name)
    except InputTypeError:
        values = run.values if isinstance(run, Table) else run
        column = np.asarray(values, dtype=object)
        if getattr(run, "holds_dissimilarities", False) is True:
            raise
        if not column.ndim or column.shape[1:] not in ((), (1,)) or np.iscomplexobj(values):
            raise
    codes, distinct = label_codes(column.ravel(), name)
    labels = np.array(distinct)
    labels = labels if labels.dtype.kind in "biuf" else labels.astype(str)
    index = run.row_labels if isinstance(run, Table) else getattr(run, "index", None)
    return Matrix(labels[codes, None], name, row_labels=None if callable(index) else index)


def is_text(run: Matrix) -> bool:
    return run.values.dtype.kind == "U"


def are_labels(runs: Sequence[Matrix]) -> bool:
    """Whether each is one column of text or of whole numbers, which come again and again."""

    def is_labelling(run: Matrix) -> bool:
        values = np.unique(run.stored(slice(None)))
        is_whole = is_text(run) or not (values[np.isfinite(values)] % 1).any()
        return is_whole and 2 * len(values) <= run.n_rows

    return all(run.width == 1 for run in runs) and all(map(is_labelling, runs))


def cluster_scores(runs: Sequence[Partition], own: Partition) -> Floats:
    """The means over `runs` of `Overlap.of_clusters`. A cluster that no run saw gets 0."""
    values = np.array([Overlap(run, own).of_clusters() for run in runs])
    return np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)


def vote(reference: np.ndarray, aligned: Iterable[np.ndarray]) -> np.ndarray:
    """Each row's commonest label, as a column. The reference, one of `aligned`, breaks ties."""
    ballots = np.hstack([reference, *aligned])
    partition = Partition.of(Matrix(ballots.reshape(-1, 1)))
    codes, width = partition.codes.reshape(ballots.shape), len(partition.labels)
    weights = np.where((codes >= 0) & (ballots != ""), 1.0, 0.0)
    weights[:, 0] /= 2
    winners = np.empty(len(ballots), np.intp)
    for rows in slices(len(ballots), max(1, _TALLIES_AT_ONCE // width)):
        count = rows.stop - rows.start
        cells = codes[rows].clip(0) + width * np.arange(count)[:, None]
        tallies = np.bincount(cells.ravel(), weights[rows].ravel(), count * width)
        winners[rows] = tallies.reshape(count, width).argmax(axis=1)
    if not weights.any(axis=1).all():  # rows that no run drew
        return np.where(weights.any(axis=1), partition.labels[winners], np.nan)[:, None]
    return partition.labels[winners, None].astype(np.result_type(reference, np.int8))
