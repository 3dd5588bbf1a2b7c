"""Rebuild what R sends as plain lists."""

from typing import Any

import numpy as np

from .._runtime.dialect import literal, position
from .._runtime.errors import InputTypeError
from .checks import read_labelled
from .containers import Table
from .matrix import MatrixSet


def table(sent: dict[str, Any]) -> Table:
    """From R's `send_matrix()`."""
    rows = sent["row_labels"]
    return Table(
        sent["values"],
        sent["columns"],
        None if rows is None else np.asarray(rows),
        sent["non_numeric"] or None,
    )


def matrices(sent: dict[str, Any], argument: str = "mats", min_rows: int = 2) -> MatrixSet:
    """From R's `send_matrices()`. R's names may repeat, or be empty for some items."""
    if sent["items"] is None:
        raise InputTypeError(
            f"{argument} must be a list of matrices, such as list(x, y), not one {sent['kind']}."
        )
    labels = [name or str(position(index)) for index, name in enumerate(sent["names"])]
    keys = [
        literal(name) if name else label for name, label in zip(sent["names"], labels, strict=True)
    ]
    return read_labelled([table(item) for item in sent["items"]], labels, keys, argument, min_rows)
