"""DECISION_TOUCHED: the change alters code that an active decision or fact cites."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from git_chimera.code.syntax.digest import syntax_digest
from git_chimera.review.findings import Finding, Kind
from git_chimera.review.inputs import Inputs
from git_chimera.util.text import one_line, short_id

if TYPE_CHECKING:
    from git_chimera.memory.touched import Touched


def find(inputs: Inputs) -> Iterator[Finding]:
    for touched in inputs.touched:
        verb = "removes" if touched.is_gone else "changes"
        title = one_line(touched.title, 100)
        message = f'{verb} the code under {touched.kind} {short_id(touched.id)}, "{title}"'
        if touched.retired:
            message += f", which the change's author has {touched.retired}"
        yield Finding(
            kind=Kind.DECISION_TOUCHED,
            level="look",
            message=message,
            path=touched.path,
            line=touched.line,
            end_line=touched.end_line,
            symbol=touched.symbol,
            evidence=(f"recorded by {touched.author}",),
            content=f"{touched.id} {_code_now(inputs, touched)}",
        )


def _code_now(inputs: Inputs, touched: "Touched") -> str:
    """Return what an acknowledgement of this finding is bound to."""
    file = inputs.change.file_at(touched.path)
    if touched.is_gone or not (file and file.new):
        return str(inputs.comparison.differences.get(touched.path))
    return syntax_digest(file.path, file.new.text, touched.symbol) or file.new.text
