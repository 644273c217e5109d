import fcntl
import io
import os
import pty
import struct
import subprocess
import termios
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from typing import NamedTuple

import click
import pytest

from git_chimera.cli import root


class Said(NamedTuple):
    exit: int
    out: str
    err: str


@pytest.fixture(scope="session")
def tree():
    """Every command and subcommand: its words, and its context."""

    def below(context):
        for name, command in context.command.members(context):
            child = click.Context(command, context, name, **command.context_settings)
            yield child.command_path.removeprefix("git chimera "), child
            if isinstance(command, click.Group):
                yield from below(child)

    return dict(below(root.root.make_context("git chimera", ["help"])))


@pytest.fixture
def ask(repo):
    """Runs the command line in this process: hundreds of processes would be slow."""

    def ask(*args, code=0):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with chdir(repo.path), redirect_stdout(out), redirect_stderr(err):
            status = root.run([str(word) for word in args])
        said = Said(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert code in (None, status), (args, said)
        return said

    return ask


@pytest.fixture
def on_terminal(repo):
    """All that a process writes to a terminal of the given width."""

    def on_terminal(*argv, columns=80, **env):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        shown = b""
        with subprocess.Popen(argv, cwd=repo.path, env={**os.environ, **env}, **streams):
            os.close(theirs)
            with suppress(OSError):
                while chunk := os.read(ours, 1 << 16):
                    shown += chunk
        os.close(ours)
        return shown.decode().replace("\r\n", "\n")

    return on_terminal
