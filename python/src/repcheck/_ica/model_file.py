"""The saved-model format, which docs/reference/model-format.md describes."""

import json
import os
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from .._runtime.dialect import literal, position
from .._runtime.errors import InputError, InputTypeError
from .._runtime.options import whole_number
from .model import CONVERGED, EXHAUSTED, Model, Options

FORMAT, VERSION = "repcheck-ica", 2

# The type of each array's values, and its axes: p columns, k components, and lengths of its own.
_PARAMETERS = {
    "mean": (float, "p"),
    "scale": (float, "p"),
    "components": (float, "kp"),
    "mixing": (float, "pk"),
}
_DIAGNOSTICS = {
    "whitening_eigenvalues": (float, "k"),
    "convergence": (str, "k"),
    "iterations": (int, "k"),
    "final_delta": (float, "k"),
    "kurtosis": (float, "k"),
    "identifiable": (bool, "k"),
    "eigenvalues": (float, "e"),
    "outliers": (int, "o"),
}
# What version 1 did not record.
_OPTIONS_OF_VERSION_1 = {"drop_outliers": True, "channel_axis": None}
_DIAGNOSTICS_OF_VERSION_1: dict[str, Any] = {"eigenvalues": None, "outliers": []}
ARRAYS: dict[str, tuple[type, str]] = _PARAMETERS | _DIAGNOSTICS
_KINDS = {
    float: ("iuf", "finite numbers"),
    int: ("iuf", "whole numbers"),
    str: ("U", "texts"),
    bool: ("b", "flags"),
}


def write_model(model: Model, path: Any) -> None:
    """A reader sees the old file or the whole new one, even after a crash."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        "options": asdict(model.options),
        "columns": model.columns,
        "n_samples": model.n_samples,
        **{name: getattr(model, name).tolist() for name in _PARAMETERS},
        "diagnostics": {name: np.asarray(getattr(model, name)).tolist() for name in _DIAGNOSTICS},
    }
    text = json.dumps(document, indent=1, allow_nan=False) + "\n"
    target = _as_path(path).resolve()
    draft = target.parent / f".repcheck-{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def read_model(path: Any) -> Model:
    content, name = _as_path(path).read_bytes(), literal(os.fspath(path))
    foreign = f"{name} is not a model saved by repcheck"
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() in content:
            raise InputError(
                f"{name} is truncated or damaged: {error}. Copy or save the model again."
            ) from None
        raise InputError(f"{foreign}, or is truncated: it is not valid JSON.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'{foreign}: it lacks "format": "{FORMAT}".')
    try:
        version = whole_number("version", _entry(document, "version"))
        if version <= VERSION:
            diagnostics = _entry(document, "diagnostics")
            keys = [
                key for key in _DIAGNOSTICS if version > 1 or key not in _DIAGNOSTICS_OF_VERSION_1
            ]
            entries = document | {key: _entry(diagnostics, key) for key in keys}
            return checked_model(entries if version > 1 else from_version_1(entries))
    except (InputError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error} Copy or save the model again.") from None
    raise InputError(
        f"{name} is in version {version} of the model format, newer than the version {VERSION} "
        "that this repcheck reads. Upgrade repcheck."
    )


def from_version_1(entries: Mapping[str, Any]) -> dict[str, Any]:
    options = _entry(entries, "options")
    newer = (
        {"options": {**options, **_OPTIONS_OF_VERSION_1}} if isinstance(options, Mapping) else {}
    )
    return {**entries, **_DIAGNOSTICS_OF_VERSION_1, **newer}


def checked_model(entries: Mapping[str, Any]) -> Model:
    """From plain data that came from outside: a file, or R."""
    given = _entry(entries, "options")
    values = {field.name: _entry(given, field.name) for field in fields(Options)}
    if (axis := values["channel_axis"]) is not None:  # it is stored as Python counts
        axis = whole_number("channel_axis", axis, minimum=-3)
        values["channel_axis"] = position(axis % 3) if position(0) else axis
    options = Options.checked(values)
    sizes: dict[str, int] = {}
    arrays = {name: _array(name, _entry(entries, name), sizes) for name in ARRAYS}
    columns = _entry(entries, "columns")
    if columns is not None:
        names_each = isinstance(columns, list) and len(columns) == sizes["p"]
        if not (names_each and all(isinstance(column, str) for column in columns)):
            raise InputError(f'"columns" must hold {sizes["p"]} names.')
        columns = tuple(columns)
    if (arrays["scale"] <= 0).any():
        raise InputError('"scale" must be above 0.')
    if not set(arrays["convergence"]) <= {CONVERGED, EXHAUSTED}:
        raise InputError(f'"convergence" must hold "{CONVERGED}" or "{EXHAUSTED}".')
    n_samples = whole_number("n_samples", _entry(entries, "n_samples"))
    return Model(options, columns, n_samples, **arrays)


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"path must be the name of one file, not {literal(path)}.")
    return Path(path).expanduser()


def _entry(entries: Any, key: str) -> Any:
    if not isinstance(entries, Mapping) or key not in entries:
        raise InputError(f'"{key}" is missing.')
    return entries[key]


def _array(name: str, value: Any, sizes: dict[str, int]) -> Any:
    """The first array to have an axis sets its size in `sizes`."""
    if name == "eigenvalues" and value is None:
        return None
    kind, axes = ARRAYS[name]
    codes, words = _KINDS[kind]
    try:
        values = np.asarray(value)
    except ValueError:
        raise InputError(f'The rows of "{name}" differ in length.') from None
    usable = (
        values.dtype.kind in codes and values.ndim == len(axes) and (values.size > 0 or axes == "o")
    )
    usable = usable and (values.dtype.kind != "f" or bool(np.isfinite(values).all()))
    if not usable or (
        kind is int and ((values % 1).any() or np.abs(values).max(initial=0) >= 2**31)
    ):
        raise InputError(f'"{name}" must be a {"matrix" if axes[1:] else "list"} of {words}.')
    shape = tuple(map(sizes.setdefault, axes, values.shape))
    if values.shape != shape:
        found, wanted = (" x ".join(map(str, lengths)) for lengths in (values.shape, shape))
        raise InputError(f'"{name}" holds {found} values, where the rest calls for {wanted}.')
    return np.array(values, kind, order="C")
