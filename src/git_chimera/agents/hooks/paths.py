"""A conversation's worktree and its own small files, found without starting git."""

import os

from git_chimera.agents.events import Event

STATE = "state.json"
MODEL = "model"
#: Tells one compaction's summary from the next.
SUMMARY = "summary"
#: There while something waits for an event at which the agent listens: "context" or "notes".
OWED = "owed"
#: A stamp of the memory logs, a NUL, and a line for each cited path that is not touched yet.
CITED = "cited"


class HookPaths:
    def __init__(self, top: str, git_dir: str, conversation: str) -> None:
        self.top = top
        self.git_dir = git_dir
        self.is_spooled = not os.access(git_dir, os.W_OK)
        home = f"{top}/.chimera/spool" if self.is_spooled else f"{git_dir}/chimera"
        self.conversations = f"{home}/conversations"
        self.warming_lock = f"{git_dir}/chimera/warming.lock"
        self.name = "".join(
            c if c.isascii() and (c.isalnum() or c == "-") else "_" for c in conversation[-120:]
        )

    def path(self, name: str) -> str:
        return f"{self.conversations}/{self.name}/{name}"

    def read(self, name: str) -> str:
        return read_text(self.path(name))

    def inside(self, path: str) -> str | None:
        """An absolute path from the top of the worktree; None if it lies outside."""
        if not is_path(path):
            return None
        for spelling in (os.path.realpath(path), os.path.normpath(path)):
            if f"{spelling}/".startswith(f"{self.top.rstrip('/')}/"):
                return os.path.relpath(spelling, self.top)
        return None

    def folder_of(self, path: str | None) -> str | None:
        """As `inside`, for a folder that exists and is not in another worktree nested in this."""
        folder = self.inside(path) if path and os.path.isdir(path) else None
        above = folder
        while above and above != ".":
            if os.path.exists(f"{_git_dir(f'{self.top}/{above}')}/commondir"):
                return None
            above = os.path.dirname(above)
        return folder

    def is_warming(self) -> bool:
        """Whether the cache is being brought up to date for the hooks."""
        import fcntl

        try:
            with open(self.warming_lock, "rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def untouched(self) -> bytes | None:
        """The lines of `CITED`, unless memory has changed since they were written."""
        try:
            with open(self.path(CITED), "rb") as file:
                stamp, _, lines = file.read().partition(b"\0")
        except OSError:
            return None
        return lines if stamp == os.fsencode(self.memory_stamp()) else None

    def memory_stamp(self) -> str:
        """Changes whenever this clone writes or takes in memory."""
        common = read_text(f"{self.git_dir}/commondir").strip()
        tips = os.path.join(self.git_dir, common, "chimera", "tips")
        names = sorted(os.listdir(tips)) if os.path.isdir(tips) else []
        memory = (read_text(f"{tips}/{name}") for name in names if name.startswith("memory+"))
        return "tips " + "".join(memory)


def is_path(text: str) -> bool:
    """JSON can hold what no file's name can."""
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def as_line(path: str) -> bytes:
    """A path as `CITED` holds it. Searching the bytes is quick however many there are."""
    return f"\n{path}\n".encode(errors="backslashreplace")


def locate(event: Event) -> HookPaths | None:
    """None outside a working tree, or if that is the home folder: all the user's files would be
    fingerprinted at every prompt."""
    top = os.path.realpath(event.cwd)
    while not os.path.lexists(os.path.join(top, ".git")):
        if top == (top := os.path.dirname(top)):
            return None
    if top == os.path.realpath(os.path.expanduser("~")):
        return None
    git_dir = _git_dir(top)
    return (
        HookPaths(top, git_dir, event.conversation) if os.path.exists(f"{git_dir}/HEAD") else None
    )


def _git_dir(top: str) -> str:
    marker = os.path.join(top, ".git")
    pointer = read_text(marker).removeprefix("gitdir: ").rstrip("\r\n")
    return os.path.join(top, pointer) if pointer else marker


def read_text(path: str) -> str:
    """Empty unless it is a file that can be read."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return os.fsdecode(file.read(8 << 20))
    except OSError:
        pass
    return ""
