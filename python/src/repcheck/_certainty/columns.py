"""One feature of a table: its type, its bins, and the values that a model may be given."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._inputs.checks import read_matrix
from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices
from .._runtime.dialect import listing, literal, position, spell
from .._runtime.errors import InputError, InputTypeError, warn
from .._runtime.pickling import saved_part

Kind = Literal["real", "whole", "levels", "categories"]

_NUMBER_AS_TEXT = re.compile(r"\W*\d[\d\s.,'’]*(e[-+]?\d+)?\W*", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_FEW_LEVELS = 10
_WHOLE_BY_DESIGN = 20  # fewer rows may all be whole numbers by chance


@saved_part
@dataclass(frozen=True, eq=False)
class Column:
    """A feature and its training values.

    "real" and "whole" columns are smoothed, and `values` are in the data's units. Draws keep the
    level of their row in "levels" (numbers) and "categories", where `values` index `centers`.
    The model's input is clipped to `floor` and `ceiling`.
    """

    name: str
    kind: Kind
    values: Floats
    centers: np.ndarray
    low: float = 0.0
    span: float = 0.0
    floor: float = -np.inf
    ceiling: float = np.inf

    @property
    def is_smoothed(self) -> bool:
        return self.kind in ("real", "whole")

    @property
    def n_bins(self) -> int:
        return len(self.centers)

    def places(self) -> Floats:
        """Where each training row lies, counted in bins."""
        if not self.is_smoothed:
            return self.values
        return (self.values - self.low) / self.span * self.n_bins

    def row_bins(self) -> Indices:
        return np.minimum(self.places().astype(np.intp), self.n_bins - 1)

    def decoded(self, values: Floats) -> np.ndarray:
        """The numbers or categories that `values` stand for."""
        return values if self.is_smoothed else self.centers[values.astype(np.intp)]

    def scaled(self, values: Floats) -> Floats:
        """Min-max scaled numbers. A constant column is 0."""
        shifted = self.decoded(values).astype(np.float64) - self.low
        return shifted / self.span if self.span else shifted

    def level_rows(self) -> Indices:
        """A training row for each level, from which a frame copies the level in its own dtype."""
        rows = np.zeros(self.n_bins, np.intp)
        rows[self.row_bins()] = np.arange(len(self.values))
        return rows


def read_column(
    series: pd.Series, name: str, table: str, resolution: int, in_frame: bool, n_cases: float
) -> Column:
    """`table` is how messages call the data, and `n_cases` is how many its rows stand for.

    Counts in a frame are often floats, after a "3.0" in the file or a dropped missing value.
    """
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = series.cat.categories.tolist()
        return _categories(name, series.cat.codes.to_numpy(), levels, table, declared=True)
    content = pd.api.types.infer_dtype(series)
    if content in ("integer", "floating", "mixed-integer-float", "decimal"):
        if content == "integer" and not series.hasnans:
            return number_column(np.array(series.tolist()), name, resolution, n_cases)
        values = series.to_numpy(np.float64, na_value=np.nan)
        if np.isnan(values).all():
            raise InputError(
                f"In {table}, column {literal(name)} is missing in every row, as after a "
                "separator at the end of each line. Drop the column."
            )
        if not np.isfinite(values).all():
            read_matrix(Matrix(values[:, None], table, columns=(name,)))  # words the refusal
        could_count = in_frame and n_cases >= _WHOLE_BY_DESIGN and np.abs(values).max() < 2**31
        if could_count and not (values % 1).any():
            values = values.astype(np.int64)
        return number_column(values, name, resolution, n_cases)
    if content in ("string", "boolean", "bytes", "empty") or (
        content.startswith("mixed") and all(map(pd.api.types.is_scalar, series))
    ):
        codes, found = pd.factorize(series)
        levels = sorted(found.tolist(), key=str)
        ranks = np.append(pd.Index(levels, dtype=object).get_indexer(found.astype(object)), -1)
        return _categories(name, ranks[codes], levels, table, declared=False)
    raise refuse_kind(table, name, "nested" if content.startswith("mixed") else content)


def refuse_kind(table: str, name: str, kind: str) -> InputTypeError:
    return InputTypeError(
        f"In {table}, column {literal(name)} holds {kind} values, which are neither real numbers "
        "nor categories. Convert it to one of those, or drop it."
    )


def number_column(numbers: np.ndarray, name: str, resolution: int, n_cases: float) -> Column:
    """From finite numbers, whose dtype says whether they are whole."""
    if numbers.dtype.kind == "b":
        found, codes = np.unique(numbers, return_inverse=True)
        return Column(name, "categories", codes.astype(np.float64), found)
    is_whole = numbers.dtype.kind in "iu"
    low, high = float(numbers.min()), float(numbers.max())
    span = high - low
    if is_whole or not span:
        levels, codes = np.unique(numbers, return_inverse=True)
        # Forty incomes in forty rows are not levels, though they are few.
        are_levels = span < resolution or 2 * len(levels) <= n_cases
        if len(levels) <= resolution and are_levels or not span:
            return Column(name, "levels", codes.astype(np.float64), levels, low, span)
    centers = low + span * (np.arange(resolution) + 0.5) / resolution
    values = numbers.astype(np.float64)
    if is_whole:
        ceiling = high if high < 2**53 else float(np.nextafter(high, 0))  # may have rounded up
        return Column(name, "whole", values, centers, low, span, low, ceiling)
    return Column(name, "real", values, centers, low, span, 0.0 if low >= 0 else -np.inf)


def _categories(
    name: str, codes: np.ndarray, levels: list[Any], table: str, *, declared: bool
) -> Column:
    """A code of -1 is a missing category, which becomes the last level."""
    where = f"In {table}, column {literal(name)}"
    _check_not_numbers(where, codes, levels, declared)
    check_spellings(f"{where} has the levels", levels)
    missing = codes < 0
    centers = np.fromiter([*levels, None] if missing.any() else levels, dtype=object)
    values = np.where(missing, len(levels), codes.astype(np.float64))
    return Column(name, "categories", values, centers)


def _check_not_numbers(where: str, codes: np.ndarray, levels: list[Any], declared: bool) -> None:
    """One cell such as "n/a", or decimal commas, make a file reader take numbers for text."""
    texts = [str(level) for level in levels]
    like_numbers = [_NUMBER_AS_TEXT.fullmatch(text) is not None for text in texts]
    if len(texts) <= _FEW_LEVELS or np.mean(like_numbers) < 0.75:
        return
    odd = [code for code, text in enumerate(texts) if not _PLAIN_NUMBER.fullmatch(text.strip())]
    if declared and not (odd and all(isinstance(level, str) for level in levels)):
        return
    row = int(np.argmax(np.isin(codes, odd) if odd else codes >= 0))
    options = spell(python="na_values, decimal and thousands", r="na.strings and dec")
    message = (
        f"{where} holds numbers as text (row {position(row)}: {literal(texts[codes[row]])}), so "
        f"each of its {len(texts)} values counts as a category. Convert it to numbers, or read "
        f"the file with the right {options}, and fit the model again."
    )
    if not declared:
        declare = spell(python="give it a categorical dtype", r="make it a factor")
        raise InputError(f"{message} If they are categories, {declare}.")
    warn(message)


def check_spellings(opening: str, levels: list[Any]) -> None:
    spellings = defaultdict(list)
    for level in levels:
        if isinstance(level, str):
            words = unicodedata.normalize("NFKC", level).casefold().split()
            spellings[" ".join(words).removesuffix(".")].append(level)
    for same in spellings.values():
        if len(same) > 1:
            warn(
                f"{opening} {listing(map(literal, same))}, which differ only in spaces, letter "
                "case, a full stop or Unicode form. If they mean the same, spell them alike and "
                "fit the model again."
            )
            return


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
