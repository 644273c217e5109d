"""The one door for history made elsewhere: verify what is new, then merge."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import islice
from sqlite3 import Connection
from typing import NamedTuple

from git_chimera.errors import BadInputError, ChimeraError
from git_chimera.git.objects import GitObject
from git_chimera.git.reader import ObjectError, ObjectReader
from git_chimera.ledger.annotate import annotate, describe
from git_chimera.ledger.policy.team import Team
from git_chimera.store.layout import LOG_PREFIX, log_kind, read_contents
from git_chimera.store.log import Store
from git_chimera.store.record import MAX_RECORD_BYTES
from git_chimera.store.schema import Reference
from git_chimera.store.spool import Spool
from git_chimera.store.walk import walk
from git_chimera.util.files import is_read_only
from git_chimera.util.text import count
from git_chimera.verify.audit import Audit
from git_chimera.verify.findings import Finding, Kind
from git_chimera.verify.rules import check_record
from git_chimera.verify.spec import Entry

_NEWEST = 200  # commits


class Intake(NamedTuple):
    records: int  # in the commits that were new
    errors: Sequence[Finding] = ()


def lenient_team(store: Store) -> Team:
    """The working tree's policy, for its exceptions. A broken one grants none."""
    try:
        return Team.here(store.repo)
    except BadInputError as error:
        store.reporter.warn(f"{error.message}; going on without the policy")
        return Team()


def take_in(
    store: Store,
    team: Team,
    log: str,
    tip: str,
    origin: str,
    objects: Mapping[str, GitObject] | None = None,
) -> Intake:
    """Merge `tip` into `log` if all that is new in it is whole. `objects` are not yet in git."""
    ours = store.tip(log)
    if ours and store.repo.is_ancestor(tip, ours):
        return Intake(0)
    kind = log_kind(log)
    with ObjectReader(store.repo, objects) as reader:
        audit = Audit(reader, store.reporter, team)
        new = {*(objects or ()), *(_new_commits(store, tip, ours) if ours else ())}

        def is_old(oid: str) -> bool:
            return ours is not None and oid not in new and store.repo.is_ancestor(oid, ours)

        audit.read(log, [tip], ref=origin, is_old=is_old)
        findings = audit.conclude(*_older(store, log, ours, *audit.unresolved()), only=kind)
    # Two heads are for a person to resolve, which needs both of them here.
    errors = [f for f in findings if not f.is_warning and f.kind is not Kind.HEAD_AMBIGUOUS]
    if errors:
        return Intake(0, errors)
    records = len(audit.records.get(kind, ()))
    store.merge(log, tip, f"Merge {count(records, 'record')} from {origin}", objects)
    return Intake(records)


def _new_commits(store: Store, tip: str, ours: str) -> list[str]:
    # Only a shortcut: whatever git leaves out here is asked about, commit by commit.
    return store.repo.git.attempt("rev-list", tip, f"^{ours}", "--").stdout.decode().split()


def _older(
    store: Store, log: str, ours: str | None, records: Sequence[Reference], commits: Sequence[str]
) -> tuple[Collection[str], list[tuple[str, Entry]]]:
    """Which of the things that new records name this clone already has."""
    kind = log_kind(log)
    known = {
        oid
        for oid in commits
        if ours and store.repo.is_object_id(oid) and store.repo.is_ancestor(oid, ours)
    }
    named = {r.id for r in records if r.log == kind and store.repo.is_object_id(r.id)}
    found = dict(_among_newest(store, ours, named)) if ours and named else {}

    def ask(db: Connection) -> dict[str, tuple[str, bytes]]:
        query = "SELECT commit_id, body FROM records WHERE id = ? AND kind = ?"
        rest = named - found.keys()
        return {oid: row for oid in rest for row in db.execute(query, (oid, kind))}

    if named - found.keys():
        found |= store.cache.query(ask, logs=[kind])
    context = []
    for oid, (commit, body) in found.items():
        fields, record, _ = check_record(body, kind)
        if record:
            context.append((kind, Entry(oid, LOG_PREFIX + log, commit, fields, record, None, {})))
    return known | found.keys(), context


def _among_newest(
    store: Store, tip: str, wanted: Set[str]
) -> Iterator[tuple[str, tuple[str, bytes]]]:
    """Each with its commit and bytes. Most are near the tip, which spares building a cache."""
    missing = set(wanted)
    with ObjectReader(store.repo) as reader, suppress(ObjectError):
        for oid, commit in islice(walk(reader, [tip]), _NEWEST):
            if isinstance(commit, ObjectError):
                continue
            for blob in missing.intersection(read_contents(reader, commit.tree).records):
                yield blob, (oid, reader.read(blob, "blob", MAX_RECORD_BYTES))
                missing.remove(blob)
            if not missing:
                return


def merge_spool(store: Store, spool: Spool) -> None:
    """Move what waits in the spool into the logs, if `.git` can be written by now."""
    try:
        with store.writer(), spool.lock.held(60):
            waiting = spool.files()
            team = lenient_team(store) if waiting else Team()
            for path in waiting:
                try:
                    entry = spool.read(path)
                    errors = take_in(
                        store, team, entry.log, entry.commit, "the spool", entry.objects
                    ).errors
                    problem = errors[0].message if errors else None
                except ValueError as error:
                    problem = str(error)
                if problem:
                    kept = path.rename(path.with_suffix(".refused"))
                    store.reporter.warn(
                        f"a spooled record was refused, and is kept as {kept}: {problem}"
                    )
                else:
                    path.unlink()
            store.state.take_in()
        # The commits that those records are about may have been made meanwhile.
        for commit in describe(store.repo, ["HEAD"], "--max-count=3") if waiting else ():
            annotate(store, commit)
    except (OSError, ChimeraError) as error:
        if not (isinstance(error, OSError) and is_read_only(error)):
            store.reporter.warn(f"spooled records still wait in {spool.folder}: {error}")
