"""Clusterings, and estimators that see only the rows that they are fitted on."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.manifold import TSNE, SpectralEmbedding
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

import alignment_oracle as oracle
from repcheck import ConsistencyEnsemble, InputError, RepcheckWarning, consistency, metrics

X, TRUTH = make_blobs(120, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)


@given(seed=st.integers(0, 10_000), clusters=st.integers(2, 14))
def test_scores_are_adjusted_rand_and_stability_is_jaccard(seed, clusters):
    rng = np.random.default_rng(seed)
    shared = rng.integers(clusters, size=60)
    runs = [np.where(rng.random(60) < 0.7, shared, rng.integers(-1, 5, 60)) * k for k in (2, -3, 7)]
    result = consistency(runs, "labels", series=False)
    for field, expected in oracle.clusterings(runs).items():
        assert_allclose(getattr(result, field), expected, atol=1e-12, err_msg=field)
    assert result.chance == 0


@given(seed=st.integers(0, 10_000))
def test_rows_of_noise_are_each_alone(seed):
    rng = np.random.default_rng(seed)
    runs = np.where(rng.random(60) < 0.6, -1, rng.integers(-1, 3, (2, 60)))
    runs[:, :5] = -1, 0, 0, 1, 2
    result = consistency(list(runs), series=False)
    alone = np.where(runs < 0, np.arange(60) + 3, runs)
    assert result.score == pytest.approx(adjusted_rand_score(*alone))
    noise = runs < 0
    assert result.stability[0] == pytest.approx(noise.all(axis=0).sum() / noise.any(axis=0).sum())


def test_noise_matches_no_cluster_and_two_signs_are_no_noise():
    found, lost = np.repeat([-1, 0, 1], 20), np.repeat([-1, 0, -1], 20)
    fitted = metrics.PairwiseConsistency("labels", reference_selection=0).fit([found, lost])
    assert_array_equal(fitted.transform([found, lost]).aligned_to_reference[1, :, 0], lost)
    assert_allclose(consistency([found, lost]).stability, [0.5, 1, 0])
    signs = [np.repeat([-1, 1], sizes) for sizes in ((20, 40), (30, 30))]
    assert consistency(signs).score == pytest.approx(adjusted_rand_score(*signs))
    with pytest.warns(RepcheckWarning, match="collapsed"):
        assert consistency([-np.ones(60)] * 2).score == 0


@pytest.mark.parametrize("sizes", [np.arange(1, 13) ** 2, [150, *[1, 2] * 50]])
def test_chance_allows_for_subjects_of_unequal_size(sizes):
    rng, count = np.random.default_rng(0), sum(sizes)
    subjects = np.repeat(np.arange(len(sizes)), sizes)

    def run():
        own = rng.integers(4, size=len(sizes))[subjects]
        return np.where(rng.random(count) < 0.8, own, rng.integers(4, size=count))

    expected = np.mean([adjusted_rand_score(run(), run()) for _ in range(60)])
    result = consistency([run() for _ in range(8)], clusters=subjects)
    assert result.chance == pytest.approx(expected, abs=0.03) and expected > 0.1


def test_equal_partitions_score_one_whatever_their_names():
    names = np.array(["ash", "elm", "oak"])
    runs = [names[TRUTH], 2.0 - TRUTH, pd.Categorical(TRUTH), pl.Series(names[TRUTH - 1])]
    runs += [pd.DataFrame({"cluster": names[TRUTH - 2]}), (TRUTH + 10).tolist()]
    result = pickle.loads(pickle.dumps(consistency(runs)))
    assert (result.indeterminacy, result.components) == ("labels", ("ash", "elm", "oak"))
    assert_allclose([result.score, *result.stability, *result.component_scores], 1)
    assert_array_equal(result.consensus, names[TRUTH])
    assert result.plot().get_xlabel() == "cluster of run 0"


def test_the_consensus_is_a_vote_that_holds_for_new_rows():
    runs = [list("aaabbbccc"), [1, 1, 1, 2, 2, 3, 3, 3, 3], [9, 9, 9, 8, 8, 7, 7, 7, 7]]
    fitted = metrics.PairwiseConsistency("labels", reference_selection=0).fit(runs)
    assert "".join(fitted.transform(runs)[:, 0]) == "aaabbcccc"
    # A tie goes to the reference, and a label that is new has no vote.
    result = fitted.transform([["a", "b"], [2, 5], [7, 6]])
    assert result[:, 0].tolist() == ["a", "b"]
    assert result.aligned_to_reference[1, :, 0].tolist() == ["b", ""]


def test_a_single_cluster_has_collapsed():
    with pytest.warns(RepcheckWarning, match="all of matrix 0"):
        result = consistency([np.zeros(120), np.zeros(120), TRUTH], "labels")
    assert (result.score, result.reference_id) == (0, 2)
    assert "Runs with only one cluster: 0 and 1." in repr(result)


def test_rows_of_one_cluster_are_no_collapse():
    iris = load_iris().data
    ensemble = ConsistencyEnsemble(KMeans(3, n_init=10)).fit(iris)
    with pytest.warns(RepcheckWarning, match="^All of these rows fall in one cluster"):
        report = ensemble.report(iris[:50])
    assert report.score == adjusted_rand_score([0] * 50, [1] * 50) == report.component_scores[0]
    assert not report.n_constant.any()
    with pytest.warns(RepcheckWarning, match="collapsed"):
        assert ConsistencyEnsemble(KMeans(1)).fit(iris).score(iris[:50]) == 0


def test_many_clusters_in_no_order_are_no_series():
    assert not consistency(list(np.random.default_rng(0).integers(500, size=(3, 2000)))).series


def test_states_that_last_have_a_chance_above_zero():
    def states(rng):
        return rng.integers(3, size=400)[np.cumsum(rng.random(400) < 0.02)]

    rng = np.random.default_rng(0)
    expected = np.mean([adjusted_rand_score(states(rng), states(rng)) for _ in range(100)])
    assert expected > 0.1
    assert consistency([states(rng) for _ in range(12)]).chance == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("runs", "indeterminacy", "message"),
    [
        ([X, X], "labels", "one label for each row.*2 columns"),
        ([TRUTH / 2, TRUTH], "labels", "whole numbers or text.*0.5"),
        ([["a", None, "b"], [1, 2, 3]], "labels", "row 1 is missing"),
        ([[1, np.nan, 2], [1, 2, 3]], "labels", "row 1.*missing"),
        ([list("aab"), [1, 2, 3]], "affine", 'text or categories in matrix 0.*"labels"'),
        ([["0,5", "1,7", "2,1"], [0.5, 1.7, 2.1]], None, "Convert them to numbers"),
        ([pd.Series(list("aab")), pd.Series(list("baa"), [2, 1, 0])], None, "another order"),
    ],
)
def test_refusals(runs, indeterminacy, message):
    with pytest.raises(InputError, match=message):
        consistency(runs, indeterminacy)


def test_cluster_numbers_under_another_indeterminacy_get_a_warning():
    with pytest.warns(RepcheckWarning, match='choose the "labels"'):
        consistency([TRUTH, 2 - TRUTH], "permutation")


@pytest.mark.parametrize("kind", [KMeans, GaussianMixture])
def test_clusterers_are_compared_by_their_labels(kind):
    ensemble = ConsistencyEnsemble(kind(5), random_states=3, resample="bootstrap").fit(X[:80])
    runs = [kind(5, random_state=s).fit(oracle.bootstrap(X[:80], s)).predict(X) for s in range(3)]
    expected = oracle.clusterings([run[80:] for run in runs], ensemble.reference_id_)
    report = pickle.loads(pickle.dumps(ensemble)).report(X[80:])
    assert_allclose(report.scores, expected["scores"])
    assert_allclose(report.stability, expected["stability"])
    assert_allclose(ensemble.stability(X, TRUTH), oracle.jaccard(TRUTH, runs))
    assert ensemble.set_output(transform="pandas").transform(X[:2]).shape == (2, 1)


def test_the_distances_of_k_means_can_still_be_compared():
    assert ConsistencyEnsemble(KMeans(3), "permutation").fit_transform(X).shape == (120, 3)
    with pytest.raises(InputError, match='no transform or fit_transform.*"labels"'):
        ConsistencyEnsemble(GaussianMixture(3), "linear").fit(X)
    with pytest.raises(InputError, match="gives no labels"):
        ConsistencyEnsemble(PCA(), "labels").fit(X)


def test_resampled_clusterings_are_compared_on_the_rows_that_both_drew():
    ensemble = ConsistencyEnsemble(AgglomerativeClustering(5), None, 2, resample="bootstrap").fit(X)
    drawn = [np.unique(oracle.bootstrap(np.arange(120), seed)) for seed in (0, 1)]
    runs = [dict(zip(r, AgglomerativeClustering(5).fit_predict(X[r]), strict=True)) for r in drawn]
    shared = [[run[row] for row in np.intersect1d(*drawn)] for run in runs]
    assert ensemble.score(X) == pytest.approx(adjusted_rand_score(*shared))
    assert_array_equal(np.flatnonzero(~np.isnan(ensemble.transform(X))), np.union1d(*drawn))


def test_a_density_clusterer_does_not_take_copies_for_clusters():
    blobs = make_blobs(600, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)[0]
    ensemble = ConsistencyEnsemble(HDBSCAN(copy=True), resample="bootstrap").fit(blobs)
    report = ensemble.report(blobs)
    assert report.score > 0.95 and set(report.components) - {"-1"} == {"0", "1", "2"}


def test_t_sne_is_scored_on_the_fitted_rows_alone(tmp_path):
    rows, options = X[:30], {"init": "random", "perplexity": 5, "max_iter": 250, "method": "exact"}
    runs = [TSNE(random_state=seed, **options).fit_transform(rows) for seed in (0, 1)]
    for _ in range(2):
        ensemble = ConsistencyEnsemble(TSNE(**options), "affine", 2, memory=tmp_path).fit(rows)
        ensemble = pickle.loads(pickle.dumps(ensemble))
        assert ensemble.score(pd.DataFrame(rows)) == pytest.approx(
            oracle.consistency(runs, "affine")["score"]
        )
    assert ensemble.report(rows).chance > 0.05 and "held-out" not in repr(ensemble.report(rows))
    for others in (rows[::-1], rows[:20], X[30:60]):
        with pytest.raises(InputError, match="only fit_transform.*same X"):
            ensemble.report(others)
    with pytest.raises(InputError, match="Vary its seed alone"):
        ConsistencyEnsemble(TSNE(), resample="bootstrap").fit(X)


def test_fitted_text_is_known_again():
    texts = list(map(" ".join, np.random.default_rng(0).choice(["ant", "bee", "cat"], (30, 6))))
    pipeline = make_pipeline(CountVectorizer(), SpectralEmbedding(1, affinity="rbf"))
    ensemble = ConsistencyEnsemble(pipeline, random_states=2).fit(texts)
    assert ensemble.score(list(texts)) == pytest.approx(1)
    with pytest.raises(InputError, match="same X"):
        ensemble.score(texts[::-1])
