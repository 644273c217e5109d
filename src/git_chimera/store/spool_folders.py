"""Where a clone's spooled commits may lie: in each of its worktrees, and outside all of them.

Every command asks, so the folders are found without starting git.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from git_chimera.git.repo import GitRepo
from git_chimera.git.worktree_list import worktree_tops
from git_chimera.settings import data_home
from git_chimera.system.private_folders import is_private, temporary_folders

SPOOL_FOLDER = ".chimera/spool"


class SpoolFolders:
    def __init__(self, repo: GitRepo) -> None:
        self._repo = repo

    def existing(self) -> list[Path]:
        """The folders that exist and are safe to read from and delete in."""
        inside = (top / SPOOL_FOLDER for top in worktree_tops(self._repo, holding=SPOOL_FOLDER))
        outside = (folder for folder in self._outside if os.path.isdir(folder))
        return [
            *(folder for folder in inside if not is_redirected(folder)),
            *(folder for folder in outside if is_private(folder.parent)),
        ]

    def writable_outside(self) -> Iterator[Path]:
        """The folders outside the worktrees that may take a copy, the most lasting first."""
        for folder in self._outside:
            with suppress(OSError):
                folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if is_private(folder.parent):
                yield folder

    def remove_if_empty(self, folder: Path) -> None:
        if folder in self._outside:
            with suppress(OSError):
                folder.rmdir()
                folder.parent.rmdir()

    @cached_property
    def _outside(self) -> list[Path]:
        """In the user's data folder, or where a sandbox forbids that, among temporary files."""
        parents = temporary_folders("git-chimera-spool")
        with suppress(RuntimeError):  # there may be no home folder
            parents.insert(0, data_home() / "spool")
        top = self._repo.worktree
        name = self._clone_name()
        return [parent / name for parent in parents if not (top and parent.is_relative_to(top))]

    def _clone_name(self) -> str:
        """A name that another repository, made later at the same path, does not get."""
        common = os.path.realpath(self._repo.common_dir)
        birth: object = None
        with suppress(OSError):
            birth = os.stat(common).st_ino
            birth = os.stat(f"{common}/description").st_mtime_ns  # `git init` writes it
        return hashlib.sha256(os.fsencode(f"{common}\0{birth}")).hexdigest()[:24]


def is_redirected(folder: Path) -> bool:
    """A checkout can hold links, and we must not write or delete wherever they point."""
    return folder.is_symlink() or folder.parent.is_symlink()
