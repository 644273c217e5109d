"""Every tool. A module here holds the tools of one subject, and imports the library lazily."""

from git_chimera.mcp.tool import Tool
from git_chimera.mcp.tools import (
    browsing,
    code,
    evidence,
    facts,
    playbook,
    private,
    recalling,
    repl,
    saving,
    summing_up,
    upkeep,
)

_MODULES = (
    recalling,
    saving,
    browsing,
    summing_up,
    facts,
    evidence,
    playbook,
    upkeep,
    code,
    repl,
    private,
)
TOOLS = [value for module in _MODULES for value in vars(module).values() if isinstance(value, Tool)]
