"""Where the plot of an evaluation puts things, for both languages."""

from typing import Any, NamedTuple

import numpy as np

DIFFERENCE_LABEL = "beats the ticked models (5%, corrected)"


class Line(NamedTuple):
    winner: int
    losers: list[int]
    height: float


def score_range(result: Any) -> tuple[float, float]:
    table = result.model_columns
    ends = np.r_[0, table["lower"], table["upper"], result.noise_ceiling]
    return float(np.nanmin(ends)), float(np.nanmax(ends))


def difference_lines(result: Any) -> tuple[list[Line], float]:
    """One above the scores for each model that beats others, and the length of their ticks."""
    low, high = score_range(result)
    beaten = result.beaten()
    step = (high - low) * min(0.06, 0.7 / max(1, len(beaten)))
    lines = [Line(model, beaten[model], high + step * row) for row, model in enumerate(beaten, 1)]
    return lines, 0.4 * step
