"""Each model's own input and pooling, and inputs that were made for another model."""

import threading
from collections import namedtuple
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tokenizers
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.transforms import v2

import definitions
from repcheck import InputError, RepcheckWarning, capture, compare_models

SMALL = {"num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": 8}
WORDS = ["ab", "ba", "abc", "cab", "c", "bca"]
SENTENCES = [" ".join(np.random.default_rng(n).choice(WORDS, 2 + n % 5)) for n in range(30)]
BATCHES = [SENTENCES[:16], SENTENCES[16:]]


def tokenizer(pieces, splitter):
    """With no padding token, like GPT-2's."""
    vocabulary = {piece: place + 1 for place, piece in enumerate(pieces)}
    inner = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, pieces[0]))
    inner.pre_tokenizer = splitter
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner)


BY_WORD = tokenizer(WORDS, tokenizers.pre_tokenizers.Whitespace())
BY_LETTER = tokenizer("cba ", tokenizers.pre_tokenizers.Split("", "isolated"))


def bert(size=20, **config):
    config = transformers.BertConfig(**SMALL, vocab_size=size, intermediate_size=8, **config)
    return transformers.BertModel(config).eval()


def gpt2(size=40, **config):
    return transformers.GPT2Model(
        transformers.GPT2Config(**SMALL, vocab_size=size, **config)
    ).eval()


def one_by_one(model, own_tokenizer, pool):
    ids = [torch.tensor([own_tokenizer.encode(sentence)]) for sentence in SENTENCES]
    return torch.stack([pool(model(row)[0][0]) for row in ids]).detach().double().numpy()


def by_word(sentences):
    rows = [torch.tensor(ids) for ids in BY_WORD(sentences)["input_ids"]]
    ids = nn.utils.rnn.pad_sequence(rows, batch_first=True)
    return {"input_ids": ids, "attention_mask": ids > 0}


def test_each_model_has_its_own_tokenizer_pooling_and_first_token():
    a, b, batches = bert(), gpt2(), iter(BATCHES)
    own = {"prepare_a": BY_WORD, "prepare_b": BY_LETTER, "pool_a": "last", "skip_first_b": 2}
    result = compare_models(a, b, batches, layers_a="encoder", layers_b="ln_f", **own)
    last = one_by_one(a, BY_WORD, lambda states: states[-1])
    later = one_by_one(b, BY_LETTER, lambda states: states[2:].mean(dim=0))
    assert result.values[0, 0] == pytest.approx(
        definitions.linear_cka([last, later])[0, 1], abs=1e-5
    )


def test_a_sentence_alone_is_a_batch():
    model = bert()
    rows = capture(model, SENTENCES, "encoder", "first", prepare=BY_WORD)["encoder"]
    np.testing.assert_allclose(rows, one_by_one(model, BY_WORD, lambda own: own[0]), atol=1e-5)


def test_prepare_cannot_change_the_batch_of_the_other_model():
    x = torch.randn(30, 4)
    batch = {"input": x.clone()}
    result = compare_models(
        nn.Identity(), nn.Identity(), [batch], prepare_a=lambda own: own.pop("input").abs_()
    )
    expected = definitions.linear_cka([x.abs().double().numpy(), x.double().numpy()])
    assert result.values[0, 0] == pytest.approx(expected[0, 1])


@pytest.mark.parametrize(
    "transform",
    [
        transforms.Compose([transforms.ToTensor()]),
        v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]),
        lambda images: [transforms.functional.to_tensor(image) for image in images],
    ],
)
def test_a_transform_takes_lists_of_images(transform):
    pixels, model = torch.randint(256, (3, 5, 5, 3), dtype=torch.uint8), nn.Conv2d(3, 4, 1)
    images = [Image.fromarray(image.numpy()) for image in pixels]
    expected = model(pixels.movedim(3, 1) / 255).mean(dim=(2, 3)).detach()
    np.testing.assert_allclose(
        capture(model, [images], prepare=transform)["output"], expected, 1e-4
    )


def pictures(count):
    pixels = torch.randint(256, (count, 8, 8, 3), dtype=torch.uint8)
    return [Image.fromarray(image.numpy()) for image in pixels], pixels.movedim(3, 1) / 255


