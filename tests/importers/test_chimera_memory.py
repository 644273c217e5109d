import json
from collections import Counter

import pytest
from importers.stores import (
    RESAVES,
    SECRET,
    all_objects,
    contents,
    copy_store,
    imports,
    replace_in,
    resave,
)
from support import SHARED, Repo

from git_chimera.errors import BadInputError, RefusedError


@pytest.fixture
def old(tmp_path):
    return copy_store("chimera-memory", tmp_path / "old" / ".chimera-memory")


def claims(repo):
    return repo.open().claims.find()[::-1]


def keep_lines(path, chosen):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[chosen]))


def test_everything_comes_over_with_its_time_and_old_id(repo, old):
    before = contents(old)
    report = repo.json("import", "chimera-memory", old.parent)
    assert report["by_type"] == {"claim": 6, "label": 2, "session": 1, "session_end": 1}
    assert (report["skipped"], report["chain"]["status"]) == ([], "OK")
    assert contents(old) == before
    first = json.loads((old / "claims.jsonl").read_text().splitlines()[0])
    repository = repo.open()
    claim = repository.claims.get(first["claim_id"]).claim
    assert claim.at == first["temporal_seal"]["claim_time"]
    assert (claim.argv, claim.outcome, claim.exit_code) == (("sh", "check.sh"), "CONTRADICTED", 1)
    assert (claim.stdout_excerpt, claim.confidence) == ("height off by 3\n", 0.7)
    session = repository.sessions.get(first["metadata"]["session_id"])
    assert (session.id, session.end.status) == (claim.session_id, "mixed")
    _, fixed, _, killed, unsettled, _ = claims(repo)
    assert fixed.fields["files_changed"] == ["check.sh"]
    assert (killed.claim.signal, killed.failure_origin) == (15, "invocation_artifact")
    assert (unsettled.claim.outcome, unsettled.claim.argv[0]) == ("UNSETTLED", "absent-tool")
    assert repository.reliability.rates().clean == 4
    assert repository.verify().status == "OK"
    assert SECRET not in all_objects(repo)


def test_imported_claims_satisfy_no_check(repo, old):
    repo.write(".chimera/policy.toml", '[checks.t]\nrun = ["true"]\n')
    imports(repo).chimera_memory(old)
    assert {(entry.claim.git.tree, entry.signer) for entry in claims(repo)} == {(None, None)}
    assert [result.state for result in repo.open().status().checks] == ["MISSING"]


def test_a_dry_run_and_a_rerun_write_nothing(repo, old):
    assert imports(repo).chimera_memory(old, dry_run=True).imported == 10
    assert repo.open().store.tips() == {}
    imports(repo).chimera_memory(old)
    tips = repo.open().store.tips()
    again = imports(repo).chimera_memory(old)
    assert (again.imported, again.already, repo.open().store.tips()) == (0, 10, tips)


def test_a_rerun_adds_what_has_settled_or_ended_since(repo, old, tmp_path):
    early = copy_store("chimera-memory", tmp_path / "early")
    for name in ("claims", "integrity", "sessions"):
        keep_lines(early / f"{name}.jsonl", slice(1))
    for name in ("outcomes.jsonl", "errata.jsonl", "append_state.json"):
        (early / name).unlink()
    assert imports(repo).chimera_memory(early).new == {"session": 1, "claim": 1}
    assert imports(repo).chimera_memory(old).new == {"claim": 6, "session_end": 1, "label": 2}
    assert imports(repo).chimera_memory(old).imported == 0
    assert imports(repo).chimera_memory(early).imported == 0
    assert repo.open().reliability.rates().clean == 4


def test_two_clones_that_import_one_store_hold_it_once(repo, old, tmp_path):
    other = repo.clone(tmp_path / "other")
    imports(repo).chimera_memory(old)
    imports(other).chimera_memory(old)
    repo.pull_logs(other)
    assert len(claims(repo)) == 6


def _cut_both(old):
    for name in ("claims.jsonl", "integrity.jsonl"):
        keep_lines(old / name, slice(-2))


def _append_unchained(old):
    with (old / "claims.jsonl").open("a") as file:
        file.write('{"claim_id": "new", "claim_status": "validated"}\n')


