"""The path of GPU tensors, taken by CPU tensors."""

import pickle

import numpy as np
import pytest
import torch

import definitions
import repcheck
from streaming_measures import accumulated, assert_scores


@pytest.mark.parametrize(("rows", "batch_rows"), [(50, 1), (50, 7), (20_000, 3000), (9001, 9000)])
def test_scores_are_those_of_the_host(cpu_as_device, rows, batch_rows):
    mats = [x + 1e6 for x in definitions.workload(2, rows, 5)]
    tensors = [torch.tensor(x, requires_grad=True) for x in mats]
    accumulator = accumulated(tensors, batch_rows)
    assert_scores(accumulator, mats, oracle=definitions if rows < 100 else repcheck)
    assert b"torch" not in pickle.dumps(accumulator)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_dependent_columns_in_low_precision(cpu_as_device, monkeypatch, dtype):
    x, y = torch.randn(2, 200, 4).to(dtype)
    tensors = [torch.cat([x, x[:, :1], x[:, :1] + x[:, 1:2], 0 * x + 0.1], dim=1), y]
    with torch.inference_mode():
        accumulator = accumulated([t[:100] for t in tensors], 30)
    streamed = repcheck.cca(accumulator.update([t[100:] for t in tensors]))
    monkeypatch.undo()
    np.testing.assert_allclose(streamed, repcheck.cca(tensors), atol=1e-9)


def test_a_bad_batch_is_explained_and_changes_nothing(cpu_as_device):
    x, y = torch.randn(2, 30, 4).double()
    accumulator, holed = repcheck.Accumulator().update([x, y]), y.clone()
    holed[3, 1] = torch.nan
    with pytest.raises(repcheck.InputError, match="matrix 1, row 3, column 1 is missing"):
        accumulator.update([x, holed])
    assert_scores(accumulator, [x.numpy(), y.numpy()])


def test_device_and_host_batches_mix(monkeypatch):
    monkeypatch.setattr("repcheck._runtime.devices.DEVICE_TYPES", {"cpu"})
    mats, accumulator = definitions.workload(2, 60, 4), repcheck.Accumulator()
    for start, kind in zip((0, 20, 40), (torch.tensor, np.array, torch.tensor), strict=True):
        accumulator.update([kind(x[start : start + 20]) for x in mats])
    assert_scores(accumulator, mats)
