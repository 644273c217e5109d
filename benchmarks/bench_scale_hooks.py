"""Each event of an agent's hook at 100,000 claims and 20,000 memories, with facts and a playbook.

It is set against the same files with no record, and with a handful. Arguments name the parts to
run: warm, cold.
"""

import compileall
import json
import shutil
from functools import partial
from itertools import count
from pathlib import Path

from harness import PROGRAM, compare, report, run, timed
from large import file_name, run_parts

import git_chimera
from git_chimera.system.locks import FileLock

_NUMBERS = count()
_FAILURE = "Exit code 1\nFAILED tests/test_it.py::test_it - KeyError: 'cents'\n1 failed in 0.8s"


class Agent:
    """Claude Code, in one conversation after another."""

    def __init__(self, top):
        self.top, self.conversation = top, None
        self.cited = git_chimera.open(top).store.repo.git.line(
            "log", "-1", "--name-only", "--format="
        )

    def fire(self, name, **fields):
        event = {"hook_event_name": name, "session_id": self.conversation, "cwd": str(self.top)}
        return run(PROGRAM, "hook", "claude-code", input=json.dumps(event | fields).encode())

    def start(self):
        self.conversation = f"bench-{next(_NUMBERS)}"
        return self.fire("SessionStart")

    def edit(self, name, path):
        return self.fire(name, tool_name="Edit", tool_input={"file_path": path})

    def shell(self, name, line, **fields):
        fields = fields or {"tool_response": {"stdout": "a line of output\n" * 200}}
        return self.fire(name, tool_name="Bash", tool_input={"command": line}, **fields)

    def events(self):
        """One conversation, in its order."""
        uncited = "NOTES.md"
        return {
            "session start": self.start,
            "prompt": partial(self.fire, "UserPromptSubmit", prompt="Go on."),
            "before an edit of a cited file": partial(self.edit, "PreToolUse", self.cited),
            "before an edit of another": partial(self.edit, "PreToolUse", uncited),
            "after an edit": partial(self.edit, "PostToolUse", uncited),
            "before a test": partial(self.shell, "PreToolUse", "pytest -q"),
            "after a test that failed": partial(
                self.shell, "PostToolUseFailure", "pytest -q", error=_FAILURE
            ),
            "before its next run": partial(self.shell, "PreToolUse", "pytest -q"),
            "after a test that passed": partial(self.shell, "PostToolUse", "pytest -q"),
            "idle: a command that is no check": partial(self.shell, "PostToolUse", "ls | head"),
            "stop": partial(self.fire, "Stop", last_assistant_message="Done."),
            "session end": partial(self.fire, "SessionEnd"),
        }

    def work(self):
        (self.top / file_name(0)).write_text(f"VALUE = {next(_NUMBERS)}\n")


def forget_everything(top):
    """The conversations of earlier rounds left records."""
    listed = run("git", "for-each-ref", "--format=delete %(refname)", "refs/chimera", cwd=top)
    run("git", "update-ref", "--stdin", cwd=top, input=listed)
    shutil.rmtree(top / ".git/chimera", ignore_errors=True)


def add_a_handful(agent):
    repository = git_chimera.open(agent.top)
    for number in range(4):
        repository.memory.commit(f"Module {number} holds its value", files=[agent.cited])
    run(PROGRAM, "check", cwd=agent.top)


def add_advice(top, facts, bullets):
    repository = git_chimera.open(top)
    for number in range(facts):
        repository.facts.set(f"service{number}.port", str(8000 + number))
    advice = (f"Run the tests of area {number} before those of others" for number in range(bullets))
    repository.playbook.apply({"type": "ADD", "content": text} for text in advice)


def warm(paths):
    paths["handful"] = shutil.copytree(paths["empty"], paths["empty"].with_name("handful"))
    run("git", "update-index", "--refresh", cwd=paths["handful"])
    agents = {size: Agent(paths[size]) for size in ("full", "empty", "handful")}
    add_a_handful(agents["handful"])
    add_advice(paths["handful"], facts=2, bullets=2)
    add_advice(paths["full"], facts=200, bullets=100)
    for size in ("full", "handful"):
        for command in (["context"], ["fixes", "--limit", "1"]):
            run(PROGRAM, *command, cwd=paths[size])
    said = {}

    def fire(key, action):
        said[key] = action()

    def before(key):
        event, size = key
        if event == "session start" and size == "empty":
            forget_everything(paths[size])
        elif event in ("after an edit", "before its next run"):
            agents[size].work()

    events = {size: agent.events() for size, agent in agents.items()}
    keys = [(event, size) for event in events["full"] for size in agents]
    actions = {key: partial(fire, key, events[key[1]][key[0]]) for key in keys}
    times = compare(actions, rounds=9, before=before)
    assert b"Recent work" in said["session start", "full"]
    assert b"remembers" in said["before an edit of a cited file", "full"]
    assert b"was fixed" in said["after a test that failed", "full"]
    assert git_chimera.open(paths["full"]).memory.log(limit=1)[0].record.title.startswith("Changed")
    for event in events["full"]:
        for size, name in (("empty", "no record"), ("handful", "a handful")):
            report(f"{event}, against {name}", times[event, "full"], times[event, size], 1.2)


def cold(paths):
    """As after a first fetch. From the first event on, the cache is being built beside them."""
    full, empty = Agent(paths["full"]), Agent(paths["empty"])
    forget_everything(empty.top)
    shutil.rmtree(full.top / ".git/chimera/cache", ignore_errors=True)
    for (event, ours), theirs in zip(full.events().items(), empty.events().values(), strict=True):
        if event == "after an edit":
            full.work()
            empty.work()
        report(f"cold cache, {event}, against no record", timed(ours), timed(theirs), "no wait")

    def wait():
        with FileLock(full.top / ".git/chimera/warming.lock").held(600):
            pass

    print(f"the cache was warm {timed(wait).wall:.0f} s later")
    assert b"Recent work" in full.start()


def main():
    compileall.compile_dir(Path(git_chimera.__file__).parent, quiet=1)
    parts = {"warm": warm, "cold": cold}
    run_parts(parts)


if __name__ == "__main__":
    main()
