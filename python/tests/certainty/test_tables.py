import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from repcheck import CertaintyMap, InputError, InputTypeError, RepcheckWarning, TooLargeError

N = 200
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "real": RNG.normal(size=N).astype(np.float32),
        "byte": RNG.integers(0, 256, N).astype(np.uint8),
        "cylinders": RNG.choice([4, 6, 12], N),
        "nullable": pd.array(RNG.integers(-500, 500, N), "Int32"),
        "flag": RNG.random(N) < 0.3,
        "maybe": pd.array(RNG.choice(np.array([True, False, None]), N), "boolean"),
        "size": pd.Categorical(RNG.choice(["S", "L", None], N), ["S", "M", "L"], ordered=True),
        "text": RNG.choice(["b", "a b", None], N),
        "mixed": RNG.choice(np.array([0, 1, "a b"], dtype=object), N),
        "constant": np.full(N, 0.1),
    },
    index=np.arange(N)[::-1],
)


def zeros(rows):
    return np.zeros(rows.shape[0])


def mapped(data, **options):
    """A map, and the batches that its model saw."""
    seen = []
    fitted = CertaintyMap(lambda rows: seen.append(rows) or zeros(rows), n_samples=2000, **options)
    return fitted.fit(data), seen


def test_pandas_columns_keep_their_dtypes_and_get_valid_values():
    before = FRAME.copy()
    fitted, seen = mapped(FRAME)
    for name in FRAME:
        fitted.effect(name)
    pd.testing.assert_frame_equal(FRAME, before)
    for batch in seen:
        pd.testing.assert_series_equal(batch.dtypes, FRAME.dtypes)
    drawn = pd.concat(seen)
    for name in FRAME.drop(columns="real"):
        assert set(map(str, drawn[name])) == set(map(str, FRAME[name]))
    assert drawn["real"].nunique() > 5 * N


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("cylinders", [4, 6, 12]),
        ("flag", [False, True]),
        ("maybe", [False, True, None]),
        ("size", ["S", "M", "L", None]),
        ("text", ["a b", "b", None]),
        ("mixed", [0, 1, "a b"]),
        ("constant", [0.1]),
    ],
)
def test_each_level_has_a_bin_with_its_count_of_rows(name, levels):
    view = mapped(FRAME)[0].view(name)
    assert view.centers[0].tolist() == levels
    column = FRAME[name]
    counts = [(column.isna() if level is None else column == level).sum() for level in levels]
    assert view.support.tolist() == counts
    assert view.supported.tolist() == [count > 0 for count in counts]


def test_counts_saved_with_a_decimal_point_give_the_same_map():
    counts = FRAME[["byte", "cylinders"]].astype(int)
    (whole, expected), (fitted, seen) = mapped(counts), mapped(counts.astype(float))
    pd.testing.assert_frame_equal(seen[0], expected[0].astype(float))
    pd.testing.assert_frame_equal(fitted.view(0, 1).to_frame(), whole.view(0, 1).to_frame())
    in_array = mapped(counts.to_numpy(float))[0].view(0, 1)
    np.testing.assert_array_equal(in_array.support, whole.view(0, 1).support)


@pytest.mark.parametrize("n_rows", [3, 200])
def test_zeros_and_ones_in_a_float_array_are_two_levels(n_rows):
    rows = np.column_stack([RNG.normal(size=n_rows), np.arange(n_rows) % 2])
    assert mapped(rows)[0].view(1).centers[0].tolist() == [0, 1]


def test_a_few_rows_of_large_integers_are_not_levels():
    view = mapped(np.array([[100], [5000], [2**63 - 1]]))[0].view(0)
    assert len(view.centers[0]) == 50


def test_the_largest_integers_do_not_wrap_around():
    assert np.concatenate(mapped(np.array([[100], [5000], [2**63 - 1]]))[1]).min() == 100


def test_more_than_255_levels():
    names = [f"town {chr(0x4E00 + index)}" for index in range(300)]
    frame = pd.DataFrame({"town": names, "value": np.arange(300.0) % 2})
    fitted = CertaintyMap(lambda rows: rows["town"] == names[299], n_samples=5000).fit(frame)
    assert fitted.view("town").mean[:, 0].tolist() == [0] * 299 + [1]


def test_polars_gives_the_same_map_in_its_own_types():
    frame = FRAME.drop(columns="mixed")
    schema = {"real": pl.Float32, "byte": pl.UInt8, "size": pl.Enum(["S", "M", "L"])}
    cells = frame.astype(object).where(frame.notna(), None).to_dict("list")
    polars = pl.DataFrame(cells, schema_overrides=schema)
    assert all(batch.schema == polars.schema for batch in mapped(polars)[1])
    views = [
        CertaintyMap(lambda rows: rows["real"] * rows["byte"], n_samples=2000)
        .fit(data)
        .view("size", "text", "maybe")
        for data in (frame, polars)
    ]
    pd.testing.assert_frame_equal(views[0].to_frame(), views[1].to_frame())


@pytest.mark.parametrize(
    "data",
    [
        RNG.normal(size=(30, 2)).astype(np.float32),
        RNG.integers(0, 1000, (30, 2)).astype(np.int16),
        RNG.random((30, 2)) < 0.5,
        np.array([[0.5, "a", 1], [1.5, "b", 2]], dtype=object),
        sparse.csc_matrix(np.eye(5)),
    ],
    ids=lambda data: f"{type(data).__name__} {data.dtype}",
)
def test_arrays_keep_their_container_and_dtype(data):
    for batch in mapped(data)[1]:
        assert (type(batch), batch.dtype, batch.shape[1]) == (type(data), data.dtype, data.shape[1])


