"""Refuse matrices whose row labels show that matching rows by position would pair other samples."""

from collections.abc import Sequence

import numpy as np

from .._runtime.dialect import position, spell
from .._runtime.errors import InputError
from .matrix import Matrix

_Labelled = tuple[Matrix, np.ndarray]


def check_row_labels(matrices: Sequence[Matrix]) -> None:
    """The matrices have the same number of rows."""
    distinct: list[_Labelled] = []
    for matrix in (matrix for matrix in matrices if matrix.row_labels is not None):
        labels = np.asarray(matrix.row_labels)
        if labels.dtype.kind == "O":
            labels = np.array([str(label) for label in labels])
        if not any(np.array_equal(labels, seen) for _, seen in distinct):
            distinct.append((matrix, labels))
    if len(distinct) < 2:
        return
    texts = [(matrix, labels.astype(str)) for matrix, labels in distinct]
    _refuse_reordered(texts)
    # A fresh frame's own numbers say nothing about which samples it holds.
    _refuse_displaced([labelled for labelled in texts if not _counts_rows(labelled[1])])


def _refuse_reordered(texts: list[_Labelled]) -> None:
    owners: dict[tuple[str, ...], _Labelled] = {}
    for labelled in texts:
        _require_equal(
            owners.setdefault(tuple(np.sort(labelled[1]).tolist()), labelled),
            labelled,
            "The same row labels come in another order",
            "Put them in one order, as with "
            + spell(python="y.loc[x.index]", r="y[rownames(x), ]"),
        )


def _refuse_displaced(texts: list[_Labelled]) -> None:
    """Dropping other rows from each table leaves most labels shared, but out of step."""
    if len(texts) < 2:
        return
    table = np.stack([text for _, text in texts])
    _, first_places, codes = np.unique(table.ravel(), return_index=True, return_inverse=True)
    first_holders = (first_places[codes] // table.shape[1]).reshape(table.shape)
    for labelled, holders in zip(texts, first_holders, strict=True):
        counts = np.bincount(holders)
        if 2 * counts.max() > len(holders):
            _require_equal(
                texts[counts.argmax()],
                labelled,
                "Most row labels are shared, but they are out of step",
                "Keep the rows that all have, as with "
                + spell(
                    python="x.index.intersection(y.index)", r="intersect(rownames(x), rownames(y))"
                ),
            )


def _counts_rows(text: np.ndarray) -> bool:
    if text[0] not in ("0", "1"):
        return False
    return np.array_equal(text, (int(text[0]) + np.arange(len(text))).astype(str))


def _require_equal(first: _Labelled, second: _Labelled, cause: str, remedy: str) -> None:
    (owner, expected), (matrix, text) = first, second
    if not np.array_equal(text, expected):
        row = int(np.argmax(text != expected))
        raise InputError(
            f'{cause}: row {position(row)} is "{expected[row]}" in {owner.name} and "{text[row]}" '
            f"in {matrix.name}. {remedy}, or drop the labels to match rows by position."
        )
