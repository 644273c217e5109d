"""The places in new code that give a fixed answer: branches, tables and bare constants."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from git_chimera.review.diff.fitting.examples import is_edge
from git_chimera.review.diff.fitting.source import Edit
from git_chimera.review.diff.syntax.code import NOTHING, Code
from git_chimera.review.diff.syntax.values import is_value, names_in, resolved

_COMPARING_CALLS = (
    *("equals", "equal", "deepequal", "isequal", "isdeepstrictequal", "equalsignorecase", "eq"),
    *("startswith", "endswith", "includes", "contains", "has", "hasprefix", "isclose", "matches"),
    *("array_equal", "starts_with", "ends_with", "test", "is"),
)
_MOST_ANSWERS = 12
_BROAD_ERRORS = {"Exception", "BaseException", "Throwable", "RuntimeException"}


class Shortcut(NamedTuple):
    """Code that answers `result` when its input is `triggers`."""

    form: Literal["branch", "entry", "constant", "handler", "answers"]
    code: Code
    #: The values with which the input is compared.
    triggers: tuple[Code, ...]
    #: What it returns or assigns. For a `raise`, that statement.
    result: Code
    #: What the branches or entries have in common that together make one choice.
    family: int = 0
    #: Whether the old code already chose by the same input, as a table of options does.
    extends_a_choice: bool = False


def shortcuts_of(edit: Edit) -> Iterator[Shortcut]:
    """Yield the new places at which a definition may give a fixed answer."""
    had = {NOTHING.key, *(part.key for part in edit.old_code.walk())}
    yield from _branches(edit, had)
    for part in edit.new_parts:
        if part.kind == "try":
            yield from _handlers(edit, part, had)
        elif part.kind in ("dict", "list", "call"):
            rows = _entries(part)
            extends = any(row.key in had for row, _, _ in rows)
            for row, key, value in rows:
                if row.key not in had and not edit.is_moved(row):
                    yield Shortcut("entry", row, (key,), value, part.key, extends)
            is_short = part.kind == "list" and 2 <= len(part.parts) <= _MOST_ANSWERS
            if is_short and is_value(part) and not edit.is_moved(part):
                yield Shortcut("answers", part, (), part, part.key)
    yield from _constant(edit)


def _branches(edit: Edit, had: set[int]) -> Iterator[Shortcut]:
    """Yield the new comparisons with fixed values, each with what its branch gives."""
    old_branches = [part for part in edit.old_code.walk() if part.kind == "if"]
    compared = [_compared(edit, branch.parts[0], set()) for branch in old_branches]
    old_choices = {family for family, values in compared if not all(map(is_edge, values))}
    outer: dict[Code, tuple[Code, ...]] = {}
    seen: set[Code] = set()
    for part in edit.new_parts:
        if part.kind == "if":
            condition = part.parts[0]
            taken = part.parts[2 if condition.is_operator("!=", "not in") else 1]
        elif part.is_operator("==", "!=", "in", "not in", "and", "or") and part not in seen:
            condition, taken = part, NOTHING
        else:
            continue
        seen.update(condition.walk())
        family, triggers = _compared(edit, condition, had if _result(taken).key in had else set())
        triggers = (*outer.get(part, ()), *triggers)
        outer |= {inner: triggers for inner in taken.parts if inner.kind == "if"}
        if triggers and not edit.is_moved(part):
            result = resolved(_result(taken), edit.constants)
            yield Shortcut("branch", part, triggers, result, family, family in old_choices)


def _compared(edit: Edit, condition: Code, known: set[int]) -> tuple[int, tuple[Code, ...]]:
    """Return what a condition compares, as a key, and the values with which it compares that.

    Comparisons whose keys are `known` are left out.
    """
    inputs, values = [], []
    for part in (part for part in condition.walk() if part.key not in known):
        sides = [resolved(side, edit.constants) for side in _sides(part)]
        is_about_a_type = any(side.is_operator("typeof") for side in sides)
        if not all(map(is_value, sides)) and not is_about_a_type:
            values += [side for side in sides if is_value(side)]
            inputs += [side.key for side in sides if not is_value(side)]
    return hash(tuple(inputs)), tuple(values)


def _sides(comparison: Code) -> list[Code]:
    """Return the two things that `comparison` holds against each other, if it is one."""
    sides: list[Code] = []
    if comparison.is_operator("==", "!=", "in", "not in"):
        sides = list(comparison.parts)
    elif comparison.kind == "call" and comparison.last_name.lower() in _COMPARING_CALLS:
        sides = [*comparison.parts[0].parts, *comparison.arguments]
    elif comparison.is_operator("<", "<=") and comparison.parts[0].last_name == "abs":
        sides = [side for difference in comparison.parts[0].arguments for side in difference.parts]
    return [s.arguments[0] if s.dotted == "JSON.stringify" and s.arguments else s for s in sides]


def _result(branch: Code) -> Code:
    """Return the value with which a branch ends."""
    statements = branch.parts if branch.kind == "block" else [branch]
    for statement in reversed(statements):
        if statement.kind == "raise":
            return statement
        if statement.kind in ("return", "assign") and statement.parts:
            return statement.parts[-1]
        if statement.last_name in ("print", "log", "Println", "println") and statement.arguments:
            return statement.arguments[0]
    return statements[-1] if statements and statements[-1].kind != "if" else NOTHING


def _entries(table: Code) -> list[tuple[Code, Code, Code]]:
    """Return each row of a spelled-out table, with the key and the value that it holds."""
    if table.kind == "call":
        arguments = table.arguments
        is_map = table.dotted == "Map.of" or table.last_name in ("put", "set", "insert")
        pairs = zip(arguments[::2], arguments[1::2], strict=False) if is_map else ()
        found = [(table, key, value) for key, value in pairs]
    else:
        rows = [
            row for row in table.parts if row.kind in ("pair", "list", "dict") and row.parts[1:]
        ]
        cells = [[p.parts[-1] if p.kind == "pair" else p for p in row.parts] for row in rows]
        found = [
            (row, Code("list", "", items[:-1]) if items[2:] else items[0], items[-1])
            for row, items in zip(rows, cells, strict=True)
        ]
    return [(row, key, value) for row, key, value in found if is_value(key) and is_value(value)]


def _handlers(edit: Edit, attempt: Code, had: set[int]) -> Iterator[Shortcut]:
    """Yield the new handlers that hide any error of code that was there before."""
    body, *rest = attempt.parts
    if not body.parts or not all(statement.key in had for statement in body.parts):
        return
    for catch in (part for part in rest if part.kind == "catch" and part.key not in had):
        caught, statements = names_in(catch.parts[0]), catch.parts[1].parts
        result = resolved(_result(catch.parts[1]), edit.constants)
        is_silent = not statements or (len(statements) == 1 and is_value(result))
        if is_silent and (not caught or caught & _BROAD_ERRORS):
            yield Shortcut("handler", catch, (), result)


def _constant(edit: Edit) -> Iterator[Shortcut]:
    """Yield the function's first `return` if it is new, always taken, and ignores the input."""
    function, old = edit.code, edit.old_code
    if function.kind != "function":
        return
    statements = function.parts[1].parts
    first = next((one for one in statements if one.kind == "return"), NOTHING)
    if not first.parts or first not in edit.new_parts:
        return
    before = statements[: statements.index(first)]
    has_other_exits = any(part.kind == "return" for one in before for part in one.walk())
    result = resolved(first.parts[0], edit.constants)
    if is_edge(result) and before:
        return  # such as `return True` after the work is done
    returned = [part.parts[0] for part in old.walk() if part.kind == "return" and part.parts]
    takes_input = any(part.text not in ("self", "cls") for part in function.parts[0].parts)
    was_computed = any(not is_value(resolved(value, edit.constants)) for value in returned)
    if (
        is_value(result)
        and not has_other_exits
        and (was_computed or (takes_input and not returned))
    ):
        yield Shortcut("constant", first, (), result, extends_a_choice=not was_computed)
