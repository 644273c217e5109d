"""Finding the worktree in which an agent now works, from what its hooks have noted."""

import os
from contextlib import suppress
from pathlib import Path

from git_chimera.git.repo import GitRepo


def worktree_in_use(repo: GitRepo, conversation: str | None) -> Path | None:
    """Return where a conversation that began in `repo`'s worktree works, if a hook has noted that.

    It is the named conversation if that is still open, and otherwise the one that was active last.
    """
    if not (repo.common_dir / "worktrees").is_dir():
        return None
    with suppress(OSError, ValueError):
        notes = list((repo.git_dir / "chimera/conversations").glob("*/worktrees"))
        named = [note for note in notes if note.parent.name == conversation]
        newest = max(named or notes, key=os.path.getmtime)
        working = Path(os.fsdecode(newest.read_bytes().rpartition(b"\n")[2]))
        if (working / ".git").exists():
            return working
    return None
