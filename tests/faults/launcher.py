"""Runs the real command line in forks of one warm process, and brings faults down on them.

A fork has imported everything, so a kill lands in the work and never in Python's start-up.
Run as a script, this file is that process: a request and its answer are each one line of JSON.
"""

import ctypes
import gc
import importlib
import json
import os
import pkgutil
import resource
import select
import signal
import subprocess
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

#: What counts as a step of a command: each touches a file, a database or a process.
STEPS = {
    *("open", "os.mkdir", "os.remove", "os.rename", "os.rmdir"),
    *("fcntl.flock", "sqlite3.connect", "subprocess.Popen"),
}
_COLD = ("mcp", "chat", "repl", "semantic", "models", "dashboard", "__main__")
_PR_SET_CHILD_SUBREAPER = 36
_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, _CAPABILITY_VERSION = 24, 1, 0x20080522
_HUNG_SECONDS = 100


class Kill(NamedTuple):
    step: int
    delay: float  # seconds after that step begins; at 0 it is never taken
    whole: bool  # with every process that the command has started


class Ran(NamedTuple):
    code: int
    stdout: str
    stderr: str
    steps: int
    in_git: bool  # it had a child when it was killed

    @property
    def killed(self):
        return self.code == -signal.SIGKILL

    def json(self):
        return json.loads(self.stdout)


class Launcher:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([sys.executable, "-P", __file__], **pipes)

    def run(self, cwd, args, *, input="", **faults):
        """The faults: a `kill`; seconds added to the `clock`; a `file_limit` in bytes, past which
        no file can grow; `unprivileged`, so that even root is bound by permissions."""
        faults = dict.fromkeys(["kill", "clock", "file_limit", "unprivileged"]) | faults
        place = {"cwd": str(cwd), "env": dict(os.environ), "input": input}
        return Ran(*self._ask({"args": list(map(str, args)), **place, **faults}))

    def settle(self):
        """Wait for the processes that killed commands left running."""
        self._ask(None)

    def close(self):
        self._process.communicate()

    def _ask(self, request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def serve():
    _warm_up()
    with suppress(AttributeError):  # on Linux, orphans become our children
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for request in map(json.loads, sys.stdin):
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG if request else 0)[0]:
                pass
        print(json.dumps(request and _supervise(request)), flush=True)


def _warm_up():
    import time_machine  # noqa: F401
    from cryptography.hazmat.primitives.asymmetric import ed25519  # noqa: F401

    import git_chimera

    for module in pkgutil.walk_packages(git_chimera.__path__, "git_chimera."):
        if set(_COLD).isdisjoint(module.name.split(".")):
            importlib.import_module(module.name)
    gc.freeze()


def _supervise(request):
    kill = request["kill"] and Kill(*request["kill"])
    (given, giving), *pipes = (os.pipe() for _ in range(4))
    os.write(giving, request["input"].encode())
    os.close(giving)
    if (pid := os.fork()) == 0:
        try:
            os._exit(_work(request, kill, given, *(writing for _, writing in pipes)))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(99)
    for descriptor in (given, *(writing for _, writing in pipes)):
        os.close(descriptor)
    out, err, steps = heard = [reading for reading, _ in pipes]
    said, in_git = dict.fromkeys(heard, b""), False
    while heard:
        ready = select.select(heard, [], [], _HUNG_SECONDS)[0]
        if not ready:
            said[err] += b"\ninternal error: it hung"
            _kill(pid, whole=True)
            break
        for descriptor in ready:
            said[descriptor] += (chunk := os.read(descriptor, 1 << 16))
            if not chunk:
                heard.remove(descriptor)
            elif descriptor == steps and b"!" in chunk:
                time.sleep(kill.delay)
                in_git = _kill(pid, whole=kill.whole)
    for descriptor in said:
        os.close(descriptor)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    texts = (said[descriptor].decode(errors="replace") for descriptor in (out, err))
    return [code, *texts, len(said[steps]), in_git]


def _kill(pid, *, whole):
    """Returns whether it had a child. Each is stopped first, so that none sees another die."""
    family = [pid]
    for member in family:
        with suppress(OSError):
            os.kill(member, signal.SIGSTOP)
            family += _children(member)
        if not whole:
            break
    for member in family if whole else [pid]:
        with suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)
    return len(family) > 1


def _children(pid):
    if listings := list(Path(f"/proc/{pid}/task").glob("*/children")):
        return [int(word) for listing in listings for word in listing.read_text().split()]
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False)
    return [int(word) for word in listed.stdout.split()]


def _work(request, kill, given, out, err, steps):
    import time_machine

    from git_chimera.main import main

    os.setsid()
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    for number, descriptor in enumerate((given, out, err)):
        os.dup2(descriptor, number)
    sys.stdin, sys.stdout, sys.stderr = map(os.fdopen, range(3), "rww", [-1, -1, 1])
    if request["clock"]:
        time_machine.travel(time.time() + request["clock"]).start()
    if request["file_limit"] is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (request["file_limit"],) * 2)
    if request["unprivileged"] and os.geteuid() == 0:
        _give_up_capabilities()
    taken = 0

    def count_step(event, _):
        nonlocal taken
        if event in STEPS:
            taken += 1
            is_due = kill and taken == kill.step
            os.write(steps, b"!" if is_due else b".")
            if is_due and not kill.delay:
                time.sleep(_HUNG_SECONDS)

    sys.addaudithook(count_step)
    sys.argv = ["git-chimera", *request["args"]]
    try:
        main()
    except SystemExit as stop:
        sys.stdout.flush()
        return stop.code


def _give_up_capabilities():
    libc = ctypes.CDLL(None)
    assert libc.prctl(_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0) == 0  # for what we start
    assert libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()) == 0


if __name__ == "__main__":
    serve()
