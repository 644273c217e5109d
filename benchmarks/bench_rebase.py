"""What the git hooks add to a rebase and a cherry-pick of 50 commits."""

import time
from functools import partial

from harness import PROGRAM, compare, project, report, run, sealed

COMMITS = 50


def main():
    with sealed() as home:
        paths = {name: project(home / name) for name in ("hooks", "none")}
        for path in paths.values():
            branch_off(path)
        run(PROGRAM, "init", cwd=paths["hooks"])

        def start_from(revision, name):
            time.sleep(1)  # the last round's notes are written in the background
            run("git", "checkout", "-q", "--detach", revision, cwd=paths[name])

        for revision, command in (("topic", "rebase main"), ("main", "cherry-pick main..topic")):
            argv = ("git", *command.split())
            actions = {name: partial(run, *argv, cwd=path) for name, path in paths.items()}
            times = compare(actions, rounds=7, before=partial(start_from, revision))
            what = f"{argv[1]} of {COMMITS} commits against no hooks"
            report(what, times["hooks"], times["none"], 3)


def branch_off(path):
    """A branch on which every tenth commit was checked, and a main that has moved on."""
    run("git", "checkout", "-q", "-b", "topic", cwd=path)
    for number in range(COMMITS + 1):
        if number == COMMITS:
            run("git", "checkout", "-q", "main", cwd=path)
        (path / f"file{number}").write_text(f"{number}\n")
        run("git", "add", "-A", cwd=path)
        run("git", "commit", "-q", "-m", f"Add file {number}", cwd=path)
        if number % 10 == 0:
            run(PROGRAM, "wrap", "--", "true", cwd=path)


if __name__ == "__main__":
    main()
