import threading

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC

from certainty_oracle import correlated_rows, probit
from repcheck import CertaintyMap, InputError

ROWS = correlated_rows(120)
LABELS = np.array(["a b", "0", "1"])[np.digitize(ROWS[:, 0], [-0.5, 0.5])]
FRAME = pd.DataFrame({"x": 1000 * ROWS[:, 0], "home": np.where(ROWS[:, 1] > 0, "own", "rent")})


def fit(model, X=ROWS, y=None, **options):
    return CertaintyMap(model, n_samples=4000, **options).fit(X, y)


@pytest.mark.parametrize("model", [KNeighborsClassifier(), LinearSVC(C=100)])
def test_classifiers_keep_their_labels(model):
    view = fit(clone(model).fit(ROWS, LABELS)).view(0)
    assert view.outputs.tolist() == ["0", "1", "a b"]
    assert view.outputs[view.certainty[[0, -1]].argmax(axis=1)].tolist() == ["a b", "1"]


def test_labels_of_mixed_types_stay_as_they_are():
    class Model:
        classes_ = [0, 1, "a b"]

        def predict_proba(self, rows):
            return np.tile([0.2, 0.3, 0.5], (len(rows), 1))

    assert fit(Model()).view(0).to_frame()["output"][:3].tolist() == [0, 1, "a b"]


def test_a_function_names_its_classes_by_its_columns():
    fitted = fit(lambda rows: pd.DataFrame(probit(rows), columns=[7, "a b"]))
    assert fitted.classes_.tolist() == [7, "a b"]
    assert fit(probit).classes_.tolist() == [0, 1]


def test_a_regressor_may_have_several_outputs():
    fitted = fit(LinearRegression().fit(ROWS, ROWS[:, :2] * [1, 100]))
    view = fitted.view(0)
    assert view.certainty is None and not hasattr(fitted, "classes_")
    assert np.nanmax(abs(view.mean[:, 0] - view.centers[0])) < np.ptp(ROWS[:, 0]) / 100


def test_the_model_is_called_in_batches_on_this_thread_and_views_never_call_it():
    calls = []

    def model(rows):
        calls.append((len(rows), threading.get_ident()))
        return probit(rows)

    fitted = CertaintyMap(model, adaptive=False).fit(ROWS)
    fitted.view(0, 1, 2)
    sizes, threads = zip(*calls, strict=True)
    assert sum(sizes) == 50_000 and len(sizes) > 1
    assert set(threads) == {threading.get_ident()}


def test_an_unfitted_estimator_is_copied_and_trained_on_scaled_data():
    estimator, rows = LogisticRegression(), ROWS * [1e-13, 1, 1e6]
    fitted = fit(estimator, rows, LABELS)
    assert not hasattr(estimator, "coef_")

    def scale(values):
        return (values - rows.min(axis=0)) / np.ptp(rows, axis=0)

    by_hand = LogisticRegression().fit(scale(rows), LABELS)
    np.testing.assert_allclose(fitted.model_.coef_, by_hand.coef_, atol=1e-9)
    expected = fit(lambda values: by_hand.predict_proba(scale(values)), rows).view(0)
    np.testing.assert_allclose(fitted.view(0).mean, expected.mean, atol=1e-9)


def test_an_unfitted_estimator_learns_from_text_columns():
    encoder = make_column_transformer((OneHotEncoder(), ["home"]), remainder="passthrough")
    target = FRAME["x"] + 50 * (FRAME["home"] == "rent")
    for estimator in (LinearRegression(), make_pipeline(encoder, LinearRegression())):
        effect = fit(estimator, FRAME, target).effect("home").effect[:, 0]
        assert effect[1] - effect[0] == pytest.approx(50)


@pytest.mark.parametrize("bandwidth", ["auto", 0.02])
@pytest.mark.parametrize("transform", [np.log, logit])
def test_a_pipeline_that_fails_beyond_the_data_gets_input_inside_it(transform, bandwidth):
    rows = np.column_stack([np.linspace(0.01, 0.99, 120), ROWS[:, 0]])
    encoder = make_column_transformer((FunctionTransformer(transform), [0]), ("passthrough", [1]))
    pipeline = make_pipeline(encoder, LinearRegression()).fit(rows, transform(rows[:, 0]))
    view = fit(pipeline, rows, bandwidth=bandwidth).view(0)
    np.testing.assert_allclose(view.mean[3:-3, 0], transform(view.centers[0][3:-3]), atol=0.03)


def test_targets_in_another_order_than_the_rows_are_refused():
    with pytest.raises(InputError, match="another order.* in X .* in y"):
        fit(LinearRegression(), FRAME.sort_values("x"), FRAME["x"])


def test_a_fitted_model_gets_only_the_columns_that_it_knows():
    model = LogisticRegression().fit(FRAME[["x"]], LABELS)
    assert fit(model, FRAME.assign(label=LABELS)).feature_names_in_.tolist() == ["x"]


