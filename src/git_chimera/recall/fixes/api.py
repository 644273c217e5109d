"""Failures that were later fixed, and failures that only came and went."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from sqlite3 import Connection
from typing import TYPE_CHECKING

from git_chimera.git.diff import Worktree
from git_chimera.git.repo import GitRepo
from git_chimera.ledger.claims import ClaimEntry, Claims, signer_json
from git_chimera.ledger.index import CLAIMS, command_of
from git_chimera.ledger.policy.team import Team
from git_chimera.ledger.policy.trust import team_for_reading
from git_chimera.ledger.records import Claim, Fingerprint, GitState
from git_chimera.ledger.status import changed_since
from git_chimera.recall.fixes.detail import Commits, memories_about
from git_chimera.recall.fixes.index import PRINTS, Settled, Settler
from git_chimera.store.cache import lookup
from git_chimera.store.cache.ingest import BacklogError, sql_text
from git_chimera.store.log import Store
from git_chimera.store.record import Json
from git_chimera.store.schema import Stored
from git_chimera.system.locks import LockTimeoutError

if TYPE_CHECKING:
    from git_chimera.memory.entries import Entry
    from git_chimera.memory.records import Remembered

# What a failing run will wait for: objects to read or records to index; failures to look at.
_PATIENCE = 4500
_QUICK_CANDIDATES = 40
_MOST_CANDIDATES = 1000


@dataclass(frozen=True)
class Fix:
    """A failure, and the pass that settled it. If that was on the same bytes, it is flaky."""

    failed: ClaimEntry
    passed: ClaimEntry
    is_flaky: bool
    #: What changed between the two. None if this clone cannot tell.
    files: Sequence[str] | None
    commit: str | None
    memories: "Sequence[Entry[Remembered]]"
    #: False if it only shares an error with the failure that was asked about.
    is_exact: bool = True
    #: Both claims have an allowed signature, or none is required.
    trusted: bool = True

    def to_json(self) -> Json:
        return {
            "kind": "flaky" if self.is_flaky else "fix",
            "failed": self.failed.id,
            "passed": self.passed.id,
            "files": list(self.files or ()),
            "files_known": self.files is not None,
            "commit": self.commit,
            "memories": [
                {"id": m.id, "title": m.record.headline, "trusted": m.trusted}
                for m in self.memories
            ],
            "trusted": self.trusted,
            "match": "same" if self.is_exact else "similar",
            "argv": list(self.failed.claim.argv),
            "cwd": self.failed.claim.cwd,
            "fingerprint": self.failed.claim.fingerprint,
            "failed_at": self.failed.claim.at,
            "passed_at": self.passed.claim.at,
            "author": self.passed.author,
            "capture": self.passed.claim.capture,
            **signer_json(self.passed.signer),
            "approval_eligible": False,
        }


@dataclass(frozen=True)
class Found:
    """`more` says that the limit left some out."""

    all: Sequence[Fix]
    more: bool = False

    @property
    def fixes(self) -> list[Fix]:
        return [fix for fix in self.all if not fix.is_flaky]

    @property
    def flaky(self) -> list[Fix]:
        return [fix for fix in self.all if fix.is_flaky]

    def to_json(self) -> Json:
        return {
            "fixes": [fix.to_json() for fix in self.fixes],
            "flaky": [fix.to_json() for fix in self.flaky],
            "more": self.more,
        }


class Fixes:
    def __init__(self, store: Store) -> None:
        self._store = store

    def find(self, claim: str | None = None, *, limit: int | None = None) -> Found:
        """Newest first. For a failed `claim`: its own, then those of failures like it.

        For one that passed: the failures that it settled.
        """

        def ask(db: Connection) -> Found:
            asked = lookup.get(self._store, db, Claim, claim) if claim else None
            if asked and asked.record.outcome == "CONTRADICTED":
                fingerprint = asked.record.fingerprint
                others = self._like(db, fingerprint, _MOST_CANDIDATES) if fingerprint else []
                settled = self._settled(db, [asked, *others])
                return self._found(db, settled, limit, fingerprint)
            command = command_of(asked.record) if asked else None
            rows = db.execute(
                f"SELECT {lookup.COLUMNS} FROM claims c CROSS JOIN records r USING (seq)"
                " WHERE c.outcome = 'CONTRADICTED' AND c.tree IS NOT NULL"
                " AND (:command IS NULL OR c.command = :command) ORDER BY c.at DESC",
                {"command": command},
            )
            settled = self._settled(db, lookup.load(self._store, Claim, rows))
            wanted = (one for one in settled if asked is None or one.passed.id == asked.id)
            return self._found(db, wanted, limit, None)

        return self._with_memories(self._store.cache.query(ask, CLAIMS, PRINTS))

    def fingerprint(self, output: str, ending: str = "") -> Fingerprint:
        """The fingerprint of a failed command's output, fit to be stored in its claim.

        `ending` stands in for output where there is none: give the command and its status.
        """
        from git_chimera.ledger.fingerprint import fingerprint_text

        repo = self._store.repo
        quote = repo.config.choice("chimera.excerpts", ("all", "failures", "none")) != "none"
        root = str(repo.worktree or "")
        return fingerprint_text(output, self._store.redactor, root=root, ending=ending, quote=quote)

    def known(self, fingerprint: Fingerprint) -> Found | None:
        """The one best account of such a failure, quickly. None if the cache is too far behind.

        Nobody asked for it, so it rests only on claims that have any required signature.
        """

        def ask(db: Connection) -> Found:
            best: Settled | None = None
            like = self._like(db, fingerprint, _QUICK_CANDIDATES)
            for one in self._settled(db, like, team_for_reading(self._store)):
                # Flakiness is worth telling only of this very failure, and only if no fix is.
                is_exact = _is_exact(one, fingerprint)
                if best and not is_exact:
                    break
                if not one.is_flaky:
                    best = one
                    break
                best = best or (one if is_exact else None)
            return self._found(db, [best] if best else [], None, fingerprint)

        standing = self._store.cache.max_backlog  # whoever set one sees to the cache themselves
        max_backlog, found = _PATIENCE if standing is None else standing, None
        try:
            found = self._store.cache.query(ask, CLAIMS, PRINTS, max_backlog=max_backlog)
            found = self._with_memories(found, max_backlog)
        except LockTimeoutError:
            pass
        except BacklogError:
            if standing is None:
                from git_chimera.recall.warming import warm_later

                warm_later(self._store)
        return found

    def _like(self, db: Connection, fingerprint: Fingerprint, most: int) -> Iterator[Stored[Claim]]:
        """Failures with this fingerprint, then those that share an error, each newest first."""
        query = "SELECT max(seq) FROM claims WHERE command = ? AND +outcome = 'VALIDATED'"
        last_pass = cache(lambda command: db.execute(query, (command,)).fetchone()[0])
        for digests in ([fingerprint["id"]], fingerprint.get("errors", [])[:100]):
            rows = db.execute(
                "SELECT c.seq, c.command, EXISTS (SELECT 1 FROM claims p WHERE p.tree = c.tree"
                " AND p.command = c.command AND +p.outcome = 'VALIDATED') FROM claims c"
                " WHERE c.seq IN (SELECT seq FROM prints"
                f" WHERE digest IN ({','.join('?' * len(digests))})) ORDER BY +c.at DESC",
                [*map(sql_text, digests)],
            )
            # Failures since a command's last pass are unsettled, however many there are.
            hopeful = (s for s, command, flaky in rows if flaky or s < (last_pass(command) or 0))
            for seq in islice(hopeful, most):
                row = db.execute(f"SELECT {lookup.COLUMNS} FROM records r WHERE seq = ?", (seq,))
                yield from lookup.load(self._store, Claim, row)

    def _settled(
        self, db: Connection, failures: Iterable[Stored[Claim]], team: Team | None = None
    ) -> Iterator[Settled]:
        """Of the repeats of one failure that one pass settled, only the first given."""
        settler = Settler(self._store, db, team or Team())
        seen = set()
        for settled in filter(None, map(settler.settle, failures)):
            fingerprint = settled.failed.record.fingerprint
            key = (fingerprint and fingerprint["id"], settled.passed.id, settled.is_flaky)
            if key not in seen:
                seen.add(key)
                yield settled

    def _found(
        self,
        db: Connection,
        settled: Iterable[Settled],
        limit: int | None,
        asked: Fingerprint | None,
    ) -> Found:
        taken = list(islice(settled, limit and limit + 1))
        claims = (claim for one in taken[:limit] for claim in (one.failed, one.passed))
        entries, fixes = Claims(self._store).entries(db, claims), []
        commits, team = Commits(self._store.repo), team_for_reading(self._store)
        for one, failed, passed in zip(taken, entries[::2], entries[1::2], strict=False):
            after, repo = passed.claim.git, self._store.repo
            files = [] if one.is_flaky else _changed(repo, failed.claim, after)
            commit = None if one.is_flaky else commits.fixing(after, files or [])
            is_exact = asked is None or _is_exact(one, asked)
            trusted = team.trusts(failed.signer) and team.trusts(passed.signer)
            fixes.append(Fix(failed, passed, one.is_flaky, files, commit, (), is_exact, trusted))
        return Found(fixes, len(taken) > len(fixes))

    def _with_memories(self, found: Found, max_backlog: int | None = None) -> Found:
        if not found.all:
            return found
        from git_chimera.memory.branch_view import BranchView
        from git_chimera.memory.branches import query_branch

        def noted(view: BranchView, fix: Fix) -> Fix:
            tree = None if fix.is_flaky else fix.passed.claim.git.tree
            return replace(fix, memories=memories_about(view, [fix.failed.id, fix.passed.id], tree))

        def ask(view: BranchView) -> Found:
            return replace(found, all=[noted(view, fix) for fix in found.all])

        return query_branch(self._store, None, ask, max_backlog=max_backlog)


def _changed(repo: GitRepo, failed: Claim, passed: GitState) -> list[str] | None:
    """None if it cannot be told: too much was uncommitted, or this clone lacks a commit."""
    as_committed = Worktree(passed.tree, {}) if passed.tree else None
    tried = (changed_since(repo, failed, one) for one in (passed.worktree, as_committed) if one)
    return next((paths for paths in tried if paths is not None), None)


def _is_exact(settled: Settled, asked: Fingerprint) -> bool:
    its = settled.failed.record.fingerprint
    return its is not None and its["id"] == asked["id"]
