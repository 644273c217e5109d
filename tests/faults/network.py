"""Git's own two servers on loopback, behind a proxy that cuts a connection at a chosen byte."""

import os
import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler


class Daemon(socketserver.BaseRequestHandler):
    def handle(self):
        options = ["--inetd", "--export-all", "--enable=receive-pack", "--log-destination=none"]
        subprocess.run(
            ["git", "daemon", *options, f"--base-path={self.server.root}"],
            stdin=self.request,
            stdout=self.request,
            stderr=subprocess.DEVNULL,
        )


class SmartHttp(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        cgi = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "test",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"],
            input=self.rfile.read(int(self.headers.get("Content-Length", 0))),
            env={**os.environ, **cgi},
            capture_output=True,
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Proxy(socketserver.BaseRequestHandler):
    def handle(self):
        line = self.server.line
        with socket.create_connection(self.server.behind) as behind, suppress(OSError):
            other = {self.request: behind, behind: self.request}
            while other:
                for source in select.select(list(other), [], [])[0]:
                    chunk = source.recv(1 << 16)
                    passed = line.carry(chunk)
                    other[source].sendall(passed)
                    if passed != chunk:
                        return
                    if not chunk:
                        other.pop(source).shutdown(socket.SHUT_WR)


class Line:
    """Counts the bytes of all connections, in both directions."""

    def __init__(self):
        self.mend()

    def mend(self):
        self.cut(None)

    def cut(self, offset, *, for_good=False):
        """Drop the connection that carries byte `offset` from now; `for_good`, all later ones."""
        self.carried, self.was_cut = 0, False
        self._offset, self._for_good = offset, for_good

    def carry(self, chunk):
        if self._offset is not None and self.carried + len(chunk) > self._offset:
            chunk, self.was_cut = chunk[: self._offset - self.carried], True
            self._offset = self._offset if self._for_good else None
        self.carried += len(chunk)
        return chunk


class Server(socketserver.ThreadingTCPServer):
    def handle_error(self, request, client_address):
        """A peer that vanishes is the point."""


@contextmanager
def _serving(handler, **attributes):
    with Server(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_address
        finally:
            server.shutdown()


@contextmanager
def served(repository, scheme):
    """Yields the URL of a bare repository, and the line that leads there."""
    handler, line = {"git": Daemon, "http": SmartHttp}[scheme], Line()
    with (
        _serving(handler, root=repository.parent) as behind,
        _serving(Proxy, behind=behind, line=line) as (host, port),
    ):
        yield f"{scheme}://{host}:{port}/{repository.name}", line
