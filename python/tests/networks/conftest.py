from types import SimpleNamespace

import pytest
import torch

from repcheck._inputs.matrix import Matrix


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def device(monkeypatch):
    """CPU tensors take the path of GPU tensors. It has `free` bytes, and notes its `products`."""
    device, matmul = SimpleNamespace(free=2**33, products=[]), torch.matmul

    def noted(left, right, **options):
        device.products.append((*left.shape, right.shape[-1]))
        return matmul(left, right, **options)

    monkeypatch.setattr("repcheck._runtime.devices.DEVICE_TYPES", {"cpu"})
    monkeypatch.setattr(torch, "matmul", noted)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (device.free, 2**34))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _: 700)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda _: 700)
    return device


@pytest.fixture
def cpu_as_device(device, monkeypatch):
    """Nor may they be read on the host."""
    monkeypatch.setattr(torch.Tensor, "__array__", None)
    stored = Matrix.stored

    def only_a_sample(matrix, *place):
        piece = stored(matrix, *place)
        assert len(piece) < 30 or not torch.is_tensor(matrix.values)
        return piece

    monkeypatch.setattr(Matrix, "stored", only_a_sample)
