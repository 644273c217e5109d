"""Facts at two sizes: ten times the history should cost ten times as much, and a `get` no more."""

import shutil

from harness import compare, project, report, sealed

import git_chimera
from git_chimera.facts.records import FACTS, Fact
from git_chimera.facts.sources import bind
from git_chimera.render.facts import trace_lines
from git_chimera.store.layout import build_append
from git_chimera.store.record import encode_record
from git_chimera.store.schema import to_fields

SMALL, LARGE = 1_000, 10_000


def filled(path, size, *, chained):
    """A commit for each fact, as `set` makes them, but written in one pack."""
    store = git_chimera.open(project(path, files=1)).store
    objects, tips, heads = {}, [], []
    for number in range(size + 1):
        value = f"value {number}"
        fact = Fact(
            scope="project",
            key="key" if chained else f"key{number}",
            value=value,
            claim_type="fact",
            sources=(bind(value.encode()),),
            supersedes=tuple(heads) if chained else (),
            reason="It changed.",
            approval_eligible=False,
        )
        blob = encode_record(to_fields(fact, store.redactor))
        append = build_append(store.repo, tips, "Set", [blob], [value.encode()])
        objects |= append.objects
        tips, heads = [append.commit], append.record_ids
    store.merge(FACTS, tips[0], "Fill", objects)
    return path


def measure(what, paths, action, target, *, rounds, cold=False):
    def before(size):
        if cold:
            shutil.rmtree(paths[size] / ".git/chimera/cache", ignore_errors=True)

    actions = {
        size: lambda path=path: action(git_chimera.open(path)) for size, path in paths.items()
    }
    timings = compare(actions, rounds, before)
    report(f"{what}, {LARGE:,} against {SMALL:,}", timings[LARGE], timings[SMALL], target)


def trace(repository):
    history = repository.facts.trace("key")
    assert len(history.edges) in (SMALL, LARGE)
    return trace_lines(history)


def verify(repository):
    assert repository.verify().status == "OK"


def overview(repository):
    return repository.facts.find(limit=50), repository.facts.conflicts()


def main():
    with sealed() as home:
        chains = {n: filled(home / f"chain{n}", n, chained=True) for n in (SMALL, LARGE)}
        measure("trace of a chain, no cache", chains, trace, "10x", rounds=3, cold=True)
        measure("trace of a chain", chains, trace, "10x", rounds=3)
        measure("verify of a chain", chains, verify, "10x", rounds=3)
        measure("get of a chain's head", chains, lambda r: r.facts.get("key"), "1x", rounds=15)
        measure("set on a chain", chains, lambda r: r.facts.set("key", "next"), "1x", rounds=15)
        keys = {n: filled(home / f"keys{n}", n, chained=False) for n in (SMALL, LARGE)}
        measure("newest 50 keys, and all conflicts", keys, overview, "under 2x", rounds=15)


if __name__ == "__main__":
    main()
