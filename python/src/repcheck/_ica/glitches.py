"""Rows so far out that they alone would make a component, and that belong to no source."""

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices, Mask
from .rows import WhiteRows

_MOST_ROWS, _ROWS_FOR_EACH = 32, 100
# Of the fourth moment in a row's own direction. The peaks of a spiky source share theirs.
_DOMINANT_SHARE = 0.2
# Only the rows of a burst reach this share of its squared distance, in its direction.
_APART = 1 / 9
_SAMPLE_ROWS, _NORMS = 512, 4096
# A row is ordinary up to the first quantile of size, or the second if it is this far beyond its
# source's peak.
_ORDINARY, _BEYOND = (0.999, 0.98), 1.4
# A lone spike is this many times its source's peak.
_LONE = 3
# Over the rows, a generous bound on the squared error of an estimated direction in one dimension.
_FIT_ERROR = 50


def most_glitches(n_rows: int) -> int:
    return min(_MOST_ROWS, n_rows // _ROWS_FOR_EACH)


def dominant_rows(rows: WhiteRows, matrix: Matrix, most: int) -> Indices:
    """Each alone, or as a burst in one column of the `matrix` that `rows` come from."""
    norms = np.concatenate(
        rows.each(lambda block: np.einsum("ij,ij->j", block, block)), dtype=np.float64
    )
    # Nearer rows add less than 1/2 to the kurtosis of their direction or, in many dimensions, no
    # more than others do to theirs.
    far = np.flatnonzero(
        norms > max(rows.width + np.sqrt(rows.count / 2), 2 * np.quantile(norms[:_NORMS], 0.98))
    )
    if not len(far := far[np.argsort(-norms[far], kind="stable")[:most]]):
        return far
    directions = (rows.at(far).T / np.sqrt(norms[far, None])).astype(rows.dtype)

    def sums(block: Floats) -> Floats:
        squares = np.square(directions @ block)
        return np.array(
            [np.vecdot(squares, squares), (squares > _APART * norms[far, None]).sum(axis=1)]
        )

    fourth_powers, as_far = rows.count * rows.mean_of(sums, rows.width + len(far))
    is_dominant = norms[far] ** 2 > _DOMINANT_SHARE * fourth_powers
    if (is_burst := ~is_dominant & (np.rint(as_far) <= most)).any():
        is_burst &= _in_one_column(matrix, far)
    return far[is_dominant | is_burst]


def _in_one_column(matrix: Matrix, rows: Indices) -> Mask:
    """A glitch is, and a source's spike is mixed into many."""
    sample = matrix.block(slice(_SAMPLE_ROWS))
    middle = np.median(sample, axis=0)
    usual = np.quantile(np.abs(sample - middle), 0.9, axis=0)
    sizes = np.sort(np.abs(matrix.block(rows) - middle) / np.where(usual > 0, usual, np.inf))
    return sizes[:, -1] > _LONE * sizes[:, :-1].max(axis=1, initial=0)


def belong_to_no_source(suspects: Floats, rest: WhiteRows) -> Mask:
    """From the sources of those rows, a line for each, and the sources of the rest as fitted alone.

    Independent sources are not extreme together, and a spiky one has more than one spike.
    """
    peaks = np.max(rest.each(lambda block: np.abs(block).max(axis=1)), axis=0)
    ordinary = np.quantile(np.square(rest.sample()).sum(axis=0), _ORDINARY)
    leading, tops = np.abs(suspects).argmax(axis=1), np.abs(suspects).max(axis=1)
    others = np.vecdot(suspects, suspects) - tops**2
    # The fit's own error shows a large value of one source in the others too.
    leak = _FIT_ERROR * tops**2 * rest.width / rest.count
    is_lone = (np.bincount(leading)[leading] == 1) & (tops > _LONE * peaks[leading])
    return is_lone | (others > np.where(tops > _BEYOND * peaks[leading], *ordinary[::-1]) + leak)
