"""Models of Hugging Face, timm and torchvision, and padding."""

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from torch import nn

import repcheck
from repcheck import InputError, capture

SMALL = {"vocab_size": 50, "num_hidden_layers": 2, "num_attention_heads": 2, "hidden_size": 8}
TEXT_MODELS = {
    "bert": lambda: transformers.BertModel(transformers.BertConfig(**SMALL, intermediate_size=16)),
    "gpt2": lambda: transformers.GPT2LMHeadModel(transformers.GPT2Config(**SMALL)),
    "llama": lambda: transformers.LlamaModel(
        transformers.LlamaConfig(**SMALL, intermediate_size=16)
    ),
}
LENGTHS = [8, 3, 5, 1, 8, 2, 4]


@pytest.fixture
def sentences():
    return [torch.randint(1, 50, (length,)) for length in LENGTHS]


def padded(sentences, length=None, side="right"):
    length = length or max(map(len, sentences))
    sides = [(0, length - len(s)) if side == "right" else (length - len(s), 0) for s in sentences]
    ids = torch.stack([nn.functional.pad(s, pad) for s, pad in zip(sentences, sides, strict=True)])
    return transformers.BatchEncoding({"input_ids": ids, "attention_mask": (ids > 0).long()})


def assert_near(actual, expected):
    assert_same({"layer": actual}, {"layer": expected.detach()})


def assert_same(actual, expected):
    assert list(actual) == list(expected)
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-5, err_msg=name)


@pytest.mark.parametrize("kind", TEXT_MODELS)
@pytest.mark.parametrize("pool", ["mean", "first", "last", "positions"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_changes_nothing(sentences, kind, pool, side):
    model = TEXT_MODELS[kind]()
    batches = [padded(sentences[:4], side=side), padded(sentences[4:], 13, side)]
    layers = capture(model, batches, pool=pool, skip_first=0)
    alone = [s[None] for s in sentences]
    assert_same(layers, capture(model, alone, list(layers), pool, skip_first=0))


@pytest.mark.parametrize("kind", TEXT_MODELS)
def test_the_default_layers_hold_the_hidden_states(sentences, kind):
    model = TEXT_MODELS[kind]().eval()
    first_block = {"bert": "encoder.layer.0", "gpt2": "transformer.h.0", "llama": "layers.0"}[kind]
    states = [model(s[None], output_hidden_states=True).hidden_states[1] for s in sentences]
    expected = torch.cat([state.mean(dim=1) for state in states]).detach()
    layers = capture(model, [padded(sentences)], skip_first=0)
    np.testing.assert_allclose(layers[first_block], expected, atol=1e-5)
    assert len(layers) <= 5


def test_flattened_scores_do_not_depend_on_padding(sentences):
    a, b = TEXT_MODELS["bert"](), TEXT_MODELS["bert"]()
    batches = [padded(sentences), padded(sentences, 20), padded(sentences, 11, "left")]
    scores = [repcheck.compare_models(a, b, [batch], pool="flatten").values for batch in batches]
    np.testing.assert_allclose(scores[1:], [scores[0]] * 2, atol=1e-5)


@pytest.mark.parametrize("pool", ["mean", "first", "last", "flatten", "positions"])
def test_nan_at_padding_on_either_side_is_left_out(pool):
    x, nan = torch.randn(3, 2, 4), torch.full((3, 1, 4), torch.nan)
    left = {"input": torch.cat([nan, x], 1), "attention_mask": torch.tensor([[0, 1, 1]] * 3)}
    right = {"input": torch.cat([x, nan], 1), "attention_mask": torch.tensor([[1, 1, 0]] * 3)}
    layers = capture(nn.Tanh(), [left], pool=pool)
    assert np.isfinite(layers["output"]).all()
    assert_same(layers, capture(nn.Tanh(), [right], pool=pool))


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_encoder_and_a_decoder_each_have_their_mask(sentences, side):
    config = transformers.T5Config(
        vocab_size=50, d_model=8, d_kv=4, d_ff=8, num_layers=2, num_heads=2
    )
    model = transformers.T5Model(config)

    def batch(sources, targets):
        return {
            **padded(sources, side=side),
            **{f"decoder_{k}": v for k, v in padded(targets).items()},
        }

    alone = [batch([s], [t]) for s, t in zip(sentences, sentences[::-1], strict=True)]
    together = capture(model, [batch(sentences, sentences[::-1])], "*.block.*")
    assert_same(together, capture(model, alone, "*.block.*"))
    wrapper = nn.ModuleDict({"encoder": model})
    wrapper.forward = lambda **batch: model(**batch)
    wrapped = capture(wrapper, [batch(sentences, sentences[::-1])], "*.block.*")
    assert_same(wrapped, {f"encoder.{name}": matrix for name, matrix in together.items()})


@pytest.mark.parametrize("length", [4, 10])
def test_torchs_own_transformer_and_its_padding_mask(length):
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2)
    x, padding = torch.randn(7, length, 8), torch.arange(length) >= torch.tensor(LENGTHS)[:, None]
    batches = [{"src": x[r], "src_key_padding_mask": padding[r]} for r in (slice(4), slice(4, 7))]
    alone = [row[None, :real] for row, real in zip(x, LENGTHS, strict=True)]
    assert_same(capture(model, batches), capture(model, alone))


def test_padding_that_cannot_be_honoured_is_refused(sentences):
    model, batch = TEXT_MODELS["bert"](), padded(sentences)
    ids, mask = batch["input_ids"], batch["attention_mask"]
    shortening = nn.Sequential(nn.Embedding(50, 4), nn.AvgPool2d((2, 1)))
    refusals = {
        "looks like a padding mask": (model, [(ids, mask, torch.arange(7))]),
        "not named attention_mask": (shortening, [{"input": ids, "mask": mask}]),
        "padding tokens but no attention mask": (model, [ids]),
        "all padding": (model, [{"input_ids": ids, "attention_mask": 0 * mask}]),
        'has 8 positions and layer "1" .* has 4': (shortening, [{"input": ids, **batch}]),
        'Try "encoder.layer.\\*"': (model, [batch], "encoder.layer"),
    }
    for message, arguments in refusals.items():
        with pytest.raises(InputError, match=message):
            capture(*arguments)


@pytest.mark.parametrize(
    ("name", "options", "layer", "positions"),
    [
        ("resnet10t", {}, "layer2.0", (2, 3)),
        (
            "convnext_atto",
            {"dims": (8, 8, 8, 8), "depths": (2, 2, 2, 2)},
            "stages.0.blocks.1",
            (2, 3),
        ),
        ("vit_tiny_patch16_224", {"img_size": 32, "depth": 2, "embed_dim": 12}, "blocks.1", 1),
        (
            "swin_tiny_patch4_window7_224",
            {
                "img_size": 32,
                "embed_dim": 8,
                "depths": (2, 2),
                "num_heads": (1, 1),
                "window_size": 4,
            },
            "layers.0.blocks.1",
            (1, 2),
        ),
    ],
)
def test_timm_models_are_pooled_over_their_positions(name, options, layer, positions):
    model, images, seen = timm.create_model(name, **options).eval(), torch.randn(5, 3, 32, 32), []
    layers = capture(model, images.split(3))
    model.get_submodule(layer).register_forward_hook(lambda *call: seen.append(call[2].clone()))
    model(images)
    np.testing.assert_allclose(layers[layer], seen[0].mean(dim=positions).detach(), atol=1e-4)


def test_the_default_layers_of_a_resnet_are_its_blocks():
    blocks = [f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)]
    model, images = torchvision.models.resnet18(), [torch.randn(2, 3, 32, 32)]
    assert list(capture(model, images)) == [
        "conv1",
        "bn1",
        "relu",
        "maxpool",
        *blocks,
        "avgpool",
        "fc",
    ]
    assert list(capture(model, images, "layer*.*")) == blocks
    assert list(capture(model, images, "layer1.0.relu")) == ["layer1.0.relu#1", "layer1.0.relu#2"]