def test_a_shared_random_prepare_gives_all_models_one_input():
    model, (images, _) = nn.Conv2d(3, 4, 1), pictures(20)
    crop = transforms.Compose([transforms.RandomResizedCrop(4), transforms.ToTensor()])
    for options in {"prepare": crop}, {"prepare_a": crop, "prepare_b": crop}:
        assert compare_models(model, model, [images], **options).values[0, 0] == pytest.approx(1)
    np.testing.assert_array_equal(*capture({1: model, 2: model}, [images], prepare=crop).values())
    for first in model, lambda: model:
        with pytest.raises(InputError, match="prepare made something else of batch 0"):
            capture({1: first, 2: lambda: model}, [images], prepare=crop)
    loaders = dict.fromkeys("ab", lambda: model)
    assert len(capture(loaders, [images], prepare={"a": crop, "b": transforms.ToTensor()})) == 2


def test_prepare_gets_a_copy_of_whatever_a_batch_holds():
    model, (images, x) = nn.Identity(), pictures(4)
    whole = torch.cat([x, x]).requires_grad_() * 1

    def blacken(batch):
        pair, other, own, _ = batch
        assert other.x.untyped_storage().nbytes() == x.nbytes
        for image in own:
            image.paste(0, (0, 0, 8, 8))
        return pair.x.zero_() + other.x.zero_()

    pair = namedtuple("Pair", "x y")(x.clone(), 0)
    batch = pair, SimpleNamespace(x=whole[:4]), images, threading.Lock()
    assert not capture(model, [batch], prepare=blacken)["output"].any()
    for kept in pair.x, whole[:4], torch.stack([*map(transforms.ToTensor(), images)]):
        assert kept.equal(x)


@pytest.mark.parametrize("sizes", [[10], [5, 3, 2], [9, 1]])
@pytest.mark.parametrize("kind", [list, tuple])
def test_prepare_may_give_a_tensor_for_each_sample(sizes, kind):
    model, x = nn.Linear(4, 3), torch.randn(10, 7, 4)
    batches = [list(part) for part in x.split(sizes)]
    rows = capture(model, batches, prepare=lambda batch: kind(2 * own for own in batch))["output"]
    np.testing.assert_allclose(rows, model(2 * x).mean(dim=1).detach(), atol=1e-6)


def test_a_transform_takes_each_of_a_list_of_tensors():
    x = torch.rand(3, 1, 4, 4)
    rows = capture(nn.Identity(), [list(x)], pool="flatten", prepare=v2.Normalize([1], [2]))
    np.testing.assert_allclose(rows["output"], (x.flatten(1) - 1) / 2)


def test_a_list_from_prepare_is_parts_or_refused_if_it_cannot_be_stacked():
    model, x = nn.Identity(), torch.randn(6, 4)
    parts = [lambda b: b, lambda b: b[:1], lambda b: (+b[0], -b[1]), lambda b: [b[0], b[1][:, 0]]]
    for prepare in parts:
        np.testing.assert_array_equal(capture(model, [[x, -x]], prepare=prepare)["output"], x)
    refusals = [
        ("samples or the parts", lambda b: [2 * own for own in b]),
        ("not tensors of one shape", lambda _: [x[:n] for n in range(1, 6)]),
        ("not tensors of one shape", lambda _: [{"input": own[None]} for own in x]),
    ]
    for message, prepare in refusals:
        with pytest.raises(InputError, match=message):
            capture(model, [[x, -x]], prepare=prepare)


@pytest.mark.parametrize("size", [2, 7, 29])
def test_labels_are_kept_from_a_tokenizer(size):
    model, options = bert(), {"layers": "encoder", "prepare": partial(BY_WORD, truncation=False)}
    loader = DataLoader([(sentence, 1) for sentence in SENTENCES], batch_size=size)
    expected = one_by_one(model, BY_WORD, lambda own: own.mean(dim=0))
    np.testing.assert_allclose(capture(model, loader, **options)["encoder"], expected, atol=1e-5)
    for item in ("ab", "good"), ("ab", "c", 1), {"text": "ab"}:
        with pytest.raises(InputError, match=r"tokenizer\(list\(batch\[0\]\)\)"):
            capture(model, DataLoader([item] * 30, batch_size=size), **options)
    assert len(capture(model, [[("ab", "c")] * 3, [("ab", "c")] * 2], **options)["encoder"]) == 5


