"""The blob ids of large files that the index does not vouch for, so that each is hashed once."""

import json
import os
import re
import stat
import time
from collections.abc import Sequence
from contextlib import suppress

from git_chimera.git.process import nul_terminated
from git_chimera.git.repo import GitRepo
from git_chimera.util.files import write_atomically

#: Files below this size are simply hashed, and so are all files if together they are below that.
_SMALLEST_BYTES, _WORTHWHILE_BYTES = 32 << 10, 4 << 20
#: A file that changed this shortly before it was hashed could change again and keep its times.
_FINE_CLOCK_NS, _COARSE_CLOCK_NS = 50_000_000, 2_000_000_000
_SETTINGS = ("core.autocrlf", "core.eol", "core.fileMode")

#: A file's mode, size, inode, and times of modification and of change.
Signature = tuple[int, int, int, int, int]


def signature(path: str) -> Signature | None:
    """Return what changes whenever the file is written to, or None if it is absent."""
    try:
        s = os.lstat(path)
    except OSError:
        return None
    return s.st_mode, s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns


class KnownFiles:
    """What earlier looks found out about the large files among `paths`."""

    def __init__(self, repo: GitRepo, paths: Sequence[str]) -> None:
        self._file = repo.git_dir / "chimera" / "cache" / "large-files.json"
        self._now = time.time_ns()
        self.signatures = {
            path: found
            for path in paths
            if (found := signature(f"{repo.top}/{path}"))
            if stat.S_ISREG(found[0]) and found[1] >= _SMALLEST_BYTES
        }
        if sum(found[1] for found in self.signatures.values()) < _WORTHWHILE_BYTES:
            self.signatures = {}
        self._keys = self._make_keys(repo) if self.signatures else {}
        stored = self._read() if self._keys else {}
        #: The mode and the blob id of each file that has not changed since it was hashed.
        self.contents = {path: stored[key] for path, key in self._keys.items() if key in stored}

    def remember(self, listing: bytes) -> None:
        """Store the ids that the index `listing` gives for the files that had to be hashed."""
        settled = {path for path, found in self.signatures.items() if self._is_settled(found[4])}
        if settled <= self.contents.keys():
            return
        entries = re.findall(rb"\0\w (\d+ \w+) 0\t([^\0]*)", listing)
        named = ((os.fsdecode(name), content.decode()) for content, name in entries)
        stored = {self._keys[path]: content for path, content in named if path in settled}
        with suppress(OSError):  # .git may be read-only
            write_atomically(self._file, json.dumps(stored).encode())

    def _is_settled(self, changed_ns: int) -> bool:
        margin = _FINE_CLOCK_NS if changed_ns % 1_000_000_000 else _COARSE_CLOCK_NS
        return changed_ns < self._now - margin

    def _make_keys(self, repo: GitRepo) -> dict[str, str]:
        """Describe each file by all that decides its blob id, such as an LFS filter."""
        described = {path: [path, *found] for path, found in self.signatures.items()}
        fields = repo.git.fields(
            "check-attr", "-z", "--all", "--stdin", stdin=nul_terminated(list(described))
        )
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            described[path] += [name, value, repo.config.get(f"{name}.{value}.clean") or ""]
        settings = [repo.config.get(name) for name in _SETTINGS]
        return {path: json.dumps([*facts, *settings]) for path, facts in described.items()}

    def _read(self) -> dict[str, str]:
        try:
            stored = dict(json.loads(self._file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}
        is_content = re.compile(r"100(?:644|755) (?:[0-9a-f]{40}|[0-9a-f]{64})").fullmatch
        return {key: content for key, content in stored.items() if is_content(str(content))}
