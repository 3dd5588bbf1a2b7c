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
from sklearn.metrics import pairwise_distances_argmin

from .._ica import r as ica
from .._ica.ica import ICA
from .._inputs.checks import read_matrix
from .._inputs.containers import Table, unpack
from .._inputs.estimators import read_matching, read_training_rows
from .._inputs.matrix import MatrixSet
from .._inputs.r import matrices, table
from .._maps.maps import SignedOrder, matching
from .._maps.partitions import Partition
from .._runtime.arrays import Floats, slices
from .._runtime.errors import RepcheckWarning
from .._runtime.r import answer_of
from .._runtime.threads import computation
from . import fitting, plain
from .alignment import Alignment, fit_alignment, read_reference_selection
from .cache import warn_of_no_cache
from .consistency import consistency
from .curve import refuse_varied_seed, require_parameter
from .data import Data
from .engines import Engine, engine_for
from .features import match_features
from .indeterminacies import indeterminacy_for, is_labels, read_indeterminacy
from .labels import unpack_run
from .notices import announce
from .report import ConsistencyReport, report_on
from .seeds import bootstrap_rows, nothing_to_vary
from .stability import stability_of
from .yardsticks import Yardsticks

Sent = dict[str, Any]


def of_embeddings(
    embeddings: Sent, indeterminacy: Any, held_out: Sent | None, series: Any, clusters: Sent | None
) -> Sent:
    def runs(sent: Sent, argument: str) -> Any:
        items = sent["items"] and list(map(_with_levels, sent["items"]))
        return matrices(sent | {"items": items}, argument)

    result = consistency(
        runs(embeddings, "embeddings"),
        indeterminacy,
        held_out=held_out and runs(held_out, "held_out"),
        series=series,
        clusters=clusters and table(clusters),
    )
    return _for_r(result)


def of_features(a: Sent, b: Sent, clusters: Sent | None, **options: Any) -> Sent:
    found = match_features(table(a), table(b), clusters=clusters and table(clusters), **options)
    fields = vars(found) | {"features": found.features + 1, "partners": found.partners + 1}
    fields |= {"share": found.share, "shuffled_share": found.shuffled_share}
    names = {side: own and list(own) for side, own in zip("ab", fields.pop("columns"), strict=True)}
    return _as_vectors(fields | {"heading": found.heading()}) | {"columns": names}


def fit_function(fit_round: Any, causes: Any, data: Sent, facts: Sent, options: Sent) -> Sent:
    """The runs of an R function. `fit_round` fits some at once, and keeps their models itself."""
    plan = _read_plan(**options)
    if not (plan.reseed or plan.bootstrap):
        raise nothing_to_vary("reseed is FALSE")
    if facts["is_frame"] and data["columns"] is not None:
        fitting.refuse_saved_row_numbers(_data(data["columns"]))
    resampling = plan.resampling(_read_data(data))
    own_seeds = {seed: seed if plan.reseed else plan.seeds[0] for seed in plan.seeds}

    def task(seed: int) -> Sent:
        rows = resampling and bootstrap_rows(seed, resampling) + 1.0
        return {"name": str(seed), "seed": float(own_seeds[seed]), "rows": rows}

    def fit(missing: list[int]) -> Iterator[tuple[int, fitting.Fit]]:
        workers = joblib.effective_n_jobs(plan.n_jobs) if facts["can_fork"] else 1
        for part in slices(len(missing), workers):
            answers = answer_of(fit_round, list(map(task, missing[part])))
            for seed, run in zip(missing[part], answers, strict=True):
                notices: Any = [(RepcheckWarning, text) for text in run.pop("warnings")]
                yield seed, fitting.Fit(run | {"name": str(seed)}, run["converged"], notices)

    fits = plan.fits([causes, resampling, plan.reseed or plan.seeds[0]], fit)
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
        fitting.require_estimator(estimator)
        for name in settings:
            require_parameter(estimator, name, "A parameter's name")
        estimator = clone(estimator).set_params(**_whole_numbers(settings))
    indeterminacy = options["indeterminacy"]
    if is_usual := indeterminacy is None:
        indeterminacy = fitting.usual_indeterminacy(estimator)
    method = fitting.embedding_method(estimator, indeterminacy)
    # Worker processes would outlive Rscript.
    with joblib.parallel_config(backend="threading"):
        fits = fitting.fit_runs(plan, estimator, method, _data(x), y and np.asarray(y), {})
    fitted = [fit.estimator for fit in fits]
    outcomes = _outcomes(plan, fits) | {"indeterminacy": indeterminacy if is_usual else None}
    if type(estimator) is ICA:
        return outcomes | {"ica": [ica.for_r(run._model()) for run in fitted]}
    if own := fitting.own_embeddings(fits, method):
        return outcomes | {"models": _embeddings_for_r(fitted, own, method)}
    return outcomes | {"estimators": plain.as_bytes(fitted), "method": method}


