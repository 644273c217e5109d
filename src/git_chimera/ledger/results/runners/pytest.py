"""pytest. Its results come from `reporters/pytest_reporter.py`."""

import re
from collections.abc import Iterator, Sequence

from git_chimera.ledger.results.model import FailureKind, Invocation, TestResult
from git_chimera.ledger.results.paths import Paths
from git_chimera.ledger.results.runners import base

_OUTCOMES = {
    **dict.fromkeys(("passed", "xpassed"), "passed"),
    **dict.fromkeys(("failed", "error", "errors"), "failed"),
    **dict.fromkeys(("skipped", "xfailed"), "skipped"),
    "deselected": "deselected",
}
_COUNT = rf"{base.NUMBER} (?:subtests )?(?:{'|'.join(_OUTCOMES)}|warnings?|reruns?)"
_LINE = (
    r"(?m)^(?:(?P<failure>FAILED|ERROR) (?P<test>[^\s:]+\.\w+(?:::.+?)?)(?: - (?P<message>.*))?"
    r"|(?P<stop>!+ (?:_pytest\.outcomes\.Exit|KeyboardInterrupt).*)"
    r"|(?P<heading>=+ (?:test session starts|FAILURES|ERRORS|short test summary info) =+)"
    rf"|(?:=+ )?(?P<counts>no tests ran|no tests collected.*|[\d/]+ tests? collected.*"
    rf"|{_COUNT}(?:, {_COUNT})*) in [\d.]+s(?: \([\d:]+\))?(?: =+)?)$"
)
_SWITCHES = (
    r"-[qvxsl]+|-r\w+|-n\w+|--(?:quiet|verbose|exitfirst|showlocals|strict[\w-]*|no-[\w-]+"
    r"|disable-[\w-]+|doctest-modules|ff|nf|lf|cov-branch|cov-append|runxfail)"
)
_OPTIONS = base.options(
    "-k -m --deselect --ignore --ignore-glob --splits --shard-id",
    "--co --collect-only --collectonly --setup-only --setup-plan"
    " -h --help -V --version --fixtures --markers",
)


def _filters(args: Sequence[str]) -> Iterator[tuple[str, ...]]:
    # Options of one letter may be joined, as in `-qk parse`.
    yield from _OPTIONS([re.sub(r"^-[qvxsl]+(?=[km])", "-", word) for word in args])
    for before, word in zip(["", *args], args, strict=False):
        if ".py::" in word and not word.startswith("-") and before != "--deselect":
            yield (word,)


def _read_output(text: str, paths: Paths) -> list[Invocation]:
    invocations: list[Invocation] = []
    failures: dict[str, TestResult] = {}
    stopped, first_quoted = False, None
    for line in re.finditer(_LINE, text):
        if heading := line["heading"]:
            if "summary" in heading and first_quoted is not None:
                # Summaries among the failures were printed by tests that started pytest.
                del invocations[first_quoted:]
                failures, first_quoted = {}, None
            elif heading.isupper() and first_quoted is None:
                first_quoted = len(invocations)
        elif line["failure"]:
            result = _failure(line, paths)
            failures.setdefault(result.id, result)
        elif line["stop"]:
            stopped = True
        else:
            invocation = Invocation("pytest", results=list(failures.values()))
            base.summarized(invocation, base.counts_in(line["counts"], _OUTCOMES))
            invocation.finished = not stopped
            invocations.append(invocation)
            failures, stopped = {}, False
    return invocations


def _failure(line: re.Match[str], paths: Paths) -> TestResult:
    written, separator, name = line["test"].partition("::")
    file, message = paths.relative(written), line["message"]
    asserted = line["failure"] == "FAILED" and (message or "").lower().startswith("assert")
    kind: FailureKind = "assertion" if asserted else "error" if name else "collection"
    return TestResult(file + separator + name, "failed", kind, message, file)


def _select(args: list[str], choices: Sequence[base.Choice], paths: Paths) -> list[str]:
    ids = ("::".join(filter(None, [paths.from_folder(file), name])) for file, name in choices)
    return [*base.without_paths(args, paths, _SWITCHES), *dict.fromkeys(ids)]


RUNNER = base.Runner(
    name="pytest",
    programs=("pytest", "py.test"),
    filters=_filters,
    argument_variables=("PYTEST_ADDOPTS",),
    overrides=(
        r"-c.*|--(?:config-file|noconftest|confcutdir)(?:=.*)?"
        r"|(?:-o|--override-ini=)?(?:addopts|testpaths|norecursedirs|python_\w+)=.*"
    ),
    config_filters=(
        r"collect_ignore|pytest_(?:ignore_collect|collection_modifyitems|pycollect_makeitem)"
        r"|testpaths|norecursedirs|python_(?:files|classes|functions)"
        r"|--(?:ignore|deselect|collect-only)|[\s\"'=]-[km]\b"
    ),
    test_files=r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$",
    read_output=_read_output,
    select=_select,
)