def test_labels_are_kept_from_a_transform():
    (images, x), options = pictures(5), {"pool": "flatten", "prepare": transforms.ToTensor()}
    for labels in torch.arange(5), [0] * 5, ["cat"] * 5:
        rows = capture(nn.Identity(), [(images, labels)], **options)["output"]
        np.testing.assert_array_equal(rows, x.flatten(1))
    for batch in (images, images), (x, torch.arange(5)), [(image, 0) for image in images]:
        with pytest.raises(InputError, match="Say what to prepare"):
            capture(nn.Identity(), [batch], **options)


def test_a_dict_of_inputs_points_to_prepare():
    model = bert()
    for tokens in by_word(SENTENCES), by_word(SENTENCES[:1] * 4), torch.ones(4, 3).long():
        with pytest.raises(InputError, match='dict of "a" and "b".*prepare_b') as caught:
            compare_models(model, model, [{"a": tokens, "b": tokens}])
        assert "no attention mask" not in str(caught.value)


def test_inputs_that_do_not_go_together_are_refused():
    mistakes = {
        "16 samples to model_a and 15": {"prepare_b": lambda batch: BY_WORD(batch[1:])},
        "which two tokenizers do not give": {"prepare_b": BY_LETTER, "pool": "positions"},
        "give that as prepare": {},
        "for model_b, give a function": {"prepare_b": "gpt2"},
        "no more tokens than skip_first=2": {"prepare_b": BY_WORD, "skip_first": 2},
        "skip_first must be a whole number": {"skip_first_a": -1},
    }
    for message, options in mistakes.items():
        with pytest.raises(InputError, match=message):
            compare_models(bert(), gpt2(), BATCHES, prepare_a=BY_WORD, **options)
    with pytest.raises(InputError, match="other numbers of rows"):
        reversed_batch = {"prepare_b": lambda batch: BY_WORD(batch[::-1]), "pool": "positions"}
        compare_models(bert(), bert(), BATCHES, prepare_a=BY_WORD, **reversed_batch)


def test_a_second_set_of_tokens_is_no_label():
    a, b, labels = bert(), gpt2(20), torch.arange(16)
    first, second = by_word(SENTENCES[:16]), by_word(SENTENCES[14:])
    for batch in (first, second), [first, labels, transformers.BatchEncoding(second)]:
        with pytest.raises(InputError, match="second input.*prepare_b"):
            compare_models(a, b, [batch])
    with pytest.raises(InputError, match=r'prepare=\{"b": lambda batch: batch\[1\]\}'):
        capture({"a": a, "b": b}, [(first, second)])
    result = compare_models(a, a, [(first, first | {})], "encoder", prepare_b=lambda pair: pair[1])
    assert result.values[0, 0] == pytest.approx(1)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_second_image_is_no_label_but_a_segmentation_mask_is(channels):
    a, b, x = nn.Conv2d(channels, 4, 3), nn.Conv2d(channels, 5, 3), torch.rand(20, channels, 8, 8)
    labels, classes, other = torch.arange(20), torch.randint(40, (20, 1, 8, 8)), torch.rand(x.shape)
    pairs = [(x, other), (x, labels, other[..., 2:, 2:].numpy()), ((x, labels), (other, labels))]
    for batch in pairs:
        with pytest.raises(InputError, match="second input.*prepare_b"):
            compare_models(a, b, [batch])
    targets = [
        labels, labels.float(), torch.randn(20, 4), x, classes, classes[:, 0], other > 0.5,
        {"mask": classes}, [{"boxes": torch.rand(2, 4)}], ["name"] * 20,
    ]  # fmt: skip
    expected = compare_models(a, b, [x]).values
    for target in targets:
        np.testing.assert_array_equal(compare_models(a, b, [(x, target)]).values, expected)


