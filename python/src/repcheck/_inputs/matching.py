"""Cut tables to the rows that all of them have, in one order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from .._runtime.arrays import Indices, Mask
from .._runtime.dialect import listing, literal, spell
from .._runtime.errors import InputError, InputTypeError, warn
from .checks import named_items
from .containers import is_data_frame, unpack
from .dissimilarities import Dissimilarity, bare_square
from .row_labels import comparable, sample_labels


@dataclass(frozen=True)
class Rows:
    """A table's `keys`, which are None if it has no labels, or `counted` if they are automatic."""

    name: str
    complete: Mask
    keys: Any = None
    counted: bool = False


def match_rows(mats: Any, by: str | None = None) -> Any:
    """Keep the rows that every matrix has and that are complete, in the order of the first.

    A row is complete if no matrix has a missing or infinite value in it. A warning says how many
    rows went, and why.

    Parameters
    ----------
    mats : list or dict of matrices
        Data frames, Series or any other matrices. They may hold text, such as `groups`.
        Dissimilarities go by their labels, and lose rows and columns together.
    by : str, optional
        The column that identifies a row. It is dropped, and becomes the index of a pandas frame.
        Without it, rows are matched by their labels or, where there are none, by position.

    Returns
    -------
    list or dict
        The same kinds of matrices, with the same rows. A bare square becomes a `Dissimilarity`.

    Examples
    --------
    >>> import pandas as pd, repcheck
    >>> x = pd.DataFrame({"id": [7, 8, 9], "height": [1.6, 1.7, 1.8]})
    >>> y = pd.DataFrame({"id": [9, 7, 8], "weight": [80, 60, 70]})
    >>> repcheck.match_rows([x, y], by="id")[1]["weight"].to_dict()
    {7: 60, 8: 70, 9: 80}
    """
    items, _, names = named_items(mats, "mats")
    if not (by is None or isinstance(by, str)):
        raise InputTypeError(f"by must be the name of one column, not {literal(by)}.")
    split = map(_split, items, names, [by] * len(items))
    tables, rows = zip(*starmap(_declared, split), strict=True)
    cut = list(map(_take, tables, kept_rows(rows)))
    return dict(zip(mats, cut, strict=True)) if isinstance(mats, Mapping) else cut


def kept_rows(tables: Sequence[Rows]) -> list[Indices]:
    """For each table, where the rows that stay stand in it."""
    keys = _keys(tables)
    for table, own in zip(tables, keys, strict=True):
        if len(repeated := own[own.duplicated(keep=False) & own.notna()]):
            raise InputError(
                f"In {table.name}, more than one row has the key {literal(str(repeated[0]))}, so "
                "rows cannot be matched. Average or drop the repeats, or give each its own key."
            )
    places = np.array([_places(keys[0], own) for own in keys])
    shared = places[:, (places >= 0).all(axis=0)]
    whole = np.array([table.complete[rows] for table, rows in zip(tables, shared, strict=True)])
    alone = [(table.name, len(table.complete) - shared.shape[1]) for table in tables]
    told = {f"{count} of {name} that not all have": count > 0 for name, count in alone}
    holed = [table.name for table, rows in zip(tables, whole, strict=True) if not rows.all()]
    kept = whole.all(axis=0)
    told[f"{np.sum(~kept)} with a missing or infinite value in {listing(holed)}"] = bool(holed)
    reasons = "; ".join(reason for reason, holds in told.items() if holds)
    if not kept.any():
        raise InputError(f"No row is left, after dropping {reasons or 'none'}.")
    if reasons:
        warn(f"Kept {kept.sum()} row(s), and dropped {reasons}.")
    return list(shared[:, kept])


def no_such_column(name: str, by: str) -> InputError:
    return InputError(f"To be matched by {literal(by)}, {name} must have one column of that name.")


def _places(wanted: pd.Index, keys: pd.Index) -> Indices:
    """Where each wanted key stands among `keys`, or -1."""
    there = np.flatnonzero(keys.notna())
    return np.append(there, -1)[keys[there].get_indexer(wanted)]


