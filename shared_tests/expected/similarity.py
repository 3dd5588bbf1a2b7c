"""Cases for similarity(). Values from definitions.py and from closed forms."""

from functools import partial

import numpy as np

import definitions
from case_list import decode, write_topic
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


write_topic("similarity", list(cases()))
