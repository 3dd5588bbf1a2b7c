"""Places for representations on a page, so that similar ones stand close."""

import numpy as np

from .._runtime.arrays import Floats
from .._runtime.errors import InputError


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
    signs = np.sign(leading[np.abs(leading).argmax(axis=0), [0, 1]])
    coordinates = np.full((len(values), 2), np.nan)
    coordinates[scored] = leading * signs * np.sqrt(eigenvalues[:2])
    return coordinates, eigenvalues[:2] / (eigenvalues.sum() or 1)
