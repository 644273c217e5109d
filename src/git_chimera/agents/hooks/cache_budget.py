"""A hook does not wait for the cache. It goes on without, and leaves that work to `warming`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from git_chimera.agents.hooks.paths import HookPaths
from git_chimera.store.cache.ingest import BacklogError
from git_chimera.store.log import Store
from git_chimera.system.locks import LockTimeoutError

#: What a query raises instead of making a hook wait.
BEHIND = (BacklogError, LockTimeoutError)
MAX_BACKLOG = 1500  # objects, which is 500 appends
_WAIT_SECONDS = 1.0  # for the query of another process


class CacheBudget:
    def __init__(self, store: Store, paths: HookPaths) -> None:
        self._paths = paths
        self._stores = [store, *([store.private] if store.has_private else [])]
        self._stores += [store.personal] if store.has_personal else []
        #: Where `.git` is read-only, no cache lasts, so there is none to warm.
        self.can_warm = not paths.is_spooled
        self.is_behind = False

    def begin(self) -> None:
        wait = 0.0 if self._paths.is_warming() else _WAIT_SECONDS
        for store in self._stores:
            store.cache.max_backlog = MAX_BACKLOG if self.can_warm else 10 * MAX_BACKLOG
            store.cache.wait = wait

    def fall_behind(self) -> None:
        """One query gave up; the next ones need not find that out again."""
        self.is_behind = True
        self._stores[0].cache.max_backlog, self._stores[0].cache.wait = 0, 0.0

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """For a write that must not be cut in two, once the cache is known to be at hand."""
        cache = self._stores[0].cache
        max_backlog, cache.max_backlog = cache.max_backlog, None
        try:
            yield
        finally:
            cache.max_backlog = max_backlog

    def hand_over(self) -> None:
        """Start the background work if there is any, unless it is under way."""
        if self.is_behind and self.can_warm:
            from git_chimera.recall.warming import start

            paths = self._paths
            start(Path(paths.warming_lock), f"{__package__}.warming", paths.top, paths.git_dir)
