"""Bringing the cache up to date in a process of its own, for those who cannot wait for it."""

import sys
from contextlib import suppress
from pathlib import Path

from git_chimera.git.repo import GitRepo
from git_chimera.store.log import Store
from git_chimera.system.locks import FileLock, LockTimeoutError
from git_chimera.util import background

_GLANCE_SECONDS = 0.02  # a hook may be holding the lock only to see if it is free


def start(lock: Path, module: str, *arguments: str) -> None:
    """Run a module unless `lock` is held. It inherits the lock, whose number is its last word."""
    with suppress(LockTimeoutError, OSError), FileLock(lock).held(_GLANCE_SECONDS) as descriptor:
        background.start(module, *arguments, str(descriptor), keep=[descriptor])


def warm_later(store: Store) -> None:
    if not store.spooled():  # then no cache lasts
        start(store.folder / "warming-fixes.lock", __name__, str(store.repo.git.cwd))


def warm(store: Store) -> None:
    """All that an account of a failure needs."""
    from git_chimera.memory.index import MEMORIES
    from git_chimera.recall.fixes.api import VIEWS

    for view in (MEMORIES, *VIEWS):  # each in a query of its own, to let others in
        store.cache.query(lambda db: None, view)


if __name__ == "__main__":
    warm(Store(GitRepo.discover(Path(sys.argv[1]))))
