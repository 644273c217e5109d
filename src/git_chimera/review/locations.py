"""Finding, for a runner's id of a test, where the change has that test in its source."""

import re
from collections import defaultdict
from typing import NamedTuple

from git_chimera.code.outline import Definition
from git_chimera.ledger.results.model import TestResult
from git_chimera.review.diff.change import Change
from git_chimera.review.diff.pairing import TestPair


class Place(NamedTuple):
    """Where a test is in the head, or would be. All cases of one test have the same place."""

    path: str | None
    name: str
    line: int | None
    #: The test before and after the change, if it is in a changed file and could be found there.
    pair: TestPair | None


class Locator:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._named: dict[tuple[bool, str], list[tuple[Definition, TestPair]]] = defaultdict(list)
        for pair in change.tests:
            for is_old, test in ((True, pair.old), (False, pair.new)):
                if test:
                    self._named[is_old, test.own_name].append((test, pair))

    def place(self, result: TestResult, *, is_old: bool) -> Place:
        """Locate a result of the base's tests if `is_old`, and else one of the head's."""
        name = name_in_file(result)
        file = self._change.file_at(result.file) if result.file else None
        pair = self._pair(result, name, is_old)
        if pair and pair.new:
            return Place(pair.new.path, pair.new.name, pair.new.line, pair)
        if pair and pair.old:
            was_in = self._change.file_at(pair.old.path)
            line = was_in.line_now(pair.old.line) if was_in else None
            return Place(was_in.path if was_in else pair.old.path, pair.old.name, line, pair)
        line = file.line_now(result.line) if file and is_old and result.line else result.line
        return Place(file.path if file else result.file, name, line, None)

    def _pair(self, result: TestResult, name: str, is_old: bool) -> TestPair | None:
        parts = name.split("::")
        # Go names a subtest after a slash, and JUnit files may put a class before a dot.
        for own_name in (parts[-1], parts[-1].partition("/")[0], parts[-1].rpartition(".")[2]):
            found = [
                (test, pair)
                for test, pair in self._named.get((is_old, own_name), ())
                if _may_be_in(test, result)
            ]
            if found:
                return max(found, key=lambda one: _shared_names(one[0], parts))[1]
        return None


def name_in_file(result: TestResult) -> str:
    """Return a test's name without its file, its parameters and the number of a repeat."""
    name = result.id.removeprefix(f"{result.file}::")
    name = re.sub(r" #\d+$", "", name)
    if not re.match(r"[^\[]*\s", name):  # A title with spaces may end in brackets of its own.
        name = re.sub(r"(?:\([\w, .\[\]]*\))?(?:\[.*\])?$", "", name)
    return name.replace(" > ", "::")


def _may_be_in(test: Definition, result: TestResult) -> bool:
    if test.path == result.file:
        return True
    if test.language == "go":  # Its id begins with the package, which ends like the folder.
        folder = test.path.rpartition("/")[0]
        return result.id.partition("::")[0].endswith(folder)
    if test.language == "rust":  # Its file, if it has one, is that of the crate's root.
        return result.file is None or result.file.endswith(".rs")
    return result.file is None and all(suite.own_name in result.id for suite in test.suites)


def _shared_names(test: Definition, parts: list[str]) -> tuple[bool, int]:
    return test.name == "::".join(parts), len({*test.name.split("::")} & {*parts})
