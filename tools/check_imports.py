"""Check that imports point down the layers, and that no modules import each other in a circle.

Imports inside functions, and those only for type checking, count too.
"""

import ast
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "python" / "src" / "repcheck"
LAYERS = """__init__ metrics utils _saved _similarity _consistency _ica _certainty _measures _maps
_networks _streaming _moments _tiles _inputs _runtime"""


def imported(path: Path, module: str, modules: set[str]) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            names = [
                f"{home}.{a.name}" if f"{home}.{a.name}" in modules else home for a in node.names
            ]
        else:
            continue
        yield from (n for name in names for n in (name, f"{name}.__init__") if n in modules)


def faults(package: Path) -> Iterator[str]:
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): path
        for path in sorted(package.rglob("*.py"))
    }
    graph = {module: set(imported(path, module, set(paths))) for module, path in paths.items()}
    level = {module: LAYERS.split().index(module.split(".")[1]) for module in paths}
    for module, targets in graph.items():
        yield from (f"{module} may not import {t}" for t in targets if level[t] < level[module])
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield "a circle: " + " <- ".join(error.args[1])


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1]) if sys.argv[1:] else PACKAGE))
    print(*found, f"imports: {len(found)} faults", sep="\n")
    sys.exit(bool(found))
