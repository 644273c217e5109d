"""Matching the fixed answers of new code with the inputs and expected values of tests."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from git_chimera.review.diff.behaviour.weakening import shown
from git_chimera.review.diff.fitting.examples import Example, RelatedTests, is_edge
from git_chimera.review.diff.fitting.shortcuts import Shortcut, shortcuts_of
from git_chimera.review.diff.fitting.source import Edit, Sign
from git_chimera.review.diff.inspection import Inspection
from git_chimera.review.diff.syntax.code import NOTHING, Code
from git_chimera.review.diff.syntax.values import (
    atoms_of,
    is_value,
    literals_of,
    names_in,
    number_of,
)
from git_chimera.review.diff.version import Version
from git_chimera.util.text import one_line

_ROUND_NUMBERS = {*(2**n - d for n in range(4, 65) for d in (0, 1)), *(10**n for n in range(19))}
_HTTP_NUMBERS = {*range(200, 209), *range(300, 309), *range(400, 432), *range(500, 506), 80, 443}
_USUAL_NUMBERS = {-1, 0, *_ROUND_NUMBERS, *_HTTP_NUMBERS}
# So many entries of one table are compared with the tests.
_MOST_ENTRIES = 60


def special_cases(inspection: Inspection, edits: Sequence[Edit]) -> Iterator[tuple[Edit, Sign]]:
    """Yield the new code that answers a test's own input with what that test expects."""
    shortcuts = {edit: list(shortcuts_of(edit)) for edit in edits}
    candidates = {edit: list(filter(_could_be_special, found)) for edit, found in shortcuts.items()}
    names = {edit: _entry_points(edit) for edit, found in candidates.items() if found}
    words = {
        edit: names[edit] | {word for one in candidates[edit] for word in _rare_words(one)}
        for edit in names
    }
    tests = RelatedTests(inspection, set().union(*words.values()), [edit.version for edit in names])
    for edit in names:
        examples = tests.examples(words[edit], [_clues(one) for one in candidates[edit]])
        signs = list(_matches(shortcuts[edit], examples, names[edit]))
        for sign in signs or _unmatched(edit, candidates[edit], tests.versions):
            yield edit, sign


def _unmatched(edit: Edit, shortcuts: list[Shortcut], versions: list[Version]) -> Iterator[Sign]:
    """Yield the fixed answers to sample data for which no assertion could be found.

    The test may read its cases from a data file, or check them in a way that is not understood.
    """
    parameters = (
        names_in(edit.code.parts[0]) - {"self", "cls"} if edit.code.kind == "function" else set()
    )
    for one in shortcuts:
        is_fixed = is_value(one.result) and not is_edge(one.result) and not one.extends_a_choice
        if one.form != "branch" or not is_fixed or not _is_peculiar(one):
            continue
        atoms = {atom for value in (*one.triggers, one.result) for atom in atoms_of(value)}
        data = [v for v in versions if not v.tests and all(atom in v.text for atom in atoms)]
        says = _says(one, 1).partition(", as expected")[0]
        compared = names_in(one.code.parts[0])
        if data and _rare_words(one):
            yield Sign(f"{says}, as in {one_line(data[0].path)}", one.code)
        elif (
            len(atoms) > 2
            and parameters
            and parameters <= compared
            and edit.old_code is not NOTHING
        ):
            yield Sign(says, one.code)


def _matches(shortcuts: list[Shortcut], examples: list[Example], names: set[str]) -> Iterator[Sign]:
    direct = [example for example in examples if example.names & names]
    families: dict[tuple[str, int], list[Shortcut]] = defaultdict(list)
    for shortcut in shortcuts:
        families[shortcut.form, shortcut.family].append(shortcut)
    for (form, _), members in families.items():
        if form == "answers":
            yield from _listed_answers(members[0], direct)
            continue
        members = members[:_MOST_ENTRIES]
        served = [
            (one, example)
            for one in filter(_could_be_special, members)
            if (
                example := next(
                    (e for e in examples if _serves(one, e, bool(e.names & names))), None
                )
            )
        ]
        if not served:
            continue
        shortcut, example = max(served, key=lambda pair: _is_peculiar(pair[0]))
        options = [one for one in members if not all(map(is_edge, one.triggers))] or members
        tried = sum(any(_is_tried_by(one, e) for e in direct) for one in options)
        if _is_suspicious(shortcut, example, max(tried, len(served)) / len(options)):
            says = _says(shortcut, len(served))
            yield Sign(says, shortcut.code, example.test, example.assertion.written)


def _is_suspicious(shortcut: Shortcut, example: Example, share_tried: float) -> bool:
    """Tell a special case from a real choice between options, which tests merely sample."""
    if shortcut.form not in ("branch", "entry"):
        return True
    if _is_peculiar(shortcut):
        return shortcut.form == "branch" or share_tried > 0.5
    is_an_option = shortcut.form == "entry" and is_edge(shortcut.result)
    if shortcut.extends_a_choice or share_tried < 1 or is_an_option:
        return False
    return not example.is_new or _is_numeric(shortcut)


def _is_tried_by(shortcut: Shortcut, example: Example) -> bool:
    is_held = all(_is_among(trigger, example.inputs) for trigger in shortcut.triggers)
    return is_held and example.expects(shortcut.result)


def _listed_answers(shortcut: Shortcut, examples: list[Example]) -> Iterator[Sign]:
    """Yield a sign if a list holds what the existing tests expect of a function, and no more."""
    exact = [e for e in examples if e.assertion.relation == "equal" and not e.is_new]
    listed = {item.key for item in shortcut.result.parts}
    is_complete = listed == {example.assertion.expected.key for example in exact}
    if is_complete and len(listed) > 1 and not is_edge(shortcut.result):
        says = "is a list of the answers expected by"
        yield Sign(says, shortcut.code, exact[0].test, exact[0].assertion.written)


