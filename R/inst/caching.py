"""Keep the bundled code's compiled caches out of the installed R package."""

import sys
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path


def cache_elsewhere(code_folder: str, cache: str) -> None:
    """sys.pycache_prefix would do this for every package, and compile them all again."""

    def moved(path: str) -> str:
        is_cache = path.endswith(".pyc") and Path(path).is_relative_to(code_folder)
        return str(Path(cache, *Path(path).parts[1:])) if is_cache else path

    class Loader(SourceFileLoader):
        cache_folder = cache  # numba's too

        def get_data(self, path: str) -> bytes:
            return super().get_data(moved(path))

        def set_data(self, path: str, data: bytes, **options: int) -> None:
            super().set_data(moved(path), data, **options)

    def finder(folder: str) -> FileFinder:
        if not Path(folder).is_relative_to(code_folder):
            raise ImportError(folder)
        return FileFinder(folder, (Loader, [".py"]))

    sys.path_hooks.insert(0, finder)
