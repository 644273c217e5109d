"""The one comment that a CI job keeps up to date, against a stand-in for each service."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from git_chimera.render.review.markdown import MARKER
from git_chimera.sync.ci_comment import CommentError, keep_comment

THREADS = {
    "github": ("/repos/o/r/issues/7/comments", "PATCH /repos/o/r/issues/comments", "user"),
    "gitlab": (
        "/projects/3/merge_requests/7/notes",
        "PUT /projects/3/merge_requests/7/notes",
        "author",
    ),
}
US = {"id": 41, "login": "github-actions[bot]"}


class Service(HTTPServer):
    def __init__(self, name):
        super().__init__(("127.0.0.1", 0), Handler)
        self.name, self.comments, self.writes, self.may_write = name, [], 0, True
        self.listing, self.edit, self.author = THREADS[name]

    def add(self, body, author):
        self.comments.append({"id": len(self.comments), "body": body, self.author: author})

    def answer(self, method, url, body):
        if url.path == "/user":
            return (403, {}) if self.name == "github" else (200, US)
        if (method, url.path) == ("GET", self.listing):
            query = {key: int(value) for key, (value,) in parse_qs(url.query).items()}
            return 200, self.comments[(query["page"] - 1) * query["per_page"] :][
                : query["per_page"]
            ]
        if not self.may_write:
            return 403, {}
        self.writes += 1
        if (method, url.path) == ("POST", self.listing):
            self.add(body["body"], US)
            return 201, {}
        start, _, number = f"{method} {url.path}".rpartition("/")
        if start != self.edit:
            return 404, {}
        self.comments[int(number)]["body"] = body["body"]
        return 200, {}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        status, answer = 401, {}
        if self.headers["Authorization"] == "Bearer made-up":
            status, answer = self.server.answer(self.command, urlsplit(self.path), body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_PUT = do_PATCH = respond

    def log_message(self, *args):
        pass


@pytest.fixture(params=THREADS)
def service(request, monkeypatch):
    with Service(request.param) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        variables = {
            "github": {
                "GITHUB_API_URL": url,
                "GITHUB_REPOSITORY": "o/r",
                "GITHUB_REF": "refs/pull/7/merge",
            },
            "gitlab": {
                "CI_API_V4_URL": url,
                "CI_MERGE_REQUEST_PROJECT_ID": "3",
                "CI_MERGE_REQUEST_IID": "7",
            },
        }
        for name, value in {**variables[request.param], "CHIMERA_COMMENT_TOKEN": "made-up"}.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_one_comment_is_kept_and_none_is_made_for_a_clear_change(service):
    for number in range(120):
        service.add(f"{MARKER}\nMine, says a stranger." if number == 5 else "Hello", {"id": 1})
    strangers = [dict(one) for one in service.comments]
    keep_comment(MARKER, f"{MARKER}\nCLEAR", is_needed=False)
    assert service.writes == 0
    for verdict in ("LOOK", "LOOK", "BLOCK", "CLEAR"):
        keep_comment(MARKER, f"{MARKER}\n{verdict}", is_needed=verdict != "CLEAR")
        assert [one["body"] for one in service.comments[120:]] == [f"{MARKER}\n{verdict}"]
    assert (service.writes, service.comments[:120]) == (3, strangers)


def test_a_token_is_never_quoted_in_an_error(service, monkeypatch):
    monkeypatch.setenv("CHIMERA_COMMENT_TOKEN", "made\nup-secret")
    with pytest.raises(CommentError) as raised:
        keep_comment(MARKER, MARKER, is_needed=True)
    assert "secret" not in str(raised.value)


def test_a_job_that_may_not_write_keeps_its_verdict_and_its_summary(service, project, tmp_path):
    project.append("tax.py", "RATE = 30\n")
    flags, env = (
        ("--comment", "--format", "github"),
        {"GITHUB_STEP_SUMMARY": str(tmp_path / "page")},
    )
    service.may_write = False
    assert "a fork's" in project.chimera("review", *flags, env=env, code=1).stderr
    assert "## BLOCK" in (tmp_path / "page").read_text()
    service.may_write = True
    project.chimera("review", *flags, code=1)
    assert "## BLOCK" in service.comments[0]["body"]
    project.chimera("review", "--comment", "--run", code=2)
