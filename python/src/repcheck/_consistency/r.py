"""Consistency, for R.

R functions must run on R's own thread, so R holds the runs and calls here for each step. It
holds plain data, which survives saveRDS. Only a user's own Python objects travel as bytes.
"""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from .._ica import r as ica
from .._ica.ica import ICA
from .._inputs.checks import read_matrix
from .._inputs.containers import unpack
from .._inputs.estimators import read_training_rows
from .._inputs.matrix import MatrixSet
from .._inputs.r import matrices, table
from .._maps.maps import MomentMap, SignedOrder, Weights, matching
from .._runtime.arrays import Floats, slices
from .._runtime.errors import RepcheckWarning
from .._runtime.r import answer_of
from .._runtime.threads import computation
from . import fitting
from .alignment import Alignment, Memorised, Scores, fit_alignment
from .cache import pickled
from .consistency import ConsistencyReport, consistency, report_on
from .curve import refuse_varied_seed, require_parameter
from .engines import RegressorMap
from .indeterminacies import is_built_in, read_indeterminacy
from .notices import announce
from .pairwise import PairwiseConsistency
from .seeds import bootstrap_rows, nothing_to_vary
from .stability import icasso

Sent = dict[str, Any]


def of_embeddings(embeddings: Sent, indeterminacy: Any, held_out: Sent | None) -> Sent:
    others = None if held_out is None else matrices(held_out, "held_out")
    return _for_r(consistency(matrices(embeddings, "embeddings"), indeterminacy, held_out=others))


def fit_function(fit_round: Any, causes: Any, x: Sent, facts: Sent, options: Sent) -> Sent:
    """The runs of an R function. `fit_round` fits some at once, and keeps their models itself."""
    plan = _read_plan(**options)
    if not (plan.reseed or plan.bootstrap):
        raise nothing_to_vary("reseed is FALSE")
    if x is not None:
        fitting.refuse_saved_row_numbers(_data(x))
    own_seeds = {seed: seed if plan.reseed else plan.seeds[0] for seed in plan.seeds}

    def task(seed: int) -> Sent:
        rows = bootstrap_rows(seed, facts["n_rows"]) + 1.0 if plan.bootstrap else None
        return {"name": str(seed), "seed": float(own_seeds[seed]), "rows": rows}

    def fit(missing: list[int]) -> Iterator[tuple[int, fitting.Fit]]:
        workers = joblib.effective_n_jobs(plan.n_jobs) if facts["can_fork"] else 1
        for part in slices(len(missing), workers):
            answers = answer_of(fit_round, list(map(task, missing[part])))
            for seed, run in zip(missing[part], answers, strict=True):
                notices: Any = [(RepcheckWarning, text) for text in run.pop("warnings")]
                yield seed, fitting.Fit(run | {"name": str(seed)}, run["converged"], notices)

    fits = plan.fits([causes, plan.bootstrap, plan.reseed or plan.seeds[0]], fit)
    if not (plan.bootstrap or facts["uses_seed"] or any(f.estimator["drew"] for f in fits)):
        raise nothing_to_vary("the function uses no random numbers")
    models = [fit.estimator for fit in fits]
    return _outcomes(plan, fits) | {"models": models, "seeds": list(map(float, own_seeds.values()))}


def check_numbers(x: Sent) -> None:
    """Before any resampling, so that a message names the row as the user has it."""
    read_training_rows(table(x), "x")


@computation
def fit_estimator(estimator: Any, settings: Sent, x: Any, y: Any, options: Sent) -> Sent:
    """`estimator` is a scikit-learn object, or None for ICA. `settings` are its parameters."""
    plan, settings = _read_plan(**options), settings or {}
    if estimator is None:
        estimator = ica.estimator(settings)
    else:
        fitting.require_transformer(estimator)
        for name in settings:
            require_parameter(estimator, name, "A parameter's name")
        estimator = clone(estimator).set_params(**_whole_numbers(settings))
    # Worker processes would outlive Rscript.
    with joblib.parallel_config(backend="threading"):
        fits = fitting.fit_runs(plan, estimator, _data(x), y and np.asarray(y), {})
    fitted, ours = [fit.estimator for fit in fits], type(estimator) is ICA
    return _outcomes(plan, fits) | {
        "ica": [ica.for_r(run._model()) for run in fitted] if ours else None,
        "estimators": None if ours else bytearray(pickled(fitted)),
    }


@computation
def embed(estimators: bytearray, x: Any) -> list[Sent]:
    fitted = pickle.loads(estimators)
    embeddings = fitting.embed(fitted, _data(x), min_rows=1)
    return [
        {"values": matrix.dense(), "columns": fitting.output_names(estimator, matrix)}
        for estimator, matrix in zip(fitted, embeddings, strict=True)
    ]


def tell(names: list[str], converged: list[bool], warnings: list[list[str]]) -> None:
    announce(names, converged, [[(RepcheckWarning, text) for text in own] for own in warnings])


@computation
def align(
    embeddings: list[Sent], indeterminacy: Any, reference: Any, components: Sent | None
) -> Sent:
    """The maps. Given a model's `components`, results will follow their order and signs."""
    runs = _runs(embeddings)
    alignment = fit_alignment(runs, indeterminacy, reference_selection=reference)
    order = None
    if components is not None:
        order = matching(runs[alignment.reference], read_matrix(table(components)))
    return {"alignment": _to_plain(alignment), "order": order and _map_to_plain(order)}


