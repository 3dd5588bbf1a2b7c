"""Cases for similarity(). Values from definitions.py and from closed forms."""

from functools import partial

import numpy as np
from scipy import fft, linalg, optimize, stats

import definitions
from case_list import decode, write_topic
from dependent_rows import autoregressive, conditions
from inference_oracle import jackknife

SEEDS = {f"seed {seed}": {"fixture": f"digits_seed_{seed}.csv"} for seed in (0, 1)}
SEPAL = {"fixture": "iris.csv", "columns": ["Sepal.Length", "Sepal.Width"]}
PETAL = {"fixture": "iris.csv", "columns": ["Petal.Length", "Petal.Width"]}
WIDTH = {"fixture": "iris.csv", "columns": ["Petal.Width"]}
SPECIES = {"vector": np.repeat(["setosa", "versicolor", "virginica"], 50)}


def defined(measure, mats, **options):
    return getattr(definitions, measure)([np.asarray(decode(m), float) for m in mats], **options)


def bounds(level, seed=0, **options):
    mats = [np.asarray(decode(m), float) for m in SEEDS.values()]
    lower, upper = jackknife(partial(definitions.linear_cka, **options), mats, level, seed)
    return {"lower": lower, "upper": upper}


def case(name, arguments, **outcome):
    driver = {"function": "similarity_fields", "covers": ["similarity"]}
    return {"name": f"similarity: {name}", **driver, "arguments": arguments, **outcome}


def cases():
    values = defined("linear_cka", SEEDS.values())
    tested = [[None, 0.01], [0.01, None]]
    yield case(
        "the default measure, tested, with intervals",
        {"mats": SEEDS, "permutations": 99, "interval": 0.95},
        expected={"values": values, "chance": 0 * values, "p_value": tested, "p_adjusted": tested}
        | bounds(0.95),
    )
    yield case(
        "a biased measure's interval at another level and seed",
        {"mats": SEEDS, "interval": 0.8, "debiased": False, "random_state": 5},
        expected=bounds(0.8, seed=5, debiased=False),
    )
    sepal, petal = (np.asarray(decode(part), float) for part in (SEPAL, PETAL))
    yield case(
        "a function of the user's, with an option",
        {"mats": [SEPAL, PETAL], "weight": 2, "permutations": 19},
        function="similarity_of_gaps",
        expected={
            "values": [
                [np.abs(x - y).max() * 2 + np.maximum(x - y, 0).max() for y in (sepal, petal)]
                for x in (sepal, petal)
            ],
            "p_value": [[None, 0.05], [0.05, None]],
        },
    )
    values = defined("cca", [SEPAL, PETAL, WIDTH])[:1, 1:]
    yield case(
        "a rectangle",
        {"mats": [SEPAL], "other": [PETAL, WIDTH], "measure": "CCA"},
        expected={"chance": [[2 / 149] * 2], "cells": values[0], "best": [values.max()]},
    )
    names = ["gulp", "linear_regression", "rank_similarity", "magnitude_difference"]
    options = [{"k": 5} if name == "rank_similarity" else {} for name in names]
    yield case(
        "several measures: distances, a directed one, and one with no chance level",
        {"mats": SEEDS, "measure": {"vector": names}, "k": 5, "permutations": 19},
        function="several_measures",
        expected={
            "measure": np.repeat(names, 4).tolist(),
            "alike": np.repeat(["lower", "higher", "higher", "lower"], 4).tolist(),
            "value": np.ravel(
                [defined(n, SEEDS.values(), **o) for n, o in zip(names, options, strict=True)]
            ),
            "p_value": [None, 0.05, 0.05, None] * 3 + [None] * 4,
        },
    )
    yield case(
        "several measures, with labels",
        {"mats": [SEPAL], "other": [PETAL], "measure": {"a": "cca", "b": "gulp"}}
        | {"permutations": 19, "series": False},
        function="several_measures",
        expected={"measure": ["a", "b"], "chance": [2 / 149, 4 - 8 / 149]},
    )
    yield case(
        "an option that none of several measures has",
        {"mats": SEEDS, "measure": ["cca", "gulp"], "k": 5},
        error="None of the measures has the option k",
    )
    yield case(
        "an option",
        {"mats": SEEDS, "measure": "mutual_knn", "k": 5},
        expected={
            "values": defined("mutual_knn", SEEDS.values(), k=5),
            "chance": [[5 / 299] * 2] * 2,
        },
    )
    yield case(
        "groups and a seed",
        {"mats": [SEPAL], "other": [PETAL], "measure": "procrustes", "groups": SPECIES}
        | {"permutations": 49, "random_state": 7},
        expected={"values": defined("procrustes", [SEPAL, PETAL])[:1, 1:], "p_value": [[0.02]]},
    )
    refused = {"mats": SEEDS, "measure": "svcca", "interval": 0.95}
    yield case("an interval that would mislead", refused, error="no interval for svcca")


def matrix(values):
    return {"matrix": np.round(values, 3)}


def numbers(argument):
    return np.asarray(decode(argument), float)


