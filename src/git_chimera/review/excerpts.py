"""The lines of a change's diff that a finding is about."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from git_chimera.review.diff.change import Change, ChangedFile
from git_chimera.review.diff.version import Version
from git_chimera.review.findings import Finding

_MOST_LINES = 60
_CONTEXT = 3


class DiffLine(NamedTuple):
    sign: Literal["-", "+", " "]
    #: Its number in the old and in the new file. A line that is not in one has None there.
    old: int | None
    new: int | None
    text: str


class DiffExcerpt(NamedTuple):
    lines: Sequence[DiffLine]
    #: How many more lines belong to it.
    left_out: int


def excerpt_of(change: Change, finding: Finding, redact: Callable[[str], str]) -> DiffExcerpt:
    """Return the diff around a finding's line, with the changes to its test or its symbol.

    A finding about a whole file gets all the changes to that file. The excerpt is empty if the
    finding names no file that the change alters. `redact` is applied to its text.
    """
    file = change.file_at(finding.path) if finding.path else None
    if file is None or not file.hunks:
        return DiffExcerpt((), 0)
    lines = list(_whole_diff(file))
    name = finding.test or finding.symbol
    old, new = _lines_of(file.old, name), _lines_of(file.new, name)
    changed = [place for place, line in enumerate(lines) if line.sign != " "]
    wanted = [p for p in changed if (lines[p].old or 0) in old or (lines[p].new or 0) in new]
    own = range(finding.line, (finding.end_line or finding.line) + 1) if finding.line else range(0)
    named = [place for place, line in enumerate(lines) if (line.new or 0) in own]
    if finding.end_line and not finding.test and named:
        wanted = []  # The finding is about exactly these lines.
    places = _with_context([*wanted, *_with_replaced(lines, named)] or changed, len(lines))
    # Of a long excerpt, keep the part that holds the finding's own line.
    start = places.index(named[0]) if named else 0
    start = max(min(start - _MOST_LINES // 3, len(places) - _MOST_LINES), 0)
    kept = [lines[place] for place in islice(places, start, start + _MOST_LINES)]
    texts = redact("\n".join(line.text for line in kept)).split("\n")
    if len(texts) != len(kept):  # A secret of several lines was replaced by one.
        return DiffExcerpt((), len(places))
    shown = [line._replace(text=text) for line, text in zip(kept, texts, strict=True)]
    return DiffExcerpt(shown, len(places) - len(shown))


def _whole_diff(file: ChangedFile) -> Iterator[DiffLine]:
    """Yield every line of both versions, in the order of a unified diff."""
    before, after = (version.lines if version else [] for version in (file.old, file.new))
    old = new = 1

    def unchanged(stop: int) -> Iterator[DiffLine]:
        return (DiffLine(" ", n - new + old, n, after[n - 1]) for n in range(new, stop))

    for hunk in file.hunks:
        yield from unchanged(hunk.new.start)
        yield from (DiffLine("-", number, None, before[number - 1]) for number in hunk.old)
        yield from (DiffLine("+", None, number, after[number - 1]) for number in hunk.new)
        old, new = hunk.old.stop, hunk.new.stop
    yield from unchanged(len(after) + 1)


def _lines_of(version: Version | None, name: str | None) -> range:
    definition = version.last_by_name.get(name) if version and name else None
    return range(definition.first, definition.last + 1) if definition else range(0)


def _with_replaced(lines: Sequence[DiffLine], places: Sequence[int]) -> list[int]:
    """Add the removed lines that stand directly above the first of `places`."""
    found = list(places)
    above = places[0] - 1 if places else -1
    while above >= 0 and lines[above].sign == "-":
        found.append(above)
        above -= 1
    return found


def _with_context(places: Sequence[int], total: int) -> list[int]:
    around = {near for place in places for near in range(place - _CONTEXT, place + _CONTEXT + 1)}
    return sorted(place for place in around if 0 <= place < total)
