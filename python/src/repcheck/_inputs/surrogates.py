"""Series that are like a given one, and unrelated to it."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .._runtime.arrays import Floats
from .dependence import Dependence
from .series import cosine_terms


def with_random_signs(terms: Floats, rng: np.random.Generator) -> Floats:
    """The series of these `cosine_terms`, with its mean, covariances and spectrum.

    A circular shift would break a walk where its ends meet, and understate its chance level.
    """
    from scipy import fft

    signs = rng.choice([-1.0, 1.0], (len(terms), 1))
    signs[0] = 1
    return fft.idct(terms * signs, axis=0, norm="ortho", overwrite_x=True)


def surrogates(rows: Floats, dependence: Dependence, rng: np.random.Generator) -> Iterator[Floats]:
    """Each group is a series of its own. What conditions explain stays where it is."""
    kept, runs, conditions = rows[:1], dependence.runs, dependence.conditions
    if conditions is not None:
        kept = np.zeros((conditions.max() + 1, rows.shape[1]))
        np.add.at(kept, conditions, rows)
        kept = (kept / np.bincount(conditions)[:, None])[conditions]
    rest, edges = rows - kept, [*np.unique(runs.start), len(rows)]
    parts = [(own := runs.rows[a:b], cosine_terms(rest[own])) for a, b in pairwise(edges)]
    while True:
        out = np.empty_like(rest)
        for own, terms in parts:
            out[own] = with_random_signs(terms, rng)
        yield out + kept
