"""Known fixes as text, for the command line, the agents' hooks and MCP.

They share one rule of trust. A hint, which nobody asked for, rests only on records that have any
required signature. A list that someone asked for also shows the others, and marks them.
"""

from typing import TYPE_CHECKING

from git_chimera.errors import ChimeraError
from git_chimera.ledger.policy.trust import UNSIGNED
from git_chimera.render.columns import table
from git_chimera.render.wording import signed_by
from git_chimera.util.text import age, command_line, join_first, one_line, short_id

if TYPE_CHECKING:
    from git_chimera.api import Repository
    from git_chimera.ledger.records import Fingerprint
    from git_chimera.recall.fixes.api import Fix


def known_fix_lines(repository: "Repository", fingerprint: "Fingerprint") -> list[str]:
    """Return at most two lines about an earlier fix of this failure, to follow a run.

    It never raises, because the run is over and its exit status must stand.
    """
    try:
        found = repository.fixes.known(fingerprint)
    except (ChimeraError, OSError) as error:
        return [one_line(f"chimera: earlier failures could not be looked up: {error}", 200)]
    if found is None:
        return ["chimera: the cache is behind; `git chimera fixes` updates it, and lists fixes"]
    return [f"chimera: {line}" for fix in found.all for line in hint_lines(fix)]


def fix_sentence(fix: "Fix") -> str:
    """Return `hint_lines` as one sentence, for an agent. It is empty if the fix is not trusted."""
    text = "; ".join(hint_lines(fix))
    return text and f"{text[0].upper()}{text[1:]}."


def hint_lines(fix: "Fix") -> list[str]:
    """Tell of a fix to someone whose run has just failed. Empty if the fix is not trusted."""
    if not fix.trusted:
        return []
    if fix.is_flaky:
        return [
            f"this failure has been flaky: the same bytes passed {_when(fix)}"
            f" (claim {short_id(fix.passed.id)})"
        ]
    which = "this" if fix.is_exact else "a similar"
    where = f", commit {short_id(fix.commit)}" if fix.commit else ""
    advice = (memory for memory in fix.memories if memory.trusted and not memory.failed)
    notes = [f'"{one_line(memory.record.headline, 200)}"; ' for memory in advice]
    return [
        f"{which} failure was fixed {_when(fix)}{where}: {_files(fix, 4)}",
        f"{''.join(notes[:1])}see `git chimera fixes {short_id(fix.failed.id)}`",
    ]


def fix_lines(fix: "Fix") -> list[str]:
    """Describe a fix in full, for a list that someone asked for."""
    failed, passed = fix.failed.claim, fix.passed.claim
    verdict = "FLAKY" if fix.is_flaky else "FIXED"
    like = "" if fix.is_exact else "  (a similar failure)"
    mark = "" if fix.trusted else f"  ({UNSIGNED})"
    reported = "" if passed.capture == "wrap" else ", as reported"
    signer = f", {signed_by(fix.passed.signer)}" if fix.passed.signer else ""
    how = " on the same bytes" if fix.is_flaky else ""
    facts = [
        ("Error", failed.fingerprint and failed.fingerprint.get("headline")),
        ("Failed", f"{short_id(fix.failed.id)}, {age(failed.at)}"),
        ("Passed", f"{short_id(fix.passed.id)}{how}, {_when(fix)}{signer}{reported}"),
        ("Files", not fix.is_flaky and _files(fix, 12)),
        ("Commit", not fix.is_flaky and (short_id(fix.commit or "") or "none in this clone")),
    ]
    for memory in fix.memories:
        remarks = f" ({', '.join(memory.remarks())})" if memory.remarks() else ""
        title = one_line(memory.record.headline, 100)
        facts.append(("Memory", f"{short_id(memory.id)}{remarks} {title}"))
    heading = f"{verdict} {command_line(failed.argv, 80)}{like}{mark}"
    return [heading, *table(((f"{name}:", value) for name, value in facts if value), indent=2)]


def _when(fix: "Fix") -> str:
    return f"{age(fix.passed.claim.at)} by {one_line(fix.passed.author.partition(' <')[0], 40)}"


def _files(fix: "Fix", most: int) -> str:
    if fix.files is None:
        return "the files are not known in this clone"
    return join_first([one_line(path, 120) for path in fix.files], most)
