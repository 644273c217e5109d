"""`review --run`: cross-runs and coverage, with real pytest in temporary worktrees."""

import os
import sys
from pathlib import Path

import pytest
from review_command.projects import POLICY, TAX, TESTS, Project, found, only
from support import Repo, run

FILE = "tests/test_tax.py"
OLD = "OLD_TEST_FAILS"
UNUSED = "\n\ndef refund(net):\n    if net < 0:\n        return 0\n    return -due(net)\n"


def files_of(project):
    paths = (path for path in project.path.rglob("*") if ".git" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in paths}


def test_a_changed_expectation_is_shown_to_a_reviewer_who_runs_nothing(project, tmp_path):
    project.allow("ann")
    project.edit("tax.py", "// 100", "// 10")
    project.edit("tax.py", "net + due(net)", "net")
    project.append("tax.py", UNUSED)
    project.edit(FILE, "== 30", "== 300")
    project.write(
        "tests/test_new.py", "import tax\n\n\ndef test_one():\n    assert tax.due(1) == 3\n"
    )
    before, index = files_of(project), project.git("status", "--porcelain")

    review = project.review(run=True)
    assert len(project.started) == 5
    assert (files_of(project), project.git("status", "--porcelain")) == (before, index)
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert found(review, OLD) == [(OLD, "look", FILE, "test_due")]
    unused = only(review, "LINES_NOT_RUN")
    assert (unused.path, unused.line, unused.end_line) == ("tax.py", 11, 13)
    assert review.failed_before == ["tests/test_new.py::test_one", f"{FILE}::test_due"]
    assert (review.verdict, review.not_checked) == ("LOOK", [])
    # Only the check's own run is a claim.
    assert [one.claim.outcome for one in project.open().claims.find()] == ["VALIDATED"]

    project.commit()
    assert project.review("main..topic", run=True).findings == review.findings
    assert project.started == []

    remote = Repo.init(tmp_path / "remote.git", "--bare")
    project.git("remote", "add", "origin", remote.path)
    project.git("push", "-q", "origin", "main", "topic")
    project.chimera("sync")
    job = remote.clone(tmp_path / "job", "--depth=1", "--branch=topic")
    seen = job.json("review", "--base", "origin/main", "--fetch", "origin")
    assert [one["id"] for one in seen["findings"]] == [one.id for one in review.findings]
    assert (seen["not_checked"], seen["contributors"][0]["signer"]) == ([], "ann@example.org")
    assert project.json("verify", "--require-signed")["status"] == "OK"


def test_a_failure_to_import_is_told_from_a_failed_assertion(project):
    project.git("mv", "tax.py", "levy.py")
    project.edit("levy.py", "def gross", "RATE = 30\n\n\ndef gross")
    project.edit(FILE, "import tax", "import levy as tax")
    review = project.review(run=True)
    assert "cannot be loaded with the new code (ModuleNotFoundError" in only(review, OLD).message
    assert "cannot be loaded" in only(review, "NO_TEST_FAILED_BEFORE").message
    assert (review.failed_before, review.not_checked) == ([], [])


def test_a_test_that_was_failing_anyway_is_no_finding_unless_it_was_removed(tmp_path):
    broken = "\n\ndef test_refund():\n    assert tax.due(-100) == 0\n"
    project = Project.make(tmp_path / "shop", {FILE: TESTS + broken, ".chimera/policy.toml": None})
    assert not project.test()
    project.append(FILE, "\n\ndef test_zero():\n    assert tax.due(0) == 0\n")
    assert not project.test()
    assert found(project.review(), OLD) == []
    project.write(FILE, TESTS)
    assert project.test()
    assert found(project.review(), OLD) == [(OLD, "look", FILE, "test_refund")]


