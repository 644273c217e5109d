"""Turning the checks that an agent runs into claims."""

import hashlib
import json
import os
from dataclasses import replace
from typing import NamedTuple

from git_chimera.agents.events import Ending, Event
from git_chimera.agents.hooks.conversation import Conversation, Started
from git_chimera.agents.hooks.exit_codes import Step, steps
from git_chimera.agents.hooks.messages import known_fix
from git_chimera.agents.hooks.runners import task_type
from git_chimera.agents.hooks.triage import is_chimera
from git_chimera.errors import BadInputError
from git_chimera.git.diff import differing_paths
from git_chimera.git.repo import GitRepo
from git_chimera.ledger.attribution import attribute
from git_chimera.ledger.index import command_of
from git_chimera.ledger.policy.parser import Check, Policy
from git_chimera.ledger.policy.team import policy_here
from git_chimera.ledger.process.excerpt import Excerpt
from git_chimera.ledger.process.runner import platform_name
from git_chimera.ledger.records import MAX_CHANGES, Claim, GitState, Outcome
from git_chimera.ledger.sessions import observe
from git_chimera.ledger.wrap import record_claim
from git_chimera.store.layout import LEDGER
from git_chimera.store.log import Store
from git_chimera.store.schema import timestamp
from git_chimera.util.text import command_line

_MOST_ON_A_LINE = 10
_MOST_RUNNING = 20
_MOST_REMEMBERED = 200
_NO_VERDICT = {126: "could not start", 127: "could not start", 130: "interrupted"}


class _Found(NamedTuple):
    step: Step
    check: Check
    #: An earlier command on the line may have changed the files.
    follows_others: bool
    #: The line's output may hold another command's, such as `cat .env`: not for a shared log.
    shares_output: bool = False


def before_command(conversation: Conversation, event: Event) -> None:
    store, state = conversation.store, conversation.state
    folder = os.path.join(event.cwd, event.command_folder)
    if any(map(is_chimera, steps(event.command, folder))):
        conversation.lend_session()
    if _checks(conversation, event.command, folder) and (git := observe(store)):
        seen = store.visible_tips().get(LEDGER, [None])[-1]
        state.started[_call(event)] = Started(timestamp(), folder, seen, git)
        state.started = dict(list(state.started.items())[-_MOST_RUNNING:])


def after_command(conversation: Conversation, event: Event) -> None:
    store, state, ending = conversation.store, conversation.state, event.ending
    started = state.started.pop(_call(event), None)
    run = _call(event)
    if not event.call_id:  # a second hook's report of one run is the same to the letter
        run = _digest(run, event.stamp, ending.exit_code, ending.stdout, ending.stderr)
    if run in state.recorded and (event.call_id or not started):
        return
    # By now the shell may have changed folder, so the one that it started in is better.
    folder = started.folder if started else os.path.join(event.cwd, event.command_folder)
    found = _checks(conversation, event.command, folder)
    if not found:
        return
    conversation.open_session()
    git = _files_during(store, started)
    state.recorded = [*state.recorded[-_MOST_REMEMBERED:], run]
    for one in found:
        claim = _claim(conversation, event, one, git, is_alone=len(found) == 1)
        if started:
            claim = replace(claim, at=started.at, seen=started.seen)
        record_claim(store, claim)
        state.commands = [*state.commands[-_MOST_REMEMBERED:], command_line(claim.argv, 500)]
        state.owed_notes.pop(command_of(claim), None)
        if claim.fingerprint and (note := known_fix(conversation, claim)):
            state.owed_notes[command_of(claim)] = note


def _call(event: Event) -> str:
    return _digest(event.call_id, event.command, event.command_folder)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:20]


def _checks(conversation: Conversation, line: str, folder: str) -> list[_Found]:
    """The checks on a line that run in this worktree. A wrapped one makes its own claim."""
    try:
        policy = policy_here(conversation.store.repo)
    except BadInputError as error:
        conversation.store.reporter.warn(f"{error.message}; going on without the policy")
        policy = Policy()
    found, follows_others, shares_output = [], False, False
    for step in steps(line, folder):
        cwd = conversation.paths.folder_of(step.folder)
        check = policy.check_for(step.argv, cwd) if cwd else None
        kind = task_type(step.argv)
        if cwd and (check or kind) and not is_chimera(step):
            check = check or Check(name="", argv=tuple(step.argv), cwd=cwd)
            check = replace(check, task_type=check.task_type or kind or "test")
            found.append(_Found(step, check, follows_others))
        elif not step.is_harmless:
            follows_others = True
            shares_output |= not step.is_filter
    return [one._replace(shares_output=shares_output) for one in found[:_MOST_ON_A_LINE]]


