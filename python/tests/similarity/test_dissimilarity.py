import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import evaluation_oracle as oracle
from repcheck import InputError, dissimilarity, rsa

OF_NUMBERS = """correlation cosine euclidean sqeuclidean braycurtis canberra chebyshev cityblock
hamming jensenshannon mahalanobis minkowski seuclidean""".split()  # noqa: SIM905
OF_PRESENCE = ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]


def experiment(rng, n_conditions=5, n_runs=4, repeats=1, width=6, signal=1.0):
    """Trials in random order, with correlated noise and a baseline for each run."""
    conditions, runs, _ = np.indices((n_conditions, n_runs, repeats)).reshape(3, -1)
    mixing = rng.normal(size=(3, width)) * 2
    noise = rng.normal(size=(len(runs), 3)) @ mixing + rng.normal(size=(len(runs), width))
    x = signal * rng.normal(size=(n_conditions, width))[conditions] + noise
    x += 50 * rng.normal(size=(n_runs, width))[runs]
    order = rng.permutation(len(x))
    return x[order], conditions[order], runs[order]


@pytest.mark.parametrize("distance", OF_NUMBERS + OF_PRESENCE)
def test_metrics_are_scipys(distance):
    counts = np.random.default_rng(0).poisson(1.5, (30, 9))
    expected = pdist(counts > 0 if distance in OF_PRESENCE else counts, distance)
    assert dissimilarity(counts, distance).condensed == pytest.approx(expected, abs=1e-12)


def test_options_reach_scipy():
    x = np.random.default_rng(0).normal(size=(6, 3))
    assert dissimilarity(x, "minkowski", p=3).condensed == pytest.approx(pdist(x, "minkowski", p=3))


@given(st.integers(0, 999), st.sampled_from(["correlation", "euclidean", "cityblock"]))
def test_conditions_are_averaged_and_sorted_whatever_the_order_of_trials(seed, distance):
    x, conditions, _ = experiment(np.random.default_rng(seed), 12, 2)
    found = dissimilarity(x, distance, conditions=conditions * 1.0)
    assert found.labels == tuple(map(str, range(12)))
    means = pd.DataFrame(x).groupby(conditions).mean()
    assert found.condensed == pytest.approx(pdist(means, distance), abs=1e-11)


def test_categories_give_the_order_and_rows_give_the_labels():
    x = pd.DataFrame({"size": [1, 5, 3, 5]}, index=list("wxyz"))
    levels = pd.Categorical(["low", "high", "low", "high"], ["unused", "low", "high"])
    found = dissimilarity(x, "euclidean", conditions=pd.Series(levels, x.index))
    assert (found.labels, found.condensed.tolist()) == (("low", "high"), [3])
    assert dissimilarity(x, "euclidean").labels == tuple("wxyz")
    assert dissimilarity(x.to_numpy(), "euclidean").labels is None
    with pytest.raises(InputError, match="another order"):
        dissimilarity(x, "euclidean", conditions=pd.Series(levels, x.index[::-1]))


def test_a_sorted_frame_is_not_matched_by_position():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 4)))
    with pytest.raises(InputError, match="same row labels come in another order"):
        rsa([dissimilarity(x), dissimilarity(x.sort_values(0))])


@given(st.integers(0, 999), st.integers(0, 3), st.booleans())
def test_crossnobis_with_lost_trials(seed, lost, with_precision):
    rng = np.random.default_rng(seed)
    x, conditions, runs = (part[lost:] for part in experiment(rng, n_runs=6, repeats=1 + seed % 2))
    precision = np.cov(rng.normal(size=(6, 20))) if with_precision else None
    found = dissimilarity(x, "crossnobis", conditions=conditions, runs=runs, precision=precision)
    expected = oracle.crossnobis(
        x, conditions, runs, (lambda _: precision) if with_precision else None
    )
    assert found.condensed == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("width", [6, 80])
def test_estimated_precision_on_either_side_and_with_dead_voxels(width):
    x, conditions, runs = experiment(np.random.default_rng(1), 8, 4, 2, width)

    def precision_of(rows):
        return oracle.shrunk_precision(x[rows], conditions[rows], runs[rows])

    expected = oracle.crossnobis(x, conditions, runs, precision_of)
    padded = np.c_[x, np.full(x.shape, 0.1)]
    found = dissimilarity(
        padded, "crossnobis", conditions=conditions, runs=runs, precision="shrinkage"
    )
    assert found.condensed == pytest.approx(expected / 2, abs=1e-9)


def test_an_estimated_precision_leaves_noise_at_zero():
    rng, means, from_all_runs = np.random.default_rng(0), [], []
    for _ in range(40):
        x, conditions, runs = experiment(rng, 10, 4, width=40, signal=0)
        design = {"conditions": conditions, "runs": runs}
        whole = oracle.shrunk_precision(x, conditions, runs)
        for found, precision in (means, "shrinkage"), (from_all_runs, whole):
            found.append(
                dissimilarity(x, "crossnobis", precision=precision, **design).condensed.mean()
            )
    error = np.std(means) / np.sqrt(len(means))
    assert abs(np.mean(means)) < 3 * error < np.mean(from_all_runs) / 3


X = np.random.default_rng(0).normal(size=(8, 3))
DESIGN = {"distance": "crossnobis", "conditions": list("abcd") * 2, "runs": [1] * 4 + [2] * 4}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"distance": "manhatan"}, "cityblock"),
        ({"distance": "euclidean", "p": 3}, "no option p"),
        ({"distance": "crossnobis"}, "needs the conditions and the runs"),
        ({"runs": [1] * 8}, 'are for distance="crossnobis"'),
        ({"conditions": [1] * 8}, "only one value"),
        ({"conditions": [1, 2]}, "row counts differ"),
        ({"conditions": [1, None] * 4}, "row 1 is missing"),
        (DESIGN | {"runs": [1] * 8}, '"a" and "b" cannot be cross-validated'),
        (DESIGN | {"precision": "shrinkage"}, "three runs or more"),
        (DESIGN | {"precision": np.eye(2)}, "must be 3 x 3"),
        (DESIGN | {"precision": np.tri(3)}, "must be symmetric"),
        ({"x": np.r_[X, np.ones((1, 3))]}, "row 8 is constant"),
        ({"x": np.r_[np.zeros((2, 3)), X**2], "distance": "braycurtis"}, "Rows 0 and 1 of x"),
        ({"x": X.T, "distance": "mahalanobis"}, 'no "mahalanobis" distances'),
    ],
)
def test_refusals_name_their_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        dissimilarity(**{"x": X} | arguments)
