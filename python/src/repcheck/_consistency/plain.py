"""Fitted maps and yardsticks as the plain data that R holds.

Saved results hold this, so its keys are fixed. Runs count from 0. Only a user's own regressor is
pickled.
"""

import pickle
from typing import Any

import numpy as np

from .._maps.maps import SignedOrder, Weights
from .._maps.partitions import Relabelling
from .._maps.runs import Pair
from .._runtime.arrays import Floats
from .._runtime.r import names_of
from .alignment import Alignment, Scores
from .baseline import Baseline
from .cache import pickled
from .chance import Chance
from .engines import RegressorMap
from .indeterminacies import is_built_in, name_of, read_indeterminacy
from .seen import SeenRows
from .yardsticks import Yardsticks

Plain = dict[str, Any]


def from_alignment(alignment: Alignment) -> Plain:
    """For one that scores every ordered pair."""
    kind, scores = alignment.indeterminacy, alignment.fitted_scores
    runs = zip(alignment.labels, alignment.widths, alignment.columns, strict=True)
    return {
        "indeterminacy": name_of(kind) if is_built_in(kind) else as_bytes(kind),
        "runs": [
            {"label": label, "width": width, "columns": names and list(names)}
            for label, width, names in runs
        ],
        "pairs": [
            pair | {"scores": scores.columns[pair["source"], pair["target"]]}
            for pair in _from_maps(alignment.maps)
        ],
        "reference": alignment.reference,
        "overfit": alignment.overfit,
        "note": scores.note,
        "sketch": alignment.sketch,
        "saturated": alignment.saturated,
        "seen": alignment.seen and vars(alignment.seen),
    }


def to_alignment(plain: Plain) -> Alignment:
    plain = _from_0_1_0(plain) if "memorised" in plain else plain
    kind, runs, maps = plain["indeterminacy"], plain["runs"], _to_maps(plain["pairs"])
    scores = {key: _floats(pair["scores"]) for key, pair in zip(maps, plain["pairs"], strict=True)}
    return Alignment(
        read_indeterminacy(kind) if isinstance(kind, str) else pickle.loads(kind),
        tuple(run["label"] for run in runs),
        [run["width"] for run in runs],
        [names_of(run["columns"]) for run in runs],
        list(maps),
        maps,
        plain["reference"],
        plain["overfit"],
        plain["saturated"],
        _to_seen(plain["seen"]),
        Scores(scores, list(maps), len(runs), plain["note"]),
        _floats(plain["sketch"]),
    )


def _from_0_1_0(plain: Plain) -> Plain:
    plain = plain | {"overfit": plain["chance"], "saturated": None, "seen": None}
    if memorised := plain["memorised"]:
        run, widths = memorised["run"], [run["width"] for run in plain["runs"]]
        seen = SeenRows.of_one_run(_floats(memorised["rows"]), run, widths)
        plain |= {"saturated": run, "seen": vars(seen)}
    # Constant columns counted then, so such runs are scored afresh.
    return plain | {"sketch": []} if plain["note"] else plain


def from_yardsticks(yardsticks: Yardsticks) -> Plain:
    chance, baseline = yardsticks.chance, yardsticks.baseline
    return vars(yardsticks) | {
        "chance": vars(chance) | {"maps": list(map(_from_maps, chance.maps))},
        "baseline": baseline and vars(baseline) | {"maps": _from_maps(baseline.maps)},
        "seen": yardsticks.seen and vars(yardsticks.seen),
        "columns": yardsticks.columns and list(yardsticks.columns),
    }


def to_yardsticks(plain: Plain) -> Yardsticks:
    chance, baseline = plain["chance"], plain["baseline"]
    if baseline is not None:
        axes = list(map(_floats, baseline["axes"]))
        baseline = Baseline(_floats(baseline["centre"]), axes, _to_maps(baseline["maps"]))
    drift = [chance[key] for key in ("level", "ends", "moves")]
    drift = [None if values is None else _floats(values) for values in drift]
    return Yardsticks(
        Chance(chance["fitted"], list(map(_to_maps, chance["maps"])), *drift),
        plain["series"],
        plain["n_clusters"],
        baseline,
        _to_seen(plain["seen"]),
        names_of(plain["columns"]),
        plain["stretches"],
    )


def from_map(fitted: Any) -> Plain:
    """`x[:, order] * signs`, `(x - centre) @ weights + level`, a table, or `regressor.predict`."""
    if isinstance(fitted, SignedOrder):
        return {"order": fitted.order.astype(np.int32), "signs": fitted.signs}
    if isinstance(fitted, Weights):
        return {"weights": fitted.weights, "centre": fitted.centre, "level": fitted.level}
    if isinstance(fitted, Relabelling):
        return {"sources": fitted.sources.tolist(), "targets": fitted.targets.tolist()}
    return {"regressor": as_bytes(fitted.regressor)}


def to_map(plain: Plain) -> Any:
    if "order" in plain:
        return SignedOrder(np.asarray(plain["order"], np.intp), _floats(plain["signs"]))
    if "weights" in plain:
        return Weights(*(_floats(plain[key]) for key in ("weights", "centre", "level")))
    if "sources" in plain:
        return Relabelling(np.ravel(plain["sources"]), np.ravel(plain["targets"]))
    return RegressorMap(pickle.loads(plain["regressor"]))


def as_bytes(value: Any) -> bytearray:
    return bytearray(pickled(value))


def _from_maps(maps: dict[Pair, Any]) -> list[Plain]:
    return [{"source": i, "target": j, "map": from_map(fitted)} for (i, j), fitted in maps.items()]


def _to_maps(pairs: list[Plain]) -> dict[Pair, Any]:
    return {(pair["source"], pair["target"]): to_map(pair["map"]) for pair in pairs}


def _to_seen(plain: Plain | None) -> SeenRows | None:
    if plain is None:
        return None
    return SeenRows(list(map(_floats, plain["weights"])), _floats(plain["marks"]))


def _floats(values: Any) -> Floats:
    return np.ascontiguousarray(values, np.float64)
