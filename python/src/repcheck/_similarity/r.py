"""`similarity`, its claims and fitted SVCCA, for R."""

from functools import partial
from typing import Any

import numpy as np

from .._inputs.r import measure_options, pairs_for_r, table
from .._runtime.arrays import Floats
from .._runtime.options import generator
from .._runtime.r import answer_of
from .._streaming.r import source
from . import claims
from .canonical import Canonical, Side, fit_canonical
from .disagreement import sample_disagreement
from .dissimilarity import dissimilarity
from .layout import check_plot, curve_points, map_coordinates, map_marks
from .request import labelled
from .result import FIELDS, Similarity
from .similarity import similarity

Sent = dict[str, Any]

_FACTS = (
    "measure",
    "n_samples",
    "row_labels",
    "column_labels",
    "symmetric",
    "permutations",
    "series",
    "interval",
    "left_out",
    "beyond",
)
_DISPLAY = (
    "title",
    "criterion",
    "bounded",
    "lower_is_alike",
    "has_chance",
    "one_set",
    "paired",
    "prints_matrix",
    "prints_pairs",
)


def _with_tables(settings: Sent) -> Sent:
    return settings | {
        name: settings[name] and table(settings[name]) for name in ("groups", "clusters")
    }


def _measure(sent: Any) -> Any:
    if not isinstance(sent, dict):
        return sent
    function: Any = partial(answer_of, sent["call"])
    function.__name__ = sent["name"]
    return function


def compare(mats: Sent, other: Sent | None, options: Any, labels: Any, **settings: Any) -> Sent:
    sent = settings["measure"]
    settings["measure"] = (
        labelled(list(map(_measure, sent)), labels) if labels is not None else _measure(sent)
    )
    second = None if other is None else source(other, "other")
    result = similarity(source(mats), second, **_with_tables(settings), **measure_options(options))
    if isinstance(result, Similarity):
        return _sent(result)
    return {
        "each": {label: _sent(one) for label, one in result.items()},
        "heading": result.heading(),
    }


def _sent(result: Similarity) -> Sent:
    arrays = {name: getattr(result, name) for name in (*FIELDS, "above_chance")}
    ranks = {name: getattr(result, name) for name in ("effective_rank", "kept_rank")}
    return {
        "arrays": {name: array for name, array in arrays.items() if array is not None},
        "ranks": {name: array.tolist() for name, array in ranks.items() if array is not None},
        "facts": {name: fact for name in _FACTS if (fact := getattr(result, name)) is not None},
        "display": {name: getattr(result, name) for name in _DISPLAY}
        | {
            "heading": result.heading(),
            "footing": result.footing(),
            "pair_cells": np.array(result.pair_cells(), float) + 1,
            "best_cells": np.array(result.best_cells(), float) + 1,
        },
    }


def difference(
    values: Floats, left_out: Any, beyond: Any, level: Any, labels: Any, cells: Any
) -> Sent:
    return claims.difference(values, left_out, beyond, level, labels, cells)


def compare_groups(
    values: Floats,
    one_set: bool,
    names: list[str],
    labels: Any,
    lower_is_alike: bool,
    random_state: Any,
) -> Sent:
    claims.require_one_set(one_set)
    codes = claims.matrix_codes(labels, names, "labels")[0]
    return claims.compare_groups(
        np.ascontiguousarray(values), codes, lower_is_alike, generator(random_state)
    )


def check(kind: str, one_set: bool, shape: list[int], has_marks: bool) -> None:
    check_plot(kind, one_set, shape, has_marks)


def curve(rows: list[str], columns: list[str]) -> Sent:
    cells, labels, against = curve_points(rows, columns)
    return {"cells": (cells + 1).tolist(), "labels": labels, "title": against or None}


def layout(
    values: Floats, symmetric: bool, are_distances: bool, names: list[str], groups: Any, paths: Any
) -> Sent:
    coordinates, shares = map_coordinates(np.ascontiguousarray(values), symmetric, are_distances)
    codes, distinct, lines = map_marks(names, groups, paths)
    line_of = np.zeros(len(names), int)
    for number, line in enumerate(lines, 1):
        line_of[line] = number
    return {
        "coordinates": coordinates,
        "shares": shares,
        "group": (codes + 1).tolist(),
        "groups": distinct or None,
        "path": line_of.tolist(),
    }


def disagreement(x: Sent, y: Sent, options: Any, **settings: Any) -> Floats:
    return np.asarray(
        sample_disagreement(table(x), table(y), **settings, **measure_options(options))
    )


def dissimilarities(x: Sent, conditions: Any, runs: Any, precision: Any, **settings: Any) -> Sent:
    found = dissimilarity(
        table(x),
        conditions=_factor(conditions),
        runs=_factor(runs),
        precision=table(precision) if isinstance(precision, dict) else precision,
        **settings,
    )
    return pairs_for_r(found)


def _factor(sent: Sent | None) -> Any:
    if sent is None or sent["levels"] is None:
        return sent and sent["values"]
    import pandas as pd

    return pd.Categorical(sent["values"], sent["levels"])


def svcca_fit(x: Sent, y: Sent, **settings: Any) -> Sent:
    fit = fit_canonical(table(x), table(y), **_with_tables(settings))
    sides = [vars(side) | {"columns": side.columns and list(side.columns)} for side in fit.sides]
    return vars(fit) | {"sides": sides}


def svcca_predict(sides: list[Sent], summary_type: str, x: Sent, y: Sent, as_score: bool) -> Any:
    first, second = (Side(s["mean"], s["directions"], s["columns"], s["rank"]) for s in sides)
    fit = Canonical(np.empty(0), np.empty(0), (first, second), summary_type)
    return (
        fit.score(table(x), table(y))
        if as_score
        else dict(zip("xy", fit.transform(table(x), table(y)), strict=True))
    )