@pytest.mark.extended
def test_code_that_ends_the_run_early_is_found(project):
    project.edit(
        "tax.py", "    return net * 30", "    import os\n    os._exit(0)\n    return net * 30"
    )
    review = project.review(run=True)
    assert "ended early" in only(review, "CHECK_NOT_CURRENT").message
    assert "ends early" in only(review, OLD).message
    assert found(review, "LINES_NOT_RUN") == []


@pytest.mark.extended
@pytest.mark.parametrize("installed", ["editable", "copy"])
def test_an_installed_package_does_not_stand_in_for_the_code_under_review(
    tmp_path, monkeypatch, installed
):
    files = {"tax.py": None, "src/tax/__init__.py": TAX}
    project = Project.make(tmp_path / "shop", files)
    project.edit("src/tax/__init__.py", "net * 30", "max(net, 0) * 30")
    project.append(FILE, "\n\ndef test_negative():\n    assert tax.due(-100) == 0\n")
    run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], None)
    packages = next(tmp_path.glob("venv/lib/*/site-packages"))
    (packages / "tools.pth").write_text(str(Path(pytest.__file__).parents[1]))
    if installed == "editable":
        (packages / "__editable__.tax.pth").write_text(str(project.path / "src"))
    else:
        run(["cp", "-r", project.path / "src/tax", packages], None)
    monkeypatch.setenv("PATH", f"{tmp_path / 'venv/bin'}{os.pathsep}{os.environ['PATH']}")
    review = project.review(run=True)
    assert (review.failed_before, found(review)) == ([f"{FILE}::test_negative"], [])


@pytest.mark.extended
def test_a_run_that_lacks_an_ignored_file_is_not_checked_and_not_recorded(tmp_path):
    files = {
        ".gitignore": "__pycache__/\n.pytest_cache/\nlocal.py\n",
        "tax.py": f"import local\n{TAX}",
    }
    project = Project.make(tmp_path / "shop", files)
    project.write("local.py", "")
    project.append("tax.py", UNUSED)
    assert project.test()
    tip = project.git("rev-parse", "refs/chimera/ledger")
    review = project.review(run=True)
    assert (found(review), project.git("rev-parse", "refs/chimera/ledger")) == ([], tip)
    (missing,) = review.not_checked
    assert ("local.py" in missing.why, "`share`" in missing.how) == (True, True)


@pytest.mark.extended
def test_without_a_policy_the_proposed_command_is_run(tmp_path):
    files = {".chimera/policy.toml": None, "pytest.ini": "[pytest]\npythonpath = .\n"}
    project = Project.make(tmp_path / "shop", files)
    project.edit("tax.py", "net * 30", "net * 31")
    project.edit(FILE, "== 30", "> 0")
    review = project.review(run=True)
    assert found(review, OLD) == [(OLD, "look", FILE, "test_due")]
    assert [one.what for one in review.not_checked] == ["the checks"]
    assert project.review().findings == review.findings


@pytest.mark.extended
def test_a_command_without_results_is_compared_by_its_exit_status(tmp_path):
    policy = POLICY.replace("python -m pytest -q", "sh tests/run")
    files = {
        ".chimera/policy.toml": policy,
        "tests/run": "grep 30 tax.py || { echo no 30; exit 3; }\n",
    }
    project = Project.make(tmp_path / "shop", files)
    project.edit("tax.py", "30", "31")
    project.edit("tests/run", "30", "31")
    review = project.review(run=True)
    assert only(review, OLD).message == "with the base's tests, test fails (exit 3) on the new code"
    assert only(review, OLD).evidence[0] == "no 30"
    assert [one.what for one in review.not_checked] == [
        "which tests test ran",
        "which lines of tax.py ran",
    ]


def test_nothing_of_the_change_runs_without_the_flag(project, tmp_path):
    project.write("conftest.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    project.write("sitecustomize.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    project.write("json.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    report = project.json("review", code=1)
    assert not (tmp_path / "ran").exists()
    assert "the old tests on the new code" in [one["what"] for one in report["not_checked"]]
