"""Verifying the ledger commits that are newer than a checkpoint, with its index for the rest."""

from collections.abc import Callable, Collection, Iterable

from git_chimera.ledger.records import Purge
from git_chimera.store.layout import LEDGER
from git_chimera.verify.audit import Audit
from git_chimera.verify.checkpoints.index import Index
from git_chimera.verify.checkpoints.keys import commit_of, held_key
from git_chimera.verify.findings import Finding
from git_chimera.verify.spec import Entry


def keys_of_named(audit: Audit) -> list[str]:
    """The keys of the older records and commits that the history read by `audit` names."""
    records, commits = audit.unresolved()
    return [*(held_key(r.id) for r in records if r.log == LEDGER), *map(held_key, commits)]


def errors_in_newer(
    audit: Audit, index: Index, read: Callable[[Collection[str]], Iterable[Entry]]
) -> list[Finding]:
    """Conclude an audit of the newer commits. `read` gives the records of some older ones."""
    records, seen = audit.unresolved()
    values = [value for some in index.lookup(keys_of_named(audit)).values() for value in some]
    commits = index.heights(values).keys()
    holders = list(read({commit_of(value) for value in values if "/" not in value}))
    purges = (entry.record for entry in holders if isinstance(entry.record, Purge))
    replaced = {oid for purge in purges for oid in purge.replaced}
    older = {reference.id for reference in records} & {entry.id for entry in holders}
    older |= set(seen) & {*commits, *replaced}
    findings = audit.conclude(older, [(LEDGER, e) for e in holders if e.record], only=LEDGER)
    return [finding for finding in findings if not finding.is_warning]
