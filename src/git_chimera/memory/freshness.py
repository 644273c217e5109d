"""Whether what a memory cites is still in the working tree, and where."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from git_chimera.git.objects import object_id
from git_chimera.git.repo import GitRepo
from git_chimera.ledger.records import GitState
from git_chimera.memory.citations import MAX_CITED_BYTES, Content, Place, read_content
from git_chimera.memory.records import Citation, Excerpt
from git_chimera.store.record import Json

# How far to look for content that left its file.
_MAX_CANDIDATES = 300
_MAX_CANDIDATE_BYTES = 2 << 20
# Fewer bytes than this turn up in another file by chance.
_DISTINCTIVE_BYTES = 40


class Freshness(StrEnum):
    """From best to worst."""

    UNCITED = "UNCITED"
    FRESH = "FRESH"
    UNKNOWN = "UNKNOWN"  # there is no working tree to compare with
    CHANGED = "CHANGED"
    GONE = "GONE"


_RANK = {freshness: rank for rank, freshness in enumerate(Freshness)}


class Cited(NamedTuple):
    """Citations that were made together, and the working tree at that moment."""

    citations: Sequence[Citation]
    git: GitState | None


@dataclass(frozen=True)
class Checked:
    citation: Citation
    freshness: Freshness
    now: Place | None = None  # where it is now; for changed lines, a best guess

    @property
    def then(self) -> Place:
        excerpt = self.citation.excerpt
        lines = (excerpt.first, excerpt.last) if excerpt else None
        return Place(self.citation.path, lines, self.citation.symbol)

    def __str__(self) -> str:
        moved = f" (now {self.now})" if self.now and str(self.now) != str(self.then) else ""
        return f"{self.then}{moved}"

    def to_json(self) -> Json:
        now = self.now._asdict() if self.now else None
        return {**self.then._asdict(), "freshness": self.freshness.value, "now": now}


def worst(checked: Sequence[Checked]) -> Freshness:
    return max((one.freshness for one in checked), key=_RANK.__getitem__, default=Freshness.UNCITED)


class _Difference(NamedTuple):
    """Between a commit and the working tree."""

    base: str | None  # None if this clone lacks the commit; then every file counts as touched
    touched: list[str]
    renamed: dict[str, str]


class Checker:
    """Compares citations with the working tree. It remembers what it read: make one per request."""

    def __init__(self, repo: GitRepo) -> None:
        self._repo = repo
        self._contents: dict[str, Content | None] = {}
        self._differences: dict[str | None, _Difference] = {}

    def best(self, alternatives: Sequence[Cited]) -> list[Checked]:
        """Two clones may each have confirmed a memory; it is as fresh as the better of them."""
        judged = ([self.check(one, git) for one in citations] for citations, git in alternatives)
        return min(judged, key=lambda checked: _RANK[worst(checked)], default=[])

    def check(self, citation: Citation, git: GitState | None) -> Checked:
        if self._repo.worktree is None:
            return Checked(citation, Freshness.UNKNOWN)
        here = self._in_file(citation, citation.path)
        if here and here.freshness is Freshness.FRESH:
            return here
        if here and (citation.excerpt is None or (citation.symbol and here.now)):
            return here  # the file or the symbol is there, with other content
        difference = self._difference(git.head if git else None)
        if not here and (renamed := difference.renamed.get(citation.path)):
            here = self._in_file(citation, renamed)
            if here and here.freshness is Freshness.FRESH:
                return here
        moved = self._moved(citation, git, difference, file_is_gone=here is None)
        return moved or here or Checked(citation, Freshness.GONE)

    def _in_file(self, citation: Citation, path: str) -> Checked | None:
        content, excerpt = self._content(path), citation.excerpt
        if content is None:
            return None
        is_same = content.sha256 == citation.sha256
        lines = (excerpt.first, excerpt.last) if excerpt else None
        if excerpt and not is_same:
            if citation.symbol:
                if (lines := content.symbol(path, citation.symbol)) is None:
                    return Checked(citation, Freshness.GONE)
                is_same = content.digest(*lines) == excerpt.sha256
            else:
                lines = _same_lines(content, excerpt)
                is_same = lines is not None
                lines = lines or _likely_lines(content, excerpt)
        freshness = Freshness.FRESH if is_same else Freshness.CHANGED
        return Checked(citation, freshness, Place(path, lines, citation.symbol))

    def _moved(
        self, citation: Citation, git: GitState | None, since: _Difference, *, file_is_gone: bool
    ) -> Checked | None:
        """The cited content in another file, which did not hold it already."""
        if since.base is None and not file_is_gone:
            return None
        name, suffix = posixpath.basename(citation.path), posixpath.splitext(citation.path)[1]
        candidates = sorted(
            (path for path in since.touched if path != citation.path),
            key=lambda path: (posixpath.basename(path) != name, not path.endswith(suffix), path),
        )
        for path in candidates[:_MAX_CANDIDATES]:
            limit = MAX_CITED_BYTES if posixpath.basename(path) == name else _MAX_CANDIDATE_BYTES
            if (content := self._content(path, limit)) is None:
                continue
            is_renamed = file_is_gone and content.sha256 == citation.sha256 and bool(content.raw)
            if not is_renamed and not _holds_distinctly(content, citation.excerpt, file_is_gone):
                continue
            found = self._in_file(citation, path)
            is_fresh = found is not None and found.freshness is Freshness.FRESH
            if is_fresh and not self._held_before(citation, path, content, git, since.base):
                return found
        return None

    def _content(self, path: str, limit: int = MAX_CITED_BYTES) -> Content | None:
        if path not in self._contents and (content := read_content(self._repo, path, limit)):
            self._contents[path] = content
        return self._contents.get(path)

    def _held_before(
        self, citation: Citation, path: str, now: Content, git: GitState | None, base: str | None
    ) -> bool:
        if git and (uncommitted := git.changes.get(path)):
            return uncommitted.endswith(object_id(self._repo.algorithm, "blob", now.raw))
        shown = self._repo.git.attempt("cat-file", "blob", f"{base}:{path}") if base else None
        if shown is None or shown.returncode:
            return False
        then = Content(shown.stdout)
        return bool(then.find(citation.excerpt)) if citation.excerpt else then.sha256 == now.sha256

    def _difference(self, head: str | None) -> _Difference:
        if head not in self._differences:
            repo = self._repo
            is_here = head and repo.is_object_id(head) and repo.resolve(f"{head}^{{tree}}")[0]
            base = head if is_here else None
            # Rename detection may need blobs that a partial clone lacks.
            ask = ("diff-index", "-z", "--name-status", base or repo.empty_tree)
            listing = repo.git.attempt(*ask, "-M")
            output = repo.git.run(*ask) if listing.returncode else listing.stdout
            fields = iter(output.decode(errors="surrogateescape").split("\0")[:-1])
            touched, renamed = list(self._untracked), {}
            for state in fields:
                path = next(fields)
                if state.startswith("R"):
                    renamed[path] = next(fields)
                if state != "D":
                    touched.append(renamed.get(path, path))
            self._differences[head] = _Difference(base, touched, renamed)
        return self._differences[head]

    @cached_property
    def _untracked(self) -> list[str]:
        return self._repo.git.fields("ls-files", "-z", "--others", "--exclude-standard")


def _same_lines(content: Content, excerpt: Excerpt) -> tuple[int, int] | None:
    """Where the cited lines are. A copy that was there all along does not stand in for them."""
    found = content.find(excerpt)
    in_place = [r for r in found if content.surroundings(*r) == (excerpt.above, excerpt.below)]
    return next(iter(in_place or (found if len(found) >= excerpt.copies else ())), None)


def _likely_lines(content: Content, excerpt: Excerpt) -> tuple[int, int] | None:
    """What lies between the cited lines' old neighbours; None if that cannot be told."""
    above = [0] if excerpt.above is None else content.numbers_of(excerpt.above)
    below = [len(content.lines) + 1] if excerpt.below is None else content.numbers_of(excerpt.below)
    top = min(above, key=lambda number: abs(number - excerpt.first), default=None)
    bottom = next((number for number in below if top is not None and number > top), None)
    if top is None or bottom is None:
        return None
    filled = [n for n in range(top + 1, bottom) if content.lines[n - 1].strip()]
    return (filled[0], filled[-1]) if filled else None


def _holds_distinctly(content: Content, excerpt: Excerpt | None, file_is_gone: bool) -> bool:
    for first, last in content.find(excerpt) if excerpt else ():
        size = sum(len(line.strip()) for line in content.lines[first - 1 : last])
        around = (excerpt.above, excerpt.below) if excerpt and file_is_gone else None
        if size >= _DISTINCTIVE_BYTES or content.surroundings(first, last) == around:
            return True
    return False
