"""SIGKILL at a random step of a command: of the process alone, or of its git processes too."""

import json
import os
import shutil
from collections import Counter

import pytest
from faults.harness import KINDS, SHARED, full_only, rounds
from faults.launcher import Kill
from importers.stores import copy_store


class Killer:
    """Chooses where to kill from the steps that the same work took when it last ran to its end."""

    def __init__(self, chance):
        self._chance, self._steps = chance, {}
        self.tally = Counter()

    def learn(self, work, ran):
        self._steps[work] = ran.steps

    def aim(self, work):
        delay = self._chance.choice([0, 1, 1]) * self._chance.uniform(0.0001, 0.012)
        step = self._chance.randint(1, self._steps[work])
        self._kill = Kill(step, delay, whole=self._chance.random() < 0.6)
        return self._kill

    def note(self, clone, ran):
        self.tally["landed" if ran.killed else "too late"] += 1
        if ran.killed:
            self.tally["with its children" if self._kill.whole else "alone"] += 1
            self.tally["while a child ran"] += ran.in_git
            self.tally["left a git lock"] += bool(clone.age_locks())

    def until(self, kills):
        while self.tally["landed"] < kills:
            assert self.tally["too late"] < 20 + 2 * kills, "the kills do not land"
            yield self.tally.total()


@pytest.fixture
def killer(chance, request):
    made = Killer(chance)
    yield made
    print(f"\n{request.node.name}: {dict(made.tally)}")


def test_appends(dev, killer, chance):
    for kind in KINDS:
        dev.add(kind)
        killer.learn(kind, dev.add(kind))
    for _ in killer.until(rounds(14, 420)):
        kind = chance.choice(list(KINDS))
        killer.note(dev, dev.try_to_add(kind, kill=killer.aim(kind))[0])
        if chance.random() < 0.7:  # otherwise the next kill hits the clearing up
            killer.learn(kind, dev.add(kind))
        if chance.random() < 0.02:
            dev.assert_whole()
    for kind in KINDS:
        dev.add(kind)
    dev.assert_whole()


@full_only
def test_the_first_append_of_all(team, killer, chance, sealed_home):
    """It also makes the folders, the private store and the global one."""
    steps = {kind: team.clone(kind).add(kind) for kind in ("pass", "turn", "bullet")}
    for kind, ran in steps.items():
        killer.learn(kind, ran)
    for number in killer.until(rounds(2, 60)):
        team.settle()
        shutil.rmtree(sealed_home / ".local", ignore_errors=True)
        clone, kind = team.clone(f"clone{number}"), chance.choice(list(steps))
        killer.note(clone, clone.try_to_add(kind, kill=killer.aim(kind))[0])
        clone.add(kind)
        clone.assert_whole()


def test_sync(team, dev, killer, chance):
    mate = team.clone("mate")

    def both_work():
        mate.add(kind := chance.choice(SHARED))
        mate.works("sync")
        dev.add(chance.choice([kind, "pass"]))

    both_work()
    killer.learn("sync", dev.works("sync"))
    for _ in killer.until(rounds(3, 200)):
        if chance.random() < 0.7:
            both_work()
        killer.note(dev, dev.run("sync", kill=killer.aim("sync")))
        if chance.random() < 0.5 and not dev.shared_locks():
            dev.works("sync")
        team.settle()
        for lock in dev.shared_locks():  # as the next command would say to
            lock.unlink()
        # The remote's git was our child too. Clearing up after it is its host's job.
        for lock in (*team.remote.path.rglob("*.lock"), *team.remote.path.glob("packed-refs.new")):
            lock.unlink()
    for clone in (dev, mate, dev):
        clone.works("sync")
    dev.assert_whole(mate)
    mate.assert_whole(dev)
    team.remote.git("fsck", "--strict", "--no-dangling")


def chats(folder):
    turns = [{"role": "user", "content": f"Question {number}"} for number in range(120)]
    (folder / "chats.jsonl").write_text(json.dumps({"messages": turns}) + "\n")
    return ["turn", "import", folder / "chats.jsonl"]


IMPORTS = {
    "chats": chats,
    "ccr": lambda folder: ["import", "ccr", copy_store("ccr-files", folder / ".ccr")],
    "chimera-memory": lambda folder: [
        *("import", "chimera-memory"),
        copy_store("chimera-memory", folder / ".chimera-memory"),
    ],
}


