"""Every tool. A module here holds the tools of one subject, and imports the library lazily."""

from git_chimera.mcp.tool import Tool
from git_chimera.mcp.tools import (
    code,
    evidence,
    facts,
    playbook,
    playbook_maintenance,
    repl,
    review,
    search,
    turns,
)
from git_chimera.mcp.tools.memory import read, summaries, write

_MODULES = (
    search,
    write,
    read,
    summaries,
    facts,
    evidence,
    review,
    playbook,
    playbook_maintenance,
    code,
    repl,
    turns,
)
TOOLS = [value for module in _MODULES for value in vars(module).values() if isinstance(value, Tool)]
