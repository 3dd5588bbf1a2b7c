"""A digest of everything that decides a fit, for cache keys.

`joblib.hash` knows a class or function by its name alone, so an edited one would hit the cache.
Here a user's own code counts with all that it refers to; installed code counts by its version.
"""

import copyreg
import dis
import hashlib
import importlib
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

_ATOMS = (type(None), bool, int, float, complex, str, type(...))
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_STANDARD_AND_OWN = (Path(inspect.__file__).resolve().parent, Path(__file__).resolve().parents[1])


def fingerprint(value: Any) -> str:
    return _Digests().of(value).hex()


class _Digests:
    def __init__(self) -> None:
        # Holds on to each object, so that no other takes its id.
        self._known: dict[int, tuple[Any, bytes]] = {}

    def of(self, value: Any) -> bytes:
        if type(value) in _ATOMS:
            return hashlib.sha256(repr(value).encode()).digest()
        if id(value) not in self._known:
            self._known[id(value)] = value, b"a reference to itself"
            digest = hashlib.sha256(type(value).__name__.encode())
            if type(value) in (bytes, bytearray, memoryview):
                digest.update(value)
            elif isinstance(value, set | frozenset):
                digest.update(b"".join(sorted(map(self.of, value))))
            else:
                for part in _parts(value):
                    digest.update(self.of(part))
            self._known[id(value)] = value, digest.digest()
        return self._known[id(value)][1]


def _parts(value: Any) -> Any:
    for kinds, parts_of in _EXACT_KINDS:
        if type(value) in kinds:
            return parts_of(value)
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, ModuleType):
        return _module_parts(value)
    if hasattr(type(value), "detach") and hasattr(type(value), "numpy"):
        # A tensor's pickle holds its address.
        return [str(value.dtype), value.detach().to_dense().double().numpy(force=True)]
    wraps = callable(value) and "__wrapped__" in getattr(value, "__dict__", ())
    if wraps and _is_installed_module(type(value).__module__):
        return [type(value), value.__wrapped__]
    return _pickled_parts(value)


def _pickled_parts(value: Any) -> list[Any]:
    registered = copyreg.dispatch_table.get(type(value))
    try:
        recipe = registered(value) if registered else value.__reduce_ex__(4)
    except Exception:  # a lock, an open file or the like
        return [type(value), getattr(value, "__dict__", None)]
    if isinstance(recipe, str):
        return [type(value), recipe]
    return [type(value), *(list(p) if isinstance(p, Iterator) else p for p in recipe)]


def _array_parts(array: np.ndarray) -> list[Any]:
    if array.dtype.hasobject:
        return [array.shape, array.ravel().tolist()]
    flat = array.ravel("F" if np.isfortran(array) else "C")
    content = hashlib.sha256(flat.view(np.uint8).data).hexdigest()
    return [array.dtype, array.shape, np.isfortran(array), content]


def _code_parts(code: CodeType) -> list[Any]:
    return [code.co_code, code.co_consts, code.co_names, code.co_varnames, code.co_exceptiontable]


def _function_parts(function: FunctionType) -> list[Any]:
    enclosed = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            enclosed.append(cell.cell_contents)
    code = function.__code__
    if _is_installed(code.co_filename):
        return [code.co_qualname, _release(function.__globals__.get("__name__", "")), enclosed]
    steps = _steps(code)
    referred = [function.__globals__.get(name) for name in _loads(steps, _GLOBAL_LOADS)[0]]
    referred += _imports(steps, function.__globals__.get("__package__"))
    names = sorted({step.argval for step in steps if step.opcode in dis.hasname})
    members = _members(referred + enclosed, names, set())
    return [code, function.__defaults__, function.__kwdefaults__, enclosed, referred, members]


