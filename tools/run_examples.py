"""Run the Python and R examples of the README and the manual.

A page's blocks of one language run in order, as one script, in a scratch folder that holds a copy
of fixtures/. R runs first, so that a page can show Python opening what R saved. A block that
follows the line `<!-- needs: torch -->` runs only under --torch, which runs nothing else.

--refresh rewrites what a page shows of its examples:

- An image after `<!-- drawn by: python -->` (or `r`) becomes that language's latest plot.
  `<!-- drawn by: r, 7 x 3 -->` also gives its size in inches.
- A `text` block after `<!-- printed by: python -->` (or `r`) becomes what that language's latest
  block printed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PART = re.compile(
    r"^(?P<torch><!-- needs: torch -->\n+)?```(?P<language>python|r)\n(?P<code>.*?)^```$"
    r"|^<!-- drawn by: (?P<drawer>python|r)(?:, (?P<width>[\d.]+) x (?P<height>[\d.]+))? -->\n+"
    r"!\[[^\]]*\]\((?P<image>[^)]+)\)"
    r"|^<!-- printed by: (?P<printer>python|r) -->\n+```text\n(?P<text>.*?)^```$",
    re.DOTALL | re.MULTILINE,
)
END_OF_BLOCK = "---- end of block ----\n"


class Language(NamedTuple):
    command: list[str]
    end_block: str
    prepare_plots: str
    save_plot: str


LANGUAGES = {
    "r": Language(
        [str(ROOT / ".venv" / "bin" / "Rscript"), "example.R"],
        f"cat({END_OF_BLOCK!r})",
        'options(device = function() { pdf(NULL); dev.control("enable") })',
        "invisible({{ dev.copy(png, {file!r}, ({size} %||% c(7, 4))[1], ({size} %||% c(7, 4))[2], "
        'units = "in", res = 100); dev.off() }})',
    ),
    "python": Language(
        [sys.executable, "-u", "example.py"],
        f"print({END_OF_BLOCK!r}, end='')",
        "import matplotlib.pyplot as _plt",
        "_figure = _plt.figure(_plt.get_fignums()[-1])\n"
        "_figure.set_size_inches({size} or _figure.get_size_inches())\n"
        "_figure.savefig({file!r}, dpi=100, bbox_inches='tight', metadata={{'Software': None}})",
    ),
}


def parts(text: str, language: str, torch: bool) -> Iterator[re.Match[str]]:
    """One language's blocks, with what each of them draws and prints."""
    runs = False
    for part in PART.finditer(text):
        if part["language"] == language:
            runs = bool(part["torch"]) == torch
        if runs and language in (part["language"], part["drawer"], part["printer"]):
            yield part


def script(found: list[re.Match[str]], name: str, refreshed_page: Path | None) -> str:
    language = LANGUAGES[name]
    draws = refreshed_page and any(part["image"] for part in found)
    lines = [language.prepare_plots] if draws else []
    for part in found:
        if part["language"]:
            lines += [part["code"], language.end_block]
        elif part["image"] and refreshed_page:
            size = f"({part['width']}, {part['height']})" if part["width"] else "()"
            file = str((refreshed_page.parent / part["image"]).resolve())
            lines.append(language.save_plot.format(file=file, size="c" * (name == "r") + size))
    return "\n".join(lines) + "\n"


def with_printed(text: str, found: list[re.Match[str]], output: str) -> str:
    printed = output.split(END_OF_BLOCK)[:-1]
    for part in reversed(found):
        if part["language"]:
            printed.pop()
        elif part["printer"]:
            lines = "".join(f"{line.rstrip()}\n" for line in printed[-1].strip("\n").splitlines())
            text = text[: part.start("text")] + lines + text[part.end("text") :]
    return text


def run_page(page: Path, arguments: argparse.Namespace) -> Iterator[bool]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "fixtures", Path(folder, "fixtures"))
        for name, language in LANGUAGES.items():
            text = page.read_text()
            found = list(parts(text, name, arguments.torch))
            if not found or (name == "r" and any(map(page.samefile, arguments.python_only))):
                continue
            code = script(found, name, page if arguments.refresh else None)
            Path(folder, language.command[-1]).write_text(code)
            finished = subprocess.run(
                language.command,
                cwd=folder,
                env=os.environ | {"MPLBACKEND": "Agg"},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            passed = finished.returncode == 0
            print("ok    " if passed else "FAILED", page.name, name, flush=True)
            if arguments.show or not passed:
                print(finished.stdout.replace(END_OF_BLOCK, ""))
            if arguments.refresh and passed:
                output = finished.stdout.replace(folder + os.sep, "")  # Warnings name the script.
                page.write_text(with_printed(text, found, output))
            yield passed


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    every_page = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    parser.add_argument("pages", nargs="*", type=Path, default=every_page)
    parser.add_argument("--torch", action="store_true")
    parser.add_argument("--python-only", nargs="+", type=Path, default=[], metavar="PAGE")
    parser.add_argument("--show", action="store_true", help="print what the examples print")
    parser.add_argument("--refresh", action="store_true", help="rewrite pictures and outputs")
    arguments = parser.parse_args()
    passed = [ok for page in arguments.pages for ok in run_page(page, arguments)]
    print(f"examples: {sum(passed)} passed, {passed.count(False)} failed")
    sys.exit(not (passed and all(passed)))


if __name__ == "__main__":
    main()
