"""One model of what happens in a conversation, whichever agent holds it.

Most events need no work, and an agent waits for each. So this module, and all that runs before
`hooks/triage.py` has decided, imports nothing that `json` has not loaded already.
"""

from git_chimera.agent_registry import AGENTS as AGENTS
from git_chimera.agent_registry import ALIASES as ALIASES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

START = "start"
SUBAGENT = "subagent"  # one starts, with none of the conversation's context
COMPACTED = "compacted"
MODEL = "model"
PROMPT = "prompt"
FILES = "files"  # about to be edited or, where the agent cannot be told then, just read or edited
BEFORE_COMMAND = "before-command"
AFTER_COMMAND = "after-command"
TOOL = "tool"  # one of our MCP tools is about to be called
REPLY = "reply"
STOP = "stop"
END = "end"


class Payload:
    """An agent's JSON object. A field that is absent, or of another type, reads as empty."""

    def __init__(self, value: object) -> None:
        self.fields: dict[str, Any] = value if isinstance(value, dict) else {}

    def part(self, key: str) -> "Payload":
        return Payload(self.fields.get(key))

    def items(self, key: str) -> list[object]:
        value = self.fields.get(key)
        return value if isinstance(value, list) else []

    def text(self, *keys: str) -> str:
        """The first of these fields that holds text, whole or as a list of parts."""
        for key in keys:
            value = self.fields.get(key)
            if isinstance(value, list):
                parts = (Payload(part).fields.get("text") for part in value)
                value = "\n".join(part for part in parts if isinstance(part, str))
            if value and isinstance(value, str):
                return value
        return ""

    def number(self, key: str) -> int | None:
        value = self.fields.get(key)
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        return int(value) if abs(value) < 1 << 40 else None

    def has(self, *keys: str) -> bool:
        return any(self.fields.get(key) for key in keys)


class Ending:
    """How a shell line ended. Without an exit code, `reason` says why there is none."""

    def __init__(
        self,
        exit_code: int | None,
        stdout: str = "",
        stderr: str | None = None,
        reason: str = "",
        *,
        has_failed: bool = False,
        task: str | None = None,
    ) -> None:
        self.exit_code = exit_code
        self.stdout = stdout
        self.stderr = stderr  # None where both streams came as one
        self.reason = reason or "the agent reported no exit status"
        #: The line ended with another code than 0, whether or not the agent says which.
        self.has_failed = has_failed or bool(exit_code)
        #: Set while the line goes on in the background: the agent's id for it, or "".
        self.task = task
        #: The line ran to its end, although its exit code may be unknown.
        self.is_complete = not reason


class Event:
    kind = ""
    agent = ""
    hook = ""  # the agent whose hook was run: Cursor runs Claude Code's too
    name = ""  # the agent's own word for it
    conversation = ""
    cwd = ""
    model = ""
    #: The file in which the agent keeps its own record of the conversation.
    transcript = ""
    #: For a start: "resume" if the conversation goes on from an earlier run of the agent.
    source = ""
    #: The agent passes on to its model what the hook answers.
    is_heard = False
    #: The prompt, the reply, or the summary that a compaction left.
    text = ""
    paths: tuple[str, ...] = ()
    #: The files were only read.
    is_read = False
    command = ""
    command_folder = ""  # if not `cwd`
    #: `cwd` is this command's alone, and says nothing about where the agent is.
    has_own_folder = False
    call_id = ""
    #: Tells two runs of one command apart where there is no `call_id`.
    stamp = ""
    ending = Ending(None)
    duration_ms: int | None = None
    #: A stop that follows a block, or that the user or an error forced.
    must_stop = False
    #: When the hook read it, on the wall clock.
    arrived = 0.0
    #: On the monotonic clock: after this the agent has gone on, and no answer reaches it.
    deadline = float("inf")


class Answer:
    """`context` is for the model to read, `block` tells it why it should not stop yet, and
    `notice` is one line for the user."""

    def __init__(self, context: str = "", block: str = "", notice: str = "") -> None:
        self.context = context
        self.block = block
        self.notice = notice
