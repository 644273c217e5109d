"""The first stage of a search: a few hundred likely documents, at a cost that size does not raise.

A rare term gives all of its documents. A common one gives only its newest, and those that it
shares with the query's other terms.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, islice
from sqlite3 import Connection
from typing import Any

from git_chimera.facts.api import Facts
from git_chimera.memory.branch_view import IS_HELD, BranchView
from git_chimera.memory.index import MEMORIES
from git_chimera.memory.records import log_of
from git_chimera.recall.search.documents import (
    COLUMNS,
    DOCUMENTS,
    KEY_SHIFT,
    KINDS,
    MEMORY_KINDS,
    Document,
    kind_term,
)
from git_chimera.store.cache.ingest import sql_text
from git_chimera.store.log import Store
from git_chimera.util.times import ALWAYS, Period

#: So many turns each side of one lend it their words.
REACH = 2
#: What `auth` counts for in a search for `authentication`, and the other way round.
VARIANT_WEIGHT = 0.35
_SHORTEST_VARIANT = 4
_MOST_VARIANTS = 8
_RARE = 1000  # documents
_AT_ONCE = 80  # documents
_COMBINED_TERMS = 6
_DRAWN_APART = (
    ("decision", "summary", "branch", "fact"),
    ("memory", "experiment"),
    ("failure",),
    ("turn",),
)
_JOINED = "CROSS JOIN search m ON m.key = t.rowid"
_SCANNED = 5000  # documents, for a query that has no terms


@dataclass(frozen=True)
class Filter:
    kinds: Sequence[str] = KINDS
    period: Period = ALWAYS
    branch: str | None = None  # None for every branch

    def sql(self, key: str = "m.key") -> tuple[str, dict[str, Any]]:
        """A condition on a row `m` of `search`, and its values."""
        memory_kinds = ", ".join(f"'{kind}'" for kind in MEMORY_KINDS)
        return f"{key} BETWEEN :low AND :high AND (m.kind NOT IN ({memory_kinds}) OR {IS_HELD})", {
            "low": self.period.start << KEY_SHIFT,
            "high": ((self.period.end + 1) << KEY_SHIFT) - 1,
            "log": self.branch and log_of(self.branch),
        }

    def newest(self, db: Connection, limit: int) -> list[int]:
        where, values = self.sql()
        query = (
            f"SELECT key FROM search m WHERE kind = :kind AND {where} ORDER BY key DESC LIMIT :n"
        )
        rows = (db.execute(query, {**values, "kind": kind, "n": limit}) for kind in self.kinds)
        return sorted((key for found in rows for (key,) in found), reverse=True)[:limit]


@dataclass
class Pool:
    """Documents to rank, and the figures of the collection that they were drawn from."""

    documents: list[Document] = field(default_factory=list)
    #: Turns that are there only as the surroundings of those.
    surroundings: list[Document] = field(default_factory=list)
    size: int = 0
    terms: int = 0
    spread: dict[str, int] = field(default_factory=dict)  # documents that hold each query term
    #: Terms that begin a query term, or begin with one, and that term.
    variants: dict[str, str] = field(default_factory=dict)
    #: The cosine to the query, by key, where a model was used.
    similarity: dict[int, float] = field(default_factory=dict)


def rarity(spread: int, size: int) -> float:
    return math.log(1 + (size - spread + 0.5) / (spread + 0.5))


def gather(
    store: Store,
    wanted: Filter,
    query: str,
    terms: Sequence[str],
    size: int | None,
    also: Sequence[int] = (),
) -> Pool:
    """About `size` documents that stand, and those of the keys `also` that do."""

    def ask(db: Connection) -> Pool:
        pool = Pool()
        pool.size, pool.terms = db.execute("SELECT * FROM search_totals").fetchone()
        for term in terms:
            row = db.execute("SELECT doc FROM search_spread WHERE term = ?", (term,)).fetchone()
            variants = {v: n for v, n in _variants(db, term) if v not in terms}
            pool.variants |= dict.fromkeys(variants, term)
            pool.spread[term] = row[0] if row else min(sum(variants.values()), pool.size)
        standing = _Standing(store, db, wanted)
        found = list(standing.among(also))
        for part in _parts(db, wanted):
            keys = _by_terms(db, part, pool, size) if terms else _by_scan(db, part, query)
            found += islice(standing.among(keys), size)
        _add_with_neighbours(db, wanted, pool, found)
        return pool

    return store.cache.query(ask, DOCUMENTS, MEMORIES)


def _parts(db: Connection, wanted: Filter) -> Iterator[Filter]:
    """Kinds that are drawn apart, so that many failures or commits cannot crowd out a decision."""
    held = "SELECT 1 FROM search WHERE kind = ?"
    for group in _DRAWN_APART:
        kinds = [k for k in group if k in wanted.kinds and db.execute(held, (k,)).fetchone()]
        if kinds:
            yield replace(wanted, kinds=kinds)


def _variants(db: Connection, term: str) -> Iterator[tuple[str, int]]:
    if not (term.isascii() and term.isalpha() and len(term) >= _SHORTEST_VARIANT):
        return
    query = "SELECT term, doc FROM search_spread WHERE"
    for length in range(_SHORTEST_VARIANT, min(len(term), 12)):
        yield from db.execute(f"{query} term = ?", (term[:length],))
    longer = (f"{term}a", f"{term}{{", _MOST_VARIANTS)
    yield from db.execute(f"{query} term >= ? AND term < ? LIMIT ?", longer)


def _by_terms(db: Connection, wanted: Filter, pool: Pool, size: int | None) -> list[int]:
    where, values = wanted.sql("t.rowid")
    kinds = " OR ".join(f'"{kind_term(kind)}"' for kind in wanted.kinds)

    def holding(terms: Iterable[str], limit: int) -> list[int]:
        match = " AND ".join(f'"{term}"' for term in terms) + f" AND ({kinds})"
        # Without a limit to use up, the branch can be checked later, and only for the best.
        joined, fits = ("", "t.rowid BETWEEN :low AND :high") if limit < 0 else (_JOINED, where)
        rows = db.execute(
            f"SELECT t.rowid FROM search_text t {joined}"
            f" WHERE search_text MATCH :match AND {fits} ORDER BY t.rowid DESC LIMIT :limit",
            {**values, "match": match, "limit": limit},
        )
        return [key for (key,) in rows]

    weights = {term: rarity(n, pool.size) for term, n in pool.spread.items() if n}
    rarest = sorted(weights, key=lambda term: (-weights[term], term))
    most = size or -1
    common = {term for term in rarest if pool.spread[term] > _RARE}
    held = {term: set(holding([term], most if term in common else -1)) for term in rarest}
    is_cut = {term for term in common if len(held[term]) == most}
    for together in _combinations(rarest[:_COMBINED_TERMS]) if is_cut else ():
        if is_cut.intersection(together):
            keys = holding(together, most)
            for term in together:
                held[term].update(keys)
            if len(keys) == most and len(together) == len(rarest):
                break  # enough hold every term
    scores: dict[int, float] = {}
    for term in rarest:
        for key in held[term]:
            scores[key] = scores.get(key, 0) + weights[term]
    for variant, term in pool.variants.items():
        for key in set(holding([variant], most)) - held[term]:
            scores[key] = scores.get(key, 0) + VARIANT_WEIGHT * weights[term]
    return sorted(scores, key=lambda key: (scores[key], key), reverse=True)


def _combinations(terms: Sequence[str]) -> Iterable[tuple[str, ...]]:
    """All of them; all but one; the rarest few; and each pair of the rarest four."""
    but_one = combinations(terms, max(len(terms) - 1, 2))
    rarest = (tuple(terms[:n]) for n in range(2, len(terms)))
    return dict.fromkeys([tuple(terms), *but_one, *rarest, *combinations(terms[:4], 2)])


def _by_scan(db: Connection, wanted: Filter, query: str) -> list[int]:
    rows = db.execute(
        "SELECT key FROM search WHERE key IN (SELECT value FROM json_each(?))"
        " AND instr(lower(text), lower(?)) ORDER BY key DESC",
        (json.dumps(wanted.newest(db, _SCANNED)), sql_text(query.strip())),
    )
    return [key for (key,) in rows]


class _Standing:
    """Leaves out what the branch lacks, what no longer stands, and repeats of one failure."""

    def __init__(self, store: Store, db: Connection, wanted: Filter) -> None:
        self._store, self._db, self._wanted = store, db, wanted
        self._lens = BranchView(store, db, wanted.branch)
        self._failures: set[str] = set()

    def among(self, keys: Sequence[int]) -> Iterator[Document]:
        query = f"SELECT {COLUMNS} FROM json_each(:keys) j CROSS JOIN search m ON m.key = j.value"
        where, values = self._wanted.sql("+m.key")
        for start in range(0, len(keys), _AT_ONCE):
            some = json.dumps(keys[start : start + _AT_ONCE])
            rows = self._db.execute(f"{query} WHERE {where}", {**values, "keys": some})
            documents = [Document(*row) for row in rows]
            self._lens.expect([d.id for d in documents if d.kind in MEMORY_KINDS])
            ids = [document.id for document in documents if document.kind == "fact"]
            facts = Facts(self._store).by_id(ids) if ids else {}
            current = {oid for oid, fact in facts.items() if fact.state != "superseded"}
            yield from (d for d in documents if d.id in current or self._stands(d))

    def _stands(self, document: Document) -> bool:
        if document.kind == "failure":
            # Durations differ from run to run.
            gist = " ".join(term for term in document.terms.split() if not term[0].isdigit())
            is_new = gist not in self._failures
            self._failures.add(gist)
            return is_new
        if document.kind in MEMORY_KINDS:
            return self._lens.is_active(document.id)
        return document.kind != "fact"


def _add_with_neighbours(
    db: Connection, wanted: Filter, pool: Pool, found: Sequence[Document]
) -> None:
    """The answer to a question often has none of its words, but lies next to it."""
    documents = {document.key: document for document in found}
    places: dict[str, set[int]] = {}
    for turn in found:
        if turn.thread is not None:
            places.setdefault(turn.thread, set()).add(turn.place)
    for thread, taken in places.items():
        near = {place + step for place in taken for step in range(-REACH, REACH + 1)}
        around = {place + step for place in near for step in range(-REACH, REACH + 1)}
        rows = db.execute(
            f"SELECT {COLUMNS} FROM search m WHERE thread = ?"
            " AND place IN (SELECT value FROM json_each(?))",
            (thread, json.dumps(sorted(around))),
        )
        for turn in (Document(*row) for row in rows):
            if turn.place in near and wanted.period.holds(turn.key >> KEY_SHIFT):
                documents[turn.key] = turn
            else:
                pool.surroundings.append(turn)
    pool.documents = list(documents.values())
