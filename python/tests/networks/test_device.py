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


def test_device_and_host_batches_mix(device):
    mats, accumulator = definitions.workload(2, 60, 4), repcheck.Accumulator()
    for start, kind in zip((0, 20, 40), (torch.tensor, np.array, torch.tensor), strict=True):
        accumulator.update([kind(x[start : start + 20]) for x in mats])
    assert_scores(accumulator, mats)


@pytest.mark.filterwarnings("ignore:There are too few rows")
@pytest.mark.parametrize("name", ["linear_cka", "procrustes", "svcca"])
@pytest.mark.parametrize(("rows", "width"), [(900, 30), (70, 600)])
def test_similarity_multiplies_on_the_device_that_has_room(device, name, rows, width):
    tensors = [torch.tensor(x + 100).float() for x in definitions.workload(2, rows, width)]
    expected = getattr(definitions, name)([x.double().numpy() for x in tensors])
    np.testing.assert_allclose(repcheck.similarity(tensors, measure=name).values, expected, 1e-9)
    short, long = sorted((rows, width))
    assert device.products.count((short, long, short)) == (3 if rows > width else 2)
    device.free, device.products = 100, []
    np.testing.assert_allclose(repcheck.similarity(tensors, measure=name).values, expected, 1e-9)
    assert device.products == []


def test_held_layers_are_multiplied_on_the_device(device):
    a, b, x = torch.nn.Linear(5, 3000), torch.nn.Linear(5, 2000), torch.randn(80, 5)
    result = repcheck.compare_models(a, b, x.split(32), interval=0.95)
    expected = definitions.linear_cka([model(x).detach().double().numpy() for model in (a, b)])
    assert result.values[0, 0] == pytest.approx(expected[0, 1])
    assert sorted(device.products) == [(80, 2000, 80), (80, 3000, 80)]


def test_streaming_checks_the_memory_of_the_device(device):
    device.free = 100
    with pytest.raises(repcheck.TooLargeError, match="GiB on cpu"):
        repcheck.Accumulator().update(list(torch.randn(2, 9000, 4)))
