"""Certainty maps of known models by integration, with no sampling and none of repcheck's code."""

import numpy as np
from scipy.special import ndtr
from scipy.stats import norm


def bin_edges(column, resolution=50):
    return np.linspace(column.min(), column.max(), resolution + 1)


def deviations(column, resolution=50, bandwidth="auto"):
    """Each row's kernel, as the manual words it, and whether the model gets the row's own value."""
    span = np.ptp(column)
    if bandwidth != "auto":
        return np.full(len(column), bandwidth * span), np.zeros(len(column), bool)
    distinct, places, sizes = np.unique(column, return_inverse=True, return_counts=True)
    is_kept = (sizes[places] > 1) | (np.mean(sizes > 1) >= 0.5) | (column % 1 == 0).all()
    ordered, neighbours = np.sort(column), -(-len(column) // 50)
    padded = np.pad(ordered, neighbours, constant_values=(-np.inf, np.inf))
    nearest = np.full(len(column), np.inf)
    for start in range(neighbours + 1):  # each way to split the neighbours between the two sides
        low, high = (padded[at : at + len(column)] for at in (start, start + neighbours))
        nearest = np.minimum(nearest, np.maximum(ordered - low, high - ordered))
    nearest = nearest[np.searchsorted(ordered, column)]
    gap = np.median(np.diff(distinct))
    widths = np.where(is_kept, gap / 2 * (gap > span / resolution), nearest / 2)
    return np.minimum(widths, 0.02 * span), is_kept


def masses(column, resolution=50, bandwidth="auto", edges=None):
    """Each row's kernel mass in each bin."""
    edges = bin_edges(column, resolution) if edges is None else np.array(edges, float)
    if bandwidth == "auto":
        edges[[0, -1]] = -np.inf, np.inf
    widths, distances = deviations(column, resolution, bandwidth)[0], edges - column[:, None]
    smoothed = ndtr(distances / np.where(widths, widths, 1)[:, None])
    return np.diff(np.where(widths[:, None], smoothed, distances > 0), axis=1)


def least_support(dimensions, resolution=50, bandwidth="auto"):
    share = 0.02 if bandwidth == "auto" else bandwidth
    return (2 * ndtr(0.5 / (resolution * share)) - 1) ** dimensions / 8


def correlated_rows(n_rows, seed=0):
    """Three heavy-tailed columns of both signs, so that some bins are rare."""
    mixing = np.array([[1, 0.6, 0.3], [0, 0.8, 0.3], [0, 0, 0.9]])
    return np.random.default_rng(seed).standard_t(5, (n_rows, 3)) @ mixing


SLOPES = np.array([0.3, -0.5, 0.4])


def probit(rows):
    """The second class must pass a probit gate on each column, so its mean integrates by column."""
    second = ndtr(rows * SLOPES + 1).prod(axis=1)
    return np.column_stack([1 - second, second])


def _gate_integrals(column, slope, edges, bandwidth):
    """For each row and bin, the integral of a gate over the row's kernel, by Gauss-Legendre."""
    widths, is_kept = deviations(column, bandwidth=bandwidth)
    mass, moved = masses(column, bandwidth=bandwidth, edges=edges), np.flatnonzero(~is_kept)
    integrals = mass * ndtr(slope * column + 1)[:, None]
    centres, widths = column[moved, None], widths[moved, None]
    limits = np.clip((edges - centres) / widths, -7, 7)
    row, place = np.nonzero(np.diff(limits))
    half = np.diff(limits)[row, place, None] / 2
    nodes, weights = np.polynomial.legendre.leggauss(32)
    z = limits[row, place, None] + half * (nodes + 1)
    gates = ndtr(slope * (centres[row] + widths[row] * z) + 1)
    integrals[moved] = 0
    integrals[moved[row], place] = (half * norm.pdf(z) * gates) @ weights
    if bandwidth == "auto":  # the tails stay at the ends of the range
        integrals[moved, 0] += ndtr(limits[:, 0]) * ndtr(slope * edges[0] + 1)
        integrals[moved, -1] += ndtr(-limits[:, -1]) * ndtr(slope * edges[-1] + 1)
    return integrals, mass


def probit_means(rows, features, bandwidth="auto"):
    """The mean of `probit`'s second class in each regular bin of some features."""
    sums, totals = [], []
    for j, (column, slope) in enumerate(zip(rows.T, SLOPES, strict=True)):
        edges = bin_edges(column, 50 if j in features else 1)
        if j not in features and bandwidth != "auto":
            edges = np.array([-np.inf, np.inf])
        integrals, mass = _gate_integrals(column, slope, edges, bandwidth)
        sums += [integrals, [0, j + 1]]
        totals += [mass, [0, j + 1]]
    shown = [j + 1 for j in features]
    with np.errstate(all="ignore"):
        return np.einsum(*sums, shown) / np.einsum(*totals, shown)


def coverage(make_map, rows, features, seeds, bandwidth="auto"):
    """The share of supported bins in which mean +- 1.96 stderr holds `probit`'s true mean.

    An error under 1e-6 counts as none: in some bins the mean is itself that small.
    """
    truth, hits = probit_means(rows, features, bandwidth), []
    for seed in seeds:
        view = make_map(probit, bandwidth=bandwidth, random_state=seed).fit(rows).view(*features)
        covered = np.abs(view.mean[..., 1] - truth) <= 1.96 * view.stderr[..., 1] + 1e-6
        hits.append(covered[view.supported])
    return float(np.mean(hits))


def accumulated_effects(predict, rows, feature, resolution=50):
    """Apley and Zhu's estimate, uncentred, at the quantiles that it steps between."""
    column = rows[:, feature]
    places = -(-np.arange(resolution + 1) * len(column) // resolution) - 1
    knots = np.unique(np.sort(column)[np.maximum(places, 0)])
    steps = [0.0]
    for lower, upper in zip(knots[:-1], knots[1:], strict=True):
        inside = rows[(column <= upper) & ((column > lower) | (lower == knots[0]))]
        low, high = inside.copy(), inside.copy()
        low[:, feature], high[:, feature] = lower, upper
        steps.append(np.mean(predict(high) - predict(low)))
    return knots, np.cumsum(steps)
