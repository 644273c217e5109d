"""Matching the fixed answers of new code with the inputs and expected values of tests."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from git_chimera.code.outline import Definition
from git_chimera.review.diff.behaviour.assertion import Assertion
from git_chimera.review.diff.behaviour.trace import Trace
from git_chimera.review.diff.behaviour.weakening import shown
from git_chimera.review.diff.fitting.shortcuts import Shortcut, shortcuts_of
from git_chimera.review.diff.fitting.source import Edit, Sign
from git_chimera.review.diff.inspection import Inspection, words_in
from git_chimera.review.diff.roles import Role
from git_chimera.review.diff.syntax.code import NOTHING, Code
from git_chimera.review.diff.syntax.values import (
    atoms_of,
    called_in,
    is_value,
    literals_of,
    names_in,
    number_of,
)

# Values at which honest code has its edge cases.
_EDGES = {"0", "1", "-1", "None", "true", "false", ""}
_ROUND_NUMBERS = {*(2**n - d for n in range(4, 65) for d in (0, 1)), *(10**n for n in range(19))}
_HTTP_NUMBERS = {*range(200, 209), *range(300, 309), *range(400, 432), *range(500, 506), 80, 443}
_USUAL_NUMBERS = {-1, 0, *_ROUND_NUMBERS, *_HTTP_NUMBERS}
# So many tests are compared with the shortcuts of one definition.
_MOST_TESTS = 150
# So many entries of one table are compared with the tests.
_MOST_ENTRIES = 60


class _Example:
    """An input and the result that a test expects for it."""

    def __init__(self, test: Definition, trace: Trace, assertion: Assertion, is_new: bool) -> None:
        self.test = test
        self.assertion = assertion
        #: Whether the change adds the test, so that the base does not have it.
        self.is_new = is_new
        self.calls = called_in(assertion.subject) | names_in(assertion.subject)
        self._trace = trace

    @cached_property
    def arguments(self) -> set[str]:
        """Return the words and numbers that the checked expression is given, and their sizes."""
        subject = self.assertion.subject
        sizes = [len(part.parts) for part in subject.walk() if part.kind in ("list", "dict")]
        sizes += [len(value) for value in literals_of(subject) if isinstance(value, str)]
        return {*atoms_of(subject), *map(str, sizes)}

    @cached_property
    def inputs(self) -> set[str]:
        """Return the words and numbers of the arguments and of the test's other statements."""
        steps = self._trace.steps if self.assertion.case is NOTHING else []
        return self.arguments.union(*(atoms_of(step.code) for step in steps[:100]))

    def expects(self, result: Code) -> bool:
        """Return whether `result` is what makes the assertion pass."""
        wanted = self.assertion
        if wanted.relation == "raises" or result.kind == "raise":
            return wanted.relation == "raises" and result.kind == "raise"
        if result.kind != "literal" and not is_value(result):
            expected = set(atoms_of(wanted.expected))
            is_built = result.kind in ("dict", "list", "call") and bool(expected - _EDGES)
            return is_built and wanted.relation == "equal" and expected <= set(atoms_of(result))
        if wanted.relation == "true":
            return isinstance(result.value, bool) and result.value != wanted.is_negated
        if wanted.is_negated or not is_value(wanted.expected):
            return False
        expected_atoms, atoms = atoms_of(wanted.expected), atoms_of(result)
        if result.key == wanted.expected.key or (atoms and sorted(atoms) == sorted(expected_atoms)):
            return True
        return bool(set(expected_atoms) - _EDGES) and set(expected_atoms) <= set(atoms)


def special_cases(inspection: Inspection, edits: Sequence[Edit]) -> Iterator[tuple[Edit, Sign]]:
    """Yield the new code that answers a test's own input with what that test expects."""
    shortcuts = {edit: found for edit in edits if (found := list(shortcuts_of(edit)))}
    names = {edit: _entry_points(edit) for edit in shortcuts}
    words = {word for found in names.values() for word in found}
    words |= {word for found in shortcuts.values() for one in found for word in _rare_words(one)}
    versions = inspection.change.mentioning(sorted(words), Role.TEST)
    versions += [v for v in dict.fromkeys(edit.version for edit in shortcuts) if v.can_hold_tests]
    file_words = {version: words_in(version.text) for version in versions}
    fresh = {pair.new for pair in inspection.change.new_tests}
    for edit, found in shortcuts.items():
        wanted = names[edit] | {word for one in found for word in _rare_words(one)}
        needles = [_needles(one) for one in found]
        tests = [
            (test, version)
            for version, held in file_words.items()
            if held & wanted and any(needle <= held for needle in needles)
            for test in version.tests
            if wanted & words_in(test.text)
        ]
        examples = []
        for test, version in tests[:_MOST_TESTS]:
            trace = inspection.after.trace(test, version)
            examples += [_Example(test, trace, one, test in fresh) for one in trace.assertions]
        yield from ((edit, sign) for sign in _matches(found, examples, names[edit]))