def test_a_dense_block_as_wide_as_its_growth_rate():
    model, x = torchvision.models.DenseNet(8, (2, 2), 8).eval(), torch.randn(2, 3, 32, 32)
    expected = model.features[:5](x).mean(dim=(2, 3))
    assert_near(capture(model, [x])["features.denseblock1"], expected)


@pytest.mark.parametrize("size", [4, 6])
def test_xlnet(size):
    config = transformers.XLNetConfig(vocab_size=50, d_model=8, n_layer=2, n_head=2, d_inner=8)
    model, ids = transformers.XLNetModel(config).eval(), torch.randint(6, 50, (9, 4))
    assert_near(capture(model, ids.split(size))["layer.1"], model(ids)[0].mean(dim=1))


class Wrapper(nn.Module):
    def __init__(self, kind, position):
        super().__init__()
        self.body, self.head, self.position = TEXT_MODELS[kind]().base_model, nn.Tanh(), position

    def forward(self, input_ids, attention_mask):
        return self.head(self.body(input_ids, attention_mask=attention_mask)[0][:, self.position])


@pytest.mark.parametrize("kind", ["bert", "gpt2"])
@pytest.mark.parametrize("form", [dict, lambda batch: tuple(batch.values())])
def test_padding_changes_nothing_inside_a_wrapper(sentences, kind, form):
    model = Wrapper(kind, 0)
    layers = capture(model, [form(padded(sentences, 10, "left"))], skip_first=0)
    assert_same(
        layers, capture(model, [padded([s]) for s in sentences], list(layers), skip_first=0)
    )


@pytest.mark.parametrize("pool", ["mean", "flatten", "positions"])
def test_a_layer_that_reads_padding_is_refused(sentences, pool):
    with pytest.raises(InputError, match='Padding changes the output of layer "head"'):
        capture(
            Wrapper("gpt2", -1),
            [padded(sentences, side="left")],
            ["body", "head"],
            pool,
            skip_first=0,
        )
