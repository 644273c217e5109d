"""The rules that need nothing but the diff."""

from git_chimera.review.diff.change import Change
from git_chimera.review.findings import Finding, NotChecked


def find(change: Change) -> tuple[list[Finding], list[NotChecked]]:
    """Return what the diff alone shows, at the default levels, and what it could not show."""
    return [], list(change.left_out)
