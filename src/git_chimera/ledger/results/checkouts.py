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
    """A loaded file that lies in another checkout and stands in for one of those under `top`."""
    files = {Path(os.path.realpath(file)) for file in loaded}
    checkouts = {folder: checkout_of(folder) for folder in {file.parent for file in files}}
    for file in sorted(files, key=lambda file: (len(file.parts), file)):
        other = checkouts[file.parent]
        if (
            other is None
            or other == top
            or repository_of(other).is_relative_to(repository_of(top) / "modules")
        ):
            continue
        ours = top / file.relative_to(other)
        if os.path.isfile(ours) and Path(os.path.realpath(ours)) not in files:
            return str(file)
    return None