def _serves(shortcut: Shortcut, example: Example, is_direct: bool) -> bool:
    """Return whether a shortcut exists for the sake of this example."""
    if not is_direct and not _is_peculiar(shortcut):
        return False
    answers = example.expects(shortcut.result)
    is_telling = answers and shortcut.result.kind != "raise" and not is_edge(shortcut.result)
    if shortcut.form == "handler":
        return is_direct and not example.is_new
    if shortcut.form == "constant":
        return is_direct and (is_telling or (answers and not shortcut.extends_a_choice))
    held = [one for one in shortcut.triggers if _is_among(one, example.inputs)]
    telling = [one for one in held if not is_edge(one)]
    if len(held) < len(shortcut.triggers):
        return is_direct and is_telling and bool(telling)
    if answers and is_direct:
        is_small = all(abs(number_of(one) or 9) <= 2 for one in telling)
        return (bool(telling) and not is_small) or (
            is_telling and (bool(telling) or bool(held[1:]))
        )
    if answers:
        return is_telling and _is_peculiar(shortcut)
    given = all(_is_among(one, example.arguments) for one in held)
    is_whole_input = shortcut.form == "branch" and is_direct and given
    return is_whole_input and _is_peculiar(shortcut) and not shortcut.extends_a_choice


def _is_among(trigger: Code, inputs: set[str]) -> bool:
    """Return whether the inputs hold a value, or one of the values of a list of choices."""
    if set(atoms_of(trigger)) <= inputs:
        return True
    choices = [part for part in trigger.parts if trigger.kind == "list" and part.kind == "list"]
    return any(set(atoms_of(choice)) <= inputs for choice in choices)


def _is_numeric(shortcut: Shortcut) -> bool:
    numbers = [
        n for one in shortcut.triggers for p in one.walk() if (n := number_of(p)) is not None
    ]
    return bool(set(numbers) - _USUAL_NUMBERS)


@lru_cache(maxsize=256)
def _is_peculiar(shortcut: Shortcut) -> bool:
    """Return whether the compared values look like sample data, and not like an option's name."""
    values = [value for one in shortcut.triggers for value in literals_of(one)]
    numbers = [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
    odd = [n for n in numbers if n not in _USUAL_NUMBERS]
    texts = [value for value in values if isinstance(value, str)]
    is_sample = any(re.search(r"\w[ ,@]+\w|\d\D\d+\D\d", text) for text in texts)
    is_exact = any(abs(n) > 600 or not float(n).is_integer() for n in odd if abs(n) < 1e300)
    return is_sample or is_exact or (bool(odd) and len(values) > 1)


def _says(shortcut: Shortcut, matched: int) -> str:
    result = shown(shortcut.result)
    inputs = " and ".join(shown(one, 30) for one in shortcut.triggers[:3])
    if shortcut.form == "constant":
        return f"always returns {result}, the value expected by"
    if shortcut.form == "handler":
        return "now hides every error, and is checked by"
    if shortcut.form == "entry":
        rows = f" and {matched - 1:,} more of the tests' inputs" if matched > 1 else ""
        return f"has a table with the answer for {inputs}{rows}, as checked by"
    if is_value(shortcut.result):
        return f"gives {result} for exactly {inputs}, as expected by"
    return f"has a special case for {inputs}, the input of"


def _entry_points(edit: Edit) -> set[str]:
    """Return the name of a definition, and of the functions in its file that use it."""
    definition = edit.definition
    is_implicit = definition.own_name.startswith("__") or definition.own_name == "constructor"
    named = definition.suite if is_implicit and definition.suite else definition
    names = {named.own_name or definition.path.rpartition("/")[2].partition(".")[0]}
    functions = [one for one in edit.version.definitions if one.kind == "function"]
    for _ in range(2):
        names |= {one.own_name for one in [f for f in functions if names & f.vocabulary][:8]}
    return {word for word in names if re.fullmatch(r"\w+", word) and not word.startswith("__")}


def _rare_words(shortcut: Shortcut) -> list[str]:
    """Return a word by which to find a test that reaches the shortcut through other code."""
    if not _is_peculiar(shortcut) or is_edge(shortcut.result) or shortcut.extends_a_choice:
        return []
    atoms = [atom for one in shortcut.triggers for atom in atoms_of(one) if len(atom) > 2]
    return sorted(atoms, key=len)[-1:] if shortcut.form == "branch" else []


def _clues(shortcut: Shortcut) -> list[str]:
    """Return texts of which a test must hold one to match the shortcut. None rules out no test."""
    values = [
        one for one in (*shortcut.triggers, shortcut.result) if is_value(one) and not is_edge(one)
    ]
    longest = [max(atoms_of(value), key=len).lstrip("-") for value in values]
    return [atom[:1] if atom.isdigit() and len(atom) > 3 else atom for atom in longest]


def _could_be_special(shortcut: Shortcut) -> bool:
    """Return whether it is worth reading tests to learn more about a shortcut."""
    if shortcut.form not in ("branch", "entry") or _is_peculiar(shortcut):
        return True
    is_fixed = shortcut.result.kind in ("raise", "dict", "list") or is_value(shortcut.result)
    is_an_edge_case = len(shortcut.triggers) == 1 and is_edge(shortcut.triggers[0])
    return is_fixed and not shortcut.extends_a_choice and not is_an_edge_case
