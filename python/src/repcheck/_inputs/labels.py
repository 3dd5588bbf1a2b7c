"""Users' labels of any kind, such as groups or conditions, as codes."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from .._runtime.arrays import Indices
from .._runtime.dialect import position
from .._runtime.errors import InputError
from .checks import check_same_rows
from .containers import Table
from .matrix import Matrix, MatrixSet


def label_codes(labels: Any, name: str, thing: str = "row") -> tuple[Indices, list[Any]]:
    """Codes from 0 in the order of first appearance, and the distinct labels, of any kind."""
    import pandas as pd

    values = np.asarray(labels.to_list() if hasattr(labels, "to_list") else labels, dtype=object)
    if values.ndim == 2 and values.shape[1]:  # several labels together, as from a data frame
        columns = [label_codes(column, name, thing)[0] for column in values.T]
        joined = pd.MultiIndex.from_arrays(columns).factorize()[0]
        firsts = values[np.unique(joined, return_index=True)[1]]
        return joined, [", ".join(map(str, row)) for row in firsts]
    if values.ndim != 1 or not all(issubclass(kind, Hashable) for kind in set(map(type, values))):
        raise InputError(f"{name} must be a vector with one label for each {thing}.")
    codes, distinct = pd.factorize(values)
    if (codes < 0).any():
        raise InputError(
            f"In {name}, {thing} {position(int(codes.argmin()))} is missing. Give it a label, or "
            f"drop that {thing} from all of the data."
        )
    return codes, list(distinct)


def row_codes(labels: Any, name: str, mats: MatrixSet) -> Indices | None:
    return None if labels is None else coded_rows(labels, name, mats)[0]


def coded_rows(labels: Any, name: str, mats: Iterable[Matrix]) -> tuple[Indices, list[Any]]:
    """`label_codes`, checked to be those of these matrices' rows."""
    import pandas as pd

    row_labels = labels.index if isinstance(labels, pd.Series | pd.DataFrame) else None
    if isinstance(labels, Table):
        labels, row_labels = labels.values, labels.row_labels
    codes, distinct = label_codes(labels, name)
    check_same_rows([*mats, Matrix(codes[:, None], name, row_labels=row_labels)])
    return codes, distinct
