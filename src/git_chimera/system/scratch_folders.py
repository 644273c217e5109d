"""Temporary folders that do not outlast their process for long, even if it is killed.

A folder is locked while it is in use, and the system ends that lock on any death. Whoever makes
the next folder in the same place deletes those that nobody holds.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

_PREFIX = "git-chimera-tmp-"


class ScratchFolder:
    """A new, private, empty folder in `parent`; by default, among the system's temporary files."""

    def __init__(self, parent: Path | None = None) -> None:
        if parent is None:
            import tempfile

            parent = Path(tempfile.gettempdir()).resolve()
        _delete_abandoned(parent)
        while True:
            self.path = parent / f"{_PREFIX}{os.urandom(6).hex()}"
            self.path.mkdir(mode=0o700)
            self._lock = None
            # Another process may take it for abandoned before it is locked. Where folders cannot
            # be locked at all, none is ever taken for abandoned.
            try:
                self._lock = _locked(self.path)
            except (BlockingIOError, FileNotFoundError):
                continue
            except OSError:
                return
            if self.path.is_dir():
                return
            os.close(self._lock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Delete the folder with all that it holds."""
        _delete(str(self.path))
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None


def _locked(folder: Path) -> int:
    """Open and lock a folder of this user. Raises `BlockingIOError` if it is in use."""
    if sys.platform == "win32":
        raise OSError("a folder cannot be locked here")
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        if os.fstat(descriptor).st_uid != os.geteuid():
            raise PermissionError(folder)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _delete_abandoned(parent: Path) -> None:
    with suppress(OSError):
        for name in (name for name in os.listdir(parent) if name.startswith(_PREFIX)):
            with suppress(OSError):
                descriptor = _locked(parent / name)
                _delete(str(parent / name))
                os.close(descriptor)


def _delete(folder: str) -> None:
    """Delete what can be deleted, also in folders that a command has made read-only."""
    with suppress(OSError, RecursionError):
        os.chmod(folder, 0o700)
        with os.scandir(folder) as entries:
            for entry in list(entries):
                if entry.is_dir(follow_symlinks=False):
                    _delete(entry.path)
                else:
                    with suppress(OSError):
                        os.unlink(entry.path)
        os.rmdir(folder)
