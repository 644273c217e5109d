"""What each kind of log may hold. Every module in `verify/logs/` gives one `SPEC`."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from git_chimera.store.record import Json
from git_chimera.store.schema import Record
from git_chimera.verify import logs
from git_chimera.verify.findings import Finding, Kind


@dataclass(frozen=True, slots=True)
class Entry:
    """A record as one log commit holds it. `record` is None for one that we cannot type."""

    id: str
    ref: str
    commit: str
    fields: Json
    record: Record | None
    key: bytes | None  # that validly signed `commit`
    sources: Mapping[str, int]  # the intact attachments of `commit`: SHA-256 to length
    author: str = ""  # of `commit`, as "Name <email>"

    def finding(self, kind: Kind, message: str, *, is_warning: bool = False) -> Finding:
        return Finding(kind, self.ref, self.id, message, is_warning, self.commit)


@dataclass(frozen=True)
class LogSpec:
    """`rules` is a pure function over all typed records of this kind of log, each once.

    For fetched history it gets only the new records and those that they name, so it must bear
    with a name that leads nowhere: `Record.references` already covers that. All of those
    are in memory at once, so they come without `fields`, and as `brief` leaves them.
    """

    kind: str
    types: Sequence[type[Record]]
    rules: Callable[[Sequence[Entry]], Iterable[Finding]] | None = None
    shared: bool = True  # False for a log of the private store
    needs_signatures: bool = True  # where `verify` is told to require them
    brief: Callable[[Record], Record] = lambda record: record


@cache
def log_specs() -> dict[str, LogSpec]:
    names = (module.name for module in pkgutil.iter_modules(logs.__path__))
    specs: list[LogSpec] = [
        importlib.import_module(f"{logs.__name__}.{name}").SPEC for name in names
    ]
    return {spec.kind: spec for spec in specs}


@cache
def record_types() -> dict[str, tuple[str, type[Record]]]:
    """For each known `type`, the kind of log that it belongs in, and its class."""
    return {cls.TYPE: (spec.kind, cls) for spec in log_specs().values() for cls in spec.types}