@computation
def embed(estimators: bytearray, method: str | None, x: Any) -> list[Sent]:
    fitted, method = pickle.loads(estimators), method or "transform"  # 0.1.0 saved no method
    return _embeddings_for_r(fitted, fitting.embed(fitted, method, _data(x), min_rows=1), method)


@computation
def nearest_centres(x: Sent, centres: Sent) -> Floats:
    """What `kmeans()` would say of these rows."""
    known = read_matrix(table(centres), min_rows=1)
    rows = read_matching(table(x), known.columns, known.width, "x", "kmeans")
    middle = known.dense().mean(axis=0)  # the products would round away what lies far from 0
    return pairwise_distances_argmin(rows.dense() - middle, known.dense() - middle) + 1.0


@computation
def factor_scores(x: Sent, model: Sent) -> Floats:
    """The regression scores of `factanal()`."""
    correlations = read_matrix(table(model["correlations"]))
    rows = read_matching(table(x), correlations.columns, correlations.width, "x", "factanal")
    weights = np.linalg.solve(correlations.dense(), model["loadings"])
    if model["factor_covariance"] is not None:
        weights = weights @ model["factor_covariance"]
    return (rows.dense() - model["centre"]) / model["scale"] @ weights


def tell_of_no_cache(obstacle: str) -> None:
    warn_of_no_cache(obstacle)


def tell(names: list[str], converged: list[bool], warnings: list[list[str]]) -> None:
    announce(names, converged, [[(RepcheckWarning, text) for text in own] for own in warnings])


@computation
def align(embeddings: list[Sent], components: Sent | None, data: Sent, options: Sent) -> Sent:
    """The maps. Given a model's `components`, results will follow their order and signs."""
    unchecked = _runs(embeddings, has_labels=True)
    chosen = indeterminacy_for(unchecked.matrices, options["indeterminacy"])
    runs = unchecked if is_labels(chosen) else _runs(embeddings, has_labels=False)
    engine = engine_for(chosen, runs)
    alignment = fit_alignment(engine, reference_selection=options["reference"])
    clusters = options["clusters"] and table(options["clusters"])
    yardsticks = Yardsticks.of_ensemble(
        engine, alignment.scored, _read_data(data), options["series"], clusters, options["resample"]
    )
    order = components and matching(runs[alignment.reference], read_matrix(table(components)))
    return {
        "alignment": plain.from_alignment(alignment),
        "order": order and plain.from_map(order),
        "yardsticks": plain.from_yardsticks(yardsticks),
    }


@computation
def report(
    maps: Sent, embeddings: list[Sent], components: Sent | None, converged: list[bool], data: Sent
) -> Sent:
    alignment, engine, order = _read_maps(maps, embeddings)
    yardsticks = plain.to_yardsticks(maps["yardsticks"]) if "yardsticks" in maps else None
    numbers = yardsticks.numbers_of(_read_data(data)) if yardsticks else None
    given = None if components is None else read_matrix(table(components))
    result = report_on(alignment, engine, yardsticks, np.array(converged), numbers, given)
    if order is not None and given is not None:
        result = replace(
            result,
            component_scores=result.component_scores[order.order],
            consensus=order.turn(result.consensus),
            components=given.columns or (),
        )
    return _for_r(result)