def verdict_cases():
    rng, apart = np.random.default_rng(0), np.eye(2)
    walks = [matrix(autoregressive(rng, 1, 120, 3)) for _ in "xy"]
    variances = [np.linalg.eigvalsh(np.cov(numbers(walk).T)) for walk in walks]
    yield case(
        "independent random walks",
        {"mats": walks},
        function="verdicts",
        expected={"above_chance": apart, "series": 1}
        | {"effective_rank": [v.sum() ** 2 / (v @ v) for v in variances]}
        | {"heading": "linear_cka on 120 samples, rows treated as a series that drifts"},
    )
    yield case(
        "the walks, declared independent",
        {"mats": walks, "series": False, "measure": "cca"},
        function="verdicts",
        expected={"above_chance": np.ones((2, 2)), "series": 0, "kept_rank": [3, 3]},
    )
    # Under random signs for the cosines of one walk, only products of like terms are left.
    x, y = (numbers(walk) - numbers(walk).mean(axis=0) for walk in walks)
    powers = [np.square(fft.dct(walk, axis=0, norm="ortho")).sum(axis=1) for walk in (x, y)]
    chance = powers[0] @ powers[1] / np.linalg.norm(x.T @ x) / np.linalg.norm(y.T @ y)
    yield case(
        "the chance level of the walks",
        {"mats": walks[:1], "other": walks[1:], "debiased": False},
        expected={"chance": [[chance]]},
    )
    yield case(
        "irises, which are sorted by species",
        {"mats": [SEPAL, PETAL]},
        function="verdicts",
        expected={"above_chance": np.ones((2, 2)), "series": 0},
    )
    trials, model, labels = conditions(rng, rng.integers(3, 8, 12), related=True)
    yield case(
        "a true model of clusters of several sizes",
        {"mats": [matrix(trials[:, :6])], "other": [matrix(model)], "permutations": 39}
        | {"clusters": {"vector": labels}, "interval": 0.9},
        expected={"p_value": [[1 / 40]]},
    )
    scaled = [stats.zscore(numbers(part)) for part in (SEPAL, PETAL)]
    # Two standardised columns have their difference as their second component.
    weakest = [z[:, :1] - np.sign(np.corrcoef(z.T)[0, 1]) * z[:, 1:] for z in scaled]
    yield case(
        "paired, standardised and without the top component",
        {"mats": [SEPAL, PETAL], "other": [PETAL, PETAL], "paired": True}
        | {"standardize": True, "drop_top": 1},
        expected={"cells": [definitions.linear_cka(weakest)[0, 1], 1]},
    )
    rogue = matrix(rng.normal(size=(20, 16)) * [30, *[1] * 15])
    yield case(
        "one large unit",
        {"mats": [rogue]},
        warning="One direction carries",
        expected={"values": [[1]]},
    )


def claim_cases():
    x = np.random.default_rng(1).normal(size=(5, 60, 2))
    mats = {name: matrix(x[k // 2] + 0.4 * k * x[4]) for k, name in enumerate("abcd")}
    plain = list(map(numbers, mats.values()))

    def gap(some):
        return np.subtract(*definitions.linear_cka(some)[0, 1:3])

    p_value = optimize.brentq(lambda p: jackknife(gap, plain, 1 - p)[0], 1e-15, 0.999, xtol=1e-14)
    scores = definitions.linear_cka(plain)
    # Of the three ways to make two pairs, the real one has the most alike.
    within = scores[0, 1] + scores[2, 3]
    assert within > max(scores[0, 2] + scores[1, 3], scores[0, 3] + scores[1, 2])
    yield case(
        "a difference, and groups of matrices",
        {"mats": mats, "interval": 0.95, "labels": {"vector": ["p", "p", "q", "q"]}}
        | {"cells": [["a", "b"], ["a", "c"]]},
        function="claims",
        expected={"difference": [gap(plain), *jackknife(gap, plain, 0.95), p_value]}
        | {"groups": [within / 2, scores[:2, 2:].mean(), 1 / 3]},
    )
    sepal, petal = (m - m.mean(axis=0) for m in map(numbers, (SEPAL, PETAL)))
    a, b = sepal / np.linalg.norm(sepal), petal / np.linalg.norm(petal)
    yield {
        "name": "sample_disagreement: procrustes",
        "function": "sample_disagreement",
        "arguments": {"x": SEPAL, "y": PETAL, "measure": "procrustes"},
        "expected": np.square(a @ linalg.orthogonal_procrustes(a, b)[0] - b).sum(axis=1) / 2,
    }
    correlations = np.cos(linalg.subspace_angles(sepal, petal))[::-1]
    yield case(
        "fitted SVCCA",
        {"x": SEPAL, "y": PETAL, "variance": 1},
        function="fitted_svcca",
        covers=["SVCCA"],
        expected={"correlations": correlations, "score": np.mean(correlations**2)},
    )


write_topic(
    "similarity",
    [*cases(), *verdict_cases(), *claim_cases()],
    counterparts={"SVCCA": "svcca_fit"},
    python_only={"Similarities": "A class of results."},
    r_only=dict.fromkeys(["score_difference", "compare_groups"], "Methods of a result in Python."),
)
