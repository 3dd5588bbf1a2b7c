"""Find out how a model or an outlier detector predicts, and train a copy of an unfitted one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._inputs.checks import check_same_rows
from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Mask
from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError, InputTypeError
from .._runtime.pickling import saved_part
from .columns import Column, refuse_missing
from .predictor import Predictor, label_array, rejections
from .tables import TypedTable

# Parameters that, given as a list, show an estimator to do its own encoding of categories.
_ENCODES_CATEGORIES = ("steps", "categorical_features", "cat_features")


def read_model(model: Any, table: TypedTable, y: Any, seed: int) -> tuple[Any, Predictor]:
    """The model that is mapped, which is a trained copy of an unfitted one, and its predictor."""
    _check_can_predict(model, "model", ("predict_proba", "predict"))
    prepare: Callable[[Floats], Any] = table.build
    if _is_unfitted(model):
        if y is None:
            raise InputError(
                f"This {type(model).__name__} is not fitted. Fit it first, or pass y to have a "
                "copy trained."
            )
        if isinstance(y, pd.Series | pd.DataFrame):
            rows = Matrix(table.columns[0].values[:, None], "X", row_labels=table.row_labels)
            check_same_rows([rows, Matrix(np.empty((len(y), 0)), "y", row_labels=y.index)])
        model, prepare = _trained_copy(model, table, y, seed)
    classes = getattr(model, "classes_", None)
    if classes is not None and not all(np.ndim(label) == 0 for label in classes):
        raise InputError(
            "This classifier predicts several targets. Pass a function that returns the class "
            "probabilities of one."
        )
    labels = None if classes is None else label_array(classes)
    if hasattr(model, "predict_proba"):
        return model, Predictor(table.columns, prepare, model.predict_proba, True, labels)
    if labels is not None and hasattr(model, "predict"):
        return model, Predictor(table.columns, prepare, partial(_votes, model), True, labels)
    if _is_clusterer(model):
        raise InputError(
            f"This {type(model).__name__} predicts cluster numbers, whose mean has no meaning. "
            "Pass a function that returns a column of 0 or 1 for each cluster."
        )
    if hasattr(model, "predict"):
        # A network from another library has no classes_, yet may return probabilities.
        is_classifier = False if hasattr(model, "get_params") else None
        return model, Predictor(table.columns, prepare, model.predict, is_classifier)
    return model, Predictor(table.columns, prepare, model)


def read_detector(detector: Any, table: TypedTable, seed: int) -> Callable[[Floats], Mask]:
    _check_can_predict(detector, "outlier_detector", ("predict",))
    prepare: Callable[[Floats], Any] = table.build
    if _is_unfitted(detector):
        detector, prepare = _trained_copy(detector, table, None, seed)
    return partial(rejections, prepare, getattr(detector, "predict", detector))


def _check_can_predict(model: Any, argument: str, methods: tuple[str, ...]) -> None:
    if isinstance(model, type):
        raise InputTypeError(f"{argument} is a class. Pass an instance: {model.__name__}().")
    if not (callable(model) or any(hasattr(model, method) for method in methods)):
        raise InputTypeError(
            f"{argument} must be a function or have a predict method, and this "
            f"{type(model).__name__} is neither."
        )


@saved_part
def _votes(model: Any, data: Any) -> Mask:
    predicted = np.asarray(model.predict(data)).reshape(-1, 1)
    votes = predicted == label_array(model.classes_)
    if not votes.any(axis=1).all():
        raise InputError("The classifier predicted a label that is not in its classes_.")
    return votes


def what_it_shows(predictor: Predictor) -> str:
    if getattr(predictor.predict, "func", None) is _votes:
        return "votes"
    return "probabilities" if predictor.is_classifier else "values"


def _is_clusterer(model: Any) -> bool:
    from sklearn.base import BaseEstimator, is_clusterer

    return isinstance(model, BaseEstimator) and is_clusterer(model)


def _is_unfitted(model: Any) -> bool:
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if not (isinstance(model, BaseEstimator) and hasattr(model, "fit")):
        return False
    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False


def _trained_copy(
    estimator: Any, table: TypedTable, y: Any, seed: int
) -> tuple[Any, Callable[[Floats], Any]]:
    from sklearn.base import clone

    copy = clone(estimator)
    parameters = copy.get_params()
    # Unseeded, it would draw from NumPy's global generator.
    unseeded = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
    copy.set_params(**dict.fromkeys(unseeded, seed))
    categories = [column.name for column in table.columns if column.kind == "categories"]
    encodes = any(
        name.endswith(_ENCODES_CATEGORIES) and pd.api.types.is_list_like(value)
        for name, value in parameters.items()
    )
    prepare: Callable[[Floats], Any] = partial(_scaled_and_encoded, table.columns)
    if table.is_frame and (encodes or not categories):
        prepare = partial(table.build, scaled=True)
    try:
        copy.fit(prepare(table.rows()), y)
    except ValueError as error:
        holed = [column for column in table.columns if column.has_missing]
        if holed and "NaN" in str(error) and not str(error).startswith("Input y"):
            raise refuse_missing("X", holed[0]) from error
        if table.is_frame and encodes and categories:
            error.add_note(
                "A pipeline, or an estimator that lists its categorical features, must encode the "
                f"categories in {listing(map(literal, categories))} itself."
            )
        raise
    return copy, prepare


@saved_part
def _scaled_and_encoded(columns: list[Column], batch: Floats) -> Floats:
    def encoded(column: Column, values: Floats) -> np.ndarray:
        if column.kind != "categories":
            return column.scaled(values)
        return values if column.n_bins <= 2 else values[:, None] == np.arange(column.n_bins)

    return np.column_stack(list(map(encoded, columns, batch))).astype(np.float64, copy=False)
