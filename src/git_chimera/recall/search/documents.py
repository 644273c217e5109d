"""What is searched: a document for each record, in the cache's full-text index."""

import re
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple
from zlib import crc32

from git_chimera.facts.records import FACTS, Fact
from git_chimera.ledger.records import Claim
from git_chimera.memory.entries import kind_of
from git_chimera.memory.records import MEMORY, REMEMBERED, TURNS, Summary, Turn
from git_chimera.store.cache.database import Row, View
from git_chimera.store.cache.ingest import sql_text
from git_chimera.store.layout import LEDGER
from git_chimera.store.schema import from_fields
from git_chimera.util.terms import JOINER, terms
from git_chimera.util.times import SECOND, microseconds

MEMORY_KINDS = ("memory", "experiment", "decision", "summary", "branch")
KINDS = (*MEMORY_KINDS, "fact", "failure", "turn", "bullet")

#: A document's key is its time, shifted by this much, and some of its id. So the index is in
#: the order of time, and the same in every cache, whatever order the records were read in.
KEY_SHIFT = 10
# A transcript's way to say who speaks: `Ada: I ran it again`.
_SPEAKER = r"\[?([A-Z][\w.'-]{0,24}(?: [A-Z][\w.'-]{0,24})?)\]?: "


class Document(NamedTuple):
    key: int
    id: str
    kind: str
    text: str
    terms: str  # with spaces between
    #: Of a turn: its conversation, its place there, and the terms of its speaker's name.
    thread: str | None = None
    place: int = 0
    speaker: str = ""


COLUMNS = ", ".join(f"m.{name}" for name in Document._fields)


def kind_term(kind: str) -> str:
    """A term that no text has, by which the index itself can choose a kind."""
    return f"{JOINER}{kind}"


def fact_text(fact: Fact) -> str:
    return f"{fact.key} = {fact.value}" + (f"\nReason: {fact.reason}" if fact.reason else "")


def failure_text(claim: Claim) -> str:
    parts = (" ".join(claim.argv), claim.stdout_excerpt, claim.stderr_excerpt)
    return "\n".join(filter(None, parts))


def _add(db: Connection, row: Row) -> None:
    if row.type in REMEMBERED:
        record = from_fields(REMEMBERED[row.type], row.fields)
        headline = [] if isinstance(record, Summary) else terms(record.headline)  # counts twice
        symbols = " ".join(citation.symbol or "" for citation in record.citations)
        kind = kind_of(record)
        named = kind if kind in ("decision", "experiment") else ""  # for "what did we decide"
        found = headline + terms(f"{record.prose} {symbols} {named}")
        _insert(db, row, record.at, kind, record.prose, found)
    elif row.type == Fact.TYPE:
        fact = from_fields(Fact, row.fields)
        found = terms(f"{fact.key} {fact.key} {fact.value} {fact.reason or ''}")
        _insert(db, row, fact.at, "fact", fact_text(fact), found)
    elif row.type == Claim.TYPE and row.fields.get("outcome") == "CONTRADICTED":
        text = failure_text(claim := from_fields(Claim, row.fields))
        _insert(db, row, claim.at, "failure", text, terms(f"{text} failed"))
    elif row.type == Turn.TYPE:
        turn = from_fields(Turn, row.fields)
        prefix = re.match(_SPEAKER, turn.text)
        speaker = " ".join(terms(turn.speaker or (prefix[1] if prefix else "")))
        found = terms(" ".join([turn.speaker, turn.text, *turn.files]))
        thread = (sql_text(turn.session_id), turn.number, speaker)
        _insert(db, row, turn.at or turn.imported_at, "turn", turn.text, found, thread)


def _insert(
    db: Connection,
    row: Row,
    at: str | None,
    kind: str,
    text: str,
    found: Sequence[str],
    thread: tuple[str | None, int, str] = (None, 0, ""),
) -> None:
    time, scatter = microseconds(at), crc32(row.id.encode())
    whole_second = SECOND << KEY_SHIFT
    key = (time << KEY_SHIFT) + scatter % (1 << KEY_SHIFT if time % SECOND else whole_second)
    joined = " ".join(found)
    values = (row.seq, row.id, kind, sql_text(text), joined, *thread)
    insert = "INSERT OR IGNORE INTO search VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
    while not db.execute(insert, (key, *values)).rowcount:
        scatter = crc32(row.id.encode(), scatter)
        key = (time << KEY_SHIFT) + scatter % whole_second
    indexed = f"{joined} {kind_term(kind)}"
    db.execute("INSERT INTO search_text (rowid, terms) VALUES (?, ?)", (key, indexed))
    db.execute("UPDATE search_totals SET size = size + 1, terms = terms + ?", (len(found),))


DOCUMENTS = View(
    name="search",
    version=2,
    logs=(MEMORY, FACTS, LEDGER, TURNS),
    schema=(
        "CREATE TABLE search (key INTEGER PRIMARY KEY, seq INTEGER, id TEXT, kind TEXT,"
        " text TEXT, terms TEXT, thread TEXT, place INTEGER, speaker TEXT)",
        "CREATE INDEX search_by_thread ON search (thread, place) WHERE thread IS NOT NULL",
        "CREATE INDEX search_by_kind ON search (kind)",
        "CREATE VIRTUAL TABLE search_text USING fts5"
        "(terms, content='', detail=none, columnsize=0, tokenize='ascii')",
        "CREATE VIRTUAL TABLE search_spread USING fts5vocab(search_text, 'row')",
        "CREATE TABLE search_totals (size INTEGER, terms INTEGER)",
        "INSERT INTO search_totals VALUES (0, 0)",
        # Filled in when a search needs them.
        "CREATE TABLE search_vectors (key INTEGER PRIMARY KEY, model TEXT, vector BLOB)",
    ),
    add=_add,
    where=f"kind != '{LEDGER}' OR instr(body, CAST('CONTRADICTED' AS BLOB))",
)
