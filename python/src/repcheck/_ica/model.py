"""The options of a fit, checked, and the model that it gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.column_names import column_order
from .._inputs.estimators import read_given_columns, read_matching
from .._inputs.lookup import place_of
from .._inputs.matrix import Matrix
from .._moments.projecting import projected
from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.errors import InputError
from .._runtime.memory import require_memory
from .._runtime.options import choice, flag, positive_number, seed, whole_number
from .._runtime.pickling import saved_part
from .._runtime.threads import computation
from .layout import Layout, as_rows, checked_axis

PRECISIONS = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}
CONVERGED, EXHAUSTED = "tolerance", "maximum_iterations_exhausted"
AUTO, _AUTO_COUNT = "auto", 2
_SHOWN_BY_DEFAULT = 12


@saved_part
@dataclass(frozen=True)
class Options:
    n_components: int | str | None
    feature_scaling: bool
    maximum_iterations: int
    tolerance: float
    algorithm: str
    contrast: str
    random_state: int | None
    precision: str | None
    drop_outliers: bool
    channel_axis: int | None

    @property
    def wanted(self) -> int | None:
        return _AUTO_COUNT if isinstance(self.n_components, str) else self.n_components

    @property
    def used_contrast(self) -> str:
        return "logcosh" if self.algorithm == "infomax" else self.contrast

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Options":
        count, precision = given["n_components"], given["precision"]
        if isinstance(count, str):
            count = choice("n_components", count, [AUTO])
        elif count is not None:
            count = whole_number("n_components", count)
        return cls(
            count,
            flag("feature_scaling", given["feature_scaling"]),
            whole_number("maximum_iterations", given["maximum_iterations"]),
            positive_number("tolerance", given["tolerance"]),
            choice("algorithm", given["algorithm"], ["deflation", "symmetric", "infomax"]),
            choice("contrast", given["contrast"], ["cube", "logcosh", "exp"]),
            seed(given["random_state"]),
            None if precision is None else choice("precision", precision, PRECISIONS),
            flag("drop_outliers", given["drop_outliers"]),
            checked_axis(given["channel_axis"]),
        )


@dataclass(frozen=True, eq=False)
class Model:
    """The attributes of `ICA`, which documents them."""

    options: Options
    columns: tuple[str, ...] | None
    n_samples: int
    mean: Floats
    scale: Floats
    components: Floats
    mixing: Floats
    whitening_eigenvalues: Floats
    convergence: NDArray[np.str_]
    iterations: Indices
    final_delta: Floats
    kurtosis: Floats
    identifiable: Mask
    eigenvalues: Floats | None
    outliers: Indices

    @property
    def names(self) -> list[str]:
        return [f"component_{number}" for number in range(1, len(self.components) + 1)]

    @property
    def explained_variance(self) -> Floats:
        return np.square(self.mixing).sum(axis=0)

    @property
    def explained_variance_ratio(self) -> Floats:
        return self.explained_variance / (
            np.nan if self.eigenvalues is None else self.eigenvalues.sum()
        )

    def scree(self) -> Floats:
        """Of a model from version 1 of the file, only those that whitening kept are known."""
        return self.whitening_eigenvalues if self.eigenvalues is None else self.eigenvalues

    def _as_rows(self, data: Any, channel_axis: Any, name: str) -> tuple[Any, Layout]:
        axis = self.options.channel_axis if channel_axis is None else checked_axis(channel_axis)
        return as_rows(data, axis, name)

    @computation
    def transform(self, data: Any, channel_axis: Any, name: str, owner: str) -> Floats:
        rows, layout = self._as_rows(data, channel_axis, name)
        return layout.shaped(
            self.sources(read_matching(rows, self.columns, len(self.mean), name, owner))
        )

    def sources_in_time(self, data: Any, channel_axis: Any, name: str, owner: str) -> Floats:
        """As rows, epoch after epoch."""
        rows, layout = self._as_rows(data, channel_axis, name)
        matrix = read_matching(rows, self.columns, len(self.mean), name, owner)
        return self.sources(matrix)[layout.in_time(matrix, np.empty(0, np.intp))]

    def sources(self, matrix: Matrix) -> Floats:
        """Of rows whose columns are in the order of the training data."""
        return projected(matrix, self.mean, (self.components / self.scale).T)

    @computation
    def inverse_transform(
        self, data: Any, exclude: Any, channel_axis: Any, name: str, owner: str
    ) -> Floats:
        weights = self.mixing.T * self.scale
        weights[self._excluded(exclude)] = 0
        rows, layout = self._as_rows(data, channel_axis, name)
        matrix = read_matching(rows, self.names, len(weights), name, owner)
        return layout.shaped(projected(matrix, np.zeros(len(weights)), weights, self.mean))

    @computation
    def clean(self, data: Any, exclude: Any, channel_axis: Any, name: str, owner: str) -> Floats:
        """With the columns in their own order."""
        excluded, (rows, layout) = self._excluded(exclude), self._as_rows(data, channel_axis, name)
        matrix = read_given_columns(rows, self.columns, len(self.mean), name, owner)
        order = column_order(matrix.columns, self.columns, name, owner)
        own = slice(None) if order is None else np.argsort(order)
        weights = (self.components / self.scale)[excluded].T[own]
        sources = projected(matrix, self.mean[own], weights)
        patterns = (self.mixing.T * self.scale)[excluded][:, own]
        require_memory(8 * matrix.n_rows * matrix.width, "Holding the result", "Pass fewer rows.")
        cleaned = np.empty((matrix.n_rows, matrix.width))
        for block in matrix.row_blocks(min_rows=16):
            np.subtract(matrix.stored(block), sources[block] @ patterns, out=cleaned[block])
        return layout.shaped(cleaned)

    def _excluded(self, exclude: Any) -> list[int]:
        return [] if exclude is None else sorted(set(self._positions(exclude)))

    def shown(self, components: Any) -> list[int]:
        """The positions of the components to plot."""
        if components is None:
            return list(range(min(len(self.components), _SHOWN_BY_DEFAULT)))
        if not (places := self._positions(components)):
            raise InputError("components is empty. Choose at least one to plot.")
        return list(dict.fromkeys(places))

    def _positions(self, chosen: Any) -> list[int]:
        """From names, positions as the caller counts, or one flag for each component."""
        if isinstance(chosen, str) or not isinstance(chosen, Iterable):
            chosen = [chosen]
        items, names = list(chosen), self.names
        if items and all(isinstance(x, bool | np.bool_) for x in items):
            if len(items) != len(names):
                raise InputError(
                    f"There are {len(items)} flag(s) for {len(names)} component(s). Pass one flag "
                    "for each, or names or positions."
                )
            return np.flatnonzero(items).tolist()
        return [place_of(item, names, "component") for item in items]
