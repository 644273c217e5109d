"""A process of its own that brings the cache up to date, then does what hooks had to put off."""

import os
import sys

from git_chimera.agents.hooks.conversation import Conversation, conversations_in, locked
from git_chimera.agents.hooks.ending import finish_what_waits
from git_chimera.agents.hooks.error_reporter import HookErrorLog
from git_chimera.agents.hooks.paths import HookPaths
from git_chimera.api import Repository
from git_chimera.recall.warming import warm


def catch_up(paths: HookPaths, lock: int) -> None:
    """`lock` is a descriptor that tells hooks, while it is open, that this is under way."""
    errors = HookErrorLog("warming", paths.top)
    with errors.caught():
        repository = Repository(paths.top, reporter=errors)
        with errors.caught():
            warm(repository.store)
            repository.turns.conversations(1)
            repository.recall.context()  # which reads all the rest
        # A hook that puts something off from here on starts another of us.
        os.close(lock)
        with locked(paths):
            for other in conversations_in(paths):
                with errors.caught():
                    finish_what_waits(Conversation(repository, other, ""), errors)


if __name__ == "__main__":
    catch_up(HookPaths(sys.argv[1], sys.argv[2], ""), int(sys.argv[3]))
