"""The definitions of a Python file, with tests as pytest and unittest name them."""

from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from git_chimera.code.outline.definition import Definition, name_of
from git_chimera.code.syntax.rules import text_of

_COMPOUND = ("if_statement", "try_statement", "with_statement", "else_clause", "elif_clause")


def read(statement: Definition) -> Iterator[tuple[Definition, Node | None]]:
    """Yield what a statement defines."""
    node = statement.node
    inner = node.child_by_field_name("definition") or node
    markers = [child for child in node.children if child.type == "decorator"]
    named = replace(statement, own_name=name_of(inner), inner=inner, markers=markers)
    if inner.type == "class_definition":
        yield replace(named, kind="suite"), inner.child_by_field_name("body")
    elif inner.type == "function_definition":
        is_fixture = any(
            text_of(marker).partition("(")[0].endswith("fixture") for marker in markers
        )
        is_test = named.own_name.startswith("test") and not is_fixture
        yield replace(named, kind="test" if is_test else "function"), None
    elif node.type == "block":
        yield statement, node
    elif node.type in _COMPOUND and (b"def " in (node.text or b"")):
        yield statement, node  # definitions under a condition belong to the enclosing suite
    else:
        first = node.named_children[0] if node.named_child_count else node
        is_assignment = first.type == "assignment"
        yield replace(statement, own_name=name_of(first, "left") if is_assignment else ""), None
