"""Ending this process by a signal."""

import os
import resource
import signal
from contextlib import suppress


def die_of(number: int) -> None:
    """End as a process that the signal killed, without a core dump. Returns if that fails."""
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if number != signal.SIGKILL:
            signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)
