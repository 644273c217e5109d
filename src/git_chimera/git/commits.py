"""Reading the project's own commits in bulk: their messages, and what they changed."""

import codecs
import mmap
import os
import re
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

from git_chimera.git.process import Git
from git_chimera.git.repo import GitRepo

#: Only so much of one commit's diff is read, and a larger file counts as binary.
MAX_DIFF_BYTES = 512 << 10

_FORMAT = "--format=%x00%H%x00%P%x00%at %ct%x00%an%x00%B%x00"
# The first process gets few commits, so that the caller soon has work. Later ones get more, since
# each starts with nothing in its cache of deltas.
_FIRST_BATCH, _LARGEST_BATCH = 150, 900
_PROCESSES = min(os.cpu_count() or 1, 3)
# The lines that begin a function. Patterns with groups, such as git's own, take much longer.
_PYTHON_FUNCTION = "^[ \t]*def .*|^[ \t]*async def .*|^class .*"
_SCRIPT_FUNCTION = "^[A-Za-z_$].*|^[ \t]+[a-z ]*[A-Za-z0-9_$]+[(].*[{]$"
_DIFF_SETTINGS = (
    f"core.attributesFile={Path(__file__).with_name('diff.gitattributes')}",
    f"core.bigFileThreshold={MAX_DIFF_BYTES}",
    "core.quotePath=false",
    f"diff.python.xfuncname={_PYTHON_FUNCTION}",
    f"diff.script.xfuncname={_SCRIPT_FUNCTION}",
)
_PATHS = ("--raw", "--no-abbrev", "--no-renames")
_PATCH = ("--raw", "-p", "-U0", "-M", "-l200", "--no-ext-diff", "--no-textconv")


class CodeCommit(NamedTuple):
    id: str
    parents: list[str]  # none at the edge of a shallow clone
    time: int  # the author's, in seconds
    author: str
    message: str
    committed: int = 0

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


class Changes(NamedTuple):
    paths: Sequence[str] = ()
    #: Git's diff without context lines. It is empty if this clone lacks the files.
    patch: bytes = b""


def head_commit(repo: GitRepo) -> str | None:
    """Return the commit that is checked out, usually without starting git."""
    branch = repo.branch()
    return repo.ref(f"refs/heads/{branch}") if branch else repo.head().commit


def list_commits(repo: GitRepo, *revisions: str) -> list[str]:
    """Return the ids that `git rev-list` gives for these revisions, newest first."""
    return repo.git.line("rev-list", *revisions, "--").split()


def read_commits(repo: GitRepo, ids: Sequence[str]) -> list[CodeCommit]:
    """Return these commits, in the order given."""
    return find_commits(repo, "--no-walk=unsorted", "--stdin", stdin=_lines(ids)) if ids else []


def find_commits(repo: GitRepo, *arguments: str, stdin: bytes = b"") -> list[CodeCommit]:
    """Return the commits that `git rev-list` selects with these arguments."""
    output = repo.git.run("rev-list", "--encoding=UTF-8", _FORMAT, *arguments, stdin=stdin)
    fields, commits = output.decode(errors="replace").split("\0"), []
    for start in range(1, len(fields), 6):
        oid, parents, times, author, text = fields[start : start + 5]
        written, committed = map(_seconds, times.split(" "))
        commits.append(CodeCommit(oid, parents.split(), written, author, text.strip(), committed))
    return commits


def _seconds(time: str) -> int:
    """Return a commit's time, or 0 if it is absent or absurd."""
    return int(time) if time.isdigit() and len(time) <= 12 else 0


def partial_clone_bytes(repo: GitRepo) -> int:
    """Return the size of the packs that a partial clone has fetched, or 0 in any other clone."""
    total = 0
    with suppress(OSError), os.scandir(repo.common_dir / "objects" / "pack") as entries:
        for entry in entries:
            if entry.name.endswith(".promisor"):
                total += os.stat(entry.path.removesuffix("promisor") + "pack").st_size
    return total


