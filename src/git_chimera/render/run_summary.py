"""The line that follows a run. It is on the path of `wrap`, so it imports little."""

from typing import TYPE_CHECKING

from git_chimera.util.text import command_line, duration, one_line, short_id

if TYPE_CHECKING:
    from git_chimera.ledger.records import Claim
    from git_chimera.ledger.wrap import Wrapped


def caveat(claim: "Claim") -> str | None:
    from git_chimera.ledger.verdict import why_inexact

    if claim.capture != "wrap":
        return "imported" if claim.capture == "import" else "reported by a hook"
    why = why_inexact(claim)
    return f"does not count: {why}" if why else None


def summary_line(wrapped: "Wrapped") -> str:
    claim, git = wrapped.claim, wrapped.claim.git
    ending = claim.reason or f"exit {claim.exit_code}"
    parts = [
        f"{claim.outcome} {command_line(claim.argv, 50)} ({ending}, {duration(claim.duration_ms)})"
    ]
    if wrapped.id:
        parts.append(
            f"claim {short_id(wrapped.id)}" + (f" on tree {short_id(git.tree)}" if git.tree else "")
        )
    if wrapped.not_counted:
        parts.append(f"does not count: {wrapped.not_counted}")
    elif (git.moved or git.hidden or not git.tree) and (why := caveat(claim)):
        parts.append(why)
    if wrapped.spooled:
        parts.append("spooled until .git can be written")
    return one_line("chimera: " + "; ".join(parts))
