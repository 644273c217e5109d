"""Ending a turn or a conversation. What the cache is not ready for waits in its state."""

import hashlib
import os
import time

from git_chimera.agent_registry import AGENTS
from git_chimera.agents.adapters import adapter_for
from git_chimera.agents.hooks.cache_budget import BEHIND
from git_chimera.agents.hooks.conversation import Conversation, Spoken, conversations_in
from git_chimera.agents.hooks.error_reporter import HookErrorLog
from git_chimera.agents.hooks.paths import STATE

_ABANDONED_SECONDS = 24 * 3600
_MOST_SWEPT = 3


def log_turn(conversation: Conversation, files: list[str]) -> None:
    state = conversation.state
    turn = Spoken(state.prompt, state.reply, state.commands[-50:], files[:200])
    state.prompt, state.reply, state.commands = "", "", []
    digest = hashlib.sha256(turn.reply.encode(errors="replace")).hexdigest()
    if turn.prompt.strip() or (turn.reply.strip() and digest != state.logged):
        state.logged = digest
        state.unlogged.append(turn)
    _log_waiting(conversation)


def finish_turn(conversation: Conversation, errors: HookErrorLog, *, look: bool = True) -> None:
    """Without `look`, changes to the files are taken for someone else's."""
    from git_chimera.agents.hooks.progress import files_changed_in_turn, save_progress

    changed, now = [], None
    with errors.caught():
        if look:
            changed, now = files_changed_in_turn(conversation), conversation.state.baseline
    with errors.caught():
        log_turn(conversation, changed)
    with errors.caught():
        save_progress(conversation, now)


def end(conversation: Conversation, errors: HookErrorLog) -> None:
    state = conversation.state
    finish_turn(conversation, errors, look=state.is_working)
    state.is_working, state.has_ended = False, True
    conversation.end_own_loan()
    conversation.save()
    if not (state.unlogged or state.is_unsaved):
        with errors.caught():
            conversation.close()


def finish_what_waits(conversation: Conversation, errors: HookErrorLog) -> None:
    from git_chimera.agents.hooks.progress import save_progress

    state = conversation.state
    if state.has_ended:
        end(conversation, errors)
    elif state.unlogged or state.is_unsaved:
        with errors.caught():
            _log_waiting(conversation)
        with errors.caught():
            if not state.is_working:  # otherwise its next stop tells it all
                save_progress(conversation, None)
        conversation.save()


def end_abandoned(current: Conversation, errors: HookErrorLog) -> None:
    """End a few conversations whose agent was closed or killed without a word.

    An agent that never reports an end is taken to be gone once it has stopped. If it is not, its
    next prompt opens its session again.
    """
    oldest = time.time() - _ABANDONED_SECONDS
    others = (
        paths for paths in conversations_in(current.paths) if paths.name != current.paths.name
    )
    swept = 0
    for paths in others:
        other = Conversation(current.repository, paths, "", current.budget)
        is_silent = other.state.agent in AGENTS and not adapter_for(other.state.agent).REPORTS_END
        is_idle = os.path.getmtime(paths.path(STATE)) < oldest
        if swept == _MOST_SWEPT or not (is_idle or (is_silent and not other.state.is_working)):
            continue
        swept += 1
        other.state.is_working = False
        with errors.caught():
            end(other, errors)


def _log_waiting(conversation: Conversation) -> None:
    state = conversation.state
    while state.unlogged:
        turn = state.unlogged.pop(0)
        try:
            conversation.repository.turns.log(
                user=turn.prompt,
                assistant=turn.reply,
                tool_calls=[{"name": "shell", "command": command} for command in turn.commands],
                files=turn.files,
                session=state.session or conversation.paths.name,
            )
        except BEHIND:
            state.unlogged.insert(0, turn)
            raise
