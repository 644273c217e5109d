"""Telling what a user typed from the text that agents and hooks send in the user's name.

Hooks use this before they know whether there is work to do, so it imports nothing.
"""

#: Every message with which a hook of ours sends an agent back starts with this.
SENT_BACK = "git chimera sends this turn back:"

#: Agents wrap their own additions to a prompt in these elements.
_ADDED_ELEMENTS = (
    "task-notification system-reminder system_reminder system_notification hook_context"
    " hook_prompt session_context state_snapshot environment_context user_instructions"
    " turn_aborted subagent_notification current_datetime local-command-stdout"
    " local-command-stderr local-command-caveat bash-stdout bash-stderr ide_opened_file"
    " ide_selection user-prompt-submit-hook"
)
_ADDED_MESSAGES = (
    SENT_BACK,
    "Stop hook feedback:",
    "[Request interrupted by user",
    "[SYSTEM NOTIFICATION",
    "This session is being continued from a previous conversation",
    "# AGENTS.md instructions for ",
)


def typed_by_user(prompt: str) -> str:
    """Return the part of a prompt that the user typed, which may be nothing.

    An agent's additions are removed only at the start and the end, so a prompt that mentions such
    an element in the middle of a sentence stays whole.
    """
    text = prompt.strip()
    for _ in range(100):
        shorter = _without_one_addition(text)
        if shorter is None:
            break
        text = shorter.strip()
    return "" if text.startswith(_ADDED_MESSAGES) else text


def _without_one_addition(text: str) -> str | None:
    for name in _ADDED_ELEMENTS.split():
        closing = f"</{name}>"
        if text.startswith((f"<{name}>", f"<{name} ")) and closing in text:
            return text.partition(closing)[2]
        if text.endswith(closing) and (start := text.rfind(f"\n<{name}>")) >= 0:
            return text[:start]
    return None
