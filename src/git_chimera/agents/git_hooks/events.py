"""What git's hooks do. Work that would delay a commit goes on in the background."""

import signal
import sys
from collections.abc import Sequence

from git_chimera.api import Repository
from git_chimera.errors import SystemFailureError
from git_chimera.ledger.annotate import annotate, describe, reannotate
from git_chimera.reporter import Reporter
from git_chimera.store.cache.ingest import BacklogError
from git_chimera.store.log import Store
from git_chimera.system.locks import LockTimeoutError
from git_chimera.util.text import command_line, count, join_first, one_line

_PATIENCE = 450  # objects, which is 150 appends
_MOST_REWRITTEN = 5
_SYNC_SECONDS = 30


class _HookReporter(Reporter):
    def show(self, message: str) -> None:
        tell(message)


def tell(message: str) -> None:
    print(f"chimera: {one_line(message)}", file=sys.stderr)


def _store() -> Store:
    return Repository(reporter=_HookReporter()).store


def post_commit(args: Sequence[str]) -> None:
    store = _store()
    if (store.repo.git_dir / "rebase-merge" / "git-rebase-todo").exists() and _is_picking(store):
        return  # post-rewrite sees all of a rebase's commits at once
    for commit in describe(store.repo, ["HEAD"], "--max-count=1"):
        try:
            misses = annotate(store, commit, _PATIENCE)
        except (BacklogError, LockTimeoutError):
            _later(f"{commit.id} {commit.id}\n")
            return
        for argv, paths in misses:
            tell(
                f"`{command_line(argv, 60)}` passed, but not on this commit's bytes:"
                f" {count(len(paths), 'file')} differed: {join_first(paths, 10)}"
            )


def _is_picking(store: Store) -> bool:
    # At an `edit` or `break` the user makes commits that post-rewrite may never name.
    done = store.repo.git_dir / "rebase-merge" / "done"
    last = done.read_bytes().strip().rpartition(b"\n")[2] if done.exists() else b""
    return last.startswith((b"pick ", b"fixup ", b"squash ", b"reword "))


def post_rewrite(args: Sequence[str]) -> None:
    store, listing = _store(), sys.stdin.read()
    try:
        if listing.count("\n") > _MOST_REWRITTEN:
            raise BacklogError
        reannotate(store, _pairs(listing), _PATIENCE)
    except (BacklogError, LockTimeoutError):
        _later(listing)


def catch_up(args: Sequence[str]) -> None:
    """The background half of the two hooks above. Reads "old new" lines, as post-rewrite does."""
    pairs = _pairs(sys.stdin.read())
    reannotate(_store(), pairs)


def pre_push(args: Sequence[str]) -> None:
    from git_chimera.sync.api import Sync
    from git_chimera.sync.remote import choose_remote

    def give_up(*_: object) -> None:
        raise SystemFailureError(
            "TIMEOUT", f"the sync took over {_SYNC_SECONDS} s; run `git chimera sync`"
        )

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_SYNC_SECONDS)
    store = _store()
    remote = choose_remote(store)
    # A push to some other place, such as a deployment, is no reason to send records.
    if store.repo.config.get("chimera.remote") or remote.target in args[:1]:
        for stream in Sync(store).sync().streams:
            if stream.status != "OK":
                tell(f"{stream.name} is not synced ({stream.status}); `git chimera sync` says why")


def _pairs(listing: str) -> list[tuple[str, str]]:
    return [(words[0], words[1]) for line in listing.splitlines() if len(words := line.split()) > 1]


def _later(listing: str) -> None:
    from git_chimera.util import background

    background.start("git_chimera", "hook", "catch-up", stdin=listing.encode())
