"""A disk that is full, and folders that cannot be written."""

import re
import subprocess
from contextlib import suppress

import pytest
from faults.harness import KINDS, SHARED, rounds
from support import read_only, run

PAGE = 4096


@pytest.fixture
def small_disk(tmp_path, launcher):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=12m", "none", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("may not mount; the test with a limit on the size of files stands in")
    yield folder
    launcher.settle()
    run(["umount", "--lazy", folder], None)


def fill(disk, pages_left):
    with open(disk / "filler", "wb", buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(bytes(64 * PAGE))
        filler.truncate(max(filler.tell() - pages_left * PAGE, 0))


def work_under(dev, chance, **faults):
    """One command: it does its job, or says that it did not and why."""
    work = chance.choice([*KINDS, "sync", "sync", "pack", "log", "status", "search value"])
    if work in KINDS:
        ran, has_worked = dev.try_to_add(work, **faults)
    else:
        ran = dev.run(*work.split(), **faults)
        has_worked = ran.code in (0, 1) and "hint:" not in ran.stderr
    assert has_worked or re.search("hint: .*space", ran.stderr), (work, ran)
    return has_worked


def recover(dev, mate, chance):
    dev.add(chance.choice(SHARED))
    if chance.random() < 0.3:
        mate.add(chance.choice(SHARED))
        mate.works("sync")


def test_a_full_disk(team, small_disk, chance, monkeypatch):
    dev, mate = team.clone("dev", small_disk), team.clone("mate")
    monkeypatch.setenv("XDG_DATA_HOME", str(small_disk / "data"))
    outcomes = set()
    for _ in range(rounds(8, 200)):
        fill(small_disk, chance.choice([0, chance.randrange(8), chance.randrange(24)]))
        outcomes.add(work_under(dev, chance))
        (small_disk / "filler").unlink()
        recover(dev, mate, chance)
    assert outcomes == {True, False}
    dev.works("sync")
    dev.assert_whole(mate)


def test_files_that_cannot_grow(team, dev, chance):
    """Unlike a full disk, this needs no rights. It also kills git in the middle of a write."""
    mate, outcomes = team.clone("mate"), set()
    for _ in range(rounds(5, 200)):
        limit = chance.choice([0, chance.randrange(600), chance.randrange(30_000)])
        outcomes.add(work_under(dev, chance, file_limit=limit))
        dev.age_locks()
        for lock in team.remote.path.rglob("*.lock"):
            lock.unlink()
        recover(dev, mate, chance)
    assert outcomes == {True, False}
    dev.works("sync")
    dev.assert_whole(mate)


#: Each place, and the work that may be refused while it is read-only.
REFUSED = {
    ".git": {"turn", "sync", "pack"},
    ".git/objects": {"sync", "pack"},
    ".git/refs": {"sync"},
    ".git/chimera/cache": set(),
    "worktree": set(),
    "everything": {"pass", "memory", "fact", "turn", "sync", "pack"},
    "HOME": {"bullet", "pack"},
    "TMPDIR": set(),
}


@pytest.mark.parametrize("place", rounds([".git"], REFUSED))
def test_a_read_only_folder(team, dev, sealed_home, tmp_path, place):
    kinds = [kind for kind in KINDS if kind != "failure"]
    for kind in kinds:
        dev.add(kind)
    dev.assert_lists()
    outside = {"HOME": sealed_home, "TMPDIR": tmp_path / "tmp"}
    with read_only(outside.get(place, dev.path / place if ".git" in place else dev.path)):
        if place == "worktree":
            run(["chmod", "-R", "u+w", dev.path / ".git"], None)
        results = {kind: dev.try_to_add(kind, unprivileged=True) for kind in kinds}
        for command in ("sync", "pack"):
            ran = dev.run(command, unprivileged=True)
            results[command] = (ran, ran.code == 0)
        for reader in ("status", "verify", "context", "search value"):
            assert dev.run(*reader.split(), unprivileged=True).code == 0
        dev.assert_lists(unprivileged=True)
    failed = {work: ran for work, (ran, has_worked) in results.items() if not has_worked}
    assert failed.keys() <= REFUSED[place], failed
    assert bool(failed) == bool(REFUSED[place]) or dev.formats()[1] == "reftable"
    for ran in failed.values():
        assert re.search("hint: .*writable", ran.stderr), ran
    dev.works("sync")
    dev.assert_whole()
    assert list(dev.path.glob(".chimera/spool/*.json")) == []
