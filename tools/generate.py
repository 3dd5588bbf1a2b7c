"""Write what follows from the table of measures. With --check, only say what is out of date."""

import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

import repcheck
from repcheck._measures.table import INVARIANCES, MEASURES, Row

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "Made by tools/generate.py from the table of measures. Do not edit."
R_KINDS = {
    "int": "A whole number",
    "float": "A number",
    "bool": "TRUE or FALSE",
    "sequence of float": "Numbers",
    "list of K matrices": "A list of K matrices",
    "str": "Text",
}
ALSO_IN_VEGAN = ("cca", "procrustes")
R_WORDS = {"None": "NULL", "True": "TRUE", "False": "FALSE"}


def in_r(text: str) -> str:
    return re.sub(r"\b(None|True|False)\b", lambda word: R_WORDS[word[0]], text)


def r_signature(row: Row, start: str) -> str:
    """After `start`, in lines that fit a help page."""
    options = [f"{name} = {in_r(repr(value))}" for name, value in row.defaults.items()]
    arguments = ", ".join(["mats", *options, "...", "other = NULL"]).replace(" = ", "=")
    lines = textwrap.fill(f"{start}({arguments})", 80, subsequent_indent=" " * (len(start) + 1))
    return lines.replace("=", " = ").replace("'", '"')


def r_functions() -> str:
    names = textwrap.fill(", ".join(f'"{name}"' for name in MEASURES), 96)
    blocks = [f"# {NOTICE}", f"measure_names <- c(\n{textwrap.indent(names, '  ')}\n)"]
    for name, row in MEASURES.items():
        options = ", ".join([*(f"{option} = {option}" for option in row.defaults), "..."])
        guard = f'  refuse_call_to_vegan("{name}", mats, ...)\n' * (name in ALSO_IN_VEGAN)
        blocks.append(
            f"#' @export\n{r_signature(row, name + ' <- function')} {{\n{guard}"
            f'  options <- list({options})\n  pairwise("{name}", mats, other, options)\n}}'
        )
    return "\n\n".join(blocks) + "\n"


def r_example(row: Row) -> str:
    call = f"{row.name}(list(raw = attitude / 20, logged = log(attitude)))"
    guarded = f'if (reticulate::py_module_available("ripser"))\n  {call}'
    return guarded if row.name == "rtd" else call


def r_kind(kind: str) -> str:
    """A parameter's type, as its docstring has it."""
    kind = re.sub(r"^[a-z ]+(?=,|$)", lambda words: R_KINDS.get(words[0], words[0]), kind)
    return kind.replace("\\{", "One of ").replace("\\}", "")


def r_help(row: Row) -> str:
    text = re.sub(r"[\\%{}]", r"\\\g<0>", in_r(row.function.__doc__ or ""))
    text = re.sub(r"`+(.+?)`+", r"\\code{\1}", text)
    summary, *rest = re.split(r"\n\n(\w+)\n-+\n", text)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    arguments = {
        name: f"{r_kind(kind)}.\n{textwrap.dedent(meaning)}"
        for name, kind, meaning in re.findall(
            r"(?m)^(\w+) : (.*)\n((?: +.*\n?)*)", sections["Parameters"]
        )
    }
    arguments["mats"] = (
        "A list of M matrices, data frames or vectors with the same samples in their rows"
        + ", or an \\code{\\link{accumulator}}" * row.streams
        + ". Their columns may differ."
        + " Any may be a \\code{dist}." * row.takes_dissimilarities
    )
    arguments["..."] = "Must be empty."
    fields = {
        "name": row.name,
        "alias": row.name,
        "title": f"{row.name}: {row.compares}",
        "description": summary,
        "usage": r_signature(row, row.name),
        "arguments": "\n".join(f"\\item{{{k}}}{{{v.strip()}}}" for k, v in arguments.items()),
        "value": "An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in "
        "its row and column, with a warning.",
        "references": sections.get("References"),
        "seealso": "\\code{\\link{similarity}}, for chance levels and tests.",
        "examples": r_example(row),
    }
    return f"% {NOTICE}\n" + "".join(f"\\{k}{{{v}}}\n" for k, v in fields.items() if v)


def type_stub() -> str:
    lines = [f"# {NOTICE}", "from typing import Any", "import numpy as np"]
    lines += [f"from . import {name} as {name}" for name in repcheck._MODULES]
    lines += [f"from {home} import {name} as {name}" for name, home in repcheck._HOME_OF.items()]
    lines += ["__version__: str", "__all__: list[str]"]
    for name, row in MEASURES.items():
        signature = str(inspect.signature(row.function)).replace("(mats", "(mats: Any")
        signature = signature.replace("other=", "other: Any = ")
        lines.append(f"def {name}{signature} -> np.ndarray: ...")
    return "\n".join(lines) + "\n"


def manual_rows() -> Iterator[str]:
    yield "| Measure | Compares | Blind to | Notes |\n|---|---|---|---|"
    for name, row in MEASURES.items():
        assert "column order" in row.invariances, "the page says so of all"
        implied = {"column order", *["scale", "rotation"] * ("invertible map" in row.invariances)}
        blind = [change for change in INVARIANCES if change in row.invariances - implied]
        notes = {
            "distance": row.lower_is_alike,
            "directed": not row.is_symmetric({}),
            "streams": row.streams,
            "RDMs": row.takes_dissimilarities,
        }
        cells = f"`{name}`", row.compares, ", ".join(blind), ", ".join(filter(notes.get, notes))
        yield f"| {' | '.join(cells)} |"


def with_block(path: str, pattern: str, block: str) -> tuple[str, str]:
    text, found = re.subn(pattern, lambda _: block + "\n", (ROOT / path).read_text(), count=1)
    assert found, f"{path} has no place for its block"
    return path, text


def files() -> Iterator[tuple[str, str]]:
    yield "python/src/repcheck/__init__.pyi", type_stub()
    yield "R/R/measures-generated.R", r_functions()
    yield from ((f"R/man/{name}.Rd", r_help(row)) for name, row in MEASURES.items())
    yield with_block(
        "docs/reference/measures.md",
        r"\| Measure \| Compares .*\n(\|.*\n)+",
        "\n".join(manual_rows()),
    )
    listed = "\n".join(f".. autofunction:: {name}" for name in MEASURES)
    yield with_block("docs/api.rst", r"(?<=\.\. from the table\n)(\.\. auto.*\n)+", listed)


if __name__ == "__main__":
    made = {ROOT / path: text for path, text in files()}
    stale = [path for path, text in made.items() if not path.exists() or path.read_text() != text]
    if "--check" not in sys.argv:
        for path in stale:
            path.write_text(made[path])
    elif stale:
        sys.exit(f"Run `make generate`. Out of date: {', '.join(map(str, stale))}")
