"""ICA, for R."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs.estimators import read_matching, read_training_rows
from .._inputs.r import table
from .._runtime.arrays import Floats
from .._runtime.dialect import literal
from .._runtime.errors import InputError
from .._runtime.threads import computation
from .layout import as_rows, checked_axis
from .model import Model, Options
from .model_file import ARRAYS, checked_model, from_version_1, read_model, write_model

if TYPE_CHECKING:
    from .ica import ICA

Sent = dict[str, Any]

_LARGEST_R_INTEGER = 2**31 - 1


def estimator(options: Sent) -> "ICA":
    """The unfitted estimator for R's `fit$options`, or for some of them: the rest are defaults."""
    from .ica import ICA

    checked = Options.checked(ICA(**(options or {})).get_params())
    return ICA(**asdict(replace(checked, channel_axis=None)))  # an ensemble takes only rows


@computation
def fit(x: Sent, options: Sent) -> Sent:
    from .fitting import fit_model

    checked = Options.checked(options)
    rows, layout = as_rows(table(x), checked.channel_axis, "x")
    matrix = read_training_rows(rows, "x")
    model = fit_model(matrix, layout, checked)
    return for_r(model) | {"sources": layout.shaped(model.sources(matrix))}


def transform(model: Sent, newdata: Sent, channel_axis: Any) -> Floats:
    return _from_r(model).transform(table(newdata), channel_axis, "newdata", "the model")


def as_rows_in_time(sources: Sent, channel_axis: Any) -> Floats:
    rows, layout = as_rows(table(sources), checked_axis(channel_axis), "sources")
    matrix = read_training_rows(rows, min_rows=1)
    return matrix.block(layout.in_time(matrix, np.empty(0, np.intp)))


def inverse_transform(model: Sent, sources: Sent, exclude: Any, channel_axis: Any) -> Floats:
    return _from_r(model).inverse_transform(
        table(sources), exclude, channel_axis, "sources", "the model"
    )


def clean(model: Sent, x: Sent, exclude: Any, channel_axis: Any) -> Floats:
    return _from_r(model).clean(table(x), exclude, channel_axis, "x", "the model")


@computation
def residuals(model: Sent, newdata: Sent, channel_axis: Any) -> Floats:
    fitted = _from_r(model)
    rows, layout = as_rows(table(newdata), checked_axis(channel_axis), "newdata")
    matrix = read_matching(rows, fitted.columns, len(fitted.mean), "newdata", "the model")
    explained = fitted.sources(matrix) @ (fitted.mixing.T * fitted.scale)
    return layout.shaped(matrix.dense() - fitted.mean - explained)


def shown(model: Sent, components: list[Any] | None) -> list[int]:
    return [place + 1 for place in _from_r(model).shown(components)]


def save(model: Sent, path: str) -> None:
    try:
        write_model(_from_r(model), path)
    except OSError as error:
        raise InputError(f"Cannot write {literal(path)}: {error.strerror}.") from None


def load(path: str) -> Sent:
    try:
        return for_r(read_model(path))
    except OSError as error:
        raise InputError(f"Cannot read {literal(path)}: {error.strerror}.") from None


def for_r(model: Model) -> Sent:
    """Python lists become plain R vectors, where arrays of one dimension would stay arrays."""
    names = [*ARRAYS, "explained_variance", "explained_variance_ratio"]
    arrays = {name: np.asarray(getattr(model, name)) for name in names}
    axis = model.options.channel_axis
    options = asdict(model.options) | {"channel_axis": None if axis is None else axis + 1}
    return {
        **{name: array if array.ndim == 2 else array.tolist() for name, array in arrays.items()},
        "outliers": model.outliers + 1.0,
        "names": model.names,
        "columns": None if model.columns is None else list(model.columns),
        "n_samples": _r_number(model.n_samples),
        "options": {name: _r_number(value) for name, value in options.items()},
    }


def _r_number(value: Any) -> Any:
    return float(value) if isinstance(value, int) and value > _LARGEST_R_INTEGER else value


def _from_r(sent: Sent) -> Model:
    # R has no scalars, so a vector of length 1 arrives as one.
    arrays = {name: np.atleast_1d(sent[name]) for name in ARRAYS if sent.get(name) is not None}
    try:
        if "outliers" not in sent:
            return checked_model(from_version_1(sent | arrays))
        axis = sent["options"].get("channel_axis")
        options = sent["options"] | {"channel_axis": None if axis is None else axis - 1}
        return checked_model(
            sent | arrays | {"options": options, "outliers": np.ravel(sent["outliers"]) - 1}
        )
    except InputError as error:
        raise InputError(f"The model has been altered and cannot be used: {error}") from None
