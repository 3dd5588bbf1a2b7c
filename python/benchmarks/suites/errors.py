"""How often permutation tests call independent data significant."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness import Row

PERMUTATIONS = 99
TRIALS = 1000


def layers(rng: np.random.Generator, count: int) -> list[np.ndarray]:
    """Independent of one another, skewed, and of different widths."""
    mixings = [rng.normal(0, 0.3, (width, width)) for width in rng.integers(4, 13, count)]
    return [np.exp(rng.normal(size=(50, len(mixing))) @ mixing) for mixing in mixings]


def rate_row(work: str, rejected: list[bool]) -> Row:
    rate, margin = np.mean(rejected), 3 * np.sqrt(0.05 * 0.95 / TRIALS)
    return Row(work, f"{rate:.1%} of {TRIALS:,}", f"5% ± {margin:.1%}", abs(rate - 0.05) <= margin)


def run() -> Iterator[Row]:
    import repcheck
    from repcheck._measures.table import MEASURES

    rng = np.random.default_rng(0)

    def trial(name: str, count: int, seed: int) -> Any:
        sets = layers(rng, count), layers(rng, count)
        return repcheck.similarity(
            *sets, measure=name, permutations=PERMUTATIONS, random_state=seed
        )

    for name in MEASURES:
        rejected = [trial(name, 1, seed).p_value[0, 0] <= 0.05 for seed in range(TRIALS)]
        yield rate_row(f"`{name}`: p at most 0.05", rejected)
    for name in ("linear_cka", "svcca"):
        rejected = [trial(name, 12, seed).p_adjusted.min() <= 0.05 for seed in range(TRIALS)]
        yield rate_row(f"`{name}`, 12 x 12 layers: any adjusted p at most 0.05", rejected)
