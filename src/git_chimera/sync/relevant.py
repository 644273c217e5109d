"""Fetching and verifying the records that bear on a change, for the gate and the review."""

from dataclasses import replace

from git_chimera.errors import ChimeraError
from git_chimera.ledger.policy.team import Team
from git_chimera.store.layout import LEDGER
from git_chimera.store.log import Store
from git_chimera.sync.api import Sync
from git_chimera.sync.quarantine import way_out, with_own_quarantine
from git_chimera.sync.remote import Remote, choose_remote
from git_chimera.sync.revisions import Revisions
from git_chimera.verify.findings import Finding
from git_chimera.verify.relevant import Relevant, Wanted, read_whole

_PRIVATE_FORK = "If it is private, give the job a token that can read it."


def relevant_records(revisions: Revisions, team: Team, wanted: Wanted) -> Relevant:
    """The verified records that `wanted` describes, from this clone and the change's remotes.

    `team` must come from the base. A fork that cannot be read gives only a remark, because the
    records may be in `origin` too.
    """
    team, about_quarantine = with_own_quarantine(revisions, team)
    store, remarks = revisions.store, [*revisions.remarks, *about_quarantine]
    errors = [e for remote in revisions.remotes for e in _fetch(store, remote, team, remarks)]
    if revisions.remotes and revisions.job.fork:
        try:
            errors += _fetch(store, choose_remote(store, revisions.job.fork), team, remarks)
        except ChimeraError as error:
            remarks.append(f"The fork's records are not fetched: {error.message}. {_PRIVATE_FORK}")
    found = read_whole(store, team, wanted)
    errors += found.errors
    return replace(found, errors=errors, remarks=[*remarks, *way_out(errors)])


def _fetch(store: Store, remote: Remote, team: Team, remarks: list[str]) -> list[Finding]:
    streams = Sync(store).fetch_ledger(remote, team).streams
    if not any(name.endswith(LEDGER) for name in remote.staged(store)):
        remarks.append(f"{remote.label} holds no ledger. Has `git chimera sync` been run?")
    return [error for stream in streams for error in stream.errors]
