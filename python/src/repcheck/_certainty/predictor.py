"""Call a model or an outlier detector on a batch, and check what it returns."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._inputs.containers import unpack
from .._runtime.arrays import Floats, Mask
from .._runtime.dialect import listing, literal, position, spell
from .._runtime.errors import InputError
from .._runtime.pickling import saved_part
from .columns import Column

_ROUNDING = 1e-5
_WITNESSES = 64


@saved_part
@dataclass(eq=False)
class Predictor:
    """Predictions shaped (draws, outputs). What is None is learnt from the first result.

    Named columns are aligned by name. A class that a later batch brings is added to `outputs`, so
    earlier predictions may be narrower, and are 0 for it.
    """

    columns: list[Column]
    prepare: Callable[[Floats], Any]
    predict: Callable[[Any], Any]
    is_classifier: bool | None = None
    outputs: np.ndarray | None = None
    _has_named_outputs: bool = False
    _witnesses: tuple[Floats, Floats] | None = None

    def __call__(self, batch: Floats) -> Floats:
        result = self.predict(self.prepare(batch))
        values, names = self._numbers(result, batch.shape[1])
        if self.is_classifier is None:
            is_one_class = bool(names) and np.ndim(result) != 1 and bool((values == 1).all())
            self.is_classifier = values.shape[1] > 1 or is_one_class
        if self.outputs is None:
            self.outputs = label_array(names or _default_names(values.shape[1]))
            self._has_named_outputs = bool(names)
        elif self._has_named_outputs or not _is_numbered(result):
            values = self._aligned(values, names)
        if values.shape[1] != len(self.outputs):
            raise InputError(
                f"The model returned {values.shape[1]} column(s), where {len(self.outputs)} were "
                "expected. It must return the same outputs for every batch."
            )
        if not np.isfinite(values).all():
            raise self._refuse_non_finite(values, batch)
        if self.is_classifier and not -_ROUNDING <= values.min() <= values.max() <= 1 + _ROUNDING:
            raise InputError(
                f"The model returned several columns with values from {values.min():.3g} to "
                f"{values.max():.3g}, which are not class probabilities. Apply a softmax to "
                "scores, or return one column for a regression."
            )
        if self._witnesses is None:
            some = slice(None, None, -(-len(values) // _WITNESSES))
            self._witnesses = batch[:, some].copy(), values[some].copy()
        return values

    def tried(self, batch: Floats) -> Floats | None:
        """Predictions that leave no trace, or None if the model fails."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return replace(self)(batch)
        except Exception:  # an error that is not due to the trial comes again with the draws
            return None

    def detached(self) -> "Predictor":
        """With its own copy of an estimator, which the user may go on to fit again."""
        method = self.predict
        owner = method.args[0] if isinstance(method, partial) and method.args else method
        if not hasattr(getattr(owner, "__self__", owner), "fit"):
            return self
        try:
            return replace(self, predict=deepcopy(method))
        except Exception:  # it holds a lock or a connection, so check_unchanged has to do
            return self

    def check_unchanged(self) -> None:
        """A function may call a model that has been trained further since the first batch."""
        assert self._witnesses is not None
        batch, before = self._witnesses
        allowed = 1e-3 * np.ptp(before, axis=0) + _ROUNDING * np.abs(before)

        def predict() -> Floats:
            return replace(self)(batch)[:, : before.shape[1]]

        now = predict()
        # A model that predicts at random does not agree with itself either.
        if (np.abs(now - before) > allowed).any() and (np.abs(predict() - now) <= allowed).all():
            raise InputError(
                "The model no longer predicts what it did when the map was fitted, so its effect "
                "would not match the views. Fit the map again."
            )

    def _aligned(self, values: Floats, names: list[Any]) -> Floats:
        assert self.outputs is not None
        known = self.outputs.tolist()
        is_ambiguous = len(set(names)) < len(names) or len(set(known)) < len(known)
        if not names or names == known or is_ambiguous:
            return values
        new = [name for name in names if name not in known]
        if not self.is_classifier and set(names) != set(known):
            return values
        if new:
            if not self._has_named_outputs:
                return values
            known += new
            self.outputs = label_array(known)
        aligned = np.zeros((len(values), len(known)))
        aligned[:, [known.index(name) for name in names]] = values
        return aligned

    def _numbers(self, result: Any, n_draws: int) -> tuple[Floats, list[Any]]:
        expected = "one number or one row of class probabilities for each row"
        try:
            matrix = unpack(result, "its result")
        except InputError as error:
            raise type(error)(f"The model must return {expected}. {error}") from None
        if matrix.n_rows != n_draws or not matrix.width:
            raise InputError(
                f"The model returned the wrong shape, {matrix.n_rows} x {matrix.width}, for "
                f"{n_draws} rows. It must return {expected}."
            )
        names = result.columns if isinstance(result, pd.DataFrame) else matrix.columns or ()
        # A copy, since a model may write every result into one buffer.
        return np.array(matrix.stored(slice(None)), np.float64, order="C"), list(names)

    def _refuse_non_finite(self, values: Floats, batch: Floats) -> InputError:
        failed = ~np.isfinite(values).all(axis=1)
        first = int(np.argmax(failed))
        what = "an infinite value"
        if np.isnan(values[first]).any():
            what = spell(python="NaN", r="NA or NaN")
        cells = [
            c.decoded(row[[first]]).tolist()[0] for c, row in zip(self.columns, batch, strict=True)
        ]
        shown = [
            f"{column.name} = {_cell(cell)}"
            for column, cell in zip(self.columns, cells, strict=True)
        ]
        remedy = (
            "Draws fall between the rows, and with a fixed bandwidth a little beyond them. The "
            "model must predict for them too."
        )
        for column, cell, row in zip(self.columns, cells, batch, strict=True):
            if not failed[row == row[first]].all():
                continue
            if cell is None:
                drop = spell(python="dropna()", r="na.omit()")
                remedy = (
                    f"It cannot predict where {literal(column.name)} is missing. Drop those rows "
                    f"with {drop}, or fit the model with a level for them."
                )
                break
            if column.kind == "real" and cell == 0 < column.low:
                remedy = (
                    f"Draws of {literal(column.name)} are clipped at 0. If the model takes its "
                    "logarithm, map the logarithm instead."
                )
        return InputError(
            f"The model returned {what} for {failed.sum()} of {len(failed)} rows, first for "
            f"{listing(shown)}. {remedy}"
        )


