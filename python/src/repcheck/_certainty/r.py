"""Certainty maps, for R. A map crosses as plain data, so it needs no model after it is made."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._inputs.r import table
from .._runtime.arrays import Floats
from .._runtime.errors import InputError, gathered_warnings
from .._runtime.options import generator
from .._runtime.r import answer_of
from . import effects, estimates
from .columns import Column, refuse_kind
from .grid import Grid
from .predictor import Predictor, rejections
from .probing import confined, require_missing_accepted
from .sampling import Draws, Settings, map_model, read_settings
from .tables import check_shape, declared_places, locate, read_feature

Plain = dict[str, Any]
_AS_THEY_ARE = ("counts", "bandwidth", "is_classifier", "weights", "rejected")


def fit(
    columns: list[Plain],
    counts: Floats,
    data_name: str,
    predict: Callable[[Any], Any],
    try_predict: Callable[[Any], Any],
    detect: Callable[[Any], Any] | None,
    is_defined: Callable[[int, float], bool] | None,
    is_classifier: bool | None,
    random_state: Any,
    **options: Any,
) -> Plain:
    """`counts` says how many cases each row stands for; messages call the rows `data_name`."""
    counts = np.array(counts, np.float64)
    n_rows, n_cases = len(counts), float(counts.sum())
    settings, rng = read_settings(**options), generator(random_state)
    check_shape(n_rows, len(columns), "x")
    names = [sent["name"] for sent in columns]
    read = partial(_read, names, data_name, settings.resolution, n_cases)
    kept = {}
    for place, sent in enumerate(columns, start=1):
        if sent["is_used"]:
            kept[place] = read(sent)
        elif (column := _read_unused(read, sent, settings, n_cases)) is not None:
            kept[place] = column
    check_shape(n_rows, len(kept), "x")

    features = list(kept.values())
    level_rows = [None if c.is_binned else c.level_rows() + 1.0 for c in features]

    def prepare(batch: Floats) -> Plain:
        """R copies each level from a training row, which keeps its class."""
        values = [
            values if rows is None else rows[values.astype(np.intp)]
            for values, rows in zip(batch, level_rows, strict=True)
        ]
        is_row = [rows is not None for rows in level_rows]
        return {"places": list(kept), "is_row": is_row, "values": values}

    predictor = Predictor(features, prepare, lambda b: table(answer_of(predict, b)), is_classifier)
    reject = None if detect is None else partial(rejections, prepare, partial(answer_of, detect))
    # Python could not silence the warnings that the model gives in a trial.
    trial = replace(predictor, predict=lambda batch: table(answer_of(try_predict, batch)))
    require_missing_accepted(trial, data_name)
    if settings.bandwidth and is_defined is not None:
        places = list(kept)
        used = [axis for axis, place in enumerate(places) if columns[place - 1]["is_used"]]
        predictor = confined(
            predictor, used, lambda axis, value: is_defined(places[axis], value), settings.bandwidth
        )
    draws = map_model(predictor, reject, counts, settings, rng)
    found = effects.effects(predictor, range(len(features)), counts)
    return {
        "places": list(kept),
        "outputs": [str(label) for label in draws.outputs],
        "labels": [_labels(column) for column in features],
        "draws": _plain(draws),
        "effects": [_long(effect) | {"size": size} for effect, size in found],
    }


def find(names: list[str], features: list[Any]) -> list[int]:
    return [index + 1 for index in locate(names, tuple(features))]


def find_declared(names: list[str], categorical: list[Any]) -> list[int]:
    return [index + 1 for index in declared_places(names, categorical)]


def views(draws: Plain, groups: list[list[int]], bins: str) -> list[Plain]:
    restored = _restored(draws)
    return [_long(estimates.view(restored, [p - 1 for p in places], bins)) for places in groups]


def importance(found: list[Plain], output: int | None) -> Plain:
    order, values = effects.ranked(_sizes(found), None if output is None else output - 1)
    return {"places": order + 1.0, "importance": values}


def most_important(found: list[Plain]) -> list[int]:
    return [axis + 1 for axis in effects.most_important(_sizes(found))]


def _sizes(found: list[Plain]) -> Floats:
    """A released map has only the effects' tables, whose bins then stand for their rows."""

    def from_table(long: Plain) -> Floats:
        shape = len(long["centers"][0]), -1
        values, support = (long["fields"][name].reshape(shape) for name in ("effect", "support"))
        shown = ~np.isnan(values[:, 0])
        return effects.standard_deviation(values[shown], support[shown, 0])

    return np.array([long["size"] if "size" in long else from_table(long) for long in found])


