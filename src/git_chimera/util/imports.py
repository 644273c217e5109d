"""Importing slow modules while this process is waiting for another one anyway."""

import threading
from collections.abc import Sequence
from contextlib import suppress


def import_meanwhile(modules: Sequence[str]) -> threading.Event:
    """Import `modules` in a thread, and return an event that is set when that is over.

    An error is dropped here, because the import that needs the module will raise it again.
    """
    done = threading.Event()

    def import_all() -> None:
        with suppress(Exception):
            for name in modules:
                __import__(name)
        done.set()

    if modules:
        threading.Thread(target=import_all, daemon=True).start()
    else:
        done.set()
    return done
