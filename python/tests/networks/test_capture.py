import re

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from repcheck import InputError, RepcheckWarning, capture


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 5, 3)
        self.norm = nn.BatchNorm2d(5)
        self.relu = nn.ReLU(inplace=True)
        self.drop = nn.Dropout()
        self.fc = nn.Linear(5, 2)
        self.unused = nn.Linear(2, 2)

    def forward(self, x):
        return self.fc(self.drop(self.relu(self.norm(self.conv(x)))).mean(dim=(2, 3)))


class Calls(nn.Module):
    """Runs `function(self, x)`, with the named modules as its layers."""

    def __init__(self, function, **modules):
        super().__init__()
        self.function = function
        for name, module in modules.items():
            self.add_module(name, module)

    def forward(self, x):
        return self.function(self, x)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected.detach(), atol=1e-5, strict=True)


def state_of(model):
    hooks = [len(module._forward_hooks) for module in model.modules()]
    tensors = [tensor.tolist() for tensor in model.state_dict().values()]
    return hooks, [module.training for module in model.modules()], tensors


@pytest.fixture
def images():
    return torch.randn(23, 3, 7, 7)  # so the output of conv is 5 x 5 x 5


@pytest.mark.parametrize(
    ("pool", "by_hand"),
    [
        ("mean", lambda x: x.mean(dim=(2, 3))),
        ("First", lambda x: x[:, :, 0, 0]),
        ("last", lambda x: x[:, :, -1, -1]),
        ("flatten", lambda x: x.flatten(1)),
        ("positions", lambda x: x.permute(0, 2, 3, 1).reshape(-1, 5)),
    ],
)
def test_pooling_of_images_before_an_in_place_relu(images, pool, by_hand):
    model = Net().eval()
    loader = DataLoader(TensorDataset(images, torch.arange(23)), batch_size=11)
    layers = capture(model, loader, ["norm", "fc"], pool)
    assert_close(layers["norm"], by_hand(model.norm(model.conv(images))))
    assert_close(layers["fc"], model(images))


@pytest.mark.parametrize("pool", ["mean", "first", "last", "flatten", "positions"])
@pytest.mark.parametrize("shape", [(9, 4), (9, 1, 4)])
def test_outputs_and_inputs_are_safe_from_in_place_changes(pool, shape):
    model = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(4, 3), nn.ReLU(inplace=True))
    x = torch.randn(shape)
    original = x.clone()
    assert_close(capture(model, [x], "1", pool)["1"], model[1](original.relu()).flatten(1))
    assert torch.equal(x, original)


@pytest.mark.parametrize("length", [4, 9])
def test_channels_first_and_tokens_first_are_told_apart(length):
    signal = torch.randn(6, 4, length)
    convolution = nn.Sequential(nn.Conv1d(4, 4, 1), nn.ReLU())
    assert_close(capture(convolution, [signal])["1"], convolution(signal).mean(dim=2))
    tokens, linear = signal.transpose(1, 2), nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    assert_close(capture(linear, [tokens])["1"], linear(tokens).mean(dim=1))
    assert_close(capture(linear, [tokens], feature_axis=1)["1"], linear(tokens).mean(dim=2))


@pytest.mark.parametrize("batch_first", [True, False])
def test_a_recurrent_layer_gives_the_first_of_its_tuple(batch_first):
    def run(self, x):
        return self.rnn(x)[0] if batch_first else self.rnn(x.transpose(0, 1))[0].transpose(0, 1)

    model, x = Calls(run, rnn=nn.LSTM(3, 4, batch_first=batch_first)), torch.randn(12, 6, 3)
    assert_close(capture(model, x.split(6))["rnn"], model(x).mean(dim=1))


def test_a_dict_output_gives_its_first_tensor_that_is_no_loss():
    inner = Calls(lambda _, x: {"loss": x.sum(), "nothing": None, "hidden": (2 * x, x)})
    x = torch.randn(5, 3)
    assert_close(capture(nn.Sequential(inner), [x])["0"], 2 * x)


def test_the_default_layers_are_those_that_run(images):
    assert list(capture(Net(), [images])) == ["conv", "norm", "relu", "fc"]
    assert list(capture(Net(), [images], pool="positions")) == ["conv", "norm", "relu"]
    assert list(capture(nn.Linear(7, 2), [images])) == ["output"]
    assert list(capture(nn.DataParallel(Net()), [images], "fc")) == ["fc"]


