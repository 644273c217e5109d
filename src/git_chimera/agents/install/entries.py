"""Our entries in a settings file: the hooks, and the MCP server."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from git_chimera.agents.adapters import adapter_for
from git_chimera.agents.git_hooks.install import program_path
from git_chimera.agents.hooks.entry import TIMEOUT_SECONDS
from git_chimera.agents.install.document import Document, Keys, UnsafeEditError

SERVER_NAME = "chimera"
PORTABLE = ("git", "chimera")

Program = tuple[str, ...]


def program_for(*, is_global: bool) -> Program:
    """A project's files are shared, so they name no path unless PATH lacks the program.

    The user's own do, since an editor may start with a bare PATH.
    """
    return (program_path(),) if is_global or not shutil.which("git-chimera") else PORTABLE


def hook_command(program: Program, agent: str) -> str:
    # A teammate without the program must not be held up. Codex trusts a hook by its hash, so
    # any change to this text makes every user approve it again.
    return f"{shlex.join(program)} hook {agent} || true"


@dataclass(frozen=True)
class Hooks:
    """`grouped` is Claude Code's nesting; `flat` has a list for each event; `listed`, one list."""

    agent: str
    shape: Literal["grouped", "flat", "listed"] = "grouped"
    ticks_per_second: int = 1
    part = "hooks"

    def add(self, document: Document, program: Program, tools: str | None) -> None:
        command = hook_command(program, self.agent)
        for event, keys in list(self.handlers(document)):
            if event in self._wiring and document.get((*keys, "command")) != command:
                document.put((*keys, "command"), command)
        for event in self.missing(document):
            keys = ["hooks"] if self.shape == "listed" else ["hooks", event]
            document.append(keys, self._entry(event, command))

    def remove(self, document: Document) -> None:
        while found := next(self.handlers(document), None):
            keys = found[1]
            is_alone = self.shape == "grouped" and len(document.get(keys[:-1])) == 1
            document.remove(keys[:-2] if is_alone else keys)

    def is_in(self, document: Document) -> bool:
        return any(self.handlers(document))

    def missing(self, document: Document) -> list[str]:
        present = {event for event, _ in self.handlers(document)}
        return [event for event in self._wiring if event not in present]

    def handlers(self, document: Document) -> Iterator[tuple[str, Keys]]:
        """Each of ours, with its event. A line that does anything else is the user's."""
        program = r"(?:git chimera|(?:[^\s']*/)?git-chimera|'(?:[^']|'\"'\"')*/git-chimera')"
        ours = rf"{program} hook {self.agent}(?: \|\| true)?"
        for event, keys in self._all_handlers(document):
            command = document.get((*keys, "command"))
            if isinstance(command, str) and re.fullmatch(ours, command):
                yield event, keys

    def _all_handlers(self, document: Document) -> Iterator[tuple[str, Keys]]:
        def items(*keys: Any) -> list[Keys]:
            found = document.get(keys)
            return [(*keys, at) for at in range(len(found))] if isinstance(found, list) else []

        if self.shape == "listed":
            yield from ((str(document.get((*keys, "event"))), keys) for keys in items("hooks"))
            return
        table = document.get(["hooks"])
        for event in table if isinstance(table, dict) else ():
            for entry in items("hooks", event):
                for keys in items(*entry, "hooks") if self.shape == "grouped" else [entry]:
                    yield event, keys

    @property
    def _wiring(self) -> dict[str, str]:
        return dict(adapter_for(self.agent).WIRING)

    def _entry(self, event: str, command: str) -> dict[str, object]:
        seconds = (event == "SessionEnd" and adapter_for(self.agent).END_SECONDS) or TIMEOUT_SECONDS
        handler = {"command": command, "timeout": int(seconds) * self.ticks_per_second}
        matcher = {"matcher": self._wiring[event]} if self._wiring[event] else {}
        if self.shape == "grouped":
            return {**matcher, "hooks": [{"type": "command", **handler}]}
        return {**({"event": event} if self.shape == "listed" else {}), **matcher, **handler}


@dataclass(frozen=True)
class Server:
    table: str = "mcpServers"
    is_list: bool = False
    arguments: tuple[str, ...] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    part = "server"

    def add(self, document: Document, program: Program, tools: str | None) -> None:
        """An entry that is there gets the program, any `--tools`, and the settings it lacks."""
        keys, argv = self._keys(document), self.argv(document)
        if keys and not argv:
            raise UnsafeEditError(f"it has another server called {SERVER_NAME}")
        options = argv[argv.index("mcp") + 1 :] if argv else list(self.arguments)
        if tools:
            rest = re.sub(r"\0--tools[\0=][^\0]*", "", "".join(f"\0{word}" for word in options))
            options = [*rest.split("\0")[1:], *(["--tools", tools] if tools != "core" else [])]
        entry = {"command": program[0], "args": [*program[1:], "mcp", *options]}
        if keys:
            lacking = {k: v for k, v in self.settings.items() if k not in document.get(keys)}
            for name, value in {**entry, **lacking}.items():
                if document.get((*keys, name)) != value:
                    document.put((*keys, name), value)
        elif self.is_list:
            document.append([self.table], {"name": SERVER_NAME, **entry, **self.settings})
        else:
            document.put([self.table, SERVER_NAME], {**entry, **self.settings})

    def remove(self, document: Document) -> None:
        if (keys := self._keys(document)) and self.argv(document):
            document.remove(keys)

    def is_in(self, document: Document) -> bool:
        return bool(self.argv(document))

    def argv(self, document: Document) -> list[str]:
        """Empty unless the entry under our name starts our server."""
        keys = self._keys(document)
        args = keys and document.get((*keys, "args"))
        argv = [document.get((*keys, "command")), *args] if keys and isinstance(args, list) else []
        if not (argv and all(isinstance(word, str) for word in argv)):
            return []
        words = [os.path.basename(argv[0]), *argv[1:]]
        is_ours = words[:3] == [*PORTABLE, "mcp"] or words[:2] == ["git-chimera", "mcp"]
        return argv if is_ours else []

    def _keys(self, document: Document) -> Keys | None:
        servers = document.get([self.table])
        if self.is_list and isinstance(servers, list):
            places = ((self.table, at) for at in range(len(servers)))
            return next((k for k in places if document.get((*k, "name")) == SERVER_NAME), None)
        is_there = isinstance(servers, dict) and SERVER_NAME in servers
        return (self.table, SERVER_NAME) if is_there else None