DAMAGE = {
    "BROKEN_HASH": lambda old: replace_in(old / "claims.jsonl", '"contradicted"', '"validated"'),
    "BROKEN_CHAIN": lambda old: keep_lines(old / "integrity.jsonl", slice(1, None)),
    "INVALID_ENTRY": lambda old: replace_in(old / "integrity.jsonl", "{", "["),
    "UNSIGNED_GAP": _append_unchained,
    "TAIL_CUT": _cut_both,
    "CLAIM_MISSING": lambda old: (_cut_both(old), (old / "append_state.json").unlink()),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_broken_chain_is_refused_unless_forced(repo, old, kind):
    DAMAGE[kind](old)
    with pytest.raises(RefusedError, match=kind):
        imports(repo).chimera_memory(old)
    assert repo.open().store.tips() == {}
    assert imports(repo).chimera_memory(old, force=True).details["chain"]["status"] == "BROKEN"
    assert all(entry.claim.unchained for entry in claims(repo))
    assert repo.open().verify().status == "LEGACY_UNSIGNED"


def test_a_store_without_a_chain_is_legacy_unsigned(repo, old):
    (old / "integrity.jsonl").unlink()
    assert "append_state.json" in imports(repo).chimera_memory(old).warnings[0]
    verified = repo.open().verify()
    assert (verified.status, verified.unchained) == ("LEGACY_UNSIGNED", 6)


@pytest.mark.parametrize("how", RESAVES)
def test_a_store_saved_anew_gives_the_same_records(repo, old, tmp_path, how):
    imports(repo).chimera_memory(old)
    resave(old, how)
    other = Repo.init(tmp_path / "other")
    assert imports(other).chimera_memory(old).skipped == []
    assert [entry.id for entry in claims(other)] == [entry.id for entry in claims(repo)]


@pytest.mark.parametrize(
    ("name", "line", "lost"),
    [("claims", 11, 0), ("integrity", 11, 0), ("sessions", 2, 1), ("errata", 2, 1)],
)
def test_a_torn_last_line_loses_nothing_else(repo, old, name, line, lost):
    path = old / f"{name}.jsonl"
    path.write_bytes(path.read_bytes()[:-40])
    report = imports(repo).chimera_memory(old)
    assert [skipped.place for skipped in report.skipped] == [f"{name}.jsonl:{line}"]
    assert report.imported == 10 - lost
    last = claims(repo)[-1].claim
    assert (last.outcome == "UNSETTLED", last.unchained) == (name == "claims", name == "integrity")


def test_odd_lines_are_listed_and_a_lost_session_is_stood_in_for(repo, old):
    (old / "integrity.jsonl").unlink()
    (old / "sessions.jsonl").write_text('[]\n{"session": 3}\n')
    with (old / "claims.jsonl").open("a") as file:
        file.write('{"claim_id": 7}\n')
        file.write(json.dumps({"claim_id": "x", "claim_status": "stale", "title": "é" * (1 << 20)}))
    with (old / "errata.jsonl").open("a") as file:
        file.write('{"claim_id": "absent", "corrected_failure_origin": "synthetic"}\n')
    report = imports(repo).chimera_memory(old)
    places = "claims.jsonl:12 sessions.jsonl:1 sessions.jsonl:2 claims.jsonl:13 errata.jsonl:3"
    assert [skipped.place for skipped in report.skipped] == places.split()
    assert report.new == {"claim": 6, "label": 2, "session": 1}
    assert repo.open().verify().errors == []


def test_a_claim_lock_is_kept_redacted_and_updated(repo, old):
    lock = {
        "claim_id": "clm_1",
        "intent": "keep it",
        "falsifiers": [{"command": ["t", "--token", SECRET]}],
    }
    for status in ("LOCKED", "VALIDATED"):
        with (old / "claim_locks.jsonl").open("a") as file:
            print(json.dumps({**lock, "settlement": {"status": status}}), file=file)
        assert imports(repo).chimera_memory(old).new["claim_lock"] == 1
    assert repo.open().show("clm_1~2").to_json()["record"]["status"] == "VALIDATED"
    assert SECRET not in all_objects(repo)


def test_a_folder_without_a_store_is_named(repo, tmp_path):
    with pytest.raises(BadInputError, match="holds no chimera-memory store"):
        imports(repo).chimera_memory(tmp_path)


@pytest.mark.skipif(not (SHARED / "stores").is_dir(), reason="needs the sample stores")
@pytest.mark.parametrize("name", ["dot-chimera-memory-early", "dot-chimera-memory-latest"])
def test_the_sample_stores(repo, name):
    folder = SHARED / "stores/chimera-memory"
    expected = json.loads((folder / "expected.json").read_text())[name]
    report, repository = imports(repo).chimera_memory(folder / name), repo.open()
    assert report.details["chain"] == {**expected["chain"], "errors": []}
    assert report.new["claim_lock"] == len(expected["locked_claims"])
    assert Counter(entry.claim.agent_id for entry in claims(repo)) == expected["by_agent"]
    for old in expected["claims"]:
        claim = repository.claims.get(old["claim_id"]).claim
        assert " ".join(claim.argv) == old["command"]
        assert claim.outcome.lower() == old["status"].replace("proposed", "unsettled")
    for old in expected["sessions"]:
        session = repository.sessions.get(old["session_id"])
        assert len(repository.sessions.claims(session.id)) == old["claims"]
    assert repository.reliability.rates().clean == expected["clean_and_really_settled"]
    assert repository.reliability.repair_loops().total == expected["repair_loops"]
