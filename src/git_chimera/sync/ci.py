"""Finding out from GitHub Actions or GitLab CI which change is being judged."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from git_chimera.errors import BadInputError
from git_chimera.util.read import read_user_file

_MAX_EVENT_BYTES = 32 << 20


class Change(NamedTuple):
    head: str | None = None
    #: Ways to name the target's tip, best first: commit ids, and origin's branches.
    bases: Sequence[str] = ()
    fork: str | None = None  # a URL
    test_merge: str | None = None


def detect_change() -> Change:
    if os.environ.get("GITHUB_EVENT_PATH"):
        return _github(Path(os.environ["GITHUB_EVENT_PATH"]))
    return _gitlab() if os.environ.get("CI_COMMIT_SHA") else Change()


def job_commits() -> list[str]:
    """What the job says that it has checked out."""
    return _given(os.environ.get("GITHUB_SHA"), os.environ.get("CI_COMMIT_SHA"))


def _github(path: Path) -> Change:
    try:
        event = json.loads(read_user_file(path, _MAX_EVENT_BYTES))
    except (BadInputError, ValueError, RecursionError) as error:
        raise BadInputError(
            "BAD_EVENT",
            f"cannot read GITHUB_EVENT_PATH: {error}",
            "Give the commit and --base yourself.",
        ) from None

    def text(*keys: str) -> str | None:
        value = event
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else None

    checked_out = os.environ.get("GITHUB_SHA")
    if head := text("pull_request", "head", "sha"):
        source, target = (
            text("pull_request", side, "repo", "clone_url") for side in ("head", "base")
        )
        # The event's commit is frozen: a job that is run again replays it.
        bases = _given(
            _branch(text("pull_request", "base", "ref")), text("pull_request", "base", "sha")
        )
        return Change(head, bases, source if source != target else None, checked_out)
    if head := text("merge_group", "head_sha"):
        return Change(head, _given(text("merge_group", "base_sha")))
    default = _branch(text("repository", "default_branch"))
    return Change(checked_out, _given(text("before") if text("ref") == default else default))


def _gitlab() -> Change:
    def variable(name: str) -> str | None:
        return os.environ.get(f"CI_{name}") or None

    head = variable("MERGE_REQUEST_SOURCE_BRANCH_SHA") or variable("COMMIT_SHA")
    in_target = variable("MERGE_REQUEST_PROJECT_ID") in (None, variable("PROJECT_ID"))
    # The diff base is where the author branched off, so its policy may be out of date.
    bases = _given(
        variable("MERGE_REQUEST_TARGET_BRANCH_SHA"),
        # In a fork's pipeline, origin is the fork, whose branches the author controls.
        _branch(variable("MERGE_REQUEST_TARGET_BRANCH_NAME")) if in_target else None,
        variable("MERGE_REQUEST_DIFF_BASE_SHA"),
    )
    if bases:
        source = variable("MERGE_REQUEST_SOURCE_PROJECT_URL")
        is_fork = source != (variable("MERGE_REQUEST_PROJECT_URL") or variable("PROJECT_URL"))
        return Change(head, bases, source if is_fork else None, variable("COMMIT_SHA"))
    on_default = variable("COMMIT_BRANCH") == variable("DEFAULT_BRANCH")
    return Change(
        head,
        _given(
            variable("COMMIT_BEFORE_SHA") if on_default else _branch(variable("DEFAULT_BRANCH"))
        ),
    )


def _branch(name: str | None) -> str | None:
    return f"refs/remotes/origin/{name}" if name else None


def _given(*names: str | None) -> list[str]:
    return [name for name in names if name and name.strip("0")]
