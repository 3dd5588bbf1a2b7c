import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from repcheck import CertaintyMap, InputError

RNG = np.random.default_rng(0)
FULL = pd.DataFrame(
    {"real": RNG.normal(size=300), "whole": RNG.integers(0, 900, 300), "few": np.arange(300) % 3}
)
HOLED = FULL.mask(RNG.random(FULL.shape) < 0.2)
TARGET = FULL["real"] + 4 * HOLED["whole"].isna() + FULL["few"]


def fit(model, X=HOLED, y=None, **options):
    return CertaintyMap(model, n_samples=6000, **options).fit(X, y)


@pytest.mark.parametrize("bandwidth", ["auto", 0.002])
@pytest.mark.parametrize("X", [HOLED, HOLED.to_numpy()], ids=["frame", "array"])
@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingRegressor(max_iter=20),
        make_pipeline(SimpleImputer(), LinearRegression()),
    ],
)
def test_they_reach_a_model_that_accepts_them_and_have_a_bin(model, X, bandwidth):
    predicted = model.fit(X, TARGET).predict(X)
    fitted = fit(model, X, bandwidth=bandwidth)
    for axis, is_missing in enumerate(HOLED.isna().to_numpy().T):
        view = fitted.view(axis)
        assert np.isnan(view.centers[0][-1]) and view.support[-1] == is_missing.sum()
        assert view.mean[-1, 0] == pytest.approx(predicted[is_missing].mean(), abs=0.03)


def test_an_unfitted_model_learns_from_them():
    effect = fit(HistGradientBoostingRegressor(max_iter=60), y=TARGET).effect("whole").effect[:, 0]
    assert effect[-1] - effect[:-1].mean() == pytest.approx(4, abs=0.3)


CELLS = HOLED.astype(object).where(HOLED.notna(), None)


@pytest.mark.parametrize(
    "X",
    [
        HOLED.astype({"real": "Float32", "whole": "Int16", "few": "UInt8"}),
        CELLS,
        pl.DataFrame(CELLS.to_dict("list")).cast({"whole": pl.Int16, "few": pl.UInt8}),
        pl.DataFrame(HOLED.to_dict("list")),
        CELLS.to_numpy(),
    ],
    ids=["nullable", "objects", "nulls", "Polars NaN", "object array"],
)
def test_each_way_of_being_missing_gives_the_same_map(X):
    def total(rows):
        if isinstance(rows, pl.DataFrame):
            assert rows.schema == X.schema
            assert any(rows.null_count().row(0)) == any(X.null_count().row(0))
        cells = pd.DataFrame(rows.to_numpy() if isinstance(rows, pl.DataFrame) else rows)
        return cells.astype("Float64").fillna(-5).to_numpy(float).sum(axis=1)

    found, expected = (fit(total, data, adaptive=False).to_frame() for data in (X, HOLED))
    columns = ["value", "mean", "support"]
    np.testing.assert_allclose(found[columns], expected[columns], atol=1e-4)


@pytest.mark.parametrize("name", FULL)
@pytest.mark.parametrize(
    "model",
    [LinearRegression().fit(FULL, TARGET), LinearRegression(), lambda rows: rows @ np.ones(3)],
)
def test_a_model_that_rejects_them_is_told_where_they_are(model, name):
    X = FULL.astype(float)
    X.loc[[7, 9], name] = np.nan
    with pytest.raises(InputError, match=f'row 7, column "{name}" is missing.*dropna'):
        fit(model, X, TARGET)


def test_the_column_at_fault_is_named_and_other_errors_arrive_unchanged():
    with pytest.raises(InputError, match='column "whole" is missing'):
        fit(lambda rows: rows["whole"])
    with pytest.raises(KeyError, match="other"):
        fit(lambda rows: rows["other"])


def test_the_map_pickles():
    fitted = fit(make_pipeline(SimpleImputer(), LinearRegression()).fit(HOLED, TARGET))
    restored = pickle.loads(pickle.dumps(fitted))
    pd.testing.assert_frame_equal(*(one.to_frame(bins="quantile") for one in (fitted, restored)))
