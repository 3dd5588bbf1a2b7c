"""What a captured layer knows beyond its values: their precision, and each token's place.

NumPy has no bfloat16, so precision is a note on the dtype. So is the number of samples, on that of
the places. In a .npy file, notes are further arrays after the first, the only one `np.load` reads.
As files and many functions drop such notes, the values of a 16-bit layer also carry a stamp in
their last four bits, which mean nothing at that precision.
"""

from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from .._runtime.arrays import Indices
from .._runtime.errors import InputError, InputTypeError

_EPS, _COUNT = "repcheck_eps", "repcheck_samples"
_HEAD = [(_EPS, float), (_COUNT, int), ("order", int, 2)]
_STAMPS, _STAMP_BITS = {2.0**-7: 5, 2.0**-10: 3}, 0b1111
# That so many different values all have a stamp by accident has odds of 2^-64.
_TELLING_VALUES, _SAMPLED_VALUES = 16, 512


class TokenRows(np.ndarray):
    """An array with a row for each token or pixel, from `capture` with ``pool="positions"``.

    `similarity` takes the rows of each sample for a cluster. The attributes last through
    indexing, arithmetic, `copy`, `astype` and pickling. ``numpy.asarray``, ``numpy.concatenate``
    and ``numpy.save`` drop them.

    Attributes
    ----------
    samples : ndarray of int
        Each row's sample, counted from 0 over all batches.
    positions : ndarray of int
        Each row's position in its sample, from 0. Tokens left out by `skip_first` count.
    """

    __module__ = "repcheck"
    samples: Indices | None = None
    positions: Indices | None = None

    def __new__(cls, values: np.ndarray, samples: Any, positions: Any) -> "TokenRows":
        rows: TokenRows = values.view(_MappedRows if isinstance(values, np.memmap) else TokenRows)
        rows.samples, rows.positions = samples, positions
        return rows

    def __getitem__(self, key: Any) -> Any:
        taken = super().__getitem__(key)
        if self.samples is None or self.positions is None or not isinstance(taken, TokenRows):
            return taken
        parts = key if isinstance(key, tuple) else (key,)
        rows = parts[0] if parts else ...
        if taken.ndim == 2 and (rows is ... or isinstance(rows, slice) or np.ndim(rows) == 1):
            taken.samples, taken.positions = self.samples[rows], self.positions[rows]
        return taken

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        return self._same_rows(super().copy(*args, **kwargs))

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy()

    def astype(self, *args: Any, **kwargs: Any) -> Any:
        return self._same_rows(super().astype(*args, **kwargs))

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """A reduction has no context, and a matrix product keeps the rows of its left side."""
        keeps_rows = context and (context[0].signature is None or context[1][0] is self)
        plain = result[()] if return_scalar else np.asarray(result)
        return self._same_rows(plain) if keeps_rows else plain

    def _same_rows(self, values: np.ndarray) -> np.ndarray:
        is_alike = self.samples is not None and values.ndim == 2 and len(values) == len(self)
        return TokenRows(np.asarray(values), self.samples, self.positions) if is_alike else values

    def __reduce__(self) -> Any:
        return TokenRows, (np.asarray(self), self.samples, self.positions)


class _MappedRows(TokenRows, np.memmap):  # type: ignore[misc]
    __array_priority__ = 0.0  # a memory map's own would let any plain operand drop the samples


def with_notes(values: np.ndarray, eps: float, places: Indices | None) -> np.ndarray:
    """A view. `places` has two lines: the rows' samples and their positions."""
    if _is_coarser(eps, values):
        values = values.view(np.dtype(values.dtype, metadata={_EPS: eps}))
    return values if places is None else TokenRows(values, *places)


def stamped(values: Any, eps: float) -> Any:
    """A tensor with the stamp of that precision, if it has one. No value moves by over 2e-6."""
    import torch

    if eps not in _STAMPS or values.dtype != torch.float32:
        return values
    changed = _with_stamp(values.view(torch.int32), _STAMPS[eps]).view(torch.float32)
    return changed.where(values.isfinite() & (values != 0), values)


def _with_stamp(bits: Any, stamp: int) -> Any:
    """It varies with the other digits, since whole numbers with one offset all end alike."""
    digits = bits >> 4 & 0x7FFFF
    return bits & ~_STAMP_BITS | (digits % 251 + stamp) & _STAMP_BITS


