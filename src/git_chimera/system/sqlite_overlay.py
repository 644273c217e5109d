"""Writing to an SQLite database whose file is read-only, without copying the file.

The file is mapped into memory copy-on-write, and SQLite is given that memory as its database. So
only the pages that change are copied, and nothing reaches the file. Python's `sqlite3` has no call
for this, since its `deserialize` copies, so SQLite's own function is called through ctypes.
"""

import os
import sqlite3
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ROOM_TO_GROW = 256 << 20  # address space, which costs nothing until it is written to
_MAP_FIXED = 0x10  # on Linux, macOS and the BSDs
_CALLBACKS: deque[object] = deque(maxlen=16)


class Overlay:
    """A connection to `path` whose changes last as long as this object.

    Raises `OSError` where the system or its SQLite cannot do this. Nobody may write to the file
    while the connection is in use, and it must not be used again once `is_current` is false.
    """

    def __init__(self, path: Path) -> None:
        if sys.platform == "win32":
            raise OSError("a file cannot be mapped into reserved memory here")
        import ctypes
        import mmap

        self._path, self._stamp = path, _stamp(path)
        size = path.stat().st_size
        self._memory = mmap.mmap(-1, size + _ROOM_TO_GROW, flags=mmap.MAP_PRIVATE)
        start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(self._memory)))
        system = ctypes.CDLL(None, use_errno=True)
        system.mmap.restype = ctypes.c_void_p
        with path.open("rb") as file:
            access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
            where = (file.fileno(), ctypes.c_int64(0))
            if system.mmap(start, ctypes.c_size_t(size), access, flags, *where) != start.value:
                raise OSError(ctypes.get_errno(), "the file cannot be mapped")
        self.connection = _connect_to_memory(start.value or 0, size, len(self._memory))

    def is_current(self) -> bool:
        return _stamp(self._path) == self._stamp

    def __del__(self) -> None:
        if connection := getattr(self, "connection", None):  # before its memory goes
            connection.close()


@contextmanager
def writers_kept_out(lock: Path, timeout: float) -> Iterator[None]:
    """Share the lock that writers take, which needs no right to write. Raises `OSError`."""
    if sys.platform == "win32":
        raise OSError("a lock cannot be shared here")
    import fcntl

    deadline = time.monotonic() + timeout
    with lock.open("rb") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.004)
        yield


def _stamp(path: Path) -> tuple[int, int, bytes]:
    """Changes with every write, which SQLite counts in the header. Raises after a killed one."""
    if os.path.exists(f"{path}-journal"):
        raise OSError("a write to the database was cut off")
    with path.open("rb") as file:
        found = os.fstat(file.fileno())
        return found.st_ino, found.st_mtime_ns, file.read(100)


def _connect_to_memory(start: int, size: int, room: int) -> sqlite3.Connection:
    import _sqlite3
    import ctypes

    library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
    needed = ("auto_extension", "cancel_auto_extension", "deserialize")
    if not all(hasattr(library, f"sqlite3_{name}") for name in needed):
        raise OSError("this SQLite does not offer its functions")
    handles: dict[int, int] = {}  # by thread

    def note_handle(handle: int, message: int, functions: int) -> int:
        handles[threading.get_ident()] = handle
        return 0

    # SQLite passes each new connection's handle to such a function, which Python keeps to itself.
    callback = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)(note_handle)
    _CALLBACKS.append(callback)  # another thread may be calling it just as it is cancelled
    library.sqlite3_auto_extension(callback)
    try:
        connection = sqlite3.connect(":memory:", check_same_thread=False)
    finally:
        library.sqlite3_cancel_auto_extension(callback)
    handle = handles.get(threading.get_ident())
    memory = (ctypes.c_void_p(start), ctypes.c_int64(size), ctypes.c_int64(room))
    if not handle or library.sqlite3_deserialize(ctypes.c_void_p(handle), b"main", *memory, 0):
        connection.close()
        raise OSError("this SQLite does not take a database in memory")
    return connection
