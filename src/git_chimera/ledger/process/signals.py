"""Moved to `system/signals.py`."""

from git_chimera.system.signals import SignalRelay

__all__ = ["SignalRelay"]
