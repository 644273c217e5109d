"""What a server keeps between calls, and what one call is given."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from git_chimera.api import Repository
from git_chimera.errors import BadInputError, ChimeraError
from git_chimera.git.cached_repo import RememberingRepo
from git_chimera.git.repo import GitRepo
from git_chimera.reporter import Reporter

if TYPE_CHECKING:
    from git_chimera.memory.api import Memory
    from git_chimera.models.side import SideModel
    from git_chimera.recall.api import Recall
    from git_chimera.repl.api import Repl

_NO_REPOSITORY = (
    "Nothing can be read or stored here. Run `git init` in the project, or have the server"
    " started as `git chimera mcp --project DIR`."
)


class Workspace:
    """One server's state. Its active branch is its own: no other process sees it change."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.branch: str | None = None
        #: The bullets that were proposed last, and the account that they were drawn from.
        self.proposals: list[str] = []
        self.account = ""
        #: For each lane, a repository that lasts, for the parts that hold a process or a catalog.
        self.lasting: dict[str, Repository] = {}
        self.repl: Repl | None = None
        self.conversation: str | None = None
        self._found: GitRepo | None = None

    def open(self, reporter: Reporter) -> Repository:
        """Opened anew for each call, so that changed settings and keys take effect at once."""
        if self._found and (self._found.git_dir / "HEAD").exists():
            return Repository.of(RememberingRepo.like(self._found), reporter)
        try:
            repository = self._find(reporter)
        except ChimeraError as error:
            if error.code != "NOT_A_REPOSITORY":
                raise
            raise BadInputError(error.code, error.message, _NO_REPOSITORY) from None
        if self.branch is None:
            self.branch = repository.memory.active
        self._found = repository.store.repo
        return repository

    def _find(self, reporter: Reporter) -> Repository:
        try:
            return Repository(self.folder, reporter=reporter)
        except ChimeraError:
            # An agent may start a user-wide server elsewhere, and name the project.
            named = os.environ.get("CLAUDE_PROJECT_DIR")
            if self.folder or not named:
                raise
            return Repository(named, reporter=reporter)


class Call(Reporter):
    """One call of a tool. It gathers the library's warnings, and passes its progress on."""

    def __init__(self, workspace: Workspace, lane: str, notify: Callable[[str], None]) -> None:
        super().__init__()
        self.workspace = workspace
        self.notify = notify
        self.cancelled = threading.Event()
        self.warnings: list[str] = []
        self.progress_step = 1000
        self._steps: dict[str, int] = {}
        self._lane = lane

    def show(self, message: str) -> None:
        self.warnings.append(message)

    def progress(self, label: str, done: int, total: int | None = None) -> None:
        steps = done // self.progress_step  # work that goes in batches skips round numbers
        if steps != self._steps.get(label, 0):
            self._steps[label] = steps
            self.notify(f"{label}: {done:,}" + (f" of {total:,}" if total else ""))

    @cached_property
    def repository(self) -> Repository:
        return self.workspace.open(self)

    @cached_property
    def lasting(self) -> Repository:
        kept = self.workspace.lasting
        if self._lane not in kept:
            kept[self._lane] = self.workspace.open(self)
        store = kept[self._lane].store
        store.reporter, store.repo = self, self.repository.store.repo  # with today's settings
        return kept[self._lane]

    @cached_property
    def memory(self) -> "Memory":
        """Memory on this server's active branch."""
        from git_chimera.memory.api import Memory

        return Memory(self.repository.store, self.workspace.branch)

    @cached_property
    def recall(self) -> "Recall":
        from git_chimera.recall.api import Recall

        return Recall(self.repository.store, self.workspace.branch)

    @cached_property
    def model(self) -> "SideModel | None":
        from git_chimera.models.side import side_model

        return side_model(self.repository.store.repo.config)

    def about(self, project: str | None) -> "Call | Repository":
        """What holds the `memory` and `recall` of this project, or of the one in that folder."""
        if not project:
            return self
        try:
            other = Repository(os.path.expanduser(project), reporter=self)
        except BadInputError as error:
            hint = "Give the folder of a git repository, or leave project out."
            raise BadInputError(error.code, f"{project}: {error.message}", hint) from None
        with suppress(BadInputError):
            if other.store.repo.git_dir == self.repository.store.repo.git_dir:
                return self
        return other
