"""Who made the commits of a range."""

import re
from typing import NamedTuple

from git_chimera.git.repo import GitRepo

_FORMAT = "%H%x00%T%x00%ae%x00%ce%x00%(trailers:key=Co-authored-by,valueonly,unfold)"


class AuthoredCommit(NamedTuple):
    id: str
    tree: str
    #: The addresses of its author, its committer and its co-authors, in lower case.
    emails: frozenset[str]


def commits_between(repo: GitRepo, base: str, head: str) -> list[AuthoredCommit]:
    """Return the commits that `head` has and `base` has not, the newest first."""
    log = ("log", "-z", "--no-show-signature", "--no-notes", f"--format={_FORMAT}")
    fields = iter(repo.git.fields(*log, head, f"^{base}", "--"))
    commits = []
    for commit, tree, author, committer, trailers in zip(*[fields] * 5, strict=True):
        emails = [author, committer, *re.findall(r"<([^<>]+)>", trailers)]
        commits.append(AuthoredCommit(commit, tree, frozenset(map(str.lower, emails))))
    return commits
