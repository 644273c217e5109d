"""Moved to `system/environment.py`."""

from git_chimera.system.environment import as_started

__all__ = ["as_started"]
