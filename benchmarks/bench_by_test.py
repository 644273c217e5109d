"""Reasoning by test on a long ledger: 100,000 claims of a suite of 2,000 tests.

One run in five fails, each time in another test and with another message. The suite gains a test
every 500 runs. BENCH_CLAIMS sets another number of claims, and BENCH_KEEP a folder to keep them in.
"""

import hashlib
import os
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

from harness import project, sealed, timed

import git_chimera
from git_chimera.ledger.index import CLAIMS
from git_chimera.ledger.records import Claim, FailedTest, GitState, TestRun
from git_chimera.ledger.results import lists
from git_chimera.ledger.results.model import TestResult
from git_chimera.ledger.settling.index import SUMMARIES
from git_chimera.recall.fixes.api import VIEWS
from git_chimera.reliability.index import RUNS
from git_chimera.store.layout import build_append
from git_chimera.store.record import encode_record
from git_chimera.store.schema import timestamp, to_fields

COUNT = int(os.environ.get("BENCH_CLAIMS", "100000"))
TESTS, SKIPPED, RUNS_A_SESSION = 2_000, 20, 10
_NOTHING = SimpleNamespace(text=lambda text: text, field=lambda key, text: text)  # is redacted


def name(number):
    return f"tests/test_module_{number % 40}.py::test_case_{number}"


def sessions():
    """Each session as two batches of claims, its failures and its passes, with their lists."""
    chance, began = random.Random(1), datetime.now(UTC) - timedelta(minutes=COUNT)
    skips = [TestResult(name(n), "skipped", message="not here") for n in range(SKIPPED)]
    for first in range(0, COUNT, RUNS_A_SESSION):
        if first % 500 == 0:
            ids = sorted(map(name, range(TESTS + first // 500)))
            suite = lists.encode([TestResult(test, "passed") for test in ids]).ids
        is_flaky = first % 200 == 0
        test = name(chance.randrange(SKIPPED, SKIPPED + 30 if is_flaky else TESTS))
        for numbers in (range(first, first + 2), range(first + 2, first + RUNS_A_SESSION)):
            batch, attachments = [], [*suite] if first % 500 == 0 else []
            for number in numbers:
                message = f"assert {number} == 0" if number < first + 2 else None
                failed = [TestResult(test, "failed", "assertion", message)] if message else []
                details = lists.encode(sorted(skips + failed)).details
                attachments += details
                tests = TestRun(
                    runner="pytest",
                    passed=len(ids) - SKIPPED - len(failed),
                    failed=len(failed),
                    skipped=SKIPPED,
                    failures=tuple(FailedTest(id=test, message=message) for _ in failed),
                    ids=lists.digests(suite),
                    details=lists.digests(details),
                )
                tree = hashlib.sha1(b"%d" % (first if is_flaky else number // 2)).hexdigest()
                at = timestamp(began + timedelta(minutes=number))
                batch.append((at, f"{first:040x}", tree, tests))
            yield batch, attachments


def claim(at, session, tree, tests, seen):
    error = "".join(f"FAILED {one.id} - {one.message}\n" for one in tests.failures)
    digest = hashlib.sha256(error.partition(" - ")[0].encode()).hexdigest()[:16]
    return Claim(
        at=at,
        argv=("pytest", "tests") if tests.failed else ("pytest",),
        cwd=".",
        task_type="test",
        capture="wrap",
        platform="linux-x86_64",
        outcome="CONTRADICTED" if tests.failed else "VALIDATED",
        exit_code=tests.failed,
        duration_ms=812,
        stdout_excerpt="." * 2000 + error,
        stderr_excerpt="",
        session_id=session,
        agent_id="bench",
        model_version=None,
        harness_id=None,
        git=GitState(head=None, branch="main", tree=tree, dirty=True, moved=False),
        seen=seen,
        fingerprint={"id": digest, "tool": "pytest"} if error else None,
        tests=tests,
    )


def build(path):
    store = git_chimera.open(project(path, files=1)).store
    tip, objects = None, {}
    for batch, attachments in sessions():
        blobs = [encode_record(to_fields(claim(*run, tip), _NOTHING)) for run in batch]
        append = build_append(store.repo, [tip] if tip else [], "runs", blobs, sources=attachments)
        tip = append.commit
        objects |= append.objects
    with store.writer() as writer:
        writer.write(list(objects.values()))
        writer.move("refs/chimera/ledger", tip, None)


def measure(path):
    repository = git_chimera.open(path)
    cache = repository.store.cache

    def size():
        pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return cache.query(lambda db: db.execute(pages).fetchone()[0]) / 1e6

    cache.update(CLAIMS, RUNS)
    before, indexing = size(), timed(lambda: cache.update(SUMMARIES))
    print(
        f"the view: {size() - before:.1f} MB beside {before:.1f} MB, made in {indexing.cpu:.1f} s"
    )
    cache.update(*VIEWS)
    fixes, reports = repository.fixes, repository.reliability
    failed = fixes.failures(limit=1)[0].entry.claim
    actions = {
        "the hint after a failed run": lambda: fixes.known(failed.fingerprint).all,
        "fixes": lambda: fixes.find(limit=20).all,
        "failures": lambda: fixes.failures(limit=20),
        "fixes by the text of the oldest error": lambda: fixes.find(text="assert 11 == 0").all,
        "loading the runs for any report": reports.runs,
        "flaky tests": reports.flaky_tests,
        "one test's history": lambda: reports.test_history(name(1234)).outcomes,
        "the number of tests over time": reports.suite_sizes,
        "repairs": lambda: reports.repair_loops(50).loops,
    }
    for what, action in actions.items():
        found = []
        cpu = timed(lambda action=action, found=found: found.extend(action())).cpu
        assert found, what
        print(f"{what}: {cpu:.2f} s of CPU", flush=True)


if __name__ == "__main__":
    with sealed() as home:
        folder = Path(os.environ.get("BENCH_KEEP", home / "long"))
        if not folder.exists():
            build(folder)
        measure(folder)
