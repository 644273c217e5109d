"""One model at one address, over HTTP."""

import http.client
import json
import os
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from git_chimera.errors import BadInputError, SystemFailureError
from git_chimera.models.dialects import DIALECTS
from git_chimera.store.record import Json
from git_chimera.util.text import one_line

TIMEOUT_SECONDS = 120.0
_MAX_REPLY_BYTES = 32 << 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class ModelError(SystemFailureError):
    def __init__(self, message: str, hint: str) -> None:
        super().__init__("MODEL_FAILED", message, hint)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the key to an address that the user never named."""

    def redirect_request(self, *args: Any) -> None:
        return None


class Endpoint:
    """The provider's usual key goes only to its own address; any other needs `key_variable`."""

    def __init__(
        self,
        model: str,
        api: str,
        url: str | None = None,
        *,
        key_variable: str | None = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        self.model, self.api, self.timeout = model, api, timeout
        self._dialect = dialect = DIALECTS[api]
        self.url = _base(url or dialect.url, dialect.prefix, dialect.chat_path)
        self.key_variable = key_variable or (
            dialect.key_variable if self.url == dialect.url else None
        )

    def __str__(self) -> str:
        return f"{self.model} ({self.api}, {self.url})"

    def complete(self, messages: Sequence[Json]) -> str:
        return "".join(self.reply(messages, stream=False))

    def reply(self, messages: Sequence[Json], *, stream: bool = True) -> Iterator[str]:
        """The reply in pieces. One that breaks off raises, after what did arrive."""
        body = {"model": self.model, **self._dialect.request(messages), "stream": stream}
        finished = False
        with self._answer(self._dialect.chat_path, body) as response:
            for event in _events(response):
                if event is not None and event.get("error"):
                    raise ModelError(f"{self}: {self._said(event)}", "See the server's log.")
                text, is_last = ("", True) if event is None else self._dialect.read(event)
                finished = finished or is_last
                if not isinstance(text, str):
                    raise TypeError(text)
                if text:
                    yield text
        if not finished:
            raise ModelError(f"the reply of {self} broke off", "Try again; see the server's log.")

    def models(self) -> list[str]:
        """The names that the server offers. Asking runs no model."""
        with self._answer(self._dialect.models_path, None) as response:
            listing = json.loads(response.read(_MAX_REPLY_BYTES))
            offered = listing.get("data") or listing.get("models") or []
            return [str(one.get("id") or one["name"]) for one in offered]

    @contextmanager
    def _answer(self, path: str, body: Json | None) -> Iterator[http.client.HTTPResponse]:
        headers = {"Content-Type": "application/json", **self._dialect.headers(self._key())}
        data = None if body is None else json.dumps(body).encode()
        proxies: dict[str, str] | None = {} if urlsplit(self.url).hostname in _LOOPBACK else None
        opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies), _NoRedirects)
        try:
            request = urllib.request.Request(self.url + path, data, headers)
            with opener.open(request, timeout=self.timeout) as response:
                yield response
        except urllib.error.HTTPError as error:
            with error:
                raise self._refusal(error) from None
        except (OSError, http.client.HTTPException) as error:
            raise ModelError(
                f"no answer from {self}: {getattr(error, 'reason', error)}",
                "Start the server, or correct its URL; a slow model needs a longer timeout.",
            ) from None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise ModelError(
                f"{self.url} does not answer as the {self.api} API does",
                f"Check the URL, and the API: one of {', '.join(DIALECTS)}.",
            ) from None

    def _key(self) -> str | None:
        if not self.key_variable:
            return None
        key = os.environ.get(self.key_variable, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            # A key that was pasted in place of the name must not be shown.
            name = self.key_variable if self.key_variable.isupper() else "that was named"
            raise ModelError(
                f"the environment variable {name} holds no key",
                "Set it where the program is started; an agent may have to be told to pass it on.",
            )
        return key

    def _refusal(self, error: urllib.error.HTTPError) -> ModelError:
        try:
            said = self._said(json.loads(error.read(1 << 16)))
        except (ValueError, OSError, AttributeError, http.client.HTTPException):
            said = error.reason
        hint = "Try again later, or see the server's log."
        if error.code in (401, 403):
            hint = f"Check the key in {self.key_variable}."
            hint = hint if self.key_variable else "Name the variable that holds this server's key."
        elif error.code < 429:
            hint = "Check the model's name, the URL and the API; or send less text."
        return ModelError(f"{self} answered {error.code}: {said}", hint)

    def _said(self, event: Json) -> str:
        problem = event.get("error", event)
        text = str(problem.get("message", problem) if isinstance(problem, dict) else problem)
        key = self._key()
        return one_line(text.replace(key, "[key]") if key else text, 300)


def _base(url: str, prefix: str, chat_path: str) -> str:
    """People paste `localhost:8080`, the base URL or the whole address."""
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if not is_usable or "@" in parts.netloc or parts.query:
            raise ValueError(url)
    except ValueError:
        raise BadInputError(
            "BAD_URL",
            "the model's URL must be http or https, with no password and no query",
            "Write it as http://127.0.0.1:8080/v1, and keep a key in an environment variable.",
        ) from None
    path = parts.path.rstrip("/").removesuffix(chat_path)
    return f"{parts.scheme}://{parts.netloc}{path or prefix}"


def _events(response: http.client.HTTPResponse) -> Iterator[Json | None]:
    """One JSON object, JSON lines or server-sent events. None stands for `[DONE]`."""
    left = _MAX_REPLY_BYTES
    while line := response.readline(left):
        left -= len(line)
        text = line.strip()
        if text == b"{":  # one object, laid out for reading
            text += response.read(left)
        if text and not text.startswith((b":", b"event:", b"id:", b"retry:")):
            text = text.removeprefix(b"data:").strip()
            yield None if text == b"[DONE]" else json.loads(text)