def test_a_vector_is_one_feature():
    assert mapped(pd.Series([1.0, 2.0, 4.0], name="dose"))[0].view("dose").mean.shape == (50, 1)
    assert mapped([1.0, 2.0, 4.0])[1][0].shape[1] == 1


def test_later_edits_to_the_data_and_pickling_change_nothing():
    frame = FRAME.copy()
    fitted = CertaintyMap(zeros, n_samples=500).fit(frame)
    expected = fitted.view("real", "text").to_frame(), fitted.effect("real").to_frame()
    frame.iloc[:, 0] *= 2
    fitted = pickle.loads(pickle.dumps(fitted))
    pd.testing.assert_frame_equal(fitted.view("real", "text").to_frame(), expected[0])
    pd.testing.assert_frame_equal(fitted.effect("real").to_frame(), expected[1])


def test_to_frame_has_a_row_for_each_bin_and_class():
    frame = pd.DataFrame({"mean": [1, 1, 2], "home": ["own", "rent", "own"]})

    def model(rows):
        return pd.DataFrame({"no": 1 - rows["mean"] / 4, "yes": rows["mean"] / 4})

    table = CertaintyMap(model, n_samples=100).fit(frame).view("mean", "home").to_frame()
    assert " ".join(table) == "mean_ home output mean stderr certainty support draws"
    assert table["mean_"].tolist() == [1] * 4 + [2] * 4
    assert table["output"].tolist() == ["no", "yes"] * 4
    assert table["support"].tolist() == [1] * 6 + [0] * 2
    np.testing.assert_allclose(table["certainty"], [0.75, 0.25, 0.75, 0.25, 0.5, 0.5, 0, 0])


def csv(*cells):
    return pd.read_csv(io.StringIO("\n".join(["dose", *cells])), sep=";")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"a": [np.nan, np.inf, 3]}), 'row 1, column "a" is infinite'),
        (np.array([[1, np.nan], [np.inf, 3]]), "row 1, column 0 is infinite"),
        (np.array([[1, np.nan], [2, np.nan]]), '"x1" is missing in every row'),
        ([[1, 2], [3]], "differ in length"),
        (pd.DataFrame({"when": pd.date_range("2020", periods=3)}), '"when" holds datetime'),
        (pd.DataFrame({"a": [[1], [2]]}), '"a" holds nested'),
        (pd.DataFrame({"a": [1j, 2]}), "complex"),
        (pd.DataFrame({"Unnamed: 0": range(5), "a": list("abcde")}), "row numbers"),
        (pd.read_csv(io.StringIO("a,\n1,\n2,")), "missing in every row"),
        (FRAME.head(1), "Too few rows"),
        (FRAME[[]], "no columns"),
        (np.zeros((3, 3, 3)), "3 dimensions"),
        (csv(*map(str, range(20)), "?"), r'numbers as text \(row 20: "\?"\)'),
        (csv(*(f"{n},5" for n in range(20))), r'numbers as text \(row 0: "0,5"\)'),
        (csv(*(f"${n}" for n in range(20))), "numbers as text"),
    ],
)
def test_refused_data(data, message):
    with pytest.raises(InputError, match=message):
        mapped(data)


def test_declared_categories_may_look_like_numbers():
    codes = pd.DataFrame({"zip": pd.Categorical([f"{n:05}" for n in range(20)])})
    assert len(mapped(codes)[0].view("zip").centers[0]) == 20
    assert len(mapped(csv("0", "1", "2", "3+"))[0].view("dose").centers[0]) == 4


@pytest.mark.parametrize("other", ["Café", " café ", "café.", "cafe\u0301"])
def test_levels_that_differ_only_in_spelling_are_pointed_out(other):
    with pytest.warns(RepcheckWarning, match="spell them alike"):
        mapped(pd.DataFrame({"place": ["café", "bar", other]}))


def test_classes_that_differ_only_in_spelling_are_pointed_out():
    with pytest.warns(RepcheckWarning, match='classes "yes" and "Yes"'):
        CertaintyMap(lambda rows: pd.DataFrame({"yes": zeros(rows), "Yes": 1})).fit([0.5, 1])


@pytest.mark.parametrize(
    ("features", "error", "message"),
    [
        (["reel"], InputError, 'Did you mean "real"'),
        ([10], InputError, "from 0 to 9"),
        ([True], InputTypeError, "name or a position"),
        ([], InputError, "at least one"),
        (["real", 0], InputError, "given twice"),
    ],
)
def test_refused_features(features, error, message):
    with pytest.raises(error, match=message):
        mapped(FRAME)[0].view(*features)


def test_repeated_column_names_need_a_position():
    fitted, seen = mapped(pd.DataFrame([[1, "x"], [2, "y"]], columns=["a", "a"]))
    assert list(seen[0]) == ["a", "a"]
    assert fitted.view(1).centers[0].tolist() == ["x", "y"]
    with pytest.raises(InputError, match="Several features"):
        fitted.view("a")


def test_what_cannot_fit_in_memory_is_refused():
    fitted = mapped(RNG.normal(size=(10, 200)))[0]
    for count in (8, 200):
        with pytest.raises(TooLargeError, match="fewer features"):
            fitted.view(*range(count))
    with pytest.raises(TooLargeError, match="Lower n_samples"):
        CertaintyMap(zeros, n_samples=10**13).fit(FRAME)
