"""Opening a file to read it, whatever has been put at its path."""

import os
import sys


def open_for_reading(path: str | os.PathLike[str], *, follow_links: bool) -> int:
    """Open `path` and return the descriptor, without waiting if it turns out to be a pipe.

    Windows cannot refuse a link as it opens it, so the caller also compares the `os.fstat` of the
    descriptor with an earlier `os.stat` of the path.
    """
    if sys.platform == "win32":
        return os.open(path, os.O_RDONLY | os.O_BINARY)
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK | (0 if follow_links else os.O_NOFOLLOW))
