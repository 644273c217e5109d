"""`git chimera hook NAME`. A hook never fails what it is hooked into."""

import os
import sys

from git_chimera.agent_registry import AGENTS, ALIASES

GIT_HOOKS = ("post-commit", "post-rewrite", "pre-push")


def run_hook(name: str, args: list[str] | tuple[str, ...]) -> int:
    name = ALIASES.get(name, name)
    try:
        if name in AGENTS:
            from git_chimera.agents.hooks.entry import run

            run(name)
        elif name in (*GIT_HOOKS, "catch-up"):
            from git_chimera.agents.git_hooks import events

            getattr(events, name.replace("-", "_"))(args)
        else:
            raise LookupError(f"there is no such hook; there are {', '.join(GIT_HOOKS + AGENTS)}")
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("CHIMERA_DEBUG"):
            raise
        _give_up(name, error)
    return 0


def _give_up(name: str, error: BaseException) -> None:
    from contextlib import suppress

    from git_chimera.agents.error_log import describe, log_error
    from git_chimera.util.text import one_line

    log_error(name, error)
    # Some agents take a hook's stderr for its answer.
    if name not in AGENTS:
        with suppress(OSError, ValueError):
            said = one_line(f"the {name} hook gave up: {describe(error)}", 300)
            print(f"chimera: {said}", file=sys.stderr)