@computation
def report(
    maps: Sent, embeddings: list[Sent], components: Sent | None, converged: list[bool]
) -> Sent:
    alignment, order = _read_maps(maps)
    runs = alignment.matched(_runs(embeddings))
    given = None if components is None else read_matrix(table(components))
    result = report_on(alignment, runs, np.array(converged), given)
    if order is not None and given is not None:
        result = replace(
            result,
            component_scores=result.component_scores[order.order],
            consensus=order.turn(result.consensus),
            components=given.columns or (),
        )
    return _for_r(result)


@computation
def stability(maps: Sent, embeddings: list[Sent], components: Sent | None) -> list[float]:
    alignment, _ = _read_maps(maps)
    given = None if components is None else read_matrix(table(components), "components")
    return icasso(alignment.matched(_runs(embeddings)), alignment.reference, given).tolist()


@computation
def consensus(maps: Sent, embeddings: list[Sent]) -> Floats:
    alignment, order = _read_maps(maps)
    mean = alignment.consensus(alignment.matched(_runs(embeddings, min_rows=1)))
    return mean if order is None else order.turn(mean)


def _read_plan(
    indeterminacy: Any, reference: Any, varied: list[str], **options: Any
) -> fitting.Plan:
    """Checks all the options before anything is fitted."""
    plan = fitting.Plan.checked(**options)
    PairwiseConsistency(indeterminacy, reference_selection=reference).check_options(len(plan.seeds))
    for name in varied:
        refuse_varied_seed(name, plan.reseed)
    return plan


def _outcomes(plan: fitting.Plan, fits: list[fitting.Fit]) -> Sent:
    return {
        "random_states": list(map(float, plan.seeds)),
        "converged": [fit.converged for fit in fits],
        "warnings": [[message for _, message in fit.notices] for fit in fits],
    }


def _read_maps(maps: Sent) -> tuple[Alignment, SignedOrder | None]:
    return _from_plain(maps["alignment"]), maps["order"] and _map_from_plain(maps["order"])


def _runs(embeddings: list[Sent], min_rows: int = 2) -> MatrixSet:
    return fitting.read_embeddings([table(sent) for sent in embeddings], min_rows)


def _data(x: Any) -> Any:
    """Numbers come as from `send_matrix()`. Missing values stay, for a pipeline that fills them.

    A vector with names is one sample.
    """
    if not isinstance(x, dict):
        return x
    import pandas as pd

    sent = table(x)
    if np.ndim(sent.values) == 1:
        named = sent.row_labels is not None
        return pd.DataFrame([sent.values], columns=sent.row_labels) if named else sent.values
    matrix = unpack(sent, "x")
    if not isinstance(matrix.values, np.ndarray):
        return matrix.values
    if matrix.columns is None:
        return matrix.dense()
    return pd.DataFrame(matrix.values, columns=list(matrix.columns))


def _whole_numbers(settings: Sent) -> Sent:
    """R writes 3 for what scikit-learn wants as an integer."""
    return {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in settings.items()
    }


def _for_r(result: ConsistencyReport) -> Sent:
    """Python lists become plain R vectors, where arrays of one dimension would stay arrays."""
    fields: Sent = vars(result) | {"pair_scores": result.pair_scores, "heading": result.heading()}
    fields |= {"reference_id": result.reference_id + 1, "n_unconverged": result.n_unconverged}
    return {k: np.array(v).tolist() if np.ndim(v) == 1 else v for k, v in fields.items()}


def _to_plain(alignment: Alignment) -> Sent:
    """For one that scores every ordered pair. Saved results hold this, so its keys are fixed.

    Runs count from 0. Only a user's own regressor is pickled.
    """
    kind, memorised, scores = alignment.indeterminacy, alignment.memorised, alignment.fitted_scores
    runs = zip(alignment.labels, alignment.widths, alignment.columns, strict=True)
    return {
        "indeterminacy": type(kind).__name__.lower() if is_built_in(kind) else _bytes(kind),
        "runs": [
            {"label": label, "width": width, "columns": names and list(names)}
            for label, width, names in runs
        ],
        "pairs": [
            {"source": i, "target": j, "scores": scores.columns[i, j], "map": _map_to_plain(fitted)}
            for (i, j), fitted in alignment.maps.items()
        ],
        "reference": alignment.reference,
        "chance": alignment.chance,
        "note": scores.note,
        "sketch": alignment.sketch,
        "memorised": memorised and {"run": memorised.run, "rows": memorised.rows},
    }


def _from_plain(plain: Sent) -> Alignment:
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
        {key: _map_from_plain(pair["map"]) for key, pair in pairs.items()},
        plain["reference"],
        plain["chance"],
        memorised and Memorised(memorised["run"], _floats(memorised["rows"])),
        Scores(scores, list(pairs), len(runs), plain["note"]),
        _floats(plain["sketch"]),
    )


def _map_to_plain(fitted: MomentMap | RegressorMap) -> Sent:
    """`x[:, order] * signs`, `(x - centre) @ weights + level`, or `regressor.predict(x)`."""
    if isinstance(fitted, SignedOrder):
        return {"order": fitted.order.astype(np.int32), "signs": fitted.signs}
    if isinstance(fitted, Weights):
        return {"weights": fitted.weights, "centre": fitted.centre, "level": fitted.level}
    return {"regressor": _bytes(fitted.regressor)}


def _map_from_plain(plain: Sent) -> Any:
    if "order" in plain:
        return SignedOrder(np.asarray(plain["order"], np.intp), _floats(plain["signs"]))
    if "weights" in plain:
        return Weights(*(_floats(plain[key]) for key in ("weights", "centre", "level")))
    return RegressorMap(pickle.loads(plain["regressor"]))


def _bytes(value: Any) -> bytearray:
    return bytearray(pickled(value))


def _floats(values: Any) -> Floats:
    return np.ascontiguousarray(values, np.float64)
