"""A clock that jumps back, by seconds or by years. It may change an order on screen, no more."""

import os
import time

import pytest
from faults.harness import KINDS, SHARED, full_only, rounds

YEAR = 365 * 86400
JUMPS = [0, -5, -3600, -YEAR, -7 * YEAR, -30 * YEAR, YEAR]


def state(clone, **faults):
    (check,) = clone.run("status", "--json", **faults).json()["checks"]
    return check["state"]


def test_the_later_run_decides_whatever_its_time(dev, tmp_path):
    good = tmp_path / "good"
    for number, (passes, expected) in enumerate(
        [(True, "CURRENT"), (False, "FAILING"), (True, "FLAKY"), (False, "FAILING")]
    ):
        good.touch() if passes else good.unlink()
        dev.run("wrap", "--", "test", "-e", good, clock=-number * YEAR)
        assert state(dev) == state(dev, clock=-9 * YEAR) == expected


@full_only
def test_the_later_fact_session_and_turn_win(dev):
    for number in range(3):
        clock = {"clock": -number * YEAR}
        dev.works("fact", "set", "port", number, **clock)
        assert dev.works("fact", "get", "port", "--json").json()["value"] == str(number)
        started = dev.works("session", "start", "--task-label", number, "--json", **clock).json()
        dev.works("turn", "log", "--session", "chat", "--user", number, **clock)
        dev.works("session", "end", clock=clock["clock"] - 60)
        receipt = dev.works("receipt", "show", started["session_id"], "--json")
        assert started["session_id"] in receipt.stdout
    turns = dev.works("turn", "history", "--session", "chat", "--json").json()["turns"]
    assert {turn["user_message"]: turn["turn_number"] for turn in turns} == {"0": 1, "1": 2, "2": 3}


@full_only
def test_sync_counts_each_record_once(team, dev, chance):
    clones = [dev, team.clone("mate")]
    fetched, pushed = dict.fromkeys(clones, 0), dict.fromkeys(clones, 0)

    def sync(clone):
        for stream in clone.works("sync", "--json", clock=chance.choice(JUMPS)).json()["streams"]:
            fetched[clone] += stream["fetched"]
            pushed[clone] += stream["pushed"]

    for _ in range(rounds(3, 40)):
        clone, clock = chance.choice(clones), chance.choice(JUMPS)
        for _ in range(chance.choice([1, 8])):  # git's walks bear up to five commits out of order
            clone.add("pass", clock=clock)
        clone.add(chance.choice(SHARED), clock=chance.choice(JUMPS))
        sync(clone)
        clone.works("pack", clock=clock)
    for clone in (*clones, dev):
        sync(clone)
    for clone, other in (clones, clones[::-1]):
        clone.assert_whole(other)
        assert fetched[clone] == pushed[other] == len(other.acknowledged)


def test_a_pushed_record_cannot_be_purged_however_git_orders_its_walk(team, dev):
    """Two branches hold it, and `rev-list A ^B` gives up on B before it gets that far back."""
    oid = dev.works("memory", "commit", "--title", "Pushed", "--json").json()["commit_id"]
    dev.works("memory", "branch", "side")
    dev.works("memory", "switch", "main")
    for _ in range(8):
        dev.add("memory", clock=-YEAR)
    dev.git("update-ref", "refs/chimera-remotes/origin/memory/main", "refs/chimera/memory/main")
    assert dev.run("purge", oid, "--json").json()["error"]["code"] == "ALREADY_PUSHED"


@full_only
def test_every_kind_of_record_is_written_and_found(dev, chance):
    for kind in list(KINDS) * rounds(1, 10):
        dev.add(kind, clock=chance.choice(JUMPS))
    dev.assert_lists(clock=-20 * YEAR)
    assert dev.run("context", clock=-20 * YEAR).code == 0
    dev.assert_whole()


@pytest.mark.parametrize("name", ["refs/chimera/ledger.lock", "gc.pid"])
def test_what_a_dead_git_left_in_the_future_is_still_dead(dev, name):
    dev.add("pass")
    if dev.formats()[1] == "reftable" and name != "gc.pid":
        name = "reftable/tables.list.lock"
    future = (time.time() + YEAR,) * 2
    os.utime(dev.write(".git/chimera/write.lock", "1"), future)
    os.utime(dev.write(f".git/{name}", "1 elsewhere"), future)
    dev.add("pass")
    dev.works("pack")
    dev.assert_whole()
