import threading
import weakref
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, RandomSampler, TensorDataset

from repcheck import InputError, capture, compare_models, load_layers


def network(seed):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(3, 4), nn.Tanh())


class Counted:
    """Its batches are `make(reading)`."""

    def __init__(self, make):
        self.make, self.readings = make, 0

    def __iter__(self):
        self.readings += 1
        return iter(self.make(self.readings))


def test_models_at_hand_share_one_reading_and_have_their_own_options():
    a, b, x = network(0), network(1), torch.randn(20, 5, 3)
    options = {"layers": {"a": "1"}, "pool": {7: "first"}, "prepare": {7: torch.abs}}
    layers = capture({"a": a, 7: b}, iter(x.split(8)), skip_first={7: 2}, **options)
    assert list(layers) == ["a/1", "7/0", "7/1"]
    np.testing.assert_allclose(layers["a/1"], a(x).mean(dim=1).detach(), atol=1e-6)
    np.testing.assert_allclose(layers["7/1"], b(x.abs())[:, 2].detach(), atol=1e-6)


def test_checkpoints_are_in_memory_one_at_a_time():
    x, loaded = torch.randn(20, 3), []

    def load():
        assert not any(earlier() for earlier in loaded)
        model = network(len(loaded))
        model.itself = [model]
        loaded.append(weakref.ref(model))
        return model

    batches = Counted(lambda _: DataLoader(TensorDataset(x, x[:, 0].bfloat16()), batch_size=8))
    layers = capture({"0": load, "9": network(9), "1": load, "2": load}, batches, "1")
    assert (list(layers), batches.readings) == (["0/1", "9/1", "1/1", "2/1"], 4)
    for label, matrix in layers.items():
        np.testing.assert_allclose(matrix, network(int(label[0]))(x).detach(), atol=1e-6)


def test_batches_that_change_between_readings_are_refused(tmp_path):
    x, loaders = torch.randn(12, 3), {"a": lambda: network(0), "b": lambda: network(1)}
    sources = [
        ("shuffle=False", DataLoader(x, 4, sampler=RandomSampler(x, replacement=True))),
        ("read only once", iter([x])),
        ("Batch 0 is not", Counted(lambda n: x.roll(n, 0).split(4))),
        ("Batch 2 is not", Counted(lambda n: [x, x, x + n])),
        ("Batch 1 is not", Counted(lambda n: [x] * n)),
        ("Batch 1 is not", Counted(lambda n: [x] * (3 - n))),
    ]
    for message, batches in sources:
        with pytest.raises(InputError, match=message):
            capture(loaders, batches, folder=tmp_path)
        assert not list(tmp_path.rglob("*.npy"))


def test_equal_batches_of_any_kind_count_as_the_same():
    @dataclass
    class Batch:
        x: torch.Tensor
        names: list

    x = torch.randn(6, 3)
    batches = Counted(lambda n: [Batch(x.repeat(n, 1)[:6], ["ab", "a" + "b" * (n > 0)])])
    layers = capture(dict.fromkeys("ab", lambda: network(0)), batches, prepare=lambda own: own.x)
    np.testing.assert_array_equal(layers["a/1"], layers["b/1"])


def test_names_stay_text_in_a_folder(tmp_path):
    models, x = {"..": network(0), "org/model": network(1)}, torch.randn(6, 3)
    layers = capture(models, [x], "1", folder=tmp_path / "layers")
    files = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.npy"))
    assert files == ["layers/%2E./1.npy", "layers/org%2Fmodel/1.npy"]
    np.testing.assert_array_equal(np.load(tmp_path / files[1]), layers["org/model/1"])


def test_items_that_cannot_be_pickled():
    x, loaders = torch.randn(6, 3), dict.fromkeys("ab", lambda: network(0))
    layers = capture(loaders, [(x, threading.Lock(), (n for n in "ab"))], "1")
    np.testing.assert_allclose(layers["b/1"], network(0)(x).detach())
    with pytest.raises(InputError, match="Batch 0 is not"):
        capture(loaders, Counted(lambda n: [(x + n, threading.Lock())]))
    circle = []
    circle.append(circle)
    with pytest.raises(InputError, match="refers to itself"):
        capture(loaders, [(x, circle)])


def test_a_folder_opens_as_it_was_captured(tmp_path):
    names = ["z", "模" * 31, "模" * 32, "", "..", "a/b", "x" * 300, "a.npy"]
    models = {name: nn.Sequential(*(nn.Linear(3, 3) for _ in range(11))) for name in names}
    x = torch.randn(6, 3)
    layers = capture(models | {"z": lambda: models["z"]}, [x], folder=tmp_path)
    np.save(tmp_path / "labels.npy", np.arange(6))
    opened = load_layers(tmp_path)
    assert list(opened) == list(layers) == [f"{name}/{n}" for name in names for n in range(11)]
    for name, model in models.items():
        np.testing.assert_allclose(opened[f"{name}/10"], model(x).detach())
    assert list(load_layers(tmp_path / "z")) == list(map(str, range(11)))
    with pytest.raises(InputError, match="holds no captured layers"):
        load_layers(tmp_path / "none")


def test_an_error_in_scoring_leaves_no_files(tmp_path):
    given = network(0), network(1), [torch.randn(20, 3)], "1"
    with pytest.raises(InputError, match="groups has 2"):
        compare_models(*given, folder=tmp_path, groups=[0, 1])
    compare_models(*given, folder=tmp_path)
    with pytest.raises(InputError, match="exists already"):
        compare_models(*given, folder=tmp_path)
    assert list(load_layers(tmp_path)) == ["model_a/1", "model_b/1"]


def test_refusals():
    model, slashed = network(0), nn.Sequential()
    slashed.add_module("b/0", nn.Tanh())
    refusals = {
        "dict of models is empty": ({}, {}),
        'Model "a" must be .* or a function': ({"a": "model.pt"}, {}),
        'model "a" must be a torch.nn.Module, not a OrderedDict': ({"a": model.state_dict}, {}),
        'Two models are named "1"': ({1: model, "1": model}, {}),
        'Two layers are named "a/b/0"': ({"a": slashed, "a/b": model}, {}),
        'pool has an entry for "b"': ({"a": model}, {"pool": {"b": "first"}}),
        "pool cannot be": ({"a": pytest.fail}, {"pool": "max"}),
    }
    for message, (models, options) in refusals.items():
        with pytest.raises(InputError, match=message):
            capture(models, [torch.randn(5, 3)], **options)