def test_nothing_that_the_model_runs_on_is_left_out_in_silence():
    grey, colour, signal = torch.rand(30, 1, 16, 16), torch.rand(30, 3, 8, 8), torch.randn(30, 4)
    series, classes = torch.randn(30, 20, 3), torch.randint(21, grey.shape)
    labelled = [
        (grey, classes / 255), (grey, classes.byte()), (grey, grey[:, 0] ** 2),
        (signal, torch.eye(4)[torch.randint(4, (30,))]), (series, series[:, :5] + 1),
    ]  # fmt: skip
    pairs = [
        (grey, (255 * grey).round()), (colour, (255 * colour).byte()), (series, series[:, ::2]),
        (signal.softmax(dim=1), (-signal).softmax(dim=1)), (grey, (1.2 * grey - 0.2).relu()),
    ]  # fmt: skip
    ways = r"prepare_b=lambda batch: batch\[1\].*prepare=lambda batch: batch\[0\]"
    for x, target in labelled:
        with pytest.warns(RepcheckWarning, match=f"left out as a target.*{ways}"):
            score = compare_models(nn.Identity(), nn.Tanh(), [(x, target)], pool="flatten").values
        mats = [own.flatten(1).double().numpy() for own in (x, x.tanh())]
        assert score[0, 0] == pytest.approx(definitions.linear_cka(mats)[0, 1], abs=1e-5)
    for x, other in pairs:
        with pytest.raises(InputError, match=ways):
            compare_models(nn.Identity(), nn.Linear(x.shape[-1], 2), [(x, other)])


def test_a_second_tokenizers_bare_ids_are_no_labels_but_the_next_tokens_are():
    a, b, ids = nn.Embedding(50, 4), nn.Embedding(50, 4), torch.randint(50, (30, 9))
    with pytest.raises(InputError, match="second input.*prepare_b"):
        compare_models(a, b, [(ids, torch.randint(50, (30, 7)))])
    expected = compare_models(a, b, [ids[:, :-1]]).values
    for target in ids[:, 1:], ids[:, :-1].where(ids[:, :-1] > 40, -100):
        assert compare_models(a, b, [(ids[:, :-1], target)]).values == expected


@pytest.mark.parametrize("column", [np.array, pd.Series])
def test_sentences_may_come_in_a_column(column):
    model = bert()
    expected = one_by_one(model, BY_WORD, lambda own: own.mean(dim=0))
    text = column(SENTENCES)
    for batches in text, [text[:9], text[9:]], [(text, np.arange(30))]:
        rows = capture(model, batches, "encoder", prepare=BY_WORD)["encoder"]
        np.testing.assert_allclose(rows, expected, atol=1e-5)


def test_a_model_that_cannot_run_on_a_batch_is_told_why():
    x = torch.randn(6, 3)
    t5 = transformers.T5Config(vocab_size=20, d_model=8, d_ff=8, num_layers=1)
    mistakes = {
        "6 tokens.*4 positions.*truncation": (bert(max_position_embeddings=4), BATCHES, BY_WORD),
        r"decoder.*get_encoder\(\)": (transformers.T5Model(t5), BATCHES, BY_WORD),
        r"tuple\(batch\[0\]\)": (nn.Bilinear(3, 3, 2), [((x, -x), x[:, 0])], None),
        "ModuleDict given as the model has no forward": (
            nn.ModuleDict({"a": nn.Tanh()}),
            [x],
            None,
        ),
    }
    for message, (model, batches, prepare) in mistakes.items():
        with pytest.raises(InputError, match=message):
            capture(model, batches, prepare=prepare)
    model, batches, _ = mistakes[r"tuple\(batch\[0\]\)"]
    rows = capture(model, batches, prepare=lambda batch: tuple(batch[0]))["output"]
    np.testing.assert_allclose(rows, model(x, -x).detach())


def test_a_first_token_that_dwarfs_the_others_is_named():
    x = torch.randn(10, 6, 4)
    x[:, 0, 2] += 100
    with pytest.warns(RepcheckWarning, match='layer "output" of the model.*skip_first=1') as told:
        capture(nn.Identity(), x.split(5))
    assert len(told) == 1
    assert capture(nn.Identity(), x.split(5), skip_first=0)["output"].max() > 10
    for options in {"skip_first": 1}, {"pool": "last"}:
        assert capture(nn.Identity(), x.split(5), **options)["output"].max() < 10


