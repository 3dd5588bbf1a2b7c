"""Rebuild what R sends as plain lists."""

from typing import Any

import numpy as np

from .._runtime.dialect import literal, position
from .._runtime.errors import InputTypeError
from .._runtime.memory import require_room_for_pairs
from .checks import BYTES_PER_PAIR, NamedItems, named_items
from .containers import Table
from .dissimilarities import Dissimilarity, bare_square, of_pairs
from .row_labels import sample_labels


def table(sent: dict[str, Any]) -> Table:
    """From R's `send_matrix()`."""
    rows = sent["row_labels"]
    return Table(
        sent["values"],
        sent["columns"],
        None if rows is None else np.asarray(rows),
        sent["non_numeric"] or None,
        sent.get("is_dist", False),
    )


def matrices(sent: dict[str, Any], argument: str = "mats") -> NamedItems:
    """From R's `send_matrices()`. An item with no name goes by its position."""
    if sent["items"] is None:
        raise InputTypeError(
            f"{argument} must be a list of matrices, such as list(x, y), not one {sent['kind']}."
        )
    return _named(list(map(table, sent["items"])), sent["names"])


def measure_options(sent: dict[str, Any] | None) -> dict[str, Any]:
    """From R's `send_options()`."""
    options = dict(sent or {})
    if options.get("partial") is not None:
        options["partial"] = matrices(options["partial"], "partial")
    return options


def _named(items: list[Any], names: list[str]) -> NamedItems:
    return NamedItems(items, [name or position(index) for index, name in enumerate(names)])


def pairs_for_r(found: Dissimilarity) -> dict[str, Any]:
    """For R's `new_dist()`."""
    return {"values": found.condensed.copy(), "size": len(found), "labels": [*(found.labels or ())]}


def bare_pairs(x: dict[str, Any], key: Any) -> dict[str, Any] | None:
    if (square := bare_square(table(x), f"matrix {literal(key)}")) is None:
        return None
    return pairs_for_r(of_pairs(square.condensed(), sample_labels(square)))


def check_count(count: int) -> None:
    """Before R spends seconds on converting that many matrices."""
    require_room_for_pairs(count, BYTES_PER_PAIR)


def kept_rows(tables: list[dict[str, Any]], names: list[str], by: str | None) -> list[np.ndarray]:
    """From R's `send_keys()`."""
    from . import matching

    _, _, called = named_items(_named(tables, names), "mats")
    rows = []
    for sent, name in zip(tables, called, strict=True):
        if by is not None and sent["keys"] is None:
            raise matching.no_such_column(name, by)
        keys = sent["keys"]
        keys = keys.astype(np.int64) if isinstance(keys, np.ndarray) else keys
        rows.append(matching.Rows(name, sent["complete"], keys, sent["counted"]))
    return [places + 1.0 for places in matching.kept_rows(rows)]
