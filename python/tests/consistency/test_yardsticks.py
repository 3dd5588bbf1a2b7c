"""What a score is read against: chance, the fitted rows, the baseline and the bootstrap."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.decomposition import PCA, FastICA, MiniBatchNMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.random_projection import GaussianRandomProjection

import alignment_oracle as oracle
from dependent_rows import autoregressive, subjects
from repcheck import ICA, ConsistencyEnsemble, InputError, RepcheckWarning, consistency, metrics

SUBJECTS = np.repeat(np.arange(16), np.resize([8, 12, 20], 16))
DRAWS = {
    "skewed": lambda rng: rng.exponential(size=(200, 3)),
    "slow": lambda rng: autoregressive(rng, 0.9, 200, 8),
    "walks": lambda rng: rng.normal(size=(200, 8)).cumsum(axis=0),
    "subjects": lambda rng: subjects(rng, SUBJECTS, 8),
}


class Recorder(TransformerMixin, BaseEstimator):
    """Keeps the rows that it is given, and embeds others less their mean."""

    def fit(self, X, y=None):
        self.rows_ = np.asarray(X)
        return self

    def transform(self, X):
        return np.asarray(X) - self.rows_.mean(axis=0)


def unrelated_score(draw, name, rng, count=40):
    return np.mean(
        [oracle.consistency([draw(rng), draw(rng)], name)["score"] for _ in range(count)]
    )


@pytest.mark.parametrize("name", oracle.FITS)
def test_chance_is_what_unrelated_runs_score_on_fitted_and_held_out_rows(name):
    rng, draw = np.random.default_rng(0), DRAWS["skewed"]
    fresh = [([draw(rng), draw(rng)], [draw(rng), draw(rng)]) for _ in range(30)]
    train, test = ([x, x + 0.1 * rng.normal(size=x.shape)] for x in (draw(rng), draw(rng)))
    fitted = np.mean([oracle.consistency(own, name)["score"] for own, _ in fresh])
    held_out = np.mean([oracle.consistency(own, name, other)["score"] for own, other in fresh])
    assert consistency(train, name).chance == pytest.approx(fitted, abs=0.06)
    assert consistency(train, name, held_out=test).chance == pytest.approx(held_out, abs=0.06)


def test_a_regressor_has_a_chance_on_held_out_rows():
    train, test = (list(runs) for runs in np.random.default_rng(0).normal(size=(2, 3, 100, 25)))
    result = consistency(train, Ridge(1e-9), held_out=test)
    expected = oracle.consistency(train, "affine", test)["score"]
    assert result.chance == pytest.approx(expected, abs=0.05) and expected < -0.3


def test_runs_that_share_half_their_features_stand_above_chance():
    x, y = np.random.default_rng(0).normal(size=(2, 2000, 10))
    unrelated = consistency([x, y], "permutation")
    half = consistency([x, np.hstack([y[:, :5], x[:, :5]])], "permutation")
    assert unrelated.score == pytest.approx(unrelated.chance, abs=0.02)
    assert half.score > half.chance + 0.9


@pytest.mark.parametrize("name", ["linear", "affine"])
@pytest.mark.parametrize("kind", ["slow", "walks", "subjects"])
def test_chance_allows_for_dependent_rows(kind, name):
    rng, draw = np.random.default_rng(1), DRAWS[kind]
    clusters = SUBJECTS if kind == "subjects" else None
    runs = [draw(rng) for _ in range(5)]
    result, expected = consistency(runs, name, clusters=clusters), unrelated_score(draw, name, rng)
    assert result.chance == pytest.approx(expected, abs=0.06) and expected > 0.2
    assert (result.series, result.n_clusters) == ((True, 0) if clusters is None else (False, 16))
    assert consistency(runs, "affine", series=False).chance == pytest.approx(8 / (len(runs[0]) - 1))


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_chance_does_not_depend_on_sorting_rows_by_class(load):
    X = scale(load().data)
    result = consistency([X[:, ::2], X[:, 1::2]], "affine")
    assert result.chance == pytest.approx(X.shape[1] / 2 / (len(X) - 1)) and not result.series
    for model in PCA(2), KMeans(3):
        assert not ConsistencyEnsemble(model, resample="bootstrap").fit(X).report(X).series


def test_a_noisy_walk_is_not_taken_for_sorted_classes():
    rng = np.random.default_rng(0)
    runs = [scale(DRAWS["walks"](rng)) + 0.7 * rng.normal(size=(200, 8)) for _ in range(4)]
    ensemble = ConsistencyEnsemble(PCA(2), resample="bootstrap").fit(runs[0])
    assert consistency(runs).series
    assert "Chance and the bootstrap treat the rows as a series" in repr(ensemble.report(runs[0]))


ROWS = np.arange(200)
SPLITS = {
    "later": ROWS >= 120,
    "earlier": ROWS < 80,
    "every other": ROWS % 2 == 1,
    "scattered": np.random.default_rng(0).random(200) < 0.3,
}


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("kind", ["slow", "walks"])
def test_chance_allows_for_where_held_out_rows_lie_in_a_series(kind, split):
    rng, held = np.random.default_rng(0), SPLITS[split]

    def parts(count):
        runs = [DRAWS[kind](rng) for _ in range(count)]
        return [run[~held] for run in runs], [run[held] for run in runs]

    true = [oracle.consistency(a, "affine", b)["score"] for a, b in map(parts, [2] * 60)]
    results = [consistency(a, "affine", held_out=b) for a, b in map(parts, [4] * 8)]
    chance = np.mean([result.chance for result in results])
    assert chance == pytest.approx(np.mean(true), rel=0.3, abs=0.12)
    assert {result.interleaved for result in results} == {split in ("every other", "scattered")}


def test_a_few_clusters_do_not_lend_chance_the_agreement_of_the_runs():
    x = np.random.default_rng(0).normal(size=(900, 3))
    assert consistency([x, x], "affine", clusters=np.arange(900) % 3).chance < 0.02


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("sizes", [[200, 120, 80, 60, 15], [270, 20, 10], [150, *[1, 2] * 50]])
def test_clusters_of_unequal_size_keep_all_their_rows(sizes, container):
    labels, count = np.repeat(np.arange(len(sizes)), sizes), sum(sizes)
    noise = np.random.default_rng(0).normal(size=(2, 2, count, 30))
    train, test = (list(map(container, runs)) for runs in noise)
    assert consistency(train, "affine", clusters=labels).chance == pytest.approx(
        30 / (count - 1), abs=0.02
    )
    assert consistency(train, "affine", held_out=test, clusters=labels).chance == pytest.approx(
        -31 / (count - 32), abs=0.03
    )


@pytest.mark.parametrize(
    ("container", "most_filled"), [(np.array, 0), (sparse.csr_array, 2**24), (sparse.csr_array, 0)]
)
def test_chance_allows_for_subjects_of_very_unequal_size(container, most_filled, monkeypatch):
    monkeypatch.setattr("repcheck._consistency.chance._MOST_FILLED", most_filled)
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(12), np.arange(1, 13) ** 2)
    expected = unrelated_score(lambda rng: subjects(rng, labels, 6), "affine", rng)
    runs = [container(subjects(rng, labels, 6)) for _ in range(8)]
    result = consistency(runs, "affine", clusters=labels)
    assert result.chance == pytest.approx(expected, abs=0.05) and expected > 0.3


def test_many_rows_and_sparse_ones_have_the_same_chance():
    rng = np.random.default_rng(0)
    long = list(rng.normal(size=(2, 300_000, 1)))
    assert consistency(long, "permutation").chance == pytest.approx(-1, abs=0.02)
    runs = [np.maximum(rng.normal(size=(200, 4)) - 1, 0) for _ in range(2)]
    assert consistency(list(map(sparse.csr_array, runs))).chance == consistency(runs).chance


@pytest.fixture(scope="module")
def overfitted():
    X = np.random.default_rng(0).normal(size=(600, 1000))
    return X, ConsistencyEnsemble(GaussianRandomProjection(100), random_states=3).fit(X[:300])


@pytest.mark.parametrize("rows", [slice(290), slice(289, None, -1), slice(150, 450)])
def test_fitted_rows_never_pass_as_held_out(overfitted, rows):
    X, ensemble = overfitted
    seen = int((np.arange(600)[rows] < 300).sum())
    for score in (ensemble.score, ensemble.report):
        with pytest.warns(RepcheckWarning, match=f"{seen} of these .* rows are among them"):
            report = score(X[rows].astype(np.float32))
    # Projections of 100 of 1,000 dimensions share a tenth, which is all that they add to chance.
    assert report.score - report.chance == pytest.approx(0.07, abs=0.05)
    assert report.n_seen == seen


def test_new_rows_are_held_out(overfitted):
    X, ensemble = overfitted
    report = ensemble.report(X[300:])
    assert report.n_seen == 0 and "none of them seen in the fit" in repr(report)
    assert report.chance == pytest.approx(-100 / (300 - 100 - 1), abs=0.05)
    assert report.baseline == pytest.approx(report.score, abs=0.05)


def test_rows_are_known_by_the_data_where_an_embedding_changes_with_its_batch():
    class ByBatch(Recorder):
        def transform(self, X):
            return np.asarray(X) - np.asarray(X).mean(axis=0)

    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    ensemble = ConsistencyEnsemble(ByBatch(), resample="bootstrap").fit(X[:100])
    assert ensemble.report(X[70:][["b", "a"]]).n_seen == 30


@pytest.mark.parametrize("store", [np.float16, lambda x: x.round(4), lambda x: x.round(3)])
def test_fitted_rows_are_known_after_rounding(store):
    runs = np.random.default_rng(0).normal(size=(2, 400, 100))
    with pytest.warns(RepcheckWarning, match="290 of these 390 rows"):
        consistency(list(runs[:, :300]), "affine", held_out=list(store(runs[:, 10:])))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_fitted_documents_are_known_by_their_text(container):
    words = np.random.default_rng(0).integers(100, 400, size=(200, 30)).astype(str)
    documents = list(map(" ".join, words))
    topics = make_pipeline(TfidfVectorizer(), MiniBatchNMF(5, init="random"))
    ensemble = ConsistencyEnsemble(topics, "affine", 2).fit(documents[:150])
    assert ensemble.report(container(documents[10:])).n_seen == 140


@given(seed=st.integers(0, 10_000), width=st.integers(1, 4), offset=st.sampled_from([0, 1e6]))
def test_fitted_rows_are_counted_exactly(seed, width, offset):
    rng = np.random.default_rng(seed)
    runs, rows = rng.normal(size=(2, 400, width)) + offset, rng.integers(400, size=150)
    result = consistency(list(runs[:, :200]), "identity", held_out=list(runs[:, rows]))
    assert result.n_seen == (rows < 200).sum()


def test_all_components_of_noise_do_no_better_than_random_projections():
    X = np.random.default_rng(0).normal(size=(200, 5))
    report = ConsistencyEnsemble(PCA(), resample="bootstrap").fit(X).report(X)
    assert report.score > 0.95 and report.baseline == pytest.approx(1)
    assert "The model does no better" in repr(report) and not report.identical


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_the_baseline_of_noise_is_the_share_of_dimensions_kept(container):
    X = container(np.random.default_rng(0).normal(size=(3000, 20)) + 5)
    report = ConsistencyEnsemble(PCA(5, svd_solver="covariance_eigh")).fit(X).report(X)
    assert report.baseline == pytest.approx(5 / 20, abs=0.03)
    assert "no better" not in repr(report)
    assert "All runs are identical, so the seed did nothing" in repr(report)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_the_baseline_of_a_model_that_scales_is_of_scaled_data(load, container):
    rng = np.random.default_rng(0)
    X = rng.permutation(load().data)
    expected = unrelated_score(
        lambda rng: scale(X) @ np.linalg.qr(rng.normal(size=(X.shape[1], 2)))[0], "linear", rng
    )
    X = container(np.c_[X, np.full(len(X), 0.1)])
    model = make_pipeline(StandardScaler(with_mean=False), PCA(2, svd_solver="covariance_eigh"))
    report = ConsistencyEnsemble(model, resample="bootstrap").fit(X).report(X)
    assert report.baseline == pytest.approx(expected, abs=0.08)
    assert "no better" not in repr(report)


def drawn_rows(X, **options):
    ensemble = ConsistencyEnsemble(Recorder(), "affine", resample="bootstrap", **options).fit(X)
    return [run.rows_ for run in ensemble.estimators_]


def test_the_bootstrap_of_a_recording_varies_as_new_recordings_do():
    X = autoregressive(np.random.default_rng(0), 0.9, 4000, 10)
    true_variance = 1 / (1 - 0.9) ** 2 / 4000
    for series, low, high in [(None, 0.65, 1.2), (True, 0.65, 1.2), (False, 0, 0.1)]:
        means = [rows.mean(axis=0) for rows in drawn_rows(X, series=series, random_states=12)]
        assert low < np.var(means, axis=0, ddof=1).mean() / true_variance < high


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_rows_that_are_sorted_by_class_are_drawn_singly(load):
    X, classes = load(return_X_y=True)
    X = X[:, X.std(axis=0) > 0]
    X = X[np.argsort(classes, kind="stable")]
    assert_array_equal(drawn_rows(X)[3], oracle.bootstrap(X, 3))
    ensemble = ConsistencyEnsemble(PCA(2), resample="bootstrap")
    assert not ensemble.fit(X).report(X).stretches
    assert ensemble.set_params(series=True).fit(X).report(X).stretches


@pytest.mark.parametrize("phi", [0.5, 0.8, 0.98, 1])
def test_a_recording_is_drawn_in_stretches(phi):
    X = autoregressive(np.random.default_rng(0), phi, 300, 3)
    rows = drawn_rows(X)[0][:, 0]
    places = np.argmax(rows[:, None] == X[:, 0], axis=1)
    assert np.mean(np.diff(places) == 1) > 0.9


def test_a_series_is_found_beside_text_and_gaps():
    class Numbers(Recorder):
        def fit(self, X, y=None):
            self.index_ = X.index
            return super().fit(X[["a"]])

        def transform(self, X):
            return X[["a"]]

    frame = pd.DataFrame({"a": np.sin(np.arange(400) / 3), "b": np.nan, "c": "text"})
    ensemble = ConsistencyEnsemble(Numbers(), resample="bootstrap").fit(frame)
    assert np.mean(np.diff(ensemble.estimators_[0].index_) == 1) > 0.9
    assert ensemble.report(frame).baseline is None


def test_a_series_is_found_in_wide_sparse_data():
    rows = np.arange(400)
    X = sparse.csr_array((np.ones(400), (rows, 7 + 999 * (rows // 5 % 9))), (400, 20_000))
    assert ConsistencyEnsemble(GaussianRandomProjection(2)).fit(X).report(X).series


def test_the_bootstrap_draws_whole_clusters(tmp_path):
    labels = np.random.default_rng(0).permutation(SUBJECTS)
    X = np.column_stack([labels, np.random.default_rng(1).normal(size=len(labels))])
    drawn_rows(X, memory=tmp_path)
    for rows in drawn_rows(X, clusters=[f"s{label}" for label in labels], memory=tmp_path):
        times = np.array([(rows[:, 1] == value).sum() for value in X[:, 1]])
        each = [set(times[labels == label].tolist()) for label in range(16)]
        assert {len(own) for own in each} == {1} and sum(map(min, each)) == 16
    with pytest.raises(InputError, match="row counts differ.*clusters"):
        drawn_rows(X, clusters=labels[1:])


def test_cross_validation_splits_the_clusters_with_the_rows():
    X = subjects(np.random.default_rng(0), SUBJECTS)
    ensemble = ConsistencyEnsemble(PCA(2), metrics.Permutation(), 2, resample="bootstrap")
    scores = cross_val_score(ensemble, X, cv=2, params={"clusters": SUBJECTS})
    half = len(X) // 2
    ensemble.set_params(clusters=SUBJECTS[half:])
    assert_array_equal(scores[0], ensemble.fit(X[half:]).score(X[:half]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        ICA(),
        make_pipeline(StandardScaler(), FastICA()),
        make_pipeline(FastICA(), StandardScaler(), "passthrough"),
    ],
)
def test_an_ica_of_noise_is_not_consistent_by_default(model):
    X = np.random.default_rng(0).normal(size=(200, 4))
    report = ConsistencyEnsemble(model, resample="bootstrap").fit(X).report(X)
    assert report.indeterminacy == "permutation" and report.score < 0.9


def test_chance_on_a_walks_continuation_does_not_depend_on_units():
    walks = np.random.default_rng(0).normal(size=(4, 600, 3)).cumsum(axis=1)
    chances = [
        consistency(list(runs[:, :500]), "affine", held_out=list(runs[:, 500:])).chance
        for runs in (walks, walks * np.array([1e-6, 1e4, 1, 1])[:, None, None])
    ]
    assert chances[1] == pytest.approx(chances[0], rel=1e-6)
