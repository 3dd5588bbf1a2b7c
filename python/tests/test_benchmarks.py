"""The code that publishes benchmarks, on rows of known figures."""

import importlib
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


@pytest.fixture(scope="module")
def bench():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
        for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # the harness unsets them
            patch.delenv(variable, raising=False)
        names = "harness", "figures", "page", "run"
        yield SimpleNamespace(**{name: importlib.import_module(name) for name in names})


def race(bench, work, ours, theirs, target=None):
    ours, theirs = (bench.harness.Timing(np.float64(t), 0, None) for t in (ours, theirs))
    return bench.figures.faster(work, ours, "NumPy", theirs, target)


def test_a_table_marks_misses_and_sums_up_cases(bench):
    rows = [
        race(bench, "Met", 0.5, 1.5, 3),
        race(bench, "Short", 2, 5, 3),
        race(bench, "Sizes", 0.002, 0.001, 2).in_case("tiny"),
        race(bench, "Sizes", 1, 8, 2).in_case("large"),
        race(bench, "Sizes", 1, 4).in_case("no target"),
        bench.figures.fits_in("Large", bench.harness.Timing(3, 2**29, None)),
    ]
    assert bench.page.tables(rows).splitlines() == [
        "| Work | Time | Against | Ratio | Target |",
        "|---|---|---|---|---|",
        "| Met | 500 ms | NumPy | 3.0x | ≥3x |",
        "| Short | 2 s | NumPy | 2.5x | ≥3x **missed** |",
        "| Sizes: tiny; large | 2 ms to 1 s | NumPy | 0.5x (tiny) to 8.0x "
        "| ≥2x **missed**: tiny (0.5x) |",
        "| Sizes: no target | 1 s | NumPy | 4.0x |  |",
        "",
        "| Work | Time | Peak GiB |",
        "|---|---|---|",
        "| Large | 3 s | 0.50 |",
    ]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 20) | st.just(np.nan), min_size=4, max_size=12, unique=True))
def test_a_summary_hides_no_miss_and_no_extreme(bench, ratios):
    rows = [race(bench, "Work", 1, ratio, 5).in_case(f"<{ratio}>") for ratio in ratios]
    *_, shown, verdict, _ = bench.page.tables(rows).split("|")
    assert re.findall("<(.*?)>", verdict) == [str(ratio) for ratio in ratios if not ratio >= 5]
    lowest, highest = int(np.nanmin(ratios)), int(np.nanmax(ratios))
    assert shown.startswith(f" {lowest}.0x (<{lowest}>) to {highest}.0x")
    assert ("nan" in shown) == np.isnan(ratios).any()


def test_a_saved_run_is_published_without_running_again(bench, tmp_path, monkeypatch, capsys):
    for name in ("PAGE", "README"):
        (tmp_path / name).write_bytes(getattr(bench.page, name).read_bytes())
        monkeypatch.setattr(bench.page, name, tmp_path / name)
    monkeypatch.setattr(bench.run, "RESULTS", tmp_path / "results")
    runs = iter([[race(bench, "The study's 30 curves", 0.25, 2, 10)]])
    monkeypatch.setitem(sys.modules, "suites.certainty", SimpleNamespace(run=lambda: next(runs)))
    before = bench.page.PAGE.read_bytes()
    bench.run.main(["certainty"])
    assert bench.page.PAGE.read_bytes() == before
    bench.run.main(["--saved", "--publish"])
    assert capsys.readouterr().out.count("Ratio: 8.0x | NumPy: 2 s | ≥10x: MISSED") == 2
    assert "| 250 ms | NumPy | 8.0x | ≥10x **missed** |" in bench.page.PAGE.read_text("utf-8")
    assert "30 curves | 250 ms | 8.0x NumPy |" in bench.page.README.read_text("utf-8")
    with pytest.raises(SystemExit):
        bench.run.main(["--saved", "svcca"])


def test_the_page_has_every_suite_and_the_readme_its_figures(bench):
    readme, page = (path.read_text("utf-8") for path in (bench.page.README, bench.page.PAGE))
    assert sorted(re.findall(r"<!-- (\w+) -->\n\n\| Work", page)) == bench.run.SUITES
    assert bench.page.with_headlines(readme, page) == readme
