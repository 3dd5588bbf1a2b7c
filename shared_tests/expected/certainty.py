"""Cases for certainty maps. Values from integration and from the models' formulas."""

import numpy as np
from scipy.stats import norm

from case_list import decode, write_topic
from certainty_oracle import accumulated_effects, bin_edges, deviations, least_support, masses

LOANS = {"fixture": "certainty/loans.csv"}
loans = decode(LOANS)
income = loans["income"].to_numpy()
HOMES = ["own", "rent", "with family"]


def case(name, arguments, driver="certainty_of", **outcome):
    return {
        "name": f"certainty: {name}",
        "function": driver,
        "covers": ["CertaintyMap"],
        "arguments": arguments,
        **outcome,
    }


def of(model, *features, x=LOANS, **options):
    return {"model": model, "x": x, "features": list(features), **options}


def centers(column, resolution):
    edges = bin_edges(column, resolution)
    return (edges[1:] + edges[:-1]) / 2


def risk_by_home(richest=np.inf):
    """The mean probability of each class at each level, counting richer draws as 0."""
    widths, is_kept = deviations(income)
    steps = np.outer(widths * ~is_kept, norm.ppf((np.arange(2000) + 0.5) / 2000))
    drawn = np.clip(income[:, None] + steps, income.min(), income.max())
    second = drawn / (drawn + 20 + 30 * loans[["late_payments"]].to_numpy())
    per_row = np.column_stack([(p * (drawn <= richest)).mean(axis=1) for p in (1 - second, second)])
    return np.concatenate([per_row[loans["home"] == home].mean(axis=0) for home in HOMES])


def exact_cases():
    expected = {"income": centers(income, 50), "support": masses(income).sum(axis=0)}
    yield case("centres and support", of("score", "income", n_samples=2000), expected=expected)
    at_home = (loans[["home"]].to_numpy() == HOMES).astype(float)
    expected = {
        "home": np.repeat(HOMES, 16),
        "output": ["0", "a b"] * 24,
        "support": np.repeat(at_home.T @ masses(income, 8, 0.1), 2),
    }
    options = {"resolution": 8, "bandwidth": 0.1, "n_samples": 300, "random_state": 5}
    yield case(
        "text by number, few draws", of("risk", "home", "income", **options), expected=expected
    )
    knots = accumulated_effects(np.ravel, income[:, None], 0)[0]
    ages = accumulated_effects(np.ravel, loans[["age"]].to_numpy(), 0)[0]
    effects = {
        "income": 2 * (knots - income.mean()),
        "late_payments": -30 * (np.arange(5) - loans["late_payments"].mean()),
        "home": 40 * (np.array([1, 0, 0]) - at_home[:, 0].mean()),
        "age": np.zeros(len(ages)),
    }
    for feature, effect in effects.items():
        arguments = {"model": "score", "x": LOANS, "feature": feature, "n_samples": 100}
        yield case(
            f"effect of {feature}", arguments, "certainty_effect_of", expected={"effect": effect}
        )