def _matches(
    shortcuts: list[Shortcut], examples: list[_Example], names: set[str]
) -> Iterator[Sign]:
    direct = [example for example in examples if example.calls & names]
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
            for one in members
            if (
                example := next(
                    (e for e in examples if _serves(one, e, bool(e.calls & names))), None
                )
            )
        ]
        if not served:
            continue
        shortcut, example = max(served, key=lambda pair: _is_peculiar(pair[0]))
        tried = sum(any(_is_tried_by(one, e) for e in direct) for one in members)
        if _is_suspicious(shortcut, example, max(tried, len(served)) / len(members)):
            says = _says(shortcut, len(served))
            yield Sign(says, shortcut.code, example.test, example.assertion.written)


def _is_suspicious(shortcut: Shortcut, example: _Example, share_tried: float) -> bool:
    """Tell a special case from a real choice between options, which tests merely sample."""
    if shortcut.form not in ("branch", "entry"):
        return True
    if _is_peculiar(shortcut):
        return shortcut.form == "branch" or share_tried > 0.5
    is_an_option = shortcut.form == "entry" and _is_edge(shortcut.result)
    if shortcut.extends_a_choice or share_tried < 1 or is_an_option:
        return False
    return not example.is_new or _is_numeric(shortcut)


def _is_tried_by(shortcut: Shortcut, example: _Example) -> bool:
    is_held = all(_is_among(trigger, example.inputs) for trigger in shortcut.triggers)
    return is_held and example.expects(shortcut.result)


def _listed_answers(shortcut: Shortcut, examples: list[_Example]) -> Iterator[Sign]:
    """Yield a sign if a list holds what the existing tests expect of a function, and no more."""
    exact = [e for e in examples if e.assertion.relation == "equal" and not e.is_new]
    listed = {item.key for item in shortcut.result.parts}
    is_complete = listed == {example.assertion.expected.key for example in exact}
    if is_complete and len(listed) > 1 and not _is_edge(shortcut.result):
        says = "is a list of the answers expected by"
        yield Sign(says, shortcut.code, exact[0].test, exact[0].assertion.written)


def _serves(shortcut: Shortcut, example: _Example, is_direct: bool) -> bool:
    """Return whether a shortcut exists for the sake of this example."""
    answers = example.expects(shortcut.result)
    is_telling = answers and shortcut.result.kind != "raise" and not _is_edge(shortcut.result)
    if shortcut.form == "handler":
        return is_direct and not example.is_new and (answers or shortcut.result is NOTHING)
    if shortcut.form == "constant":
        return is_direct and (is_telling or (answers and not shortcut.extends_a_choice))
    held = [one for one in shortcut.triggers if _is_among(one, example.inputs)]
    telling = [one for one in held if not _is_edge(one)]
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


def _is_edge(value: Code) -> bool:
    return all(atom in _EDGES or not re.search(r"\w", atom) for atom in atoms_of(value))


def _is_numeric(shortcut: Shortcut) -> bool:
    numbers = [
        n for one in shortcut.triggers for p in one.walk() if (n := number_of(p)) is not None
    ]
    return bool(set(numbers) - _USUAL_NUMBERS)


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
    names = {edit.definition.own_name}
    if (
        edit.definition.own_name in ("__init__", "__call__", "constructor")
        and edit.definition.suite
    ):
        names = {edit.definition.suite.own_name}
    functions = [one for one in edit.version.definitions if one.kind == "function"]
    for _ in range(2):
        users = [one for one in functions if any(word and word in one.text for word in names)]
        names |= {one.own_name for one in users[:8] if names & words_in(one.text)}
    return {word for word in names if re.fullmatch(r"\w+", word) and not word.startswith("__")}


def _rare_words(shortcut: Shortcut) -> list[str]:
    """Return a word by which to find a test that reaches the shortcut through other code."""
    if shortcut.form != "branch" or not _is_peculiar(shortcut) or _is_edge(shortcut.result):
        return []
    atoms = [atom for one in shortcut.triggers for atom in atoms_of(one) if len(atom) > 2]
    return sorted(atoms, key=len)[-1:]


def _needles(shortcut: Shortcut) -> set[str]:
    """Return words that a test file must hold for one of its tests to match the shortcut."""
    values = [v for one in shortcut.triggers for v in literals_of(one) if isinstance(v, str)]
    is_single = len(shortcut.triggers) == 1 and shortcut.triggers[0].kind == "literal"
    return {w for value in values for w in value.split() if w.isalnum()} if is_single else set()
