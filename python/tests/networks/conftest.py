import pytest
import torch

from repcheck._inputs.matrix import Matrix


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def cpu_as_device(monkeypatch):
    """CPU tensors take the path of GPU tensors, and may not be read on the host."""
    monkeypatch.setattr("repcheck._runtime.devices.DEVICE_TYPES", {"cpu"})
    monkeypatch.setattr(torch.Tensor, "__array__", None)
    stored = Matrix.stored

    def only_a_sample(matrix, *place):
        piece = stored(matrix, *place)
        assert len(piece) < 30 or not torch.is_tensor(matrix.values)
        return piece

    monkeypatch.setattr(Matrix, "stored", only_a_sample)