@computation
def stability(maps: Sent, embeddings: list[Sent], components: Sent | None) -> Sent:
    """For labels, with the names of the clusters, which may be fewer among these rows."""
    alignment, engine, _ = _read_maps(maps, embeddings)
    given = components and _run(components)
    values, names = stability_of(engine, alignment.reference, given).tolist(), None
    if is_labels(alignment.indeterminacy):
        own = unpack_run(given, "components") if given else engine.matrices[alignment.reference]
        names = list(Partition.of(own).names)
    return {"values": values, "clusters": names}


@computation
def consensus(maps: Sent, embeddings: list[Sent]) -> Any:
    alignment, engine, order = _read_maps(maps, embeddings, min_rows=1)
    mean = alignment.consensus(engine.matrices)
    if is_labels(alignment.indeterminacy):
        return mean[:, 0].tolist()
    return mean if order is None else order.turn(mean)


def _read_plan(
    indeterminacy: Any, reference: Any, varied: list[str], clusters: Sent | None, **options: Any
) -> fitting.Plan:
    """Checks all the options before anything is fitted."""
    plan = fitting.Plan.checked(**options, clusters=clusters and table(clusters))
    if indeterminacy is not None:
        read_indeterminacy(indeterminacy)
    read_reference_selection(reference, len(plan.seeds))
    for name in varied:
        refuse_varied_seed(name, plan.reseed)
    return plan


def _outcomes(plan: fitting.Plan, fits: list[fitting.Fit]) -> Sent:
    return {
        "random_states": list(map(float, plan.seeds)),
        "converged": [fit.converged for fit in fits],
        "warnings": [[message for _, message in fit.notices] for fit in fits],
    }


def _embeddings_for_r(estimators: list[Any], runs: MatrixSet, method: str) -> list[Sent]:
    if method.endswith("predict"):
        return [{"labels": run.stored(slice(None))[:, 0].tolist()} for run in runs]
    return [
        {"values": run.dense(), "columns": fitting.output_names(estimator, run)}
        for estimator, run in zip(estimators, runs, strict=True)
    ]


def _read_maps(
    maps: Sent, embeddings: list[Sent], min_rows: int = 2
) -> tuple[Alignment, Engine, SignedOrder | None]:
    alignment = plain.to_alignment(maps["alignment"])
    runs = _runs(embeddings, is_labels(alignment.indeterminacy), min_rows)
    return alignment, alignment.engine_on(runs), maps["order"] and plain.to_map(maps["order"])


def _runs(embeddings: list[Sent], has_labels: bool, min_rows: int = 2) -> MatrixSet:
    return fitting.read_embeddings(list(map(_run, embeddings)), has_labels, min_rows)


def _run(sent: Sent) -> Table:
    return table(_with_levels(sent))


def _with_levels(sent: Sent) -> Sent:
    """From R's `send_run()`, where text comes as the codes of its `levels`."""
    if "levels" not in sent:
        return sent
    codes = np.nan_to_num(sent["values"]).astype(np.intp)
    return sent | {"values": np.array([None, *sent["levels"]], object)[codes]}


def _read_data(sent: Sent) -> Data:
    """From R's `send_numbers()`."""
    if sent["text"] is not None:
        return Data.of(sent["text"])
    columns = sent["columns"] and unpack(table(sent["columns"]), "x")
    return Data(sent["n_rows"], columns, sent["is_whole"])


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
    fields: Sent = vars(result) | {"pair_scores": result.pair_scores, "heading": result.heading()}
    fields |= {"reference_id": result.reference_id + 1, "n_unconverged": result.n_unconverged}
    return _as_vectors(fields)


def _as_vectors(fields: Sent) -> Sent:
    """Python lists become plain R vectors, where arrays of one dimension would stay arrays."""
    return {k: np.array(v).tolist() if np.ndim(v) == 1 else v for k, v in fields.items()}
