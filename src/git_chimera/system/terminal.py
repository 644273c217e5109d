"""Asking about the terminal that a stream writes to."""

import os
from typing import TextIO


def terminal_width(stream: TextIO | None) -> int | None:
    """None unless it is a terminal."""
    try:
        return (stream and os.get_terminal_size(stream.fileno()).columns) or None
    except (OSError, ValueError):
        return None
