"""Measuring how much history lies between commits."""

from collections.abc import Iterable

from git_chimera.git.repo import GitRepo


def count_objects(repo: GitRepo, tip: str, others: Iterable[str] = ()) -> int:
    """About how many commits, trees and blobs `tip` reaches and `others` do not."""
    return int(_list(repo, tip, others, "--count", "--objects"))


def count_commits(repo: GitRepo, tip: str, others: Iterable[str], most: int) -> int:
    """About how many commits `tip` reaches and `others` do not. It stops counting at `most`."""
    return int(_list(repo, tip, others, "--count", f"--max-count={most}"))


def first_parents(repo: GitRepo, tip: str, others: Iterable[str]) -> list[str]:
    """`tip`, its first parent and so on, down to what `others` reach."""
    return _list(repo, tip, others, "--first-parent").split()


def _list(repo: GitRepo, tip: str, others: Iterable[str], *options: str) -> str:
    revisions = [tip, *(f"^{other}" for other in others)]
    return repo.git.line("rev-list", "--ignore-missing", *options, *revisions, "--")
