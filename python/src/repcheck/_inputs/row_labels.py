"""Refuse matrices whose row labels show that matching rows by position would pair other samples."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np

from .._runtime.dialect import position
from .._runtime.errors import InputError
from .matrix import Matrix

_Labelled = tuple[Matrix, np.ndarray]


def check_row_labels(matrices: Sequence[Matrix]) -> None:
    """The matrices have the same number of rows."""
    _refuse_other_tokens(matrices)
    distinct: list[_Labelled] = []
    for matrix in (matrix for matrix in matrices if matrix.row_labels is not None):
        labels = np.asarray(matrix.row_labels)
        if labels.dtype.kind == "O":
            labels = np.array([str(label) for label in labels])
        if not any(np.array_equal(labels, seen) for _, seen in distinct):
            distinct.append((matrix, labels))
    if len(distinct) < 2:
        return
    owners = [matrix for matrix, _ in distinct]
    texts = list(zip(owners, comparable([matrix.row_labels for matrix in owners]), strict=True))
    _refuse_reordered(texts)
    # A fresh frame's own numbers say nothing about which samples it holds.
    _refuse_displaced([labelled for labelled in texts if not _counts_rows(labelled[1])])


def sample_labels(matrix: Matrix) -> np.ndarray | None:
    """Its row labels as text, unless they only count the rows."""
    if matrix.row_labels is None:
        return None
    texts = comparable([matrix.row_labels])[0]
    return None if _counts_rows(texts) else texts


def comparable(labels: Sequence[Any]) -> list[np.ndarray]:
    """Each set of labels as text, in which equal values are spelled alike whatever their types."""
    import pandas as pd

    indexes = [own if isinstance(own, pd.Index) else pd.Index(own) for own in labels]
    depths = {index.nlevels for index in indexes}
    if len(depths) == 1 and (depth := depths.pop()) > 1:
        levels = [
            comparable([index.get_level_values(k) for index in indexes]) for k in range(depth)
        ]
        return [
            np.array(list(map(str, zip(*(p.tolist() for p in parts), strict=True))))
            for parts in zip(*levels, strict=True)
        ]
    plain = [pd.Index(list(index)) if index.dtype.kind == "O" else index for index in indexes]
    plain = [pd.to_datetime(index) if index.inferred_type == "date" else index for index in plain]
    kinds = {index.dtype.kind for index in plain}
    # Beside numbers or dates, text may be the same ones as a file holds them.
    readers: list[Any] = [pd.to_numeric] if kinds & set("iuf") else []
    readers += [partial(pd.to_datetime, format="ISO8601")] if "M" in kinds else []
    for read, (place, index) in product(readers, enumerate(plain)):
        with suppress(ValueError, TypeError):
            if index.dtype.kind == "O" and (typed := read(index)).nunique() == index.nunique():
                plain[place] = typed
    zones = [getattr(index, "tz", None) for index in plain if index.dtype.kind == "M"]
    return [_spelled(index, by_instant=all(zones)) for index in plain]


def _spelled(index: Any, by_instant: bool) -> np.ndarray:
    """Times with a zone go by their instant, or by their clock beside times with none."""
    if index.dtype.kind == "M":
        naive = index.tz_convert(None) if by_instant else index.tz_localize(None)
        return np.datetime_as_string(naive.to_numpy(), unit="auto")
    if index.dtype.kind == "f":
        return np.array([str(int(v)) if v.is_integer() else str(v) for v in np.asarray(index)])
    return np.array(list(map(str, index)))


def _refuse_other_tokens(matrices: Sequence[Matrix]) -> None:
    """Two tokenizers may cut the same samples into as many tokens, by chance."""
    tokens = [(matrix, matrix.samples) for matrix in matrices if matrix.samples is not None]
    in_order = [(matrix, own) for matrix, own in tokens if (own[1:] >= own[:-1]).all()]
    for (first, expected), (matrix, own) in pairwise(in_order):
        if (own != expected).any() and np.array_equal(np.unique(own), np.unique(expected)):
            row = int(np.argmax(own != expected))
            raise InputError(
                f"The tokens are out of step: row {row} is of sample {expected[row]} in "
                f"{first.name} and of sample {own[row]} in {matrix.name}. Pool each sample to one "
                "row, or pass numpy.asarray(x) to match rows by position."
            )


def _refuse_reordered(texts: list[_Labelled]) -> None:
    owners: dict[tuple[str, ...], _Labelled] = {}
    for labelled in texts:
        _require_equal(
            owners.setdefault(tuple(np.sort(labelled[1]).tolist()), labelled),
            labelled,
            "The same row labels come in another order",
            "Put them in one order with match_rows()",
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
                "Keep the rows that all have with match_rows()",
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
