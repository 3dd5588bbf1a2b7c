"""An alignment as plain data, which R's saved results hold.

Saved results must open in every later release, so these keys and their meanings are fixed. Runs
count from 0. Only a user's own regressor is pickled.
"""

import pickle
from typing import Any

import numpy as np

from .._maps.maps import MomentMap, SignedOrder, Weights
from .._runtime.arrays import Floats
from .alignment import Alignment, Memorised, Scores
from .cache import pickled
from .engines import RegressorMap
from .indeterminacies import is_built_in, read_indeterminacy

Plain = dict[str, Any]


def to_plain(alignment: Alignment) -> Plain:
    """Of an alignment that scores every ordered pair."""
    kind, memorised, scores = alignment.indeterminacy, alignment.memorised, alignment.fitted_scores
    runs = zip(alignment.labels, alignment.widths, alignment.columns, strict=True)
    return {
        "indeterminacy": type(kind).__name__.lower() if is_built_in(kind) else _bytes(kind),
        "runs": [
            {"label": label, "width": width, "columns": names and list(names)}
            for label, width, names in runs
        ],
        "pairs": [
            {"source": i, "target": j, "scores": scores.columns[i, j], "map": map_to_plain(fitted)}
            for (i, j), fitted in alignment.maps.items()
        ],
        "reference": alignment.reference,
        "chance": alignment.chance,
        "note": scores.note,
        "sketch": alignment.sketch,
        "memorised": memorised and {"run": memorised.run, "rows": memorised.rows},
    }


def from_plain(plain: Plain) -> Alignment:
    kind, runs, memorised = plain["indeterminacy"], plain["runs"], plain["memorised"]
    pairs = {(pair["source"], pair["target"]): pair for pair in plain["pairs"]}
    scores = {key: _floats(pair["scores"]) for key, pair in pairs.items()}
    return Alignment(
        read_indeterminacy(kind) if isinstance(kind, str) else pickle.loads(kind),
        tuple(run["label"] for run in runs),
        [run["width"] for run in runs],
        # R has no scalars, so one name arrives as text.
        [None if r["columns"] is None else tuple(np.ravel(r["columns"]).tolist()) for r in runs],
        list(pairs),
        {key: map_from_plain(pair["map"]) for key, pair in pairs.items()},
        plain["reference"],
        plain["chance"],
        memorised and Memorised(memorised["run"], _floats(memorised["rows"])),
        Scores(scores, list(pairs), len(runs), plain["note"]),
        _floats(plain["sketch"]),
    )


def map_to_plain(fitted: MomentMap | RegressorMap) -> Plain:
    """`x[:, order] * signs`, `(x - centre) @ weights + level`, or `regressor.predict(x)`."""
    if isinstance(fitted, SignedOrder):
        return {"order": fitted.order.astype(np.int32), "signs": fitted.signs}
    if isinstance(fitted, Weights):
        return {"weights": fitted.weights, "centre": fitted.centre, "level": fitted.level}
    return {"regressor": _bytes(fitted.regressor)}


def map_from_plain(plain: Plain) -> Any:
    if "order" in plain:
        return SignedOrder(np.asarray(plain["order"], np.intp), _floats(plain["signs"]))
    if "weights" in plain:
        return Weights(*(_floats(plain[key]) for key in ("weights", "centre", "level")))
    return RegressorMap(pickle.loads(plain["regressor"]))


def _bytes(value: Any) -> bytearray:
    return bytearray(pickled(value))


def _floats(values: Any) -> Floats:
    return np.ascontiguousarray(values, np.float64)
