"""100,000 claims, 20,000 memories and 30,000 files, against no record and against a tenth.

Arguments name the parts to run: bulk, everyday, exchange, piled.
"""

import shutil
from functools import partial
from itertools import count

from harness import PROGRAM, compare, on_terminal, project, report, run
from large import WORDS, file_name, run_parts
from ledgers import grow

PILED = 20_000
_NUMBERS = count()


def chimera(path, *args):
    return run(PROGRAM, *args, cwd=path)


def edit(path):
    (path / "area0/package0/module0.py").write_text(f"VALUE = {next(_NUMBERS)}\n")


def everyday(paths):
    pair = [paths["full"], paths["empty"]]

    def measure(what, action, target, before=lambda path: None):
        times = compare({path: partial(action, path) for path in pair}, rounds=11, before=before)
        report(f"{what}, against an empty ledger", *(times[path] for path in pair), target)

    def check_and_commit(path, *flags):
        edit(path)
        chimera(path, "wrap", "--", "true", "test")
        run("git", "-c", "core.hooksPath=/dev/null", "commit", "-qam", "Edit", *flags, cwd=path)

    def rewrite(path):
        moved = run("git", "rev-parse", "HEAD@{1}", "HEAD", cwd=path).replace(b"\n", b" ", 1)
        run(".git/hooks/post-rewrite", "amend", cwd=path, input=moved)

    assert chimera(paths["full"], "status").count(b"CURRENT") == 2
    for args in (["status"], ["status", "--json"], ["log"], ["log", "--json"]):
        measure(" ".join(args), lambda path, args=args: chimera(path, *args), 2)
    measure("wrap", lambda path: chimera(path, "wrap", "--", "true", "test"), 1.2)
    measure("wrap, edited", lambda path: chimera(path, "wrap", "--", "true", "test"), 1.2, edit)
    measure("wrap, failing", lambda path: run(*_FAILING, cwd=path, check=False), 1.2, edit)
    hook = partial(run, ".git/hooks/post-commit")
    measure("post-commit", lambda path: hook(cwd=path), 1.2, check_and_commit)
    assert b"VALIDATED" in run("git", "notes", "--ref=chimera", "show", cwd=paths["full"])
    measure("post-rewrite", rewrite, 1.2, lambda path: check_and_commit(path, "--amend"))
    remembered = ["memory", "commit", "--title", WORDS[9], "--file", file_name(1)]
    for args in (["context"], ["search", f"{WORDS[5]} {WORDS[900]}"], ["fixes"], remembered):
        measure(" ".join(args[:2]), lambda path, args=args: chimera(path, *args), "none")


_FAILING = (PROGRAM, "wrap", "--", "sh", "-c", "echo 'fatal: it broke'; exit 1")


def grows(what, commands, expected):
    """`commands` gives a folder and arguments, for the tenth and then the full size."""
    small, large = (on_terminal(PROGRAM, *args, cwd=path) for path, args in commands)
    assert expected in large.output, large.output[-2000:]
    report(f"{what}, against a tenth", large.timing, small.timing, "about 10")
    print(f"  {large.megabytes:.0f} MB (target 500); longest silence {large.silence:.1f} s")


def bulk(paths):
    sizes = [paths["tenth"], paths["full"]]
    verify = ["verify", "--require-signed"]
    grows("verify", [(path, verify) for path in sizes], b"130,000 signed")
    for path in sizes:
        shutil.rmtree(path / ".git/chimera/cache", ignore_errors=True)
    grows("cache rebuild for status", [(path, ["status"]) for path in sizes], b"lint")
    grows("the rest of it, for context", [(path, ["context"]) for path in sizes], b"Next")


def exchange(paths):
    sizes = [paths["tenth"], paths["full"]]

    def clone(path, name, *flags):
        made = path.with_name(f"{path.name}-{name}")
        run("git", "clone", "-q", *flags, path.with_suffix(".git").as_uri(), made)
        return made

    for path in sizes:
        chimera(path, "check")
        run("git", "init", "-q", "--bare", path.with_suffix(".git"))
        run("git", "remote", "add", "origin", path.with_suffix(".git").as_uri(), cwd=path)
        run("git", "push", "-q", "--no-verify", "origin", "main", cwd=path)
    grows("first sync, sending", [(path, ["sync"]) for path in sizes], b"pushed")
    mates = {path: clone(path, "mate") for path in sizes}
    grows("first sync, receiving", [(mate, ["sync"]) for mate in mates.values()], b"fetched")

    def ten_records(path):
        chimera(path, "session", "start", "--task-label", "Ten records")
        for number in range(7):
            chimera(path, "wrap", "--", "true", str(number))
        chimera(path, "memory", "commit", "--title", "Ten records")
        chimera(path, "session", "end")

    def both_sides_work(path):
        ten_records(mates[path])
        chimera(mates[path], "sync")
        ten_records(path)

    def sync(path):
        assert b"fetched 9 records; pushed 9 records" in chimera(path, "sync")

    times = compare({path: partial(sync, path) for path in sizes}, rounds=5, before=both_sides_work)
    report("sync of ten records each way, against a tenth", times[sizes[1]], times[sizes[0]], 1)


def piled(paths):
    """As from a long hunt for a flaky test: a fifth of the runs fail."""
    pile, empty = (project(paths["full"].with_name(name)) for name in ("pile", "no-pile"))
    grow(pile, PILED, run("git", "rev-parse", "HEAD^{tree}", cwd=pile).decode().strip())
    assert b"FLAKY" in chimera(pile, "status")
    times = compare({path: partial(chimera, path, "status") for path in (pile, empty)}, rounds=11)
    report(f"status with {PILED:,} runs on the present bytes", times[pile], times[empty], 2)


def main():
    parts = {"bulk": bulk, "everyday": everyday, "exchange": exchange, "piled": piled}
    run_parts(parts)


if __name__ == "__main__":
    main()
