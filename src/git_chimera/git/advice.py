"""The way out of a failure that git reports, where its words show the cause."""

import re

_ADVICE = {
    r"No space left|quota exceeded|File too large|Out of diskspace": "Free some disk space.",
    r"Read-only file system|insufficient permission|: Permission denied$": (
        "Make the repository writable for this user."
    ),
    r"\.(lock|new)'?: File exists|cannot lock references": (
        "If no other git is running here, a killed one left its lock: delete the file that git"
        " names (with reftable, .git/reftable/tables.list.lock)."
    ),
    r"reference broken|bad object refs/(chimera|notes/chimera)|object file .* is empty": (
        "Run `git chimera verify --repair`."
    ),
    r"unable to create directory|failed to write": (
        "Check that the disk has space, and that the repository is writable."
    ),
}


def advice(stderr: str) -> str | None:
    return next((hint for sign, hint in _ADVICE.items() if re.search(sign, stderr, re.M)), None)
