"""What an agent waits for its hooks, against a bare start of the interpreter."""

import compileall
import itertools
import json
import os
import shutil
import sys
from pathlib import Path

from harness import PROGRAM, Timing, compare, project, report, run, sealed

import git_chimera

MEMORIES = 100


def main():
    compileall.compile_dir(Path(git_chimera.__file__).parent, quiet=1)
    with sealed() as home:
        top = project(home / "project")
        (top / ".chimera").mkdir()
        (top / ".chimera/policy.toml").write_text('[checks.test]\nrun = "./check.sh"\n')
        memory = git_chimera.open(top).memory
        for number in range(MEMORIES):
            cited = f"package{number // 50}/module{number}.py"
            memory.commit(f"Module {number} holds its value", files=[cited])
        numbers = itertools.count()

        def fire(name, **fields):
            event = {"hook_event_name": name, "session_id": "bench", "cwd": str(top), **fields}
            return run(PROGRAM, "hook", "claude-code", input=json.dumps(event).encode())

        def shell(name, line):
            output = {"stdout": "a line of output\n" * 200, "stderr": ""}
            return fire(name, tool_name="Bash", tool_input={"command": line}, tool_response=output)

        def edit(path):
            return fire("PreToolUse", tool_name="Edit", tool_input={"file_path": path})

        def bare():
            run(sys.executable, "-c", "pass", input=b"")

        assert b"Module 99" in fire("SessionStart")
        assert b"Module 0" in edit("package0/module0.py")
        idle = {
            "a command that is no check": lambda: shell("PostToolUse", "git log -5 | grep -i fix"),
            "an edit of a file that nothing cites": lambda: edit("package3/module199.py"),
            "an event outside a repository": lambda: fire("SessionStart", cwd=str(home)),
        }
        timings = compare({"bare": bare, **idle}, rounds=61)
        for name in idle:
            report(name, timings[name], timings["bare"], "at most 2.5x")

        def change_a_file(name):
            if name == "before a check":
                (top / "package3/module198.py").write_text(f"VALUE = {next(numbers)}\n")

        busy = {
            "start, with context": lambda: fire("SessionStart"),
            "prompt": lambda: fire("UserPromptSubmit", prompt="Go on."),
            "before a check": lambda: shell("PreToolUse", "pytest -q"),
            "after a check": lambda: shell("PostToolUse", "pytest -q"),
            "stop, saving turn and progress": lambda: fire("Stop", last_assistant_message="Done."),
        }
        timings = compare({"bare": bare, **busy}, rounds=7, before=change_a_file)
        for name in busy:
            report(name, timings[name], timings["bare"], "none")
        opened = git_chimera.open(top)
        assert len(opened.claims.find()) == len(opened.turns.history()) == 8
        shell_functions(top, fire, bare)


def shell_functions(top, fire, bare):
    """What the functions add to a command that is no check, and to a check with its two hooks."""
    folder, calls = top.parent / "bin", itertools.count()
    folder.mkdir()
    for name in ("npm", "rspec"):
        (folder / name).symlink_to(shutil.which("true"))
    (top / ".chimera/policy.toml").write_text('[checks.test]\nrun = "rspec"\n')
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    os.environ["CLAUDE_ENV_FILE"] = str(env_file := top.parent / "env.sh")
    fire("SessionStart")

    def shell(line, setup=f". {env_file}"):
        run("bash", "-c", f"{setup}\n{line}; :", cwd=top, input=b"")

    def check():
        call = {"tool_name": "Bash", "tool_input": {"command": "rspec"}}
        call["tool_use_id"] = f"call-{next(calls)}"
        fire("PreToolUse", **call)
        shell("rspec")
        fire("PostToolUse", **call, tool_response={"stdout": ""})

    for line in ("ls", "npm install", "rspec --version"):
        actions = {
            "ours": lambda line=line: shell(line),
            "plain": lambda line=line: shell(line, ""),
        }
        ours, plain = compare(actions, rounds=201).values()
        wall, cpu = ((one - other) * 1000 for one, other in zip(ours, plain, strict=True))
        print(f"the functions add to `{line}`: {wall:.2f} ms wall, {cpu:.2f} ms CPU (target 2 ms)")
    before = len(git_chimera.open(top).claims.find())
    timings = compare({"bare": bare, "ours": check, "plain": lambda: shell("rspec", "")})
    added = Timing(*(a - b for a, b in zip(timings["ours"], timings["plain"], strict=True)))
    report("a check gains, with its hooks", added, timings["bare"], "at most 12x")
    made = git_chimera.open(top).claims.find()[:-before]
    assert [entry.claim.capture for entry in made] == ["wrap"] * 22


if __name__ == "__main__":
    main()
