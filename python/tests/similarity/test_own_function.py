import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from threadpoolctl import threadpool_info

import definitions
import repcheck
from repcheck import similarity

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 40, 4))
LAYERS = {"a": A, "noisy a": A + NOISE, "b": B}


def shape(x, y):
    return definitions.procrustes([x, y])[0, 1]


def explained(x, y, intercept=True):
    design = np.column_stack([x, np.full(len(x), float(intercept))])
    return 1 - np.var(y - design @ np.linalg.lstsq(design, y)[0]) / np.var(y)


@given(seed=st.integers(0, 99), grouped=st.booleans())
def test_a_definition_gets_the_tests_of_its_measure(seed, grouped):
    options = {"permutations": 11, "random_state": seed}
    options["groups"] = np.arange(40) % 2 if grouped else None
    own, ours = (similarity(LAYERS, measure=m, **options) for m in (shape, "procrustes"))
    for field in ["values", "chance", "p_value", "p_adjusted", "above_chance", "symmetric"]:
        np.testing.assert_allclose(getattr(own, field), getattr(ours, field), 1e-9, err_msg=field)
    assert own.measure == "shape" and np.isnan(own.calibrated).all()


def test_a_directed_function_is_called_both_ways_with_its_options():
    mats = [A, A[:, :1]]
    result = similarity(mats, measure=explained, intercept=False)
    assert result.values[0, 1] == pytest.approx(1) and not result.symmetric
    assert result.values[1, 0] == pytest.approx(explained(A[:, :1], A, False))
    assert "of 2 pairs" in str(result)
    with pytest.raises(repcheck.InputError, match="symmetric measure"):
        result.plot("map")


@pytest.mark.parametrize("other", [None, LAYERS])
def test_a_distance_is_tested_the_other_way(other):
    result = similarity(LAYERS, other, measure=lambda x, y: np.linalg.norm(x - y), permutations=99)
    assert result.p_value[0, 1] == 0.01 and result.p_value[0, 2] > 0.05
    assert result.above_chance[0].tolist() == [True, True, False]
    assert result.title == "your function (lower is more alike)"


def test_the_map_of_a_distance_keeps_it():
    result = similarity(LAYERS, measure=lambda x, y: 1e-9 * np.linalg.norm(x - y))
    places = np.asarray(result.plot("map").collections[0].get_offsets())
    np.testing.assert_allclose(pdist(places), result.values[np.triu_indices(3, 1)])


def test_it_may_suit_only_a_matrix_of_each_set():
    def first_column_against_vector(x, y):
        return np.corrcoef(x[:, 0], y.reshape(len(x)))[0, 1]

    result = similarity([A], [A[:, 0]], measure=first_column_against_vector, permutations=19)
    assert result.values[0, 0] == pytest.approx(1) and result.p_value[0, 0] == 0.05


def test_it_gets_its_own_arrays_on_the_callers_thread_with_the_callers_blas():
    seen, frame = set(), pd.DataFrame(A.astype(np.float32))

    def vandal(x, y):
        limits = str([library["num_threads"] for library in threadpool_info()])
        seen.add((threading.get_ident(), limits, type(x), x.dtype))
        score = np.vdot(x, y)
        x[:], y[:] = 0, 0
        return score

    vandal(A.copy(), B.copy())
    before = B.copy()
    result = similarity([frame], [B], measure=vandal)
    assert len(seen) == 1 and np.array_equal(B, before)
    assert result.values[0, 0] == pytest.approx(np.vdot(frame.to_numpy(), B))


def test_one_of_our_functions_stands_for_its_name():
    assert similarity(LAYERS, measure=repcheck.mutual_knn, k=3).chance[0, 1] == pytest.approx(
        3 / 39
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"measure": lambda x, y: x.T @ y}, "one number.* returned 16 values"),
        ({"measure": lambda x, y: None}, "one number.* returned None"),
        ({"measure": shape, "interval": 0.9}, "no interval for shape"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(repcheck.InputError, match=cause):
        similarity(LAYERS, **options)


def test_its_own_error_arrives_and_moments_are_refused():
    with pytest.raises(ZeroDivisionError):
        similarity(LAYERS, measure=lambda x, y: 1 / 0)
    with pytest.raises(repcheck.InputTypeError, match="shape needs all rows"):
        similarity(repcheck.Accumulator().update(LAYERS), measure=shape)
