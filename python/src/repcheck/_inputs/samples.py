"""The groups and clusters of rows that are the tokens or pixels of samples."""

from typing import Any

import numpy as np

from .._runtime.arrays import Indices
from .captured import sample_count
from .labels import label_codes
from .matrix import MatrixSet


def labels_of_tokens(mats: MatrixSet, groups: Any, clusters: Any) -> tuple[Any, Any]:
    """Both for each row, though given for each sample. By default each sample is a cluster."""
    samples = next((matrix.samples for matrix in mats if matrix.samples is not None), None)
    if samples is None:
        return groups, clusters
    groups, clusters = (
        _for_rows(groups, "groups", samples),
        _for_rows(clusters, "clusters", samples),
    )
    if clusters is None and _can_swap(samples, groups):
        clusters = samples
    return groups, clusters


def _for_rows(labels: Any, name: str, samples: Indices) -> Any:
    if labels is None:
        return None
    codes = label_codes(labels, name)[0]
    up_to_last = samples.max() + 1
    is_by_sample = len(codes) in (up_to_last, max(up_to_last, sample_count(samples)))
    return codes[samples] if is_by_sample and len(codes) != len(samples) else labels


def _can_swap(samples: Indices, groups: Any) -> bool:
    """Not one sample alone, nor samples whose rows move only within them, nor single rows."""
    codes = 0 * samples if groups is None else label_codes(groups, "groups")[0]
    if len(codes) != len(samples) or len(np.unique(samples)) == len(samples):
        return False
    return len(np.unique(codes * (samples.max() + 1) + samples)) > int(codes.max()) + 1
