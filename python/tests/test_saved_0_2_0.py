"""What 0.2.0 saved opens, holds what it held, and works."""

import json
import pickle
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy.spatial.distance import pdist
from sklearn.exceptions import InconsistentVersionWarning

import definitions
import repcheck

FIXTURES = Path(__file__).parents[2] / "fixtures"
RELEASED = FIXTURES / "saved" / "0.2.0"
HELD = json.loads((RELEASED / "held.json").read_text())
FLOWERS = pd.read_csv(FIXTURES / "iris.csv")
IRIS = FLOWERS.iloc[:, :4]
PARTS = {"sepal": IRIS.iloc[:, :2], "petal": IRIS.iloc[:, 2:]}
RUNS = [IRIS.to_numpy(), IRIS.to_numpy()[:, ::-1]]


def opened(name):
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        return pickle.loads((RELEASED / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", HELD)
def test_a_result_gives_the_table_that_it_gave_and_its_plot(name):
    result = opened(name)
    table = result if isinstance(result, pd.DataFrame) else result.to_frame()
    table, held = table.rename(columns=str), pd.DataFrame(HELD[name])
    pd.testing.assert_frame_equal(
        pd.DataFrame(table[held.columns].to_dict("list")), held, rtol=1e-9, atol=1e-12
    )
    assert type(result).__name__ in dir(repcheck) + dir(repcheck.metrics) and repr(result)
    if hasattr(result, "plot") and name != "ica":
        result.plot()
        assert any(ax.has_data() for ax in plt.gcf().axes)
        plt.close("all")


def test_an_accumulator_takes_more_rows_and_svcca_scores_them():
    expected = definitions.cca([part.to_numpy() for part in PARTS.values()])
    seen = opened("accumulator").update({key: part[100:] for key, part in PARTS.items()})
    assert_allclose(repcheck.cca(seen), expected, atol=1e-9)
    assert opened("svcca").score(*PARTS.values()) == pytest.approx(expected[0, 1])


def test_results_still_test_differences():
    similarity, evaluation = opened("similarity"), opened("evaluation")
    scores = definitions.linear_cka([x.to_numpy() for x in (*PARTS.values(), IRIS)])
    gap = similarity.difference(("petal", "all"), ("sepal", "all")).iloc[0]
    assert gap.lower < gap.difference == pytest.approx(scores[1, 2] - scores[0, 2])
    sepal, petal = HELD["evaluation"]["mean"]
    assert evaluation.differences().difference[0] == pytest.approx(sepal - petal)


def test_a_dissimilarity_keeps_its_values_and_labels():
    means = IRIS.groupby(FLOWERS.Species).mean()
    assert_allclose(opened("dissimilarity").condensed, pdist(means))
    assert opened("dissimilarity").labels == tuple(means.index)


@pytest.mark.parametrize("name", ["ica", "ensemble"])
def test_a_model_spans_the_leading_components(name):
    leading = np.linalg.svd(IRIS - IRIS.mean(), full_matrices=False)[0][:, :2]
    sources = np.asarray(opened(name).transform(IRIS))
    assert definitions.cca([sources, leading])[0, 1] == pytest.approx(1)


def test_an_ensemble_reports_as_it_did():
    now, then = opened("ensemble").report(IRIS[::15]), opened("report")
    assert_allclose([now.score, now.chance, now.baseline], [then.score, then.chance, then.baseline])


def test_fitted_maps_between_runs_apply_to_more_rows():
    identity, *reversing = opened("maps")
    assert_equal(identity.predict(RUNS[0]), RUNS[0])
    for fitted in reversing:
        assert_allclose(fitted.predict(RUNS[0]), RUNS[1], atol=1e-9)
    assert opened("pairwise").score(RUNS) == pytest.approx(1)
    assert opened("labels").predict(np.array([0, 1, 2])).ravel().tolist() == [2, 0, 1]
    pairs, aligned = opened("aligned")
    assert_allclose(aligned[0], RUNS[pairs[0, 1]][::5])


def test_a_certainty_map_calls_its_model():
    effect = opened("map").effect(1)
    assert_allclose(np.diff(effect.effect[:, 0]) / np.diff(effect.centers[0]), -2)


def test_captured_tokens_keep_their_samples():
    for layer in repcheck.load_layers(RELEASED / "layers")["0"], opened("tokens"):
        assert_allclose(layer, IRIS[:12], rtol=2**-8)
        assert_equal([layer.samples, layer.positions], np.divmod(np.arange(12), 3))


def test_a_model_file_of_version_2_finds_the_sine():
    path, sensors = (
        FIXTURES / "ica" / "model_version_2.json",
        pd.read_csv(FIXTURES / "ica" / "sensors.csv"),
    )
    time = np.arange(len(sensors)) / 50
    sources = np.asarray(repcheck.load(path).transform(sensors))
    assert np.abs(np.corrcoef(np.sin(2.3 * time), sources.T)[0, 1:]).max() > 0.99
