"""Accumulated local effects (Apley and Zhu, 2020), and the importance that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._runtime.arrays import EPS64, Floats, Indices
from .._runtime.threads import progress
from .bins import is_crowded, tally
from .columns import Column
from .predictor import Predictor
from .results import Effect
from .sampling import batches

_MOST_ROWS, _LEAST_ROWS = 5_000, 250
# All effects together cost the square of the table's width for each row.
_MOST_VALUES = 2**27


@dataclass(frozen=True, eq=False)
class _Steps:
    """The `knots` that a feature steps between, coded as its values are, and the rows that do.

    A row's stop is the first knot that is not below it; missing numbers stop after the last.
    `cases` counts all rows at each stop. The chosen `rows` are moved to the knots `below` and
    `above`, and their `weights` add up to those counts.
    """

    column: Column
    knots: Floats
    cases: Floats
    rows: Indices
    stops: Indices
    weights: Floats
    below: Indices
    above: Indices

    def targets(self) -> Floats:
        """The values to predict at, shaped (2, rows). NaN where a row has no need to move."""
        targets = self.knots[np.stack([self.below, self.above])]
        targets[targets == self.column.values[self.rows]] = np.nan
        targets[1, self.stops == len(self.knots)] = np.nan
        return targets


def effects(
    predictor: Predictor, axes: Sequence[int], counts: Floats
) -> list[tuple[Effect, Floats]]:
    """Each feature's effect, and its size for each output: the standard deviation over the rows.

    `counts` says how many cases each training row stands for.
    """
    assert predictor.outputs is not None
    columns, outputs = predictor.columns, predictor.outputs
    most = min(max(_MOST_VALUES // len(columns) ** 2, _LEAST_ROWS), _MOST_ROWS)
    shuffled = np.random.default_rng(0).permutation(len(counts))
    plans = [_plan(columns[axis], counts, shuffled, most) for axis in axes]
    found = []
    for steps, predicted in zip(plans, _predictions(predictor, axes, plans), strict=True):
        at_stops, at_rows = _accumulate(steps, *predicted)
        centre = np.average(at_rows, axis=0, weights=steps.weights)
        effect = _as_effect(
            steps, at_stops - centre, counts, outputs, bool(predictor.is_classifier)
        )
        found.append((effect, standard_deviation(at_rows, steps.weights)))
    return found


def standard_deviation(values: Floats, weights: Floats) -> Floats:
    centred = values - np.average(values, axis=0, weights=weights)
    return np.sqrt(np.average(centred**2, axis=0, weights=weights))


def ranked(sizes: Floats, output: int | None) -> tuple[Indices, Floats]:
    """The features from the most important down, and their importance, by default a mean."""
    importance = sizes.mean(axis=1) if output is None else sizes[:, output]
    order = np.argsort(-importance, kind="stable")
    return order, importance[order]


def most_important(sizes: Floats, count: int = 3) -> list[int]:
    """Features that the model ignores are left out, unless it ignores them all."""
    order, importance = ranked(sizes, None)
    return order[(importance > 0) | (importance[0] == 0)][:count].tolist()


def _plan(column: Column, counts: Floats, shuffled: Indices, most: int) -> _Steps:
    values = column.values
    if column.has_missing:
        values = np.where(np.isnan(column.decoded(values)), np.nan, values)
    knots, cases, places = tally(values, counts)
    so_far = np.cumsum(cases)
    kept = np.arange(len(knots))
    if column.is_binned:
        shares = so_far[-1] * np.arange(column.resolution + 1) / column.resolution
        kept = np.unique(np.searchsorted(so_far, shares))
    stops = np.searchsorted(kept, np.arange(len(knots) + 1))[places]
    rows = _chosen_rows(stops, shuffled, most)
    cases, stops, last = np.bincount(stops, counts), stops[rows], len(kept) - 1
    weights = counts[rows] * (cases / np.bincount(stops, counts[rows]))[stops]
    below = np.maximum(stops - 1, 0)
    above = np.minimum(below + 1 if column.is_binned else stops + 1, last)
    below[stops > last] = np.searchsorted(so_far[kept], so_far[-1] / 2)
    return _Steps(column, knots[kept], cases, rows, stops, weights, below, above)


def _chosen_rows(stops: Indices, shuffled: Indices, most: int) -> Indices:
    """All rows, or a fixed sample that thins only the crowded stops."""
    if len(stops) <= most:
        return np.arange(len(stops))
    sizes = np.bincount(stops)
    narrow = stops.astype(np.min_scalar_type(len(sizes)))  # which NumPy sorts by radix
    by_stop = shuffled[np.argsort(narrow[shuffled], kind="stable")]
    ranks = np.arange(len(stops)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    rounds = np.searchsorted(np.cumsum(np.bincount(ranks)), most, "right")
    return by_stop[ranks < max(int(rounds), 1)]


def _predictions(
    predictor: Predictor, axes: Sequence[int], plans: list[_Steps]
) -> list[tuple[Floats, Floats, Floats]]:
    """For each plan, at its rows' own values, below and above. Features share batches."""
    assert predictor.outputs is not None
    n_outputs = len(predictor.outputs)
    predictor = replace(predictor)  # a class that no draw met must not join the map's
    used = np.unique(np.concatenate([steps.rows for steps in plans]))
    table = np.stack([column.values[used] for column in predictor.columns])
    places = [np.searchsorted(used, steps.rows) for steps in plans]
    targets = [steps.targets() for steps in plans]
    moves = [~np.isnan(both) for both in targets]
    sizes = [len(used), *(int(moved.sum()) for moved in moves)]

    # The unmoved rows come first, with their first feature set to what it is.
    rows = [np.stack([own, own])[moved] for own, moved in zip(places, moves, strict=True)]
    sources = np.concatenate([np.arange(len(used)), *rows])
    features = np.repeat([0, *axes], sizes)
    values = np.concatenate([table[0], *(t[m] for t, m in zip(targets, moves, strict=True))])
    predicted = np.empty((len(values), n_outputs))
    parts = batches(len(values), len(table))
    for part in progress(parts, len(parts), "Accumulating effects"):
        batch = table.take(sources[part], axis=1)
        batch[features[part], np.arange(batch.shape[1])] = values[part]
        predicted[part] = predictor(batch)[:, :n_outputs]

    unmoved, *pieces = np.split(predicted, np.cumsum(sizes[:-1]))
    found = []
    for own, moved, piece in zip(map(unmoved.__getitem__, places), moves, pieces, strict=True):
        both = np.stack([own, own])
        both[moved] = piece
        # A row's place in a batch can change the last bits of its prediction.
        if (np.abs(both - own) <= 16 * EPS64 * np.abs(own).max(axis=0)).all():
            both[:] = own
        found.append((own, both[0], both[1]))
    return found


