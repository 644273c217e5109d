"""LINES_NOT_RUN: changed lines of code that no test ran."""

import re
from collections.abc import Iterator, Sequence

from git_chimera.review.coverage.measurement import lines_within, ranges_text
from git_chimera.review.diff.change import ChangedFile
from git_chimera.review.findings import Finding, Kind
from git_chimera.review.inputs import Inputs, changed_source
from git_chimera.review.runs import SuiteRuns

_NO_CODE = re.compile(r"[\s(){}\[\];,]*(?:(?:#|//|/\*|\* ).*|\*/?|else\b[\s:{]*)?")
_LINES_SHOWN = 8


def find(inputs: Inputs) -> Iterator[Finding]:
    if not any(suite.coverage for suite in inputs.suites):
        return
    files = changed_source(inputs.change)
    removed = [
        "\n".join(line.strip() for line in file.old.lines[lines.start - 1 : lines.stop - 1])
        for file in files
        if file.old
        for lines in file.old_ranges
    ]
    for file in files:
        if file.new is None or (missed := _missed(file, inputs.suites)) is None:
            continue
        text = file.new.lines
        for lines in _stretches(file, missed):
            code = "\n".join(line.strip() for line in text[lines[0] - 1 : lines[-1]])
            # Code that was only moved or indented was just as untested before.
            if len(lines) > 1 and any(code in old for old in removed):
                continue
            yield Finding(
                kind=Kind.LINES_NOT_RUN,
                level="look",
                message=f"no test ran {'these lines' if len(lines) > 1 else 'this line'}",
                path=file.path,
                line=lines[0],
                end_line=lines[-1],
                evidence=(
                    *(f"{number}: {text[number - 1].strip()}" for number in lines[:_LINES_SHOWN]),
                    *([f"lines {ranges_text(lines)}"] if len(lines) > _LINES_SHOWN else []),
                ),
                content=code,
            )


def _missed(file: ChangedFile, suites: Sequence[SuiteRuns]) -> set[int] | None:
    """Return the lines that ran under no check, or None if no check measured the file."""
    most = len(file.new.lines) if file.new else 0
    each = [
        lines_within(found.record.missed[file.path], most)
        for suite in suites
        for found in suite.coverage
        if file.path in found.record.missed
    ]
    return set.intersection(*each) if each else None


def _stretches(file: ChangedFile, missed: set[int]) -> Iterator[list[int]]:
    """Group the changed lines that did not run. Lines without code do not end a group."""
    text = file.new.lines if file.new else []
    for changed in file.new_ranges:
        stretch: list[int] = []
        for number in changed:
            line = text[number - 1]
            if _NO_CODE.fullmatch(line[:500]):
                continue
            if number in missed:
                stretch.append(number)
            elif stretch and not _is_only_a_keyword(line):
                yield stretch
                stretch = []
        if stretch:
            yield stretch


def _is_only_a_keyword(line: str) -> bool:
    """Return whether a line starts a clause or a docstring, which no tool counts as run or not."""
    return line.strip().startswith(("try", "except", "finally", "} catch", "case ", '"""', "pass"))
