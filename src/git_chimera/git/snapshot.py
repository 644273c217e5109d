"""The tree that `git add -A; git commit` would make now, without storing any content."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from git_chimera.git.diff import Content, Worktree, diff_trees
from git_chimera.git.process import UNLOCATED, Git, nul_terminated
from git_chimera.git.scratch import Scratch

# Index entries that git does not compare with the disk, and submodules, in `ls-files -v -s -z`.
_SPECIAL_ENTRY = rb"\0(?:([a-zS]) (\d+)|[A-Z] (160000)) (\w+) \d\t([^\0]*)"
_SUBMODULE = "160000"
_LARGE_INDEX_BYTES = 1 << 20  # some 10,000 files, from where a thread earns its start

A = TypeVar("A")
B = TypeVar("B")


class Movement(NamedTuple):
    """What happened to a snapshot's files since it was taken."""

    changed: list[str]
    rewritten: list[str]  # written to, but holding the same bytes as before


class Snapshot:
    """A fingerprint of the working tree. Its trees live as long as the scratch folder."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._top = scratch.repo.top
        self._git = scratch.git("index")
        self._unwatched: dict[str, str] = {}
        self._submodules: list[str] = []
        self.head = scratch.repo.head()
        #: Paths whose bytes the tree cannot show, each with the reason.
        self.hidden: dict[str, str] = {}
        both = _side_by_side if self._copy_index() > _LARGE_INDEX_BYTES else _in_turn
        self._stage(*both(self._stat_dirty, self._untracked))
        self.tree, _ = both(self._write_tree, self._find_special_entries)
        self.hidden |= self._unseen_edits(untracked=True)
        differences = diff_trees(self._git, self.head.tree, self.tree)
        self.changes: dict[str, Content] = {path: new for path, (_, new) in differences.items()}

    @property
    def worktree(self) -> Worktree:
        return Worktree(self.head.commit, self.changes)

    def movement(self) -> Movement:
        """Compare the snapshot's files with the disk now. New files are not looked at."""
        suspects = self._stat_dirty()
        changed = set(self._unseen_edits(untracked=False)) - set(self.hidden)
        if any(suspects):
            self._stage(suspects, [])
            changed.update(diff_trees(self._git, self.tree, self._write_tree()))
        # Git takes a fresh symbolic link for changed, as it cannot read the blob we did not store.
        same = (p for p in suspects[1] if p not in changed and not (self._top / p).is_symlink())
        return Movement(sorted(changed), sorted(same))

    def _write_tree(self) -> str:
        return self._git.line("write-tree", "--missing-ok")

    def _copy_index(self) -> int:
        """Returns its size."""
        try:
            with open(self._scratch.repo.index, "rb") as original:
                written = os.fstat(original.fileno()).st_mtime_ns
                size = (self._scratch.folder / "index").write_bytes(original.read())
        except FileNotFoundError:
            return 0
        # Git re-reads files as new as the index. A fresh time would hide same-second edits.
        os.utime(self._scratch.folder / "index", ns=(written, written))
        return size

    def _stat_dirty(self) -> tuple[list[str], list[str]]:
        """Indexed paths that are gone, and those that may have changed."""
        fields = self._git.fields("diff-files", "-z", "--name-status", "--ignore-submodules=dirty")
        states = dict(zip(fields[1::2], fields[::2], strict=True))
        gone = [path for path, state in states.items() if state == "D"]
        return gone, [path for path, state in states.items() if state != "D"]

    def _untracked(self) -> list[str]:
        paths = []
        for path in self._git.fields("ls-files", "-z", "--others", "--exclude-standard"):
            if path.endswith("/"):
                path = path.removesuffix("/")
                if self._nested(path).attempt("rev-parse", "--verify", "-q", "HEAD").returncode:
                    self.hidden[path] = "a nested repository with no commit"
                    continue
            paths.append(path)
        return paths

    def _stage(self, known: tuple[list[str], list[str]], new: Sequence[str]) -> None:
        gone, edited = known
        # Removals go first: a file may have become a folder, or a folder a link.
        if gone:
            remove = ("update-index", "-z", "--force-remove", "--stdin")
            self._git.run(*remove, stdin=nul_terminated(gone))
        if edited or new:
            add = ("update-index", "-z", "--add", "--remove", "--replace", "--info-only", "--stdin")
            self._git.run(*add, stdin=nul_terminated([*edited, *new]))

    def _find_special_entries(self) -> None:
        listing = b"\0" + self._git.run("ls-files", "-v", "--stage", "-z")
        for flag, mode, submodule, oid, name in re.findall(_SPECIAL_ENTRY, listing):
            path = os.fsdecode(name)
            if (mode or submodule).decode() == _SUBMODULE:
                self._submodules.append(path)
            # Outside a sparse checkout's cone, files are absent by design.
            if flag and (os.path.lexists(self._top / path) or not self._is_sparse(flag)):
                self._unwatched[path] = f"{mode.decode()} {oid.decode()}"

    def _is_sparse(self, flag: bytes) -> bool:
        return flag in b"sS" and self._scratch.repo.config.flag("core.sparseCheckout")

    def _unseen_edits(self, *, untracked: bool) -> dict[str, str]:
        """Edits that leave the tree's id as it is."""
        edits = {}
        if self._unwatched:
            git = self._scratch.blank_index("unwatched")
            entries = [f"{content}\t{path}" for path, content in self._unwatched.items()]
            git.run("update-index", "-z", "--index-info", stdin=nul_terminated(entries))
            for path in git.fields("ls-files", "-z", "--modified"):
                edits[path] = "edited, but marked assume-unchanged or skip-worktree"
        for path in self._submodules:
            if (self._top / path / ".git").exists():
                others = f"--untracked-files={'normal' if untracked else 'no'}"
                status = (
                    "status",
                    "--porcelain",
                    "--ignore-submodules=" + ("none" if untracked else "untracked"),
                )
                if self._nested(path).run(*status, others):
                    edits[path] = "a submodule with uncommitted changes"
            elif (self._top / path).is_dir() and any((self._top / path).iterdir()):
                edits[path] = "a submodule's folder with files but no repository"
        return edits

    def _nested(self, path: str) -> Git:
        return Git(self._top / path).using(UNLOCATED)


def _in_turn(one: Callable[[], A], other: Callable[[], B]) -> tuple[A, B]:
    return one(), other()


def _side_by_side(one: Callable[[], A], other: Callable[[], B]) -> tuple[A, B]:
    results: list[B] = []

    def attempt() -> None:
        with suppress(Exception):
            results.append(other())

    thread = threading.Thread(target=attempt)
    thread.start()
    try:
        first = one()
    finally:
        thread.join()
    return first, results[0] if results else other()  # a failure repeats itself here