def read_changes(repo: GitRepo, ids: Sequence[str]) -> Iterator[tuple[str, Changes]]:
    """Yield what each commit changed, as far as this clone can tell without fetching.

    Merges are left out, and so is a commit whose trees or parent the clone lacks.
    """
    git, shallow = repo.git.using(settings=_DIFF_SETTINGS), repo.shallow_commits()
    ids = [oid for oid in ids if oid not in shallow]
    if partial_clone_bytes(repo):
        listings = dict(_diffs(git, ids, _PATHS))
        missing = _missing_objects(repo, list(listings))
        ids = []
        for oid, listing in listings.items():
            if missing.isdisjoint(re.findall(rb"[0-9a-f]{40,64}", listing)):
                ids.append(oid)
            else:
                yield oid, _parse(listing)
    for oid, output in _diffs(git, ids, _PATCH):
        yield oid, _parse(output)


def _missing_objects(repo: GitRepo, ids: Sequence[str]) -> set[bytes]:
    """Return the objects that this clone lacks of these commits and of their parents."""
    both = [*ids, *(parent for commit in read_commits(repo, ids) for parent in commit.parents)]
    listing = ("rev-list", "--objects", "--no-walk", "--missing=print", "--quiet", "--stdin")
    return set(re.findall(rb"(?m)^\?(\w+)", repo.git.attempt(*listing, stdin=_lines(both)).stdout))


def _diffs(git: Git, ids: Sequence[str], options: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the diff of each commit, while further git processes work ahead.

    They write to files. With pipes they would stall whenever the caller is busy.
    """
    command = ("diff-tree", "--stdin", "-r", "--root", "--format=%x00%H", *options)
    running: deque[tuple[subprocess.Popen[bytes], IO[bytes]]] = deque()
    with ExitStack() as stack:
        for batch in _batches(ids):
            output = stack.enter_context(tempfile.TemporaryFile())
            process = stack.enter_context(git.start(*command, stdout=output.fileno()))
            stack.callback(process.kill)
            assert process.stdin is not None
            with suppress(BrokenPipeError), process.stdin as request:
                request.write(_lines(batch))
            running.append((process, output))
            if len(running) > _PROCESSES:
                yield from _split(*running.popleft())
        while running:
            yield from _split(*running.popleft())


def _batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    start, size = 0, _FIRST_BATCH
    while start < len(ids):
        yield ids[start : start + size]
        start, size = start + size, min(2 * size, _LARGEST_BATCH)


def _split(process: "subprocess.Popen[bytes]", output: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield the commits in a process's output. If git met a missing object, the rest is lost."""
    process.wait()
    with output:
        if not (size := os.fstat(output.fileno()).st_size):
            return
        with mmap.mmap(output.fileno(), 0, access=mmap.ACCESS_READ) as data:
            start = 0
            while start < size:
                # No line of a diff begins with a NUL, so that marks the next commit.
                end = data.find(b"\n\0", start) + 1 or size
                oid, _, diff = data[start + 1 : min(end, start + MAX_DIFF_BYTES)].partition(b"\n")
                yield oid.decode(), diff
                start = end


def _parse(output: bytes) -> Changes:
    start = output.find(b"\ndiff --git ")
    listing, patch = (output, b"") if start < 0 else (output[:start], output[start:])
    names = [name for line in listing.split(b"\n") for name in line.split(b"\t")[:0:-1]]
    return Changes([unquote(name) for name in names], patch)


def unquote(name: bytes) -> str:
    """Return a path that git may have quoted as a C string."""
    if len(name) > 1 and name.startswith(b'"') and name.endswith(b'"'):
        name = codecs.escape_decode(name[1:-1])[0]
    return name.decode(errors="replace")


def _lines(ids: Sequence[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in ids).encode()


def files_matching(repo: GitRepo, commit: str, pattern: re.Pattern[bytes]) -> dict[str, str]:
    """Return the blob id of each regular file of a commit in whose path `pattern` is found."""
    listing = repo.git.attempt("ls-tree", "-r", "-z", "--full-tree", commit).stdout
    entries = (entry.partition(b"\t") for entry in listing.split(b"\0") if entry[:3] == b"100")
    return {
        path.decode(errors="replace"): header.split()[2].decode()
        for header, _, path in entries
        if pattern.search(path)
    }
