"""For a record that is gone when its writer reads it back, as after a `git prune` beside it."""

from git_chimera.errors import SystemFailureError
from git_chimera.text import short


def not_readable(oid: str) -> SystemFailureError:
    return SystemFailureError(
        "NOT_READABLE",
        f"{short(oid)} was stored but cannot be read back",
        "Run `git chimera verify --repair`.",
    )