def _verdict(step: Step, ending: Ending) -> tuple[Outcome, int | None, str | None]:
    code = ending.exit_code
    if code is None or step.doubt:
        return "UNSETTLED", None, f"status unknown: {step.doubt or ending.reason}"
    if code == 0:
        return "VALIDATED", 0, None
    if not step.owns_failure:
        return "UNSETTLED", None, f"status unknown: exit code {code} may be another command's"
    if code in _NO_VERDICT:
        return "UNSETTLED", code, _NO_VERDICT[code]
    return "CONTRADICTED", code, None


def _claim(
    conversation: Conversation, event: Event, found: _Found, git: GitState, *, is_alone: bool
) -> Claim:
    store, state, ending, check = conversation.store, conversation.state, event.ending, found.check
    outcome, code, reason = _verdict(found.step, ending)
    argv = store.redactor.argv(check.argv)
    kept = store.repo.config.choice("chimera.excerpts", ("all", "failures", "none"))
    is_kept = kept == "all" or (kept == "failures" and outcome != "VALIDATED")
    is_kept &= not found.shares_output
    fingerprint = None
    if outcome == "CONTRADICTED":
        output = _bytes(f"{ending.stdout}\n{ending.stderr or ''}")[-(1 << 20) :]
        fingerprint = conversation.repository.fixes.fingerprint(
            output.decode(errors="replace"), f"{command_line(argv)}: {code}"
        )
    if found.follows_others and not git.moved:
        problem = "an earlier command on its line may have changed the files"
        git = replace(git, moved=True, problem=problem)
    who = attribute(state.agent, conversation.model, state.agent, {})
    return Claim(
        argv=argv,
        argv_sha256=check.argv_sha256 if check.name and argv != check.argv else None,
        cwd=check.cwd,
        task_type=check.task_type,
        capture="hook",
        platform=platform_name(),
        outcome=outcome,
        exit_code=code,
        reason=reason and store.redactor.text(reason),
        duration_ms=event.duration_ms if is_alone else None,
        stdout_excerpt=_excerpt(store, ending.stdout) if is_kept else "",
        stderr_excerpt=_excerpt(store, ending.stderr or "") if is_kept else "",
        merged_output=ending.stderr is None,
        session_id=state.session,
        git=git,
        fingerprint=fingerprint,
        **who._replace(identity_source="agent_hook")._asdict(),
    )


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _excerpt(store: Store, output: str) -> str:
    excerpt = Excerpt()
    excerpt.feed(_bytes(output))
    return excerpt.text(store.redactor)


def _files_during(store: Store, started: Started | None) -> GitState:
    """The tree before the line ran, and whether it stayed so."""
    now = observe(store)
    if started is None:
        now = now or GitState(head=None, branch=None, tree=None, dirty=True, moved=False)
        return replace(now, moved=True, problem="no hook saw the files before it started")
    then = started.git
    if now and (now.tree, now.hidden) == (then.tree, then.hidden):
        return then
    differing = changed_between(store.repo, then, now) if now else None
    if now is None or differing is None:
        return replace(then, moved=True, problem="the files could not be compared afterwards")
    # As with `wrap`, new files are only output.
    committed = store.repo.resolve(*(f"{then.head}:{path}" for path in differing))
    moved = [p for p, blob in zip(differing, committed, strict=True) if then.changes.get(p, blob)]
    moved += sorted(now.hidden.keys() - then.hidden.keys())
    return replace(then, moved=bool(moved), moved_paths=tuple(moved[:MAX_CHANGES]))


def changed_between(repo: GitRepo, then: GitState, now: GitState) -> list[str] | None:
    """None if too many files differed from HEAD to tell."""
    if then.tree == now.tree:
        return []
    one, other = then.worktree, now.worktree
    differing = differing_paths(repo, one, other) if one and other else None
    return None if any("\n" in path for path in differing or ()) else differing
