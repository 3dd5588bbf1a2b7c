"""Write a suite's rows as tables of docs/benchmarks.md, and the README's headlines from those."""

import math
import re
from collections.abc import Callable, Hashable

from figures import Figure, Row
from harness import ROOT

PAGE, README = ROOT / "docs" / "benchmarks.md", ROOT / "README.md"
MOST_CASES_LISTED, LEAST_FOR_MEDIAN = 3, 10
# Each row of the README's table, with its suite and its work on the page.
HEADLINES = {
    "Linear CKA, 6 x 6 float32 layers of 4000 x 768": ("layers", "Linear CKA (6 x 6, 4000, 768)"),
    "The same, 8 x 8 layers of 1000 x 768": ("layers", "Linear CKA (8 x 8, 1000, 768)"),
    "`compare_models`, two ResNet-18s, 2,048 images, exact and tested": (
        "models",
        "2,048 images of 32 x 32",
    ),
    "`svcca`, 7 layers of 9000 x 224": ("svcca", "(7, 9000, 224)"),
    "`rsa`, a searchlight of 2,000 matrices": ("dissimilarities", "`rsa` (2000, 92, 100)"),
    "`evaluate_models`, 1,000 resamples of 92 conditions": ("evaluation", "`evaluate_models`"),
    "A Mantel test of 500 sites, from R": ("dissimilarities", "Mantel (500, 9999), Pearson"),
    "Consistency under permutation, 10 runs of 9000 x 32": ("consistency", "Permutation"),
    "`ICA`, symmetric logcosh, 180,000 x 32": ("ica", "Symmetric (180000, 32)"),
    "`ICA`, Infomax, 30,000 patches of photographs": ("recordings", "Patches: Infomax"),
    "A certainty map's 30 curves": ("certainty", "The study's 30 curves"),
}


def grouped(rows: list[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    groups: dict[Hashable, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return list(groups.values())


def family(row: Row) -> Hashable:
    """Only cases that differ in nothing but their figures may share a row."""
    texts = [(column, cell) for column, cell in row.cells.items() if cell and isinstance(cell, str)]
    return (row.work, row.target, *texts) if row.case else id(row)


def label(cases: list[Row]) -> str:
    if len(cases) > MOST_CASES_LISTED:
        return f"{cases[0].work}: {len(cases)} cases"
    names = "; ".join(row.case for row in cases)
    return f"{cases[0].work}: {names}" if names else cases[0].work


def span(cases: list[Row], column: str) -> str:
    """A column's range. Where it has a worst end, the case there is named."""
    found = [(cell, row.case) for row in cases if isinstance(cell := row.cells[column], Figure)]
    if not found:
        return str(cases[0].cells[column])
    if len({cell.text for cell, _ in found}) == 1:
        return found[0][0].text
    worst = found[0][0].worst
    # NaN has no place in an order, so it is named apart.
    undefined = [f"{cell} ({case})" for cell, case in found if math.isnan(cell.value)]
    found = sorted((x for x in found if not math.isnan(x[0].value)), key=lambda x: x[0].value)
    ends = [
        f"{cell} ({case})" if end == worst else cell.text
        for end, (cell, case) in {"lowest": found[0], "highest": found[-1]}.items()
    ]
    has_median = worst is not None and len(found) >= LEAST_FOR_MEDIAN
    middle, _ = found[(len(found) - (worst == "lowest")) // 2]  # of two, the worse
    median = [f"median {middle}"] * has_median
    return ", ".join([" to ".join(ends), *median, *undefined])


def verdict(cases: list[Row]) -> str:
    """The target, and every case that misses it, with the figures that it is judged by."""

    def judged(row: Row) -> str:
        return "/".join(c.text for c in row.cells.values() if isinstance(c, Figure) and c.worst)

    target, missed = cases[0].target, [row for row in cases if row.target and not row.met]
    if not missed:
        return target
    if len(cases) == 1:
        return f"{target} **missed**"
    return f"{target} **missed**: " + "; ".join(f"{row.case} ({judged(row)})" for row in missed)


def table(rows: list[Row]) -> str:
    header = ["Work", *rows[0].cells, "Target"]
    body = [
        [label(cases), *(span(cases, column) for column in rows[0].cells), verdict(cases)]
        for cases in grouped(rows, family)
    ]
    filled = [column for column in zip(header, *body, strict=True) if any(column[1:])]
    first, *others = (f"| {' | '.join(cells)} |\n" for cells in zip(*filled, strict=True))
    return "".join([first, "|---" * len(filled) + "|\n", *others])


def tables(rows: list[Row]) -> str:
    return "\n".join(map(table, grouped(rows, lambda row: tuple(row.cells))))


def place(suite: str, page: str) -> re.Match[str]:
    found = re.search(rf"(?<=<!-- {suite} -->\n).*?(?=<!-- end -->)", page, re.DOTALL)
    if not found:
        raise SystemExit(f"{PAGE} has no place marked <!-- {suite} -->")
    return found


def with_headlines(readme: str, page: str) -> str:
    for headline, (suite, work) in HEADLINES.items():
        races = re.findall(r"\| Time \| Against \| Ratio .*?\n\n", place(suite, page)[0], re.DOTALL)
        timed = rf"^\| {re.escape(work)} \| (.*?) \| (.*?) \| (.*?) \|"
        found = re.findall(timed, "".join(races), re.MULTILINE)
        old = re.search(rf"^\| {re.escape(headline)} \|.*", readme, re.MULTILINE)
        if not (found and old):
            raise SystemExit(f'The README needs a row "{headline}", and the page a row "{work}".')
        against = "; ".join(f"{ratio} {peer}" for _, peer, ratio in found)
        readme = readme.replace(old[0], f"| {headline} | {found[0][0]} | {against} |")
    return readme


def publish(suite: str, rows: list[Row]) -> None:
    page = PAGE.read_text("utf-8")
    start, end = place(suite, page).span()
    PAGE.write_text(f"{page[:start]}\n{tables(rows)}\n{page[end:]}", "utf-8")


def publish_headlines() -> None:
    README.write_text(with_headlines(README.read_text("utf-8"), PAGE.read_text("utf-8")), "utf-8")
