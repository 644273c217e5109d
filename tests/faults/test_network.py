"""A connection that is cut in the middle of a fetch or a push."""

from collections import Counter

import pytest
from faults.harness import SHARED, rounds
from faults.network import served


@pytest.fixture(params=rounds(["http"], ["git", "http"]))
def line(request, team, dev):
    with served(team.remote.path, request.param) as (url, made):
        dev.git("remote", "set-url", "origin", url)
        yield made


@pytest.mark.parametrize("command", rounds(["sync"], ["fetch", "push", "sync"]))
def test_a_cut_at_any_byte(team, dev, line, chance, command):
    mate, tally = team.clone("mate"), Counter()

    def work():
        if command != "push":
            mate.add(chance.choice(SHARED))
            mate.works("sync")
        if command != "fetch":
            dev.add(chance.choice(SHARED))

    def uncut():
        line.mend()
        dev.works(command)
        return line.carried

    work()
    length = uncut()
    while tally["cut"] < rounds(1, 40):
        work()
        line.cut(chance.randrange(length), for_good=chance.random() < 0.5)
        ran = dev.run(command)
        tally.update(["cut"] * line.was_cut + [f"exit {ran.code}"])
        assert ran.code == 0 or (line.was_cut and ran.code == 3), ran
        assert ran.code == 0 or "try again" in ran.stderr, ran
        if ran.code == 0 and command != "fetch":  # then it has arrived
            mate.works("fetch")
            mate.assert_lists(dev)
        work()
        length = uncut()
    print(f"\n{command}: {dict(tally)}")
    line.mend()
    dev.works("sync")
    mate.works("sync")
    dev.assert_whole(mate)
    mate.assert_whole(dev)
    team.remote.git("fsck", "--strict", "--no-dangling")


def test_a_push_whose_answer_was_lost_cannot_be_purged(team, dev, line):
    oid = dev.wrap("true").id
    carry = line.carry

    def carry_until_it_has_arrived(chunk):
        return chunk.partition(b"ok refs/")[0] if b"ok refs/" in chunk else carry(chunk)

    line.carry = carry_until_it_has_arrived
    assert dev.run("push").code == 3
    assert oid in team.remote.git("ls-tree", "refs/chimera/ledger")
    assert dev.run("purge", oid, "--json").json()["error"]["code"] == "ALREADY_PUSHED"