def _accumulate(steps: _Steps, own: Floats, below: Floats, above: Floats) -> tuple[Floats, Floats]:
    """The uncentred effect at each stop, and at each chosen row."""
    size, stops = len(steps.knots), steps.stops
    present = stops < size
    if steps.column.is_binned:
        crossings = [(present, steps.above, above - below)]
    else:  # the rows of both levels make the step between them
        down, up = present & (stops > 0), stops < size - 1
        crossings = [(down, stops, own - below), (up, steps.above, above - own)]
    rises, totals = np.zeros((size, own.shape[1])), np.zeros((size, 1))
    for chosen, ends, changes in crossings:
        weights = steps.weights[chosen, None]
        np.add.at(rises, ends[chosen], weights * changes[chosen])
        np.add.at(totals, ends[chosen], weights)
    rises[1:] /= totals[1:]
    at_stops = np.cumsum(rises, axis=0)
    if not present.all():
        from_median = at_stops[steps.below] + own - below
        missing = np.average(from_median[~present], axis=0, weights=steps.weights[~present])
        at_stops = np.vstack([at_stops, missing])
    at_rows = at_stops[stops]
    if steps.column.is_binned:
        at_rows[present] = _between_knots(steps, at_stops, own, below, above)[present]
    return at_stops, at_rows


def _between_knots(
    steps: _Steps, at_stops: Floats, own: Floats, below: Floats, above: Floats
) -> Floats:
    """A row is as far through its step as its own prediction is.

    That is exact for an additive model, where a straight line would miss the bend in a long tail.
    """
    start, end = steps.knots[steps.below], steps.knots[steps.above]
    with np.errstate(all="ignore"):  # the steps of missing rows may have no length
        along = (steps.column.values[steps.rows] - start) / (end - start)
    within = np.clip(own, np.minimum(below, above), np.maximum(below, above))
    shares = np.repeat(along[:, None], own.shape[1], axis=1)
    np.divide(within - below, above - below, out=shares, where=above != below)
    rise = at_stops[steps.above] - at_stops[steps.below]
    return at_stops[steps.below] + shares * rise + (own - within)


def _as_effect(
    steps: _Steps, at_stops: Floats, counts: Floats, outputs: np.ndarray, is_probability: bool
) -> Effect:
    column = steps.column
    centers = np.append(steps.knots, [np.nan] * column.has_missing)
    support, values = steps.cases, at_stops
    if not column.is_binned:  # a declared level may have no rows
        occupied = np.nan_to_num(centers, nan=column.n_bins - 1).astype(np.intp)
        centers, support = column.centers.copy(), np.zeros(column.n_bins)
        values = np.full((column.n_bins, len(outputs)), np.nan)
        support[occupied], values[occupied] = steps.cases, at_stops
    return Effect(
        features=(column.name,),
        kinds=("quantiles" if is_crowded(column, counts) else column.kind,),
        centers=(centers,),
        outputs=outputs.copy(),
        support=support,
        supported=support > 0,
        effect=values,
        is_probability=is_probability,
    )
