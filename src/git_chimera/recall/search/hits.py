"""What a search returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from git_chimera.facts.api import Facts
from git_chimera.facts.results import FactEntry
from git_chimera.ledger.claims import Claims
from git_chimera.ledger.index import CLAIMS
from git_chimera.ledger.records import Claim
from git_chimera.memory.branches import query_branch
from git_chimera.memory.entries import Entry, kind_of
from git_chimera.memory.freshness import Checker, Freshness
from git_chimera.memory.records import TURNS, Remembered, Turn
from git_chimera.recall.search.documents import MEMORY_KINDS, Document, fact_text, failure_text
from git_chimera.store.cache import lookup
from git_chimera.store.log import Store
from git_chimera.store.record import Json


@dataclass(frozen=True, kw_only=True)
class Hit:
    id: str
    kind: str
    text: str  # whole, and as stored
    at: str | None
    freshness: str = Freshness.UNCITED
    #: What a reader must know before relying on it.
    remarks: Sequence[str] = ()
    #: The keys that its own kind of record has.
    details: Json = field(default_factory=dict)
    score: float = 0.0
    project: Path | None = None  # if it is from another one

    def to_json(self) -> Json:
        return {
            **self.details,
            "id": self.id,
            "kind": self.kind,
            "text": self.text,
            "score": round(self.score, 4),
            "at": self.at,
            "freshness": str(self.freshness),
            "remarks": list(self.remarks),
            "project": self.project and str(self.project),
            "approval_eligible": False,
        }


@dataclass(frozen=True)
class Results:
    query: str
    hits: Sequence[Hit]
    mode: str  # "keyword" or "hybrid"
    #: Why the model was not used, unless the caller chose so.
    note: str | None
    kinds: Sequence[str]

    def to_json(self) -> Json:
        return {
            "query": self.query,
            "mode": self.mode,
            "note": self.note,
            "kinds": list(self.kinds),
            "count": len(self.hits),
            "results": [hit.to_json() for hit in self.hits],
        }


def hits_for(store: Store, branch: str | None, documents: Sequence[Document]) -> dict[str, Hit]:
    """By id. `store` is the project's own, also for turns."""

    def ids(*kinds: str) -> list[str]:
        return [document.id for document in documents if document.kind in kinds]

    hits: list[Hit] = []
    if memories := ids(*MEMORY_KINDS):
        checker = Checker(store.repo)
        entries = query_branch(store, branch, lambda view: list(view.entries(memories, Remembered)))
        hits += (_memory_hit(entry.checked(checker)) for entry in entries)
    if facts := ids("fact"):
        hits += map(_fact_hit, Facts(store).by_id(facts).values())
    if failures := ids("failure"):
        found = store.cache.query(
            lambda db: Claims(store).entries(
                db, [lookup.get(store, db, Claim, oid) for oid in failures]
            ),
            CLAIMS,
        )
        hits += (
            Hit(
                id=entry.id,
                kind="failure",
                text=failure_text(entry.claim),
                at=entry.claim.at,
                details=entry.summary_json(),
            )
            for entry in found
        )
    if turns := ids("turn"):
        from git_chimera.memory.turns.export import TurnEntry

        private = store.private
        stored = private.cache.query(
            lambda db: [lookup.get(private, db, Turn, oid) for oid in turns], logs=[TURNS]
        )
        for one in stored:
            turn, details = one.record, TurnEntry(one.id, one.record).to_json()
            hits.append(Hit(id=one.id, kind="turn", text=turn.text, at=turn.at, details=details))
    return {hit.id: hit for hit in hits}


def _memory_hit(entry: Entry[Remembered]) -> Hit:
    return Hit(
        id=entry.id,
        kind=kind_of(entry.record),
        text=entry.record.text,
        at=entry.record.at,
        freshness=entry.freshness,
        remarks=entry.remarks(),
        details=entry.to_json(),
    )


def _fact_hit(entry: FactEntry) -> Hit:
    return Hit(
        id=entry.id,
        kind="fact",
        text=fact_text(entry.fact),
        at=entry.at,
        freshness=entry.freshness,
        remarks=entry.remarks(),
        details=entry.to_json(),
    )
