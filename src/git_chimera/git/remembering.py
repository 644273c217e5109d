"""For a process that lasts: not asking git again what cannot have changed."""

import os
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from git_chimera.config import Config, config_home
from git_chimera.git.repo import GitRepo

T = TypeVar("T")

#: By repository and question: what git's files held, and what git answered then.
_ANSWERS: dict[tuple[Path, str], tuple[object, Any]] = {}


class RememberingRepo(GitRepo):
    """Gives git's last answer for as long as the files that it came from are the same."""

    @classmethod
    def like(cls, found: GitRepo) -> Self:
        """The same place, as if it had just been discovered."""
        return cls(
            found.git_dir,
            found.algorithm,
            common_dir=found.common_dir,
            worktree=found.worktree,
            prefix=found.prefix,
            index=found.index,
        )

    @cached_property
    def config(self) -> Config:
        def ask() -> Config:
            return super(RememberingRepo, self).config

        return self._remembered("config", self._stored_settings, ask)

    def refs(self, *prefixes: str) -> dict[str, str]:
        if len(prefixes) != 1 or not prefixes[0].endswith("/"):
            return super().refs(*prefixes)
        (folder,) = prefixes
        listing = self._remembered(
            folder, lambda: self._stored_refs(folder), lambda: GitRepo.refs(self, folder)
        )
        return dict(listing)

    def _remembered(self, question: str, stored: Callable[[], object], ask: Callable[[], T]) -> T:
        """`stored` gives what the answer depends on, or None if that cannot be told."""
        if (before := stored()) is None:
            return ask()
        answer: T
        then, answer = _ANSWERS.get((self.git_dir, question), (None, None))
        if then != before:
            answer = ask()
            if stored() == before:
                _ANSWERS[self.git_dir, question] = (before, answer)
        return answer

    def _stored_settings(self) -> object:
        """Only git knows where the system's file is, so the minute stands in for that."""
        paths = [self.common_dir / "config", self.git_dir / "config.worktree"]
        paths += [Path.home() / ".gitconfig", config_home().with_name("git") / "config"]
        paths += map(Path, filter(None, [os.environ.get("GIT_CONFIG_GLOBAL")]))
        try:
            contents = [path.read_bytes() if path.exists() else b"" for path in paths]
        except OSError:
            return None
        if any(b"[include" in content.lower() for content in contents):
            return None
        return contents, time.monotonic() // 60

    def _stored_refs(self, prefix: str) -> object:
        """Loose refs and reftable's list by content, since a clock can be too coarse to tell."""
        top = self.common_dir
        tree = os.walk(f"{top}/{prefix}")
        paths = [os.path.join(folder, name) for folder, _, names in tree for name in names]
        tables, packed = f"{top}/reftable/tables.list", f"{top}/packed-refs"
        try:
            contents = {path: _read(path) for path in paths + [tables] * os.path.exists(tables)}
            stat = os.stat(packed) if os.path.exists(packed) else None
        except OSError:  # a writer is at work
            return None
        if any(content.startswith(b"ref:") for content in contents.values()):
            return None
        return contents, stat and (stat.st_ino, stat.st_size, stat.st_ctime_ns)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()
