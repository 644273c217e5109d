"""Fixes as text."""

from typing import TYPE_CHECKING

from git_chimera.errors import ChimeraError
from git_chimera.render.columns import table
from git_chimera.render.wording import signed_by
from git_chimera.util.text import age, command_line, join_first, one_line, short_id

if TYPE_CHECKING:
    from git_chimera.api import Repository
    from git_chimera.ledger.records import Fingerprint
    from git_chimera.recall.fixes.api import Fix


def known_fix_lines(repository: "Repository", fingerprint: "Fingerprint") -> list[str]:
    """At most two lines about an earlier fix of this failure. Never raises: the run is over."""
    try:
        found = repository.fixes.known(fingerprint)
    except (ChimeraError, OSError) as error:
        return [one_line(f"chimera: earlier failures could not be looked up: {error}", 200)]
    if found is None:
        return ["chimera: the cache is behind; `git chimera fixes` updates it, and lists fixes"]
    return [line for fix in found.all for line in _hint(fix)]


def fix_lines(fix: "Fix") -> list[str]:
    failed, passed = fix.failed.claim, fix.passed.claim
    verdict = "FLAKY" if fix.is_flaky else "FIXED"
    like = "" if fix.is_exact else "  (a similar failure)"
    reported = "" if passed.capture == "wrap" else ", as reported"
    signer = f", {signed_by(fix.passed.signer)}" if fix.passed.signer else ""
    how = " on the same bytes" if fix.is_flaky else ""
    facts = [
        ("Error", failed.fingerprint and failed.fingerprint.get("headline")),
        ("Failed", f"{short_id(fix.failed.id)}, {age(failed.at)}"),
        ("Passed", f"{short_id(fix.passed.id)}{how}, {_when(fix)}{signer}{reported}"),
        ("Files", not fix.is_flaky and _files(fix, 12)),
        ("Commit", not fix.is_flaky and (short_id(fix.commit or "") or "none in this clone")),
        *(("Memory", f"{short_id(m.id)} {one_line(m.record.headline, 100)}") for m in fix.memories),
    ]
    heading = f"{verdict} {command_line(failed.argv, 80)}{like}"
    return [heading, *table(((f"{name}:", value) for name, value in facts if value), indent=2)]


def _hint(fix: "Fix") -> list[str]:
    if fix.is_flaky:
        return [
            f"chimera: this failure has been flaky: the same bytes passed {_when(fix)}"
            f" (claim {short_id(fix.passed.id)})"
        ]
    which = "this" if fix.is_exact else "a similar"
    where = f", commit {short_id(fix.commit)}" if fix.commit else ""
    notes = [f'"{one_line(m.record.headline, 80)}"; ' for m in fix.memories if m.trusted]
    return [
        f"chimera: {which} failure was fixed {_when(fix)}{where}: {_files(fix, 4)}",
        f"chimera: {''.join(notes[:1])}see `git chimera fixes {short_id(fix.failed.id)}`",
    ]


def _when(fix: "Fix") -> str:
    return f"{age(fix.passed.claim.at)} by {one_line(fix.passed.author.partition(' <')[0], 40)}"


def _files(fix: "Fix", most: int) -> str:
    if fix.files is None:
        return "the files are not known in this clone"
    return join_first([one_line(path, 120) for path in fix.files], most)
