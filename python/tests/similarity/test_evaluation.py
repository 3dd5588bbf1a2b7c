import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import evaluation_oracle as oracle
import repcheck
from repcheck import Dissimilarity, InputError, RepcheckWarning, evaluate_models
from repcheck._similarity.evaluation.resampled import Sample

METHODS = [*oracle.RANKED, "pearson", "cosine", "whitened_cosine", "whitened_correlation"]


def study(seed=0, n_subjects=6, n_conditions=10, noise=1.0):
    """Squares. The last model is one of categories, and so full of ties."""
    rng = np.random.default_rng(seed)
    true, other = rng.normal(size=(2, n_conditions, 5))
    subjects = [
        squareform(pdist(true + noise * rng.normal(size=true.shape))) for _ in range(n_subjects)
    ]
    kinds = np.argsort(np.argsort(true[:, 0])) * 3 // n_conditions
    models = {"true": pdist(true), "other": pdist(other), "kinds": pdist(kinds[:, None]) > 0}
    return subjects, {name: squareform(1.0 * values) for name, values in models.items()}


@pytest.mark.parametrize("method", METHODS)
def test_scores_are_rsas_and_ceilings_the_definitions(method):
    subjects, models = study()
    result = evaluate_models(subjects, models, method)
    scores, others, everyone = oracle.sample_scores(subjects, models.values(), method)
    assert result.scores == pytest.approx(scores, abs=1e-12)
    assert result.noise_ceiling == pytest.approx((others.mean(), everyone.mean()), abs=1e-12)
    by_rsa = repcheck.similarity(subjects, models, measure="rsa", method=method).values
    assert result.scores == pytest.approx(by_rsa, abs=1e-12)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=8)
@given(seed=st.integers(0, 999))
def test_weights_stand_for_copies_of_conditions(method, seed):
    subjects, models = study(seed, 3)
    rng = np.random.default_rng(seed)
    drawn = np.r_[rng.choice(10, 6, replace=False), rng.integers(10, size=4)]
    sides = [np.array([squareform(d) for d in side]) for side in (subjects, models.values())]
    found = Sample(np.bincount(drawn, minlength=10)).scores(*sides, method)
    expected = oracle.sample_scores(subjects, models.values(), method, drawn)
    for ours, theirs in zip(found, expected, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-11)


def test_new_subjects_get_t_tests_with_holms_correction():
    subjects, models = study(noise=2)
    scores, others, _ = oracle.sample_scores(subjects, models.values(), "rho_a")
    result = evaluate_models(subjects, models, interval=0.9)
    table, pairs = result.to_frame(), result.differences()
    assert list(table.p_value) == pytest.approx(
        stats.ttest_1samp(scores, 0, alternative="greater").pvalue
    )
    shortfall = stats.ttest_1samp(scores - others[:, None], 0, alternative="less")
    assert list(table.p_ceiling) == pytest.approx(shortfall.pvalue)
    ends = stats.ttest_1samp(scores, 0).confidence_interval(0.9)
    assert pytest.approx(np.array(ends)) == table[["lower", "upper"]].to_numpy().T
    paired = stats.ttest_rel(scores[:, [0, 0, 1]], scores[:, [1, 2, 2]])
    assert list(pairs.p_value) == pytest.approx(paired.pvalue)
    low, middle, high = np.sort(paired.pvalue)
    holm = [3 * low, max(3 * low, 2 * middle), max(3 * low, 2 * middle, high)]
    assert sorted(pairs.p_adjusted) == pytest.approx(np.minimum(holm, 1))
    assert (list(pairs["first"]), list(pairs.second)) == (
        ["true", "true", "other"],
        ["other", "kinds", "kinds"],
    )


def test_both_agrees_with_drawing_subjects_too():
    subjects, models = study(n_subjects=12, n_conditions=12, noise=1.5)
    rng = np.random.default_rng(1)
    errors, t = oracle.two_factor_error(subjects, models.values(), "pearson", 1000, rng)
    table = evaluate_models(subjects, models, "pearson", over="both", resamples=3000).to_frame()
    assert list(table.stderr) == pytest.approx(errors, rel=0.1)
    assert list(table.p_value) == pytest.approx(t.sf(table["mean"] / table.stderr))


def test_only_both_allows_for_the_luck_of_the_conditions():
    rng, rejected = np.random.default_rng(0), {"subjects": 0, "both": 0}
    for _ in range(60):
        data = oracle.equally_good("both", 12, 16, 0.5, rng)
        for over in rejected:
            result = evaluate_models(*data, over=over, distance="euclidean", resamples=40)
            rejected[over] += result.differences().p_value[0] <= 0.05
    assert rejected["both"] <= 6 < 18 <= rejected["subjects"]


def test_a_few_outlying_conditions_do_not_decide_between_equal_models():
    rng, rejected = np.random.default_rng(0), 0
    for _ in range(200):
        models = list(rng.lognormal(size=(2, 20, 4)))
        result = evaluate_models(
            [np.hstack(models)], models, "pearson", distance="euclidean", resamples=30
        )
        rejected += result.difference_columns["p_value"][0] <= 0.05
    assert rejected <= 20  # the bootstrap alone rejects about 37


