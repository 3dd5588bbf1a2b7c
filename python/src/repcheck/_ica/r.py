"""ICA, for R."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs.estimators import read_training_rows
from .._inputs.r import table
from .._runtime.arrays import Floats
from .._runtime.dialect import literal
from .._runtime.errors import InputError
from .._runtime.threads import computation
from .model import Model, Options
from .model_file import ARRAYS, checked_model, read_model, write_model

if TYPE_CHECKING:
    from .ica import ICA

Sent = dict[str, Any]

_LARGEST_R_INTEGER = 2**31 - 1


def estimator(options: Sent) -> "ICA":
    """The unfitted estimator for R's `fit$options`, or for some of them: the rest are defaults."""
    from .ica import ICA

    return ICA(**asdict(Options.checked(ICA(**(options or {})).get_params())))


@computation
def fit(x: Sent, options: Sent) -> Sent:
    from .fitting import fit_model

    checked = Options.checked(options)
    matrix = read_training_rows(table(x), "x")
    model = fit_model(matrix, checked)
    return for_r(model) | {"sources": model.sources(matrix)}


def transform(model: Sent, newdata: Sent) -> Floats:
    return _from_r(model).transform(table(newdata), "newdata", "the model")


def inverse_transform(model: Sent, sources: Sent, exclude: list[Any] | None) -> Floats:
    return _from_r(model).inverse_transform(table(sources), exclude, "sources", "the model")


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
    arrays = {name: getattr(model, name) for name in ARRAYS}
    return {
        **{name: array if array.ndim == 2 else array.tolist() for name, array in arrays.items()},
        "names": model.names,
        "columns": None if model.columns is None else list(model.columns),
        "n_samples": _r_number(model.n_samples),
        "options": {name: _r_number(value) for name, value in asdict(model.options).items()},
    }


def _r_number(value: Any) -> Any:
    return float(value) if isinstance(value, int) and value > _LARGEST_R_INTEGER else value


def _from_r(sent: Sent) -> Model:
    # R has no scalars, so a vector of length 1 arrives as one.
    arrays = {name: np.atleast_1d(sent[name]) for name in ARRAYS if name in sent}
    try:
        return checked_model(sent | arrays)
    except InputError as error:
        raise InputError(f"The model has been altered and cannot be used: {error}") from None