def _stamped_eps(data: np.ndarray) -> float:
    if data.dtype not in (np.float32, np.float64) or data.ndim != 2 or not data.size:
        return 0
    plain = np.asarray(data)
    if (first := plain[0, 0]) and not _stamp_of(np.array([first])):  # most data leaves here
        return 0
    sample = np.unique(plain.flat[:: plain.size // _SAMPLED_VALUES | 1])
    return _stamp_of(sample[sample != 0]) if len(sample) > _TELLING_VALUES else 0


@np.errstate(over="ignore", invalid="ignore")
def _stamp_of(values: np.ndarray) -> float:
    single = values.astype(np.float32)
    bits = single.view(np.int32)
    found = (eps for eps, stamp in _STAMPS.items() if (bits == _with_stamp(bits, stamp)).all())
    return next(found, 0) if (single == values).all() else 0


def counted(places: Indices, n_samples: int) -> Indices:
    """A view that knows how many samples there were, since the last may have no rows."""
    return places.view(np.dtype(places.dtype, metadata={_COUNT: n_samples}))


def sample_count(places: Indices) -> int:
    """As given to `counted`, or 0."""
    notes: Any = places.dtype.metadata or {}
    return int(notes.get(_COUNT, 0))


class Notes(NamedTuple):
    """`key` is the model's name, if any, and the layer's. `order` has the number of each."""

    eps: float
    places: Indices | None
    key: tuple[str, ...]
    order: tuple[int, int]


def write_notes(file: BinaryIO, notes: Notes) -> None:
    """At the end of the file that holds the values."""
    count = 0 if notes.places is None else sample_count(notes.places)
    np.save(file, np.array((notes.eps, count, notes.order), _HEAD))
    np.save(file, np.array(notes.key))
    if notes.places is not None:
        np.save(file, notes.places.view(notes.places.dtype.str))


def load_layers(folder: str | Path) -> dict[str, np.ndarray]:
    """Open the layers that `capture` or `compare_models` wrote to a folder. It needs no PyTorch.

    Parameters
    ----------
    folder : str or Path
        As given to them, or one model's folder inside it. Other files are passed over.

    Returns
    -------
    dict of ndarray
        What `capture` returned: memory maps, with their names, order and precision, and as
        `TokenRows` if rows are positions. ``numpy.load`` drops the rows' samples.
    """
    if not isinstance(folder, str | PathLike):
        raise InputTypeError(f"folder must be a path, not a {type(folder).__name__}.")
    root, found = Path(folder).expanduser(), []
    for path in (*root.glob("*.npy"), *root.glob("*/*.npy")):
        if path.is_file() and (opened := _opened(path)):
            values, notes = opened
            model = () if path.parent == root else notes.key[:-1] or (path.parent.name,)
            order = notes.order[0], model, notes.order[1], notes.key[-1]
            label = "/".join([*model, notes.key[-1]])
            found.append((order, label, with_notes(values, notes.eps, notes.places)))
    if not found:
        raise InputError(
            f"{root} holds no captured layers. Give the folder that capture or compare_models "
            "wrote to. Other .npy files, those of repcheck 0.1.0 too, open with numpy.load."
        )
    return {label: layer for _, label, layer in sorted(found, key=lambda entry: entry[0])}


def advice_for_tokens(fewer: Indices | None, more: Indices | None) -> str | None:
    """From the samples of two matrices' rows, if each sample has one row more in the second."""
    if fewer is None or more is None or not np.array_equal(fewer, more[1:][np.diff(more) == 0]):
        return None
    return (
        "One has a token fewer in each sample, as capture leaves out the first of a causal model. "
        "Take x[x.positions > 0] of the other, or capture both with skip_first=1."
    )


def read_notes(data: Any) -> tuple[float, Indices | None]:
    """The precision, or 0, and the rows' samples, if `data` is a captured layer."""
    if not isinstance(data, np.ndarray):
        return 0, None
    path = data.filename if type(data) is np.memmap and not data.dtype.metadata else None
    with suppress(OSError):  # it has been removed since
        if path and (opened := _opened(path)):
            whole, (eps, places, *_) = opened
            has_all_rows = len(data) == len(whole) and data.strides == whole.strides
            return eps, places[0] if places is not None and has_all_rows else None
    samples = data.samples if isinstance(data, TokenRows) else None
    return (data.dtype.metadata or {}).get(_EPS) or _stamped_eps(data), samples


def _opened(path: str | Path) -> tuple[np.memmap, Notes] | None:
    """None for any other file."""
    with suppress(ValueError, EOFError, IndexError), open(path, "rb") as file:
        whole = np.lib.format.open_memmap(path, "r")
        file.seek(whole.offset + whole.nbytes)
        head = np.load(file)
        eps, key = float(head[_EPS]), tuple(np.load(file).tolist())
        places = counted(np.load(file), int(head[_COUNT])) if file.peek(1) else None
        return whole, Notes(eps, places, key, tuple(head["order"].tolist()))
    return None


def _is_coarser(eps: float, values: np.ndarray) -> bool:
    return bool(eps > np.finfo(values.dtype).eps)
