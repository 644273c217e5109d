"""The team's way out of a broken record, which cannot be used to hide a failure."""

import re

import pytest
from support import claim_fields

from git_chimera.store.record import encode_record

CHECK = ("grep", "-q", "good", "app.txt")
POLICY = ".chimera/policy.toml"


def gate(team, name):
    team.dev.git("push", "-qf", "origin", "change")
    ci = team.clone(name, "--depth=1", "--branch=change")
    return ci.open().gate(base="origin/main", fetch=["origin"])


def quarantine(team, entry):
    team.dev.write(POLICY, (team.dev.path / POLICY).read_text() + f"[verify]\n{entry}\n")
    team.dev.commit("Quarantine")


def check_and_sync(team):
    team.dev.open().sync.fetch()
    team.dev.wrap(*CHECK)
    assert team.dev.open().sync.sync().ok


def named_entry(report):
    return re.search(r"quarantine = \[.*?\]", " ".join(report.remarks))[0]


@pytest.mark.extended
@pytest.mark.parametrize(
    ("files", "ref"),
    [
        ({"000.json": b'{"v":1,"type":"claim"'}, "ledger"),
        ({"000.json": claim_fields(None), "stray": b"x"}, "ledger"),
        ({"000.json": claim_fields(None, session_id="absent")}, "inbox/abc123/ledger"),
    ],
)
def test_the_gate_names_a_way_out_and_accepts_it(team, files, ref):
    check_and_sync(team)
    other = team.clone("other")
    other.open().sync.fetch()
    other.git("push", "-q", "origin", f"{other.forge('ledger', files)}:refs/chimera/{ref}")
    stopped = gate(team, "stopped")
    assert stopped.status == "FAIL"
    quarantine(team, named_entry(stopped))
    check_and_sync(team)
    assert gate(team, "cured").status == "PASS"

    team.change()
    check_and_sync(team)
    mixed = gate(team, "mixed")
    assert mixed.status == "FAIL"
    assert "a change of its own" in " ".join(mixed.remarks)


@pytest.mark.parametrize("spoiled", [{}, {"exit_code": "one"}, {"capture": "later"}])
def test_a_quarantined_failure_still_counts(team, spoiled):
    dev, store = team.dev, team.dev.open().store
    head = team.change()
    check_and_sync(team)
    failure = {"argv": list(CHECK), "outcome": "CONTRADICTED", "exit_code": 1, **spoiled}
    fields = claim_fields(dev.git("rev-parse", "HEAD^{tree}"), **failure)
    (oid,) = store.append_blobs("ledger", [encode_record(fields)], "A failure").ids
    dev.git("push", "-q", "origin", "refs/chimera/ledger")
    dev.git("checkout", "-q", "main")
    team.set_policy((dev.path / POLICY).read_text() + f'[verify]\nquarantine = ["{oid}"]\n')
    dev.git("checkout", "-q", head)
    report = gate(team, "ci")
    assert (report.errors, report.checks[0].result.state) == ([], "FAILING")
