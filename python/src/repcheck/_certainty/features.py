"""Find the features that a user gives by name or by position."""

from typing import Any

import numpy as np
import pandas as pd

from .._runtime.dialect import listing, literal, position
from .._runtime.errors import InputError, InputTypeError


def locate(names: list[str], features: tuple[Any, ...]) -> list[int]:
    """The indices of features given by name or by position, singly or as one list."""
    if len(features) == 1 and np.ndim(features[0]) == 1:
        features = tuple(features[0])
    if not features:
        raise InputError(f"Name at least one feature, such as {literal(names[0])}.")
    indices = [_index(names, feature) for feature in features]
    for index in indices:
        if indices.count(index) > 1:
            raise InputError(f"The feature {literal(names[index])} is given twice. Give it once.")
    return indices


def declared_places(names: list[str], categorical: Any) -> set[int]:
    """The indices of the columns that `categorical` names: none, one or several."""
    if categorical is None:
        return set()
    given = categorical if pd.api.types.is_list_like(categorical) else [categorical]
    return {_index(names, feature) for feature in given}


def _index(names: list[str], feature: Any) -> int:
    if isinstance(feature, str):
        if names.count(feature) > 1:
            raise InputError(f"Several features are named {literal(feature)}. Give a position.")
        if feature in names:
            return names.index(feature)
        from difflib import get_close_matches

        close = get_close_matches(feature, names, n=1)
        hint = f" Did you mean {literal(close[0])}?" if close else ""
        raise InputError(
            f"There is no feature {literal(feature)}. The features are "
            f"{listing(map(literal, names))}.{hint}"
        )
    if isinstance(feature, bool) or not isinstance(feature, int | float | np.number):
        raise InputTypeError(f"A feature is a name or a position, not {literal(feature)}.")
    if feature not in range(position(0), position(len(names))):
        raise InputError(
            f"There is no feature at position {feature:g}. Positions run from {position(0)} to "
            f"{position(len(names) - 1)}."
        )
    return int(feature) - position(0)
