"""The statements of a source file, which are what either ran or did not."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from git_chimera.code.syntax.rules import text_of

_BLOCKS = (
    *("module", "block", "program", "statement_block", "switch_case", "switch_default"),
    *("statement_list", "constructor_body", "switch_block_statement_group"),
)
#: What does nothing when it runs, or only declares a type.
_INERT = (
    *("comment", "line_comment", "block_comment", "hash_bang_line", "empty_statement"),
    *("pass_statement", "global_statement", "nonlocal_statement", "future_import_statement"),
    *("interface_declaration", "type_alias_declaration", "ambient_declaration"),
    *("package_declaration", "import_declaration", "function_signature"),
)
#: Branches that no test is expected to take.
_NEVER_TESTED = re.compile(r"if (?:(?:\w+\.)?TYPE_CHECKING|__name__ == ['\"]__main__['\"]):")


class Statement(NamedTuple):
    #: Its own lines. Those of a statement with a body end where the body begins.
    lines: range
    start_byte: int


def statements_in(root: Node) -> Iterator[Statement]:
    pending = [root]
    while pending:
        node = pending.pop()
        for child in node.named_children:
            is_statement = node.type in _BLOCKS or _is_bare_body(node, child)
            if is_statement and _is_inert(child):
                continue
            pending.append(child)
            if is_statement and child.type not in (*_BLOCKS, "try_statement"):
                yield Statement(_own_lines(child), child.start_byte)


def lines_not_run(root: Node, has_run: Callable[[Statement], bool]) -> set[int]:
    """Return the lines that hold only statements that did not run."""
    lines: dict[bool, set[int]] = {True: set(), False: set()}
    for statement in statements_in(root):
        lines[has_run(statement)].update(statement.lines)
    return lines[False] - lines[True]


def _is_bare_body(parent: Node, child: Node) -> bool:
    """Return whether it is the body of a branch, a loop or an arrow function, without braces."""
    fields = ("body",) if parent.type == "arrow_function" else ("consequence", "body")
    is_compound = parent.type == "arrow_function" or parent.type.endswith("_statement")
    is_body = is_compound and any(parent.child_by_field_name(name) == child for name in fields)
    return is_body or (parent.type == "else_clause" and child.type.endswith("_statement"))


def _is_inert(node: Node) -> bool:
    if node.type == "expression_statement" and (inner := node.named_children[0]):
        is_annotation = inner.type == "assignment" and not inner.child_by_field_name("right")
        return is_annotation or inner.type in ("string", "concatenated_string", "ellipsis")
    is_untested = node.type == "if_statement" and _NEVER_TESTED.match(text_of(node)[:60])
    return node.type in _INERT or bool(is_untested)


def _own_lines(node: Node) -> range:
    first, last = node.start_point[0], node.end_point[0]
    pending = list(reversed(node.named_children))
    parents = dict.fromkeys(pending, node)
    while pending:
        inner = pending.pop()
        if inner.type in _BLOCKS or _is_bare_body(parents[inner], inner):
            last = max(first, inner.start_point[0] - 1)
            break
        parents |= dict.fromkeys(inner.named_children, inner)
        pending += reversed(inner.named_children)
    return range(first + 1, last + 2)
