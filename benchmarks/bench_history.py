"""The first and later searches of git's history, and `why`, beside git's own commands.

It makes up histories of 5,000 and 50,000 commits. Repositories named as arguments are measured
instead, each in a clone.
"""

import random
import shutil
import subprocess
import sys
from itertools import accumulate
from pathlib import Path

from harness import PROGRAM, compare, on_terminal, report, run, sealed

SMALL, LARGE = 5000, 50_000
QUESTION = "why does the parser retry after a timeout"
SEARCH = (PROGRAM, "search", QUESTION, "--mode", "keyword")
RECORDS_ONLY = ("--kind", "memory,decision,summary,branch,fact,failure,turn,bullet")


def made_up(folder, commits):
    """Make a history whose commits rewrite some functions, of words spread as in a language."""
    chance = random.Random(1)
    syllables = [a + b for a in "bdfgklmnprstv" for b in "aeiou"]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(8000)]
    words[1::3] = (f"{chance.choice(words)}_{word}" for word in words[1::3])
    words[20:23] = ["parser", "retry", "timeout"]
    weights = list(accumulate(1 / rank**1.2 for rank in range(1, len(words) + 1)))

    def some(number):
        return chance.choices(words, cum_weights=weights, k=number)

    def function(name):
        lines = ("    {} = self.{}({})\n".format(*some(3)) for _ in range(8))
        return f"def {name}(self):\n{''.join(lines)}\n\n"

    run("git", "init", "-q", folder)
    files = {}
    with subprocess.Popen(
        ["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE
    ) as git:
        for number in range(commits):
            message = f"{' '.join(some(6))}\n\n{' '.join(some(12))}\n"
            stream = f"commit refs/heads/main\ncommitter B <b@example.org> {10**9 + number} +0000\n"
            stream += f"data {len(message)}\n{message}"
            for file in {chance.randrange(number // 50 + 5) for _ in range(2)}:
                functions = files.setdefault(file, [""] * 25)
                for place in chance.sample(range(len(functions)), 2):
                    functions[place] = function(f"step{place}")
                text = "".join(functions)
                stream += f"M 644 inline src/p{file // 20}/m{file}.py\ndata {len(text)}\n{text}\n"
            git.stdin.write(stream.encode())
    run("git", "reset", "-q", "--hard", cwd=folder)
    return folder


def forget(folder):
    shutil.rmtree(folder / ".git/chimera/cache", ignore_errors=True)


def quietly(*argv, cwd):
    return lambda: subprocess.run(argv, cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def measure(name, folder):
    first = compare(
        {"ours": quietly(*SEARCH, cwd=folder), "git": quietly("git", "log", "-p", cwd=folder)},
        rounds=5,
        before=lambda action: action == "ours" and forget(folder),
    )
    report(f"{name}: the first search, against git log -p", *first.values(), "1.5x")
    searches = {"all": SEARCH, "records": (*SEARCH, *RECORDS_ONLY)}
    later = compare({kinds: quietly(*argv, cwd=folder) for kinds, argv in searches.items()}, 11)
    report(f"{name}: a later search, against one of the records alone", *later.values(), "1.3x")

    from git_chimera.code.symbols import symbols_of

    paths = run("git", "ls-files", "*.py", "*.js", "*.rs", "*.go", cwd=folder).decode().split("\n")
    sources = [path for path in paths if path and "test" not in path]
    path = max(sources, key=lambda path: (folder / path).stat().st_size)
    functions = [s for s in symbols_of(path, (folder / path).read_text()) if s.kind == "function"]
    longest = max(functions, key=lambda symbol: symbol.last - symbol.first)
    places = (path, f"{path}::{longest.name}", f"{path}:{longest.last}")
    actions = {place: quietly(PROGRAM, "why", place, cwd=folder) for place in places}
    taken = compare({"blame": quietly("git", "blame", "-w", "-C", path, cwd=folder), **actions}, 3)
    blame = taken.pop("blame")
    for place, timing in taken.items():
        print(
            f"{name}: why {place}, beyond git blame -w -C of the file ({blame.wall:.2f} s):"
            f" {timing.wall - blame.wall:+.2f} s wall, {timing.cpu - blame.cpu:+.2f} s CPU"
            " (target +1 s)",
            flush=True,
        )


def growth(small, large):
    watched = []
    for folder in (large, small):
        forget(folder)
        watched.append(on_terminal(*SEARCH, cwd=folder))
    what = f"the first search of {LARGE:,} commits, against {SMALL:,}"
    report(what, *(one.timing for one in watched), f"{LARGE // SMALL}x")
    print(
        f"  {watched[0].megabytes:.0f} MB against {watched[1].megabytes:.0f} MB;"
        f" the longest wait for progress was {watched[0].silence:.1f} s"
    )
    later = compare({folder: quietly(*SEARCH, cwd=folder) for folder in (large, small)}, 11)
    report(f"a later search of {LARGE:,} commits, against {SMALL:,}", *later.values(), "1.3x")


def main():
    sources = [Path(name).absolute() for name in sys.argv[1:]]
    with sealed() as home:
        for number, source in enumerate(sources):
            run("git", "clone", "-q", source, home / str(number))
            measure(source.name, home / str(number))
        if not sources:
            small = made_up(home / "small", SMALL)
            measure(f"{SMALL:,} commits", small)
            growth(small, made_up(home / "large", LARGE))


if __name__ == "__main__":
    main()
