"""Reading a runner's summary, and narrowing its command. No runner is started here."""

import json
import shlex

import pytest

from git_chimera.errors import BadInputError
from git_chimera.ledger.results.select import select_tests
from git_chimera.ledger.results.summary import from_output
from git_chimera.redact.engine import Redactor


def summary(text, command=""):
    return from_output(text, Redactor(), shlex.split(command)).tests


@pytest.mark.parametrize(
    ("runner", "counts", "text"),
    [
        (
            "pytest",
            (4, 3, 2),
            "=== 1 failed, 3 passed, 2 xfailed, 1 xpassed, 2 errors in 1.20s ===",
        ),
        ("pytest", (2, 0, 0), "\x1b[32m2 passed\x1b[0m, 1 warning in 75.00s (0:01:15)\r\n"),
        ("pytest", (0, 0, 0), "no tests ran in 0.01s"),
        (
            "pytest",
            (0, 1, 0),
            "=== FAILURES ===\n5 passed in 0.1s\n=== short test summary info ===\n1 failed in 0.2s",
        ),
        ("unittest", (2, 2, 1), "Ran 5 tests in 0.1s\n\nFAILED (failures=1, errors=1, skipped=1)"),
        ("unittest", (1, 0, 1), "Ran 2 tests in 0.1s\n\nOK (expected failures=1)"),
        (
            "jest",
            (3, 0, 1),
            "Test Suites: 1 passed, 1 total\nTests:       1 todo, 3 passed, 4 total",
        ),
        ("jest", (0, 1, 0), "Test Suites: 1 failed, 1 total\nTests:       0 total"),
        ("vitest", (1, 2, 0), " Test Files  1 failed (1)\n      Tests  2 failed | 1 passed (3)"),
        ("mocha", (7, 1, 2), "  7 passing (3s)\n  2 pending\n  1 failing\n"),
        ("node", (1, 1, 1), "# tests 3\n# pass 1\n# fail 0\n# cancelled 1\n# skipped 0\n# todo 1"),
        ("go", (1, 1, 0), "ok  \ta\t0.1s\n--- FAIL: TestB (0.00s)\nFAIL\nFAIL\tb\t0.1s\nFAIL"),
        ("go", (0, 0, 0), "ok  \ta\t0.1s [no tests to run]\n?   \tb\t[no test files]"),
        (
            "cargo",
            (2, 0, 1),
            "running 3 tests\n..i\ntest result: ok. 2 passed; 0 failed; 1 ignored",
        ),
        ("maven", (1, 2, 1), "[ERROR] Tests run: 4, Failures: 1, Errors: 1, Skipped: 1"),
        ("gradle", (2, 1, 0), "3 tests completed, 1 failed"),
    ],
)
def test_a_summary_gives_the_counts(runner, counts, text):
    tests = summary(f"some output\n{text}")
    assert (tests.runner, (tests.passed, tests.failed, tests.skipped)) == (runner, counts)


@pytest.mark.parametrize(
    "text",
    ["", "All checks passed!", "we had 3 passed in 0.1s yesterday", "9" * 100_000 + " passed"],
)
def test_other_output_gives_no_results(text):
    assert summary(text) is None


@pytest.mark.parametrize(
    ("command", "filters"),
    [
        ("python -m pytest -q tests", ()),
        ("uv run --with pytest python -m pytest -m 'not slow'", ("-m 'not slow'",)),
        ("bash -lc 'cd a && pytest -kparse 2>&1 | grep -m 1 passed'", ("-k parse",)),
        ("make -k test", ()),
        ("make test ARGS='-k parse'", ("-k parse",)),
        ("tox -- --deselect=a.py::b", ("--deselect a.py::b",)),
    ],
)
def test_filters_are_found_in_the_command(command, filters):
    assert summary("1 passed in 0.1s", command).filters == filters


@pytest.mark.parametrize(
    ("command", "tests", "narrowed"),
    [
        ("pytest -q --cov src tests", ["tests/a.py::b #2"], "pytest -q --cov src tests/a.py::b"),
        ("uv run pytest", ["tests/a.py"], "uv run pytest tests/a.py"),
        ("npm test", ["tests/a.js"], "env CI=1 npx --no -- mocha tests/a.js -r src"),
        (
            "npm run both",
            ["tests/a.js::x > y"],
            "npm run both -- tests/a.js '--grep=/^ ?(?:x(?: > | )y)$/'",
        ),
        ("go test -race ./...", ["src/a_test.go::TestA/b"], "go test -race '-run=^(TestA)$' ./src"),
        ("cargo test -p a", ["a/tests/api.rs"], "cargo test -p a --test=api"),
        ("./gradlew check", ["shop.ATest::b()"], "./gradlew test --tests '*ATest.b'"),
    ],
)
def test_a_command_is_narrowed(tmp_path, command, tests, narrowed):
    for folder in ("src", "tests"):
        (tmp_path / folder).mkdir()
    scripts = {"test": "CI=1 mocha -r src tests", "both": "eslint && mocha"}
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts}))
    assert shlex.join(select_tests(shlex.split(command), ".", tmp_path, tests, "mocha")) == narrowed


def test_ids_are_spelled_from_the_commands_folder_and_never_as_options(tmp_path):
    chosen = select_tests(["pytest"], "api", tmp_path, ["api/a.py::b", "api/-p.py::c"])
    assert chosen == ["pytest", "a.py::b", "./-p.py::c"]


@pytest.mark.parametrize(
    ("command", "tests"),
    [("make test", ["a.py::b"]), ("pytest", []), ("pytest", ["--pdb"]), ("pytest", ["../a.py::b"])],
)
def test_what_cannot_be_narrowed_is_refused(tmp_path, command, tests):
    with pytest.raises(BadInputError) as refusal:
        select_tests(command.split(), ".", tmp_path, tests)
    assert refusal.value.code == "CANNOT_SELECT"
