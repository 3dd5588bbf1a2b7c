"""Rebuild what R sends as plain lists."""

from typing import Any

import numpy as np

from .._runtime.dialect import position
from .._runtime.errors import InputTypeError
from .checks import NamedItems
from .containers import Table


def table(sent: dict[str, Any]) -> Table:
    """From R's `send_matrix()`."""
    rows = sent["row_labels"]
    return Table(
        sent["values"],
        sent["columns"],
        None if rows is None else np.asarray(rows),
        sent["non_numeric"] or None,
    )


def matrices(sent: dict[str, Any], argument: str = "mats") -> NamedItems:
    """From R's `send_matrices()`. An item with no name goes by its position."""
    if sent["items"] is None:
        raise InputTypeError(
            f"{argument} must be a list of matrices, such as list(x, y), not one {sent['kind']}."
        )
    keys = [name or position(index) for index, name in enumerate(sent["names"])]
    return NamedItems(list(map(table, sent["items"])), keys)
