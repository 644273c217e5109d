"""The MCP server beside ccr-memory's at 1,000 commits, and its start beside the SDK's own."""

import json
import os
import random
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from harness import PROGRAM, Timing, compare, peer, project, report, sealed

COMMITS = 1000
# At each end of ccr-memory's history. 500 makes every one real, and takes many minutes.
REALLY_COMMITTED = int(os.environ.get("BENCH_REALLY_COMMITTED", "50"))
SQLITE_COMMITS = 300
ROUNDS = 40
BARE_SERVER = """
from mcp.server import MCPServer
app = MCPServer("bare")
@app.tool()
def echo(text: str) -> str:
    return text
app.run()
"""
VERBS = ["Fix", "Add", "Tune", "Split", "Rename", "Remove", "Measure", "Document"]
PARTS = ["cache", "parser", "scheduler", "index", "exporter", "login", "queue", "billing", "loader"]
ASPECTS = ["timeout", "eviction", "retries", "encoding", "locking", "paging", "limits", "logging"]


class Server:
    """One plain client for both sides: a JSON object a line."""

    def __init__(self, argv, folder, **env):
        pipe, self._number = subprocess.PIPE, 0
        self._process = subprocess.Popen(
            argv,
            cwd=folder,
            env={**os.environ, **env},
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        client = {"capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.ask("initialize", protocolVersion="2025-06-18", **client)
        self._send({"method": "notifications/initialized"})
        self.tools = self.ask("tools/list")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.communicate(timeout=60)

    def _send(self, message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._process.stdin, flush=True)

    def ask(self, method, **params):
        self._number += 1
        self._send({"id": self._number, "method": method, "params": params})
        while (reply := json.loads(self._process.stdout.readline())).get("id") != self._number:
            pass
        assert not reply["result"].get("isError"), reply
        return reply["result"]

    def call(self, tool, arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)["structuredContent"]

    def cpu(self):
        """Seconds used by the server and its finished children, where /proc tells."""
        stat = Path(f"/proc/{self._process.pid}/stat")
        ticks = stat.read_text().rpartition(")")[2].split()[11:15] if stat.exists() else ["nan"]
        return sum(map(float, ticks)) / os.sysconf("SC_CLK_TCK")


def commit(number):
    choose = random.Random(number).choice
    part, aspect, file = choose(PARTS), choose(ASPECTS), choose(range(200))
    return {
        "title": f"{choose(VERBS)} {part} {aspect} for case{number}",
        "what": f"Changed how the {part} handles {aspect} when the {choose(PARTS)} is busy",
        "why": f"Ticket{number} reported trouble with {choose(ASPECTS)}",
        "files_changed": [f"package{file // 50}/module{file}.py"],
        "next_step": f"Look at the {choose(PARTS)}",
    }


def fill_ccr(server, folder):
    """Its commits slow down as its files grow, so the middle ones are written into its journal.

    They get no links, log lines or summaries, which can only make it quicker.
    """
    for number in range(REALLY_COMMITTED):
        server.call("gcc_commit", commit(number))
    journal = folder / ".ccr/branches/main/commits.md"
    head, heading, blocks = journal.read_text().partition("# Milestone Journal\n\n")
    when = re.search(r"\] (.+?) \|", blocks)[1]
    ending = re.search(r"(?s)\*\*Score\*\*.*?\n---\n\n", blocks)[0]
    for number in range(REALLY_COMMITTED, COMMITS - REALLY_COMMITTED):
        one = commit(number)
        blocks = (
            f"## [C{number + 1:03}] {when} | branch:main | {one['title']}\n"
            f"**What**: {one['what']}\n**Why**: {one['why']}\n"
            f"**Files**: {one['files_changed'][0]}\n**Next**: {one['next_step']}\n{ending}{blocks}"
        )
    journal.write_text(head + heading + blocks)
    for number in range(COMMITS - REALLY_COMMITTED, COMMITS):
        server.call("gcc_commit", commit(number))


def phrase(number):
    """Words as a title has them, which ccr-memory finds as a substring."""
    return {"query": f"{PARTS[number % len(PARTS)]} {ASPECTS[number % len(ASPECTS)]}"}


def question(number):
    """For these it falls back on ranking."""
    part, aspect = phrase(number)["query"].split()
    return {"query": f"why did we change {aspect} in the {part}"}


def race(servers, tool, arguments_of, target, case="", commits=COMMITS):
    def action(server):
        numbers = iter(range(COMMITS, COMMITS + ROUNDS + 1))
        server.call(tool, arguments_of(COMMITS + ROUNDS + 1))  # imports and caches, on both sides
        return lambda: server.call(tool, arguments_of(next(numbers)))

    actions = {name: action(server) for name, server in servers.items()}
    used = {name: server.cpu() for name, server in servers.items()}
    walls = compare(actions, ROUNDS)
    ours, theirs = (Timing(walls[n].wall, s.cpu() - used[n]) for n, s in servers.items())
    report(f"{tool}{case} at {commits:,} commits, against ccr-memory", ours, theirs, target)


def starts(folder):
    commands = {
        "sdk": [sys.executable, "-c", BARE_SERVER],
        **{tools: [PROGRAM, "mcp", "--tools", tools] for tools in ("core", "all")},
    }
    sizes = {}

    def start(name):
        with Server(commands[name], folder) as server:
            sizes[name] = len(json.dumps(server.tools))

    timings = compare({name: lambda name=name: start(name) for name in commands}, rounds=7)
    for tools in ("core", "all"):
        what = f"start with {tools} ({sizes[tools]:,} characters of tools), against the SDK's own"
        report(what, timings[tools], timings["sdk"], "1.2x")


def beside_sqlite(ccr, home, stack):
    """ccr-memory's SQLite option is much quicker than its default, and every commit is real."""
    theirs = [ccr / "python", "-m", "ccr.mcp_server", "--project", project(home / "sqlite")]
    ours = [PROGRAM, "mcp", "--tools", "all"]
    servers = {
        "ours": stack.enter_context(Server(ours, project(home / "fewer"))),
        "theirs": stack.enter_context(
            Server(theirs, home / "sqlite", CCR_STORAGE_BACKEND="sqlite")
        ),
    }
    for server in servers.values():
        for number in range(SQLITE_COMMITS):
            server.call("gcc_commit", commit(number))
    for tool, arguments, target, case in (
        ("gcc_context", lambda number: {}, "0.5x", ""),
        ("gcc_search", question, "0.5x", " for a question"),
        ("gcc_search", phrase, "0.5x", " for a phrase"),
        ("gcc_commit", commit, "1x", ""),
    ):
        race(servers, tool, arguments, target, f"{case}, with its SQLite option,", SQLITE_COMMITS)


def main():
    ccr = peer("ccr-memory")
    with sealed() as home, ExitStack() as stack:
        starts(project(home / "ours"))
        if ccr is None:
            return
        beside_sqlite(ccr, home, stack)
        theirs = [ccr / "python", "-m", "ccr.mcp_server", "--project", project(home / "theirs")]
        servers = {
            "ours": stack.enter_context(Server([PROGRAM, "mcp", "--tools", "all"], home / "ours")),
            "theirs": stack.enter_context(Server(theirs, home / "theirs")),
        }
        for number in range(COMMITS):
            servers["ours"].call("gcc_commit", commit(number))
        fill_ccr(servers["theirs"], home / "theirs")
        for server in servers.values():
            assert server.call("gcc_status", {})["total_commits"] == COMMITS
            assert server.call("gcc_search", phrase(0))["total"] > 0
        race(servers, "gcc_context", lambda number: {}, "0.25x")
        race(servers, "gcc_search", question, "0.25x", " for a question")
        race(servers, "gcc_search", phrase, "0.25x", " for a phrase")
        race(servers, "gcc_commit", commit, "0.5x")


if __name__ == "__main__":
    main()
