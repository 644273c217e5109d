"""What each event does."""

import time

from git_chimera.agents import events
from git_chimera.agents.events import Answer, Event
from git_chimera.agents.hooks import messages as notes
from git_chimera.agents.hooks.cache_budget import BEHIND, CacheBudget
from git_chimera.agents.hooks.conversation import Conversation, locked
from git_chimera.agents.hooks.ending import end, end_abandoned, finish_turn, log_turn
from git_chimera.agents.hooks.error_reporter import HookErrorLog
from git_chimera.agents.hooks.paths import MODEL, SUMMARY, HookPaths
from git_chimera.agents.hooks.triage import files_of, summary_mark
from git_chimera.api import Repository

#: Two hooks of one agent that start a conversation within this time are one start.
_ECHO_SECONDS = 10.0
_MOST_CHARACTERS = 60_000  # of a prompt or a reply: both must fit one record, however escaped


def handle(event: Event, paths: HookPaths) -> Answer:
    errors = HookErrorLog(f"{event.agent} {event.name}", event.cwd)
    repository = Repository(paths.top, reporter=errors)
    if not repository.store.repo.config.flag("chimera.agentHooks", True):
        return Answer()
    if paths.is_spooled and repository.store.spool:
        repository.store.spool.prepare()
    budget = errors.budget = CacheBudget(repository.store, paths)
    with locked(paths):
        budget.begin()
        conversation = Conversation(repository, paths, event.agent, budget)
        try:
            if event.kind == events.END:
                end(conversation, errors)
                return Answer()
            return _Turn(conversation, event, errors, budget).answer()
        finally:
            if event.kind != events.END:
                conversation.save()
            budget.hand_over()


class _Turn:
    def __init__(
        self, conversation: Conversation, event: Event, errors: HookErrorLog, budget: CacheBudget
    ) -> None:
        self._conversation, self._state = conversation, conversation.state
        self._event, self._mishaps, self._hurry = event, errors, budget

    def answer(self) -> Answer:
        conversation, state, event = self._conversation, self._state, self._event
        state.has_ended = False  # it may be resumed before its end was written
        if event.model:
            conversation.write(MODEL, event.model)
        with self._mishaps.caught():
            if event.kind in (events.START, events.PROMPT):
                conversation.open_session()
                conversation.lend_session()
            elif state.session is None:
                conversation.open_session()
        if event.kind == events.STOP:
            return Answer(block=self._stop())
        with self._mishaps.caught():
            self._act()
        said = []
        if event.is_heard and state.owes_context:
            with self._mishaps.caught():
                said.append(self._context())
        if event.kind == events.FILES:
            with self._mishaps.caught():
                said.append(
                    notes.memories_citing(conversation, files_of(event, conversation.paths))
                )
        if event.is_heard:
            said += state.owed_notes.values()
            state.owed_notes = {}
        return Answer("\n\n".join(filter(None, said)))

    def _context(self) -> str:
        self._state.owes_context = False
        try:
            context = notes.project_context(self._conversation)
        except BEHIND:
            self._hurry.fall_behind()
            self._state.owes_context = will_follow = self._hurry.can_warm
            is_news = self._event.kind == events.START or not will_follow
            return notes.no_context(self._conversation, will_follow) if is_news else ""
        self._state.owes_context = time.monotonic() > self._event.deadline
        return context

    def _act(self) -> None:
        conversation, event = self._conversation, self._event
        if event.kind == events.START:
            self._start()
        elif event.kind == events.PROMPT:
            self._prompt()
        elif event.kind == events.REPLY:
            self._state.reply = _loggable(conversation, event.text)
        elif event.kind == events.COMPACTED:
            self._start_over()
        elif event.kind == events.MODEL and event.text:
            if summary_mark(event) != conversation.paths.read(SUMMARY):
                conversation.write(SUMMARY, summary_mark(event))
                self._start_over()
        elif event.kind in (events.BEFORE_COMMAND, events.AFTER_COMMAND):
            from git_chimera.agents.hooks.checks import after_command, before_command

            act = before_command if event.kind == events.BEFORE_COMMAND else after_command
            act(conversation, event)

    def _start_over(self) -> None:
        """The agent no longer has what it was told."""
        self._state.owes_context = True
        notes.forget_what_was_shown(self._conversation)

    def _start(self) -> None:
        hook, when = self._state.greeted
        # The user's entry and the project's both fire, side by side.
        is_twin = self._event.arrived < when <= time.time()
        if not is_twin and (hook == self._event.hook or abs(time.time() - when) > _ECHO_SECONDS):
            self._state.greeted = (self._event.hook, time.time())
            self._start_over()
        self._conversation.export_session()
        end_abandoned(self._conversation, self._mishaps)

    def _prompt(self) -> None:
        conversation, state = self._conversation, self._state
        prompt = _loggable(conversation, self._event.text)
        if state.prompt and state.prompt != prompt:
            with self._mishaps.caught():
                log_turn(conversation, [])  # it was cut short, and no stop came
        if not state.is_working:
            from git_chimera.ledger.sessions import observe

            # What changed while the agent waited is not its work.
            state.baseline = observe(conversation.store)
        state.is_working, state.has_blocked, state.prompt, state.logged = True, False, prompt, ""

    def _stop(self) -> str:
        conversation, state, event = self._conversation, self._state, self._event
        state.reply = _loggable(conversation, event.text) or state.reply
        finish_turn(conversation, self._mishaps)
        reason = ""
        with self._mishaps.caught():
            wanted = conversation.store.repo.config.flag("chimera.blockStop")
            if wanted and not (event.must_stop or state.has_blocked):
                reason = notes.why_not_stop(conversation)
        state.is_working = bool(reason)
        if not reason:
            conversation.end_loan()
        return reason


def _loggable(conversation: Conversation, text: str) -> str:
    if not conversation.store.repo.config.flag("chimera.logTurns", True):
        return ""
    text = conversation.store.redactor.text(text[: 2 * _MOST_CHARACTERS])
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]} [cut]"
