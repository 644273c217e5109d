"""Making sure that written bytes outlast a power cut."""

import os
import sys
from contextlib import suppress


def flush_to_disk(descriptor: int) -> None:
    """Return once the file's bytes are on the disk itself.

    On macOS `fsync` leaves them in the drive's own cache. Some file systems there, such as network
    shares, do not know the stronger call.
    """
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
