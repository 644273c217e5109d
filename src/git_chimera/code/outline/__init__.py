"""The outline of a file: its tests, functions, suites and other statements."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

from git_chimera.code.grammars import GRAMMARS, language_of
from git_chimera.code.outline import compiled, javascript, python
from git_chimera.code.outline.definition import Definition

__all__ = ["Definition", "outline_of", "parse", "tests_in"]

#: A reader is given a statement, as a definition of that kind. It yields what the statement
#: really is, and for a suite also the node that holds its members.
Reader = Callable[[Definition], Iterator[tuple[Definition, Node | None]]]

_DEEPEST_SUITE = 40
_READERS: dict[str, Reader] = {
    "python": python.read,
    "go": compiled.read_go,
    "rust": compiled.read_rust,
    "java": compiled.read_java,
    **dict.fromkeys(["javascript", "typescript", "tsx"], javascript.read),
}


def tests_in(path: str, text: str) -> list[Definition]:
    """Return the tests of a test file, each with its `name`, its `first` and its `last` line."""
    language = language_of(path)
    if language is None or language not in _READERS:
        return []
    definitions = outline_of(path, language, parse(language, text), with_tests=True)
    return [definition for definition in definitions if definition.kind == "test"]


def parse(language: str, text: str) -> Node:
    """Return the syntax tree of `text`."""
    return Parser(_grammar(language)).parse(text.encode(errors="replace")).root_node


def outline_of(path: str, language: str, root: Node, *, with_tests: bool) -> list[Definition]:
    """Return the definitions of a file, in order.

    Without `with_tests`, what looks like a test is a plain function or statement.
    """
    found: list[Definition] = []
    pending: list[tuple[Node, Definition | None]] = [(root, None)]
    while pending:
        block, suite = pending.pop()
        for node in block.named_children:
            if node.is_error:
                pending.append((node, suite))
            if node.is_extra or node.is_error:
                continue
            statement = Definition("statement", path, language, "", node, node, suite)
            for definition, members in _READERS[language](statement):
                if definition.kind == "test" and not with_tests:
                    definition = replace(definition, kind="function")
                if definition.kind == "suite" or members is None:
                    found.append(definition)
                if members is not None and len(definition.suites) < _DEEPEST_SUITE:
                    pending.append((members, definition if definition.kind == "suite" else suite))
    return sorted(found, key=lambda definition: definition.node.start_byte)


@cache
def _grammar(name: str) -> Language:
    """Load a grammar alone, without the query for symbols, which is slow to compile."""
    grammar = GRAMMARS[name]
    return Language(getattr(import_module(grammar.module), grammar.loader)())
