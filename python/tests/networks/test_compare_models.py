import tracemalloc

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import definitions
import repcheck
from repcheck import InputError, compare_models


def network(*widths):
    pairs = zip((6, *widths), widths, strict=False)
    return nn.Sequential(*(m for pair in pairs for m in (nn.Linear(*pair), nn.Tanh()))).double()


def outputs(model, x):
    return [model[: depth + 1](x).detach().numpy() for depth in range(len(model))]


@pytest.mark.parametrize("measure", ["linear_cka", "svcca", "procrustes", "rsa"])
def test_scores_are_those_of_all_rows_together(measure):
    a, b, x = network(5, 4), network(7), torch.randn(53, 6).double()
    result = compare_models(a, b, x.split(10), measure=measure)
    expected = getattr(definitions, measure)(outputs(a, x) + outputs(b, x))[:4, 4:]
    np.testing.assert_allclose(result.values, expected, atol=1e-9)
    assert (result.row_labels, result.column_labels) == (list("0123"), list("01"))
    assert result.n_samples == 53


@pytest.mark.parametrize("kind", [list, iter, lambda batches: (batch for batch in batches)])
def test_many_rows_stream_to_the_same_scores(kind):
    a, b, x = network(5, 4), network(7), torch.randn(300_001, 6).double()
    tracemalloc.start()
    result = compare_models(a, b, kind(x.split(1000)), layers_a=["1", "3"], measure="lin_reg")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    mats = outputs(a, x)[1::2] + outputs(b, x)
    np.testing.assert_allclose(result.values, repcheck.lin_reg(mats)[:2, 2:], atol=1e-9)
    assert (result.row_labels, result.n_samples) == (["1", "3"], 300_001)
    assert peak < sum(m.nbytes for m in mats) / 3


def test_a_shuffling_loader_still_gives_a_diagonal_of_one():
    model = network(5, 4).append(nn.Dropout())
    loader = DataLoader(TensorDataset(torch.randn(50, 6)), batch_size=16, shuffle=True)
    np.testing.assert_allclose(compare_models(model, model, loader, "*").values.diagonal(), 1)
    assert model.training
    with pytest.raises(InputError, match="groups would not line up"):
        compare_models(model, model, loader, groups=np.arange(50) % 2)


def test_one_model_cannot_change_the_input_of_the_other():
    x = torch.randn(30, 6)
    result = compare_models(nn.ReLU(inplace=True), nn.Identity(), [x])
    expected = definitions.linear_cka([x.relu().double().numpy(), x.double().numpy()])[0, 1]
    np.testing.assert_allclose(result.values, [[expected]])


def test_options_reach_similarity_with_rows_on_disk(tmp_path):
    a, b, x = network(5), network(7), torch.randn(60, 6).double()
    options = {"permutations": 19, "groups": np.arange(60) % 3, "interval": 0.9, "random_state": 4}
    result = compare_models(a, b, x.split(25), folder=tmp_path, **options)
    expected = repcheck.similarity(outputs(a, x), outputs(b, x), **options)
    for field in ("values", "chance", "p_adjusted", "lower"):
        np.testing.assert_allclose(getattr(result, field), getattr(expected, field), atol=1e-9)
    np.testing.assert_allclose(np.load(tmp_path / "model_b" / "1.npy"), outputs(b, x)[1])


def test_flattened_layers_far_wider_than_tall():
    a, b, x = nn.Conv2d(1, 40, 3), nn.Conv2d(1, 30, 3), torch.randn(20, 1, 66, 66)
    expected = definitions.linear_cka([m(x).detach().flatten(1).double().numpy() for m in (a, b)])
    result = compare_models(a, b, x.split(8), pool="flatten")
    np.testing.assert_allclose(result.values, expected[:1, 1:], atol=1e-6)


def test_mistakes_are_refused_before_any_batch_is_read():
    batches = iter([None])
    mistakes = {
        "measure cannot be": {"measure": "linear"},
        "has no option layer": {"layer": "0"},
        'No layer of model_b matches "3"': {"layers": "3"},
    }
    for message, options in mistakes.items():
        with pytest.raises(InputError, match=message):
            compare_models(network(5, 4), network(7), batches, **options)
    assert list(batches) == [None]


def test_positions_must_correspond():
    with pytest.raises(InputError, match='144 rows in layer "output" of model_a and 64'):
        compare_models(
            nn.Conv2d(1, 2, 1), nn.Conv2d(1, 2, 3), [torch.randn(4, 1, 6, 6)], None, "positions"
        )


def test_captured_layers_serve_as_models_of_subjects():
    model, x = network(5, 4), torch.randn(20, 6).double()
    layers, rng = outputs(model, x), np.random.default_rng(0)
    subjects = [layers[1] + rng.normal(size=(20, 5)) for _ in range(3)]
    result = repcheck.evaluate_models(subjects, repcheck.capture(model, [x]), "spearman")
    np.testing.assert_allclose(result.scores, definitions.rsa(subjects + layers)[:3, 3:], atol=1e-9)