def table_cases():
    parts = [2 * income, 30 * loans["late_payments"], 40 * (loans["home"] == "own")]
    sizes = dict(zip(["income", "late_payments", "home"], map(np.std, parts), strict=True))
    ranked = sorted(loans, key=lambda name: -sizes.get(name, 0))
    expected = {"feature": ranked, "importance": [sizes.get(name, 0) for name in ranked]}
    arguments = {"model": "score", "x": LOANS, "n_samples": 100}
    yield case("importance", arguments, "certainty_importance_of", expected=expected)

    holed = {"matrix": [[1, 7], [1, 7], [5, 7], [None, 9], [5, 9], [None, 9]]}
    arguments = {"model": "filled", "x": holed, "n_samples": 100}
    expected = {
        "value": [1, 5, np.nan, 7, 9],
        "mean": [1, 5, -1, 7 / 3, 1],
        "support": [2, 2, 2, 3, 3],
    }
    yield case(
        "every view, with missing numbers", arguments, "certainty_table_of", expected=expected
    )

    by_age = (parts[0] - parts[1] + parts[2]).groupby(loans["age"])
    arguments = of("score", "age", categorical=["age", "income"], n_samples=4000)
    expected = {"mean": by_age.mean().to_numpy(), "support": by_age.size().to_numpy()}
    yield case("declared categories", arguments, expected=expected)

    skewed = 1.05 ** np.arange(120)
    edges = np.r_[0, (skewed[29:-1:30] + skewed[30::30]) / 2, 0]
    expected = {"centers": skewed[14::30], "support": masses(skewed, 4, edges=edges).sum(axis=0)}
    arguments = {"x": {"matrix": skewed[:, None]}, "bins": "quantile", "resolution": 4}
    yield case("quantile bins", arguments, "certainty_at_first_position", expected=expected)
    arguments = of("risk", "income", "home", bins="quantile", resolution=2, n_samples=2000)
    yield case(
        "quantile bins by levels", arguments, expected={"home": np.repeat(HOMES, 2).tolist() * 2}
    )


def sampled_cases():
    for adaptive in (True, False):
        expected = {"mean": risk_by_home(), "certainty": risk_by_home()}
        arguments = of("risk", "home", adaptive=adaptive)
        yield case(f"means, adaptive {adaptive}", arguments, expected=expected, tolerance=2e-3)
    expected = {"mean": risk_by_home(), "certainty": risk_by_home(60)}
    yield case(
        "an outlier detector", of("risk", "home", richest=60), expected=expected, tolerance=5e-3
    )
    column = np.array([-1, -0.9, 0.9, 1])
    mass = masses(column, 5, 0.05)
    densities = norm.pdf((bin_edges(column, 5) - column[:, None]) / 0.1)
    means = (column @ mass - 0.1 * np.diff(densities).sum(axis=0)) / mass.sum(axis=0)
    means[mass.sum(axis=0) < least_support(1, 5, 0.05)] = np.nan
    arguments = {"x": {"matrix": column[:, None]}, "resolution": 5, "bandwidth": 0.05}
    expected = {"centers": centers(column, 5), "mean": means, "support": mass.sum(axis=0)}
    driver = "certainty_at_first_position"
    yield case("a matrix with a gap", arguments, driver, expected=expected, tolerance=3e-3)


def refusals():
    few = {"n_samples": 100}
    yield case("an unknown feature", of("score", "incme", **few), error='Did you mean "income"')
    yield case("the wrong shape", of("too short", "age", **few), error="wrong shape, 3 x 1, for 25")
    yield case("NaN from the model", of("not a number", "age", **few), error="NaN for 25 of 25")
    holed = {"matrix": [[1, 2], [3, 4], [None, 5]]}
    where = {"python": 'row 2, column "x0" is missing', "r": 'row 3, column "V1" is missing'}
    yield case("a missing number", of("first column", "x", x=holed), error=where)
    too_many = of("score", "income", "savings", "age", "home", resolution=20_000, **few)
    yield case("a view too large", too_many, error="GiB of memory.*fewer features")
    yield case("no bandwidth", of("score", "age", bandwidth=0), error="bandwidth must be above 0")
    warning = "a regression has no certainty"
    arguments = of("score", "home", richest=60, **few)
    yield case("a detector for a regression", arguments, expected={"home": HOMES}, warning=warning)


write_topic(
    "certainty",
    [*exact_cases(), *table_cases(), *sampled_cases(), *refusals()],
    counterparts={"CertaintyMap": "certainty_map"},
    python_only={"Importance": "R's result is a data frame with an S3 class."},
    r_only={
        "certainty_importance": "In Python it is the method CertaintyMap.importance.",
        "certainty_view": "In Python it is the method CertaintyMap.view.",
        "certainty_effect": "In Python it is the method CertaintyMap.effect.",
    },
)
