"""A clone whose `.git` takes no writes for a while, without starting a process."""

from contextlib import contextmanager
from pathlib import Path


@contextmanager
def unwritable(repo):
    """Make appends go to the spool, by putting a folder where the write lock belongs."""
    common = Path(repo.git("rev-parse", "--path-format=absolute", "--git-common-dir"))
    lock = common / "chimera" / "write.lock"
    lock.unlink(missing_ok=True)
    lock.mkdir(parents=True)
    try:
        yield
    finally:
        lock.rmdir()
