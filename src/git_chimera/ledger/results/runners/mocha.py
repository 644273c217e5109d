"""Mocha. Its results come from `reporters/node/mocha.cjs`."""

import re
from collections.abc import Sequence

from git_chimera.ledger.results.model import Invocation
from git_chimera.ledger.results.paths import Paths
from git_chimera.ledger.results.runners import base

_SUMMARY = (
    rf"(?m)^  ({base.NUMBER}) passing \(\d+\w+\)"
    rf"(?:\n  ({base.NUMBER}) pending)?(?:\n  ({base.NUMBER}) failing)?$"
)
_SWITCHES = (
    r"-[bcCpA]|--(?:bail|check-leaks|recursive|exit|parallel|colors?|full-trace|sort|fail-zero"
    r"|forbid-\w+|async-only|allow-uncaught|inline-diffs|no-[\w-]+)"
)


def _read_output(text: str, paths: Paths) -> list[Invocation]:
    outcomes = ("passed", "skipped", "failed")
    return [
        base.summarized(
            Invocation("mocha"), {o: int(n or 0) for o, n in zip(outcomes, numbers, strict=True)}
        )
        for numbers in re.findall(_SUMMARY, text)
    ]


def _select(args: list[str], choices: Sequence[base.Choice], paths: Paths) -> list[str]:
    kept = base.without_paths(args, paths, _SWITCHES)
    if pattern := base.title_pattern(choices):
        kept = base.without_options(kept, ["-g", "--grep", "-f", "--fgrep"])
        # Between slashes, Mocha takes the pattern as it is, whatever slashes it holds itself.
        kept = [*(word for word in kept if word not in ("-i", "--invert")), f"--grep=/{pattern}/"]
    return [*base.files_of(choices, paths), *kept]


RUNNER = base.Runner(
    name="mocha",
    programs=("mocha", "_mocha"),
    filters=base.options("-g --grep -f --fgrep --ignore --exclude", "--dry-run"),
    argument_variables=("MOCHA_OPTIONS",),
    overrides=r"--(?:(?:no-)?(?:config|package)|extension)(?:=.*)?",
    config_files=(".mocharc.*",),
    config_filters=r"\b(?:f?grep|ignore|exclude|spec|extension|dry-?[rR]un)[\"']?\s*:",
    test_files=r"(?:^|/)test/.*\.[cm]?[jt]s$",
    read_output=_read_output,
    select=_select,
)
