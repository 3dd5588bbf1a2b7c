"""Find the features that a user gives by name or by position."""

from typing import Any

import numpy as np
import pandas as pd

from .._inputs.lookup import place_of
from .._runtime.dialect import literal
from .._runtime.errors import InputError


def locate(names: list[str], features: tuple[Any, ...]) -> list[int]:
    """The indices of features given by name or by position, singly or as one list."""
    if len(features) == 1 and np.ndim(features[0]) == 1:
        features = tuple(features[0])
    if not features:
        raise InputError(f"Name at least one feature, such as {literal(names[0])}.")
    indices = [place_of(feature, names, "feature") for feature in features]
    for index in indices:
        if indices.count(index) > 1:
            raise InputError(f"The feature {literal(names[index])} is given twice. Give it once.")
    return indices


def declared_places(names: list[str], categorical: Any) -> set[int]:
    """The indices of the columns that `categorical` names: none, one or several."""
    if categorical is None:
        return set()
    given = categorical if pd.api.types.is_list_like(categorical) else [categorical]
    return {place_of(feature, names, "feature") for feature in given}
