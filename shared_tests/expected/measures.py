"""One case for each row of the table of measures. Values from definitions.py."""

import numpy as np

import definitions
from case_list import decode, write_topic
from repcheck._measures.table import MEASURES

LAYERS = [{"fixture": f"digits_seed_{seed}.csv", "rows": list(range(100))} for seed in (0, 1)]


OPTIONS = [
    ("pwcca", {"one_sided": True}),
    ("gulp", {"penalty": 0.01}),
    ("ridge_predictivity", {"penalties": {"vector": [0.5, 50]}, "folds": 3, "series": False}),
    ("mutual_knn", {"distance": "euclidean"}),
    ("second_order_cosine", {"similarities": True}),
    ("cknna", {"form": "formula", "k": 5}),
    ("information_imbalance", {"k": 3, "distance": "cosine"}),
    ("rsm_difference", {"norm": 2}),
    ("uniformity_difference", {"t": 1, "sphere": True}),
]


def cases():
    mats = [np.asarray(decode(layer), float) for layer in LAYERS]
    for name in MEASURES:
        yield {
            "name": f"{name}: two networks, by its definition",
            "function": name,
            "arguments": {"mats": LAYERS},
            "expected": getattr(definitions, name)(mats),
        }
    for name, options in OPTIONS:
        yield {
            "name": f"{name}: with {', '.join(options)}",
            "function": name,
            "arguments": {"mats": LAYERS, **options},
            "expected": getattr(definitions, name)(mats, **decode(options)),
        }
    yield {
        "name": "a bare measure: an option that it lacks",
        "function": "svcca",
        "arguments": {"mats": LAYERS, "k": 3},
        "error": "svcca has no option k. Its options are summary_type and variance",
    }
    yield {
        "name": "list_measures: what the CCA family ignores",
        "function": "listed_measures",
        "covers": ["list_measures"],
        "arguments": {"names": {"vector": ["svcca", "cca", "pwcca"]}},
        "expected": {"rotation": [1, 1, 0], "invertible_map": [0, 1, 0], "alike": ["higher"] * 3},
    }


write_topic("measures", list(cases()))