@pytest.mark.parametrize(
    "detector", [lambda rows: rows[:, 0] > 0, lambda rows: np.where(rows[:, 0] > 0, -1, 1)]
)
def test_a_detector_zeroes_certainty_and_leaves_the_mean(detector):
    plain, view = fit(probit).view(0), fit(probit, outlier_detector=detector).view(0)
    np.testing.assert_array_equal(view.mean, plain.mean)
    width = np.ptp(ROWS[:, 0]) / 50
    beyond, before = view.centers[0] > width, view.centers[0] < -width
    assert not view.certainty[beyond].any()
    np.testing.assert_allclose(view.certainty[before], plain.certainty[before])


def test_a_detector_may_be_an_estimator_fitted_or_not():
    for detector in (IsolationForest(n_estimators=20), IsolationForest(random_state=0).fit(ROWS)):
        view = fit(probit, outlier_detector=detector).view(0)
        total = view.certainty.sum(axis=1)
        assert total[view.support.argmax()] > 0.7 > 0.3 > total[-1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            lambda rows: np.where(rows[:, 0] > 1, np.nan, 0),
            r"NaN for \d+ of 1000 rows, first for x0",
        ),
        (lambda rows: np.full(len(rows), np.inf), "an infinite value"),
        (lambda rows: rows[:5, 0], "wrong shape, 5 x 1, for 1000 rows"),
        (lambda rows: probit(rows).T, "wrong shape"),
        (lambda rows: np.zeros((len(rows), 2, 2)), "3 dimensions"),
        (lambda rows: None, "one number or one row"),
        (lambda rows: np.full(len(rows), "yes"), "one number or one row"),
        (lambda rows: rows, "not class probabilities"),
        (LogisticRegression(), "not fitted"),
        (LogisticRegression, "is a class"),
        ("model", "must be a function"),
        (KNeighborsClassifier().fit(ROWS, ROWS > 0), "several targets"),
    ],
)
def test_refused_models(model, message):
    with pytest.raises(InputError, match=message):
        fit(model)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_unfitted_boosting_learns_from_text(dtype):
    frame = FRAME.astype({"home": dtype})
    fitted = fit(HistGradientBoostingClassifier(max_iter=50), frame, frame["home"] == "rent")
    np.testing.assert_allclose(fitted.view("home").mean, np.eye(2), atol=0.01)


def test_a_pipeline_that_does_not_encode_text_is_told_so():
    with pytest.raises(ValueError, match="must encode the categories in .home."):
        fit(make_pipeline(LogisticRegression()), FRAME, LABELS)


@pytest.mark.parametrize("adaptive", [False, True])
def test_classes_are_aligned_by_name_whichever_a_batch_has(adaptive):
    # Sorted rows give the first batch one class, and later batches others.
    groups = pd.DataFrame({"group": np.repeat(["c", "a", "b"], [70, 29, 1])})

    def model(rows):
        return pd.get_dummies(rows["group"], dtype=float)[rows["group"].unique()[::-1]]

    fitted = CertaintyMap(model, adaptive=adaptive, n_samples=80_000).fit(groups)
    view, effect = fitted.view("group"), fitted.effect("group")
    expected = view.centers[0][:, None] == fitted.classes_
    assert sorted(fitted.classes_) == ["a", "b", "c"]
    np.testing.assert_allclose(view.certainty, expected)
    np.testing.assert_allclose(effect.effect, expected - [0.29, 0.01, 0.7] @ expected, atol=1e-12)


def test_refitting_an_estimator_does_not_change_the_effect():
    model = LinearRegression().fit(ROWS, ROWS[:, 0])
    maps, through_function = [fit(model), fit(model.predict)], fit(lambda rows: model.predict(rows))
    model.fit(ROWS, -ROWS[:, 0])
    for fitted in maps:
        effect = fitted.effect(0)
        assert np.nanmax(abs(np.diff(effect.effect[:, 0]) - np.diff(effect.centers[0]))) < 1e-9
    with pytest.raises(InputError, match="Fit the map again"):
        through_function.effect(0)


def test_a_model_that_predicts_at_random_has_an_effect():
    rng = np.random.default_rng(0)
    effect = fit(lambda rows: rows[:, 0] + rng.normal(0, 0.02, len(rows))).effect(0)
    assert np.nanstd(effect.effect[:, 0] - effect.centers[0]) < 0.1


def test_a_model_must_keep_its_width():
    widths = iter([2, 3])
    with pytest.raises(InputError, match="same outputs"):
        fit(lambda rows: np.zeros((len(rows), next(widths))))


def test_a_detector_of_zeros_and_ones_is_ambiguous():
    with pytest.raises(InputError, match="True or -1"):
        fit(probit, outlier_detector=lambda rows: (rows[:, 0] > 0).astype(int))


@pytest.mark.parametrize(
    ("model", "shows"),
    [
        (LogisticRegression(), "probabilities"),
        (LinearSVC(), "votes"),
        (LinearRegression(), "values"),
    ],
)
def test_printing_says_what_a_map_shows(model, shows):
    assert f"Shows {shows}" in str(fit(model, ROWS, ROWS[:, 0] > 0))


def test_a_view_needs_a_fit():
    with pytest.raises(NotFittedError):
        CertaintyMap(probit).view(0)


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_cluster_numbers_are_not_averaged(wrap):
    with pytest.raises(InputError, match="cluster numbers"):
        fit(wrap(KMeans(3, random_state=0)).fit(ROWS))
