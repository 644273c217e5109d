"""The functions and statements of source code that a change adds or edits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from git_chimera.code.outline import Definition
from git_chimera.review.diff.behaviour.scope import can_be_inlined
from git_chimera.review.diff.change import ChangedFile
from git_chimera.review.diff.inspection import Inspection, inline_tests_of
from git_chimera.review.diff.syntax.code import NOTHING, Code, name
from git_chimera.review.diff.syntax.values import is_value, names_in
from git_chimera.review.diff.version import Version


class Sign(NamedTuple):
    """Something in new code that serves the tests."""

    #: The rest of a sentence that starts with the name of the function.
    says: str
    code: Code
    #: The test that it serves, and that test's assertion.
    test: Definition | None = None
    assertion: Code = NOTHING


@dataclass(eq=False)
class Edit:
    """A definition with changed lines."""

    inspection: Inspection
    file: ChangedFile
    version: Version
    definition: Definition

    @cached_property
    def code(self) -> Code:
        return self.inspection.after.surroundings.code_of(self.definition)

    @cached_property
    def old_code(self) -> Code:
        """Return the definition of the same name before the change, if there was one."""
        known = self.file.old.last_by_name if self.file.old and self.definition.own_name else {}
        old = known.get(self.definition.name)
        return self.inspection.before.surroundings.code_of(old) if old else NOTHING

    @cached_property
    def new_parts(self) -> list[Code]:
        """Return the code that reaches a changed line, and that the old definition did not have."""
        had = {part.key for part in self.old_code.walk()}
        return [
            part
            for part in self.code.walk()
            if part.node is not None
            and part.parts
            and part.key not in had
            and self.file.touches(part.line, part.last_line)
        ]

    def is_moved(self, part: Code) -> bool:
        """Return whether the change only moves or indents this code."""
        return "".join(part.source.split()) in self.inspection.removed_text

    @cached_property
    def constants(self) -> dict[int, Code]:
        """Return the spelled-out values of the variables that the definition uses."""
        around = self.inspection.after.surroundings
        used = names_in(self.code)
        visible = around.visible_to(self.definition, self.version)
        codes = [around.code_of(o) for o in visible if o.kind == "statement" and o.own_name in used]
        assigned: dict[int, list[Code]] = {}
        for part in (part for code in [*codes, self.code] for part in code.walk()):
            if part.kind == "assign":
                target, value = part.parts
                owners = [Code("attribute", target.text, [name(o)]) for o in ("self", "this")]
                for one in [target, *owners]:
                    assigned.setdefault(one.key, []).append(value)
        return {
            key: values[0]
            for key, values in assigned.items()
            if not values[1:] and is_value(values[0]) and can_be_inlined(values[0])
        }


def edits_of(inspection: Inspection, file: ChangedFile) -> Iterator[Edit]:
    """Yield the changed functions and statements of a file, without its inline tests."""
    version = file.new
    if version is None or not file.new_ranges:
        return
    inline = set(inline_tests_of(version))
    for one in version.definitions:
        is_code = one.kind in ("function", "statement") and not inline & {one, *one.suites}
        if is_code and file.touches(one.first, one.last):
            yield Edit(inspection, file, version, one)
