"""`review --run` with the real runners of other languages, and with coverage reports."""

import json
import os
import sys
from pathlib import Path

import pytest
from results import tools
from review_command.projects import TAX, Project, found

from git_chimera.review.coverage.reports import UnreadableCoverageError, parse_report

OLD = "OLD_TEST_FAILS"
PACKAGES = ("jest@30.5.2", "vitest@4.1.12", "@vitest/coverage-v8@4.1.12", "mocha@12.0.3")
COMMANDS = {
    "mocha": "mocha test",
    "jest": "jest",
    "vitest": "vitest run --globals",
    "node": "node --test test/*.js",
}
JAVASCRIPT = """\
// Größen in € 💶
function due(net) {
  return net * 30 / 100;
}
"""
JAVASCRIPT_UNUSED = """
function refund(net) {
  // Nothing calls this.
  return -due(
    net);
}
"""


def make(tmp_path, run, files, more=""):
    policy = f"[checks.test]\nrun = {json.dumps(run)}\n{more}"
    nothing = {"tax.py": None, "tests/test_tax.py": None}
    return Project.make(tmp_path / "shop", {**nothing, ".chimera/policy.toml": policy, **files})


def not_run(review):
    return [(f.path, f.line, f.end_line) for f in review.findings if f.kind == "LINES_NOT_RUN"]


@pytest.mark.extended
@tools.needs("node", "npm")
@pytest.mark.parametrize("runner", COMMANDS)
def test_javascript(tmp_path, monkeypatch, runner):
    is_module = runner == "vitest"
    exports = "export { due };\n" if is_module else "module.exports = { due };\n"
    start = "const assert = require('assert');\nconst { due } = require('../tax.js');\n"
    if is_module:
        start = "import assert from 'assert';\nimport { due } from '../tax.js';\n"
    elif runner == "node":
        start += "const { describe, it } = require('node:test');\n"
    test = "describe('tax', () => {\n  it('is due', () => { assert.equal(due(100), 30); });\n});\n"
    files = {
        "package.json": json.dumps({"scripts": {"test": COMMANDS[runner]}}),
        "tax.js": JAVASCRIPT + exports,
        "test/tax.test.js": start + test,
    }
    modules = tools.npm(*PACKAGES)
    tools.put_on_path(modules / ".bin", monkeypatch)
    monkeypatch.setenv("npm_config_update_notifier", "false")
    project = make(tmp_path, "npm test", files)
    project.write("tax.js", JAVASCRIPT.replace("/ 100", "/ 10") + JAVASCRIPT_UNUSED + exports)
    project.write("never.js", "console.log('never loaded');\n")
    project.edit("test/tax.test.js", "), 30)", "), 300)")
    review = project.review(run=True)
    assert review.not_checked == []
    assert found(review, OLD) == [(OLD, "look", "test/tax.test.js", "tax::is due")]
    assert review.failed_before == ["test/tax.test.js::tax > is due"]
    never, refund = not_run(review)
    assert never == ("never.js", 1, 1)
    assert refund in [("tax.js", 6, 9), ("tax.js", 8, 9)]  # Some count the function's first line.


@pytest.mark.extended
def test_go(tmp_path, monkeypatch):
    tools.put_on_path(tools.conda("go-nocgo=1.26"), monkeypatch)
    monkeypatch.setenv("GOCACHE", str(tools.CACHE / "go-build"))
    test = "func TestDue(t *testing.T) {\n\tif Due(100) != 30 {\n\t\tt.Error(Due(100))\n\t}\n}\n"
    files = {
        "go.mod": "module example.org/shop\n\ngo 1.21\n",
        "tax/tax.go": "package tax\n\nfunc Due(net int) int {\n\treturn net * 30 / 100\n}\n",
        "tax/tax_test.go": f'package tax\n\nimport "testing"\n\n{test}',
    }
    project = make(tmp_path, "go test ./...", files)
    project.edit(
        "tax/tax.go",
        "\treturn net * 30 / 100",
        "\tif net < 0 {\n\t\treturn 0\n\t}\n\treturn net * 3",
    )
    project.edit("tax/tax_test.go", "!= 30", "!= 300")
    review = project.review(run=True)
    assert found(review, OLD) == [(OLD, "look", "tax/tax_test.go", "TestDue")]
    assert (not_run(review), review.not_checked) == ([("tax/tax.go", 5, 5)], [])


