"""What captured layers carry through the door, with no need of torch."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import repcheck
from repcheck import TokenRows
from repcheck._inputs.captured import Notes, with_notes, write_notes

SAMPLES, POSITIONS = np.repeat(np.arange(4), [3, 1, 2, 4]), np.r_[:3, :1, :2, :4]


def tokens():
    """Each row holds its own sample and position."""
    return TokenRows(np.c_[SAMPLES, POSITIONS, SAMPLES].astype(float), SAMPLES, POSITIONS)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.slices(10)
    | st.lists(st.integers(-10, 9), min_size=1)
    | st.lists(st.booleans(), min_size=10, max_size=10)
    | st.just(...),
    st.sampled_from([(), (slice(2),)]),
)
def test_indexing_keeps_each_row_with_its_sample_and_position(rows, columns):
    taken = tokens()[(rows, *columns) if columns else rows]
    np.testing.assert_array_equal(np.c_[taken.samples, taken.positions], taken[:, :2])


@pytest.mark.parametrize("is_mapped", [False, True])
def test_the_same_rows_keep_their_samples(is_mapped, tmp_path):
    x = tokens()
    if is_mapped:
        with (tmp_path / "x.npy").open("wb") as file:
            np.save(file, x)
            write_notes(file, Notes(0, np.array([SAMPLES, POSITIONS]), ("x",), (0, 0)))
        x = repcheck.load_layers(tmp_path)["x"]
    changed = x.copy(), x.astype("float32"), x - x.mean(axis=0), np.tanh(x), x @ np.ones((3, 2))
    for same in *changed, copy.deepcopy(x), pickle.loads(pickle.dumps(x)):
        np.testing.assert_array_equal([same.samples, same.positions], [SAMPLES, POSITIONS])


def test_each_sample_is_a_cluster_unless_the_labels_say_otherwise():
    rng = np.random.default_rng(0)
    samples = np.repeat(np.arange(30), rng.integers(2, 6, 30))
    plain = list(rng.normal(size=(2, len(samples), 3)) + rng.normal(size=(2, 30, 3))[:, samples])
    mats, kinds = [TokenRows(x, samples, 0 * samples) for x in plain], np.arange(30) % 2
    rows = np.arange(len(samples))
    cases = [
        ({}, {"clusters": samples}),
        ({"standardize": True}, {"clusters": samples}),
        ({"groups": kinds}, {"groups": kinds[samples], "clusters": samples}),
        ({"clusters": np.arange(30) // 2}, {"clusters": samples // 2}),
        ({"clusters": rows}, {}),
        ({"groups": samples}, {}),
    ]
    for given_options, meant in cases:
        options = given_options | {"permutations": 19, "interval": 0.9}
        result = repcheck.similarity(mats, **options)
        expected = repcheck.similarity(plain, **options | meant)
        for field in "chance", "p_value", "lower":
            np.testing.assert_array_equal(getattr(result, field), getattr(expected, field))


def test_one_sample_alone_is_no_cluster():
    x, y = np.random.default_rng(0).normal(size=(2, 200, 3))
    recording = [TokenRows(m, np.zeros(200, int), np.arange(200)) for m in (x, x + y)]
    assert repcheck.similarity(recording).above_chance.all()


def test_what_is_no_longer_those_rows_has_no_samples():
    x = tokens()
    for other in (
        x[0],
        x[:, 0],
        x.T,
        x[None],
        x[[[0, 1]], [[0, 1]]],
        np.roll(x, 1, 0),
        np.eye(10) @ x,
    ):
        assert getattr(other, "samples", None) is None
    assert type(x.sum()) is np.float64


def test_tokens_that_are_out_of_step_are_refused():
    x, y = np.random.default_rng(0).normal(size=(2, 10, 2))
    other = np.repeat(np.arange(4), [2, 2, 2, 4])
    mats = [TokenRows(x, SAMPLES, POSITIONS), TokenRows(y, other, POSITIONS)]
    with pytest.raises(
        repcheck.InputError, match="row 2 is of sample 0 in matrix 0 and of sample 1"
    ):
        repcheck.cca(mats)
    np.testing.assert_allclose(repcheck.cca([mats[0], np.asarray(mats[1])]), repcheck.cca([x, y]))
    np.testing.assert_allclose(repcheck.cca([mats[0], mats[1][::-1]]), repcheck.cca([x, y[::-1]]))


def test_a_noted_precision_counts_in_memory_in_a_file_and_in_moments(tmp_path):
    rng = np.random.default_rng(0)
    sources = rng.normal(size=(400, 3))
    halves = [(sources @ rng.normal(size=(3, 20))).astype("float16") for _ in range(2)]
    widened = [half.astype("float32") for half in halves]
    assert repcheck.cca(widened)[0, 1] < 0.5
    for name, values in zip("ab", widened, strict=True):
        with (tmp_path / name).open("wb") as file:
            np.save(file, values)
            write_notes(file, Notes(2**-10, None, (name,), (0, 0)))
    noted = [with_notes(values, 2**-10, None) for values in widened]
    mapped = [np.load(tmp_path / name, mmap_mode="r") for name in "ab"]
    for mats in noted, mapped:
        seen = (
            repcheck.Accumulator().update([m[:150] for m in mats]).update([m[150:] for m in mats])
        )
        for source in mats, seen:
            assert repcheck.cca(source)[0, 1] == pytest.approx(1, abs=1e-4)


def test_other_mapped_files_have_no_notes(tmp_path):
    x = np.random.default_rng(0).normal(size=(30, 3))
    x.tofile(tmp_path / "raw")
    with (tmp_path / "several").open("wb") as file:
        np.save(file, x)
        np.save(file, 0.5)
    raw = np.memmap(tmp_path / "raw", float, "r", shape=x.shape)
    result = repcheck.similarity([raw], [np.load(tmp_path / "several", "r")], measure="cca")
    assert result.kept_rank.tolist() == [3, 3]


@pytest.mark.parametrize("zero", [273.15, 273.15005])
def test_whole_numbers_with_one_offset_are_not_taken_for_a_16_bit_layer(zero):
    """In float32, whole degrees in kelvin all end in the same bits."""
    rng = np.random.default_rng(0)
    degrees = rng.integers(0, 30, (300, 1)) + (rng.random((300, 6)) < 0.02)
    kelvin = (degrees + zero).astype(np.float32)
    assert repcheck.similarity(kelvin, degrees, measure="cca").kept_rank.tolist() == [6, 6]
