"""One feature of a table: its type, its bins, and the values that a model may be given."""

import math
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
_FEW_DECIMALS = 20
_WHOLE_BY_DESIGN = 20  # fewer rows may all be whole numbers by chance


@saved_part
@dataclass(frozen=True, eq=False)
class Column:
    """A feature and its training values.

    "real" and "whole" columns are binned, and `values` are in the data's units. In "levels"
    (numbers) and "categories" they index `centers`. Missing numbers have the last centre, NaN.
    The model's input is clipped to `floor` and `ceiling`. Where `values` cannot hold a column's
    integers exactly, `integers` has the distinct ones.

    Once a binned column is drawn from, `deviations` holds the standard deviation of each row's
    kernel, and `cuts` the edges of all bins that a view can have. A draw's code is its interval
    between cuts; the two codes after those mean beyond the cuts, and missing.
    """

    name: str
    kind: Kind
    values: Floats
    centers: np.ndarray
    low: float = 0.0
    span: float = 0.0
    floor: float = -np.inf
    ceiling: float = np.inf
    deviations: Floats | None = None
    cuts: Floats | None = None
    integers: np.ndarray | None = None

    @property
    def is_binned(self) -> bool:
        return self.kind in ("real", "whole")

    @property
    def n_bins(self) -> int:
        return len(self.centers)

    @property
    def has_missing(self) -> bool:
        """Whether there are missing numbers. A missing category is a level like any other."""
        return self.kind != "categories" and math.isnan(self.centers[-1])

    @property
    def resolution(self) -> int:
        return self.n_bins - self.has_missing

    @property
    def n_codes(self) -> int:
        return self.n_bins if self.cuts is None else len(self.cuts) + 1

    def regular_edges(self) -> Floats:
        return np.linspace(self.low, self.low + self.span, self.resolution + 1)

    def draw_cuts(self) -> Floats:
        return self.regular_edges() if self.cuts is None else self.cuts

    def missing_rows(self) -> Indices:
        return np.flatnonzero(np.isnan(self.decoded(self.values)) if self.has_missing else [])

    def decoded(self, values: Floats) -> np.ndarray:
        """The numbers or categories that `values` stand for."""
        if self.integers is not None:
            return self.integers[np.searchsorted(self.integers.astype(np.float64), values)]
        return values if self.is_binned else self.centers[values.astype(np.intp)]

    def scaled(self, values: Floats) -> Floats:
        """Min-max scaled numbers. A constant column is 0."""
        shifted = self.decoded(values).astype(np.float64) - self.low
        return shifted / self.span if self.span else shifted

    def level_rows(self) -> Indices:
        """Training rows from which a frame copies values in its own dtype.

        One for each level, or of a binned column one that is missing, if any is.
        """
        if self.is_binned:
            return self.missing_rows()[:1]
        rows = np.zeros(self.n_bins, np.intp)
        rows[self.values.astype(np.intp)] = np.arange(len(self.values))
        return rows


def read_column(
    series: pd.Series, name: str, table: str, resolution: int, n_cases: float, declared: bool
) -> Column:
    """`table` is how messages call the data, and `n_cases` is how many its rows stand for.

    `declared` says that the user has called the column categorical.
    """
    is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
    content = pd.api.types.infer_dtype(series)
    is_numbers = content in ("integer", "floating", "mixed-integer-float", "decimal")
    if is_categorical or declared and is_numbers:
        coded = (series if is_categorical else series.astype(object).astype("category")).cat
        levels = coded.categories.tolist()
        return _categories(name, coded.codes.to_numpy(), levels, table, declared=True)
    if content == "integer" and not series.hasnans:
        numbers = series.to_numpy()
        numbers = np.array(numbers.tolist()) if numbers.dtype.kind == "O" else numbers
        return number_column(numbers, name, table, resolution, n_cases)
    if is_numbers:
        values = series.to_numpy(np.float64, na_value=np.nan)
        if np.isinf(values).any():
            present = np.where(np.isnan(values), 0, values)
            read_matrix(Matrix(present[:, None], table, columns=(name,)))  # words the refusal
        return number_column(values, name, table, resolution, n_cases)
    if content in ("string", "boolean", "bytes", "empty") or (
        content.startswith("mixed") and all(map(pd.api.types.is_scalar, series))
    ):
        codes, found = pd.factorize(series)
        levels = sorted(found.tolist(), key=str)
        ranks = np.append(pd.Index(levels, dtype=object).get_indexer(found.astype(object)), -1)
        return _categories(name, ranks[codes], levels, table, declared=declared)
    raise refuse_kind(table, name, "nested" if content.startswith("mixed") else content)