def _is_numbered(result: Any) -> bool:
    """The default labels of a pandas frame are positions, and not those of `classes_`."""
    return isinstance(result, pd.DataFrame) and isinstance(result.columns, pd.RangeIndex)


def _cell(value: Any) -> str:
    if value is None:
        return "missing"
    return f"{value:.4g}" if isinstance(value, float) else literal(value)


def _default_names(width: int) -> list[Any]:
    return ["prediction"] if width == 1 else [position(index) for index in range(width)]


def rejections(
    prepare: Callable[[Floats], Any], detect: Callable[[Any], Any], batch: Floats
) -> Mask:
    """Which draws an outlier detector rejects."""
    verdicts = np.asarray(detect(prepare(batch)))
    is_flags = verdicts.dtype.kind == "b"
    if verdicts.size != batch.shape[1] or not (is_flags or np.isin(verdicts, (-1, 1)).all()):
        raise InputError(
            f"outlier_detector must return one verdict for each row: {literal(True)} or -1 for an "
            f"outlier, and {literal(False)} or 1 for any other row."
        )
    return (verdicts if is_flags else verdicts == -1).ravel()


def label_array(classes: Any) -> np.ndarray:
    """NumPy would make text of every label in a list such as [0, 1, "a b"]."""
    is_mixed = not isinstance(classes, np.ndarray) and len(set(map(type, classes))) > 1
    return np.array(classes, dtype=object if is_mixed else None)
