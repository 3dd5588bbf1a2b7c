import numpy as np
import pytest
import torch

from repcheck import CertaintyMap


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_network_is_given_tensors_of_its_own_dtype(dtype):
    layer = torch.nn.Linear(2, 2, bias=False, dtype=dtype)
    layer.weight.data = torch.tensor([[0, 0], [1, 0]], dtype=dtype)
    rows = torch.linspace(-2, 2, 200, dtype=dtype).reshape(100, 2).requires_grad_()
    network = torch.nn.Sequential(layer, torch.nn.Softmax(dim=1))
    view = CertaintyMap(network, n_samples=5000).fit(rows).view(0)
    np.testing.assert_allclose(view.certainty[:, 1], 1 / (1 + np.exp(-view.centers[0])), atol=0.01)
