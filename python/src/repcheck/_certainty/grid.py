"""What views and effects share: bins, their support, and the long table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.arrays import Floats, Mask
from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError
from .._runtime.memory import require_memory


def output_index(labels: list[Any], output: Any) -> int:
    if output not in labels:
        raise InputError(
            f"There is no output {literal(output)}. The outputs are "
            f"{listing(map(literal, labels))}."
        )
    return labels.index(output)


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """The bins of some features, and the data's support in them."""

    features: tuple[str, ...]
    kinds: tuple[str, ...]
    centers: tuple[np.ndarray, ...]
    outputs: np.ndarray
    support: Floats
    supported: Mask

    def fields(self) -> dict[str, np.ndarray]:
        """The arrays of `to_frame`, shaped (bins...) or (bins..., outputs)."""
        raise NotImplementedError

    def long_form(self) -> tuple[list[str], list[np.ndarray], dict[str, np.ndarray]]:
        """The features' headings; each row's index into their centers and the outputs; fields."""
        shape, fields = (*self.support.shape, len(self.outputs)), self.fields()
        require_memory(
            16 * self.support.size * len(self.outputs) * (len(shape) + len(fields)),
            "A table of this view",
            "View fewer features at once, or fit with a lower resolution.",
        )
        headings: list[str] = []
        for name in self.features:
            while name in (*headings, "output", *fields):
                name += "_"
            headings.append(name)
        flat = {
            name: values.ravel() if values.shape == shape else values.repeat(shape[-1])
            for name, values in fields.items()
        }
        return headings, [index.ravel() for index in np.indices(shape, np.int32)], flat

    def to_frame(self) -> pd.DataFrame:
        """A pandas table with one row for each bin and output.

        A feature named like another column, such as "mean", gets an underscore after its name.
        """
        headings, indices, fields = self.long_form()
        labels = zip([*headings, "output"], [*self.centers, self.outputs], indices, strict=True)
        return pd.DataFrame({name: values[index] for name, values, index in labels} | fields)

    def output_index(self, output: Any) -> int:
        return output_index(self.outputs.tolist(), output)

    def __repr__(self) -> str:
        table = self.to_frame() if self.support.size <= 10**6 else "(call to_frame() for a table)"
        return (
            f"{type(self).__name__} of {listing(map(literal, self.features))}: "
            f"{self.supported.sum():,} of {self.support.size:,} bins supported\n{table}"
        )
