"""Noticing files that change while a command runs, even if they are changed back."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from git_chimera.errors import ChimeraError
from git_chimera.git.snapshot import Movement, Snapshot

_FIRST_LOOK_SECONDS = 0.2
_REST_FACTOR = 20  # looking takes at most a twentieth of the time


class Watch:
    """Compares the files with `snapshot` now and then while entered, and in `movement`."""

    def __init__(self, snapshot: Snapshot | None, index: Path) -> None:
        self._snapshot = snapshot
        self._index = index
        self._index_before = _identity(index)
        self._changed: set[str] = set()
        self._rewritten: set[str] = set()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._keep_looking, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._thread.join()

    def movement(self) -> Movement:
        self._look()
        # Written to while git rewrote the index: a stash or a checkout, there and back.
        if _identity(self._index) != self._index_before:
            self._changed |= self._rewritten
        return Movement(sorted(self._changed), sorted(self._rewritten - self._changed))

    def _keep_looking(self) -> None:
        rest = _FIRST_LOOK_SECONDS
        while not self._done.wait(rest) and not self._changed:
            began = time.monotonic()
            with suppress(ChimeraError, OSError):  # the last look reports what persists
                self._look()
            rest = max(_FIRST_LOOK_SECONDS, (time.monotonic() - began) * _REST_FACTOR)

    def _look(self) -> None:
        if self._snapshot:
            changed, rewritten = self._snapshot.movement()
            self._changed.update(changed)
            self._rewritten.update(rewritten)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
