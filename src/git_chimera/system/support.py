"""Which commands work on this operating system."""

import os
from collections.abc import Sequence

from git_chimera.errors import SystemFailureError

#: These need no repository, and so no file locks, signals or pseudo-terminals.
_PORTABLE = (["bundle", "verify"], ["bundle", "project"], ["bundle", "trace"], ["help"])


def require_support(args: Sequence[str]) -> None:
    """Raise an error if the command line `args` cannot work on this operating system."""
    if os.name != "nt":
        return
    own = list(args[: args.index("--")] if "--" in args else args)
    words = own[1:] if own[:1] == ["fact"] else own
    asks_for_help = not own or bool({"-h", "--help"} & set(own)) or own[0] == "--version"
    if not asks_for_help and not any(words[: len(start)] == start for start in _PORTABLE):
        raise SystemFailureError(
            "UNSUPPORTED_SYSTEM",
            "this command does not work on Windows itself; run it inside WSL (`wsl --install`)",
        )