def test_patterns(images):
    model = nn.ModuleDict({"net": Net()})
    model.forward = lambda x: model["net"](x)
    names = {
        "*.conv": ["net.conv"],
        "n*": ["net"],
        ("net.fc", "net.[cf]*"): ["net.fc", "net.conv"],
        re.compile(r"net(\.fc)?"): ["net", "net.fc"],
    }
    for layers, expected in names.items():
        assert list(capture(model, [images], layers)) == expected


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ("fc.weight", 'weight of the layer "fc"'),
        (["conv", "cnov"], 'closest names are "conv"'),
        ("block.*", 'default layers are "conv", "norm"'),
        ([0], "not by a int"),
        ([], "No layers"),
    ],
)
def test_a_wrong_name_fails_before_any_batch_is_read(layers, message):
    batches = iter([None])
    with pytest.raises(InputError, match=message):
        capture(Net(), batches, layers)
    assert list(batches) == [None]


def test_a_module_that_runs_twice_gives_two_matrices():
    model, x = Calls(lambda s, x: s.step(s.step(x)), step=nn.Linear(3, 3)), torch.randn(7, 3)
    layers = capture(model, x.split(4), "step")
    assert list(layers) == ["step#1", "step#2"]
    assert_close(layers["step#1"], model.step(x))
    assert_close(layers["step#2"], model(x))
    model.function = lambda s, x: [s.step(x) for _ in x]
    with pytest.raises(InputError, match='How often layer "step"'):
        capture(model, x.split(4))


def test_refusals(images):
    folded = Calls(lambda s, x: s.rows(x.reshape(-1, 7)), rows=nn.Linear(7, 2))
    refusals = {
        'never ran layer "unused"': (Net(), [images], "unused"),
        '23 samples, but layer "rows" of the model gave 483': (folded, [images], "rows"),
        "No default layer": (folded, [images]),
        "single Tensor": (Net(), images),
        "gave no samples": (Net(), iter([])),
        "through the tokenizer": (Net(), [["a sentence"]]),
        "bring all samples to one size": (Net(), [images, images[..., 1:]], "conv", "flatten"),
        "pool cannot be": (Net(), [images], None, "max"),
        "must be a torch.nn.Module": (len, [images]),
    }
    for message, arguments in refusals.items():
        with pytest.raises(InputError, match=message):
            capture(*arguments)


def test_the_model_is_left_as_it_was_after_an_error_too(images):
    model, gradients = Net(), []
    model.fc.eval()
    model.conv.register_forward_hook(lambda *_: gradients.append(torch.is_grad_enabled()))
    before = state_of(model)
    first, again = capture(model, [images]), capture(model, [images])
    np.testing.assert_array_equal(first["fc"], again["fc"])
    assert state_of(model) == before
    with pytest.raises(RuntimeError, match="channels"):
        capture(model, [images, images[:, :2]])
    assert state_of(model) == before
    assert not any(gradients) and torch.is_grad_enabled()


def test_every_form_of_batch_gives_the_same(images):
    model, labels = Net().eval(), torch.arange(23)
    forms = [images.double().numpy(), (images, labels), {"x": images, "label": labels}]
    for batch in forms:
        assert_close(capture(model, [batch], "fc")["fc"], model(images))
    whole_dict = Calls(lambda s, batch: s.net(batch["image"]), net=model)
    assert_close(capture(whole_dict, [{"image": images}], "net")["net"], model(images))
    uneven = (part for part in images.split([1, 0, 9, 2, 11]))
    assert_close(capture(model, uneven, "fc")["fc"], model(images))


def test_precision_follows_the_model(images):
    assert capture(Net().double(), [images])["fc"].dtype == np.float64
    assert capture(Net().bfloat16(), [images])["fc"].dtype == np.float32


def test_a_folder_holds_memory_maps(images, tmp_path):
    model = nn.Sequential()
    model.add_module("a/b", Net())
    expected = capture(model, images.split(10), "a/b.conv", "positions")
    mapped = capture(model, images.split(10), "a/b.conv", "positions", folder=tmp_path / "new")
    assert isinstance(mapped["a/b.conv"], np.memmap)
    (file,) = (tmp_path / "new").iterdir()
    np.testing.assert_array_equal(np.load(file), expected["a/b.conv"])
    with pytest.raises(InputError, match="exists already"):
        capture(model, [images], ["a/b.fc", "a/b.conv"], folder=tmp_path / "new")
    assert list((tmp_path / "new").iterdir()) == [file]
    np.testing.assert_array_equal(mapped["a/b.conv"], expected["a/b.conv"])


def test_outputs_that_cannot_fit_are_refused_after_one_batch():
    batches = [torch.ones(1000, 1000)] * 10**7
    with pytest.raises(InputError, match="GiB.*folder="):
        capture(nn.Tanh(), batches)


