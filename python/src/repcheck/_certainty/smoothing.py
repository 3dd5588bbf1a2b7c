"""How far each row's draws stray along a feature, and which values the model is given."""

from dataclasses import dataclass, replace

import numpy as np

from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.compiling import kernel
from .bins import quantile_cuts, tally
from .columns import Column
from .density import interval_of

# The automatic kernel is at most this share of the range, and covers this share of the rows.
AUTO_SHARE = 0.02
# With so many, few draws fall beside a cut, where the search has branches that are hard to guess.
_SIGNPOSTS = 8192


@dataclass(frozen=True, eq=False)
class Smoother:
    """Draws along one feature.

    The model gets a row's own value unless it is `moved`, and the nearest of `observed` if there
    are such. `signposts` count the cuts before evenly spaced values, which shortens a search.
    If no row `strays`, no noise is drawn.
    """

    column: Column
    moved: Mask | None = None
    observed: Floats | None = None
    signposts: np.ndarray | None = None
    strays: bool = False

    def draw(
        self, rows: Indices, rng: np.random.Generator, inputs: Floats, codes: np.ndarray
    ) -> None:
        """Write the model's `inputs`, and the `codes` that views are made from."""
        column = self.column
        if self.moved is None:
            codes[:] = column.values.take(rows, out=inputs)
            return
        assert column.deviations is not None and column.cuts is not None
        assert self.signposts is not None
        if self.strays:
            rng.standard_normal(out=inputs)
        _smooth(
            inputs,
            codes,
            rows,
            column.values,
            column.deviations,
            self.moved,
            column.cuts,
            self.signposts,
            (column.low, column.span, column.floor, column.ceiling),
        )
        if self.observed is not None:
            nearest = np.searchsorted((self.observed[1:] + self.observed[:-1]) / 2, inputs)
            np.copyto(inputs, self.observed[nearest], where=~np.isnan(inputs))


def smoother(column: Column, counts: Floats, bandwidth: float | None) -> Smoother:
    """`bandwidth` is a share of the range, or None for the automatic kernel."""
    if not column.is_binned:
        return Smoother(column)
    distinct, cases, places = tally(column.values, counts)
    cuts = np.union1d(
        column.regular_edges()[1:-1], quantile_cuts(distinct, cases, column.resolution)
    )
    if bandwidth is None:
        deviations, moved = _automatic(column, distinct, cases)
        # Nothing leaves the range: the tails stay at its ends, for the model and for the bins.
        column, ends = replace(column, floor=distinct[0], ceiling=distinct[-1]), (-np.inf, np.inf)
    else:
        deviations = np.full(len(distinct), bandwidth * column.span)
        moved, ends = np.ones(len(distinct), bool), (distinct[0], distinct[-1])
    column = replace(
        column,
        deviations=np.append(deviations, 0)[places],
        cuts=np.concatenate([ends[:1], cuts, ends[1:]]),
    )
    observed = distinct if column.kind == "whole" and bandwidth is not None else None
    signposts = _signposts(cuts, column.low, column.span)
    return Smoother(
        column, np.append(moved, False)[places], observed, signposts, bool(deviations.any())
    )


def _automatic(column: Column, distinct: Floats, cases: Floats) -> tuple[Floats, Mask]:
    """For each distinct value, the kernel's standard deviation and whether the model sees it."""
    moved = cases <= 1
    if column.kind == "whole" or 2 * moved.sum() <= len(moved):
        moved[:] = False
    # Values further apart than bins are wide would leave a view full of holes.
    gap = float(np.median(np.diff(distinct)))
    deviations = np.full(len(distinct), gap / 2 if gap > column.span / column.resolution else 0.0)
    if moved.any():
        # Half, so that 95% of a row's draws stay among those rows.
        deviations[moved] = _distances_to_nearest(distinct, cases)[moved] / 2
    return np.minimum(deviations, AUTO_SHARE * column.span), moved


def _distances_to_nearest(distinct: Floats, cases: Floats) -> Floats:
    """How far each value must reach to take in its share of other rows."""
    so_far = np.cumsum(cases)
    needed = np.ceil(AUTO_SHARE * so_far[-1] - 1e-9) + 1
    lasts = np.searchsorted(so_far, so_far - cases + needed)
    highs = distinct[lasts[lasts < len(distinct)]]
    lows = distinct[: len(highs)]
    # Of the shortest runs with enough rows, the best is centred just before or just after.
    after = np.searchsorted((lows + highs) / 2, distinct)
    runs = np.maximum(after - 1, 0), np.minimum(after, len(lows) - 1)
    return np.minimum(*(np.maximum(distinct - lows[run], highs[run] - distinct) for run in runs))


@kernel(inline=True)
def _post_before(value: float, low: float, posts_per_unit: float) -> int:
    return int(min(max((value - low) * posts_per_unit, 0), _SIGNPOSTS - 1))


@kernel()
def _signposts(cuts: Floats, low: float, span: float) -> np.ndarray:
    before = np.zeros(_SIGNPOSTS + 1, np.int32)
    for cut in cuts:
        before[_post_before(cut, low, _SIGNPOSTS / span) + 1] += 1
    for post in range(_SIGNPOSTS):
        before[post + 1] += before[post]
    return before


@kernel()
def _smooth(
    noise: Floats,
    codes: np.ndarray,
    rows: Indices,
    values: Floats,
    deviations: Floats,
    moved: Mask,
    cuts: Floats,
    signposts: np.ndarray,
    limits: tuple[float, float, float, float],
) -> None:
    """Turn standard normal `noise` into the model's input, and code the unclipped draws."""
    low, span, floor, ceiling = limits
    beyond, posts_per_unit = len(cuts) - 1, _SIGNPOSTS / span
    for draw in range(len(noise)):
        row = rows[draw]
        value = values[row]
        drawn = value + deviations[row] * noise[draw] if deviations[row] else value
        if cuts[0] <= drawn <= cuts[beyond]:
            post = _post_before(drawn, low, posts_per_unit)
            codes[draw] = interval_of(drawn, cuts, signposts[post], signposts[post + 1])
        else:
            codes[draw] = beyond + np.isnan(value)
        noise[draw] = min(max(drawn, floor), ceiling) if moved[row] else value
