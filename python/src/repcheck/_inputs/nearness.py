"""Shuffles that keep what rows owe to confounds, since only the nearest rows swap."""

from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Indices
from .dependence import Dependence

# From these counts on, pairs have over 1,000 orders, and triples over 200.
_LEAST_FOR_PAIRS, _LEAST_FOR_TRIPLES = 20, 9


def among_nearest(dependence: Dependence, apart: Floats) -> Dependence:
    """`apart` says how far the confounds, and the time of a series, set each two rows apart."""
    groups, clusters = dependence.without_series.groups, dependence.clusters
    if clusters is None:
        labels = np.zeros(len(apart), np.intp) if groups is None else groups
        return Dependence(len(apart), _near_sets(apart, labels))
    members = clusters == np.arange(clusters.max() + 1)[:, None]
    means = members / members.sum(axis=1, keepdims=True)
    between = means @ apart @ means.T
    # What lies between two clusters beyond what lies within them, so that like ones are at 0.
    between -= np.add.outer(between.diagonal(), between.diagonal()) / 2
    sets = _near_sets(np.maximum(between, 0), dependence.cluster_strata)[clusters]
    if groups is not None:
        sets = np.unique(sets * (groups.max() + 1) + groups, return_inverse=True)[1]
    return Dependence(len(apart), sets, clusters)


def _near_sets(apart: Floats, groups: Indices) -> Indices:
    """The row farthest from the rest picks first, so that no far ones are left for each other."""
    count = len(apart)
    size = 2 if count >= _LEAST_FOR_PAIRS else 3 if count >= _LEAST_FOR_TRIPLES else count
    sets, remoteness, code = np.full(count, -1), apart.sum(axis=1), 0
    while len(free := np.flatnonzero(sets < 0)):
        first = free[remoteness[free].argmax()]
        free = free[(groups[free] == groups[first]) & (free != first)]
        nearest = free[np.argsort(apart[first, free], kind="stable")]
        # Equal rows stay together, or their order would decide which of them is taken.
        chosen = _with_equals(apart, first, nearest)
        while len(chosen) < size and len(rest := np.setdiff1d(nearest, chosen, assume_unique=True)):
            chosen += _with_equals(apart, rest[0], rest[1:])
        sets[chosen], code = code, code + 1
        remoteness -= apart[chosen].sum(axis=0)
    return sets


def _with_equals(apart: Floats, row: Any, others: Indices) -> list[Any]:
    """Being 0 apart is not enough: on a grid, so are all neighbours."""
    close = others[np.isclose(apart[row, others], 0)]
    return [row, *close[np.isclose(apart[close], apart[row]).all(axis=1)]]
