import doctest
import subprocess
import sys
from pathlib import Path

import pytest

import repcheck

CHECK_IMPORTS = Path(__file__).parents[2] / "tools" / "check_imports.py"
PUBLIC = [getattr(home, name) for home in (repcheck, repcheck.metrics) for name in home.__all__]


@pytest.mark.parametrize("kind", [k for k in PUBLIC if isinstance(k, type) and ">>>" in k.__doc__])
def test_the_examples_of_public_classes(kind):
    """pytest does not find these, since a public class names no private module as its own."""
    example = doctest.DocTestParser().get_doctest(kind.__doc__, {}, kind.__name__, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"_ica/a": "from .b import x", "_ica/b": "def f():\n    from . import a"}, "a circle"),
        ({"_ica/a": "", "_tiles/b": "from .._ica.a import x"}, "may not import repcheck._ica.a"),
    ],
)
def test_the_import_check_finds_faults(tmp_path, files, fault):
    for name, code in files.items():
        (path := tmp_path / "repcheck" / f"{name}.py").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(code)
    command = [sys.executable, CHECK_IMPORTS, tmp_path / "repcheck"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode and fault in finished.stdout
