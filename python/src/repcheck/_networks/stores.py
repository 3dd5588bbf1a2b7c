"""Keep the rows of several layers as they arrive, in memory, on a GPU or in .npy files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from .._runtime.devices import has_room
from .._runtime.errors import InputError
from .._runtime.memory import require_memory
from .._runtime.threads import parallel_map

Matrices = dict[str, np.ndarray]
# Times the rows held: for the next ones, the other model's, the forward passes and the scores.
_ROOM_FOR_HELD = 8


class MemoryStore:
    """Room for `expected_batches` like the first is taken at once, which saves copying."""

    def __init__(self, expected_batches: int | None) -> None:
        self._expected_batches = expected_batches or 1
        self._arrays: Matrices = {}
        self._counts: dict[str, int] = {}

    def add(self, tensors: dict[str, Any]) -> None:
        batch = _on_host(tensors)
        capacities = {
            name: max(len(rows) * self._expected_batches, 2 * self._counts.get(name, 0) + len(rows))
            for name, rows in batch.items()
            if name not in self._arrays or self._counts[name] + len(rows) > len(self._arrays[name])
        }
        require_memory(
            sum(n * batch[name].shape[1] * batch[name].itemsize for name, n in capacities.items()),
            "Holding the layers' outputs",
            'Pass folder= to keep them on disk, choose fewer layers, or use pool="mean".',
        )

        def append(name: str) -> None:
            rows, count = batch[name], self._counts.get(name, 0)
            if name in capacities:
                larger = np.empty((capacities[name], rows.shape[1]), rows.dtype)
                larger[:count] = self._arrays.get(name, larger)[:count]
                self._arrays[name] = larger
            self._arrays[name][count : count + len(rows)] = rows

        # Most of a large copy's time goes to mapping fresh memory, which threads can share.
        parallel_map(append, batch, "Storing", sum(rows.size for rows in batch.values()) / 16)
        for name, rows in batch.items():
            self._counts[name] = self._counts.get(name, 0) + len(rows)

    def matrices(self) -> Matrices:
        return {name: self._arrays[name][:count] for name, count in self._counts.items()}


class DeviceStore:
    """Rows stay on their GPU while it has much room left, and then all go to the host."""

    def __init__(self, expected_batches: int | None) -> None:
        self._host, self._is_full = MemoryStore(expected_batches), False
        self._batches: list[dict[str, Any]] = []
        self._bytes = self._checked_bytes = 0

    def add(self, tensors: dict[str, Any]) -> None:
        self._bytes += sum(tensor.nbytes for tensor in tensors.values())
        if self._bytes > 2 * self._checked_bytes and not self._is_full:
            self._checked_bytes, device = self._bytes, next(iter(tensors.values())).device
            self._is_full = not has_room(device, _ROOM_FOR_HELD * self._bytes)
        self._batches.append({name: tensor.clone() for name, tensor in tensors.items()})
        while self._is_full and self._batches:
            self._host.add(self._batches.pop(0))

    def matrices(self) -> dict[str, Any]:
        if self._is_full:
            return self._host.matrices()
        import torch

        batches = self._batches
        joined = {name: torch.cat([b.pop(name) for b in batches]) for name in list(batches[0])}
        self._batches = [dict(joined)]
        return joined


class FolderStore:
    """One .npy file for each layer. It never writes over a file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._headers: dict[str, dict[str, Any]] = {}

    def add(self, tensors: dict[str, Any]) -> None:
        for name, rows in _on_host(tensors).items():
            if name not in self._headers:
                self._create(name, rows[:0])
            header = self._headers[name]
            with self._path(name).open("ab") as file:
                file.write(np.ascontiguousarray(rows, header["descr"]).data)
            header["shape"] = (header["shape"][0] + len(rows), rows.shape[1])

    def matrices(self) -> Matrices:
        for name, header in self._headers.items():
            with self._path(name).open("r+b") as file:
                # NumPy leaves room in the header for the number of rows to grow.
                np.lib.format.write_array_header_1_0(file, header)
        return {name: np.load(self._path(name), mmap_mode="r") for name in self._headers}

    def discard(self) -> None:
        for name in self._headers:
            self._path(name).unlink()

    def _create(self, name: str, no_rows: np.ndarray) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            file = self._path(name).open("xb")
        except FileExistsError:
            raise InputError(
                f"{self._path(name)} exists already. Remove it, or choose another folder."
            ) from None
        with file:
            self._headers[name] = np.lib.format.header_data_from_array_1_0(no_rows)
            np.lib.format.write_array_header_1_0(file, self._headers[name])

    def _path(self, name: str) -> Path:
        return self._folder / f"{quote(name, safe='#')}.npy"


Store = MemoryStore | DeviceStore | FolderStore


@contextmanager
def open_store(
    folder: str | Path | None, expected_batches: int | None, on_device: bool = False
) -> Iterator[Store]:
    """After an error no file is left, so that part of the rows cannot pass for all of them."""
    if folder is None:
        yield (DeviceStore if on_device else MemoryStore)(expected_batches)
        return
    store = FolderStore(Path(folder).expanduser())
    try:
        yield store
    except BaseException:
        store.discard()
        raise


def _on_host(tensors: dict[str, Any]) -> Matrices:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
