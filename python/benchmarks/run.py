"""Run benchmark suites and print every figure. Each module in suites/ yields rows from `run()`."""

import argparse
import importlib
import sys
from collections.abc import Iterable
from pathlib import Path

from threadpoolctl import threadpool_info

from figures import Row, load, save
from harness import ORACLE, ROOT
from page import label, publish, publish_headlines

RESULTS = ROOT / "build" / "benchmarks" / "results"
SUITES = sorted(path.stem for path in Path(__file__).parent.glob("suites/*.py"))


def blas_kernels() -> str:
    importlib.import_module("numpy")
    libraries = [info for info in threadpool_info() if info["user_api"] == "blas"]
    return ", ".join(f"{info['internal_api']} {info.get('architecture', '')}" for info in libraries)


def line(row: Row) -> str:
    cells = [f"{column}: {cell}" for column, cell in row.cells.items() if cell]
    verdict = row.target and f"{row.target}: {'met' if row.met else 'MISSED'}"
    return " | ".join(filter(None, [label([row]), *cells, row.detail, verdict]))


def printed(rows: Iterable[Row]) -> list[Row]:
    kept = []
    for row in rows:
        print(line(row), flush=True)
        kept.append(row)
    return kept


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=", ".join(SUITES))
    parser.add_argument("--publish", action="store_true", help="rewrite the manual's tables")
    parser.add_argument("--saved", action="store_true", help="read the last run, and run nothing")
    arguments = parser.parse_args(words)
    saved = [suite for suite in SUITES if (RESULTS / f"{suite}.json").exists()]
    suites = arguments.suites or (saved if arguments.saved else [s for s in SUITES if s != "gpu"])
    if unknown := set(suites) - set(SUITES):
        parser.error(f"there is no suite {', '.join(sorted(unknown))}")
    if arguments.saved and not (suites and set(suites) <= set(saved)):
        parser.error(f"{RESULTS} has the results of {', '.join(saved) or 'no suite'}")
    if not arguments.saved:
        sys.path.append(str(ORACLE))
        print(f"NumPy's kernels: {blas_kernels()}")
    for suite in suites:
        print(f"\n## {suite}", flush=True)
        path = RESULTS / f"{suite}.json"
        if arguments.saved:
            printed(load(path))
        else:
            save(printed(importlib.import_module(f"suites.{suite}").run()), path)
        if arguments.publish:
            publish(suite, load(path))
    if arguments.publish:
        publish_headlines()


if __name__ == "__main__":
    main(sys.argv[1:])
