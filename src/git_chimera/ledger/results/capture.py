"""Running a command unchanged, and capturing the results of the tests that it runs."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from git_chimera.git.repo import GitRepo
from git_chimera.git.scratch import Scratch
from git_chimera.ledger.process.runner import DETACHED, Console, Run, run_command
from git_chimera.ledger.process.signals import SignalRelay
from git_chimera.ledger.results import environment
from git_chimera.ledger.results.captured import Captured
from git_chimera.store.log import Store


def run_captured(
    store: Store,
    argv: Sequence[str],
    place: GitRepo,
    cwd: str,
    env: Mapping[str, str],
    console: Console = DETACHED,
    timeout: float | None = None,
    reports: Sequence[str] = (),
    *,
    relay: SignalRelay | None = None,
) -> tuple[Run, Captured]:
    """Run `argv` in the folder `cwd` of the worktree `place`. Nothing is recorded.

    `cwd` and the globs in `reports`, which name JUnit, TAP or CTRF files, are relative to the top
    of `place`. A problem with the results raises no error: `Captured.no_results` explains it.
    Pass `relay` if signals are already being relayed.
    """
    folder = place.top / cwd
    env = environment.without_reporters(env)
    with ExitStack() as stack:
        relay = relay or stack.enter_context(SignalRelay())
        scratch = stack.enter_context(Scratch(place)).folder
        watched = environment.with_reporters(env, scratch, environment.for_python())
        run = run_command(
            argv, cwd=folder, relay=relay, console=console, timeout=timeout, env=watched
        )
        files = sorted(Path(scratch).glob("*.jsonl"))
        if not files:
            return run, Captured()
        from git_chimera.ledger.results.events import read_report
        from git_chimera.ledger.results.model import UnreadableReportError
        from git_chimera.ledger.results.paths import Paths
        from git_chimera.ledger.results.tally import tally

        paths = Paths(place.top, folder)
        try:
            return run, tally([read_report(file, paths) for file in files], store.redactor)
        except UnreadableReportError as error:
            return run, Captured(no_results=str(error))