def after(first, function):
    return nn.Sequential(first, Calls(lambda _, x: function(x)))


def shuffled(x):
    return x.unflatten(1, (2, -1)).transpose(1, 2).flatten(1, 2)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(
    ("function", "positions"),
    [
        (lambda x: torch.cat([x, x.relu()], 1), (2, 3)),
        (lambda x: nn.functional.glu(x, 1), (2, 3)),
        (lambda x: nn.functional.pixel_shuffle(x[..., :2, :2], 2), (2, 3)),
        (lambda x: nn.functional.layer_norm(x, (4, 4)), (2, 3)),
        (lambda x: x.contiguous(), (2, 3)),
        (shuffled, (2, 3)),
        (lambda x: x.permute(0, 2, 3, 1), (1, 2)),
        (lambda x: x.movedim(1, -1).contiguous().relu(), (1, 2)),
        (lambda x: x.flatten(2).mT, 1),
        (lambda x: x[:, :, 0], 2),
    ],
)
def test_channels_are_followed_when_all_lengths_are_equal(function, positions, layout):
    model = after(nn.Conv2d(3, 4, 1), function).to(memory_format=layout)
    x = torch.randn(4, 3, 4, 4).to(memory_format=layout)
    assert_close(capture(model, [x], "1")["1"], model(x).mean(dim=positions))


def test_prelu_and_token_mixing_keep_the_features_last():
    mixer = Calls(lambda s, x: s.mix(x.mT).mT + x, mix=nn.Linear(5, 5))
    x = torch.randn(6, 5, 3)
    for second in (nn.PReLU(), mixer):
        model = nn.Sequential(nn.Linear(3, 5), second)
        assert_close(capture(model, [x], "1")["1"], model(x).mean(dim=1))


def test_an_unclear_feature_axis_is_refused():
    model, x = after(nn.Linear(3, 4), lambda x: x @ x.mT), torch.randn(6, 5, 3)
    with pytest.raises(InputError, match='which axis of layer "1" .* feature_axis'):
        capture(model, [x])
    assert_close(capture(model, [x], feature_axis=-1)["1"], model(x).mean(dim=1))


@pytest.mark.parametrize("size", [1, 2, 4, 5])
@pytest.mark.parametrize("length", [2, 4])
def test_sequence_first_layers(size, length):
    attention = Calls(lambda s, x: x + s.attend(x, x, x)[0], attend=nn.MultiheadAttention(4, 2))
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8), 2, None, False)
    x = torch.randn(9, length, 4)
    for block, name in ((attention, "block"), (encoder, "block.layers.1")):
        model = Calls(lambda s, x: s.block(s.act(x.transpose(0, 1))), act=nn.Tanh(), block=block)
        layers = capture(model.eval(), x.split(size))
        assert_close(layers[name], model(x).mean(dim=0))
        assert_close(layers["act"], x.tanh().mean(dim=1))


def test_rows_that_may_not_be_samples_are_refused():
    x = torch.randn(4, 4, 3)
    table = Calls(lambda s, x: x + s.place(torch.arange(4)), place=nn.Embedding(4, 3))
    refusals = {
        "not those samples": (table, [x], "place"),
        "Use another batch size": (Calls(lambda _, x: x.view(4, 4, 3)), [x]),
        "batch_first=False": (nn.LSTM(3, 2), [x]),
    }
    for message, arguments in refusals.items():
        with pytest.raises(InputError, match=message):
            capture(*arguments)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_is_refused():
    model, x = nn.Sequential(nn.Linear(3, 2), nn.Tanh()), torch.randn(4, 3)
    inside = nn.Sequential(torch.jit.script(model[0]), nn.Tanh())
    for scripted in (torch.jit.script(model), torch.jit.trace(model, x), inside):
        with pytest.raises(InputError, match="TorchScript"):
            capture(scripted, [x])


def test_captures_from_a_shuffling_loader_line_up():
    x, data = torch.randn(20, 3), torch.utils.data
    for rows, loader in (
        (x, data.DataLoader(x, 8, shuffle=True)),
        (x[5:], data.DataLoader(x, 8, sampler=data.SubsetRandomSampler(range(5, 20)))),
    ):
        with pytest.warns(RepcheckWarning, match="order of its data set. Take labels"):
            alone = capture(nn.Identity(), loader)
            in_turn = capture({"a": nn.Identity, "b": nn.Identity}, loader)
        np.testing.assert_array_equal([*alone.values(), *in_turn.values()], [rows] * 3)
        assert not torch.cat(list(loader)).equal(rows)
