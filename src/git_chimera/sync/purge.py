"""Taking records out of history that never left this clone: the one exception to append-only."""

import hashlib
import shutil
from base64 import b64decode
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from git_chimera.errors import RefusedError
from git_chimera.git.objects import Commit, GitObject, object_id, with_signature
from git_chimera.git.reader import ObjectError, ObjectReader
from git_chimera.git.writer import Writer
from git_chimera.ledger.records import Claim, Purge, SignedReceipt
from git_chimera.store.cache import lookup
from git_chimera.store.layout import (
    LEDGER,
    LOG_PREFIX,
    MAX_SOURCE_BYTES,
    build_append,
    log_kind,
    read_contents,
)
from git_chimera.store.log import Store
from git_chimera.store.notes import NOTES_REF, Notes, named_record
from git_chimera.store.packing import delete_objects, deleting
from git_chimera.store.purged import note_purged
from git_chimera.store.record import MAX_RECORD_BYTES, Json, encode_record
from git_chimera.store.schema import to_fields
from git_chimera.store.signing import sshsig
from git_chimera.store.walk import parents_first, walk
from git_chimera.sync.api import sync_lock
from git_chimera.sync.exchange import published_tips
from git_chimera.sync.remote import NOTES, STAGING_PREFIX
from git_chimera.util.text import join_first, short_id
from git_chimera.verify.rules import check_record


@dataclass(frozen=True)
class Purged:
    ids: Sequence[str]
    logs: Sequence[str]
    #: Copies remain in a pack that git made, or as attachments, until git collects them.
    needs_gc: bool
    #: Later claims saw commits that were remade, so their passes clear no failure any more.
    unsettles: bool

    def to_json(self) -> Json:
        streams = [{"name": log, "ref": LOG_PREFIX + log, "status": "OK"} for log in self.logs]
        return {
            "purged": list(self.ids),
            "streams": streams,
            "needs_gc": self.needs_gc,
            "unsettles": self.unsettles,
        }


def purge(store: Store, prefixes: Sequence[str]) -> Purged:
    with sync_lock(store), deleting(store) as writer, ObjectReader(store.repo) as reader:
        tips = store.tips()
        holders = _holders(store, prefixes, tips)
        outside = _tips_outside(store)
        unpublished = store.repo.commits_beyond(tips.values(), outside, "--ignore-missing")
        for oid, commits in holders.items():
            # Git's walk goes by dates, and lists too much where a clock has jumped back.
            if not unpublished.issuperset(commits) or any(
                store.repo.is_ancestor(commit, tip) for commit in commits for tip in set(outside)
            ):
                raise RefusedError(
                    "ALREADY_PUSHED",
                    f"{short_id(oid)} has been outside this clone, so it cannot be taken back",
                    "If it holds a secret, revoke that secret now. `forget` hides a memory, and"
                    " `errata add` relabels a claim.",
                )
        _refuse_if_held(store, holders, tips)
        rewrite = _Rewrite(store, reader, set(holders))
        new_tips = rewrite.logs(tips, unpublished)
        note_purged(store, (reader.read(oid, "blob", MAX_RECORD_BYTES) for oid in holders))
        # Notes go first: once the logs have moved, a purge that was killed cannot be run again.
        quoting = _purge_notes(store, writer, set(holders), outside)
        delete_objects(store, quoting)
        named = sorted(rewrite.seen & rewrite.replaced.keys())
        if named:
            new_tips[LEDGER] = rewrite.account_for(named, new_tips[LEDGER])
        writer.write(list(rewrite.objects.values()))
        for log, tip in new_tips.items():
            _move(store, writer, log, tip, tips[log])
        # Records and log commits are ours alone; an attachment may equal one of the user's files.
        _drop_commit_graph(store, rewrite.replaced)
        delete_objects(store, {*holders, *rewrite.replaced})
    shutil.rmtree(store.folder / "cache", ignore_errors=True)
    left = store.repo.resolve(
        *(f"{oid}^{{object}}" for oid in (*holders, *rewrite.replaced, *quoting))
    )
    return Purged(
        sorted(holders),
        sorted(new_tips),
        rewrite.dropped_sources or any(left),
        bool(named),
    )


