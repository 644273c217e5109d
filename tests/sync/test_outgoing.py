"""What one clone sends never breaks another."""

import pytest
from support import claim_fields, made_up_id

from git_chimera.errors import NotFoundError
from git_chimera.ledger.records import Label

LEDGER = "refs/chimera/ledger"
SECRET = "not-known-to-be-secret-yet"


def statuses(report):
    return {stream.name: stream.status for stream in report.streams if stream.status != "OK"}


def sent(team):
    return set(
        team.remote.git(
            "for-each-ref", "--format=%(refname:strip=2)", "refs/chimera", "refs/notes"
        ).split()
    )


def assert_a_newcomer_is_fine(team):
    newcomer = team.clone("newcomer").open()
    assert newcomer.sync.sync().ok
    assert newcomer.verify().errors == []


def test_a_memory_waits_for_the_claim_that_it_cites(team, monkeypatch):
    claim = team.dev.wrap("echo", SECRET).id
    memory = team.dev.open().memory.commit("It works").id
    monkeypatch.setenv("SERVICE_TOKEN", SECRET)
    assert "until ledger can be sent" in team.dev.chimera("sync", code=1).stdout
    assert sent(team) == set()
    team.dev.open().purge(claim, memory)
    assert team.dev.open().sync.sync().ok
    assert_a_newcomer_is_fine(team)


def test_a_memory_that_cites_only_what_is_there_does_not_wait(team, monkeypatch):
    team.dev.wrap("true")
    team.dev.open().sync.sync()
    team.dev.open().memory.commit("It works")
    team.dev.wrap("echo", SECRET)
    monkeypatch.setenv("SERVICE_TOKEN", SECRET)
    assert statuses(team.dev.open().sync.sync()) == {"ledger": "SECRET"}
    assert "memory/main" in sent(team)


def test_nothing_goes_ahead_of_a_ledger_that_the_host_refuses(team):
    script = '#!/bin/sh\ncase "$1" in *ledger) exit 1;; esac\n'
    team.remote.write("hooks/update", script).chmod(0o755)
    team.dev.wrap("true")
    team.dev.open().memory.commit("It works")
    assert statuses(team.dev.open().sync.sync()) == {"ledger": "REFUSED"}
    assert sent(team) == set()


def test_purging_a_claim_that_a_pushed_memory_cites_leaves_everyone_whole(team):
    claim = team.dev.wrap("echo", SECRET).id
    team.dev.open().memory.commit("It works")
    team.dev.git("push", "-q", "origin", "refs/chimera/memory/main")  # as the last release did
    team.dev.open().sync.fetch()
    team.dev.open().purge(claim)
    assert team.dev.open().sync.sync().ok
    assert_a_newcomer_is_fine(team)


@pytest.mark.extended
@pytest.mark.parametrize("purged", ["claim", "packed claim", "session"])
def test_a_purge_while_a_command_runs_leaves_its_claim_whole(team, purged):
    dev = team.dev
    failure = dev.wrap("false").id
    oid = dev.open().sessions.start("task").id if purged == "session" else dev.wrap("true").id
    if purged == "packed claim":
        dev.git("gc", "-q")
    made = dev.wrap("git-chimera", "purge", oid)
    assert made.exit_code == 0
    stored = dev.open().claims.get(made.id).claim
    assert stored.session_id is None
    assert dev.git("rev-parse", f"{stored.seen}:000.json") == failure
    assert dev.open().sync.sync().ok
    assert_a_newcomer_is_fine(team)


def test_a_record_that_means_nothing_without_a_purged_one_is_refused(team):
    claim = team.dev.wrap("false").id
    team.dev.open().purge(claim)
    label = Label(claim_id=claim, failure_origin="synthetic", reason="late")
    with pytest.raises(NotFoundError, match="purged"):
        team.dev.open().store.append("ledger", [label], "Label")


@pytest.mark.extended
@pytest.mark.parametrize("field", ["seen", "session_id"])
def test_a_dangling_claim_is_held_back_until_it_is_cured(team, field):
    dev = team.dev
    dev.wrap("true")
    dev.open().sync.sync()
    before = team.remote.git("rev-parse", LEDGER)
    dev.forge("ledger", {"000.json": claim_fields(None, **{field: made_up_id("1")})})
    (error,) = dev.open().sync.sync().streams[0].errors
    assert (error.kind, team.remote.git("rev-parse", LEDGER)) == ("REFERENCE_DANGLING", before)
    if dev.open().verify(repair=True).errors:
        assert field == "session_id"
        dev.open().purge(error.object)
    assert dev.open().sync.sync().ok
    assert_a_newcomer_is_fine(team)


def test_a_memory_whose_claim_was_lost_with_the_ledger_is_held_back(team):
    team.dev.wrap("true")
    team.dev.open().memory.commit("It works")
    team.dev.git("update-ref", "-d", LEDGER)
    assert statuses(team.dev.open().sync.sync()) == {"memory/main": "BROKEN"}
    assert team.dev.open().verify(repair=True).errors == []
    assert team.dev.open().sync.sync().ok
    assert_a_newcomer_is_fine(team)


def test_a_pass_is_not_sent_while_a_rewound_ledger_has_lost_a_failure(team):
    team.dev.wrap("true")
    team.dev.wrap("false")
    team.dev.git("update-ref", LEDGER, f"{LEDGER}^")
    assert "verify --repair" in team.dev.chimera("sync", code=1).stderr
    assert sent(team) == set()
    team.dev.open().verify(repair=True)
    assert len(team.dev.open().sync.sync().streams[0].leaving) == 2


def test_a_quarantine_that_only_the_sender_knows_lets_nothing_broken_out(team):
    commit = team.dev.forge("ledger", {"000.json": b"{"})
    policy = (team.dev.path / ".chimera/policy.toml").read_text()
    policy += f'[verify]\nquarantine = ["{commit}"]\n'
    team.dev.write(".chimera/policy.toml", policy)
    assert statuses(team.dev.open().sync.sync()) == {"ledger": "BROKEN"}
    team.set_policy(policy)
    assert team.dev.open().sync.sync().ok
    assert_a_newcomer_is_fine(team)


@pytest.mark.extended
def test_branches_that_name_each_others_memories_arrive_in_any_order(team):
    store = team.dev.open().store
    first = team.dev.open().memory.commit("First").id
    fields = {"v": 1, "type": "forget", "at": "2026-01-05T10:00:00Z", "target": first, "reason": ""}
    team.dev.forge("memory/aside", {"000.json": fields})
    assert team.dev.open().verify().errors == []
    assert team.dev.open().sync.sync().ok
    assert_a_newcomer_is_fine(team)
    assert team.clone("other").open().sync.fetch().ok
    assert set(store.tips()) == {"memory/main", "memory/aside"}


def test_deleting_a_record_deletes_the_dashboard_that_quotes_it(repo):
    oid = repo.wrap("sh", "-c", "echo error: ZEBRA; exit 1").id
    page = repo.write(".git/chimera/dashboard.html", "ZEBRA")
    repo.open().purge(oid)
    assert not page.exists()
