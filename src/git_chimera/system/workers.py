"""Starting a worker process that outlives its parent. Hooks import this, so it imports little."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

#: Apple's libraries may crash in a process that was forked without starting a new program.
CAN_FORK = sys.platform == "linux"


def start_worker(
    work: "Callable[[], bytes]", module: list[str], data: bytes, *, keeps_stderr: bool
) -> tuple[int, int]:
    """Start a process in a session of its own. Return its id, and a descriptor for its result.

    Where forking is safe, the process calls `work`. Elsewhere it is a new interpreter, which runs
    `module` (a name and its arguments) with `data` on stdin, and prints the result.
    """
    ours, theirs = os.pipe()
    quiet = os.open(os.devnull, os.O_RDWR)
    if CAN_FORK:
        if not (worker := os.fork()):
            try:
                os.setsid()
                os.close(ours)
                for descriptor in (0, 1) if keeps_stderr else (0, 1, 2):
                    os.dup2(quiet, descriptor)
                with open(theirs, "wb") as pipe:
                    pipe.write(work())
            finally:
                os._exit(0)
    else:
        import subprocess

        process = subprocess.Popen(
            [sys.executable, "-P", "-m", *module],
            stdin=subprocess.PIPE,
            stdout=theirs,
            stderr=None if keeps_stderr else quiet,
            start_new_session=True,
        )
        assert process.stdin
        with process.stdin as pipe:
            pipe.write(data)
        worker, process.returncode = process.pid, 0  # the caller waits for it, by its id
    os.close(theirs)
    os.close(quiet)
    return worker, ours
