"""Which memory branch is active, and starting and merging branches."""

import os
from collections.abc import Callable
from typing import TypeVar

from git_chimera.errors import BadInputError, NotFoundError, RefusedError
from git_chimera.memory.branch_view import BranchView
from git_chimera.memory.index import MEMORIES
from git_chimera.memory.records import MAIN, MEMORY, log_of
from git_chimera.store.layout import is_log_name, log_kind
from git_chimera.store.log import Store
from git_chimera.util.text import join_first, one_line

VARIABLE = "CHIMERA_BRANCH"
_SLOT = "memory-branch"

T = TypeVar("T")


class ActiveBranch:
    """A caller that names a branch keeps its own; all others share the worktree's."""

    def __init__(self, store: Store, own: str | None) -> None:
        self._store = store
        self._own = own

    @property
    def name(self) -> str:
        return self._own or os.environ.get(VARIABLE) or self._store.state.get(_SLOT) or MAIN

    def existing(self) -> str:
        return require_branch(self._store, self.name)

    def set(self, name: str) -> None:
        if self._own:
            self._own = name
        elif not os.environ.get(VARIABLE):
            self._store.state.set(_SLOT, None if name == MAIN else name)
        elif self.name != name:
            self._store.reporter.warn(
                f"{VARIABLE} keeps {one_line(self.name, 60)} active; set it to {name} to go there"
            )


def query_branch(
    store: Store,
    branch: str | None,
    ask: Callable[[BranchView], T],
    *,
    trusted_only: bool = False,
    max_backlog: int | None = None,
) -> T:
    return store.cache.query(
        lambda db: ask(BranchView(store, db, branch, trusted_only=trusted_only)),
        MEMORIES,
        max_backlog=max_backlog,
    )


def branch_tips(store: Store) -> dict[str, list[str]]:
    tips = store.visible_tips().items()
    return {log.partition("/")[2]: its for log, its in tips if log_kind(log) == MEMORY}


def require_branch(store: Store, name: str) -> str:
    if name == MAIN or name in (known := branch_tips(store)):
        return name
    raise NotFoundError(
        "UNKNOWN_BRANCH",
        f"there is no memory branch {one_line(name, 60)!r}",
        f"`git chimera memory switch` takes {join_first(sorted({MAIN, *known}), 8)};"
        " `git chimera memory branch NAME` starts one.",
    )


def require_new_name(store: Store, name: str) -> None:
    if not is_log_name(log_of(name)) or store.redactor.text(name) != name:
        raise BadInputError(
            "BAD_NAME",
            f"{one_line(store.redactor.text(name), 60)!r} cannot name a memory branch",
            "Use a-z, 0-9, '.', '_' and '-', starting with a letter or digit, and no secret.",
        )
    if name == MAIN or name in branch_tips(store):
        raise RefusedError(
            "BRANCH_EXISTS",
            f"the memory branch {name} exists, and a name is never used twice",
            f"Choose another name, or go there with `git chimera memory switch {name}`.",
        )