def _class_parts(kind: type) -> list[Any]:
    if _is_installed_module(kind.__module__):
        return [kind.__qualname__, _release(kind.__module__)]
    methods = [inspect.unwrap(m) for m in vars(kind).values() if isinstance(m, FunctionType)]
    codes = [method.__code__ for method in methods if isinstance(method, FunctionType)]
    tallies = _loads([step for code in codes for step in _steps(code)], _ATTRIBUTE_LOADS)[1]
    members = [
        (name, member)
        for name, member in sorted(vars(kind).items())
        if name not in tallies and (callable(member) or not name.startswith("__"))
    ]
    return [kind.__qualname__, kind.__bases__, members]


def _module_parts(module: ModuleType) -> list[Any]:
    """A user's module counts through the members that are used, which `_members` finds."""
    name = module.__name__
    return [_release(name) if _is_installed_module(name) else name]


def _members(values: list[Any], names: list[str], seen: set[str]) -> list[Any]:
    """What code that uses these names can reach in the user's modules among `values`."""
    found = []
    for value in values:
        name = value.__name__ if isinstance(value, ModuleType) else None
        if name is not None and name not in seen and not _is_installed_module(name):
            seen.add(name)
            own = [vars(value)[member] for member in names if member in vars(value)]
            found += [*own, *_members(own, names, seen)]
    return found


def _steps(code: CodeType) -> list[dis.Instruction]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return steps + [step for nested in inner for step in _steps(nested)]


def _loads(steps: list[dis.Instruction], kinds: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The names that are read, and those that are only tallied in.

    A log or a counter has no part in a fit, yet would change the key with each one.
    """
    read: list[str] = []
    tallied: list[str] = []
    for place, step in enumerate(steps):
        if step.opname in kinds:
            (tallied if _is_tally(steps[place + 1 : place + 3]) else read).append(step.argval)
    return read, [name for name in tallied if name not in read]


def _is_tally(following: list[dis.Instruction]) -> bool:
    """Whether the value just loaded goes on as `.append(...)`, `+= 1` or `[key] += ...`."""
    first, second = following[0], following[-1]
    if first.opname in _ATTRIBUTE_LOADS:
        return first.argval == "append"
    updates = second.argrepr == "+=" or (second.opname, second.arg) == ("COPY", 2)
    return first.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and updates


def _imports(steps: list[dis.Instruction], package: str | None) -> list[ModuleType]:
    """The modules that a function imports when it runs."""
    modules = []
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            name = "." * steps[place - 2].argval + step.argval
            members = [f"{name}{'.' * bool(step.argval)}{m}" for m in steps[place - 1].argval or ()]
            for candidate in [name, *members]:
                with suppress(ImportError):
                    modules.append(importlib.import_module(candidate, package))
    return modules


@cache
def _is_installed(path: str) -> bool:
    """Not by `site`, which misses the environments that this one is layered on."""
    folders = Path(path).resolve().parents
    return path.startswith("<frozen") or any(
        folder.name in _PACKAGE_FOLDERS or folder in _STANDARD_AND_OWN for folder in folders
    )


def _is_installed_module(name: str) -> bool:
    if name.partition(".")[0] in sys.stdlib_module_names:
        return True
    path = getattr(sys.modules.get(name), "__file__", None)
    return path is not None and name != "__main__" and _is_installed(path)


def _release(module: str) -> list[Any]:
    """Installing again under the same version changes the time of the files."""
    path = getattr(sys.modules.get(module), "__file__", None)
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        return [module, sys.version]
    version = getattr(sys.modules.get(package), "__version__", None)
    return [module, str(version), path and os.path.exists(path) and os.path.getmtime(path)]


_EXACT_KINDS: list[tuple[tuple[type, ...], Any]] = [
    ((list, tuple), iter),
    # A copy: following a function's imports can add to a registry that is being read.
    ((dict, MappingProxyType), lambda mapping: list(mapping.items())),
    ((np.ndarray, np.memmap), _array_parts),
    ((FunctionType,), _function_parts),
    ((CodeType,), _code_parts),
    ((MethodType,), lambda method: [method.__func__, method.__self__]),
    ((staticmethod, classmethod), lambda method: [method.__func__]),
    ((property,), lambda member: [member.fget, member.fset]),
    ((cached_property,), lambda member: [member.func]),
]
