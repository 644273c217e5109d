"""Regular expressions work on every Python that is supported."""

import ast
import re

from support import ROOT


def test_no_group_is_possessive():
    """Python 3.11.0 to 3.11.4, as in Debian 12, match `(?:...)++` wrongly. Write `(?>(?:...)+)`."""
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in (ROOT / "src").rglob("*.py")
        if re.search(r"\)[*+?{]", source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str | bytes)
        and re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", repr(node.value))
    ]
    assert found == []
