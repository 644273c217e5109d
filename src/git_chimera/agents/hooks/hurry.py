"""A hook does not wait for the cache. It goes on without, and leaves that work to `warming`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from git_chimera.agents.hooks.place import Place
from git_chimera.files import LockTimeoutError
from git_chimera.store.ingest import BacklogError
from git_chimera.store.log import Store

#: What a query raises instead of making a hook wait.
BEHIND = (BacklogError, LockTimeoutError)
PATIENCE = 1500  # objects, which is 500 appends
_WAIT_SECONDS = 1.0  # for the query of another process


class Hurry:
    def __init__(self, store: Store, place: Place) -> None:
        self._place = place
        self._stores = [store, *([store.private] if store.has_private else [])]
        self._stores += [store.personal] if store.has_personal else []
        #: Where `.git` is read-only, no cache lasts, so there is none to warm.
        self.can_warm = not place.is_spooled
        self.is_behind = False

    def begin(self) -> None:
        wait = 0.0 if self._place.is_warming() else _WAIT_SECONDS
        for store in self._stores:
            store.cache.patience = PATIENCE if self.can_warm else 10 * PATIENCE
            store.cache.wait = wait

    def fall_behind(self) -> None:
        """One query gave up; the next ones need not find that out again."""
        self.is_behind = True
        self._stores[0].cache.patience, self._stores[0].cache.wait = 0, 0.0

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """For a write that must not be cut in two, once the cache is known to be at hand."""
        cache = self._stores[0].cache
        patience, cache.patience = cache.patience, None
        try:
            yield
        finally:
            cache.patience = patience

    def hand_over(self) -> None:
        """Start the background work if there is any, unless it is under way."""
        if self.is_behind and self.can_warm:
            from git_chimera.recall.warming import start

            place = self._place
            start(Path(place.warming_lock), f"{__package__}.warming", place.top, place.git_dir)
