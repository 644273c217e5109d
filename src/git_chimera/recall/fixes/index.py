"""The cache's table of failures by their fingerprints."""

from sqlite3 import Connection

from git_chimera.ledger.records import Claim
from git_chimera.store.cache.database import Row, View
from git_chimera.store.cache.ingest import sql_text
from git_chimera.store.layout import LEDGER
from git_chimera.store.schema import from_fields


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
