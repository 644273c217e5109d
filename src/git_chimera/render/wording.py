"""How every report words a signer and a time."""

from typing import TYPE_CHECKING, Protocol

from git_chimera.util.text import age, one_line
from git_chimera.util.times import time_or_none

if TYPE_CHECKING:
    from git_chimera.store.signing.signers import Signer

_KEY_PREFIX = "SHA256:"
_KEY_DIGITS = 10


def short_key(name: str) -> str:
    """A key's fingerprint, cut as an id is. Any other name stays."""
    return name[: len(_KEY_PREFIX) + _KEY_DIGITS] if name.startswith(_KEY_PREFIX) else name


def signed_by(signer: "Signer | None") -> str | None:
    """By name if the signers file has the key."""
    if signer is None:
        return None
    return f"signed by {one_line(signer.principal or short_key(signer.fingerprint))}"


def clock_time(at: str | None) -> str:
    moment = time_or_none(at)
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC" if moment else "undated"


def when(at: str | None) -> str:
    """For a record shown by itself. A list gives only the age."""
    exact = clock_time(at)
    return f"{exact} ({age(at)})" if exact != "undated" else exact


def listed(*parts: str | None, between: str = ", ") -> str:
    """The parts that are not empty."""
    return between.join(filter(None, parts))


class Remarked(Protocol):
    def remarks(self) -> list[str]: ...


def marked(text: str, record: Remarked) -> str:
    """Return a record's text with what a reader must know about it, such as a missing signature."""
    return text + "".join(f" ({remark})" for remark in record.remarks())
