"""Acknowledged records that are lost beside a looping `git gc --prune=now` or `git prune`."""

import subprocess
import threading
import warnings
from contextlib import suppress

from harness import project, run, sealed

import git_chimera
from git_chimera.errors import ChimeraError
from git_chimera.ledger.records import Session

RUNS, APPENDS = 8, 40


def missing(path, appends):
    """How many appends lack their commit, their tree or their record."""
    names = "".join(f"{made.commit}:000.json\n" for made in appends)
    answers = run("git", "cat-file", "--batch-check", cwd=path, input=names.encode())
    return len(appends) - answers.count(b" blob ")


def beside(path, command):
    """Returns the collections that ran, and the records lost before and after a repair."""
    collections, stop = [], threading.Event()

    def collect():
        while not stop.is_set():
            collections.append(subprocess.run(["git", *command], cwd=path, capture_output=True))

    repository, collector = git_chimera.open(path), threading.Thread(target=collect)
    collector.start()
    try:
        appends = [
            repository.store.append("ledger", [Session(task_label="Task")], "Session")
            for _ in range(APPENDS)
        ]
    finally:
        stop.set()
        collector.join()
    lost = missing(path, [made for made in appends if not made.spooled])
    with suppress(ChimeraError):
        git_chimera.open(path).verify(repair=True)
    return len(collections), lost, missing(path, appends)


def main():
    warnings.simplefilter("ignore")
    with sealed() as home:
        for command in (["gc", "--prune=now"], ["prune"]):
            paths = [project(home / f"{command[0]}{number}") for number in range(RUNS)]
            collections, lost, left = map(
                sum, zip(*(beside(p, command) for p in paths), strict=True)
            )
            print(
                f"beside {collections} runs of git {' '.join(command)}: {lost} of {RUNS * APPENDS}"
                f" records missing, and {left} after verify --repair",
                flush=True,
            )


if __name__ == "__main__":
    main()
