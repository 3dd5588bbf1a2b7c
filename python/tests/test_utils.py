"""Lists of pairs and dense arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from repcheck import InputError, utils

seeds = st.integers(0, 2**32 - 1)


@given(seed=seeds, symmetric=st.booleans())
def test_sparse_and_dense_undo_each_other(seed, symmetric):
    dense = np.random.default_rng(seed).choice([np.nan, 0, 0.5, -2], (4, 4))
    dense = dense + dense.T if symmetric else dense
    pairs, values = utils.dense_to_sparse(dense, symmetric)
    assert len(pairs) == np.count_nonzero((np.triu if symmetric else np.array)(~np.isnan(dense)))
    assert_array_equal(utils.sparse_to_dense(pairs, values, (4, 4), symmetric=symmetric), dense)


def test_sparse_and_dense_refuse_to_lose_values():
    with pytest.raises(InputError, match="not symmetric"):
        utils.dense_to_sparse([[1, 2], [3, 4]], symmetric=True)
    with pytest.raises(InputError, match="outside shape"):
        utils.sparse_to_dense([[0, -1]], [1.0], (2, 2))
