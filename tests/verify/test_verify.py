import hashlib
import tarfile

import pytest
from support import ROOT, Repo, claim_fields, loose_refs, made_up_id

from git_chimera.store.layout import build_append
from git_chimera.store.record import encode_record
from git_chimera.verify.findings import Kind

LEDGER = "refs/chimera/ledger"
WARNINGS = {Kind.RECORD_TOO_NEW, Kind.NOTE_MISMATCH, Kind.CHECKPOINT_WRONG}
FROZEN = {
    path.name.partition(".")[0]: path for path in (ROOT / "fixtures/ledgers").glob("*.tar.gz")
}


def thawed(name, folder):
    repo = Repo.init_classic(folder)
    with tarfile.open(FROZEN[name]) as archive:
        archive.extractall(folder / ".git", filter="data")
    repo.git("reset", "-q", "--hard")
    return repo


def kinds(repo):
    return {finding.kind for finding in repo.open().verify().errors}


def test_the_frozen_good_ledger_tells_its_story(tmp_path):
    repo = thawed("good", tmp_path)
    report = repo.json("verify", "--require-signed")
    assert (
        report.items()
        >= {"status": "OK", "records": 4, "signed": 4, "unsigned": 0, "warnings": []}.items()
    )
    assert [claim["outcome"] for claim in repo.json("log")["claims"]] == [
        "VALIDATED",
        "CONTRADICTED",
    ]
    assert repo.json("receipt", "latest")["outcome"] == "passed"
    assert repo.states() == ["CURRENT"]


@pytest.mark.parametrize("kind", [kind for kind in Kind if kind in FROZEN])
def test_each_frozen_bad_ledger_gives_its_finding(tmp_path, kind):
    needs_flag = kind in (Kind.UNSIGNED, Kind.SIGNER_UNKNOWN)
    report = thawed(kind, tmp_path).open().verify(require_signed=needs_flag)
    assert {found.kind for found in report.errors} == {kind} - WARNINGS
    assert kind in {found.kind for found in report.findings}
    assert report.status == ("OK" if kind in WARNINGS else "BROKEN")


def test_every_kind_has_a_fixture_and_a_line_in_the_docs():
    frozen = {*FROZEN, *(path.stem for path in (ROOT / "fixtures/facts").glob("*.bundle"))}
    docs = (ROOT / "docs/format.md").read_text()
    assert [kind for kind in Kind if kind not in frozen or f"| `{kind}` |" not in docs] == []


def test_unchained_imports_are_legacy(tmp_path):
    assert thawed("LEGACY_UNSIGNED", tmp_path).json("verify")["status"] == "LEGACY_UNSIGNED"


@pytest.mark.parametrize(
    ("log", "files", "kind"),
    [
        ("ledger", {"README": b"x"}, Kind.RECORD_INVALID),
        ("ledger", {"sources/x": b"x"}, Kind.RECORD_INVALID),
        (
            "ledger",
            {"000.json": claim_fields(None), "0000.json": claim_fields(None)},
            Kind.RECORD_INVALID,
        ),
        ("ledger", {"000.json": claim_fields(None, exit_code=1)}, Kind.RECORD_INVALID),
        ("ledger", {"000.json": claim_fields(None, at="yesterday")}, Kind.RECORD_INVALID),
        ("ledger", {"000.json": claim_fields(None, pad="x" * (1 << 20))}, Kind.RECORD_INVALID),
        ("facts", {"000.json": claim_fields(None)}, Kind.RECORD_INVALID),
        ("ledger", {"000.json": claim_fields(None, seen=made_up_id("2"))}, Kind.REFERENCE_DANGLING),
        ("ledger", {f"sources/{hashlib.sha256(b'a').hexdigest()}": b"b"}, Kind.SOURCE_MISMATCH),
    ],
)
def test_forged_appends(repo, log, files, kind):
    commit = repo.forge(log, files)
    assert kinds(repo) == {kind}
    repo.write(".chimera/policy.toml", f'[verify]\nquarantine = ["{commit}"]\n')
    report = repo.open().verify()
    assert (report.status, [found.kind for found in report.warnings]) == ("OK", [kind])


def test_replace_refs_and_grafts_hide_nothing(repo):
    bad = repo.forge("ledger", {"000.json": b"broken"})
    repo.wrap("true")
    tip = repo.git("rev-parse", LEDGER)
    repo.git("replace", bad, repo.forge("ledger", {}, parents=[], move=False))
    repo.write(".git/info/grafts", tip + "\n")
    repo.write(".git/shallow", tip + "\n")
    assert kinds(repo) == {Kind.RECORD_INVALID}


def test_one_bad_signature_among_many_is_pinned_on_its_commit(repo):
    repo.chimera("key", "generate")
    store, tips, objects = repo.open().store, [], []
    for number in range(300):

        def sign(commit, number=number):
            return store.key.sign_commit(commit + b"x" * (number == 111))

        append = build_append(
            store.repo, tips[-1:], "x", [encode_record(claim_fields(None))], sign=sign
        )
        tips.append(append.commit)
        objects += append.objects.items()
    store.merge("ledger", tips[-1], "x", dict(objects))
    report = repo.open().verify()
    assert [(e.kind, e.object) for e in report.errors] == [(Kind.SIGNATURE_BAD, tips[111])]
    assert (report.records, report.signed) == (300, 299)


@loose_refs
def test_a_ref_that_points_at_nothing(repo):
    repo.write(f".git/{LEDGER}", made_up_id("3") + "\n")
    assert kinds(repo) == {Kind.OBJECT_MISSING}


@pytest.mark.parametrize("loss", [(LEDGER, f"{LEDGER}~"), ("-d", LEDGER)])
def test_lost_history_is_seen_even_after_more_appends_and_is_merged_back(repo, loss):
    ids = {repo.wrap("true").id, repo.wrap("false").id}
    repo.git("update-ref", *loss)
    assert repo.json("verify", code=1)["errors"][0]["kind"] == "HISTORY_REWRITTEN"
    ids.add(repo.wrap("true").id)
    assert kinds(repo) == {Kind.HISTORY_REWRITTEN}
    report = repo.json("verify", "--repair")
    assert (report["status"], len(report["repaired"])) == ("OK", 1)
    assert {entry.id for entry in repo.open().claims.find()} == ids


def test_repair_does_not_paper_over_history_that_is_gone(repo):
    repo.wrap("false")
    (repo.path / ".git/chimera/journal").unlink()
    repo.git("update-ref", "-d", LEDGER)
    repo.git("gc", "-q", "--prune=now")
    (error,) = repo.open().verify(repair=True).errors
    assert "its objects are gone" in error.message


def test_verify_never_reads_the_cache(repo):
    oid = repo.wrap("true").id
    repo.chimera("log")
    (repo.path / ".git/objects" / oid[:2] / oid[2:]).unlink()
    assert kinds(repo) == {Kind.OBJECT_MISSING}
