"""How the library tells a front end about warnings and long work, without printing."""

import warnings

LARGE_BATCH = 100  # records in one commit, above which they report progress themselves


class ChimeraWarning(UserWarning):
    """Something went wrong that did not stop the call."""


class Reporter:
    """Passes warnings to Python's `warnings`. Front ends override `show` and `progress`."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def warn(self, message: str) -> None:
        """Report `message`, once."""
        if message not in self._said:
            self._said.add(message)
            self.show(message)

    def show(self, message: str) -> None:
        inert = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
        warnings.warn(inert, ChimeraWarning, stacklevel=3)

    def progress(self, label: str, done: int, total: int | None = None) -> None:
        """Called often during long work. `done == total` ends it."""
