"""A square root R of the cross-products, R'R = X'X, as accurate as the R of a QR decomposition."""

from collections.abc import Callable

import numpy as np

from .._runtime.arrays import Floats

# Cross-products square the condition number. Above this eigenvalue of the correlation matrix
# they still give about eleven digits.
SAFE_EIGENVALUE = 1e-5

# A column whose squares underflow cannot be told from a constant one.
_SMALLEST_SQUARE = 1e-290


def column_norms(gram: Floats) -> Floats:
    """The norm of each column, and 0 for a constant one."""
    squares = gram.diagonal()
    return np.sqrt(np.where(squares > _SMALLEST_SQUARE, squares, 0.0))


def _correlations(gram: Floats) -> tuple[Floats, Floats]:
    """Constant columns count as uncorrelated with the rest."""
    norms = column_norms(gram)
    divisors = np.where(norms > 0, norms, np.inf)
    correlations = gram / divisors / divisors[:, None]
    np.fill_diagonal(correlations, 1.0)
    return correlations, norms


def safe_cholesky(gram: Floats) -> Floats | None:
    """The triangular root, or None where the cross-products have lost too many digits."""
    correlations, norms = _correlations(gram)
    try:
        np.linalg.cholesky(correlations - SAFE_EIGENVALUE * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return None
    return np.linalg.cholesky(correlations).T * norms


def square_root(gram: Floats, gram_after: Callable[[Floats], Floats]) -> Floats:
    """`gram_after(T)` gives the cross-products of X @ T, and is called only when needed.

    Turning the rows onto their principal axes gives the weak directions columns of their own,
    whose cross-products are then exact relative to their own size.
    """
    if (root := safe_cholesky(gram)) is not None:
        return root
    correlations, norms = _correlations(gram)
    axes = np.linalg.eigh(correlations)[1]
    turned, sizes = _correlations(gram_after(axes / np.where(norms > 0, norms, np.inf)[:, None]))
    eigenvalues, eigenvectors = np.linalg.eigh(turned)
    inner = (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))).T * sizes
    return inner @ axes.T * norms
