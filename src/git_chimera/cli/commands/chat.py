import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from git_chimera.cli.options import Count, choice, json_option, open_repository, session_option
from git_chimera.cli.output import say, say_error, say_json
from git_chimera.errors import BadInputError, ChimeraError
from git_chimera.util.read import decode_user_file, read_stream
from git_chimera.util.text import printable

if TYPE_CHECKING:
    from git_chimera.chat.conversation import Conversation, Exchange


_MAX_INPUT_BYTES = 512 << 10


@click.command("chat")
@click.argument("message", nargs=-1)
@click.option("--model", "-m", metavar="NAME", help="The model (default: chimera.sideModel).")
@click.option(
    "--api",
    type=choice(("ollama", "openai", "anthropic")),
    help="What the server speaks (default: openai if the URL holds /v1, else ollama).",
)
@click.option("--url", metavar="URL", help="The server (default: the API's usual address).")
@click.option("--key-env", "key_variable", metavar="NAME", help="The variable that holds its key.")
@click.option(
    "--timeout",
    type=Count(1, 86_400),
    metavar="SECONDS",
    help="Give up after this much silence (default: 120).",
)
@click.option("--system", default="", metavar="TEXT", help="Instructions for the model.")
@session_option("Name the conversation, or go on with it.")
@click.option(
    "--budget",
    type=Count(0, 1 << 20),
    default=2000,
    metavar="TOKENS",
    help="Of project context; 0 for none (default: 2000).",
)
@click.option("--no-log", is_flag=True, help="Do not log the turns.")
@json_option
def command(
    message: tuple[str, ...],
    model: str | None,
    system: str,
    session: str | None,
    budget: int,
    no_log: bool,
    as_json: bool,
    **server: Any,
) -> None:
    """Talk to a model that is given the project's memory.

    With MESSAGE it answers once. Without, it is a conversation, which Ctrl-D ends. Piped input
    is one message; the turns are logged privately.

    \b
      git chimera chat --model llama3.2 "What did we decide about caching?"
      git chimera chat --model local --url http://127.0.0.1:8080/v1
    """
    from git_chimera.chat.conversation import Conversation
    from git_chimera.models.side import SETTING, endpoint_of

    repository = open_repository()
    config = repository.store.repo.config
    if not (model := model or config.get(SETTING)):
        raise BadInputError("NO_MODEL", "no model is named", f"Give --model, or set {SETTING}.")
    endpoint = endpoint_of(config, model, **server)
    talk = Conversation(
        repository, endpoint, system=system, session=session, budget=budget, log=not no_log
    )
    if message or as_json or not sys.stdin.isatty():
        if not (text := " ".join(message) or _piped()).strip():
            raise BadInputError("EMPTY_TEXT", "the message is empty", "Give one, in quotes.")
        exchange = talk.say(text) if as_json else _streamed(talk, text)
        if as_json:
            say_json({"session_id": talk.session, "model": model, **exchange.to_json()})
        return
    say(f"Talking to {endpoint}, as {talk.session}. Ctrl-D ends it.", err=True)
    for text in _typed():
        try:
            with suppress(KeyboardInterrupt):
                _streamed(talk, text)
        except ChimeraError as error:
            say_error(error)


def _streamed(talk: "Conversation", text: str) -> "Exchange":
    last = "\n"

    def show(piece: str) -> None:
        nonlocal last
        last = piece
        print(printable(piece.replace("\r", "")), end="", flush=True)

    try:
        return talk.say(text, show)
    finally:
        if not last.endswith("\n"):
            say("")


def _typed() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives `input` its line editing)
    with suppress(EOFError):
        while (text := input("> ").strip()) not in ("/exit", "/quit", "/bye"):
            if text:
                yield text


def _piped() -> str:
    data = read_stream(sys.stdin.buffer, _MAX_INPUT_BYTES)
    with suppress(UnicodeDecodeError):
        if len(data) <= _MAX_INPUT_BYTES:
            return decode_user_file(data).strip()
    raise BadInputError(
        "BAD_MESSAGE", "a message must be UTF-8 text of at most 512 KiB", "Send a part of it."
    )
