"""OpenCode. It has plugins in place of hooks, so `opencode.js` sends the events, in our format."""

from git_chimera.agents import events
from git_chimera.agents.adapters import Adapter, interrupted
from git_chimera.agents.events import Ending, Event, Payload
from git_chimera.agents.spec import (
    TOOL_SECONDS,
    AgentSpec,
    PluginScript,
    ServerLayout,
    SettingsFile,
)

_PLUGIN = PluginScript("opencode.js")
_SERVER = ServerLayout(
    "mcp", has_args=False, settings={"type": "local", "timeout": TOOL_SECONDS * 1000}
)


class OpenCode(Adapter):
    AGENT = "opencode"
    SPEC = AgentSpec(
        "OpenCode",
        folder=".config/opencode",
        programs=("opencode",),
        project_files=(
            SettingsFile(".opencode/plugins/chimera.js", _PLUGIN),
            SettingsFile("opencode.json", _SERVER, instead="opencode.jsonc"),
        ),
        user_files=(
            SettingsFile("plugins/chimera.js", _PLUGIN),
            SettingsFile("opencode.json", _SERVER, instead="opencode.jsonc"),
        ),
        home_variable="OPENCODE_CONFIG_DIR",
    )
    WIRING = (
        ("SessionStart", ""),
        ("UserPromptSubmit", ""),
        ("PreToolUse", ""),
        ("PostToolUse", ""),
        ("PostCompact", ""),
        ("Stop", ""),
        ("SessionEnd", ""),
    )
    HEARD = (events.PROMPT, events.AFTER_COMMAND)
    SHELLS = ("bash",)
    FILE_TOOLS = ("read", "edit", "write")
    REPORTS_END = False
    FUNCTION_SHELLS = ("bash",)

    def ending(self, payload: Payload) -> Ending:
        result = payload.part("tool_response")
        code = result.number("exit")
        return (
            interrupted(result.text("output"))
            if code is None
            else Ending(code, result.text("output"))
        )

    def context(self, event: Event, text: str) -> dict[str, object]:
        return {"additionalContext": text}


ADAPTER = OpenCode()
