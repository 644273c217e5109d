"""The cache's tables of what each claim says about its tests.

They have one narrow row for each claim, and none for each test. Claims that say the same share a
summary, and summaries share the names of their lists of ids, which stay in the ledger.
"""

import hashlib
import json
from functools import cache
from sqlite3 import Connection

import msgspec

from git_chimera.ledger import spelling
from git_chimera.ledger.records import Claim
from git_chimera.ledger.settling.summary import Summary
from git_chimera.store.cache.database import Row, View
from git_chimera.store.layout import LEDGER
from git_chimera.store.schema import from_fields


def _add(db: Connection, row: Row) -> None:
    if row.type == Claim.TYPE:
        summary = Summary.of(from_fields(Claim, row.fields))
        suite = value_number(db, summary.ids) if summary.ids else None
        number = value_number(db, summary._replace(ids=()), suite)
        db.execute("INSERT INTO summaries VALUES (?, ?)", (row.seq, number))


def value_number(db: Connection, value: tuple[object, ...], suite: int | None = None) -> int:
    """Store `value` unless it is there already, and return its number."""
    text = json.dumps(value, separators=(",", ":"))
    digest = hashlib.sha256(f"{suite} {text}".encode()).digest()[:16]
    query = "SELECT number FROM summaries_values WHERE digest = ?"
    if known := db.execute(query, (digest,)).fetchone():
        return int(known[0])
    insert = "INSERT INTO summaries_values VALUES (NULL, ?, ?, ?)"
    return db.execute(insert, (digest, suite, text)).lastrowid or 0


SUMMARIES = View(
    name="summaries",
    version=2 + spelling.VERSION,
    logs=(LEDGER,),
    schema=(
        "CREATE TABLE summaries (seq INTEGER PRIMARY KEY, summary INTEGER)",
        "CREATE TABLE summaries_values"
        " (number INTEGER PRIMARY KEY, digest BLOB UNIQUE, suite INTEGER, value TEXT)",
        # Filled in when someone asks: for an attachment, the values that list its tests.
        "CREATE TABLE summaries_endings"
        " (piece TEXT PRIMARY KEY, failed INTEGER, skipped INTEGER) WITHOUT ROWID",
    ),
    add=_add,
    where="type = 'claim'",
)


class Summaries:
    """Gives the summaries by their numbers. Use it inside one query on `SUMMARIES`."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self.get = cache(self._summary)
        self._suite = cache(self._ids)

    def _summary(self, number: int) -> Summary:
        query = "SELECT suite, value FROM summaries_values WHERE number = ?"
        suite, text = self._db.execute(query, (number,)).fetchone()
        summary = msgspec.convert(json.loads(text), Summary)
        return summary._replace(ids=self._suite(suite)) if suite else summary

    def _ids(self, number: int) -> tuple[str, ...]:
        query = "SELECT value FROM summaries_values WHERE number = ?"
        return tuple(json.loads(self._db.execute(query, (number,)).fetchone()[0]))
