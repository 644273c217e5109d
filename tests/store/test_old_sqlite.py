"""Debian 11 and RHEL 9 have SQLite 3.34, which the machines that run these tests do not."""

import ast
import re

from support import ROOT

#: What later versions added, and is easy to write without knowing that.
TOO_NEW = re.compile(
    r"\bRETURNING\b|ON CONFLICT DO\b|\bMATERIALIZED\b|DROP COLUMN|(RIGHT|FULL)( OUTER)? JOIN"
    r"|IS( NOT)? DISTINCT FROM|\) STRICT\b|\w ->>? '\$|\b(unixepoch|octet_length|unhex)\("
)


def test_no_query_needs_a_later_version():
    found = [
        f"{path.name}:{node.lineno}"
        for path in (ROOT / "src").rglob("*.py")
        if TOO_NEW.search(text := path.read_text())
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Constant) and TOO_NEW.search(str(node.value))
    ]
    assert found == []
