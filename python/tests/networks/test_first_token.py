"""By default the first token of a model with causal attention is left out, and no other's."""

import numpy as np
import pytest
import torch
import transformers
from torch import nn

import definitions
from repcheck import InputError, RepcheckWarning, capture, compare_models, similarity

SMALL = {"num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": 8, "vocab_size": 20}
IDS = torch.randint(3, 20, (24, 6), generator=torch.Generator().manual_seed(0))


def hugging_face(kind, **config):
    config = transformers.AutoConfig.for_model(kind, **SMALL, intermediate_size=8, **config)
    return transformers.AutoModel.from_config(config).eval()


class Attending(nn.Module):
    """Of torch.nn's parts, on vectors, and with the sequence first inside."""

    def __init__(self, is_causal):
        super().__init__()
        self.layer, self.is_causal = nn.TransformerEncoderLayer(4, 2, 8, norm_first=True), is_causal

    def forward(self, x):
        mask = nn.Transformer.generate_square_subsequent_mask(x.shape[1])
        return self.layer(x.transpose(0, 1), mask if self.is_causal else None).transpose(0, 1)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.classes = nn.GRU(4, 6, batch_first=True), nn.Softmax(dim=-1)

    def forward(self, x):
        return self.classes(self.rnn(x)[0])


MODELS = {
    "gpt2": (lambda: hugging_face("gpt2"), 1),
    "eager": (lambda: hugging_face("gpt2", attn_implementation="eager"), 1),
    "mixture": (lambda: hugging_face("mixtral", num_key_value_heads=2), 1),
    "bert as decoder": (lambda: hugging_face("bert", is_decoder=True), 1),
    "bert": (lambda: hugging_face("bert"), 0),
    "masked": (lambda: Attending(True).eval(), 1),
    "unmasked": (lambda: Attending(False).eval(), 0),
    "recurrent": (Recurrent, 0),
}


def states(model, x=IDS):
    output = model(x)
    return (output if torch.is_tensor(output) else output[0]).detach().double().numpy()


@pytest.mark.filterwarnings("ignore:The first token is left out")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("length", [2, 5])
def test_only_causal_attention_loses_its_first_token(name, length):
    model, skipped = MODELS[name][0](), MODELS[name][1]
    x = IDS[:, :length] if hasattr(model, "config") else torch.randn(24, length, 4)
    for given, start in (None, skipped), (0, 0):
        rows = capture(model, x.split(10), "", skip_first=given)["output"]
        np.testing.assert_allclose(rows, states(model, x)[:, start:].mean(axis=1), atol=1e-5)


def test_trials_draw_nothing_from_a_model_that_samples():
    class Noisy(Attending):
        def forward(self, x):
            return super().forward(x + torch.randn_like(x))

    model, x = Noisy(True).eval(), torch.randn(6, 5, 4)
    with torch.random.fork_rng():
        expected, state = states(model, x)[:, 1:].mean(axis=1), torch.get_rng_state()
    with pytest.warns(RepcheckWarning, match="first token is left out"):
        np.testing.assert_allclose(capture(model, [x], "")["output"], expected, atol=1e-5)
    assert torch.get_rng_state().equal(state)


def test_each_pool_of_a_causal_model():
    model = hugging_face("gpt2")
    own = states(model)
    for pool, expected in ("first", own[:, 0]), ("last", own[:, -1]):
        np.testing.assert_allclose(capture(model, [IDS], "", pool)["output"], expected, atol=1e-5)
    third = capture(model, [IDS], "", lambda values, _: values[:, 2])["output"]
    np.testing.assert_allclose(third, own[:, 2], atol=1e-5)
    for pool, shape in ("flatten", (24, -1)), ("positions", (-1, 8)):
        with pytest.warns(RepcheckWarning, match="first token is left out for the model"):
            rows = capture(model, [IDS], "", pool)["output"]
        np.testing.assert_allclose(rows, own[:, 1:].reshape(shape), atol=1e-5)


def test_rows_correspond_between_a_causal_model_and_another():
    a, b = hugging_face("bert"), hugging_face("gpt2")
    x, y = states(a), states(b)[:, 1:]
    expected = {
        "mean": ([x.mean(axis=1), y.mean(axis=1)], "model_b"),
        "positions": ([x[:, 1:].reshape(-1, 8), y.reshape(-1, 8)], "model_a and model_b"),
    }
    for pool, (rows, owners) in expected.items():
        result = compare_models(a, b, IDS.split(10), "", pool)
        assert result.values[0, 0] == pytest.approx(definitions.linear_cka(rows)[0, 1], abs=1e-5)
        assert f"without the first token of {owners}" in str(result)
    assert "first token" not in str(compare_models(a, b, [IDS], "", skip_first=0))
    with pytest.warns(RepcheckWarning, match="first token is left out"):
        apart = [capture(model, [IDS], "", "positions")["output"] for model in (a, b)]
    with pytest.raises(InputError, match=r"token fewer.*x\[x.positions > 0\]"):
        similarity(*apart)


def test_a_sample_of_one_token_is_refused_in_any_batch():
    model, short = hugging_face("gpt2"), IDS[:3, :1]
    padded = {"input_ids": IDS[:2], "attention_mask": torch.arange(6) < torch.tensor([[1], [6]])}
    for batches in [short], [IDS, short], [padded]:
        with pytest.raises(InputError, match="fewer than two tokens.*bos_token"):
            capture(model, batches, "")
    with pytest.raises(InputError, match="No sample has a token after"):
        capture(model, [short], "", "positions")
    kept = capture(model, [short], "", skip_first=0)["output"]
    np.testing.assert_allclose(kept, states(model, short)[:, 0], atol=1e-5)
    with pytest.warns(RepcheckWarning, match="first token is left out"):
        rows = capture(model, [short, IDS[:2]], "", "positions")["output"]
    assert rows.samples.tolist() == [3] * 5 + [4] * 5
