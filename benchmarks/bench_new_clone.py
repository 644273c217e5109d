"""A new teammate's `fetch` and first `context`, at 100,000 claims and 20,000 memories.

BENCH_RELEASE names the last release's `git-chimera`, to compare with. Also the cache's size.
"""

import os
import shutil
from pathlib import Path

from harness import PROGRAM, report, run, sealed, timed
from large import repositories


def first_minutes(program, remote, clone):
    run("git", "clone", "-q", remote.as_uri(), clone)

    def work():
        run(program, "fetch", cwd=clone)
        assert b"Next" in run(program, "context", cwd=clone)

    timing = timed(work)
    run(program, "status", cwd=clone)  # which waits until the cache has read the whole ledger
    cache = clone / ".git/chimera/cache"
    megabytes = sum(path.stat().st_size for path in cache.glob("records-*")) / 1e6
    shutil.rmtree(clone, ignore_errors=True)
    return timing, megabytes


def main():
    if not (release := os.environ.get("BENCH_RELEASE")):
        print("a new clone is left out: set BENCH_RELEASE to the last release's git-chimera")
        return
    with sealed() as home:
        remote = Path(os.environ.get("BENCH_LARGE", home)) / "synced.git"
        if not remote.exists():
            full = repositories(home)["full"]
            run("git", "init", "-q", "--bare", remote)
            run("git", "push", "-q", "--no-verify", remote, "main", cwd=full)
            run(PROGRAM, "push", remote, cwd=full)
        theirs, before = first_minutes(release, remote, home / "released")
        ours, now = first_minutes(PROGRAM, remote, home / "current")
    report("fetch and the first context, against the last release", ours, theirs, 0.2)
    print(f"  the cache: {now / before:.2f}x ({now:.0f} MB against {before:.0f} MB; target 0.33)")


if __name__ == "__main__":
    main()
