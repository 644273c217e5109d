"""Reading what many commits changed, with several git processes at once."""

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

from git_chimera.git.commits import one_per_line, partial_clone_bytes, read_commits
from git_chimera.git.process import Git
from git_chimera.git.repo import GitRepo

#: Only so much of one commit's diff is read, and a larger file counts as binary.
MAX_DIFF_BYTES = 512 << 10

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


class Changes(NamedTuple):
    paths: Sequence[str] = ()
    #: Git's diff without context lines. It is empty if this clone lacks the files.
    patch: bytes = b""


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
    return set(
        re.findall(rb"(?m)^\?(\w+)", repo.git.attempt(*listing, stdin=one_per_line(both)).stdout)
    )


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
                request.write(one_per_line(batch))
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
    return os.fsdecode(name)
