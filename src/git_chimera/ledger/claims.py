"""Reading claims, and labelling them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from sqlite3 import Connection

from git_chimera.errors import BadInputError
from git_chimera.ledger.index import CLAIMS
from git_chimera.ledger.policy.team import Team
from git_chimera.ledger.records import FAILURE_ORIGINS, Claim, Label, Outcome, Session
from git_chimera.ledger.verdict import standing_origins
from git_chimera.store.cache import lookup
from git_chimera.store.layout import LEDGER
from git_chimera.store.log import Store
from git_chimera.store.record import Json
from git_chimera.store.schema import Stored
from git_chimera.store.signing.signers import Signer, Signers
from git_chimera.util.text import command_line, short_id

_FAILURE_LABELS = (
    "failure_origin",
    "verification_scope",
    "scope_paths",
    "repair_loop_id",
    "repair_phase",
)


@dataclass(frozen=True)
class ClaimEntry:
    """A stored claim, with its signer and what later labels call it."""

    id: str
    claim: Claim
    fields: Json
    author: str
    signer: Signer | None
    relabelled: frozenset[str] = frozenset()

    @property
    def failure_origin(self) -> str | None:
        """The origin that stands now. Labels that disagree leave it unknown."""
        if len(self.relabelled) > 1:
            return "unknown"
        return next(iter(self.relabelled), self.claim.failure_origin)

    def to_json(self) -> Json:
        return {
            "seen": None,
            **self.fields,
            "id": self.id,
            "author": self.author,
            **signer_json(self.signer),
        }

    def summary_json(self) -> Json:
        """The keys by which chimera-memory lists a command."""
        return {
            "claim_id": self.id,
            "command": " ".join(self.claim.argv),
            "task_type": self.claim.task_type,
            "status": self.claim.outcome.lower(),
            "exit_code": self.claim.exit_code,
            "at": self.claim.at,
            "tree": self.claim.git.tree,
            "capture": self.claim.capture,
            **signer_json(self.signer),
        }

    def failure_json(self) -> Json:
        always = (
            "session_id",
            "agent_id",
            "model_version",
            "harness_id",
            "stdout_excerpt",
            "stderr_excerpt",
        )
        described = {
            name: self.fields[name] for name in (*always, *_FAILURE_LABELS) if name in self.fields
        }
        if self.failure_origin:
            described["effective_failure_origin"] = self.failure_origin
            described["errata_applied"] = bool(self.relabelled)
        return {**self.summary_json(), **described, "id": self.id}


def signer_json(signer: Signer | None) -> Json:
    """`signer` is the allowed principal, else the key's fingerprint, else null."""
    return {
        "signer": str(signer) if signer else None,
        "signer_key": signer.fingerprint if signer else None,
        "signer_allowed": bool(signer and signer.principal),
    }


class Claims:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, prefix: str) -> ClaimEntry:
        def ask(db: Connection) -> ClaimEntry:
            return self.entries(db, [lookup.get(self._store, db, Claim, prefix)])[0]

        return self._store.cache.query(ask, CLAIMS)

    def find(
        self,
        *,
        limit: int | None = None,
        session: str | None = None,
        tree: str | None = None,
        outcome: Outcome | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> list[ClaimEntry]:
        """Claims, newest first. `labels` are fields that must have these values."""

        def ask(db: Connection) -> list[ClaimEntry]:
            session_id = session and lookup.resolve(db, session, [Session.TYPE], "session")
            wanted = {"session": session_id, "tree": tree, "outcome": outcome}
            given = {column: value for column, value in wanted.items() if value}
            where = " AND ".join(f"c.{column} = ?" for column in given) or "1"
            rows = db.execute(
                f"SELECT {lookup.COLUMNS} FROM claims c CROSS JOIN records r USING (seq)"
                f" WHERE {where} ORDER BY c.at DESC, c.seq DESC",
                list(given.values()),
            )
            found = lookup.load(self._store, Claim, rows)
            fitting = (stored for stored in found if self._has(db, stored, labels or {}))
            return self.entries(db, islice(fitting, limit))

        return self._store.cache.query(ask, CLAIMS)

    def entries(self, db: Connection, claims: Iterable[Stored[Claim]]) -> list[ClaimEntry]:
        """Add signers and labels to stored claims. Call it inside a query on `CLAIMS`."""
        claims = list(claims)
        keys = lookup.signing_keys(self._store, db, (stored.id for stored in claims))
        signers = display_signers(self._store) if any(keys.values()) else Signers()
        return [
            ClaimEntry(
                s.id,
                s.record,
                s.fields,
                s.author,
                signers.identify(keys[s.id]),
                self._origins(db, s.id),
            )
            for s in claims
        ]

    def label(self, prefix: str, failure_origin: str, reason: str, note: str | None = None) -> str:
        """Say anew why a claim failed, superseding earlier labels. Returns the label's id."""
        if failure_origin not in FAILURE_ORIGINS or not reason.strip():
            raise BadInputError(
                "BAD_LABEL",
                "a label needs a known failure origin and a reason",
                f"The origins are {', '.join(FAILURE_ORIGINS)}.",
            )
        with self._store.exclusive():
            entry = self.get(prefix)
            earlier = self._store.cache.query(
                lambda db: list(labels_of(self._store, db, entry.id)), CLAIMS
            )
            label = Label(
                claim_id=entry.id,
                failure_origin=failure_origin,
                reason=reason,
                note=note,
                supersedes=tuple(stored.id for stored in earlier),
            )
            subject = (
                f"label {short_id(entry.id)} {failure_origin}: {command_line(entry.claim.argv, 40)}"
            )
            return self._store.append(LEDGER, [label], subject).ids[0]

    def labels(self) -> list[Stored[Label]]:
        """Every label, newest first."""
        store = self._store
        return store.cache.query(
            lambda db: list(lookup.all_of(store, db, Label, LEDGER)), logs=[LEDGER]
        )

    def _origins(self, db: Connection, claim_id: str) -> frozenset[str]:
        return standing_origins((s.id, s.record) for s in labels_of(self._store, db, claim_id))

    def _has(self, db: Connection, stored: Stored[Claim], labels: Mapping[str, str]) -> bool:
        def values(name: str) -> Iterable[object]:
            relabelled = self._origins(db, stored.id) if name == "failure_origin" else None
            return relabelled or [stored.fields.get(name)]

        return all(value in values(name) for name, value in labels.items())


def labels_of(store: Store, db: Connection, claim_id: str) -> Iterator[Stored[Label]]:
    query = f"SELECT {lookup.COLUMNS} FROM claims_labels JOIN records r USING (seq) WHERE claim = ?"
    return lookup.load(store, Label, db.execute(query, (claim_id,)).fetchall())


def display_signers(store: Store) -> Signers:
    """The working tree's signers, to put names to keys. A broken file must not stop a read."""
    try:
        return Team.here(store.repo).signers
    except BadInputError as error:
        store.reporter.warn(f"{error.message}; showing keys instead of names")
        return Signers()