def refuse_kind(table: str, name: str, kind: str) -> InputTypeError:
    return InputTypeError(
        f"In {table}, column {literal(name)} holds {kind} values, which are neither real numbers "
        "nor categories. Convert it to one of those, or drop it."
    )


def refuse_missing(table: str, column: Column) -> InputError:
    drop = spell(python="dropna()", r="na.omit()")
    return InputError(
        f"In {table}, row {position(int(column.missing_rows()[0]))}, column {literal(column.name)} "
        f"is missing, which the model does not accept. Drop such rows with {drop}, or fill them in."
    )


def number_column(
    numbers: np.ndarray, name: str, table: str, resolution: int, n_cases: float
) -> Column:
    """From numbers that are finite or missing.

    Counts are often floats, after a "3.0" in the file, or beside a missing value or a real column.
    """
    if numbers.dtype.kind == "b":
        found, codes = np.unique(numbers, return_inverse=True)
        return Column(name, "categories", codes.astype(np.float64), found)
    values = numbers.astype(np.float64)
    missing = np.isnan(values)
    values[missing] = np.nan  # R's NA is a signalling NaN, which warns in arithmetic
    if missing.all():
        raise InputError(
            f"In {table}, column {literal(name)} is missing in every row, as after a "
            "separator at the end of each line. Drop the column."
        )
    extra = [np.nan] if missing.any() else []
    present = numbers[~missing] if extra else numbers
    low, high = float(present.min()), float(present.max())
    span = high - low
    could_count = n_cases >= _WHOLE_BY_DESIGN and max(-low, high) < 2**31
    if numbers.dtype.kind not in "iuO" and could_count and (np.rint(present) == present).all():
        present = present.astype(np.int64)
    is_whole = present.dtype.kind in "iu"
    levels = _levels(present, is_whole, span, resolution, n_cases / len(values))
    if levels is not None:
        values[missing], values[~missing] = len(levels), np.searchsorted(levels, present)
        return Column(
            name, "levels", values, np.append(levels, extra) if extra else levels, low, span
        )
    centers = np.append(low + span * (np.arange(resolution) + 0.5) / resolution, extra)
    if is_whole:
        integers = np.unique(present) if max(-low, high) > 2**53 else None
        return Column(name, "whole", values, centers, low, span, low, high, integers=integers)
    return Column(name, "real", values, centers, low, span, 0.0 if low >= 0 else -np.inf)


def _levels(
    numbers: np.ndarray, is_whole: bool, span: float, resolution: int, cases_per_row: float
) -> np.ndarray | None:
    """The distinct values, if they are few enough to have a bin each."""
    if span and len(np.unique(numbers[: 4 * resolution])) > max(resolution, 2):
        return None
    levels, sizes = np.unique(numbers, return_counts=True)
    if len(levels) <= 2 or not span:
        return levels
    # Forty incomes in forty rows are not levels, though they are few.
    if is_whole:
        are_levels = span < resolution or sizes.mean() * cases_per_row >= 2
    else:
        least = 2 if len(levels) <= _FEW_DECIMALS else 10
        are_levels = np.median(sizes) * cases_per_row >= least
    return levels if are_levels and len(levels) <= resolution else None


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
        raise InputError(f"{message} If they are categories, name the column in categorical.")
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
