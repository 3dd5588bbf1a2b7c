"""similarity(x, y), with no lists."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import repcheck

X, Y = np.random.default_rng(0).normal(size=(2, 40, 1)).cumsum(axis=0)
SQUARED_CORRELATION = np.corrcoef(X.T, Y.T)[0, 1] ** 2


@pytest.mark.parametrize(
    "wrap", [np.asarray, np.ravel, pd.DataFrame, lambda m: pd.Series(m[:, 0]), sparse.csr_array]
)
def test_two_bare_matrices_are_compared_with_each_other(wrap):
    result = repcheck.similarity(wrap(X), wrap(Y), measure="cca")
    assert (result.row_labels, result.column_labels) == (["x"], ["y"])
    assert result.values.item() == pytest.approx(SQUARED_CORRELATION)


def test_a_bare_matrix_goes_with_a_list():
    result = repcheck.similarity({"a": X, "b": Y}, Y, measure="cca")
    assert result.values[:, 0] == pytest.approx([SQUARED_CORRELATION, 1])


def test_a_stack_of_matrices_stays_ambiguous():
    with pytest.raises(repcheck.InputTypeError, match="ambiguous"):
        repcheck.similarity(np.stack([X, Y]), Y)
