"""Rendering. Recorded text is only ever escaped into HTML: no script or style is made from it."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from git_chimera.api import Repository
from git_chimera.memory.entries import kind_of
from git_chimera.reliability.runs import last_line
from git_chimera.reliability.stats import Rate
from git_chimera.render.dashboard import charts
from git_chimera.render.dashboard.contents import gather
from git_chimera.render.wording import signed_by
from git_chimera.util.text import command_line, count, join_first, printable, short_id

MAX_BYTES = 5_000_000
ROWS = 200
_LONGEST_TEXT = 2000
_TONES = {
    "good": "VALIDATED CURRENT OK PASSED FRESH",
    "bad": "CONTRADICTED FAILING FAILED GONE DRIFT_ADVISORY",
    "warn": "UNSETTLED STALE FLAKY UNTRUSTED MISSING CHANGED MIXED INTERRUPTED",
}


def dashboard(repository: Repository, *, include_turns: bool = False) -> str:
    """The whole page. Its lists are shortened until it fits `MAX_BYTES`."""
    style, script = _asset("style.css"), _asset("script.js")
    policy = (
        "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none';"
        f" style-src {_digest(style)}; script-src {_digest(script)}"
    )
    template, rows = _environment().get_template("page.html"), ROWS
    while True:
        contents = gather(repository, rows, include_turns=include_turns)
        page = template.render(contents, style=style, script=script, policy=policy)
        if len(page.encode()) < MAX_BYTES or rows < 8:
            return page
        rows //= 2


def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.globals.update(
        LEFT=charts.LEFT, RIGHT=charts.RIGHT, TOP=charts.TOP, BOTTOM=charts.BOTTOM
    )
    environment.filters.update(
        bounds=_bounds,
        clip=_clip,
        command=lambda argv: command_line(argv, 200),
        counted=count,
        height=charts.height,
        key=_key,
        kind=lambda entry: kind_of(entry.record),
        last_line=last_line,
        number="{:,}".format,
        percent=lambda share: "-" if share is None else f"{share:.0%}",
        short_id=short_id,
        signed_by=signed_by,
        join_first=join_first,
        tail=_tail,
        tone=_tone,
        when=lambda at: at[:16].replace("T", " ") if at else "undated",
    )
    return environment


def _shown(value: Any) -> Any:
    """Whatever is printed: bounded, and with control and direction marks spelled out."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(_clip(value, _LONGEST_TEXT))
    return value


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _tail(text: str) -> str:
    whole = text.strip("\n")
    end = "\n".join(whole.split("\n")[-30:])[-1500:]
    return end if end == whole else f"…\n{end}"


def _bounds(rate: Rate) -> str:
    low, high = rate.interval
    return f"{low * 100:.0f}\N{EN DASH}{high:.0%}"


def _key(name: str | None) -> str:
    """Stands for a name where the filters compare it."""
    return hashlib.sha256(ascii(name).encode()).hexdigest()[:8] if name else ""


def _tone(word: str) -> str:
    return next((tone for tone, words in _TONES.items() if word.upper() in words.split()), "")
