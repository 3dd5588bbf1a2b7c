"""Cases for dissimilarity() and evaluate_models(). Values from SciPy and the plain oracle."""

import numpy as np
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import evaluation_oracle as oracle
from case_list import decode, write_topic

ARRESTS = {"fixture": "USArrests.csv", "row_names": True, "rows": list(range(6))}
CHANNELS = [f"x{i}" for i in range(1, 10)]
METHODS = [*oracle.RANKED, "pearson", "cosine", "whitened_cosine", "whitened_correlation"]


def vowels(columns, rows):
    return {"fixture": "vowels.csv", "columns": columns, "rows": list(rows)}


def made(name, arguments, **outcome):
    driver = {"function": "dissimilarity_of", "covers": ["dissimilarity"]}
    return {"name": f"dissimilarity: {name}", **driver, "arguments": arguments, **outcome}


def evaluated(name, arguments, **outcome):
    driver = {"function": "evaluation_of", "covers": ["evaluate_models"]}
    return {"name": f"evaluate_models: {name}", **driver, "arguments": arguments, **outcome}


def dissimilarity_cases():
    states = decode(ARRESTS)
    for distance, options in ("correlation", {}), ("braycurtis", {}), ("minkowski", {"p": 3}):
        expected = {"values": pdist(states, distance, **options), "labels": list(states.index)}
        yield made(distance, {"x": ARRESTS, "distance": distance, **options}, expected=expected)
    trials, spoken, speakers = (
        vowels(c, range(0, 264, 5)) for c in (CHANNELS, ["vowel"], ["speaker"])
    )
    x, conditions, runs = decode(trials).to_numpy(), decode(spoken).vowel, decode(speakers).speaker
    labels = sorted(set(conditions))
    means = decode(trials).groupby(conditions).mean().loc[labels[::-1]]
    yield made(
        "means of conditions, in the order of their levels",
        {"x": trials, "conditions": spoken, "levels": {"vector": labels[::-1]}},
        expected={"values": pdist(means, "correlation"), "labels": labels[::-1]},
    )
    conditions, runs = conditions.to_numpy(str), runs.to_numpy()
    given = np.linalg.inv(np.cov(x.T))
    precisions = {
        "no": (None, None),
        "a given": ({"matrix": given}, lambda _: given),
        "an estimated": (
            "shrinkage",
            lambda r: oracle.shrunk_precision(x[r], conditions[r], runs[r]),
        ),
    }
    design = {"x": trials, "distance": "crossnobis", "conditions": spoken, "runs": speakers}
    for name, (precision, precision_of) in precisions.items():
        values = oracle.crossnobis(x, conditions, runs, precision_of)
        arguments = design | ({"precision": precision} if precision else {})
        yield made(
            f"crossnobis, {name} precision",
            arguments,
            expected={"values": values, "labels": labels},
        )
    yield made(
        "no runs",
        {"x": trials, "distance": "crossnobis"},
        error="needs the conditions and the runs",
    )


def evaluation_cases():
    subjects = [vowels(CHANNELS, range(66 * s, 66 * s + 11)) for s in range(6)]
    models = {name: vowels([name], range(11)) for name in ("height", "backness")}
    squares = [[squareform(pdist(decode(x))) for x in side] for side in (subjects, models.values())]
    arguments = {"subjects": subjects, "models": models, "distance": "euclidean"}
    for method in METHODS:
        scores, others, everyone = oracle.sample_scores(*squares, method)
        expected = {
            "scores": scores,
            "noise_ceiling": [others.mean(), everyone.mean()],
            "stderr": stats.sem(scores),
            "p_value": stats.ttest_1samp(scores, 0, alternative="greater").pvalue,
            "p_ceiling": stats.ttest_1samp(scores - others[:, None], 0, alternative="less").pvalue,
            "p_difference": [stats.ttest_rel(*scores.T).pvalue],
        }
        yield evaluated(method, arguments | {"method": method}, expected=expected)
    errors, _ = oracle.two_factor_error(*squares, "rho_a", 4000, np.random.default_rng(0))
    yield evaluated(
        "new conditions too",
        arguments | {"over": "both"},
        expected={"stderr": errors},
        tolerance=0.015,
    )
    yield evaluated("an unknown extent", arguments | {"over": "all"}, error='"subjects", "both"')


write_topic(
    "evaluation",
    [*dissimilarity_cases(), *evaluation_cases()],
    r_only={"differences": "A method of ModelEvaluation in Python."},
    python_only={"ModelEvaluation": "The class of a result."},
)
