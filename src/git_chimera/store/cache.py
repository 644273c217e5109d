"""The SQLite cache of a store's logs. Deleting it changes only speed.

The base tables mirror the logs. A feature adds tables of its own with a `View`, which is fed each
record once. Both catch up when a query needs them, from the tips that they last read.
"""

import json
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from git_chimera.errors import SystemFailureError
from git_chimera.files import FileLock
from git_chimera.store.ingest import BASE_SCHEMA, Ingest, RewoundError
from git_chimera.store.layout import log_kind
from git_chimera.store.record import InvalidRecordError, Json

if TYPE_CHECKING:
    from git_chimera.store.log import Store

T = TypeVar("T")

_FILE = "records-2.sqlite"
_LOCK_SECONDS = 600.0


class Row(NamedTuple):
    """A record on its way into a view. `fields` has passed only the checks common to all types."""

    seq: int  # its key in `records`; a record comes after those that it descends from
    id: str
    type: str
    fields: Json


class View(NamedTuple):
    """Tables derived from records.

    They are called `name` or `name_*`, so no view's name may start another's. Raise `version`
    when `schema` or `add` changes, and they are rebuilt. `add` may raise `InvalidRecordError`,
    before it writes, to pass a record over. Its result must not depend on the order of records
    that do not descend from each other.
    """

    name: str
    version: int
    logs: tuple[str, ...]  # kinds of log: "ledger", "memory", ...
    schema: Sequence[str]
    add: Callable[[sqlite3.Connection, Row], None]


