"""Replies that are cut off or refused, busy servers, and prompts that are too long."""

import json
import ssl
import threading
from datetime import UTC, datetime, timedelta

import pytest
from chat.mock_model import MockModel
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from git_chimera.chat.openai_shapes import Reply
from git_chimera.errors import ChimeraError
from git_chimera.models.endpoint import Endpoint
from git_chimera.models.side import SideModel

HELLO = [{"role": "user", "content": "Hi"}]


def lines(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def openai(key, reason=None, **said):
    return {"choices": [{"index": 0, key: said, "finish_reason": reason}]}


def anthropic(reason):
    text = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Half a"}}
    end = {"type": "message_delta", "delta": {"stop_reason": reason}}
    return lines(text, end, {"type": "message_stop"})


FLAWED = [
    ("ollama", lines({"message": {"content": "Half a"}, "done": True, "done_reason": "length"})),
    ("openai", lines(openai("message", "length", content="Half a"))),
    ("openai", lines(openai("delta", content="Half a"), openai("delta", "content_filter"))),
    ("openai", lines(openai("message", "stop", refusal="Half a"))),
    ("anthropic", anthropic("max_tokens")),
    ("anthropic", anthropic("refusal")),
    ("anthropic", lines({"content": [{"text": "Half a"}], "stop_reason": "max_tokens"})),
]


@pytest.mark.parametrize(("api", "body"), FLAWED)
def test_a_flawed_reply_raises_after_what_did_arrive(model, api, body):
    model.scripted = [(200, {}, body)]
    reply = Endpoint("tiny", api, model.url).reply(HELLO)
    assert next(reply) == "Half a"
    with pytest.raises(ChimeraError, match=r"cut off|refused to answer"):
        next(reply)


def test_chat_fails_and_logs_a_cut_off_reply_with_a_mark(repo, model):
    model.configure(repo)
    model.scripted = [(200, {}, FLAWED[0][1])]
    done = repo.chimera("chat", "Hi", code=3)
    assert "was cut off" in done.stderr
    assert repo.open().turns.history()[0].turn.assistant == "Half a\n[cut off]"


def test_thinking_that_never_ends_is_no_answer(model):
    model.pieces = ["<think>I should consider whether"]
    with pytest.raises(ChimeraError, match="cut off"):
        SideModel(Endpoint("tiny", "ollama", model.url)).summarize("Notes")


@pytest.mark.parametrize(
    ("event", "flaw"),
    [
        (openai("message", "length", content="Half a"), "cut off"),
        (openai("message", "stop", content="Whole"), None),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "refused"),
        ({"type": "response.incomplete", "response": {"status": "incomplete"}}, "cut off"),
    ],
)
def test_the_openai_client_sees_a_flaw(event, flaw):
    reply = Reply()
    reply.take(event)
    assert reply.flaw == flaw


def test_content_may_come_in_parts(model):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Yes"}]
    model.scripted = [(200, {}, json.dumps(openai("message", "stop", content=parts)))]
    assert Endpoint("tiny", "openai", model.url).complete(HELLO) == "Yes"


def test_ollama_is_asked_for_a_context_that_holds_the_prompt(model):
    endpoint = Endpoint("tiny", "ollama", model.url)
    endpoint.complete(HELLO)
    endpoint.complete([{"role": "user", "content": "word " * 60_000}])
    assert [body.get("options") for body in model.requests] == [None, {"num_ctx": 131_072}]
    assert model.requests[1]["truncate"] is False


@pytest.mark.parametrize("after", ["0", "Wed, 21 Oct 2015 07:28:00 GMT"])
def test_a_busy_server_is_asked_again_twice(model, after):
    endpoint = Endpoint("tiny", "openai", model.url)
    model.scripted = [(429, {"Retry-After": after}, "{}"), (529, {"Retry-After": after}, "")]
    assert endpoint.complete(HELLO)
    model.scripted = [(429, {"Retry-After": after}, "{}")] * 3
    with pytest.raises(ChimeraError, match="429"):
        endpoint.complete(HELLO)
    assert len(model.requests) == 6


@pytest.mark.parametrize(
    ("headers", "error", "hint"),
    [({"Retry-After": "3600"}, {}, "in 3,600 s"), ({}, {"code": "insufficient_quota"}, "billing")],
)
def test_a_wait_that_cannot_help_is_not_made(model, headers, error, hint):
    model.scripted = [(429, headers, json.dumps({"error": error}))]
    with pytest.raises(ChimeraError) as caught:
        Endpoint("tiny", "openai", model.url).complete(HELLO)
    assert hint in caught.value.hint
    assert len(model.requests) == 1


def test_an_unknown_certificate_is_not_taken_for_a_stopped_server(tmp_path):
    key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=localhost")
    times = (datetime.now(UTC) - timedelta(days=1), datetime.now(UTC) + timedelta(days=1))
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *times).sign(key, None)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "server.pem").write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    with MockModel() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(ChimeraError, match="certificate") as caught:
            Endpoint("tiny", "openai", server.url.replace("http", "https")).complete(HELLO)
    assert "SSL_CERT_FILE" in caught.value.hint
