"""How every command gives its result.

The result goes to stdout, and so does the line that says there is none. Remarks about it, such
as that a list goes on, go to stderr, where they do not spoil a pipe.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from git_chimera.cli.output import say, say_json

T = TypeVar("T")


class Result(Protocol):
    def to_json(self) -> Mapping[str, Any]: ...


def say_result(result: Result | Mapping[str, Any], as_json: bool, *lines: str) -> None:
    if as_json:
        say_json(result if isinstance(result, Mapping) else result.to_json())
    else:
        say(*lines)


def say_made(result: Result | Mapping[str, Any], as_json: bool, oid: str, sentence: str) -> None:
    """For a record that scripts go on to use: on a pipe, its whole id and nothing else."""
    say_result(result, as_json, sentence if sys.stdout and sys.stdout.isatty() else oid)


def limit_plus_one(limit: int | None) -> int | None:
    """How many to ask for, so as to know whether the list goes on."""
    return limit and limit + 1


def say_list(
    key: str,
    found: Sequence[T],
    limit: int | None,
    as_json: bool,
    lines: Callable[[Sequence[T]], Sequence[str]],
    empty: str,
    to_json: Callable[[Any], object] = lambda item: item.to_json(),
    **more_json: object,
) -> None:
    """The first `limit` of `found`, which holds at least one more if there is one."""
    shown = found[:limit]
    more = len(found) > len(shown)
    if as_json:
        say_json({"count": len(shown), "more": more, key: list(map(to_json, shown)), **more_json})
    else:
        say(*lines(shown) or [empty])
        say_more(more)


def say_more(left_out: int | bool) -> None:
    """That a list goes on: by how many, or True if that is not known."""
    if left_out:
        number = "" if left_out is True else f"{left_out:,} "
        say(f"... and {number}more; --all lists them.", err=True)


def say_hint(hint: str | None) -> None:
    if hint:
        say(f"hint: {hint}", err=True)
