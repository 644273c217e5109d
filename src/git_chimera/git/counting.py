"""Measuring how much history lies between commits."""

from collections.abc import Iterable

from git_chimera.git.repo import GitRepo


def count_objects(repo: GitRepo, tip: str, others: Iterable[str] = ()) -> int:
    """About how many commits, trees and blobs `tip` reaches and `others` do not."""
    revisions = [tip, *(f"^{other}" for other in others)]
    return int(repo.git.line("rev-list", "--count", "--objects", *revisions, "--"))
