"""`node --test`. Its results come from `reporters/node/node_test.cjs`."""

import re
from collections.abc import Sequence

from git_chimera.ledger.results.model import Invocation
from git_chimera.ledger.results.paths import Paths
from git_chimera.ledger.results.runners import base

# A line starts with "#" in the TAP format, and with an information sign in the other.
_SUMMARY = r"(?m)^[#\u2139] tests \d+\n(?:. suites \d+\n)?" + "\n".join(
    rf". {word} ({base.NUMBER})" for word in ("pass", "fail", "cancelled", "skipped", "todo")
)
_SWITCHES = r"--(?:test|test-only|test-force-exit|enable-source-maps|(?:no|experimental)-[\w-]+)"


def _read_output(text: str, paths: Paths) -> list[Invocation]:
    invocations = []
    for numbers in re.findall(_SUMMARY, text):
        passed, failed, cancelled, skipped, todo = map(int, numbers)
        counts = {"passed": passed, "failed": failed + cancelled, "skipped": skipped + todo}
        invocations.append(base.summarized(Invocation("node"), counts))
    return invocations


def _select(args: list[str], choices: Sequence[base.Choice], paths: Paths) -> list[str]:
    kept = base.without_paths(args, paths, _SWITCHES)
    if all(choice.name for choice in choices):
        # Node.js 20 matches a pattern only against single titles, and a subtest runs only if the
        # test around it does. Naming the outermost title works in every version.
        outermost = [choice._replace(name=choice.name.split(" > ")[0]) for choice in choices]
        kept = base.without_options(kept, ["--test-name-pattern"])
        kept.append(f"--test-name-pattern=/{base.title_pattern(outermost)}/")
    return [*kept, *base.files_of(choices, paths)]


RUNNER = base.Runner(
    name="node",
    programs=("node", "tsx"),
    subcommands=("--test",),
    filters=base.options("--test-name-pattern --test-skip-pattern --test-shard", "--test-only"),
    argument_variables=("NODE_OPTIONS",),
    test_files=r"(?:[._-]test|(?:^|/)test/.*)\.[cm]?[jt]s$",
    read_output=_read_output,
    select=_select,
)
