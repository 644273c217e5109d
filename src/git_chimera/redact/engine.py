"""Removing secrets from text before it is hashed, by the rules and by the environment."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import partial

from git_chimera.redact.rules import (
    MARK,
    NAME,
    NAME_TRIGGERS,
    PLACEHOLDER,
    RULES,
    SHORTEST_VALUE,
    Rule,
)

_TRIGGERS = tuple({word for rule in RULES for word in rule.triggers})

_SECRET_VARIABLE = (
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIALS?)(?:_|\d*$)"
    r"|(?:^|_)(?:PASS|PAT|DSN|AUTH)$|_(?:KEY|PWD)\d*$"
)
_PLAIN_VARIABLE = r"^GIT_CONFIG_KEY|PUBLIC|_(?:FILE|PATH|DIR|URL|NAME|TYPE|ENABLED|LIMIT|TTL)$"


def secret_values(environment: Mapping[str, str]) -> list[str]:
    """The values of the variables whose names suggest a secret, longest first."""
    values: set[str] = set()
    for name, value in environment.items():
        if not re.search(_SECRET_VARIABLE, name.upper()) or re.search(_PLAIN_VARIABLE, name):
            continue
        if os.path.isabs(value) and os.path.exists(value):
            continue
        spellings = (value, json.dumps(value)[1:-1], _percent_encoded(value), *value.splitlines())
        if len(value.strip()) >= SHORTEST_VALUE:
            values.update(spelling.strip() for spelling in spellings)
    long_enough = (value for value in values if len(value) >= SHORTEST_VALUE)
    return sorted(long_enough, key=len, reverse=True)


def _percent_encoded(value: str) -> str:
    from urllib.parse import quote

    return quote(os.fsencode(value), safe="")


class Redactor:
    """Redacts by the rules, and the secret values of `environment` (default: this process's)."""

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self._values = secret_values(os.environ if environment is None else environment)

    def text(self, text: str) -> str:
        text = self._hide_values(text)
        for rule in _triggered(text):
            text = re.sub(rule.pattern, partial(_replace, rule), text)
        return text

    def argv(self, argv: Sequence[str]) -> tuple[str, ...]:
        """Redact arguments, also where only an earlier argument gives the secret away."""
        redacted: list[str] = []
        for index, argument in enumerate(argv):
            previous = argv[index - 1] if index else ""
            if _is_secret_flag(previous) and not argument.startswith(("-", MARK)):
                redacted.append(f"{MARK}:secret]")
                continue
            flag, _, value = argument.partition("=")
            if value and _is_secret_flag(flag) and not value.startswith(MARK):
                redacted.append(f"{flag}={MARK}:secret]")
                continue
            alone = self.text(argument)
            if value and alone.startswith(f"{flag}={MARK}") and re.fullmatch(r"\w+", flag):
                alone = alone[: alone.index("]") + 1]  # the value of `env NAME=two words`
            elif index and (previous.startswith(("-", "aws_")) or argument.startswith("-")):
                lead = self.text(" ".join(argv[max(index - 8, 0) : index])[-250:]) + " "
                together = self.text(lead + alone)
                alone = together.removeprefix(lead) if together.startswith(lead) else alone
            redacted.append(alone)
        return tuple(redacted)

    def field(self, name: str, text: str) -> str:
        """Redact the value of a mapping, where the key alone may say that it is a secret."""
        is_secret = re.search(rf"(?i)(?:{NAME})$", name[-40:]) and not text.startswith(MARK)
        if is_secret and not re.fullmatch(PLACEHOLDER, text):
            return f"{MARK}:secret]"
        return self.text(text)

    def kinds(self, text: str) -> list[str]:
        """The kinds of secret that `text` still holds."""
        found = {"env"} if self._hide_values(text) != text else set()
        for rule in _triggered(text):
            if any(_replace(rule, match) != match[0] for match in re.finditer(rule.pattern, text)):
                found.add(rule.kind)
        return sorted(found)

    def _hide_values(self, text: str) -> str:
        for value in self._values:
            if value in text:
                # Earlier marks are matched first, so that a value such as "secret" skips them.
                pattern = rf"\[REDACTED:[a-z-]+\]|({re.escape(value)})"
                text = re.sub(pattern, lambda hit: f"{MARK}:env]" if hit[1] else hit[0], text)
        return text


def _is_secret_flag(argument: str) -> bool:
    if not argument.startswith("-") or not any(w in argument.lower() for w in NAME_TRIGGERS):
        return False
    return re.fullmatch(rf"(?i)--?+(?!no-)[\w-]{{0,40}}?(?:{NAME})", argument) is not None


def _triggered(text: str) -> list[Rule]:
    lowered = text.lower().replace("passed", " ")  # or every test run would compile the rules
    found = set(filter(lowered.__contains__, _TRIGGERS))
    return [rule for rule in RULES if not found.isdisjoint(rule.triggers)] if found else []


def _replace(rule: Rule, match: re.Match[str]) -> str:
    group = match.lastindex or 0
    secret = match[group]
    is_marked = secret.startswith(MARK) or match.string.endswith(f"{MARK}:", 0, match.start(group))
    if is_marked or not rule.applies(match, secret):
        return match[0]
    before = match.string[match.start() : match.start(group)]
    return f"{before}{MARK}:{rule.kind}]{match.string[match.end(group) : match.end()]}"
