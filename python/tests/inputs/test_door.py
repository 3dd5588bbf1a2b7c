import io
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import definitions
import repcheck
from repcheck._runtime import memory

RNG = np.random.default_rng(0)
X = RNG.integers(0, 9, (30, 4)).astype(float)
Y = X[:, :3] + RNG.normal(size=(30, 3))
NAMES = list("abcd")


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


CONTAINERS = {
    "nested lists": lambda x: x.tolist(),
    "tuples": lambda x: tuple(map(tuple, x)),
    "list of rows": list,
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "big-endian": lambda x: x.astype(">f8"),
    "objects": lambda x: x.astype(object),
    "decimals": lambda x: [[Decimal(v) for v in row] for row in x],
    "mask that hides nothing": lambda x: np.ma.array(x, mask=False),
    "pandas": lambda x: pd.DataFrame(x, columns=NAMES),
    "pandas, unnamed": pd.DataFrame,
    "pandas, nullable": lambda x: pd.DataFrame(x).astype("Int64"),
    "pandas, mixed": lambda x: pd.DataFrame(x).astype({0: "int8", 1: object, 2: "Float32"}),
    "pandas, sparse": lambda x: pd.DataFrame(x).astype(pd.SparseDtype(float, 0)),
    "pandas, repeated names": lambda x: pd.DataFrame(x, columns=list("aabb")),
    "polars": lambda x: pl.DataFrame(x, schema=NAMES).cast({"a": pl.UInt8}),
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "lil": sparse.lil_matrix,
    **{
        name: lambda x, name=name: x.astype(name)
        for name in ["uint8", "int64", "float16", "float32", "longdouble"]
    },
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("measure", ["svcca", "pwcca", "dot_product", "cka", "rsa"])
def test_a_container_gives_the_bits_of_its_values(container, measure):
    function = getattr(repcheck, measure)
    np.testing.assert_array_equal(function([CONTAINERS[container](X), Y]), function([X, Y]))


@pytest.mark.parametrize(
    "vector", [np.array, list, pd.Series, pl.Series, lambda v: pd.Series(v).astype("Float64")]
)
def test_a_vector_is_one_column(vector):
    expected = np.corrcoef(X[:, 0], Y[:, 0])[0, 1] ** 2
    assert repcheck.cca([vector(X[:, 0]), Y[:, 0]])[0, 1] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_one_narrow_column_does_not_round_the_others(frame):
    mixed = frame({"time": 1e8 + X[:, 0], "level": X[:, 1].astype("float32")})
    np.testing.assert_allclose(repcheck.cca([mixed, Y]), definitions.cca([X[:, :2], Y]), atol=1e-9)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    "frame",
    [pd.DataFrame, pl.DataFrame, lambda x: pd.DataFrame(x).astype(pd.SparseDtype(x.dtype, 0))],
)
def test_the_rounding_of_a_narrow_frame_is_no_dimension(frame, dtype):
    rank_two = frame((X[:, :2] @ np.random.default_rng(1).normal(size=(2, 10))).astype(dtype))
    if dtype == "float16" and isinstance(rank_two, pl.DataFrame) and not hasattr(pl, "Float16"):
        pytest.skip("this Polars widens float16")
    expected = definitions.cca([X[:, :2], Y])
    np.testing.assert_allclose(repcheck.cca([rank_two, Y]), expected, atol=1e-3)


def test_booleans_memory_maps_and_collections(tmp_path):
    expected = definitions.svcca([(X > 4) * 1.0, Y])
    np.save(tmp_path / "y.npy", Y)
    mapped = np.load(tmp_path / "y.npy", mmap_mode="r")
    for mats in [(X > 4, mapped), {"x": pd.DataFrame(X > 4), "y": Y}, iter([X > 4, Y])]:
        np.testing.assert_allclose(repcheck.svcca(mats), expected, atol=1e-12)


def with_cell(value, dtype=float):
    x = X.astype(dtype)
    x[7, 2] = value
    return x


