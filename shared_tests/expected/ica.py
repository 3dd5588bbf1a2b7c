"""Cases for ICA. Values from ica_definition.py, scikit-learn and Logtalk's test sets."""

import numpy as np
from sklearn.decomposition import FastICA

import ica_definition
from case_list import decode, write_topic

SENSORS = {"fixture": "ica/sensors.csv"}
X = decode(SENSORS).to_numpy()
SHORT = SENSORS | {"rows": list(range(4))}
GRID, TWELVE = ({"matrix": rows} for rows in (ica_definition.GRID, ica_definition.TWELVE_ROWS))
FEW_ROWS = "cannot be told from Gaussian"
PER_FIT = [
    "components",
    "mixing",
    "mean",
    "scale",
    "whitening_eigenvalues",
    "iterations",
    "kurtosis",
]


def case(name, driver, arguments, **outcome):
    covers = ["ICA", "load"] if driver == "ica_reopened" else ["ICA"]
    head = {"name": f"ica: {name}", "function": driver, "covers": covers}
    return head | {"arguments": arguments, **outcome}


def fitted(name, x, options, newdata=SHORT, **outcome):
    return case(name, "ica_fitted", {"x": x, "options": options, "newdata": newdata}, **outcome)


def defined(name, **options):
    fit = ica_definition.fit(X, 3, **options)
    expected = {field: fit[field] for field in PER_FIT}
    expected |= {"sources": fit["sources"][:4], "convergence": ["tolerance"] * 3}
    return fitted(name, SENSORS, {"n_components": 3, **options}, expected=expected)


def symmetric_sources(contrast):
    model = FastICA(3, fun=contrast, tol=1e-14, max_iter=5000, random_state=0)
    sources = model.fit_transform(X) * np.sign(
        model.mixing_[abs(model.mixing_).argmax(0), range(3)]
    )
    sources /= sources.std(axis=0, ddof=1)
    return sources[:4, np.argsort(-abs(ica_definition.kurtosis(sources)))]


def rebuilt(name, exclude, kept):
    expected = {"data": PLAIN["sources"][:4, kept] @ PLAIN["mixing"].T[kept] + PLAIN["mean"]}
    return case(name, "ica_rebuilt", {"x": SENSORS, "exclude": exclude}, expected=expected)


def sample(name, values, **outcome):
    return case(name, "ica_one_sample", {"x": SENSORS, "sample": values}, **outcome)


PLAIN, SCALED = ica_definition.fit(X, 3), ica_definition.fit(X, 3, feature_scaling=True)
FIRST = decode(SENSORS).iloc[0].to_dict()
THREE = {"n_components": 3}
SINGLE = X[:200, :3].astype(np.float32)
WIDENED = {"matrix": np.column_stack([SINGLE, -SINGLE.sum(axis=1)]).astype(float)}
GLITCHED = np.vstack([X[:500], X[500] + [0, 300, 0, 0], X[501:]])
WITHOUT_GLITCH = ica_definition.fit(np.delete(X, 500, axis=0), 3)
LIKELY = ica_definition.infomax(PLAIN["sources"], PLAIN["kurtosis"] > 0)
VARIANCES = np.linalg.eigvalsh(np.cov(X.T))[::-1]

