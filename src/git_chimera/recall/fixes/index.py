"""Which later run settles a failure: a pass on the same bytes, or one on other bytes."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from sqlite3 import Connection
from typing import Any, NamedTuple

from git_chimera.git.repo import GitRepo
from git_chimera.ledger.index import command_of
from git_chimera.ledger.policy.team import Team
from git_chimera.ledger.records import Claim
from git_chimera.ledger.verdict import why_inexact
from git_chimera.recall.fixes.detail import commit_trees
from git_chimera.store.cache import lookup
from git_chimera.store.cache.database import Row, View
from git_chimera.store.cache.ingest import sql_text
from git_chimera.store.layout import LEDGER
from git_chimera.store.log import Store
from git_chimera.store.schema import Stored, from_fields
from git_chimera.store.walk import ancestors

# So many later passes are tried for one failure. Beyond them, work has moved on.
_MOST_PASSES = 50
_ON_SAME_BYTES = (
    "c.tree = :tree AND c.command = :command ORDER BY +c.at DESC",
    "c.filtered = :filtered AND c.command = :command ORDER BY +c.at DESC",
)
_LATER = (
    "c.command = :command AND c.at >= :at AND c.seq > :seq ORDER BY c.at",
    # A pass that saw the failure is later than it, whatever its machine's clock said.
    "+c.command = :command AND +c.at < :at AND c.seq > :seq ORDER BY c.seq",
)


def _add(db: Connection, row: Row) -> None:
    if row.type == Claim.TYPE and row.fields.get("fingerprint"):
        fingerprint = from_fields(Claim, row.fields).fingerprint
        if fingerprint:
            digests = {fingerprint["id"], *fingerprint.get("errors", ())}
            rows = [(sql_text(digest), row.seq) for digest in digests]
            db.executemany("INSERT OR IGNORE INTO prints VALUES (?, ?)", rows)


#: The failures that have a fingerprint, by its id and by each of its errors.
PRINTS = View(
    name="prints",
    version=1,
    logs=(LEDGER,),
    schema=("CREATE TABLE prints (digest TEXT, seq INTEGER, PRIMARY KEY (digest, seq))",),
    add=_add,
    where="instr(body, CAST('\"fingerprint\"' AS BLOB))",
)


class Settled(NamedTuple):
    failed: Stored[Claim]
    passed: Stored[Claim]
    is_flaky: bool


class Settler:
    """Use it inside a query on `CLAIMS`. It heeds only the claims that `team` trusts."""

    def __init__(self, store: Store, db: Connection, team: Team) -> None:
        self._team = team
        self._store = store
        self._db = db
        self._descendants = cache(partial(_descendants, store.repo))

    def settle(self, failed: Stored[Claim]) -> Settled | None:
        claim = failed.record
        if claim.outcome != "CONTRADICTED" or not self._counts(failed):
            return None
        (seq,) = self._db.execute(
            "SELECT seq FROM records WHERE id = ? AND kind = ?", (failed.id, LEDGER)
        ).fetchone()
        asked = {
            "command": command_of(claim),
            "tree": sql_text(claim.git.tree),
            "filtered": sql_text(claim.filter.tree) if claim.filter else None,
            "at": claim.at or "",
            "seq": seq,
        }
        for passed in self._passes(claim, asked, _ON_SAME_BYTES):
            if passed.record.git.tree == claim.git.tree or passed.record.filter == claim.filter:
                return Settled(failed, passed, is_flaky=True)
        holders = self._db.execute("SELECT commit_id FROM holdings WHERE seq = ?", (seq,))
        holding, barren = {commit for (commit,) in holders}, set[str]()

        def descendants() -> dict[str, str]:
            heads = frozenset(head for (head,) in self._rows("r.head", asked, _LATER))
            return self._descendants(claim.git.head, heads)

        later = cache(descendants)
        for passed in self._passes(claim, asked, _LATER):
            if self._continues(failed, passed, later) and self._saw(
                passed.record, seq, holding, barren
            ):
                return Settled(failed, passed, is_flaky=False)
        return None

    def _rows(
        self, columns: str, asked: Mapping[str, object], choices: Sequence[str]
    ) -> Iterator[Any]:
        for choice in choices:
            yield from self._db.execute(
                f"SELECT {columns} FROM claims c CROSS JOIN records r USING (seq)"
                f" WHERE +c.outcome = 'VALIDATED' AND {choice} LIMIT {_MOST_PASSES}",
                asked,
            )

    def _passes(
        self, claim: Claim, asked: Mapping[str, object], choices: Sequence[str]
    ) -> Iterator[Stored[Claim]]:
        for passed in lookup.load(self._store, Claim, self._rows(lookup.COLUMNS, asked, choices)):
            # Passing on another platform settles nothing.
            if passed.record.platform == claim.platform and self._counts(passed):
                yield passed

    def _counts(self, claim: Stored[Claim]) -> bool:
        if why_inexact(claim.record):
            return False
        if not self._team.requires_signatures:
            return True
        keys = lookup.signing_keys(self._store, self._db, [claim.id])[claim.id]
        return self._team.trusts(self._team.signers.identify(keys))

    def _saw(self, passed: Claim, seq: int, holding: set[str], barren: set[str]) -> bool:
        """Whether the ledger held the failure when the pass began. `barren` commits do not."""
        if passed.seen is None:
            return passed.capture != "wrap"

        def parents_of(commit: str) -> Iterable[str]:
            query = "SELECT parents FROM commits WHERE log = ? AND id = ? AND horizon >= ?"
            row = self._db.execute(query, (LEDGER, sql_text(commit), seq)).fetchone()
            return [oid for oid in row[0].split() if oid not in barren] if row else ()

        walked = []
        for commit in ancestors([passed.seen], parents_of):
            if commit in holding:
                return True
            walked.append(commit)
        barren.update(walked)
        return False

    def _continues(
        self, failed: Stored[Claim], passed: Stored[Claim], later: Callable[[], Container[str]]
    ) -> bool:
        """Whether the pass is of the work that failed, and not of someone's other work."""
        before, after = failed.record.git, passed.record.git
        is_own = failed.author == passed.author
        if before.head == after.head:
            return is_own or not before.dirty
        if is_own and before.branch and before.branch == after.branch:
            return True
        if before.head is None:
            return is_own
        if after.head is None or after.head not in later():
            return False
        if is_own or not before.dirty:
            return True
        # What failed was uncommitted, so it must have reached the other author in a commit.
        return before.tree in self._descendants(before.head, frozenset([after.head])).values()


def _descendants(repo: GitRepo, old: str | None, heads: frozenset[str | None]) -> dict[str, str]:
    """The commits that lead from `old` to any of `heads`, each with its tree."""
    tips = [head for head in heads if head and repo.is_object_id(head)]
    if not (tips and old and repo.is_object_id(old) and repo.resolve(old)[0]):
        return {}
    return commit_trees(repo, "--ignore-missing", "--ancestry-path", f"^{old}", *tips)