def _read(names: list[str], data_name: str, resolution: int, n_cases: float, sent: Plain) -> Column:
    """From R's `send_column()`."""
    kind, values = sent["kind"], sent.get("values", ())
    if kind in ("factor", "text"):
        series = pd.Series(pd.Categorical.from_codes(values, sent["levels"]))
        series = series if kind == "factor" else series.astype(object)
    elif kind in ("integer", "double"):
        is_whole = kind == "integer" and not np.isnan(values).any()
        series = pd.Series(values, dtype=np.int64 if is_whole else np.float64)
    else:
        raise refuse_kind("x", sent["name"], kind)
    return read_feature(
        series, sent["name"], names, data_name, resolution, n_cases, sent["declared"]
    )


def _read_unused(
    read: Callable[[Plain], Column], sent: Plain, settings: Settings, n_cases: float
) -> Column | None:
    """A column that the model ignores is mapped if it can be, and stands in nobody's way."""
    try:
        with gathered_warnings(discard=True):
            column = read(sent)
    except InputError:
        return None
    is_varied = column.n_bins > min(settings.resolution, n_cases / 2)
    is_identifier = column.kind == "categories" and is_varied and not sent["declared"]
    return None if is_identifier else column


def _labels(column: Column) -> list[str] | None:
    if column.kind != "categories":
        return None
    return [str(level) for level in column.centers if level is not None]


def _numbers(centers: np.ndarray, kind: str) -> Floats:
    """R holds the labels of categories, so their numbers stand in."""
    return np.arange(1.0, len(centers) + 1) if kind == "categories" else centers.astype(np.float64)


def _long(grid: Grid) -> Plain:
    headings, indices, fields = grid.long_form()
    return {
        "headings": headings,
        "kinds": list(grid.kinds),
        "centers": list(map(_numbers, grid.centers, grid.kinds)),
        "indices": [index + 1 for index in indices],
        "fields": fields,
    }


def _plain(draws: Draws) -> Plain:
    return {
        "columns": [
            vars(column) | {"centers": _numbers(column.centers, column.kind)}
            for column in draws.columns
        ],
        **{name: getattr(draws, name) for name in _AS_THEY_ARE},
        "rows": draws.rows.astype(np.int32),
        "codes": bytearray(draws.codes.data),
        "code_type": draws.codes.dtype.str,
        "values": draws.values.T,
        "strata": draws.strata.astype(np.int32),
    }


def _restored(plain: Plain) -> Draws:
    """Copies, since a kernel would be compiled again for R's read-only arrays."""

    def copied(field: Any) -> Any:
        return np.array(field) if isinstance(field, np.ndarray) else field

    columns = [Column(**{k: copied(v) for k, v in sent.items()}) for sent in plain["columns"]]
    codes = np.frombuffer(plain["codes"], plain["code_type"]).reshape(len(columns), -1)
    return Draws(
        columns,
        np.array(plain["counts"]),
        plain["bandwidth"],
        np.arange(len(plain["values"])),
        plain["is_classifier"],
        plain["rows"].astype(np.intp),
        codes,
        np.array(plain["values"].T, order="C"),
        np.array(plain["weights"]),
        plain["strata"].astype(np.intp),
        plain["rejected"],
    )
