"""Columns that number the rows. As features, they would make any two tables agree."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from .._runtime.dialect import literal, spell
from .._runtime.errors import InputError

_DISTINCT_BY_CHANCE = 50
# What pandas, Polars, readr and read.csv call a header cell that is empty.
_NAMELESS_COLUMN = re.compile(r"Unnamed: 0(\.\d+)*|\.\.\.\d+|")
_MAYBE_NAMELESS_COLUMN = re.compile(r"X(\.\d+)?|index|level_0")
_THING = "(subj|subject|participant|patient|sample|specimen|respondent|record|row|case|user|item)"
# For a name as lower-case words, so that "SubjectID" matches and "acid" does not.
_IDENTIFIER = re.compile(
    rf"(.* )?(id|ids|uid|identifier)( .*)?|{_THING} ?(id|no|nr|num|number|code|index|idx)?"
)


def check_not_numbered(
    name: str, columns: Sequence[str], values_of: Callable[[int], np.ndarray], fitted: bool = False
) -> None:
    """`values_of` reads a column. A model that is `fitted` may expect an identifier."""
    for index in _suspects(tuple(columns)):
        column, values = columns[index], values_of(index)
        if values.ndim != 1 or values.dtype.kind not in "iuf":
            continue
        if is_row_numbers(column, values, columns):
            raise refuse_row_numbers(name, column)
        is_distinct = len(values) >= 3 and len(np.unique(values)) == len(values)
        if not fitted and _names_identifier(column) and is_distinct and not (values % 1).any():
            by = spell(python=f"by={literal(column)}", r=f"by = {literal(column)}")
            raise InputError(
                f"In {name}, column {literal(column)} identifies the rows, and would count as a "
                f"feature. Drop it, or match the tables on it with match_rows(mats, {by}). If it "
                "is a real feature, give it another name."
            )


@lru_cache(maxsize=64)
def _suspects(columns: tuple[str, ...]) -> list[int]:
    patterns = _NAMELESS_COLUMN.fullmatch, _MAYBE_NAMELESS_COLUMN.fullmatch, _names_identifier
    return [i for i, column in enumerate(columns) if any(test(column) for test in patterns)]


def _names_identifier(column: str) -> bool:
    words = re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+", column)
    return _IDENTIFIER.fullmatch(" ".join(words).lower()) is not None


def is_row_numbers(column: str, values: np.ndarray, columns: Sequence[str]) -> bool:
    """Whether a numeric column is what remains of saving a table with its row numbers."""
    nameless = _NAMELESS_COLUMN.fullmatch(column) is not None
    if not (nameless or _MAYBE_NAMELESS_COLUMN.fullmatch(column)) or len(values) < 3:
        return False
    ordered = np.sort(values)
    steps = np.diff(ordered)
    if ordered[0] < 0 or (ordered % 1).any() or not steps.all():
        return False
    counts_all_rows = bool(ordered[0] <= 1 and (steps == 1).all())
    # Rows dropped or shuffled before saving leave gaps, but an X beside a Y is a coordinate.
    leads = column == columns[0] and "Y" not in columns
    telling = nameless or len(values) >= _DISTINCT_BY_CHANCE or np.array_equal(ordered, values)
    return counts_all_rows or (leads and telling)


def refuse_row_numbers(name: str, column: str) -> InputError:
    remedy = spell(python="index_col=0", r="row.names = 1")
    return InputError(
        f"In {name}, column {literal(column)} holds row numbers left over from saving a table, "
        f"which would count as a feature. Drop it, or read the file with {remedy}. "
        "If it is a real feature, give it another name."
    )
