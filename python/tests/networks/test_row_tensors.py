import numpy as np
import pytest
import torch

import definitions
import repcheck


def test_a_list_of_row_tensors_with_gradients_is_a_matrix():
    x, y = np.random.default_rng(0).normal(size=(2, 30, 3))
    rows = list(torch.tensor(x, requires_grad=True))
    np.testing.assert_allclose(repcheck.cca([rows, y]), definitions.cca([x, y]), atol=1e-12)
    with pytest.raises(repcheck.InputError, match="differ in length"):
        repcheck.cca([[rows[0], rows[1][:2]]])


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_tensors_of_eight_bits_are_read(dtype):
    x, y = torch.randn(2, 40, 3).to(dtype)
    expected = definitions.linear_cka([x.double().numpy(), y.double().numpy()])
    np.testing.assert_allclose(repcheck.linear_cka([x, y]), expected, atol=1e-12)
    np.testing.assert_allclose(repcheck.linear_cka(repcheck.Accumulator().update([x, y])), expected)
