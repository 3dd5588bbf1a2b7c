"""The one policy for columns that were seen before: by name where both sides have names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError
from .matrix import Matrix

Names = Sequence[str] | None


def in_column_order(matrix: Matrix, expected: Names, owner: str) -> Matrix:
    order = column_order(matrix.columns, expected, matrix.name, owner)
    if order is None:
        return matrix
    return replace(matrix, values=matrix.values[:, order], columns=tuple(expected or ()))


def column_order(given: Names, expected: Names, name: str, owner: str) -> list[int] | None:
    """Where each expected column stands, or None to go by position. Other names are refused."""
    if given is None or expected is None or tuple(given) == tuple(expected):
        return None
    found, wanted = Counter(given), Counter(expected)
    if found != wanted and (are_counted(given) or are_counted(expected)):
        return None
    faults = {
        "missing": [column for column in wanted if column not in found],
        "repeated": [column for column, count in found.items() if count > 1],
        "extra": [column for column in found if column not in wanted],
        "repeated in the training data, so the order must be the same": [
            column for column, count in wanted.items() if count > 1
        ],
    }
    told = [
        f"{listing(map(literal, columns))} {'is' if len(columns) == 1 else 'are'} {fault}"
        for fault, columns in faults.items()
        if columns
    ]
    if told:
        raise InputError(
            f"The columns of {name} are not those that {owner} expects: {'; '.join(told)}. "
            f"Pass each of {listing(map(literal, expected))} once."
        )
    places = {column: place for place, column in enumerate(given)}
    return [places[column] for column in expected]


def are_counted(columns: Sequence[str]) -> bool:
    """Whether the names are only 0, 1, 2, as pandas gives the columns of an array."""
    return all(column == str(place) for place, column in enumerate(columns))