def _holders(
    store: Store, prefixes: Sequence[str], tips: Mapping[str, str]
) -> dict[str, list[str]]:
    query = "SELECT h.commit_id FROM records JOIN holdings h USING (seq) WHERE id = ?"
    return store.cache.query(
        lambda db: {
            oid: [commit for (commit,) in db.execute(query, (oid,))]
            for oid in (lookup.resolve(db, prefix) for prefix in prefixes)
        },
        logs={log_kind(log) for log in tips},
    )


def _refuse_if_held(
    store: Store, holders: Mapping[str, Sequence[str]], tips: Mapping[str, str]
) -> None:
    """Deleting what one of the user's own refs reaches would break the repository."""
    git, commits = store.repo.git, {commit for held in holders.values() for commit in held}
    listing = ("for-each-ref", "--format=%(refname)")
    refs = {
        *git.line(*listing, *(f"--contains={commit}" for commit in commits)).split(),
        *git.line(*listing, *(f"--points-at={oid}" for oid in holders)).split(),
    }
    names = sorted(refs - {LOG_PREFIX + log for log in tips})
    for worktree in git.line("worktree", "list", "--porcelain").split("\n\n"):
        fields = dict(line.partition(" ")[::2] for line in worktree.splitlines())
        if "detached" in fields and any(store.repo.is_ancestor(c, fields["HEAD"]) for c in commits):
            names.append(f"the HEAD of {fields['worktree']}")
    if names:
        raise RefusedError(
            "STILL_REACHED",
            f"the record is also reached by {join_first(names)}",
            "Delete or move that, and purge again.",
        )


def _drop_commit_graph(store: Store, commits: Collection[str]) -> None:
    """Git's cache of commits must name none that is gone. `git gc` writes it again."""
    info = store.repo.common_dir / "objects" / "info"
    for path in (info / "commit-graph", *info.glob("commit-graphs/*.graph")):
        graph = path.read_bytes() if path.is_file() else b""
        if any(bytes.fromhex(commit) in graph for commit in commits):
            (info / "commit-graph").unlink(missing_ok=True)
            shutil.rmtree(info / "commit-graphs", ignore_errors=True)
            return


def _tips_outside(store: Store) -> list[str]:
    published = published_tips(store)
    noted = (tip for log in published.logs() for tip in published.of(log))
    return [*noted, *store.repo.refs(STAGING_PREFIX).values()]


def _move(store: Store, writer: Writer, log: str, new: str | None, old: str) -> None:
    noted = store.known_tips.of(log)
    store.known_tips.replace(log, [tip for tip in noted if not store.repo.is_ancestor(tip, old)])
    writer.move(LOG_PREFIX + log, new, old)
    writer.git.attempt("reflog", "expire", "--expire=now", LOG_PREFIX + log)
    if new:
        store.known_tips.advance(log, new, [])


def _purge_notes(
    store: Store, writer: Writer, ids: Collection[str], outside: Sequence[str]
) -> set[str]:
    """Drop the unpushed versions of the notes. Returns those of their blobs that quote `ids`."""
    notes = Notes(store)
    tip = notes.tip()
    if tip is None:
        return set()
    kept = {
        c: [line for line in lines if named_record(line) not in ids]
        for c, lines in notes.read_all().items()
    }
    shared = [*published_tips(store).of(NOTES), *outside]
    base = next((known for known in shared if store.repo.is_ancestor(known, tip)), None)
    listing = store.repo.git.run(
        "rev-list", "--objects", "--no-object-names", tip, *([f"^{base}"] if base else [])
    )
    writer.move(NOTES_REF, None, tip)  # and with it the reflog
    if base:
        writer.move(NOTES_REF, base, None)
    if base or any(kept.values()):
        notes.write_all(writer, kept, "Rebuild the notes")
    quoting = set()
    with ObjectReader(store.repo) as reader:
        for oid in listing.decode().split():
            with suppress(ObjectError):
                lines = (
                    reader.read(oid, "blob", MAX_RECORD_BYTES).decode(errors="replace").splitlines()
                )
                if any(named_record(line) in ids for line in lines):
                    quoting.add(oid)
    return quoting


