"""What hooks remember of a conversation from one event to the next, and its session."""

import json
import os
import shutil
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from git_chimera.agents.hooks.cache_budget import BEHIND, CacheBudget
from git_chimera.agents.hooks.paths import MODEL, OWED, STATE, HookPaths, read_text
from git_chimera.api import Repository
from git_chimera.errors import NotFoundError
from git_chimera.ledger.current import LENT, open_session, selected, slot_name
from git_chimera.ledger.records import GitState
from git_chimera.store.schema import timestamp
from git_chimera.system.locks import FileLock
from git_chimera.util.files import write_atomically

_LOCK_SECONDS = 120.0


@dataclass
class Started:
    """What was so just before a shell line ran."""

    at: str
    folder: str
    seen: str | None
    git: GitState


@dataclass
class Spoken:
    """A turn that is not in the log yet."""

    prompt: str
    reply: str
    commands: list[str]
    files: list[str]


@dataclass
class State:
    agent: str
    selector: str
    session: str | None = None
    owns_session: bool = False
    #: The next event that the agent hears brings the context, and these notes, by command.
    owes_context: bool = True
    owed_notes: dict[str, str] = field(default_factory=dict)
    #: The hook that last gave the context, and when.
    greeted: tuple[str, float] = ("", 0.0)
    shown: list[str] = field(default_factory=list)

    #: False from a stop until the next prompt.
    is_working: bool = True
    prompt: str = ""
    reply: str = ""
    commands: list[str] = field(default_factory=list)
    #: A digest of the reply that was logged last, so that a second hook does not log it again.
    logged: str = ""
    unlogged: list[Spoken] = field(default_factory=list)
    has_ended: bool = False
    has_blocked: bool = False
    blocked_on: str | None = None

    started: dict[str, Started] = field(default_factory=dict)
    recorded: list[str] = field(default_factory=list)

    #: The files when this turn began, and since when progress has gone unwritten.
    baseline: GitState | None = None
    since: str = field(default_factory=timestamp)
    files: list[str] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)
    #: Files have changed since it was last written; the cache was not ready for that.
    has_news: bool = False
    is_unsaved: bool = False
    #: Our own memory commit, and the newest claim that it tells of.
    progress: str | None = None
    last_claim: str | None = None


def locked(paths: HookPaths) -> AbstractContextManager[int]:
    """The lock on all of a worktree's conversations."""
    return FileLock(Path(paths.conversations, ".lock")).held(_LOCK_SECONDS)


def conversations_in(paths: HookPaths) -> list[HookPaths]:
    states = Path(paths.conversations).glob(f"*/{STATE}")
    return [HookPaths(paths.top, paths.git_dir, path.parent.name) for path in states]


class Conversation:
    """Use it only while `locked`."""

    def __init__(
        self,
        repository: Repository,
        paths: HookPaths,
        agent: str,
        budget: CacheBudget | None = None,
    ) -> None:
        self.budget = budget
        self.repository = repository
        self.store = repository.store
        self.paths = paths
        #: The working tree, if this event has looked at it.
        self.observed: GitState | None = None
        try:
            self.state = msgspec.convert(json.loads(paths.read(STATE)), State)
        except (ValueError, RecursionError):
            given = selected(None)
            self.state = State(agent, given or f"conversation-{paths.name}", owns_session=not given)

    @property
    def model(self) -> str | None:
        return self.paths.read(MODEL) or None

    @property
    def worktree_session(self) -> str | None:
        """The session that the user started here, if any."""
        current = self.store.state.get(slot_name(None))
        return None if current == self.store.state.get(LENT) else current

    def write(self, name: str, text: str) -> None:
        data = text.encode(errors="replace")
        if read_text(self.paths.path(name)) != text:
            write_atomically(Path(self.paths.path(name)), data, mode=0o600)

    def save(self) -> None:
        state = self.state
        data = json.dumps(asdict(state)).encode()
        write_atomically(Path(self.paths.path(STATE)), data, mode=0o600)
        if state.owes_context or state.owed_notes:
            self.write(OWED, "notes" if state.owed_notes else "context")
        else:
            Path(self.paths.path(OWED)).unlink(missing_ok=True)

    def open_session(self) -> None:
        """Start its session, unless that is open."""
        state, sessions = self.state, self.repository.sessions
        try:
            entry = sessions.current(state.selector)
        except BEHIND:  # only the cache knows if someone ended it, which is rare
            if not (self.budget and (found := open_session(self.store, state.selector))):
                raise
            self.budget.fall_behind()
            state.session = found.id
            return
        if entry is None:
            # The ledger is shared and prompts are not, so the label quotes none.
            label = f"{state.agent} conversation {self.paths.name[:8]}"
            entry = sessions.start(
                label,
                agent=state.agent,
                model=self.model,
                harness_id=state.agent,
                selector=state.selector,
            )
            state.owns_session = True
            self.observed = entry.start.git
            state.baseline = state.baseline or entry.start.git
        state.session = entry.id

    def lend_session(self) -> None:
        """Make it the worktree's session, so that the agent's `wrap` and MCP server join it.

        One that the user started there is never displaced.
        """
        slots, session = self.store.state, self.state.session
        if self.worktree_session is None and slots.get(slot_name(None)) != session:
            slots.set(LENT, session)
            slots.set(slot_name(None), session)

    def end_loan(self) -> None:
        """Any conversation's: a subagent has one of its own, and never says that it stopped."""
        slots = self.store.state
        if lent := slots.get(LENT):
            if slots.get(slot_name(None)) == lent:
                slots.set(slot_name(None), None)
            slots.set(LENT, None)

    def export_session(self) -> None:
        """Claude Code's shells read this file, which keeps two of them in one worktree apart."""
        path = os.environ.get("CLAUDE_ENV_FILE")
        line = f"export CHIMERA_SESSION={self.state.selector}\n"
        is_ours = self.state.agent == "claude-code" and not selected(None)
        if path and is_ours and not read_text(path).endswith(line):
            with open(path, "a") as file:
                file.write(f"\n{line}")

    def end_own_loan(self) -> None:
        if self.store.state.get(LENT) == self.state.session:
            self.end_loan()

    def close(self) -> None:
        if self.state.owns_session:
            with suppress(NotFoundError):  # someone ended it already
                self.repository.sessions.end(selector=self.state.selector)
            self.store.state.set(slot_name(self.state.selector), None)
        shutil.rmtree(self.paths.path(""), ignore_errors=True)
