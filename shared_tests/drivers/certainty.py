"""The models use only + - * /, which round alike in both languages."""

import numpy as np
import pandas as pd

from repcheck import CertaintyMap


def _score(rows):
    return 2 * rows["income"] - 30 * rows["late_payments"] + 40 * (rows["home"] == "own")


def _risk(rows):
    second = rows["income"] / (rows["income"] + 20 + 30 * rows["late_payments"])
    return pd.DataFrame({"0": 1 - second, "a b": second})


_MODELS = {
    "score": _score,
    "risk": _risk,
    "first column": lambda rows: rows[:, 0],
    "filled": lambda rows: np.where(np.isnan(rows[:, 0]), -1, rows[:, 0]),
    "too short": lambda rows: np.zeros(3),
    "not a number": lambda rows: np.full(len(rows), np.nan),
}


def _fields(frame):
    return {
        name: values.to_numpy(float if values.dtype.kind in "if" else str)
        for name, values in frame.items()
    }


def certainty_of(model, x, features, richest=None, bins="regular", **options):
    detector = None if richest is None else lambda rows: rows["income"] > richest
    fitted = CertaintyMap(_MODELS[model], outlier_detector=detector, **options).fit(x)
    return _fields(fitted.view(*features, bins=bins).to_frame())


def certainty_effect_of(model, x, feature, **options):
    return _fields(CertaintyMap(_MODELS[model], **options).fit(x).effect(feature).to_frame())


def certainty_importance_of(model, x, **options):
    return _fields(CertaintyMap(_MODELS[model], **options).fit(x).importance())


def certainty_table_of(model, x, **options):
    table = CertaintyMap(_MODELS[model], **options).fit(x).to_frame()
    return _fields(table.drop(columns="feature").assign(level=table["level"].fillna("")))


def certainty_at_first_position(x, bins="regular", **options):
    view = CertaintyMap(_MODELS["first column"], **options).fit(x).view(0, bins=bins)
    return {"centers": view.centers[0], "mean": view.mean.ravel(), "support": view.support}
