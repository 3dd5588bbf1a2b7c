import pandas as pd

import repcheck


def dissimilarity_of(x, conditions=None, levels=None, **options):
    if conditions is not None:
        conditions = conditions if levels is None else pd.Categorical(conditions.iloc[:, 0], levels)
    found = repcheck.dissimilarity(x, conditions=conditions, **options)
    return {"values": found.condensed, "labels": list(found.labels or [""])}


def evaluation_of(subjects, models, **options):
    result = repcheck.evaluate_models(subjects, models, **options)
    table, pairs = result.to_frame(), result.differences()
    return {
        "scores": result.scores,
        "noise_ceiling": result.noise_ceiling,
        "stderr": table.stderr,
        "p_value": table.p_value,
        "p_ceiling": table.p_ceiling,
        "p_difference": pairs.p_value,
    }