def test_sparse_inputs_are_read():
    model, x = nn.Linear(6, 3), torch.randn(20, 6).relu()
    result = compare_models(model, model, [(x.to_sparse(), torch.arange(20))])
    assert result.values[0, 0] == pytest.approx(1)


def test_one_set_of_ids_is_refused_for_two_vocabularies():
    ids = by_word(SENTENCES)
    tables = [nn.Sequential(nn.Embedding(size, 4)) for size in (10, 30)]
    other_specials = gpt2(500, bos_token_id=499), gpt2(508, bos_token_id=0, eos_token_id=2)
    for a, b, batch in (bert(), gpt2(), ids), (*tables, ids["input_ids"]), (*other_specials, ids):
        with pytest.raises(InputError, match="same token ids.*prepare_b"):
            compare_models(a, b, [batch])
        assert compare_models(a, b, [batch], prepare_b=lambda same: same).n_samples == 30
    with pytest.raises(InputError, match="vocabulary of 20, and to model_b, with one of 40"):
        compare_models(bert(), gpt2(), BATCHES, prepare=BY_WORD)
    with_added_tokens = bert(500), bert(503, max_position_embeddings=40)
    assert compare_models(*with_added_tokens, [ids]).n_samples == 30


def largest(values, mask):
    return values.masked_fill_(~mask[:, :, None], -torch.inf).amax(dim=1)


BY_HAND = {
    "mean": lambda tokens: tokens.mean(dim=0, keepdim=True),
    "first": lambda tokens: tokens[:1],
    "last": lambda tokens: tokens[-1:],
    "flatten": lambda tokens: nn.functional.pad(tokens, (0, 0, 0, 9)).view(1, -1),
    "positions": lambda tokens: tokens,
    largest: lambda tokens: tokens.amax(dim=0, keepdim=True),
}


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    st.lists(st.integers(3, 7), min_size=1, max_size=7),
    st.sampled_from(list(BY_HAND)),
    st.integers(0, 2),
    st.booleans(),
    st.integers(1, 4),
)
def test_every_pooling_is_that_of_each_sample_alone(lengths, pool, skipped, on_the_left, size):
    x, mask = torch.randn(len(lengths), 7, 2), torch.arange(7) < torch.tensor(lengths)[:, None]
    mask = mask.flip(1) if on_the_left else mask
    parts = zip(x.where(mask[:, :, None], torch.nan).split(size), mask.split(size), strict=True)
    batches = [{"input": values, "attention_mask": own} for values, own in parts]
    rows = capture(nn.Identity(), batches, pool=pool, skip_first=skipped)["output"]
    width = 2 * (7 - skipped) if pool == "flatten" else 2
    alone = [BY_HAND[pool](x[i][own][skipped:])[:, :width] for i, own in enumerate(mask)]
    np.testing.assert_allclose(rows, torch.cat(alone), atol=1e-6)
    if pool == "positions":
        places = [(i, k) for i, length in enumerate(lengths) for k in range(skipped, length)]
        assert list(zip(rows.samples, rows.positions, strict=True)) == places


@pytest.mark.parametrize("pool", ["mean", "flatten", largest])
def test_skip_first_leaves_a_grid_of_pixels_whole(pool):
    model, x = nn.Conv2d(1, 3, 1), torch.randn(5, 1, 4, 4)
    skipped, whole = (capture(model, [x], pool=pool, skip_first=k)["output"] for k in (1, 0))
    np.testing.assert_array_equal(np.sort(skipped), np.sort(whole))


def test_a_wrong_pool_function_is_refused():
    functions = {
        "the pool function does not apply the mask": lambda values, _: values.mean(dim=1),
        r"each of the 16 samples, not the shape \(8,\)": lambda values, _: values.mean(dim=(0, 1)),
        "not a NoneType": lambda *_: None,
        "takes two arguments": lambda values: values.sum(dim=1),
    }
    for message, function in functions.items():
        with pytest.raises(InputError, match=message):
            capture(bert(), BATCHES, "encoder", function, prepare=BY_WORD)