class Cache:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._path = store.folder / "cache" / _FILE
        self._lock = FileLock(store.folder / "cache.lock")
        self._threads = threading.RLock()
        self._open: sqlite3.Connection | None = None

    def query(
        self,
        ask: Callable[[sqlite3.Connection], T],
        *views: View,
        logs: Collection[str] = (),
        patience: int | None = None,
    ) -> T:
        """Bring `views`, and the base tables for those kinds of `logs`, up to date; run `ask`.

        `ask` runs under the cache's lock, and again if the cache proves damaged: it must return
        finished values, and must not append. It may query again. With `patience`, raise
        `BacklogError` or `LockTimeoutError` rather than read more objects than that, or wait.
        """
        kinds = {*logs, *(kind for view in views for kind in view.logs)}

        def answer(db: sqlite3.Connection) -> T:
            with db:
                self._catch_up(db, kinds, views, patience)
            with db:
                return ask(db)

        with self._threads:
            if self._open is not None:
                self._catch_up(self._open, kinds, views, patience)
                return ask(self._open)
            wait = _LOCK_SECONDS if patience is None else 0.02
            for attempt in ("as it is", "afresh", "in a temporary file"):
                try:
                    with self._connection(attempt, wait) as db:
                        return answer(db)
                except (sqlite3.DatabaseError, RewoundError, json.JSONDecodeError) as error:
                    failure = error
            raise SystemFailureError(
                "CACHE_FAILED",
                f"the cache cannot be built: {failure}",
                "Check that there is disk space, and that Python's SQLite has FTS5.",
            ) from failure

    @contextmanager
    def _connection(self, attempt: str, wait: float) -> Iterator[sqlite3.Connection]:
        with ExitStack() as stack:
            # Spooled commits may yet be refused, so they never enter the lasting cache.
            lasting = attempt != "in a temporary file" and not self._store.spooled()
            try:
                stack.enter_context(self._lock.held(wait))
                self._path.parent.mkdir(exist_ok=True)
                if attempt == "afresh":
                    for path in self._path.parent.glob(f"{_FILE}*"):
                        path.unlink()
            except OSError:
                lasting = False
            db = stack.enter_context(closing(sqlite3.connect(self._path if lasting else "")))
            if not lasting and attempt == "as it is":
                self._copy_into(db)
            db.execute("PRAGMA synchronous = OFF")
            db.execute("PRAGMA secure_delete = OFF")
            if db.execute("PRAGMA user_version").fetchone() == (0,):
                db.executescript(f"BEGIN; {BASE_SCHEMA} PRAGMA user_version = 1; COMMIT;")
            self._open = db
            try:
                yield db
            finally:
                self._open = None

    def _copy_into(self, db: sqlite3.Connection) -> None:
        with (
            suppress(sqlite3.DatabaseError),
            closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)) as lasting,
        ):
            lasting.backup(db)

    def discard(self) -> None:
        """Delete the cache, with whatever it held of records that are gone."""
        with self._lock.held(_LOCK_SECONDS):
            for path in self._path.parent.glob(f"{_FILE}*"):
                path.unlink()

    def _catch_up(
        self, db: sqlite3.Connection, kinds: set[str], views: Sequence[View], patience: int | None
    ) -> None:
        if not db.in_transaction:
            db.execute("BEGIN")
        known = self._store.known_tips  # read before the refs, which may move on meanwhile
        noted = [
            (log, tip) for log in known.logs() if log_kind(log) in kinds for tip in known.of(log)
        ]
        tips = {log: t for log, t in self._store.visible_tips().items() if log_kind(log) in kinds}
        read = {
            log: t.split() for log, t in db.execute("SELECT * FROM tips") if log_kind(log) in kinds
        }
        if read.keys() - tips.keys():
            raise RewoundError
        if tips != read:
            with self._store.reader() as reader:
                ingest = Ingest(db, reader, self._store.reporter, patience)
                for log in tips:
                    if tips[log] != read.get(log):
                        ingest.catch_up(log, read.get(log, []), tips[log])
        for log, tip in noted:
            if not db.execute(
                "SELECT 1 FROM commits WHERE log = ? AND id = ?", (log, tip)
            ).fetchone():
                self._store.reporter.warn(
                    f"{log} has lost history; run `git chimera verify --repair`"
                )
        for view in views:
            self._feed(db, view)
        faults = db.execute("SELECT log, object, problem FROM faults").fetchall()
        faults = [fault for fault in faults if log_kind(fault[0]) in kinds]
        if faults:
            self._report(db, faults)

    def _report(self, db: sqlite3.Connection, faults: list[tuple[str, str, str]]) -> None:
        log, oid, problem = faults[0]
        more = f" (and {len(faults) - 1:,} more)" if len(faults) > 1 else ""
        self._store.reporter.warn(
            f"passed over {oid[:10]} in {log}{more}: {problem}. See `git chimera verify`."
        )
        # A fetch or a restored file can bring back an object without moving any ref.
        lost = db.execute(
            "SELECT object, kind FROM faults WHERE kind IS NOT NULL LIMIT 20"
        ).fetchall()
        with self._store.reader() as reader:
            for oid, kind in lost:
                with suppress(SystemFailureError):
                    reader.read(oid, kind, 1 << 20)
                    raise RewoundError

    def _feed(self, db: sqlite3.Connection, view: View) -> None:
        state = db.execute("SELECT version, seq FROM views WHERE name = ?", (view.name,)).fetchone()
        if state is None or state[0] != view.version:
            self._create(db, view)
            state = (view.version, -1)
        (last,) = db.execute("SELECT coalesce(max(seq), 0) FROM records").fetchone()
        if last == state[1]:
            return
        kinds = ",".join("?" * len(view.logs))
        rows = db.execute(
            "SELECT seq, id, type, body, kind FROM records NOT INDEXED"
            f" WHERE seq > ? AND readable AND kind IN ({kinds}) ORDER BY seq",
            (state[1], *view.logs),
        )
        reporter, total = self._store.reporter, last - max(state[1], 0)
        for seq, oid, record_type, body, kind in rows:
            reporter.progress(f"Indexing {view.name}", seq - max(state[1], 0) - 1, total)
            try:
                view.add(db, Row(seq, oid, record_type, json.loads(body)))
            except InvalidRecordError as error:
                fault = (kind, oid, ascii(str(error))[1:-1])
                db.execute("INSERT OR IGNORE INTO faults VALUES (?, ?, ?, NULL)", fault)
        reporter.progress(f"Indexing {view.name}", total, total)
        db.execute("INSERT OR REPLACE INTO views VALUES (?, ?, ?)", (view.name, view.version, last))

    def _create(self, db: sqlite3.Connection, view: View) -> None:
        # Virtual tables go first, and take their shadow tables with them.
        tables = db.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND (name = ? OR name GLOB ?)"
            " ORDER BY rootpage",
            (view.name, f"{view.name}_*"),
        ).fetchall()
        for (table,) in tables:
            db.execute(f'DROP TABLE IF EXISTS "{table}"')
        for statement in view.schema:
            db.execute(statement)