class _Rewrite:
    """Remakes commits in memory, so that a refusal on the way changes nothing."""

    def __init__(self, store: Store, reader: ObjectReader, ids: set[str]) -> None:
        self._store, self._reader, self._ids = store, reader, ids
        self._dependents: set[str] = set()
        self.objects: dict[str, GitObject] = {}
        self.replaced: dict[str, str | None] = {}
        self.seen: set[str] = set()
        self.dropped_sources = False

    def logs(self, tips: Mapping[str, str], unpublished: Collection[str]) -> dict[str, str | None]:
        """The new tip of each log that changes."""
        done: set[str] = set()
        for log, tip in tips.items():
            commits = {}
            for oid, commit in walk(
                self._reader, [tip], lambda oid: oid not in unpublished or oid in done
            ):
                if isinstance(commit, ObjectError):
                    raise commit
                commits[oid] = commit
            for oid in parents_first({oid: commit.parents for oid, commit in commits.items()}):
                self._remake(log, oid, commits[oid])
            done.update(commits)
        if self._dependents:
            everything = " ".join(map(short_id, [*sorted(self._ids), *sorted(self._dependents)]))
            raise RefusedError(
                "STILL_NAMED",
                f"other records name it:"
                f" {join_first([short_id(oid) for oid in sorted(self._dependents)])}",
                "Look at them with `git chimera show`; to purge them too: git chimera purge"
                f" {everything}",
            )
        return {log: self.replaced[tip] for log, tip in tips.items() if tip in self.replaced}

    def account_for(self, replaced: Sequence[str], tip: str | None) -> str:
        """The ledger's new tip: a record that says why claims name commits that are gone."""
        store, subject = self._store, "purge: unpushed commits were remade"
        record = encode_record(to_fields(Purge(replaced=tuple(replaced)), store.redactor))
        parents = [tip] if tip else []
        append = build_append(store.repo, parents, subject, [record], sign=store.sign_commit)
        self.objects |= append.objects
        return append.commit

    def _remake(self, log: str, oid: str, commit: Commit) -> None:
        contents = read_contents(self._reader, commit.tree)
        kept = [blob for blob in contents.records if blob not in self._ids]
        blobs = [self._reader.read(blob, "blob", MAX_RECORD_BYTES) for blob in kept]
        for blob, data in zip(kept, blobs, strict=True):
            self._note_references(log, blob, data)
        parents = [p for p in dict.fromkeys(self.replaced.get(p, p) for p in commit.parents) if p]
        tree, message = commit.tree, commit.message
        if kept != contents.records:
            sources = [
                self._reader.read(blob, "blob", MAX_SOURCE_BYTES)
                for blob in contents.sources.values()
            ]
            named = [
                s
                for s in sources
                if any(hashlib.sha256(s).hexdigest().encode() in b for b in blobs)
            ]
            self.dropped_sources |= named != sources
            remade = build_append(self._store.repo, [], "", blobs, named)
            tree, message = (
                remade.objects.pop(remade.commit).data.split()[1].decode(),
                b"Remade by purge\n",
            )
            self.objects |= remade.objects
        elif parents == list(commit.parents):
            return
        if not kept and len(parents) < 2:
            self.replaced[oid] = parents[0] if parents else None
            return
        people = commit.signed_bytes.partition(b"\n\n")[0].split(b"\n")[1 + len(commit.parents) :]
        links = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        data = b"\n".join([*(link.encode() for link in links), *people, b"", message])
        data = self._signed_as_before(oid, commit, data) if kept else data
        self.replaced[oid] = new = object_id(self._store.repo.algorithm, "commit", data)
        self.objects[new] = GitObject("commit", data)

    def _note_references(self, log: str, oid: str, data: bytes) -> None:
        _, record, _ = check_record(data, log_kind(log))
        if isinstance(record, Claim) and record.seen:
            self.seen.add(record.seen)
        if isinstance(record, SignedReceipt):
            with suppress(ValueError):
                statement = b64decode(str(record.envelope.get("payload")))
                if any(purged.encode() in statement for purged in self._ids):
                    self._dependents.add(oid)
        if record and any(reference.id in self._ids for reference in record.references()):
            self._dependents.add(oid)

    def _signed_as_before(self, oid: str, commit: Commit, data: bytes) -> bytes:
        """Only what our key has signed is signed again, so nothing gains or loses trust."""
        try:
            signer, key = sshsig.commit_signer(commit), self._store.key
        except sshsig.BadSignatureError:
            return data
        if signer is None:
            return data
        if not key.is_configured or key.public != signer:
            raise RefusedError(
                "OTHER_SIGNER",
                f"the later commit {short_id(oid)} would lose its signature by"
                f" {sshsig.fingerprint(signer)}",
                "Set chimera.signingKey to that key, and purge again.",
            )
        armour = sshsig.sign_commit(signer, key.sign, data)
        return with_signature(self._store.repo.algorithm, data, armour)