def _keys(tables: Sequence[Rows]) -> list[pd.Index]:
    """As whole numbers or comparable text, with None where a key is missing."""
    if all(getattr(t.keys, "dtype", None) == np.int64 and not t.counted for t in tables):
        return [pd.Index(table.keys) for table in tables]
    keyed = [table for table in tables if table.keys is not None]
    labelled = [table for table in keyed if not table.counted]
    texts = dict(zip(map(id, keyed), comparable([table.keys for table in keyed]), strict=True))
    spelled = {label for table in labelled for label in texts[id(table)]}

    def is_keyed(table: Rows) -> bool:
        """Automatic numbers are labels beside frames that were cut from such a one."""
        has_all = table.counted and spelled and spelled <= set(texts[id(table)])
        return table.keys is not None and bool(not table.counted or has_all)

    if all(map(is_keyed, tables)):
        return [pd.Index(texts[id(t)], object).where(~_is_missing(t.keys), None) for t in tables]
    agree = all(np.array_equal(texts[id(t)], texts[id(labelled[0])]) for t in labelled)
    if not agree or len({len(table.complete) for table in tables}) > 1:
        by = spell(python='by="id"', r='by = "id"')
        bare = next(table for table in tables if not is_keyed(table))
        raise InputError(
            f"The tables differ in their rows, and {bare.name} has no row labels to match them by. "
            f"Give it some, or name a column, as in {by}."
        )
    return [pd.RangeIndex(len(table.complete)) for table in tables]


def _is_missing(keys: Any) -> Mask:
    index = keys if isinstance(keys, pd.Index) else pd.Index(keys)
    return index.to_frame().isna().any(axis=1).to_numpy()


def _split(data: Any, name: str, by: str | None) -> tuple[Any, Rows]:
    """The table without `by`, and its rows."""
    if isinstance(data, Dissimilarity):
        if by is not None and data.labels is None:
            raise InputError(f"To be matched by {literal(by)}, {name} must have those as labels.")
        return data, Rows(name, np.ones(len(data), bool), data.labels and np.array(data.labels))
    is_pandas = isinstance(data, pd.DataFrame | pd.Series)
    columns = list(data.columns) if is_data_frame(data) else []
    if by is not None and columns.count(by) != 1 and not (is_pandas and data.index.name == by):
        raise no_such_column(name, by)
    if is_pandas:
        data = data.set_index(by) if by in columns else data
        frame, index = pd.DataFrame(data), data.index
        is_plain = all(isinstance(d, np.dtype) and d.kind in "biuf" for d in set(frame.dtypes))
        if is_plain:
            holes = ~np.isfinite(frame.to_numpy(float))
        else:
            holes = (frame.isna() | frame.isin([np.inf, -np.inf])).to_numpy(bool)
        counted = index.name is None and index.equals(pd.RangeIndex(len(index)))
        return data, Rows(name, ~holes.any(axis=1), index, counted)
    if columns:
        table = nw.from_native(data, eager_only=True)
        keys = None if by is None else table[by].to_list()
        table, complete = table.drop([] if by is None else [by]), np.ones(len(table), bool)
        for column in table.iter_columns():
            is_there = column.is_finite() if column.dtype.is_float() else ~column.is_null()
            complete &= is_there.fill_null(False).to_numpy()
        return table.to_native(), Rows(name, complete, keys)
    return data, Rows(name, _complete_rows(data, name))


def _declared(table: Any, rows: Rows) -> tuple[Any, Rows]:
    """A bare square as a `Dissimilarity`, since its blanks are no holes and must not move."""
    shape: Any = getattr(table, "shape", ())
    may_be_square = len(shape) == 2 and shape[1] - shape[0] in (0, 1)
    if not may_be_square or (square := bare_square(table, rows.name)) is None:
        return table, rows
    if (rows.keys is None or rows.counted) and (labels := sample_labels(square)) is not None:
        rows = replace(rows, keys=labels, counted=False)
    pairs = Dissimilarity(square, None if rows.keys is None else comparable([rows.keys])[0])
    return pairs, replace(rows, complete=np.ones(len(pairs), bool))


def _complete_rows(data: Any, name: str) -> Mask:
    if np.ma.isMaskedArray(data):
        unmasked = ~np.ma.getmaskarray(data).reshape(len(data), -1).any(axis=1)
        return unmasked & _complete_rows(data.data, name)
    if isinstance(data, np.ndarray | list | tuple) and np.ndim(data) == 1:
        return _split(pd.Series(data), name, None)[1].complete
    matrix = unpack(data, name)
    blocks = matrix.row_blocks()
    return np.concatenate([np.isfinite(matrix.stored(rows)).all(axis=1) for rows in blocks])


def _take(table: Any, rows: Indices) -> Any:
    if isinstance(table, Dissimilarity):
        return table._take(rows)
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    if isinstance(table, pd.DataFrame | pd.Series):
        return table.iloc[rows]
    if is_data_frame(table):
        return nw.from_native(table, eager_only=True)[rows].to_native()
    return table.tocsr()[rows] if hasattr(table, "tocsr") else table[rows]
