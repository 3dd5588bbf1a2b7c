"""Tests on a result's scores: do two differ, and are matrices with one label more alike?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from .._inputs.labels import label_codes
from .._inputs.lookup import is_position, place_of
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.dialect import listing, literal, spell
from .._runtime.errors import InputError
from .intervals import jackknife_interval, p_value_of_zero

Labels = tuple[Sequence[str], Sequence[str]]
_LABELLINGS, _HELD_VALUES = 9999, 2**22


def difference(
    values: Floats,
    left_out: Floats | None,
    beyond: Floats | None,
    level: float | None,
    labels: Labels,
    cells: Sequence[Any],
) -> dict[str, float]:
    """The first of two `cells` less the second, from the folds that both were scored on."""
    if left_out is None or level is None:
        raise InputError(
            "A difference is tested on the folds of the intervals, and this result keeps none. "
            "Compute it with interval=0.95."
        )
    first, second = (_cell(cell, labels) for cell in cells)
    for row, column in first, second:
        if np.isnan(values[row, column]):
            names = literal(labels[0][row]), literal(labels[1][column])
            raise InputError(f"This result has no score of {names[0]} with {names[1]}.")
    gap, gaps = values[first] - values[second], left_out[:, *first] - left_out[:, *second]
    beyond = None if beyond is None else beyond[:, *first] - beyond[:, *second]
    lower, upper = jackknife_interval(gap, gaps, level, beyond)
    # Single precision can tell a matrix from its rescaled copy.
    p_value = p_value_of_zero(
        gap, gaps, beyond, 2e-7 * max(abs(values[first]), abs(values[second]))
    )
    found = {"difference": gap, "lower": lower, "upper": upper, "p_value": p_value}
    return {name: float(value) for name, value in found.items()}


def _cell(cell: Any, labels: Labels) -> tuple[int, int]:
    if isinstance(cell, str) or not hasattr(cell, "__len__") or len(cell) != 2:
        example = spell(python='("a", "b")', r='c("a", "b")')
        raise InputError(
            f"A cell is a row and a column, by label or by position, such as {example}."
        )
    row, column = cell
    return _place(row, labels[0], "row"), _place(column, labels[1], "column")


def _place(key: Any, labels: Sequence[str], side: str) -> int:
    """A number is a label where the matrices were named by numbers, and else a position."""
    if not is_position(key):
        key = str(key) if str(key) in labels else key
    elif all(label.replace(".", "", 1).isdecimal() for label in labels):
        key = next((label for label in labels if float(label) == key), str(key))
    return place_of(key, labels, side)


def matrix_codes(labels: Any, names: Sequence[str], argument: str) -> tuple[Indices, list[Any]]:
    """From one label for each matrix: in their order, or by their names."""
    if getattr(labels, "ndim", 0) == 1 and hasattr(labels, "items"):  # a pandas Series
        is_named = any(isinstance(key, str) for key in labels.index)
        labels = dict(labels.items()) if is_named else labels
    if isinstance(labels, Mapping):
        by_name = {str(name): label for name, label in labels.items()}
        if missing := [literal(name) for name in names if name not in by_name]:
            raise InputError(f"{argument} has names, but no entry for {listing(missing)}.")
        labels = [by_name[name] for name in names]
    codes, distinct = label_codes(labels, argument, "matrix")
    if len(codes) != len(names):
        raise InputError(
            f"{argument} has {len(codes)} labels for {len(names)} matrices. Give one for each."
        )
    return codes, distinct


def require_one_set(one_set: bool) -> None:
    if not one_set:
        raise InputError(
            "Comparing groups needs the scores of all pairs. Put them in mats, without other."
        )


def compare_groups(
    values: Floats, codes: Indices, lower_is_alike: bool, rng: np.random.Generator
) -> dict[str, float]:
    """Of one set's square of scores. A matrix that has none is left out."""
    others = ~np.eye(len(values), dtype=bool)
    scored = (~np.isnan(values) & others).any(axis=1)
    values, codes = np.where(others, values, 0)[np.ix_(scored, scored)], codes[scored]
    if np.isnan(values).any():
        raise InputError("Some pairs have no score. Leave their matrices out.")
    sizes, count = np.bincount(codes), len(codes)
    n_within = int(sizes @ (sizes - 1))
    if not 0 < n_within < count * (count - 1):
        raise InputError(
            "labels must have at least two different values, and give one of them to two matrices."
        )

    def within(labellings: Indices) -> Floats:
        return np.tensordot(labellings[:, :, None] == labellings[:, None], values, 2) / n_within

    if math.factorial(count) // math.prod(map(math.factorial, sizes)) <= _LABELLINGS:
        labellings = np.array(list(_all_labellings(np.full(count, -1), sizes.tolist())))
    else:
        labellings = np.vstack([codes, rng.permuted(np.tile(codes, (_LABELLINGS, 1)), axis=1)])
    parts = slices(len(labellings), max(1, _HELD_VALUES // count**2))
    # The sum of all scores is fixed, so the mean within decides.
    real, nulls = within(codes[None])[0], np.concatenate([within(labellings[p]) for p in parts])
    leads = (nulls - real) * (-1 if lower_is_alike else 1)
    return {
        "within": float(real),
        "between": float(values.sum() - real * n_within) / (count * (count - 1) - n_within),
        "p_value": float(np.mean(leads >= -1e-12 * np.abs(values).max())),
    }


def _all_labellings(begun: Indices, sizes: list[int]) -> Iterator[Indices]:
    """Every way to give labels of these sizes to the places that hold -1."""
    if not sizes:
        yield begun
        return
    for chosen in combinations(np.flatnonzero(begun < 0), sizes[0]):
        labelling = begun.copy()
        labelling[list(chosen)] = len(sizes)
        yield from _all_labellings(labelling, sizes[1:])
