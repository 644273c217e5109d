"""Writing a file that the user named."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from git_chimera.errors import BadInputError, RefusedError
from git_chimera.util.files import explained, write_atomically
from git_chimera.util.text import one_line


def prepare_output(path: Path) -> None:
    """Make its folder, and fail now if it cannot be written: before work that stays done."""
    with _explained(path):
        if _is_stream(path):
            return
        target = _real(path)
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_dir():
            raise OSError("it is a folder")
        if not target.parent.is_dir():
            raise OSError(f"{target.parent.name} is not a folder")
        if not os.access(target if target.exists() else target.parent, os.W_OK):
            raise OSError("it is read-only" if target.exists() else "its folder is read-only")


def write_output(path: Path, data: str | bytes) -> None:
    """All of `data` or, after a failure, what was there. A link is followed, and a mode kept."""
    prepare_output(path)
    content = data.encode(errors="backslashreplace") if isinstance(data, str) else data
    target = _real(path)
    with _explained(path):
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
        elif not target.exists():
            write_atomically(target, content)
        elif _can_swap(target):
            mode = stat.S_IMODE(target.stat().st_mode)
            write_atomically(target, content, mode=mode)
            target.chmod(mode)  # the umask may have narrowed it
        else:
            target.write_bytes(content)


def is_occupied(path: Path) -> bool:
    """Whether writing there would replace something. An empty file, as from mktemp, is nothing."""
    with _explained(path):
        return not _is_stream(path) and path.is_file() and path.stat().st_size > 0


def refuse_to_replace(path: Path, kind: str, mark: bytes) -> None:
    """Only an earlier output, which has `mark` near its start, may be replaced unasked."""
    if not is_occupied(path):
        return
    with _explained(path), path.open("rb") as file:
        if mark not in file.read(100):
            raise RefusedError(
                "FILE_EXISTS",
                f"{one_line(str(path))} exists, and is not {kind}",
                "Name another file, or add --force to replace it.",
            )


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _can_swap(file: Path) -> bool:
    """Not in a read-only folder, nor if it is mounted by itself, as into a container."""
    return os.access(file.parent, os.W_OK) and file.stat().st_dev == file.parent.stat().st_dev


def _is_stream(path: Path) -> bool:
    """A pipe, a device, or one of our own descriptors, whatever that leads to."""
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadInputError(
            "CANNOT_WRITE",
            f"cannot write {one_line(str(path))}: {error.strerror or error}",
            f"{explained(error).hint} Or name another file.",
        ) from None
