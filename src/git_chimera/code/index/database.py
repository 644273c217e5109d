"""The index's SQLite file. Deleting it changes only speed, and a damaged one is made again."""

import json
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TypeVar

from git_chimera.errors import SystemFailureError
from git_chimera.store.log import Store
from git_chimera.system.locks import FileLock

T = TypeVar("T")

# Raise the number when the schema changes, or the way that a file becomes terms.
_FILE = "code-1.sqlite"
_LOCK_SECONDS = 3600.0
_SCHEMA = """
-- `stamps` is the listing that `files` mirrors.
CREATE TABLE worktrees (
    id INTEGER PRIMARY KEY, name BLOB UNIQUE, scope TEXT, built_at TEXT, stamps BLOB
);
-- A file has a `content`, or the reason why it is `skipped`. `terms` are those of its path.
CREATE TABLE files (
    worktree INTEGER, path BLOB, content INTEGER, skipped TEXT, role INTEGER, terms TEXT,
    PRIMARY KEY (worktree, path)
) WITHOUT ROWID;
CREATE INDEX files_by_content ON files (content);
CREATE INDEX files_by_skipped ON files (worktree, skipped) WHERE skipped IS NOT NULL;

-- One blob as one language reads it, shared by all paths, branches and worktrees.
CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE,
    bytes INTEGER, length INTEGER, symbols INTEGER, pieces INTEGER
);
CREATE TABLE chunks (content INTEGER PRIMARY KEY, packed BLOB);
CREATE TABLE postings (
    term TEXT, content INTEGER, body INTEGER, names INTEGER, PRIMARY KEY (term, content)
) WITHOUT ROWID;
-- Contents that no file has now, oldest first: another branch may bring them back.
CREATE TABLE idle (seq INTEGER PRIMARY KEY, content INTEGER UNIQUE);
CREATE TABLE vectors (
    content INTEGER, path BLOB, model TEXT, places TEXT, vectors BLOB,
    PRIMARY KEY (content, path, model)
);
"""
_DAMAGE = (sqlite3.DatabaseError, zlib.error, json.JSONDecodeError, UnicodeDecodeError)


class Database:
    def __init__(self, store: Store) -> None:
        self.path = store.folder / "cache" / _FILE
        self._store = store
        self._lock = FileLock(store.folder / "index.lock")
        self._threads = threading.Lock()
        self._temporary: sqlite3.Connection | None = None

    def use(self, work: Callable[[sqlite3.Connection], T], *, afresh: bool = False) -> T:
        """Run `work` under the index's lock, and again on a new file if this one is damaged."""
        with self._threads:
            for discard, lasting in ((afresh, True), (True, True), (True, False)):
                try:
                    with self._connection(discard, lasting) as db, db:
                        return work(db)
                except _DAMAGE as error:
                    failure = error
        raise SystemFailureError(
            "INDEX_FAILED",
            f"the index cannot be built: {failure}",
            "Check that there is disk space.",
        ) from failure

    @contextmanager
    def _connection(self, discard: bool, lasting: bool) -> Iterator[sqlite3.Connection]:
        with ExitStack() as stack:
            try:
                stack.enter_context(self._lock.held(_LOCK_SECONDS))
                self.path.parent.mkdir(exist_ok=True)
                for path in self.path.parent.glob(f"{_FILE}*") if discard else ():
                    path.unlink()
            except OSError:
                lasting = False
            if lasting:
                db = stack.enter_context(closing(sqlite3.connect(self.path)))
            else:
                db = self._stand_in(discard)
            db.execute("PRAGMA synchronous = OFF")
            db.execute("PRAGMA secure_delete = OFF")
            db.execute("PRAGMA cache_size = -65536")
            if db.execute("PRAGMA user_version").fetchone() == (0,):
                db.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = 1; COMMIT;")
            yield db

    def _stand_in(self, discard: bool) -> sqlite3.Connection:
        """A temporary copy, for as long as this object lives, where `.git` is read-only."""
        if self._temporary is None or discard:
            problem = f"{self.path.parent} cannot be written, so the index is not kept"
            self._store.reporter.warn(problem)
            self._temporary = sqlite3.connect("", check_same_thread=False)
            if not discard and self.path.exists():
                with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as kept:
                    kept.backup(self._temporary)
        return self._temporary
