"""What `wrap` and the post-commit hook cost."""

import os
import subprocess
import sys

from harness import PROGRAM, compare, peer, project, report, run, sealed, timed
from ledgers import grow

CLAIMS = 100_000
WRAP = ("wrap", "--", "true")


def main():
    theirs = peer("chimera-memory")
    with sealed() as home:
        memory(project(home / "loud"))
        plain, signed, long = (project(home / name) for name in ("plain", "signed", "long"))
        grow(long, CLAIMS)
        run(PROGRAM, "key", "generate")
        for path in (plain, long):
            run("git", "config", "chimera.signingKey", "", cwd=path)
        wraps(home, plain, signed, long, theirs)
        hooks(plain, long)


def memory(path):
    def print_a_gigabyte():
        argv = [PROGRAM, "wrap", "--", "sh", "-c", "yes 'a line of output' | head -c 1000000000"]
        process = subprocess.Popen(
            argv, cwd=path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        peaks.append(os.wait4(process.pid, 0)[2].ru_maxrss)

    peaks = []
    seconds = timed(print_a_gigabyte).wall
    megabytes = peaks[0] / (1 << (20 if sys.platform == "darwin" else 10))
    print(f"wrap while 1 GB is printed: {megabytes:.0f} MB at most, {seconds:.1f} s (target 60 MB)")


def wraps(home, plain, signed, long, theirs):
    actions = {
        path: lambda path=path: run(PROGRAM, *WRAP, cwd=path) for path in (plain, signed, long)
    }
    if theirs:
        own = project(home / "peer")
        flagged = ("wrap", "--task-type", "test", "--", "true")
        actions["flagged"] = lambda: run(PROGRAM, *flagged, cwd=plain)
        actions["peer"] = lambda: run(theirs / "chimera-memory", *WRAP, cwd=own)
    times = compare(actions)
    if theirs:
        report("wrap against chimera-memory", times[plain], times["peer"], 0.6)
        report("the same with --task-type", times["flagged"], times["peer"], 0.6)
        report("signed wrap against chimera-memory", times[signed], times["peer"], 0.33)
    report(f"wrap with {CLAIMS:,} claims against none", times[long], times[plain], 1.2)


def hooks(plain, long):
    def check_and_commit(path):
        """The hook's full work: a new claim to read, and a note to write."""
        if path != "bare":
            (path / "edited").write_bytes(os.urandom(8))
            run(PROGRAM, *WRAP, cwd=path)
            run("git", "add", "-A", cwd=path)
            run("git", "-c", "core.hooksPath=/dev/null", "commit", "-m", "Edit", cwd=path)

    for path in (plain, long):
        run(PROGRAM, "init", cwd=path)
        run(PROGRAM, "notes", "rebuild", cwd=path)
    actions = {
        path: lambda path=path: run(".git/hooks/post-commit", cwd=path) for path in (plain, long)
    }
    times = compare(
        {**actions, "bare": lambda: run(sys.executable, "-c", "pass")}, before=check_and_commit
    )
    assert b"VALIDATED" in run("git", "notes", "--ref=chimera", "show", cwd=long)
    report("post-commit against a bare interpreter", times[plain], times["bare"], 3)
    report(f"the same with {CLAIMS:,} claims", times[long], times["bare"], 3)


if __name__ == "__main__":
    main()
