"""Files as editors, Windows and web pages leave them give the same values, or name the cause."""

from base64 import b64encode
from datetime import UTC, date, datetime

import pytest

from git_chimera.errors import BadInputError
from git_chimera.ledger.policy.parser import parse_policy
from git_chimera.memory.turns import importing as chat
from git_chimera.playbook.requests import checked_operations, parse_batch
from git_chimera.redact.engine import Redactor
from git_chimera.store.signing.signers import parse_signers
from git_chimera.store.signing.sshsig import KEY_TYPE, pack
from git_chimera.util.times import parse_day_or_time

KEY = "ssh-ed25519 " + b64encode(pack(KEY_TYPE, bytes(32))).decode()


def commands(data):
    return [check.argv[-1] for check in parse_policy(data, "f").checks.values()]


def principals(data):
    return [entry.principals for entry in parse_signers(data, "f").entries]


def contents(data):
    return [operation.content for operation in checked_operations(parse_batch(data, "f"))]


def prompts(data):
    return [turn.user for turn in chat.parse(data, "f", Redactor({}))]


#: Each reader, and what one item of its file looks like.
ITEMS = {
    commands: '[checks.NAME]\nrun = "make NAME"\n',
    principals: f"NAME {KEY}\n",
    contents: '{"type": "ADD", "content": "NAME"}\n',
    prompts: '{"messages": [{"role": "user", "content": "NAME"}]}\n',
}
SAVED = {
    "bom": lambda a, b: (a + b).encode("utf-8-sig"),
    "crlf": lambda a, b: (a + b).replace("\n", "\r\n").encode(),
    "cr": lambda a, b: (a + b).replace("\n", "\r").encode(),
    "utf-16": lambda a, b: (a + b).encode("utf-16"),
    "utf-16 without a bom": lambda a, b: (a + b).encode("utf-16-le"),
    "utf-32": lambda a, b: (a + b).encode("utf-32"),
    "two joined": lambda a, b: a.encode("utf-8-sig") + b.encode("utf-8-sig"),
    "dos ending": lambda a, b: f"{a}{b}\x1a".encode(),
    "comments": lambda a, b: f"# ours\n\n{a}# theirs\n{b.rstrip()}".encode(),
}


def two_items(read):
    first, second = (ITEMS[read].replace("NAME", name) for name in ("one", "café"))
    return first, second.replace("checks.café", "checks.two")


@pytest.mark.parametrize("read", ITEMS)
def test_however_it_was_saved(read):
    for how, save in SAVED.items():
        assert read(save(*two_items(read))) == ["one", "café"], how
    with pytest.raises(BadInputError, match=r"line [24].* not UTF-8"):
        read("".join(two_items(read)).encode("cp1252"))


@pytest.mark.parametrize("read", [contents, prompts])
@pytest.mark.parametrize(
    "shape", ["```json\n[A,\nB]\n```\n", "[\n  A, // first\n  B, # last\n]", "A,\nB,\n"]
)
def test_json_as_people_and_models_write_it(read, shape):
    first, second = (item.strip()[:-1] + ",}" for item in two_items(read))
    text = shape.replace("B", "\0").replace("A", first).replace("\0", second)
    assert read(text.replace("café", "a, ] // b").encode()) == ["one", "a, ] // b"]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (commands, '[checks.a]\nrun = "make\xa0test"', "checks.a.run has a no-break space"),
        (commands, '[checks.a]\nrun =\xa0"make"', r"line 2.* no-break space \(U\+00A0\)"),
        (commands, "[checks.a]\nrun = \u201cmake\u201d", "line 2.* left double quotation mark"),
        (commands, '```toml\n[checks.a]\nrun = "make"\n```', "line 1.*```toml"),
        (commands, "a." * 100_000 + "a = 1", "nested too deeply"),
        (contents, "[\n{\u201ctype\u201d: 1}]", "line 2.* left double quotation mark"),
        (contents, '[{"type": "ADD"},\n {"type" "ADD"}]', "line 2"),
        (contents, '{"type": "ADD", "type": "REMOVE"}', "line 1: a key is repeated"),
        (contents, "", "it is empty"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:20],
)
def test_an_error_names_the_cause(read, text, cause):
    with pytest.raises(BadInputError, match=cause):
        read(text.encode())


def test_a_quoted_no_break_space_is_meant():
    assert commands("[checks.a]\nrun = \"grep 'a\xa0b'\"".encode()) == ["a\xa0b"]


def test_times_as_they_are_typed():
    noon = datetime(2026, 3, 31, 12, tzinfo=UTC)
    for text in ("2026-03-31t12:00z", " 2026-03-31\xa012:00:00 UTC", "2026-03-31T14:00+02:00"):
        assert parse_day_or_time(text) == noon
    assert type(parse_day_or_time("2026-03-31")) is date
    with pytest.raises(ValueError, match="'01/02/2026' is not an ISO 8601 time"):
        parse_day_or_time("01/02/2026")
