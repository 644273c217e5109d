"""How well fingerprints tell failures apart, and what they and the playbook cost."""

import json
import random
import subprocess
import sys
from itertools import combinations
from pathlib import Path

from harness import PROGRAM, compare, project, report, run, sealed

import git_chimera
from git_chimera.ledger.fingerprint import fingerprint_text
from git_chimera.redact.engine import Redactor

FAILURES = Path(__file__).parents[1] / "fixtures" / "failures"
#: Prints `wrap`'s peak memory in MB, when put before it.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "unit = 1 << 20 if sys.platform == 'darwin' else 1 << 10;"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // unit)"
)
LOG_LINE = "2026-01-31 09:00:00 INFO Request processed for /api/orders in 12 ms, Result: From pool"


def accuracy():
    """Every pair of one tool's outputs is a repeat, or two different errors."""
    totals = [0, 0, 0, 0]
    for path in sorted(FAILURES.glob("*.json")):
        prints = [
            (error, fingerprint_text(output, Redactor({})))
            for error, outputs in json.loads(path.read_text()).items()
            for output in outputs
        ]
        counts = [0, 0, 0, 0]
        for (one, its), (other, theirs) in combinations(prints, 2):
            place = 0 if one == other else 2
            counts[place] += its["id"] == theirs["id"]
            counts[place + 1] += 1
        totals = [total + number for total, number in zip(totals, counts, strict=True)]
        print("{:9} repeats recognised {}/{}, different confused {}/{}".format(path.stem, *counts))
    print("all       repeats recognised {}/{}, different confused {}/{}".format(*totals))
    print("(targets: at least 90%, and at most 2%)")


def cost(home):
    repo = project(home / "repo")

    def wrap(script, *before):
        argv = [*before, PROGRAM, "wrap", "--", "sh", "-c", script]
        return subprocess.run(argv, cwd=repo, check=False, capture_output=True, text=True)

    check = "grep -q good state || { echo 'error: the state is bad'; exit 1; }"
    for state in ("bad", "good", "bad again"):
        (repo / "state").write_text(state)
        last = wrap(check)
    assert "was fixed" in last.stderr, last.stderr
    timings = compare({"fail": lambda: wrap(check), "pass": lambda: wrap("true")}, rounds=11)
    report("a failing run with a known fix, against a pass", *timings.values(), "none")

    flood = f"yes '{LOG_LINE}' | head -c 1000000000"
    timings = compare(
        {
            "wrap": lambda: run(
                "sh", "-c", f'{PROGRAM} wrap -- sh -c "{flood}" >/dev/null', cwd=repo
            ),
            "cat": lambda: run("sh", "-c", f"{flood} | cat >/dev/null"),
        },
        rounds=2,
    )
    report("1 GB of log lines, against a pipe through cat", *timings.values(), "none")
    peak = wrap(f"{flood}; exit 1", sys.executable, "-c", PEAK).stdout.strip()
    print(f"peak memory when that run fails: {peak} MB (target: under 60)")


def reading(home):
    """What the best bullets cost `context`, with a large playbook."""
    playbook = git_chimera.open(project(home / "large")).playbook
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdeilmnorstu", k=6)) for _ in range(2000)]
    adding = [{"type": "ADD", "content": " ".join(chance.sample(words, 12))} for _ in range(1000)]
    ids = playbook.apply(adding).ids("ADD")
    playbook.rate([{"id": chance.choice(ids), "tag": "helpful"} for _ in range(10_000)])
    actions = {
        "best": lambda: playbook.best(" ".join(words[:5]), budget=500),
        "start": lambda: run(PROGRAM, "--version"),
    }
    timings = compare(actions, rounds=7)
    report("the best of 1,000 bullets, against starting the program", *timings.values(), "none")


if __name__ == "__main__":
    accuracy()
    with sealed() as folder:
        cost(folder)
        reading(folder)
