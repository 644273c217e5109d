"""Whether an event needs any work, told quickly. In doubt, it does."""

import os

from git_chimera.agents import events
from git_chimera.agents.events import Event
from git_chimera.agents.hooks.exit_codes import Step, steps
from git_chimera.agents.hooks.paths import (
    MODEL,
    OWED,
    STATE,
    SUMMARY,
    HookPaths,
    as_line,
    read_text,
)
from git_chimera.agents.hooks.runners import launched, task_type


def needs_work(event: Event, paths: HookPaths) -> bool:
    owed = event.is_heard and paths.read(OWED)
    if owed and not (owed == "context" and paths.is_warming()):
        return True
    if event.kind in (events.BEFORE_COMMAND, events.AFTER_COMMAND):
        found = steps(event.command, event.cwd)
        if event.kind == events.BEFORE_COMMAND and any(map(is_chimera, found)):
            return True
        policy = read_text(f"{paths.top}/.chimera/policy.toml").replace("\0", "")
        return any(task_type(step.argv) or _may_be_in(policy, step.argv) for step in found)
    if event.kind == events.FILES:
        cited = paths.untouched()
        may_be_cited = cited is None or any(as_line(p) in cited for p in files_of(event, paths))
        return may_be_cited and not paths.is_warming()
    if event.kind == events.MODEL:
        is_compacted = event.text and summary_mark(event) != paths.read(SUMMARY)
        return bool(is_compacted) or event.model not in ("", paths.read(MODEL))
    return event.kind != events.END or os.path.exists(paths.path(STATE))


def is_chimera(step: Step) -> bool:
    words = launched(step.argv) or [""]
    return words[0] in ("git-chimera", "git_chimera") or (words[0] == "git" and "chimera" in words)


def files_of(event: Event, paths: HookPaths) -> list[str]:
    edited = (paths.inside(os.path.join(event.cwd, path)) for path in event.paths)
    return [path for path in edited if path]


def summary_mark(event: Event) -> str:
    import zlib

    return str(zlib.crc32(event.text.encode(errors="replace")))


def _may_be_in(policy: str, argv: list[str]) -> bool:
    """Parsing the policy takes longer than all the rest, so first look for the words in it."""
    for separator in "\"'[],\\=":
        policy = policy.replace(separator, " ")
    written = set(policy.split())
    plain = (word for word in argv if set(word).isdisjoint("\"'[],\\= \t\n") and word.isascii())
    return bool(policy) and all(word in written for word in plain if word)
