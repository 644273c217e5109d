"""Evidence and memory for coding agents, kept in git. Start with `git_chimera.open()`."""

import os

TYPE_CHECKING = False  # spares the hooks an import of `typing`
if TYPE_CHECKING:
    from git_chimera.api import Repository
    from git_chimera.chat import with_memory
    from git_chimera.errors import (
        BadInputError,
        ChimeraError,
        NotFoundError,
        RefusedError,
        SystemFailureError,
    )
    from git_chimera.facts.bundle.verifier import Bundle, Invalid, verify_bundle
    from git_chimera.facts.results import Conflict
    from git_chimera.ledger.records import Labels
    from git_chimera.ledger.runner import DETACHED, Console
    from git_chimera.ledger.wrap import WrapOptions
    from git_chimera.memory.records import Experiment
    from git_chimera.reliability.runs import Filters
    from git_chimera.reporter import ChimeraWarning, Reporter
    from git_chimera.review.api import ReviewOptions

__version__ = "0.1.0"

#: The public names of each module. A module is imported when one of its names is first used.
_EXPORTS = {
    "api": ("Repository",),
    "chat": ("with_memory",),
    "errors": (
        "BadInputError",
        "ChimeraError",
        "NotFoundError",
        "RefusedError",
        "SystemFailureError",
    ),
    "facts.bundle.verifier": ("Bundle", "Invalid", "verify_bundle"),
    "facts.results": ("Conflict",),
    "ledger.records": ("Labels",),
    "ledger.runner": ("DETACHED", "Console"),
    "ledger.wrap": ("WrapOptions",),
    "memory.records": ("Experiment",),
    "reliability.runs": ("Filters",),
    "reporter": ("ChimeraWarning", "Reporter"),
    "review.api": ("ReviewOptions",),
}
__all__ = [
    "DETACHED",
    "BadInputError",
    "Bundle",
    "ChimeraError",
    "ChimeraWarning",
    "Conflict",
    "Console",
    "Experiment",
    "Filters",
    "Invalid",
    "Labels",
    "NotFoundError",
    "RefusedError",
    "Reporter",
    "Repository",
    "ReviewOptions",
    "SystemFailureError",
    "WrapOptions",
    "__version__",
    "open",
    "verify_bundle",
    "with_memory",
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def open(
    path: "str | os.PathLike[str] | None" = None, *, reporter: "Reporter | None" = None
) -> "Repository":
    """Open the repository around `path`; by default, the one that git would use here."""
    from git_chimera.api import Repository

    return Repository(path, reporter=reporter)
