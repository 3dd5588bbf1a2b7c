"""Models that run in 16 bits, compiled, or with offloaded weights."""

import pickle

import accelerate
import numpy as np
import pytest
import torch
import transformers
from torch import nn

import repcheck
from repcheck import InputError, capture, compare_models

HALVES = [torch.bfloat16, torch.float16]


class Widened(nn.Linear):
    def forward(self, x):
        return super().forward(x).float()


def bert():
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(vocab_size=50, num_hidden_layers=2, **sizes)
    return transformers.BertModel(config).eval()


def tokens():
    mask = torch.arange(9) < torch.tensor([9, 2, 5, 7])[:, None]
    return {"input_ids": torch.randint(1, 50, (4, 9)) * mask, "attention_mask": mask}


def assert_same(actual, expected, atol=1e-6):
    assert list(actual) == list(expected)
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=atol, err_msg=name)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("shape", [(600, 4), (9000, 4), (600, 3, 4)])
@pytest.mark.parametrize("kind", [nn.Linear, Widened])
def test_rounding_is_no_dimension(dtype, shape, kind, tmp_path):
    """Both layers span the four inputs, so their CCA is 1."""
    a, b, batches = kind(4, 64).to(dtype), kind(4, 64).to(dtype), torch.randn(shape).split(300)
    result = compare_models(a, b, batches, measure="cca")
    assert result.kept_rank.tolist() == [4, 4]
    layers = capture({"a": a, "b": b}, batches)
    sources = [
        layers,
        pickle.loads(pickle.dumps(layers)),
        repcheck.Accumulator().update({name: rows[:200] for name, rows in layers.items()}),
        capture({"a": a, "b": b}, batches, folder=tmp_path),
        [np.load(tmp_path / name / "output.npy", mmap_mode="r") for name in "ab"],
        [np.load(tmp_path / name / "output.npy") for name in "ab"],
        [np.concatenate([rows[100:], np.zeros((1, 64))])[:-1] for rows in layers.values()],
    ]
    scores = [result.values[0, 0], *(repcheck.cca(source)[0, 1] for source in sources)]
    np.testing.assert_allclose(scores, 1, atol=1e-4)


@pytest.mark.parametrize("dtype", HALVES)
def test_the_values_of_a_16_bit_layer_are_the_models(dtype):
    x = (torch.randn(50, 8) * 10.0 ** torch.arange(-4, 4)).to(dtype)
    rows = capture(nn.ReLU(), [x])["output"]
    np.testing.assert_allclose(rows, x.relu().float(), rtol=2e-6)
    assert repcheck.similarity([x.float().numpy()] * 2, measure="cca").kept_rank.tolist() == [8, 8]


@pytest.mark.parametrize("pool", ["mean", "positions"])
def test_layers_that_are_opened_again_keep_their_marks(pool, tmp_path):
    models = {name: nn.Linear(4, 64).bfloat16() for name in "ab"}
    capture(models, torch.randn(300, 2, 4).split(100), pool=pool, folder=tmp_path)
    changes = [
        (lambda m: m, 300),
        (lambda m: m[:240], 120),
        (lambda m: m[np.arange(40, 280)][:, :50], 120),
        (lambda m: m.copy(), 300),
        (lambda m: pickle.loads(pickle.dumps(m)), 300),
        (np.asarray, None),
    ]
    for change, n_samples in changes:
        mats = [change(layer) for layer in repcheck.load_layers(tmp_path).values()]
        result = repcheck.similarity(mats, measure="cca")
        assert result.values[0, 1] == pytest.approx(1, abs=1e-4)
        if pool == "positions" and n_samples:
            assert f"in {n_samples} clusters" in result.heading()


@pytest.mark.parametrize("rows", [600, 9000])
def test_precision_is_kept_on_a_device(device, rows):
    a, b, x = nn.Linear(4, 64).bfloat16(), nn.Linear(4, 64).half(), torch.randn(rows, 4)
    assert compare_models(a, b, x.split(300), measure="cca").kept_rank.tolist() == [4, 4]


@pytest.mark.parametrize("dtype", HALVES)
def test_under_autocast_only_what_was_rounded_is_coarse(dtype):
    model, x = nn.Sequential(nn.Identity(), Widened(4, 64)), torch.randn(600, 4)
    x[:, 3] = x[:, 2] + 1e-4 * x[:, 3]
    with torch.autocast("cpu", dtype):
        result = compare_models(model, model, [x], ["0", "1"], measure="cca")
    assert result.kept_rank.tolist() == [4, 3, 4, 3]


def test_autocast_is_not_taken_for_an_ignored_mask():
    model, batch = bert(), tokens()
    for weight in model.parameters():  # large enough for the layers to matter
        weight.data.normal_(0, 0.5)
    expected = capture(model, [batch])
    with torch.autocast("cpu", torch.bfloat16):
        assert_same(capture(model, [batch]), expected, atol=0.1)
        model.forward = lambda input_ids, attention_mask: type(model).forward(model, input_ids)
        with pytest.raises(InputError, match="does not apply the mask"):
            capture(model, [batch])


@pytest.mark.parametrize("how", ["in place", "one block", "forward", "wrapped"])
def test_a_model_that_was_compiled_and_has_run(how):
    torch.compiler.reset()
    model = nn.Sequential(nn.Sequential(nn.Linear(3, 4), nn.Tanh()), nn.Linear(4, 2)).eval()
    x, runs = torch.randn(5, 3), []
    expected = capture(model, [x], ["0.1", "1"])

    def backend(graph, _):
        return lambda *inputs: runs.append(1) or graph(*inputs)

    if how == "wrapped":
        model = torch.compile(model, backend=backend)
    else:
        # The compiler passes over torch.nn's own classes unless a function of ours calls them.
        part = model[0] if how == "one block" else model
        part.forward = lambda x: part[1](part[0](x))
        if how == "forward":
            part.forward = torch.compile(part.forward, backend=backend)
        else:
            part.compile(backend=backend)
    with torch.no_grad():
        model(x)
        assert_same(capture(model, [x], ["0.1", "1"]), expected)
        model(x)
    assert len(runs) == 2


@pytest.mark.parametrize("how", ["cpu", "disk", "device map"])
def test_offloaded_weights(how, tmp_path):
    model, batch = bert(), tokens()
    expected = capture(model, [batch])
    if how == "cpu":
        accelerate.cpu_offload(model, torch.device("cpu"))
    elif how == "disk":
        accelerate.disk_offload(model, tmp_path, torch.device("cpu"))
    else:
        places = {"embeddings": "disk", "encoder": "cpu", "pooler": "disk"}
        accelerate.dispatch_model(model, places, offload_dir=tmp_path)
    compared = compare_models(model, model, [batch], "encoder.layer.*")
    np.testing.assert_allclose(compared.values.diagonal(), 1)
    assert_same(capture(model, [batch]), expected)
    assert next(model.parameters()).is_meta
