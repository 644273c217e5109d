"""One exchange with one remote: look, take in, send."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from git_chimera.git.process import GitError
from git_chimera.git.reader import ObjectError
from git_chimera.ledger.policy.team import Team
from git_chimera.store.layout import LOG_PREFIX, log_kind
from git_chimera.store.log import Store
from git_chimera.store.notes import NOTES_REF, Notes
from git_chimera.store.tips import KnownTips
from git_chimera.sync import transport
from git_chimera.sync.foreign_notes import merge_notes
from git_chimera.sync.incoming import take_in
from git_chimera.sync.outgoing import inspect
from git_chimera.sync.remote import BRANCH_SETTING, NOTES, Remote, stream_of
from git_chimera.sync.streams import Stream
from git_chimera.verify.spec import log_specs


def published_tips(store: Store) -> KnownTips:
    """Tips that have been outside this clone. What they reach can no longer be purged."""
    return KnownTips(store.repo, store.paths.published_tips)


def is_shared(name: str) -> bool:
    spec = log_specs().get(log_kind(name))
    return spec is None or spec.shared


class Exchange:
    def __init__(self, store: Store, team: Team, remote: Remote) -> None:
        self._store, self._team, self._remote = store, team, remote
        self._published = published_tips(store)
        self._theirs: dict[str, str] = {}
        self._broken: set[str] = set()  # names there
        self._streams: dict[str, Stream] = {}

    @property
    def streams(self) -> list[Stream]:
        return sorted(
            self._streams.values(), key=lambda stream: (stream.name == NOTES, stream.name)
        )

    def look(self, *, remember: bool = True) -> None:
        """Fetch into staging. With `remember`, notice what the remote has lost since last time."""
        before = self._remote.staged(self._store) if remember else {}
        transport.fetch_refs(self._store, self._remote)
        self._theirs = {
            n: t for n, t in self._remote.staged(self._store).items() if is_shared(stream_of(n))
        }
        for name, tip in before.items():
            now = self._theirs.get(name)
            if name == stream_of(name) and not (now and self._store.repo.is_ancestor(tip, now)):
                self._stream(name).rewound = True

    def take_in(self, only: str | None = None) -> None:
        for name, tip in sorted(
            self._theirs.items(), key=lambda item: item[0].startswith("inbox/")
        ):
            log = stream_of(name)
            if only not in (None, log):
                continue
            stream, before = self._stream(log), self._ours().get(log)
            if log == NOTES:
                self._merge_notes(name, tip)
            else:
                intake = take_in(self._store, self._team, log, tip, self._remote.staged_ref(name))
                stream.fetched += intake.records
                stream.errors += intake.errors
                if intake.errors:
                    self._broken.add(name)
            if self._ours().get(log) != before:
                stream.merged = True
                self._published.advance(log, tip, [])

    def prepare(self, allowed: Collection[str]) -> dict[str, str]:
        """The tip of each stream that has something to send, and may."""
        ready = {}
        for name, tip in self._ours().items():
            stream, main = self._stream(name), self._theirs.get(name)
            if name in self._broken or (main and self._store.repo.is_ancestor(tip, main)):
                continue
            if name != NOTES:
                there = [
                    t
                    for n, t in self._theirs.items()
                    if stream_of(n) == name and n not in self._broken
                ]
                stream.leaving, errors = inspect(self._store, self._team, name, tip, there)
                stream.errors += errors
                excused = (*allowed, *self._team.policy.quarantine)
                stream.secrets = [
                    r for r in stream.leaving if r.secrets and not r.id.startswith(excused)
                ]
                if errors or stream.secrets:
                    continue
            ready[name] = tip
        if any(stream.secrets for stream in self._streams.values()):
            ready.pop(NOTES, None)  # they quote the records
        for name in ready:
            self._stream(name).is_ready = True
        return ready

    def send(self, ready: dict[str, str]) -> None:
        """Push. What loses a race goes to the inbox, which any later sync empties."""
        earlier = self._mark_published(
            ready
        )  # first, since a push that is cut off may still have arrived
        forward = {
            n: t
            for n, t in ready.items()
            if n not in self._theirs or self._store.repo.is_ancestor(self._theirs[n], t)
        }
        lost = self._push(forward).keys() | (ready.keys() - forward.keys())
        inbox = {f"inbox/{ready[name]}/{name}": ready[name] for name in lost}
        refused = self._push({name: tip for name, tip in inbox.items() if name not in self._theirs})
        refused = self._push({name: inbox[name] for name in refused})  # a twin may have been first
        for name in ready:
            stream, why = self._stream(name), refused.get(f"inbox/{ready[name]}/{name}")
            stream.sent, stream.via_inbox = why is None, why is None and name in lost
            if why:
                self._published.replace(name, earlier[name])
                stream.refusal = self._explained(why)
        self._empty_inbox()

    @contextmanager
    def publishing(self, tips: dict[str, str]) -> Iterator[None]:
        """Around a git call that lets `tips` out whole, or fails and lets out nothing."""
        earlier = self._mark_published(tips)
        try:
            yield
        except GitError:
            for name, known in earlier.items():
                self._published.replace(name, known)
            raise

    def _mark_published(self, tips: dict[str, str]) -> dict[str, list[str]]:
        """Returns what was marked before."""
        earlier = {name: self._published.of(name) for name in tips}
        for name, tip in tips.items():
            self._published.advance(
                name, tip, [self._theirs.get(name)] if name not in self._broken else []
            )
        return earlier

    def _ours(self) -> dict[str, str]:
        logs = {log: tip for log, tip in self._store.tips().items() if is_shared(log)}
        notes = Notes(self._store).tip()
        return {**logs, NOTES: notes} if notes else logs

    def _stream(self, name: str) -> Stream:
        return self._streams.setdefault(
            name, Stream(name, NOTES_REF if name == NOTES else LOG_PREFIX + name)
        )

    def _merge_notes(self, name: str, tip: str) -> None:
        ours = Notes(self._store).tip()
        if ours and self._store.repo.is_ancestor(tip, ours):
            return
        try:
            merge_notes(self._store, tip)
        except (GitError, ObjectError) as error:
            self._broken.add(name)
            cause = error.cause if isinstance(error, GitError) else error.message
            self._store.reporter.warn(f"the remote's notes were left out: {cause}")

    def _push(self, updates: dict[str, str]) -> dict[str, str]:
        refused = transport.push_refs(self._store, self._remote, updates)
        self._restage((name, tip) for name, tip in updates.items() if name not in refused)
        return refused

    def _restage(self, arrived: Iterable[tuple[str, str]]) -> None:
        commands = []
        for name, tip in arrived:
            ref = self._remote.staged_ref(name)
            commands.append(f"update {ref} {tip}\n" if tip else f"delete {ref}\n")
            self._theirs[name] = tip
        self._theirs = {name: tip for name, tip in self._theirs.items() if tip}
        if commands:
            self._store.repo.git.run("update-ref", "--stdin", stdin="".join(commands).encode())

    def _empty_inbox(self) -> None:
        def is_merged_there(name: str, tip: str) -> bool:
            log = stream_of(name)
            main = None if log == name or log in self._broken else self._theirs.get(log)
            return main is not None and self._store.repo.is_ancestor(tip, main)

        self._push({name: "" for name, tip in self._theirs.items() if is_merged_there(name, tip)})

    def _explained(self, why: str) -> str:
        if self._remote.branch_prefix:
            return why
        return (
            f"{why}. If this host takes only branches, run `git config {BRANCH_SETTING}"
            " chimera` in every clone"
        )
