"""A reader who types a page's examples into one shell."""

import os
import subprocess
import sys
from pathlib import Path

from docs.outputs import Outputs
from docs.pages import read_page
from support import Repo

from docs import scenes

SHOWN_HOME = "/home/you"
_END = "\x1e"


class Shell:
    def __init__(self, folder):
        self.folder = folder
        self._bash = subprocess.Popen(
            ["bash", "-o", "pipefail"],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def run(self, command):
        """The exit status, and the lines of both streams as a terminal would mix them."""
        self._bash.stdin.write(f'{{ {command}\n}} </dev/null\necho "{_END}$? $PWD"\n')
        self._bash.stdin.flush()
        output = ""
        while _END not in output:
            line = self._bash.stdout.readline()
            assert line, f"the shell ended:\n{output}"
            output += line
        output, _, ending = output.partition(_END)
        status, folder = ending.rstrip("\n").split(" ", 1)
        self.folder = Path(folder)
        output = output.replace(os.environ["HOME"], SHOWN_HOME)
        return int(status), [line.rstrip() for line in output.rstrip().splitlines()]

    def close(self):
        self._bash.communicate()


def follow(path, *, refresh=False):
    """Run a page's examples. With `refresh`, write the real output where it shows another."""
    shell, outputs, stale = Shell(scenes.shop().path), Outputs(), []
    try:
        for block in read_page(path).blocks:
            if block.directive == "not run":
                continue
            _prepare(block, shell, outputs)
            for command in block.commands():
                status, real = shell.run(outputs.with_real_ids(command.text))
                told = "\n".join([f"{path}:{command.line}: $ {command.text}", *real])
                assert status == command.status, f"{told}\nIt exited {status}."
                if command.shown is not None and not outputs.match(command.shown, real):
                    advice = "The page shows other output. TEST_REFRESH_DOCS=1 rewrites it."
                    assert refresh, f"{told}\n{advice}"
                    stale.append((command, outputs.refreshed(command.shown, real)))
    finally:
        shell.close()
        if stale:
            _rewrite(path, stale)


def _prepare(block, shell, outputs):
    """All that a block asks for but its commands."""
    target = shell.folder / block.argument
    if block.directive == "scene":
        getattr(scenes, block.argument.replace(" ", "_"))(Repo(shell.folder), shell)
    elif block.directive == "file":
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(outputs.with_real_ids(block.text))
    elif block.directive == "edit":
        lines = block.text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        assert target.read_text().count(old) == 1, f"{block.argument} does not hold, once:\n{old}"
        target.write_text(target.read_text().replace(old, new))
    elif block.language == "python":
        script = Path.home() / "example.py"
        script.write_text(outputs.with_real_ids(block.text))
        status, output = shell.run(f"'{sys.executable}' '{script}'")
        assert status == 0, "\n".join([f"the Python at line {block.line}:", *output])


def _rewrite(path, stale):
    lines = path.read_text().split("\n")
    for command, output in reversed(stale):
        lines[command.line : command.line + len(command.shown)] = output
    path.write_text("\n".join(lines))
    read_page.cache_clear()
