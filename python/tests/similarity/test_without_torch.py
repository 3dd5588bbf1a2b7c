import sys

import pytest

import repcheck


def test_a_missing_torch_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r'pip install "./python\[torch\]"'):
        repcheck.capture(None, [])
    with pytest.raises(ImportError, match=r'pip install "./python\[torch\]"'):
        repcheck.compare_models(None, None, [])
