"""A model server on loopback that speaks the Ollama, OpenAI and Anthropic APIs."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CALL = {"id": "call_1", "type": "function", "function": {"name": "ls", "arguments": '{"a": 1}'}}


class MockModel(ThreadingHTTPServer):
    """`pieces` is what it says. `fault` is a status, "cut", "html" or "tool".

    Each of `scripted` is a status, headers and a body, and answers one request before all that.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pieces, self.fault, self.requests, self.headers = ["Use ", "the caché."], None, [], []
        self.scripted = []

    def configure(self, repo, api="ollama"):
        for key, value in {"": "tiny", "Api": api, "Url": self.url, "Timeout": "30"}.items():
            repo.git("config", f"chimera.sideModel{key}", value)


@contextmanager
def mock_model():
    with MockModel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    timeout = 30

    def log_message(self, *args):
        pass

    def do_GET(self):
        listings = {"/api/tags": {"models": [{"name": "tiny:latest"}]}}
        self.server.headers.append(self.headers)
        self._send(200, json.dumps(listings.get(self.path, {"data": [{"id": "tiny"}]})))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.headers.append(self.headers)
        if self.server.scripted:
            status, headers, text = self.server.scripted.pop(0)
            return self._send(status, text, headers=headers)
        fault, pieces = self.server.fault, self.server.pieces
        if isinstance(fault, int):
            said = f"refused {self.headers.get('Authorization')}"
            return self._send(fault, json.dumps({"error": {"message": said}}))
        if fault == "html":
            return self._send(200, "<html>")
        whole, events = _ANSWERS[self.path](pieces, fault == "tool")
        if not body.get("stream"):
            return self._send(200, json.dumps(whole, indent=1))
        lines = [json.dumps(event) for event in events[: 1 if fault == "cut" else None]]
        if self.path == "/api/chat":
            return self._send(200, "\n".join(lines) + "\n", "application/x-ndjson")
        lines += ["[DONE]"] * (fault != "cut" and "completions" in self.path)
        stream = "".join(f": ping\r\n\r\ndata: {line}\r\n\r\n" for line in lines)
        return self._send(200, stream, "text/event-stream")

    def _send(self, status, text, kind="application/json", headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", kind)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(text.encode())


def _ollama(pieces, tool):
    def said(text, done):
        return {"message": {"role": "assistant", "content": text}, "done": done}

    return said("".join(pieces), True), [*(said(p, False) for p in pieces), said("", True)]


def _openai(pieces, tool):
    def said(key, value, end=None):
        choice = {"index": 0, key: value, "finish_reason": end}
        kind = "chat.completion.chunk" if key == "delta" else "chat.completion"
        return {"id": "1", "object": kind, "created": 0, "model": "tiny", "choices": [choice]}

    whole, deltas = {"content": "".join(pieces)}, [{"content": piece} for piece in pieces]
    if tool:
        whole = {"content": None, "tool_calls": [CALL]}
        first = {**CALL, "function": {"name": "ls", "arguments": '{"a"'}}
        parts = (first, {"function": {"arguments": ": 1}"}})
        deltas = [{"tool_calls": [{"index": 0, **part}]} for part in parts]
    deltas[0]["role"] = "assistant"
    events = [*(said("delta", delta) for delta in deltas), said("delta", {}, "stop")]
    events.append({**events[-1], "choices": []})  # as usage arrives
    return said("message", {"role": "assistant", **whole}, "stop"), events


def _responses(pieces, tool):
    content = [{"type": "output_text", "text": "".join(pieces), "annotations": []}]
    whole = {"object": "response", "output": [{"type": "message", "content": content}]}
    deltas = [{"type": "response.output_text.delta", "delta": piece} for piece in pieces]
    return whole, [*deltas, {"type": "response.completed", "response": whole}]


def _anthropic(pieces, tool):
    deltas = [{"type": "content_block_delta", "delta": {"text": piece}} for piece in pieces]
    whole = {"type": "message", "content": [{"type": "text", "text": "".join(pieces)}]}
    return whole, [*deltas, {"type": "message_stop"}]


_ANSWERS = {
    "/api/chat": _ollama,
    "/v1/chat/completions": _openai,
    "/v1/responses": _responses,
    "/v1/messages": _anthropic,
}
