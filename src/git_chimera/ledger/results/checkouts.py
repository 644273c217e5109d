"""Telling which checkout a file belongs to, without starting git."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def checkout_of(path: Path) -> Path | None:
    """The top of the nearest worktree that holds `path`, which is absolute and has no links."""
    return next((at for at in (path, *path.parents) if os.path.lexists(at / ".git")), None)


def repository_of(top: Path) -> Path:
    """The git folder that all worktrees of one repository share."""
    folder = top / ".git"
    with suppress(OSError, ValueError):
        folder = top / folder.read_text().strip().removeprefix("gitdir: ")
        folder /= (folder / "commondir").read_text().strip()
    return Path(os.path.realpath(folder))


def loaded_elsewhere(loaded: Iterable[str], top: Path) -> str | None:
    """A loaded file that belongs to the project at `top`, but lies in another checkout of it.

    Any file of another worktree does. A file of another repository does only if it was loaded in
    place of the file with the same path here, which shows that repository to be a clone.
    """
    files = {Path(os.path.realpath(file)) for file in loaded}
    checkouts = {folder: checkout_of(folder) for folder in {file.parent for file in files}}
    repositories = {other: repository_of(other) for other in {top, *checkouts.values()} if other}
    for file in sorted(files, key=lambda file: (len(file.parts), file)):
        if (other := checkouts[file.parent]) is None or other == top:
            continue
        ours = top / file.relative_to(other)
        was_replaced = os.path.isfile(ours) and Path(os.path.realpath(ours)) not in files
        is_submodule = repositories[other].is_relative_to(repositories[top] / "modules")
        if repositories[other] == repositories[top] or (was_replaced and not is_submodule):
            return str(file)
    return None