CASES = [
    fitted(
        "with no count, two of the sources",
        SENSORS,
        {},
        expected={"sources": ica_definition.fit(X, 4)["sources"][:4, :2], "eigenvalues": VARIANCES},
    ),
    fitted(
        "infomax",
        SENSORS,
        THREE | {"algorithm": "infomax", "tolerance": 1e-14},
        expected={"sources": LIKELY[:4]},
        tolerance=1e-4,
    ),
    fitted(
        "a glitch",
        {"matrix": GLITCHED},
        THREE,
        {"matrix": X[:4]},
        expected={"sources": WITHOUT_GLITCH["sources"][:4]},
        warning={"python": "leaves out row 500", "r": "leaves out row 501"},
    ),
    case(
        "cleaned of the pulses",
        "ica_cleaned",
        {"x": SENSORS, "exclude": "component_1"},
        expected={"data": X[:4] - np.outer(PLAIN["sources"][:4, 0], PLAIN["mixing"][:, 0])},
    ),
    case("epochs", "ica_of_epochs", {"x": SENSORS}, expected={"sources": PLAIN["sources"][:4]}),
    defined("default"),
    defined("scaled features", feature_scaling=True),
    defined("logcosh", contrast="logcosh"),
    defined("exp", contrast="exp"),
    *(
        fitted(
            f"symmetric {name}",
            SENSORS,
            THREE | {"algorithm": "Symmetric", "contrast": "logcosh", "tolerance": 1e-14} | seed,
            expected={"sources": symmetric_sources("logcosh")},
            tolerance=1e-3,
        )
        for name, seed in {"from the fixed start": {}, "from a seed": {"random_state": 7}}.items()
    ),
    fitted(
        "Logtalk's grid",
        GRID,
        {},
        {"matrix": [[-5, -4, -4]]},
        expected={"whitening_eigenvalues": [34.554806, 10.016623], "sizes": [[0.9354, 1.2550]]},
        tolerance=1e-4,
        warning=FEW_ROWS,
    ),
    fitted(
        "Logtalk's twelve rows",
        TWELVE,
        THREE,
        {"matrix": ica_definition.TWELVE_ROWS[:1]},
        expected={
            "whitening_eigenvalues": [124.918046, 70.663440, 47.418514],
            "sizes": [[0.8278, 1.2164, 1.2572]],
        },
        tolerance=1e-4,
        warning=FEW_ROWS,
    ),
    fitted(
        "columns in another order",
        SENSORS,
        THREE,
        SHORT | {"columns": ["west", "north", "south", "east"]},
        expected={"sources": PLAIN["sources"][:4]},
    ),
    fitted(
        "iterations run out",
        SENSORS,
        THREE | {"maximum_iterations": 1},
        expected={"convergence": [*["maximum_iterations_exhausted"] * 2, "tolerance"]},
        warning="component_1 and component_2 did not converge",
    ),
    fitted("more components than the rank", GRID, THREE, error="requested 3, maximum 2"),
    fitted("more components than columns", SENSORS, {"n_components": 5}, error="5, maximum 4"),
    fitted(
        "widened float32",
        WIDENED,
        {"n_components": 4},
        error="requested 4, maximum 3",
    ),
    fitted("one row", {"matrix": [[1, 2]]}, {}, error="Too few rows"),
    fitted("a vector", {"vector": [1, 2, 4]}, {}, error="is a vector"),
    fitted("text", {"fixture": "iris.csv"}, {}, error='column "Species".* text'),
    fitted(
        "a missing value",
        {"matrix": [[1, 2], [3, 5], [None, 1]]},
        {},
        error={"python": "row 2, column 0 is missing", "r": "row 3, column 1 is missing"},
    ),
    fitted("an unknown contrast", SENSORS, {"contrast": "tanh"}, error='"logcosh" and "exp"'),
    sample("one sample", dict(reversed(FIRST.items())), expected={"sources": PLAIN["sources"][:1]}),
    sample("an extra name", FIRST | {"up": 1}, error='"up" is extra'),
    sample("a missing name", dict(list(FIRST.items())[1:]), error='"north" is missing'),
    rebuilt("rebuilt from all components", None, [0, 1, 2]),
    rebuilt("rebuilt without the pulses", "component_1", [1, 2]),
    case(
        "saved and opened",
        "ica_reopened",
        {"x": SENSORS, "newdata": SHORT},
        expected={"sources": SCALED["sources"][:4], "mixing": SCALED["mixing"]},
    ),
]

write_topic(
    "ica",
    CASES,
    counterparts={"ICA": "ica", "load": "load_model"},
    r_only={
        "clean": "The method ICA.clean in Python",
        "save_model": "The method ICA.save in Python",
        "inverse_transform": "The method ICA.inverse_transform in Python",
    },
)
