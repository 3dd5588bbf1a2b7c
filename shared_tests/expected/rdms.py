"""Cases for dissimilarities as input. Values from definitions.py and SciPy."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

import definitions
from case_list import decode, write_topic

METHODS = ["spearman", "pearson", "kendall", "rho_a", "cosine"]
METHODS += ["whitened_cosine", "whitened_correlation"]
TABLES = [
    np.asarray(decode({"fixture": name, "row_names": True, "rows": list(range(12))}), float)
    for name in ("LifeCycleSavings.csv", "USArrests.csv")
]
# The last has ties and negative values.
CONDENSED = [pdist(TABLES[0], "braycurtis"), pdist(TABLES[1]), np.arange(66) % 7 - 1.0]
SQUARES = list(map(squareform, CONDENSED))


def case(name, measure, condensed, options, confounds=(), **outcome):
    arguments = {
        "measure": measure,
        "condensed": [{"vector": values} for values in condensed],
        "confounds": [{"vector": values} for values in confounds],
        "options": options,
    }
    driver = {"function": "of_condensed", "covers": ["rsa"]}
    return {"name": f"dissimilarities: {name}", **driver, "arguments": arguments, **outcome}


def cases():
    for method in METHODS:
        scores = definitions.compare_rdms(SQUARES, method)
        yield case(method, "rsa", CONDENSED, {"method": method}, expected={"scores": scores})
    for method in METHODS[:2]:
        scores = {"scores": definitions.compare_rdms(SQUARES[:2], method, SQUARES[2:])}
        options = {"method": method}
        yield case(
            f"partial {method}", "rsa", CONDENSED[:2], options, CONDENSED[2:], expected=scores
        )
    lengths = list(map(pdist, TABLES))
    for name, options in {
        "linear_cka": {"debiased": True},
        "cka": {"estimator": "song"},
        "mutual_knn": {"k": 3, "distance": "euclidean"},
    }.items():
        scores = getattr(definitions, name)(TABLES, **options)
        yield case(name, name, lengths, options, expected={"scores": scores})
    yield case("refused", "svcca", lengths, {"variance": 0.9}, error="svcca needs a matrix of feat")
    yield {
        "name": "dissimilarities: a bare square against other matrices",
        "function": "distance_correlation",
        "arguments": {
            "mats": [{"matrix": squareform(lengths[0])}],
            "other": [{"matrix": table} for table in TABLES],
        },
        "expected": definitions.distance_correlation(TABLES)[:1],
    }


write_topic("rdms", list(cases()))
