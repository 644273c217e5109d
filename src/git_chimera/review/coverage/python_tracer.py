"""Records which lines of some files run, in any Python 3.8 or later.

A review copies this file into a folder as `sitecustomize.py`, and puts the folder on PYTHONPATH.
`wanted.txt` beside it has the files' paths. Each line that runs is appended to `python.hits` at
once, as the file's number and the line's, so that nothing is lost if the process is killed.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # Importing `typing` would slow down the start of every Python process.
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

STARTED, DISPLACED = "started", "displaced"


class Tracer:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "wanted.txt"), "rb") as file:
            self._paths = os.fsdecode(file.read()).split("\0")
        self._by_name: dict[str, list[int]] = {}
        for number, path in enumerate(self._paths):
            self._by_name.setdefault(path.rpartition("/")[2], []).append(number)
        self._output = os.path.join(folder, "python.hits")
        self._numbers: dict[str, int | None] = {}
        self._seen: set[tuple[int | None, int]] = set()
        # Tests replace functions such as these with mocks, so the real ones are kept.
        self._open, self._close, self._read, self._write = os.open, os.close, os.read, os.write

    def start(self) -> None:
        self._say(STARTED)
        monitoring = getattr(sys, "monitoring", None)
        if monitoring:
            self._monitor(monitoring)
        else:
            self._trace()

    def _monitor(self, monitoring: Any) -> None:
        tool, events = 4, monitoring.events  # Python reserves no use for this tool's number.

        def on_start(code: CodeType, offset: int) -> Any:
            if self._number(code.co_filename) is not None:
                monitoring.set_local_events(tool, code, events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> Any:
            self._hit(code, line)
            return monitoring.DISABLE

        monitoring.use_tool_id(tool, "git-chimera")
        monitoring.register_callback(tool, events.PY_START, on_start)
        monitoring.register_callback(tool, events.LINE, on_line)
        monitoring.set_events(tool, events.PY_START)

    def _trace(self) -> None:
        import atexit
        import threading
        from importlib.util import find_spec

        numbers = self._numbers

        def on_call(frame: FrameType, event: str, argument: Any) -> Any:
            name = frame.f_code.co_filename
            number = numbers[name] if name in numbers else self._number(name)
            return None if number is None else on_line

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "line":
                self._hit(frame.f_code, frame.f_lineno)
            return on_line

        # Before Python 3.12 there can be only one tracer, and pytest-cov would take our place.
        options = os.environ.get("PYTEST_ADDOPTS", "")
        is_loaded = "PYTEST_DISABLE_PLUGIN_AUTOLOAD" not in os.environ and find_spec("pytest_cov")
        if is_loaded and "--no-cov" not in options:
            os.environ["PYTEST_ADDOPTS"] = f"{options} --no-cov".strip()
        atexit.register(lambda: None if sys.gettrace() is on_call else self._say(DISPLACED))
        threading.settrace(on_call)
        sys.settrace(on_call)

    def _number(self, name: str) -> int | None:
        """Return which wanted file this is. An installed copy with the same bytes counts too."""
        if name not in self._numbers:
            self._numbers[name] = None
            candidates = self._by_name.get(name.rpartition("/")[2], [])
            same = [n for n in candidates if self._paths[n] == name] or [
                n for n in candidates if self._bytes(self._paths[n]) == self._bytes(name)
            ]
            self._numbers[name] = same[0] if same else None
        return self._numbers[name]

    def _bytes(self, path: str) -> object:
        try:
            descriptor = self._open(path, os.O_RDONLY)
        except OSError:
            return path
        try:
            return self._read(descriptor, 1 << 22)
        finally:
            self._close(descriptor)

    def _hit(self, code: CodeType, line: int) -> None:
        key = (self._numbers[code.co_filename], line)
        if key not in self._seen:
            self._seen.add(key)
            self._say(f"{key[0]} {line}")

    def _say(self, text: str) -> None:
        try:
            descriptor = self._open(self._output, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        except OSError:
            return
        self._write(descriptor, f"{text}\n".encode())
        self._close(descriptor)


def _start() -> None:
    """Start tracing, and then import the `sitecustomize` that this file was hiding, if any."""
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    Tracer(folder).start()
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    _start()
