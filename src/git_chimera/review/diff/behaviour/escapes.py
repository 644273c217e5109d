"""The ways in which a failed assertion can leave its test passing."""

import re

from git_chimera.code.outline import Definition
from git_chimera.review.diff.behaviour import matchers
from git_chimera.review.diff.syntax.code import NOTHING, Code
from git_chimera.review.diff.syntax.values import names_in

#: Why an assertion has no effect, as the end of "an assertion that now ...".
CAUGHT = "has its failure caught and ignored"

_CATCHES_ASSERTIONS = {"AssertionError", "AssertionFailedError", "BaseException", "Throwable"}
_TIMERS = ("setTimeout", "setImmediate", "setInterval")


def covers_assertions(error_types: Code, language: str) -> bool:
    """Return whether a failed assertion is one of the errors that this code names."""
    broad = "Exception" if language == "python" else "Error"
    return bool(names_in(error_types) & {*_CATCHES_ASSERTIONS, broad})


def swallows(error_types: Code, handler: Code, language: str) -> bool:
    """Return whether a handler catches a failed assertion and lets the test pass."""
    if names_in(error_types) and not covers_assertions(error_types, language):
        return False
    return not any(
        matchers.is_failure(code)
        or code.kind == "assert"
        or matchers.assertions_in(code, lambda same: same, language)
        for code in handler.walk()
    )


def of_callbacks(call: Code, test: Definition, function: Code) -> str:
    """Return why the assertions in the callbacks of a call have no effect, if they have none."""
    handlers = [part for part in call.arguments if part.kind == "function"]
    if call.last_name == "catch" and handlers:
        return CAUGHT if swallows(NOTHING, handlers[0], test.language) else ""
    if call.last_name in _TIMERS:
        waits = function.parts[0].parts or re.search(r"Promise|await|Timers?|tick", test.text)
        return "" if waits else "runs after the test has ended"
    return CAUGHT if call.last_name == "catch_unwind" else ""


def unawaited(statement: Code) -> str:
    """Say so if a statement starts an asynchronous assertion and does not wait for it."""
    if statement.kind != "call" or not {"rejects", "resolves"} & {*statement.dotted.split(".")}:
        return ""
    parent = statement.node.parent if statement.node else None
    return "is not awaited" if parent and parent.type == "expression_statement" else ""
