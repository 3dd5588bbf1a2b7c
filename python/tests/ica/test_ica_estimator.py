import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.utils import estimator_checks

from ica_definition import best_matches, mixture
from repcheck import ICA, InputError, RepcheckWarning
from repcheck._ica.r import estimator

SOURCES, X = mixture()
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


@pytest.fixture(scope="module")
def model():
    return ICA(3).fit(FRAME)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.filterwarnings("ignore::repcheck.RepcheckWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "symmetric", "contrast": "logcosh"}, {"algorithm": "infomax"}]
)
def test_scikit_learn_checks(options):
    model = ICA(**options)
    estimator_checks.check_estimator(model)
    estimator_checks.check_transformer_get_feature_names_out("ICA", model)
    estimator_checks.check_transformer_get_feature_names_out_pandas("ICA", model)
    estimator_checks.check_set_output_transform_pandas("ICA", model)
    estimator_checks.check_global_output_transform_pandas("ICA", model)


@pytest.mark.parametrize(
    "container",
    [np.asfortranarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, sparse.coo_array],
)
def test_containers_give_the_same_bits(model, container):
    np.testing.assert_array_equal(ICA(3).fit_transform(container(X)), model.transform(X))


def test_the_input_is_not_modified():
    x = X.copy()
    model = ICA(3, feature_scaling=True).fit(x)
    model.inverse_transform(x, exclude=0)
    np.testing.assert_array_equal(x, X)
    assert model.mixing_.all()


@pytest.mark.parametrize(
    "rows",
    [
        FRAME[["c", "a", "b"]][:1],
        pl.DataFrame(FRAME[["c", "a", "b"]][:1].to_dict("list")),
        FRAME.iloc[0][::-1],
        FRAME.iloc[0][::-1].to_dict(),
        X[:1],
        pd.DataFrame(X[:1]),
    ],
)
def test_columns_are_matched_by_name_or_else_by_position(model, rows):
    np.testing.assert_allclose(model.transform(rows), model.transform(X)[:1], atol=1e-14)


def test_numbers_as_labels_are_matched_too():
    channels = pd.DataFrame(X, columns=[2, 0, 1])
    model = ICA(3).fit(channels)
    np.testing.assert_array_equal(model.transform(channels[[0, 1, 2]]), model.transform(X))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FRAME[["a", "c"]], '"b" is missing'),
        (FRAME[["a", "b", "c", "a"]], '"a" is repeated'),
        (FRAME.iloc[0][["a", "b", "c", "a"]], '"a" is repeated'),
        (FRAME.assign(d=1), '"d" is extra'),
        ({"a": 1, "B": 2, "c": 3}, '"b" is missing; "B" is extra'),
        ({"c": None, "b": 2, "a": 3}, 'column "c" is missing'),
        ({"a": 1, "b": "2", "c": 3}, 'column "b" holds text'),
        (FRAME.to_dict("list"), "several samples as a data frame"),
        (X[:, :2], "has 2 features, but ICA is expecting 3"),
        (X[0], "is a vector"),
    ],
)
def test_other_columns_are_refused_by_name(model, rows, message):
    with pytest.raises(InputError, match=message):
        model.transform(rows)


def test_repeated_training_names_serve_only_in_their_order():
    doubled = FRAME[["a", "b", "c", "a"]]
    model = ICA(3).fit(doubled)
    assert best_matches(SOURCES, model.transform(doubled)).min() > 0.99
    with pytest.raises(InputError, match="repeated in the training data"):
        model.transform(FRAME)


def test_refitting_forgets_the_names():
    with pytest.raises(InputError, match="fitted on columns with none"):
        ICA(3).fit(FRAME).fit(X).transform({"a": 1, "b": 2, "c": 3})


def test_frames_come_out_with_component_names():
    model = ICA(3).set_output(transform="pandas").fit(FRAME)
    sources = model.transform(FRAME[5:9])
    assert list(sources) == ["component_1", "component_2", "component_3"]
    assert list(sources.index) == [5, 6, 7, 8]
    np.testing.assert_allclose(model.transform(FRAME.iloc[5]), sources[:1])
    np.testing.assert_allclose(model.inverse_transform(sources.iloc[:, ::-1]), X[5:9])


@pytest.mark.parametrize("exclude", [1, [1], "component_2", np.array([False, True, False])])
def test_leaving_out_a_component_removes_its_source(exclude):
    model = ICA(3, feature_scaling=True).fit(X)
    sources = model.transform(X)
    removed = np.linalg.lstsq(sources[:, [1]], X - X.mean(axis=0))[0]
    cleaned = model.inverse_transform(sources, exclude=exclude)
    np.testing.assert_allclose(cleaned, X - sources[:, [1]] @ removed, atol=1e-10)


@pytest.mark.parametrize("exclude", [3, -1, 0.5, "component_0", [[0]]])
def test_an_unknown_component_is_refused(model, exclude):
    with pytest.raises(InputError, match="There is no component|A component is a name"):
        model.inverse_transform(X, exclude=exclude)


def test_too_few_flags_are_counted(model):
    with pytest.raises(InputError, match=r"2 flag\(s\) for 3 component"):
        model.inverse_transform(X, exclude=[True, False])


def test_summary_prints_every_column_and_pickles_as_a_plain_frame(model):
    table = model.summary()
    assert str(table).splitlines()[0].split() == list(table.columns)
    opened = pickle.loads(pickle.dumps(table))
    assert type(opened) is pd.DataFrame and opened.equals(table)


def test_summary_has_a_row_for_each_component(model):
    row = model.summary().loc["component_2"]
    assert (row.convergence, row.iterations) == ("tolerance", model.iterations_[1])


def test_options_from_r_build_an_estimator():
    built = estimator({"n_components": 3.0, "contrast": "EXP"})
    assert built.get_params() == ICA(3, contrast="exp").get_params()


def test_the_plot_shows_sources_and_loadings():
    names = [r"$\bad{$", "a_b", "<c>"]
    model = ICA(3).fit(pd.DataFrame(X, columns=names))
    figure = model.plot(X, components=["component_3"])
    figure.canvas.draw()
    source, loadings = figure.axes
    np.testing.assert_array_equal(source.lines[0].get_ydata(), model.transform(X)[:, 2])
    np.testing.assert_allclose([bar.get_height() for bar in loadings.patches], model.mixing_[:, 2])
    assert [label.get_text() for label in loadings.get_xticklabels()] == names


def test_the_plot_marks_doubtful_components():
    with pytest.warns(RepcheckWarning):
        model = ICA(2, maximum_iterations=1).fit(np.random.default_rng(0).normal(size=(500, 150)))
    labels = [axes.get_ylabel() for axes in model.plot().axes]
    assert labels == [
        "component_1\nnot converged\nnot identifiable",
        "component_2\nnot identifiable",
    ]
