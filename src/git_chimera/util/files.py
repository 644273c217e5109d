"""File operations that stay correct when processes overlap or are killed."""

import errno
import os
from contextlib import suppress
from pathlib import Path

from git_chimera.errors import SystemFailureError
from git_chimera.system.disk import flush_to_disk


def is_read_only(error: OSError) -> bool:
    return error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)


def explained(error: OSError) -> SystemFailureError:
    """What the file system refused, with the way out."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        hint = "Free some disk space."
    elif is_read_only(error):
        hint = "Make it readable and writable for this user."
    elif error.errno in (errno.EISDIR, errno.ENOTEMPTY):
        hint = "That is a folder, where a file belongs. Move it away."
    elif error.errno in (errno.ENOTDIR, errno.EEXIST):
        hint = "That path holds a file, where a folder belongs. Move it away."
    else:
        hint = "Check the permissions and the free space there."
    path = error.filename2 or error.filename
    return SystemFailureError("SYSTEM", f"{path}: {error.strerror}" if path else str(error), hint)


def write_atomically(path: Path, data: bytes, *, mode: int = 0o666, durable: bool = False) -> None:
    """Replace `path` in one step. With `durable`, the bytes are on disk when this returns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                flush_to_disk(file.fileno())
        os.replace(draft, path)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError) and error.errno:  # name the file, not its draft
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    if durable:
        sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Put a folder's entries on disk, where the file system can."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            flush_to_disk(descriptor)
        finally:
            os.close(descriptor)
