"""Cases for the measures on the moments engine. Values from definitions.py and base R."""

import numpy as np

import definitions
from case_list import decode, write_topic

MEASURES = ["svcca", "cca", "pwcca", "lin_reg", "dot_product", "procrustes", "matched_correlation"]


def savings(*columns):
    return {"fixture": "LifeCycleSavings.csv", "row_names": True, "columns": list(columns)}


def iris(*columns):
    return {"fixture": "iris.csv", "columns": list(columns)}


SAVINGS = [savings("pop15", "pop75"), savings("sr", "dpi", "ddpi")]
ARRESTS = {"fixture": "USArrests.csv", "row_names": True}
SETS = {
    "iris": {
        "sepal": iris("Sepal.Length", "Sepal.Width"),
        "petal": iris("Petal.Length", "Petal.Width"),
    },
    "savings and arrests": [*SAVINGS, ARRESTS],
    "digits networks": [{"fixture": f"digits_seed_{seed}.csv"} for seed in (0, 1)],
}


def arrays(mats):
    return [np.asarray(decode(matrix), float) for matrix in mats]


def case(name, function, mats, options=None, **outcome):
    arguments = {"mats": mats, **(options or {})}
    return {"name": f"{function}: {name}", "function": function, "arguments": arguments, **outcome}


def defined(name, function, mats, **options):
    values = arrays(mats.values() if isinstance(mats, dict) else mats)
    expected = getattr(definitions, function)(values, **options)
    return case(name, function, mats, options, expected=expected)


def pair(score):
    return [[1, score], [score, 1]]


def ordinary_cases():
    for name, mats in SETS.items():
        yield from (defined(name, function, mats) for function in MEASURES)
        yield defined(f"{name}, pillai", "svcca", mats, summary_type="pillai", variance=0.9)
    cancor = np.array([0.824796611247, 0.365276151485])
    yield case("base R's cancor", "cca", SAVINGS, expected=pair(np.mean(cancor**2)))
    yield case(
        "cancor, option in capitals", "cca", SAVINGS, {"summary_type": "Pillai"},
        expected=pair(cancor.mean()),
    )  # fmt: skip


def hard_cases():
    rng = np.random.default_rng(0)
    x, y = rng.integers(-9, 10, (2, 12, 3)).astype(float)
    one_hot = {"matrix": np.eye(3)[np.arange(12) % 3]}
    yield case("one-hot with itself", "cca", [one_hot, one_hot], expected=pair(1))
    awkward = np.column_stack([x * [1e-13, 1, 1e13], np.full(12, 0.1), x[:, 1] + 1e8])
    mats = [{"matrix": awkward}, {"matrix": y + 1e8}]
    yield case("units, offsets, dead and duplicate", "cca", mats, expected=definitions.cca([x, y]))
    maps = np.random.default_rng(1).normal(size=(2, 3, 5))
    widened = [{"matrix": m.astype(np.float32).astype(float)} for m in (x @ maps[0], y @ maps[1])]
    yield case("widened float32", "cca", widened, expected=definitions.cca([x, y]), tolerance=1e-5)
    expected = np.full((3, 3), np.nan)
    expected[::2, ::2] = definitions.svcca([x, y])
    mats = [{"matrix": x}, {"matrix": np.ones((12, 2))}, {"matrix": y}]
    warning = {"python": "matrix 1: a constant", "r": "matrix 2: a constant"}
    yield case("a constant matrix", "svcca", mats, expected=expected, warning=warning)
    wide = [{"matrix": m} for m in rng.integers(-9, 10, (2, 6, 20))]
    yield case("wide", "cca", wide, expected=pair(1), warning="unrelated data would score about 1")
    yield defined("wide", "procrustes", wide)
    vectors = [{"vector": [1, 2, 3, 4]}, {"vector": [1, 3, 2, 4]}]
    yield case("vectors", "lin_reg", vectors, expected=pair(0.64))


def refusals():
    holed = {"matrix": [[1, 2], [3, 4], [None, 6]]}
    where = {"python": "matrix 0, row 2, column 0", "r": "matrix 1, row 3, column 1"}
    yield case("a missing value", "svcca", [holed], error=where)
    yield case("a text column", "svcca", [{"fixture": "iris.csv"}], error='"Species".* holds text')
    yield case("row counts", "svcca", [ARRESTS, iris("Sepal.Width")], error="50 rows.* has 150")
    yield case("one row", "svcca", [{"matrix": [[1, 2]]}], error="Too few rows")
    yield case("an empty list", "svcca", [], error="mats is empty")
    yield case("one data frame", "svcca", ARRESTS, error="must be a list of matrices")
    reversed_rows = ARRESTS | {"rows": list(range(49, -1, -1))}
    yield case("reordered labels", "svcca", [ARRESTS, reversed_rows], error="another order")
    lacking = [ARRESTS | {"rows": [i for i in range(50) if i != lost]} for lost in (3, 40)]
    yield case("labels out of step", "svcca", lacking, error="out of step")
    yield case(
        "an unknown option", "svcca", SAVINGS, {"summary_type": "mean"},
        error='"yanai" and "pillai"',
    )  # fmt: skip
    yield case("a percentage", "svcca", SAVINGS, {"variance": 99}, error="at most 1, not 99")


write_topic(
    "moments",
    [*ordinary_cases(), *hard_cases(), *refusals()],
    python_only=dict.fromkeys(
        ["InputError", "InputTypeError", "TooLargeError", "RepcheckWarning"],
        "R has condition classes instead.",
    )
    | dict.fromkeys(
        ["Similarity", "ConsistencyReport", "ConsistencyCurve", "View", "Effect"],
        "R's results are lists and data frames with an S3 class.",
    ),
    r_only={"repcheck_sitrep": "It diagnoses R's link to Python."}
    | dict.fromkeys(["tidy", "glance", "augment", "autoplot"], "Python has to_frame and plot."),
)