def stored(clone):
    """Each record of the project and of its private store, as often as a log's history adds it."""
    records = Counter()
    for git_dir in clone.git_dirs():
        log = ("log", "--glob=refs/chimera/*", "--format=%T")
        for tree in clone.git("--git-dir", git_dir, *log).split():
            names = clone.git("--git-dir", git_dir, "ls-tree", tree).splitlines()
            records.update(line.split()[2] for line in names if line.endswith(".json"))
    return records


@pytest.mark.parametrize("tool", rounds(["ccr"], IMPORTS))
def test_import(team, dev, killer, tool, tmp_path):
    command = IMPORTS[tool](tmp_path)
    killer.learn(tool, dev.run(*command))
    expected = stored(dev)
    assert len(expected) > 5
    for number in killer.until(rounds(2, 40)):
        clone = team.clone(f"clone{number}")
        killer.note(clone, clone.run(*command, kill=killer.aim(tool)))
        assert clone.run(*command).code == 0
        assert list(stored(clone).values()) == [1] * len(expected)
        assert clone.works("verify", "--json").json()["errors"] == []


def test_cache_update(dev, killer, chance):
    readers = [("log",), ("status",), ("search", "value"), ("context",), ("fact", "list")]
    readers = readers[: rounds(2, None)]
    for kind in SHARED * rounds(1, 3):
        dev.add(kind)
    cache = dev.path / ".git/chimera/cache"
    for reader in readers:
        shutil.rmtree(cache, ignore_errors=True)
        killer.learn((reader, "rebuild"), dev.run(*reader))
        dev.add("pass")
        killer.learn((reader, "catch up"), dev.run(*reader))
    for _ in killer.until(rounds(3, 150)):
        reader, work = chance.choice(readers), chance.choice(["rebuild", "catch up"])
        if work == "rebuild":
            shutil.rmtree(cache)
        else:
            dev.add(chance.choice(["pass", "failure"]))
        killer.note(dev, dev.run(*reader, kill=killer.aim((reader, work))))
        dev.assert_lists()
    answers = [dev.run(*reader, "--json").stdout for reader in readers[:2]]
    shutil.rmtree(cache)
    assert [dev.run(*reader, "--json").stdout for reader in readers[:2]] == answers
    dev.assert_whole()


def test_packing(dev, killer, chance):
    kinds = ["pass", "turn", "bullet"]
    for kind in kinds:
        dev.add(kind)
    killer.learn("pack", dev.works("pack"))
    for _ in killer.until(rounds(5, 150)):
        dev.add(chance.choice(kinds))
        killer.note(dev, dev.run("pack", kill=killer.aim("pack")))
        if chance.random() < 0.5:
            dev.works("pack")
        if chance.random() < 0.05:
            dev.assert_whole()
    dev.launcher.settle()
    assert max(store["packs"] for store in dev.works("pack", "--json").json()["stores"]) <= 6
    dev.assert_whole()
    for git_dir in dev.git_dirs():
        assert "garbage: 0" in dev.git("--git-dir", git_dir, "count-objects", "-v")
        assert list(git_dir.glob("objects/chimera-*")) == []


def test_purge(dev, killer):
    """The record goes or stays. The others stay, and so does the ledger's integrity."""

    def doomed():
        oid = dev.wrap("true", "doomed").id
        dev.add("pass")  # it has seen a commit that will be remade
        return oid

    killer.learn("purge", dev.works("purge", doomed()))
    for _ in killer.until(rounds(2, 40)):
        oid = doomed()
        killer.note(dev, dev.run("purge", oid, kill=killer.aim("purge")))
        dev.launcher.settle()
        if oid in dev.run("log", "--all", "--json").stdout:
            dev.works("purge", oid)
        assert oid not in dev.note()
        assert dev.works("verify", "--json").json()["errors"] == []
    dev.assert_whole()


@pytest.mark.parametrize(("later", "is_ours"), [(-30, False), (0.1, True), (30, False)])
def test_a_shared_lock_is_cleared_only_if_the_dead_command_made_it(repo, later, is_ours):
    os.utime(repo.write(".git/chimera/write.lock", "1"), (1e9, 1e9))
    os.utime(lock := repo.write(".git/packed-refs.lock", ""), (1e9 + later,) * 2)
    repo.wrap("true")
    assert lock.exists() != is_ours
