"""The cache's base tables, and how new commits get into them."""

import json
import sqlite3
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from git_chimera.git.reader import ObjectError, ObjectReader
from git_chimera.reporter import LARGE_BATCH, Reporter
from git_chimera.store.cache.compact import compact_id, compress, id_column
from git_chimera.store.layout import LEDGER, log_kind, read_commit, read_contents
from git_chimera.store.record import (
    MAX_RECORD_BYTES,
    InvalidRecordError,
    Json,
    parse_record,
    salvage,
)
from git_chimera.store.walk import parents_first, walk

BASE_SCHEMA = f"""
CREATE TABLE logs (number INTEGER PRIMARY KEY, log TEXT UNIQUE, tips TEXT);
CREATE VIEW tips AS SELECT log, tips FROM logs;

-- A commit is read once, however many branches reach it. It reaches no record whose `seq` is
-- above its `horizon`.
CREATE TABLE nodes (
    node INTEGER PRIMARY KEY, {id_column("id")}, kind TEXT, {id_column("parents")},
    horizon INTEGER, UNIQUE (id, kind)
);
CREATE TABLE edges (node INTEGER, parent INTEGER, PRIMARY KEY (node, parent)) WITHOUT ROWID;
CREATE TABLE reach (number INTEGER, node INTEGER, PRIMARY KEY (number, node)) WITHOUT ROWID;
CREATE VIEW commits AS SELECT log, id, parents, horizon
    FROM nodes CROSS JOIN logs CROSS JOIN reach USING (number, node);

-- One row for each record in each kind of log. `tree` and `head` are those of its `git` field.
-- A record that is broken or too new has `readable` 0, and whatever else could be made out.
CREATE TABLE records (
    seq INTEGER PRIMARY KEY, {id_column("id")}, kind TEXT, type TEXT, at TEXT, readable INTEGER,
    {id_column("tree")}, {id_column("head")}, origin TEXT, {id_column("commit_id")}, author TEXT,
    compressed BLOB, body BLOB AS (decompress(compressed))
);
CREATE UNIQUE INDEX records_by_id ON records (id, kind);
CREATE INDEX records_by_time ON records (type, at);
CREATE INDEX records_by_tree ON records (tree, at) WHERE tree IS NOT NULL;
CREATE INDEX records_by_head ON records (head, type, at) WHERE head IS NOT NULL;
CREATE INDEX records_by_origin ON records (origin) WHERE origin IS NOT NULL;

-- Which commits hold a record, and which logs reach it there.
CREATE TABLE held (seq INTEGER, node INTEGER, PRIMARY KEY (seq, node)) WITHOUT ROWID;
CREATE VIEW holdings AS
    SELECT seq, log, (SELECT id FROM nodes WHERE nodes.node = held.node) AS commit_id
    FROM held CROSS JOIN logs CROSS JOIN reach USING (number, node);
-- Grows by a row whenever a claim turns up in a further commit, which may be signed by another key.
CREATE TABLE copies (seq INTEGER);
CREATE TABLE sources (sha256 TEXT PRIMARY KEY, id TEXT) WITHOUT ROWID;

-- The key that validly signed a commit, or NULL. Filled in when someone asks.
CREATE TABLE signatures (commit_id TEXT PRIMARY KEY, key BLOB) WITHOUT ROWID;

-- What was passed over. `kind` is the kind of object, if it is missing or corrupt.
CREATE TABLE faults (log TEXT, object TEXT PRIMARY KEY, problem TEXT, kind TEXT);
CREATE TABLE views (name TEXT PRIMARY KEY, version INTEGER, seq INTEGER);
"""