def test_one_subject_gets_inference_over_conditions():
    (subject,), models = study(n_subjects=1, n_conditions=30, noise=0.5)
    result = evaluate_models(Dissimilarity(subject), models, resamples=200)
    assert result.over == "conditions"
    assert np.isnan(result.noise_ceiling).all()
    assert result.differences().p_adjusted[0] < 0.001
    assert "new conditions, for this subject" in repr(result)
    assert "ceiling" not in repr(result)


def test_every_container_gives_the_same():
    subjects, models = study()
    expected = oracle.sample_scores(subjects, models.values(), "rho_a")[0]
    for form in squareform, Dissimilarity, pd.DataFrame, np.ndarray.tolist:
        converted = {name: form(d) for name, d in models.items()}
        assert evaluate_models(map(form, subjects), converted).scores == pytest.approx(expected)
    assert evaluate_models(np.array(subjects), models["true"]).scores == pytest.approx(
        expected[:, :1]
    )


def test_layers_are_models_and_their_ties_survive_rounding():
    subjects, _ = study(n_conditions=12)
    kinds = np.arange(12) % 3
    layer = np.random.default_rng(0).normal(size=(12, 12)).astype(np.float32)
    result = evaluate_models(subjects, {"layer": layer, "kinds": 0.1 + np.eye(3)[kinds] / 7})
    squares = [squareform(pdist(layer, "correlation")), 1.0 * (kinds[:, None] != kinds)]
    assert result.scores == pytest.approx(oracle.sample_scores(subjects, squares, "rho_a")[0])
    assert 'with the correlation distance: matrix "layer" of models' in repr(result)


def test_one_feature_has_its_differences_and_two_have_no_correlation():
    subjects, _ = study()
    steps = np.abs(np.subtract.outer(range(10), range(10)))
    result = evaluate_models(subjects, {"dose": 3 + np.arange(10) / 10})
    assert result.scores == pytest.approx(oracle.sample_scores(subjects, [steps], "rho_a")[0])
    with pytest.warns(RepcheckWarning, match="1 or -1 is every correlation"):
        evaluate_models(subjects, [subjects[0][:, :2]])


def test_a_model_with_no_score_spoils_no_other():
    subjects, models = study()
    with pytest.warns(RepcheckWarning, match='equally far apart in matrix "flat"'):
        result = evaluate_models(subjects, {"flat": 1 - np.eye(10)} | models)
    alone = evaluate_models(subjects, models)
    assert result.to_frame().iloc[0, 1:].isna().all()
    assert list(result.differences().p_adjusted[3:]) == pytest.approx(
        list(alone.differences().p_adjusted)
    )
    assert repr(result).splitlines()[-1] == repr(alone).splitlines()[-1]


def test_equal_models_do_not_differ_and_a_rare_kind_may_go_undrawn():
    subjects, models = study()
    odd_one = squareform(pdist(np.eye(10)[:, :1]))
    rivals = {"a": models["true"], "b": 3 * models["true"], "odd": odd_one}
    result = evaluate_models(subjects, rivals, "pearson", over="both", resamples=50)
    assert result.differences().p_value[0] == 1
    assert result.to_frame().notna().all(axis=None)


def test_labels_are_checked_and_their_lack_is_said():
    subjects, models = study()
    labelled = [Dissimilarity(d, list("abcdefghij")) for d in subjects]
    assert 'in the order "a", "b"' in repr(evaluate_models(labelled, models))
    with pytest.raises(InputError, match="another order"):
        evaluate_models(labelled, [Dissimilarity(models["true"], list("bacdefghij"))])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: 1 - d / 10, "diagonal"),
        (lambda d: d + np.triu(d), "not symmetric"),
        (lambda d: d[:9, :9], "row counts differ"),
        (lambda d: squareform(d)[1:], "not one for each pair"),
        (lambda d: 1 - np.eye(10), "Leave that subject out"),
    ],
)
def test_a_faulty_subject_is_refused(change, message):
    subjects, models = study()
    with pytest.raises(InputError, match=message):
        evaluate_models([*subjects, change(subjects[0])], models)


def test_too_few_conditions_to_resample():
    with pytest.raises(InputError, match="at least 6"):
        evaluate_models(*study(n_conditions=5), over="both")


def test_the_plot_marks_who_beats_whom_and_a_pickle_keeps_all():
    subjects, models = study(n_subjects=12, n_conditions=20, noise=0.3)
    named = dict(zip(["$true$", "<other>", "kinds"], models.values(), strict=True))
    result = pickle.loads(pickle.dumps(evaluate_models(subjects, named)))
    ax = result.plot()
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_xticklabels()] == list(named)
    assert [bar.get_height() for bar in ax.containers[0]] == pytest.approx(result.scores.mean(0))
    assert [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "o"] == [2, 0]
    assert "&lt;other&gt;" in result._repr_html_()
    assert '"$true$" scores highest, and beats every other' in repr(result)
    plt.close(ax.figure)


def test_a_vector_is_never_read_in_a_way_that_goes_unsaid():
    subjects = list(np.random.default_rng(0).random((2, 6)))
    heading = evaluate_models(subjects, {"size": [1, 2, 4, 8]}).heading()
    assert 'absolute differences: matrix "size"' in heading
    with pytest.raises(InputError, match="samples or of their pairs"):
        evaluate_models([one[:3] for one in subjects], [[1, 3, 2]])
