"""`tests`, `log` and `show` on claims that have results."""

import pytest
from results.runs import write

CHECK = ("sh", "check.sh")


def record(repo, *lines, status=0):
    """Commit a suite whose tests end as these lines of TAP say, and run it."""
    repo.write("suite.tap", "\n".join([f"1..{len(lines)}", *lines, ""]))
    repo.write("check.sh", f"cp suite.tap report.tap; exit {status}")
    repo.commit()
    return repo.wrap(*CHECK).id


@pytest.fixture
def history(repo):
    """A passing run on main, and a failing run on a branch, which is checked out."""
    policy = '[checks.test]\nrun = ["sh", "check.sh"]\nresults = "report.tap"'
    write(repo, {".chimera/policy.toml": policy, ".gitignore": "report.tap"})
    before = record(repo, "ok - kept", "ok - breaks", "ok - gone")
    repo.git("switch", "-qc", "topic")
    after = record(repo, "ok - kept", "not ok - breaks", "ok - new # SKIP soon\x1b[2J", status=1)
    return before, after


def pairs(answer):
    return [(test["id"], test["outcome"]) for test in answer["tests"]]


def test_tests_lists_the_newest_run_of_a_runner_or_a_named_one(repo, history):
    repo.wrap("true")
    answer = repo.json("tests")
    assert pairs(answer) == [("breaks", "failed"), ("kept", "passed"), ("new", "skipped")]
    assert answer["run"]["claim_id"] == history[1]
    assert pairs(repo.json("tests", "--failed")) == [("breaks", "failed")]
    claims = repo.open().claims
    assert claims.tests("main") == claims.tests(history[0][:8])
    assert [test.id for test in claims.tests("main").tests] == ["breaks", "gone", "kept"]


def test_tests_against_another_commit_lists_what_differs(repo, history):
    done = repo.chimera("tests", "--against", "main")
    assert done.stdout.splitlines() == [
        "failed   breaks  (was passed)",
        "removed  gone  (was passed)",
        "skipped  new  (added; soon)",
    ]
    assert "(1 failed, 1 passed, 1 skipped)" in done.stderr


def test_tests_says_when_there_is_nothing_to_list_or_compare(repo, history):
    assert "No run on main~1 has test results" in repo.chimera("tests", "main~1").stdout
    assert (
        "no run on main~1 has results" in repo.chimera("tests", "--against=main~1", code=1).stderr
    )
    assert "names no claim and no commit" in repo.chimera("tests", "nothing", code=1).stderr
    repo.wrap("echo", "3 passed in 0.10s")
    assert "did not name all" in repo.chimera("tests", "--against", "main", code=1).stderr


def test_log_and_show_give_counts_and_reasons(repo, history):
    partial = record(repo, "ok - kept # skip")
    rows = repo.chimera("log").stdout.splitlines()
    assert rows[0].endswith("1 skipped; partial: no test passed: 1 skipped")
    assert rows[2].endswith("3 passed")
    (claim,) = repo.json("log", "--outcome", "partial")["claims"]
    assert (claim["id"], claim["tests"]["partial"]) == (partial, "no test passed: 1 skipped")
    shown = repo.chimera("show", history[1]).stdout
    assert "1 failed, 1 passed, 1 skipped" in shown
    assert "  failed tests:\n  - breaks\n" in shown


def test_log_takes_a_range_a_time_an_author_and_an_outcome(repo, history):
    def found(**conditions):
        return [entry.id for entry in repo.open().claims.find(**conditions)]

    before, after = history
    repo.git("switch", "-q", "main")
    repo.write("app.py", "someone's work on main")
    repo.git("config", "user.name", "Other")
    on_main = repo.wrap("true").id
    repo.git("switch", "-qc", "second")
    on_second = repo.wrap("true").id
    assert found(revisions="main..") == [on_second]
    assert found(revisions="main..topic") == found(revisions="main...topic") == [after]
    assert found(revisions="main") == [on_second, on_main, before]
    assert found(author="OTHER") == [on_second, on_main]
    assert len(found(since="1h")) == 4
    assert found(since="2200-01-01") == []
    assert [c["id"] for c in repo.json("log", "topic", "--outcome", "Failed")["claims"]] == [after]
    assert "names no commit" in repo.chimera("log", "main..nowhere", code=1).stderr
    assert "no date" in repo.chimera("log", "--since", "soon", code=2).stderr
