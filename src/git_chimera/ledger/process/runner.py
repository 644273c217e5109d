"""Running one command, and saying truthfully how it ended."""

import errno
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from git_chimera.ledger.process.excerpt import Excerpt, Transcript
from git_chimera.ledger.process.signals import SignalRelay
from git_chimera.ledger.process.streams import Stream, is_open, same_destination
from git_chimera.ledger.records import Outcome
from git_chimera.system.processes import family, signal_all

TIMEOUT_STATUS = 124
_GRACE_SECONDS = 3.0


class Console(NamedTuple):
    """Where a command's output goes: a descriptor, or None for nowhere."""

    stdout: int | None = 1
    stderr: int | None = 2
    inherit_stdin: bool = True


#: The command behaves as if it had been typed.
ATTACHED = Console()
#: Output is shown, but stdout stays free for a result.
ON_STDERR = Console(2, 2, inherit_stdin=False)
#: Nothing is shown. For servers.
DETACHED = Console(None, None, inherit_stdin=False)


class Ending(NamedTuple):
    outcome: Outcome
    status: int  # as a shell would report it
    reason: str | None = None
    signal: int | None = None


@dataclass
class Run:
    ending: Ending = Ending("UNSETTLED", 1)  # noqa: RUF009
    duration_ms: int = 0
    stdout: Excerpt = field(default_factory=Excerpt)
    stderr: Excerpt = field(default_factory=Excerpt)
    transcripts: Sequence[Transcript] = ()  # of stdout, then stderr
    merged_output: bool = False
    ends_mid_line: bool = False  # of what went to stderr's destination


def platform_name() -> str:
    return f"{sys.platform}-{os.uname().machine}"


def run_command(
    argv: Sequence[str],
    *,
    cwd: Path,
    relay: SignalRelay,
    console: Console = ATTACHED,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
) -> Run:
    """Run `argv` without a shell. Returns when it ends, whatever it leaves running."""
    run = Run(transcripts=(Transcript(), Transcript()))
    out, err = (fd if fd is not None and is_open(fd) else None for fd in console[:2])
    run.merged_output = out is not None and err is not None and same_destination(out, err)
    streams = [Stream(out, [run.stdout.feed, run.transcripts[0].feed])]
    if not run.merged_output:
        streams.append(Stream(err, [run.stderr.feed, run.transcripts[1].feed]))

    def start(command: Sequence[str]) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=None if console.inherit_stdin else subprocess.DEVNULL,
            stdout=streams[0].entry,
            stderr=streams[-1].entry,
            close_fds=not console.inherit_stdin,  # make's job server, say, is inherited
        )

    def resize() -> None:
        for stream in streams:
            stream.copy_window_size()

    began, process = time.monotonic(), None
    try:
        try:
            process = start(argv)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            process = start(["/bin/sh", "-c", '"$0" "$@"', *argv])  # a script with no #! line
    except OSError as error:
        run.ending = _not_started(argv[0], error)
    for stream in streams:
        stream.start()
    if process is not None:
        relay.on_resize = resize
        relay.attach(process.pid)
        timed_out = _wait(process, timeout)
        relay.detach()
        cut_off = any(stream.broken for stream in streams)
        run.ending = _ending(
            process.returncode, relay.interrupt, timeout if timed_out else None, cut_off
        )
    run.duration_ms = round((time.monotonic() - began) * 1000)
    for stream in streams:
        stream.finish()
    run.ends_mid_line = streams[-1].ends_mid_line
    return run


def _wait(process: "subprocess.Popen[bytes]", timeout: float | None) -> bool:
    """Wait for the end. True if the time ran out first, and we ended it."""
    try:
        process.wait(timeout)
    except subprocess.TimeoutExpired:
        members = family(process.pid)
        signal_all(members, signal.SIGTERM)
        signal_all(members, signal.SIGCONT)
        try:
            process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            members += family(process.pid)
            process.kill()
        signal_all((pid for pid in members if pid != process.pid), signal.SIGKILL)
        process.wait()
        return True
    return False


def _ending(code: int, interrupt: int | None, timeout: float | None, cut_off: bool) -> Ending:
    killer = -code if code < 0 else None
    status = 128 + killer if killer else code
    if timeout is not None:
        return Ending("CONTRADICTED", TIMEOUT_STATUS, f"timed out after {timeout:g} s", killer)
    # Even with status 0: a command that was told to stop may have skipped its work.
    if interrupt or killer == signal.SIGINT:
        return Ending(
            "UNSETTLED", status, f"interrupted by {_name(interrupt or signal.SIGINT)}", killer
        )
    if code == 0:
        return Ending("VALIDATED", 0, "some output could not be written" if cut_off else None)
    if cut_off:
        return Ending("UNSETTLED", status, "interrupted: its output could not be written", killer)
    return Ending("CONTRADICTED", status, f"killed by {_name(killer)}" if killer else None, killer)


def _not_started(program: str, error: OSError) -> Ending:
    missing = error.errno == errno.ENOENT
    why = "command not found" if missing and error.filename == program else error.strerror
    if missing and ("=" in program or " " in program):
        why = f"{why}; no shell runs it, so give separate words, or use `env` or `sh -c`"
    return Ending(
        "UNSETTLED", 127 if missing else 126, f"could not start: {error.filename or program}: {why}"
    )


def _name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
