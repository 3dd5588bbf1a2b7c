"""`evaluate_models`, for R."""

from typing import Any

import numpy as np

from ..._inputs.r import matrices
from .evaluate import evaluate_models
from .layout import DIFFERENCE_LABEL, difference_lines, score_range

Sent = dict[str, Any]


def evaluate(subjects: Sent, models: Sent, **settings: Any) -> Sent:
    result = evaluate_models(matrices(subjects, "subjects"), matrices(models, "models"), **settings)
    lines, tick = difference_lines(result)
    marks = [(line.winner + 1, loser + 1, line.height) for line in lines for loser in line.losers]
    facts = "scores", "method", "over", "interval", "n_conditions", "subjects", "models"
    return {name: getattr(result, name) for name in facts} | {
        "noise_ceiling": list(result.noise_ceiling),
        "table": result.model_columns,
        "differences": result.difference_columns,
        "display": {
            "heading": result.heading(),
            "verdict": result.verdict(),
            "extent": result.extent(),
            "columns": result.printed_columns(),
            "range": list(score_range(result)),
            "marks": np.array(marks, float).reshape(-1, 3),
            "tick": tick,
            "difference_label": DIFFERENCE_LABEL,
        },
    }
