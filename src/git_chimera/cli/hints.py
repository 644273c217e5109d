"""Likely causes of an answer that would puzzle a new user."""

import os
from typing import TYPE_CHECKING

from git_chimera.util.text import join_first

if TYPE_CHECKING:
    from git_chimera.api import Repository
    from git_chimera.ledger.status import Status

_FILES_ASKED = 50


def unfetched(repository: "Repository") -> str | None:
    """For an empty answer: `git clone` brings a team's policy, but not its records."""
    from git_chimera.ledger.policy.parser import POLICY_PATH
    from git_chimera.ledger.policy.team import SIGNERS_PATH

    store, top = repository.store, repository.store.repo.worktree
    if not top or not any((top / name).exists() for name in (POLICY_PATH, SIGNERS_PATH)):
        return None
    from git_chimera.sync.remote import STAGING_PREFIX, remote_names

    if store.repo.refs(STAGING_PREFIX) or not remote_names(store):
        return None
    return "No records were fetched into this clone yet; `git chimera fetch` takes in the team's."


def about_status(repository: "Repository", status: "Status") -> str | None:
    if any(result.state == "MISSING" for result in status.checks) or not status.checks:
        return unfetched(repository)
    changed = list(dict.fromkeys(path for one in status.checks for path in one.changed or ()))
    repo, asked = repository.store.repo, changed[:_FILES_ASKED]
    if not asked or not all(os.path.lexists(repo.top / path) for path in asked):
        return None
    if any(path.startswith(".chimera/") for path in changed):  # the policy is to be committed
        return None
    if repo.git.run("ls-files", "--", *(f":(top,literal){path}" for path in asked)):
        return None
    return (
        f"Git does not track {join_first(changed, 2)}."
        f" If a check makes them, add them to .gitignore."
    )
