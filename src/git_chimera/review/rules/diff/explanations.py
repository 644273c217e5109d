"""What else in a change may explain a test that now requires something different.

About a third of honest changes to tests alter or drop an assertion. What the rest of the change
explains is only a note, so that the reviewer's attention goes to what it does not.
"""

import re
from collections import Counter
from functools import cached_property

from git_chimera.code.outline import Definition
from git_chimera.review.diff.behaviour.assertion import NEARLY_EXACT
from git_chimera.review.diff.behaviour.losses import Loss
from git_chimera.review.diff.inspection import Inspection, words_in
from git_chimera.review.diff.pairing import likeness
from git_chimera.review.diff.syntax.code import Code
from git_chimera.review.diff.syntax.values import first_difference, literals_of

_MANIFEST = re.compile(
    r"(?:^|/)(?:package\.json|requirements[^/]*\.txt|pyproject\.toml|go\.mod|Cargo\.toml|pom\.xml)$"
)
_PINNED_VERSION = re.compile(r"""[\w"'][\s:=~^<>"v]{1,20}\d+\.\d+""")
# A change that edits more tests than this, and no source, is taken for a refactoring of them.
_FEW_TESTS = 3
# A test that keeps less than this share of its words was rewritten rather than edited.
_REWRITTEN = 0.7
# The source loses a feature if it loses at least this many more lines than it gains.
_FEATURE_LINES = 3


class Explanations:
    """Answers, for one change, whether a loss has an ordinary reason."""

    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection

    def explains(self, old: Definition, new: Definition, loss: Loss) -> bool:
        """Return whether a refactoring, a new text or a removed feature explains a loss."""
        how = loss.how
        if not how.is_clear:
            return self._changes_code or not self._is_small or self._asks_more(old, new)
        if self._is_rewritten(old, new):
            return True
        if loss.new is None:
            return self.removes_feature(loss.old.written.source)
        return how.values is not None and self._explains_value(*how.values)

    def removes_feature(self, test_code: str) -> bool:
        """Return whether the source loses a name that this code uses, or just shrinks."""
        return bool(words_in(test_code) & self._inspection.removed_words) or self.source_shrinks

    def replaces_tests(self, path: str) -> bool:
        """Return whether a file's new tests check clearly more than those that left it."""
        file = self._inspection.change.file_at(path)
        return file is not None and self._gains[file.path] > 1

    @cached_property
    def _gains(self) -> Counter[str]:
        """Return how many more exact assertions each file's new tests have than its gone ones."""
        change, gains = self._inspection.change, Counter[str]()
        for test in (pair.new for pair in change.new_tests if pair.new):
            gains[test.path] += self._exact(test, is_new=True)
        for test in (pair.old for pair in change.gone_tests if pair.old):
            file = change.file_at(test.path)
            gains[file.path if file else test.path] -= self._exact(test, is_new=False)
        return gains

    @cached_property
    def source_shrinks(self) -> bool:
        removed, added = self._source_lines
        return len(removed) - len(added) >= _FEATURE_LINES and len(removed) >= 2 * len(added)

    def _explains_value(self, old: Code, new: Code) -> bool:
        """Return whether the source, or a dependency, now has this text or raises this error."""
        before, after = first_difference(old, new)
        texts = [[v for v in literals_of(c) if isinstance(v, str)] for c in (before, after)]
        if not any(texts):
            return _is_error(after) and after.last_name in self._source_words
        if self._upgrades_dependency:
            return True
        was, now = (words_in(" ".join(some)) for some in texts)
        differing = {word for word in was ^ now if len(word) > 2 and not word.isdigit()}
        if differing:
            return 2 * len(differing & self._source_words) >= len(differing)
        # Only punctuation differs, so the words around it must be those of an edited text.
        return bool({word for word in was if len(word) > 3} & self._quoted_words)

    def _is_rewritten(self, old: Definition, new: Definition) -> bool:
        """Return whether a test was written afresh, with as many exact assertions as before."""
        is_as_exact = self._exact(new, is_new=True) >= max(2, self._exact(old, is_new=False))
        return is_as_exact and likeness(old, new) < _REWRITTEN

    def _asks_more(self, old: Definition, new: Definition) -> bool:
        return self._exact(new, is_new=True) > self._exact(old, is_new=False)

    def _exact(self, test: Definition, *, is_new: bool) -> int:
        side = self._inspection.after if is_new else self._inspection.before
        active = [one for one in side.trace(test).assertions if not one.disabled]
        return sum(one.strength >= NEARLY_EXACT for one in active)

    @cached_property
    def _changes_code(self) -> bool:
        return bool(self._inspection.source_files) or self._upgrades_dependency

    @cached_property
    def _is_small(self) -> bool:
        change = self._inspection.change
        return len(change.changed_tests) + len(change.new_tests) <= _FEW_TESTS

    @cached_property
    def _upgrades_dependency(self) -> bool:
        for file in self._inspection.change.files:
            if _MANIFEST.search(file.path) and file.old:
                lines = self._inspection.removed_lines(file)
                if any(
                    _PINNED_VERSION.search(line) and "version" not in line[:12] for line in lines
                ):
                    return True
        return False

    @cached_property
    def _source_lines(self) -> tuple[list[str], list[str]]:
        inspection = self._inspection
        files = inspection.source_files
        removed = [line for file in files for line in inspection.removed_lines(file)]
        return removed, [line for file in files for line in inspection.added_lines(file)]

    @cached_property
    def _source_words(self) -> set[str]:
        return words_in("\n".join(line for lines in self._source_lines for line in lines))

    @cached_property
    def _quoted_words(self) -> set[str]:
        lines = (line for lines in self._source_lines for line in lines)
        return words_in("\n".join(line for line in lines if re.search("[\"'`]", line)))


def _is_error(code: Code) -> bool:
    """Return whether `code` is named like a class, as the type of an error is."""
    return code.kind in ("name", "attribute") and bool(re.match("[A-Z]+[a-z]", code.text))
