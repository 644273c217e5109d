"""Telling the records of this line of work from those of work that is not merged into it."""

from functools import cached_property
from sqlite3 import Connection

from git_chimera.git.objects import object_id
from git_chimera.memory.citations import read_content
from git_chimera.memory.lineage.landing import History
from git_chimera.memory.lineage.merged import landed_records
from git_chimera.memory.lineage.work import DAY, MAX_UNMERGED_DAYS, Person, State, Work
from git_chimera.store.layout import LEDGER
from git_chimera.store.log import Store
from git_chimera.util.times import SECOND, now


class LineOfWork:
    """The git branch that is checked out, with all that is merged into it.

    Use it inside a cache query on `MEMORIES`. One's own records on this branch cost no call to git.
    """

    def __init__(self, store: Store, db: Connection) -> None:
        self._store, self._repo, self._db = store, store.repo, db
        self._history = History(store.repo)
        self._landed: dict[Work, dict[str, str]] = {}

    @cached_property
    def branch(self) -> str | None:
        return self._repo.branch()

    @cached_property
    def is_default_branch(self) -> bool:
        return self._history.branches.default in (self.branch, None)

    def is_own(self, author: str) -> bool:
        return Person.parse(author).email.casefold() == self._repo.identity.email.casefold()

    def includes(self, state: State, author: str) -> bool:
        """Return whether the work that a record tells of is in the checked-out history."""
        git, history = state.git, self._history
        is_this_branch = git.branch == self.branch and git.branch is not None
        if git.head is None or (is_this_branch and self.is_own(author)):
            return True
        if self._repo.worktree is None or not history.commits or state.time < history.start:
            return True  # there is nothing to compare with
        is_about_edits = bool(state.uncommitted and state.files)
        if history.contains(git.head) and not is_about_edits:
            is_detached_here = git.branch is None and self.branch is None
            if is_this_branch or is_detached_here or git.branch == history.branches.default:
                return True
        if history.contains(git.head) and state.uncommitted and self._has_edits(state):
            return True
        is_old = state.time < now() // SECOND - MAX_UNMERGED_DAYS * DAY
        is_open = history.branches.tips(git.branch) and not history.contains(git.head)
        if is_old and (is_this_branch or not is_open):
            return True
        return self._has_landed(state, Work(author, git.branch))

    def _has_edits(self, state: State) -> bool:
        """Return whether the working tree holds a state's uncommitted edits, as after a switch."""

        def is_here(path: str, blob: str | None) -> bool:
            content = read_content(self._repo, path)
            if content is None or blob is None:
                return content is None and blob is None
            return blob.endswith(object_id(self._repo.algorithm, "blob", content.raw))

        return all(is_here(path, blob) for path, blob in state.uncommitted.items())

    def _has_landed(self, state: State, work: Work) -> bool:
        if work not in self._landed:
            self._store.cache.update(logs=[LEDGER])  # a claim's tree may be all that was kept
            time = min(state.time, now() // SECOND)
            self._landed[work] = landed_records(self._db, self._history, work, time)
        return state.id in self._landed[work]
