"""What the plots of both languages share: what can be drawn, and where on a map."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._moments.projecting import signs_of_largest
from .._runtime.arrays import Floats, Indices
from .._runtime.errors import InputError
from .claims import matrix_codes


def check_plot(kind: str, one_set: bool, shape: Sequence[int], has_marks: bool) -> None:
    if has_marks and kind != "map":
        raise InputError('groups and paths are for the kind "map".')
    if kind == "curve" and (one_set or (shape[0] != shape[1] and min(shape) > 1)):
        raise InputError(
            "A curve needs several matrices against one, or two sets of as many, of which it shows "
            "the first with the first, and so on."
        )


def map_marks(
    names: Sequence[str], groups: Any, paths: Any
) -> tuple[Indices, list[str], list[Indices]]:
    """Each matrix's group, the groups' names if there are any, and the matrices on each path."""
    codes, distinct = np.zeros(len(names), np.intp), list[Any]()
    if groups is not None:
        codes, distinct = matrix_codes(groups, names, "groups")
    is_flag = isinstance(paths, bool | np.bool_)
    lines = codes if is_flag else matrix_codes(paths, names, "paths")[0]
    count = 0 if is_flag and not paths else lines.max() + 1
    return (
        codes,
        [f"{g:g}" if isinstance(g, float) and float(f"{g:g}") == g else str(g) for g in distinct],
        [np.flatnonzero(lines == line) for line in range(count)],
    )


def curve_points(rows: Sequence[str], columns: Sequence[str]) -> tuple[Indices, list[str], str]:
    """Their cells, counted along the rows, their labels, and the title of that axis."""
    if len(rows) == len(columns):
        labels = [a if a == b else f"{a} / {b}" for a, b in zip(rows, columns, strict=True)]
        return np.arange(len(rows)) * (len(rows) + 1), labels, ""
    (target,), many = sorted([rows, columns], key=len)
    return np.arange(len(many)), list(many), f"against {target}"


def map_coordinates(
    values: Floats, symmetric: bool, are_distances: bool = False
) -> tuple[Floats, Floats]:
    """Classical scaling of distances or of sqrt(2 - 2 s), and each axis's share of their squares.

    An unbounded measure is first normalised by its diagonal. A matrix with no score gets NaN.
    """
    if not symmetric:
        raise InputError(
            "A map needs one score for every pair, within each set too. Put both sets in mats, "
            "without other, and use a symmetric measure."
        )
    scored = ~np.isnan(values.diagonal()) if are_distances else values.diagonal() > 0
    if scored.sum() < 2:
        raise InputError("A map needs at least two matrices with scores.")
    known = values[np.ix_(scored, scored)]
    sizes = np.sqrt(np.abs(known.diagonal()))
    centred = -(known**2) / 2 if are_distances else known / sizes / sizes[:, None]
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    eigenvalues, axes = np.linalg.eigh(centred)
    eigenvalues = np.where(
        eigenvalues > 1e-10 * (eigenvalues[-1] if are_distances else 1), eigenvalues, 0
    )[::-1]
    leading = axes[:, ::-1][:, :2]
    signs = signs_of_largest(leading)
    coordinates = np.full((len(values), 2), np.nan)
    coordinates[scored] = leading * signs * np.sqrt(eigenvalues[:2])
    return coordinates, eigenvalues[:2] / (eigenvalues.sum() or 1)
