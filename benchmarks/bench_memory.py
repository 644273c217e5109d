"""`context`, `search` and `memory commit` at 100,000 records, against the same at 1,000.

An argument replaces the larger size. BENCH_MODEL names the model's folder, to time that too.
"""

import os
import random
import shutil
import sys
from datetime import UTC, datetime, timedelta
from functools import partial

from harness import PROGRAM, compare, project, report, run, sealed, timed
from large import WORDS, prose

import git_chimera
from git_chimera.memory.citations import Place, cite
from git_chimera.memory.records import Commit, Decision, Experiment, Turn
from git_chimera.store.schema import Origin, timestamp

COMMANDS = {
    "context": ["context"],
    "context, level 5 with a query and a path": [
        *("context", "--level", "5", "--query", f"{WORDS[3]} {WORDS[300]}", "--path", "package1")
    ],
    "search, a question": ["search", f"why did {WORDS[5]} {WORDS[80]} break the {WORDS[900]}?"],
    "search, the six commonest words": ["search", *WORDS[:6]],
    "memory commit": ["memory", "commit", "--title", WORDS[9], "--file", "package0/module1.py"],
}


def filled(path, size):
    """Seven tenths commits, one tenth decisions, two tenths turns."""
    opened, chance = git_chimera.open(project(path)), random.Random(1)
    files = (f"package{number // 50}/module{number}.py" for number in range(200))
    citations = [cite(opened.store.repo, Place(name)) for name in files]

    text = partial(prose, chance)
    memories, turns = [], []
    for number in range(size):
        at = timestamp(datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=number))
        made = {"at": at, "origin": Origin("bench", str(number))}
        cited = chance.choice(citations)
        about = {**made, "branch": "main", "files": (cited.path,), "citations": (cited,)}
        if number % 10 < 2:
            place = {"session_id": f"s{number // 200}", "number": len(turns) % 40 + 1}
            turns.append(Turn(user=text(10), assistant=text(30), **place, **made))
        elif number % 10 == 2:
            memories.append(Decision(topic=text(2), decision=text(8), rationale=text(12), **about))
        else:
            told = {"title": text(5), "what": text(15), "why": text(8), "next_step": text(5)}
            if number % 10 == 3:
                told |= {"experiment": Experiment(metrics={"loss": number}), "patterns": (text(4),)}
            memories.append(Commit(**told, **about))
    opened.memory.import_records("main", memories)
    opened.turns.import_records(turns)
    return path


def measure(name, action, folders):
    timings = compare({size: partial(action, folder) for size, folder in folders.items()}, rounds=7)
    report(name, timings["large"], timings["small"], "3x")


def main():
    size = int(sys.argv[1]) if sys.argv[1:] else 100_000
    model = os.environ.get("BENCH_MODEL")
    with sealed() as home:
        folders = {"small": filled(home / "small", 1000), "large": filled(home / "large", size)}
        for cache in list((folders["large"] / ".git/chimera").rglob("cache")):
            shutil.rmtree(cache)
        rebuild = timed(partial(run, PROGRAM, "search", WORDS[0], cwd=folders["large"]))
        print(f"Rebuilding at {size:,}: {rebuild.wall:.1f} s wall, {rebuild.cpu:.1f} s CPU")
        for name, argv in COMMANDS.items():
            measure(name, lambda cwd, argv=argv: run(PROGRAM, *argv, cwd=cwd), folders)
        recalls = {name: git_chimera.open(folder).recall for name, folder in folders.items()}
        measure("context, in process", lambda recall: recall.context(), recalls)
        for name, argv in COMMANDS.items():
            if argv[0] == "search":
                query = " ".join(argv[1:])
                measure(f"{name}, in process", lambda recall, q=query: recall.search(q), recalls)
        if model:
            run("git", "config", "--global", "chimera.semanticModel", os.path.abspath(model))
            argv = COMMANDS["search, a question"]
            measure("search, with the model", lambda cwd: run(PROGRAM, *argv, cwd=cwd), folders)


if __name__ == "__main__":
    main()
