"""Comparing the output that a page shows with the real one."""

import difflib
import re
from itertools import combinations

CUT = "..."
_ID = re.compile(r"(?<![\w.])[0-9a-f]{7,64}(?!\w)")
_TYPED_ID = re.compile(r"(?<![\w.])[0-9a-f]{4,64}(?!\w)")
_VARYING = re.compile(
    "|".join(
        [
            r"\w{3} \w{3} +\d+ \d\d:\d\d:\d\d \d{4} [-+]\d{4}",  # git's dates
            r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::[\d.]+)?Z?)?",
            r"just now|\d+ (?:s|min) ago",
            r"\b\d+(?:\.\d+)? ?(?:ms|s|kB)\b",
            r"SHA256:[\w+/]+|AAAAC3[\w+/=]+",
            r"(?:linux|darwin)-\w+",
        ]
    )
)


def _masked(line):
    return " ".join(_ID.sub("ID", _VARYING.sub("*", line)).split())


def _aligned(shown, real):
    """Pairs of a shown line and its real one, or None if they differ. `...` is any lines."""
    if not shown:
        return None if real else []
    if shown[0].strip() == CUT:
        rests = (_aligned(shown[1:], real[skipped:]) for skipped in range(len(real) + 1))
        return next((rest for rest in rests if rest is not None), None)
    if not real or _masked(shown[0]) != _masked(real[0]):
        return None
    rest = _aligned(shown[1:], real[1:])
    return None if rest is None else [(shown[0], real[0]), *rest]


def _ids(lines):
    return _ID.findall(_VARYING.sub("*", "\n".join(lines)))


def _are_one(first, second):
    return first.startswith(second) or second.startswith(first)


class Outputs:
    """One page's outputs. An id on the page stands for the same real one wherever it recurs."""

    def __init__(self):
        self._pairs = []  # of an id as the page shows it, and the real one

    def match(self, shown, real):
        lines = _aligned(shown, real)
        if lines is None:
            return False
        sides = (_ids([pair[side] for pair in lines]) for side in (0, 1))
        pairs = [*self._pairs, *zip(*sides, strict=True)]
        if any(_are_one(a[0], b[0]) != _are_one(a[1], b[1]) for a, b in combinations(pairs, 2)):
            return False
        self._pairs = pairs
        return True

    def with_real_ids(self, command):
        return _TYPED_ID.sub(lambda word: self._twin(word[0], 0) or word[0], command)

    def refreshed(self, shown, real):
        """What to show instead: the real lines, with the page's cuts and ids kept."""
        lines = _with_cuts(shown, real)
        for theirs in _ids(lines):
            if not self._twin(theirs, 1):
                ours = next((name for name in _ids(shown) if not self._twin(name, 0)), theirs)
                self._pairs.append((ours, theirs))

        def as_shown(word):
            ours = self._twin(word[0], 1) or ""
            return ours[: len(word[0])] + word[0][len(ours) :]

        return [_ID.sub(as_shown, line) for line in lines]

    def _twin(self, name, side):
        """The real id for a shown one (side 0), or the reverse."""
        fitting = (pair[1 - side] for pair in self._pairs if _are_one(pair[side], name))
        return max(fitting, key=len, default=None)


def _with_cuts(shown, real):
    masked, kept = [_masked(line) for line in real], []
    matcher = difflib.SequenceMatcher(None, [_masked(s) for s in shown], masked, autojunk=False)
    for _, start, end, real_start, real_end in matcher.get_opcodes():
        if CUT not in map(str.strip, shown[start:end]):
            kept += real[real_start:real_end]
            continue
        for line in shown[start:end]:
            if line.strip() == CUT:
                kept.append(line)
            elif rest := masked[real_start:real_end]:
                nearest = difflib.get_close_matches(_masked(line), rest, 1, 0)[0]
                real_start += rest.index(nearest) + 1
                kept.append(real[real_start - 1])
    return kept
