"""`similarity`, for R."""

from functools import partial
from typing import Any

import numpy as np

from .._inputs.r import table
from .._runtime.arrays import Floats
from .._runtime.r import answer_of
from .._streaming.r import source
from .result import FIELDS, map_coordinates
from .similarity import similarity

_FACTS = ("measure", "n_samples", "row_labels", "column_labels", "symmetric", "permutations")


def compare(
    mats: dict[str, Any], other: dict[str, Any] | None, groups: Any, options: Any, **settings: Any
) -> dict[str, Any]:
    if isinstance(sent := settings["measure"], dict):
        settings["measure"] = partial(answer_of, sent["call"])
        settings["measure"].__name__ = sent["name"]
    second = None if other is None else source(other, "other")
    result = similarity(
        source(mats), second, groups=groups and table(groups), **settings, **(options or {})
    )
    arrays = {name: getattr(result, name) for name in (*FIELDS, "above_chance")}
    return {
        "arrays": {name: array for name, array in arrays.items() if array is not None},
        "facts": {name: getattr(result, name) for name in _FACTS},
        "display": {
            "title": result.title,
            "heading": result.heading(),
            "criterion": result.criterion,
            "bounded": result.bounded,
            "lower_is_alike": result.lower_is_alike,
            "pair_cells": np.array(result.pair_cells(), float) + 1,
            "best_cells": np.array(result.best_cells(), float) + 1,
        },
    }


def layout(values: Floats, symmetric: bool, are_distances: bool) -> dict[str, Floats]:
    coordinates, shares = map_coordinates(np.ascontiguousarray(values), symmetric, are_distances)
    return {"coordinates": coordinates, "shares": shares}
