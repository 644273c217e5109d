"""Finished commits that wait in the working tree because `.git` could not be written."""

import json
import os
from binascii import a2b_base64, b2a_base64
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from git_chimera.errors import SystemFailureError
from git_chimera.git.objects import GitObject, object_id
from git_chimera.store.layout import Append, is_log_name
from git_chimera.system.locks import FileLock
from git_chimera.util.files import write_atomically

SPOOL_FOLDER = ".chimera/spool"
_MAX_FILE_BYTES = 256 << 20


class Spooled(NamedTuple):
    path: Path
    log: str
    commit: str
    objects: dict[str, GitObject]


class Spool:
    """One JSON file for each append, numbered in order, in a folder that git ignores.

    Each also holds the objects of the one before it in its log. A commit needs all its ancestors,
    so one damaged file would otherwise take every later one with it.
    """

    def __init__(self, worktree: Path, algorithm: str) -> None:
        self.folder = worktree / SPOOL_FOLDER
        self.lock = FileLock(self.folder / "lock")
        self._algorithm = algorithm

    def prepare(self) -> None:
        if self._is_redirected():
            raise SystemFailureError(
                "SPOOL_UNSAFE", f"{SPOOL_FOLDER} lies behind a symbolic link", "Remove the link."
            )
        if not (self.folder / ".gitignore").exists():
            write_atomically(self.folder / ".gitignore", b"*\n")

    def files(self, pattern: str = "*.json") -> list[Path]:
        if not os.path.isdir(self.folder) or self._is_redirected():
            return []
        paths = (path for path in self.folder.glob(pattern) if not path.is_symlink())
        return sorted(path for path in paths if path.is_file() or path.is_dir())

    def is_waiting(self) -> bool:
        return bool(self.files() or self.files("*.state"))

    def add(self, log: str, append: Append) -> None:
        objects = [
            [kind, b2a_base64(data, newline=False).decode()]
            for kind, data in append.objects.values()
        ]
        fields = {"log": log, "commit": append.commit, "objects": objects}
        entry = json.dumps({**fields, "earlier": self._newest_objects(log)})
        if len(entry) > _MAX_FILE_BYTES:
            entry = json.dumps(fields)
        numbers = (path.name.partition("-")[0] for path in self.files())
        number = max((int(n) for n in numbers if n.isdecimal()), default=0) + 1
        path = self.folder / f"{number:08}-{append.commit}.json"
        write_atomically(path, entry.encode(), durable=True)

    def read(self, path: Path) -> Spooled:
        """Raises ValueError if the file is no spooled commit."""
        try:
            if path.stat().st_size > _MAX_FILE_BYTES:
                raise ValueError("it is too large")
            entry = json.loads(path.read_bytes())
            encoded = [*entry["objects"], *entry.get("earlier", ())]
            objects = [GitObject(kind, a2b_base64(data)) for kind, data in encoded]
            by_id = {object_id(self._algorithm, *found): found for found in objects}
            if any(found.kind not in ("commit", "tree", "blob") for found in objects):
                raise ValueError("it holds an unknown kind of object")
            if not is_log_name(entry["log"]) or entry["commit"] not in by_id:
                raise ValueError("it does not hold the commit that it names")
            return Spooled(path, entry["log"], entry["commit"], by_id)
        except (OSError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"it cannot be read ({error})") from None

    def entries(self) -> list[Spooled]:
        """The readable entries, oldest first."""
        entries = []
        for path in self.files():
            try:
                entries.append(self.read(path))
            except ValueError:
                continue  # reported by the command that takes the spool in
        return entries

    def _newest_objects(self, log: str) -> object:
        for path in reversed(self.files()):
            with suppress(ValueError, OSError):
                if self.read(path).log == log:
                    return json.loads(path.read_bytes())["objects"]
        return []

    def _is_redirected(self) -> bool:
        # A checkout can hold links, and we must not write or delete wherever they point.
        return self.folder.is_symlink() or self.folder.parent.is_symlink()
