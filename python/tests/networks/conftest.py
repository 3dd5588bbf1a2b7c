from types import SimpleNamespace

import pytest
import torch

from repcheck._inputs.matrix import Matrix


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def device(monkeypatch):
    """New tensors are on the GPU. With none, CPU tensors take the path of GPU tensors.

    It has `free` bytes, and notes the most rows that were `fetched` to the host at once.
    """
    device, stored = SimpleNamespace(free=2**36, fetched=0), Matrix.stored

    def noted(matrix, *place):
        piece = stored(matrix, *place)
        device.fetched = max(device.fetched, len(piece) * torch.is_tensor(matrix.values))
        return piece

    monkeypatch.setattr(Matrix, "stored", noted)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (device.free, 2**36))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _: 700)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda _: 700)
    if not torch.cuda.is_available():
        monkeypatch.setattr("repcheck._runtime.devices.DEVICE_TYPES", {"cpu"})
        monkeypatch.setattr(torch.Tensor, "__array__", None)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        yield device