# The known commits under some nodes, down to the first ones that a log already reaches.
_BELOW = """
WITH RECURSIVE below (node) AS (
    SELECT value FROM json_each(?)
    UNION
    SELECT parent FROM below CROSS JOIN edges USING (node)
    WHERE NOT EXISTS (SELECT 1 FROM reach WHERE number = ? AND reach.node = below.node)
)
SELECT node FROM below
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


def is_any_back(reader: ObjectReader, lost: Mapping[str, str]) -> bool:
    """A fetch or a restored file can bring back an object, of these kinds, and move no ref."""
    readers: dict[str, Callable[[str], object]] = {
        "commit": partial(read_commit, reader),
        "tree": partial(read_contents, reader),
        "blob": partial(reader.read, kind="blob", limit=MAX_RECORD_BYTES),
    }
    for oid in reader.repo.present(lost):
        with suppress(ObjectError):
            readers[lost[oid]](oid)
            return True
    return False


class Ingest:
    def __init__(
        self,
        db: sqlite3.Connection,
        reader: ObjectReader,
        reporter: Reporter,
        max_backlog: int | None,
    ) -> None:
        self._db = db
        self._reader = reader
        self._reporter = reporter
        self._max_backlog = max_backlog
        (self._last_seq,) = db.execute("SELECT coalesce(max(seq), 0) FROM records").fetchone()

    def catch_up(self, log: str, read: Sequence[str], tips: Sequence[str]) -> None:
        """Take in what `tips` reach. They must reach all of `read`, the tips of the last time."""
        kind, label = log_kind(log), f"Reading {log}"
        nodes: dict[str, int] = {}

        def is_known(oid: str) -> bool:
            if (node := self._node(oid, kind)) is not None:
                nodes[oid] = node
            return node is not None

        parents: dict[str, tuple[str, ...]] = {}
        details: dict[str, tuple[str, str]] = {}
        for oid, commit in walk(self._reader, tips, is_known):
            self._spend(2)
            self._reporter.progress(label, len(parents))
            if isinstance(commit, ObjectError):
                self._unreadable(log, commit, "commit")
                parents[oid] = ()
            else:
                parents[oid] = commit.parents
                details[oid] = (commit.tree, sys.intern(commit.author))
        self._db.execute(
            "INSERT INTO logs VALUES (NULL, ?, ?)"
            " ON CONFLICT (log) DO UPDATE SET tips = excluded.tips",
            (log, " ".join(tips)),
        )
        [(number,)] = self._db.execute("SELECT number FROM logs WHERE log = ?", (log,))
        reached = {
            node for (node,) in self._db.execute(_BELOW, (json.dumps([*nodes.values()]), number))
        }
        if any(self._node(tip, kind) not in reached for tip in read):
            raise RewoundError
        for done, oid in enumerate(parents_first(parents), 1):
            seqs = self._add_contents(log, oid, *details.pop(oid)) if oid in details else []
            row = (compact_id(oid), kind, compact_id(" ".join(parents[oid])), self._last_seq)
            node = self._db.execute("INSERT INTO nodes VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            nodes[oid] = node or 0
            for parent in parents[oid]:
                self._db.execute("INSERT OR IGNORE INTO edges VALUES (?, ?)", (node, nodes[parent]))
            for seq in seqs:
                self._db.execute("INSERT OR IGNORE INTO held VALUES (?, ?)", (seq, node))
            self._reporter.progress(label, done, len(parents))
        self._db.execute(
            "INSERT OR IGNORE INTO reach SELECT ?, value FROM json_each(?)",
            (number, json.dumps(sorted({*reached, *nodes.values()}))),
        )

    def _node(self, oid: str, kind: str) -> int | None:
        query = "SELECT node FROM nodes WHERE id = ? AND kind = ?"
        row = self._db.execute(query, (oid, kind)).fetchone()
        return int(row[0]) if row else None

    def _add_contents(self, log: str, commit: str, tree: str, author: str) -> list[int]:
        """The `seq` of each record that the commit holds."""
        try:
            contents = read_contents(self._reader, tree)
        except ObjectError as error:
            self._unreadable(log, error, "tree")
            return []
        self._spend(len(contents.records))
        if contents.strays:
            self._fault(log, commit, "its tree holds entries that are not records")
        for source in contents.sources.items():
            self._db.execute("INSERT OR IGNORE INTO sources VALUES (?, ?)", source)
        seqs, total = [], len(contents.records)
        for done, oid in enumerate(contents.records, 1):
            if total > LARGE_BATCH:
                self._reporter.progress(f"Reading a batch of {log}", done, total)
            query = "SELECT seq FROM records WHERE id = ? AND kind = ?"
            if known := self._db.execute(query, (oid, log_kind(log))).fetchone():
                seqs.append(known[0])
                if log == LEDGER:
                    self._db.execute("INSERT INTO copies VALUES (?)", known)
            elif seq := self._add_record(log, oid, commit, author):
                seqs.append(seq)
                self._last_seq = seq
        return seqs

    def _add_record(self, log: str, oid: str, commit: str, author: str) -> int | None:
        try:
            body = self._reader.read(oid, "blob", MAX_RECORD_BYTES)
        except ObjectError as error:
            self._unreadable(log, error, "blob")
            return None
        try:
            fields, readable = parse_record(body), True
        except InvalidRecordError as error:
            fields, readable = salvage(body), False
            self._fault(log, oid, str(error))
        git, origin = _section(fields, "git"), _section(fields, "origin")
        row = (
            *(
                compact_id(oid),
                log_kind(log),
                sql_text(fields.get("type")),
                sql_text(fields.get("at")),
            ),
            *(readable, *(compact_id(sql_text(git.get(name))) for name in ("tree", "head"))),
            origin_key(origin.get("tool", ""), origin.get("id", "")) if origin else None,
            *(compact_id(commit), author, compress(body)),
        )
        insert = "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return self._db.execute(insert, row).lastrowid

    def _unreadable(self, log: str, error: ObjectError, kind: str) -> None:
        may_return = error.fault in ("missing", "corrupt")
        self._fault(log, error.oid, error.message, kind if may_return else None)

    def _fault(self, log: str, oid: str, problem: str, kind: str | None = None) -> None:
        row = (log, oid, sql_text(problem), kind)
        self._db.execute("INSERT OR IGNORE INTO faults VALUES (?, ?, ?, ?)", row)

    def _spend(self, objects: int) -> None:
        if self._max_backlog is not None:
            self._max_backlog -= objects
            if self._max_backlog < 0:
                raise BacklogError


def _section(fields: Json, name: str) -> Json:
    section = fields.get(name)
    return section if isinstance(section, dict) else {}
