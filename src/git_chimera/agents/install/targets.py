"""Where each agent keeps its settings, for a project and for the user."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from git_chimera.agents.events import AGENTS
from git_chimera.agents.install.document import Document
from git_chimera.agents.install.entries import Hooks, Server

INSTALLABLE = (*AGENTS, "continue")
#: Cursor puts the project's folder in place of this.
WORKSPACE = "${workspaceFolder}"

#: The agent's folder, the variable that moves the user's, and its programs.
_HOMES = {
    "claude-code": (".claude", "CLAUDE_CONFIG_DIR", ("claude",)),
    "codex": (".codex", "CODEX_HOME", ("codex",)),
    "gemini-cli": (".gemini", "", ("gemini",)),
    "cursor": (".cursor", "", ("cursor", "cursor-agent")),
    "kimi-code": (".kimi-code", "KIMI_CODE_HOME", ("kimi",)),
    "continue": (".continue", "", ("cn",)),
}
_CHECK_SECONDS = 1800  # Codex would cancel a tool, and so a test suite, after a minute


@dataclass(frozen=True)
class Target:
    agent: str
    path: Path
    entries: tuple[Hooks | Server, ...]
    #: What the agent wants in the file besides our entries.
    required: Mapping[str, object] = field(default_factory=dict)

    def document(self, text: str) -> Document:
        if self.path.suffix == ".toml":
            from git_chimera.agents.install.toml_document import TomlDocument

            return TomlDocument(text)
        if self.path.suffix == ".yaml":
            from git_chimera.agents.install.yaml_document import YamlDocument

            return YamlDocument(text)
        from git_chimera.agents.install.json_document import JsonDocument

        return JsonDocument(text)


def targets(agent: str, top: Path | None) -> list[Target]:
    """The files in the working tree at `top`; without one, the user's."""
    folder = top / _HOMES[agent][0] if top else _home(agent)
    hooks, server = Hooks(agent), Server()

    def file(path: Path | str, *entries: Hooks | Server, **required: object) -> Target:
        return Target(agent, folder / path, entries, required)

    if agent == "claude-code":
        beside = folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        servers = top / ".mcp.json" if top else beside / ".claude.json"
        return [file("settings.json", hooks), file(servers, server)]
    if agent == "codex":
        server = Server("mcp_servers", settings={"tool_timeout_sec": _CHECK_SECONDS})
        return [file("hooks.json", hooks), file("config.toml", server)]
    if agent == "gemini-cli":
        return [file("settings.json", Hooks(agent, ticks_per_second=1000), server)]
    if agent == "cursor":
        # It may start a server in any folder. The variable is only the server's second choice.
        if top:
            server = Server(settings={"env": {"CLAUDE_PROJECT_DIR": WORKSPACE}})
        else:
            server = Server(arguments=("--project", WORKSPACE))
        return [file("hooks.json", Hooks(agent, "flat"), version=1), file("mcp.json", server)]
    if agent == "kimi-code":
        in_home = [] if top else [file("config.toml", Hooks(agent, "listed"))]
        return [*in_home, file("mcp.json", server)]
    server = Server(is_list=True)
    main = file("config.yaml", server)
    own = file("mcpServers/chimera.yaml", server, name="git chimera", version="1.0.0", schema="v1")
    # Making a config.yaml would hide the user's older config.json, or Continue's defaults.
    return [main if not top and main.path.exists() and not own.path.exists() else own]


def detect(top: Path | None) -> list[str]:
    """The agents that have a folder in the project or the user's home, or a program on PATH."""
    return [
        agent
        for agent, (folder, _, programs) in _HOMES.items()
        if (top and (top / folder).is_dir())
        or _home(agent).is_dir()
        or any(map(shutil.which, programs))
    ]


def _home(agent: str) -> Path:
    folder, variable, _ = _HOMES[agent]
    moved = os.environ.get(variable)
    return Path(moved).expanduser().absolute() if moved else Path.home() / folder