REFUSALS = {
    "NaN": (with_cell(np.nan), r"row 7, column 2 is missing"),
    "inf": (with_cell(-np.inf, "float32"), r"row 7, column 2 is infinite"),
    "None": (with_cell(None, object).tolist(), r"row 7, column 2 is missing"),
    "NA": (pd.DataFrame(with_cell(np.nan), columns=NAMES).astype("Int64"), r'row 7, column "c"'),
    "NA among objects": (pd.DataFrame(with_cell(pd.NA, object)), r"row 7, column 2 is missing"),
    "null": (pl.DataFrame(with_cell(np.nan), schema=NAMES).fill_nan(None), r'row 7, column "c"'),
    "sparse NaN": (sparse.csc_array(with_cell(np.nan)), r"row 7, column 2 is missing"),
    "masked": (np.ma.masked_equal(with_cell(99), 99), r"row 7, column 2 is masked"),
    "masked rows": (list(np.ma.masked_equal(with_cell(99), 99)), r"row 7, column 2 is masked"),
    "complex": (X + 0j, "is complex"),
    "one text cell": (with_cell("1,5", object).tolist(), r'column 2 \(row 7: "1,5"\) holds text'),
    "text array": (X.astype(str), "holds text"),
    "category": (pd.DataFrame(X, columns=NAMES).astype({"b": "category"}), '"b" holds category'),
    "category vector": (pd.Categorical(X[:, 0]), "holds category"),
    "dates": (pd.DataFrame({"day": pd.date_range("2020", periods=30)}), '"day" holds datetime'),
    "polars text": (pl.DataFrame({"word": ["w"] * 30}), '"word" holds text'),
    "empty column": (pd.DataFrame(X).assign(last=np.nan), "every row. Drop the column"),
    "decimal commas": (
        pd.read_csv(io.StringIO(pd.DataFrame(Y).to_csv(sep=";", decimal=",", index=False))),
        "wrong separator",
    ),
    "row numbers among numbered columns": (pd.DataFrame(X).reset_index(), "row numbers"),
    "ragged": ([[1, 2], [3]], "differ in length"),
    "3-D": (X.reshape(30, 2, 2), r"3 dimensions \(30, 2, 2\).*flatten"),
    "no columns": (X[:, :0], "no columns"),
    "fewer rows": (X[:20], "30 rows .* has 20"),
    "transposed": (X.T, "Transpose"),
    "scalar": (3.0, "single value"),
    "huge": (X * 1e200, "Rescale"),
    "tiny": (X * 1e-200, "Rescale"),
}


@pytest.mark.parametrize("kind", REFUSALS)
def test_a_refusal_names_the_matrix_and_the_cause(kind):
    data, cause = REFUSALS[kind]
    with pytest.raises(repcheck.InputError, match=cause) as refusal:
        repcheck.svcca({"fine": Y, "odd": data})
    assert 'matrix "odd"' in str(refusal.value)


@pytest.mark.parametrize(
    ("mats", "cause"),
    [
        ([], "empty"),
        (X, "list of matrices"),
        (pd.DataFrame(X), "list of matrices"),
        (np.stack([X, X]), r"list\(mats\)"),
        ("layers.csv", "list of matrices"),
        (None, "list of matrices"),
        ([X[:1], Y[:1]], "Too few rows"),
    ],
)
def test_what_is_no_set_of_matrices_is_refused(mats, cause):
    with pytest.raises(ValueError, match=cause):
        repcheck.svcca(mats)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize("rows", [slice(None), slice(3, None, 2), RNG.permutation(30)[:20]])
def test_row_numbers_left_by_saving_are_refused(read, rows):
    saved = pd.DataFrame(X, columns=NAMES).iloc[rows].to_csv()
    with pytest.raises(ValueError, match="row numbers.*index_col=0"):
        repcheck.svcca([read(io.StringIO(saved))])


@pytest.mark.parametrize("name", ["X", "...1", "index"])
def test_a_column_with_such_a_name_is_refused_only_when_it_counts(name):
    frame = pd.DataFrame(Y, columns=[name, "b", "c"])
    np.testing.assert_array_equal(repcheck.svcca([frame, X]), repcheck.svcca([Y, X]))
    with pytest.raises(ValueError, match="row numbers"):
        repcheck.svcca([frame.assign(**{name: np.arange(1, 31)})])


@pytest.mark.parametrize(
    "index",
    [
        range(30),
        [f"s{i}" for i in range(30)],
        pd.MultiIndex.from_product([range(5), list("abcdef")]),
    ],
)
def test_reordered_row_labels_are_refused_and_unrelated_ones_ignored(index):
    first, second = pd.DataFrame(X, index), pd.DataFrame(Y, index)
    unrelated = pd.DataFrame(Y, range(100, 130))
    with pytest.raises(ValueError, match="another order.*matrix 1.*matrix 2"):
        repcheck.svcca([unrelated, first, second.iloc[::-1]])
    np.testing.assert_array_equal(repcheck.svcca([first, unrelated]), repcheck.svcca([X, Y]))


@given(
    dropped=st.lists(st.integers(1, 28), min_size=2, max_size=2, unique=True), text=st.booleans()
)
def test_tables_that_lost_different_rows_are_refused(dropped, text):
    index = [f"s{i}" for i in range(30)] if text else range(30)
    x, y = (pd.DataFrame(m, index).drop(index[row]) for m, row in zip((X, Y), dropped, strict=True))
    with pytest.raises(
        ValueError, match=f"out of step: row {min(dropped)} is .*matrix 0.*matrix 1"
    ):
        repcheck.cca([x, y])
    kept = [np.delete(m, dropped, axis=0) for m in (X, Y)]
    aligned = [frame.loc[x.index.intersection(y.index)] for frame in (x, y)]
    np.testing.assert_allclose(repcheck.cca(aligned), definitions.cca(kept), atol=1e-9)


