"""The cache's base tables, and how new commits get into them."""

import sqlite3
from collections.abc import Sequence

from git_chimera.git.reader import ObjectError, ObjectReader
from git_chimera.reporter import Reporter
from git_chimera.store.layout import LEDGER, log_kind, read_contents
from git_chimera.store.record import (
    MAX_RECORD_BYTES,
    InvalidRecordError,
    Json,
    parse_record,
    salvage,
)
from git_chimera.store.walk import parents_first, walk

_LARGE_BATCH = 100  # records in one commit, above which they report progress themselves

BASE_SCHEMA = """
CREATE TABLE tips (log TEXT PRIMARY KEY, tips TEXT);

-- A commit reaches no record whose `seq` is above its `horizon`.
CREATE TABLE commits (log TEXT, id TEXT, parents TEXT, horizon INTEGER, PRIMARY KEY (log, id))
    WITHOUT ROWID;

-- One row for each record in each kind of log. `tree` and `head` are those of its `git` field.
-- A record that is broken or too new has `readable` 0, and whatever else could be made out.
CREATE TABLE records (
    seq INTEGER PRIMARY KEY, id TEXT, kind TEXT, type TEXT, at TEXT, readable INTEGER,
    tree TEXT, head TEXT, origin TEXT, commit_id TEXT, author TEXT, body BLOB
);
CREATE UNIQUE INDEX records_by_id ON records (id, kind);
CREATE INDEX records_by_time ON records (type, at);
CREATE INDEX records_by_tree ON records (tree, at) WHERE tree IS NOT NULL;
CREATE INDEX records_by_head ON records (head, type, at) WHERE head IS NOT NULL;
CREATE INDEX records_by_origin ON records (origin) WHERE origin IS NOT NULL;

-- Which logs reach a record, and in which commits.
CREATE TABLE holdings (seq INTEGER, log TEXT, commit_id TEXT, PRIMARY KEY (seq, log, commit_id))
    WITHOUT ROWID;
-- Grows by a row whenever a claim turns up in a further commit, which may be signed by another key.
CREATE TABLE copies (seq INTEGER);
CREATE TABLE sources (sha256 TEXT PRIMARY KEY, id TEXT) WITHOUT ROWID;

-- The key that validly signed a commit, or NULL. Filled in when someone asks.
CREATE TABLE signatures (commit_id TEXT PRIMARY KEY, key BLOB) WITHOUT ROWID;

-- What was passed over. `kind` is the kind of object, if it could not be loaded at all.
CREATE TABLE faults (log TEXT, object TEXT PRIMARY KEY, problem TEXT, kind TEXT);
CREATE TABLE views (name TEXT PRIMARY KEY, version INTEGER, seq INTEGER);
"""


class RewoundError(Exception):
    """The logs no longer agree with what the cache has read, so it must start again."""


class BacklogError(Exception):
    """Catching up would take more work than the caller can wait for."""


def sql_text(value: object) -> str | None:
    """`value` if it is text, in a form that SQLite takes even if it was not UTF-8."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else None


def origin_key(tool: str, its_id: str) -> str | None:
    """The value of `records.origin` for an imported record."""
    return sql_text(f"{tool}\n{its_id}")


class Ingest:
    def __init__(
        self, db: sqlite3.Connection, reader: ObjectReader, reporter: Reporter, patience: int | None
    ) -> None:
        self._db = db
        self._reader = reader
        self._reporter = reporter
        self._patience = patience

    def catch_up(self, log: str, read: Sequence[str], tips: Sequence[str]) -> None:
        met: set[str] = set()

        def is_read(oid: str) -> bool:
            query = "SELECT 1 FROM commits WHERE log = ? AND id = ?"
            if read and self._db.execute(query, (log, oid)).fetchone():
                met.add(oid)
            return oid in met

        label = f"Reading {log}"
        parents: dict[str, tuple[str, ...]] = {}
        details: dict[str, tuple[str, str]] = {}
        for oid, commit in walk(self._reader, tips, is_read):
            self._spend(2)
            self._reporter.progress(label, len(parents))
            if isinstance(commit, ObjectError):
                self._fault(log, commit.oid, commit.message, "commit")
                parents[oid] = ()
            else:
                parents[oid], details[oid] = commit.parents, (commit.tree, commit.author)
        if not met.issuperset(read):
            raise RewoundError
        for done, oid in enumerate(parents_first(parents), 1):
            if oid in details:
                self._add_commit(log, oid, *details[oid])
            self._db.execute(
                "INSERT INTO commits VALUES (?, ?, ?, (SELECT coalesce(max(seq), 0) FROM records))",
                (log, oid, " ".join(parents[oid])),
            )
            self._reporter.progress(label, done, len(parents))
        self._db.execute("INSERT OR REPLACE INTO tips VALUES (?, ?)", (log, " ".join(tips)))

    def _add_commit(self, log: str, commit: str, tree: str, author: str) -> None:
        try:
            contents = read_contents(self._reader, tree)
        except ObjectError as error:
            self._fault(log, error.oid, error.message, "tree")
            return
        self._spend(len(contents.records))
        if contents.strays:
            self._fault(log, commit, "its tree holds entries that are not records")
        self._db.executemany(
            "INSERT OR IGNORE INTO sources VALUES (?, ?)", contents.sources.items()
        )
        for done, oid in enumerate(contents.records):
            if len(contents.records) > _LARGE_BATCH:
                self._reporter.progress(f"Reading a batch of {log}", done, len(contents.records))
            query = "SELECT seq FROM records WHERE id = ? AND kind = ?"
            known = self._db.execute(query, (oid, log_kind(log))).fetchone()
            seq = known[0] if known else self._add_record(log, oid, commit, author)
            if known and log == LEDGER:
                self._db.execute("INSERT INTO copies VALUES (?)", (seq,))
            if seq is not None:
                self._db.execute(
                    "INSERT OR IGNORE INTO holdings VALUES (?, ?, ?)", (seq, log, commit)
                )

    def _add_record(self, log: str, oid: str, commit: str, author: str) -> int | None:
        try:
            body = self._reader.read(oid, "blob", MAX_RECORD_BYTES)
        except ObjectError as error:
            self._fault(log, oid, error.message, "blob")
            return None
        try:
            fields, readable = parse_record(body), True
        except InvalidRecordError as error:
            fields, readable = salvage(body), False
            self._fault(log, oid, str(error))
        git, origin = _section(fields, "git"), _section(fields, "origin")
        row = (
            *(oid, log_kind(log), sql_text(fields.get("type")), sql_text(fields.get("at"))),
            *(readable, sql_text(git.get("tree")), sql_text(git.get("head"))),
            origin_key(origin.get("tool", ""), origin.get("id", "")) if origin else None,
            *(commit, author, body),
        )
        insert = "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return self._db.execute(insert, row).lastrowid

    def _fault(self, log: str, oid: str, problem: str, kind: str | None = None) -> None:
        row = (log, oid, sql_text(problem), kind)
        self._db.execute("INSERT OR IGNORE INTO faults VALUES (?, ?, ?, ?)", row)

    def _spend(self, objects: int) -> None:
        if self._patience is not None:
            self._patience -= objects
            if self._patience < 0:
                raise BacklogError


def _section(fields: Json, name: str) -> Json:
    section = fields.get(name)
    return section if isinstance(section, dict) else {}
