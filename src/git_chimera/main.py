"""The program's entry point."""

import gc
import os
import sys


def main() -> None:
    gc.set_threshold(50_000)  # the default collects dozens of times during the imports alone
    args = sys.argv[1:]
    # Hooks and `wrap` delay all other work, so they start before click is imported.
    # On Windows they cannot work, and the full command line says so.
    is_posix = os.name == "posix"
    if len(args) > 1 and args[0] == "hook" and not args[1].startswith("-") and is_posix:
        from git_chimera.agents.hook import run_hook

        _leave_quickly(run_hook(args[1], args[2:]))
    if args[:1] == ["wrap"] and "--" in args and is_posix:
        from git_chimera.cli.fast_wrap import fast_wrap

        if (status := fast_wrap(args[1:])) is not None:
            _leave_quickly(status)
    from git_chimera.cli.root import run

    status = run(args)
    gc.freeze()  # spares the teardown a walk over every object
    sys.exit(status)


def _leave_quickly(status: int) -> None:
    """Skip the interpreter's teardown. Every file of ours is closed by now."""
    try:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
    finally:
        os._exit(status)