@pytest.mark.parametrize(
    "labels",
    [
        (range(30), [*range(5), *range(6, 31)]),  # one was numbered afresh
        (range(100, 130), range(125, 155)),  # few in common
    ],
)
def test_labels_that_show_no_displacement_are_matched_by_position(labels):
    frames = [pd.DataFrame(m, index) for m, index in zip((X, Y), labels, strict=True)]
    np.testing.assert_allclose(repcheck.cca(frames), definitions.cca([X, Y]), atol=1e-9)


def test_a_job_beyond_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**30)
    wide = RNG.normal(size=(4, 100_000))
    with pytest.raises(repcheck.TooLargeError, match=r"needs [\d,.]+ GiB.*1.0 GiB.*Pool"):
        repcheck.matched_correlation([wide, wide])


def test_a_warning_comes_once_and_points_at_the_caller():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        repcheck.svcca([X, np.ones(30), Y, np.zeros((30, 2))])
    assert [warning.filename for warning in caught] == [__file__]
    assert "matrix 1 and matrix 3" in str(caught[0].message)


def test_numbered_columns_keep_their_identity_from_batch_to_batch():
    seen = repcheck.Accumulator().update([pd.DataFrame(X), Y])
    seen.update([pd.DataFrame(X).iloc[:, ::-1], Y])
    np.testing.assert_allclose(repcheck.cca(seen), definitions.cca([X, Y]))


def test_a_matrix_beside_a_dask_array_keeps_its_precision_and_labels():
    import dask.array as da

    rank_two = (X[:, :2] @ np.random.default_rng(1).normal(size=(2, 10))).astype("float32")
    scores = repcheck.cca([rank_two, da.from_array(Y)])
    np.testing.assert_allclose(scores, definitions.cca([X[:, :2], Y]), atol=1e-6)
    with pytest.raises(ValueError, match="another order"):
        repcheck.cca([pd.DataFrame(X), pd.DataFrame(X)[::-1], da.from_array(Y)])


@pytest.mark.parametrize(
    "name", ["id", "ID", "sample_id", "SubjectID", "subject", "Patient.No", "userid"]
)
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_an_identifier_is_refused_and_a_measurement_of_that_name_is_not(name, kind):
    with pytest.raises(repcheck.InputError, match=f'identifies the rows.*match_rows.*by="{name}"'):
        repcheck.similarity([kind({"a": Y[:, 0], name: 1000.0 + 7 * RNG.permutation(30)}), X])
    for values in (Y[:, 1], np.arange(30) // 2):
        expected = definitions.cca([values[:, None] * 1.0, X])
        np.testing.assert_allclose(repcheck.cca([kind({name: values}), X]), expected)


@pytest.mark.parametrize("name", ["acid", "LIPID", "valid", "idle", "width", "sample_size", "Grid"])
def test_a_name_that_only_contains_those_letters_is_a_feature(name):
    expected = definitions.cca([np.arange(30.0)[:, None], X])
    np.testing.assert_allclose(repcheck.cca([pd.DataFrame({name: range(30)}), X]), expected)


DAYS, NUMBERS = pd.date_range("2020-01-01", periods=30), pd.Index(range(5, 35))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (DAYS.as_unit("ns"), DAYS.as_unit("s")),
        (DAYS, DAYS.date),
        (DAYS, DAYS.strftime("%Y-%m-%d %H:%M:%S")),
        (DAYS.tz_localize("UTC"), DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")),
        (DAYS.tz_localize("UTC"), DAYS),
        ((DAYS - DAYS[0]).as_unit("ns"), (DAYS - DAYS[0]).as_unit("s")),
        (NUMBERS, NUMBERS.astype(float)),
        (NUMBERS, NUMBERS.astype(float).astype(str)),
        (NUMBERS.astype("Int64"), pd.CategoricalIndex(NUMBERS.astype(float))),
        (NUMBERS / 10, (NUMBERS / 10).astype("float32")),
        (
            pd.MultiIndex.from_arrays([NUMBERS, DAYS]),
            pd.MultiIndex.from_arrays([NUMBERS * 1.0, DAYS.as_unit("s")]),
        ),
    ],
)
def test_row_labels_are_compared_by_value(first, second):
    x, y = pd.DataFrame(Y, first), pd.DataFrame(Y, second)
    assert repcheck.linear_cka([x, y])[0, 1] == pytest.approx(1)
    with pytest.raises(repcheck.InputError, match="another order.*match_rows"):
        repcheck.linear_cka([x, y.iloc[::-1]])
    assert repcheck.linear_cka(repcheck.match_rows([x, y.iloc[::-1]]))[0, 1] == pytest.approx(1)


def test_polars_integers_of_128_bits_are_read():
    wide, labels = pl.DataFrame(X).cast(pl.Int128), np.arange(30) % 2
    expected = definitions.cca([X, X[:, :1], Y])
    np.testing.assert_allclose(repcheck.cca([wide, wide.to_series(), Y]), expected)
    chances = [
        repcheck.similarity([X, Y], groups=g).chance
        for g in (labels, pl.Series(labels, dtype=pl.Int128))
    ]
    np.testing.assert_array_equal(*chances)
