"""Sphinx settings for `make docs`."""

import re
from typing import Any

import repcheck

project = "repcheck"
release = repcheck.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
default_role = "code"
html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = False


def escape_bars(app: Any, what: str, name: str, item: Any, options: Any, lines: list[str]) -> None:
    """Docstrings write a norm as |x|, which reStructuredText takes for a substitution."""
    prose = re.compile(r"^\s*(?:>>>|\.\.\.).*|``.*?``|(\|)")
    lines[:] = [prose.sub(lambda m: r"\|" if m[1] else m[0], line) for line in lines]


def skip_routing(app: Any, what: str, name: str, *_: Any) -> bool | None:
    """scikit-learn adds these methods to every estimator."""
    return True if re.fullmatch(r"set_\w+_request", name) else None


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", escape_bars)
    app.connect("autodoc-skip-member", skip_routing)