@pytest.mark.extended
@tools.needs("cargo")
def test_rust_tests_inside_the_source_file_are_exchanged(tmp_path, monkeypatch):
    for name, folder in {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}.items():
        monkeypatch.setenv(
            name, tools.REAL_ENV.get(name, str(Path(tools.REAL_ENV["HOME"], folder)))
        )
    source = (
        "pub fn due(net: i32) -> i32 {\n    net * 30 / 100\n}\n\n#[cfg(test)]\nmod tests {\n"
        "    #[test]\n    fn is_due() {\n        assert_eq!(super::due(100), 30);\n    }\n}\n"
    )
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    files = {"Cargo.toml": manifest, "src/lib.rs": source, ".gitignore": "target\nCargo.lock\n"}
    project = make(tmp_path, "cargo test --offline --lib", files)
    project.write("src/lib.rs", source.replace("/ 100", "/ 10").replace(", 30)", ", 300)"))
    review = project.review(run=True)
    assert found(review, OLD) == [(OLD, "look", "src/lib.rs", "tests::is_due")]
    assert len(review.failed_before) == 1
    assert [one.what for one in review.not_checked] == ["which lines of src/lib.rs ran"]


PYTHON = '''\
import typing

if typing.TYPE_CHECKING:
    import decimal


def due(net):
    """The tax."""
    rate: int
    total = (
        net
        * 30
    )
    try:
        return total // 100
    except TypeError:
        message = "no {}".format(
            "number",
        )
        raise ValueError(message)


def gross(net):
    import subprocess, sys, threading

    thread = threading.Thread(target=in_a_thread)
    thread.start(), thread.join()
    subprocess.run([sys.executable, "tax.py"], check=True)
    return net + due(net)


def in_a_thread():
    return 1


def in_a_process():
    return 2


if __name__ == "__main__":
    in_a_process()
'''


@pytest.mark.extended
@pytest.mark.parametrize("python", ["ours", "newest"])
def test_python_lines_are_seen_in_threads_and_processes(tmp_path, monkeypatch, python):
    folder = (
        Path(sys.executable).parent if python == "ours" else os.environ.get("TEST_NEWEST_PYTHON")
    )
    if not folder:
        pytest.skip("needs TEST_NEWEST_PYTHON")
    test = "import unittest, tax\nclass Tax(unittest.TestCase):\n    def test_gross(self):\n"
    files = {"tax.py": "", "test_tax.py": f"{test}        tax.gross(1)\n"}
    project = make(tmp_path, f"{folder}/python3 -m unittest", files)
    project.write("tax.py", PYTHON)
    assert not_run(project.review(run=True)) == [("tax.py", 17, 20)]


REPORTS = {
    "lcov": "TN:\nSF:tax.rb\nDA:1,1\nDA:2,0,checksum\nend_of_record\n",
    "cobertura": '<?xml version="1.0"?><coverage><sources><source>/elsewhere</source></sources>'
    '<packages><package><classes><class filename="tax.rb"><lines><line number="1" hits="3"/>'
    '<line number="2" hits="0"/></lines></class></classes></package></packages></coverage>\n',
    "go": "mode: set\nexample.org/shop/tax.rb:1.1,1.9 1 1\nexample.org/shop/tax.rb:2.1,2.9 1 0\n",
}


@pytest.mark.parametrize("kind", REPORTS)
def test_a_report_that_the_check_writes_is_read(tmp_path, kind):
    report = b"\xef\xbb\xbf\r\n" + REPORTS[kind].replace("\n", "\r\n").encode()
    files = {"report": report, ".gitignore": "*.out\n"}
    project = make(tmp_path, "cp report coverage.out", files, 'coverage = "*.out"\n')
    project.write("tax.rb", "def due(net)\n  net * 0.3\nend\n")
    project.write("absent.rb", "puts 1\n")
    review = project.review(run=True)
    assert not_run(review) == [("tax.rb", 2, 2)]
    assert "which lines of absent.rb ran" in [one.what for one in review.not_checked]


def test_a_committed_report_is_not_this_runs(tmp_path):
    files = {"lcov.info": "SF:tax.py\nDA:3,1\nDA:7,1\n"}
    project = make(tmp_path, "true", files, 'coverage = "lcov.info"\n')
    project.write("tax.py", TAX)
    assert "wrote no coverage report" in project.review(run=True).not_checked[-1].why


@pytest.mark.parametrize("text", ["", "<coverage>", "SF:a\nDA:x,1\n", "<c><class/></c>", "{}"])
def test_a_broken_report_is_refused(text):
    with pytest.raises(UnreadableCoverageError):
        parse_report(text)
