"""Real repositories and real processes, for the tests."""

import json
import os
import shutil
import subprocess
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import git_chimera
from git_chimera.ledger.process.runner import DETACHED
from git_chimera.ledger.wrap import WrapOptions
from git_chimera.reporter import Reporter

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
#: The commit of the last release.
RELEASE = "c4ff66a"

OBJECT_FORMAT = os.environ.get("TEST_OBJECT_FORMAT", "sha1")
REF_FORMAT = os.environ.get("TEST_REF_FORMAT", "files")
ID_LENGTH = {"sha1": 40, "sha256": 64}[OBJECT_FORMAT]
#: For `Repo.init`, where a fixture's SHA-1 objects are to go in.
SHA1 = "--object-format=sha1"
loose_refs = pytest.mark.skipif(
    REF_FORMAT != "files", reason="it is about the files that hold refs"
)

_KEPT = (
    "PATH",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "PYTEST_",
    "HF_",
    "SSL_",
    "REQUESTS_",
    "TEST_",
    "PIP_",
)


def seal(home, monkeypatch):
    """Leave nothing of the real user in the environment, and move into the empty folder `home`."""
    for name in list(os.environ):
        if not name.startswith(_KEPT):
            monkeypatch.delenv(name)
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.org\n"
        "[init]\ndefaultBranch = main\n"
        f"defaultObjectFormat = {OBJECT_FORMAT}\ndefaultRefFormat = {REF_FORMAT}\n"
        '[protocol "file"]\nallow = always\n'
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
    )
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(home.parent))
    monkeypatch.setenv("GIT_EDITOR", "false")
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")
    if OBJECT_FORMAT != "sha1":  # git reads `init.defaultObjectFormat` only since 2.47
        monkeypatch.setenv("GIT_DEFAULT_HASH", OBJECT_FORMAT)
    monkeypatch.chdir(home)


class Warnings(Reporter):
    def __init__(self):
        super().__init__()
        self.messages = []

    def show(self, message):
        self.messages.append(message)


def run(argv, cwd, *, code=0, env=None, input=None, timeout=120):
    """Run a process, and assert its exit status unless `code` is None."""
    done = subprocess.run(
        [str(word) for word in argv],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=input or "",
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=timeout,
        check=False,
    )
    assert code is None or done.returncode == code, (done.returncode, done.stdout, done.stderr)
    return done


def chimera(*args, cwd=None, **options):
    done = run(["git-chimera", *args], cwd, **options)
    assert "internal error" not in done.stderr, done.stderr
    return done


class Repo:
    def __init__(self, path):
        self.path = Path(path)
        self.env = {}

    @classmethod
    def init(cls, path, *flags):
        run(["git", "init", "-q", *flags, path], None)
        return cls(path)

    @classmethod
    def init_classic(cls, path):
        """With SHA-1 objects and loose refs on any leg, for a fixture of that kind to go into."""
        run(["git", "-c", "init.defaultRefFormat=files", "init", "-q", SHA1, path], None)
        return cls(path)

    def clone(self, path, *flags):
        run(["git", "clone", "-q", *flags, self.path.as_uri(), path], None)
        return Repo(path)

    def git(self, *args, env=None, **options):
        done = run(["git", *args], self.path, env={**self.env, **(env or {})}, **options)
        return done.stdout.removesuffix("\n")

    def formats(self):
        """The object format and the ref format."""
        refs = self.git("config", "extensions.refStorage", code=None) or "files"
        return self.git("rev-parse", "--show-object-format"), refs

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def chimera(self, *args, cwd=".", env=None, **options):
        """Run the real program. Asserts exit 0, or `code`."""
        return chimera(*args, cwd=self.path / cwd, env={**self.env, **(env or {})}, **options)

    def json(self, *args, **options):
        return json.loads(self.chimera(*args, "--json", **options).stdout)

    def open(self):
        """The library's view. Its warnings gather in `.store.reporter.messages`."""
        return git_chimera.open(self.path, reporter=Warnings())

    def wrap(self, *argv, **options):
        """Run and record a command in process, silently."""
        return self.open().wrap(argv, WrapOptions(console=DETACHED, **options))

    def states(self):
        return [result.state for result in self.open().status().checks]

    def note(self, revision="HEAD"):
        return self.git("notes", "--ref=chimera", "show", revision, code=None)

    def pull_logs(self, other):
        """Join another clone's logs with ours, without a remote."""
        store = self.open().store
        self.git("fetch", "-q", other.path, "+refs/chimera/*:refs/pulled/*")
        for log, tip in other.open().store.tips().items():
            store.merge(log, tip, "Merge")

    def forge(self, log, files, *, parents=None, move=True):
        """Append any tree to a log with plain git. `files` maps names to bytes or JSON values."""
        index = {"GIT_INDEX_FILE": str(self.path / ".git" / "forge-index")}
        self.git("read-tree", "--empty", env=index)
        for name, content in files.items():
            if not isinstance(content, bytes):
                content = (
                    json.dumps(content, sort_keys=True, separators=(",", ":")).encode() + b"\n"
                )
            text = content.decode(errors="surrogateescape")
            blob = self.git("hash-object", "-w", "--stdin", input=text)
            self.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}", env=index)
        ref = f"refs/chimera/{log}"
        if parents is None:
            parents = self.git("for-each-ref", "--format=%(objectname)", ref).split()
        flags = [word for parent in parents for word in ("-p", parent)]
        commit = self.git("commit-tree", self.git("write-tree", env=index), *flags, "-m", "Forged")
        if move:
            self.git("update-ref", ref, commit)
        return commit


def made_up_id(digit):
    """An id of the right length for a new repository, which names no object."""
    return digit * ID_LENGTH


def claim_fields(tree, **changes):
    """The least that a valid claim holds."""
    git = {"head": None, "branch": "main", "tree": tree, "dirty": False, "moved": False}
    return {
        "v": 1,
        "type": "claim",
        "at": "2026-01-05T10:00:00.000000Z",
        "nonce": os.urandom(8).hex(),
        "argv": ["true"],
        "cwd": ".",
        "task_type": "test",
        "capture": "wrap",
        "platform": "linux-x86_64",
        "outcome": "VALIDATED",
        "exit_code": 0,
        "duration_ms": 1,
        "stdout_excerpt": "",
        "stderr_excerpt": "",
        "session_id": None,
        "agent_id": "test",
        "model_version": None,
        "harness_id": None,
        "git": git,
        **changes,
    }


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextmanager
def read_only(*folders):
    """Yields the words to put before a command so that it cannot write there, even as root."""
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to give up its right to write anywhere")
    run(["chmod", "-R", "a-w", *folders], None)
    try:
        yield ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    finally:
        run(["chmod", "-R", "u+w", *folders], None)


def use_newest_git(monkeypatch):
    """Switch to the git in TEST_NEWEST_GIT, if that is set. Skips where reftable is unknown."""
    if folder := os.environ.get("TEST_NEWEST_GIT"):
        monkeypatch.setenv("PATH", folder + os.pathsep + os.environ["PATH"])
    if "--ref-format" not in run(["git", "init", "-h"], None, code=None).stdout:
        pytest.skip("needs git 2.45 or later, on PATH or in TEST_NEWEST_GIT")
