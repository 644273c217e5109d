"""The public import path of `Console` and `DETACHED`, which choose where output goes."""

from git_chimera.ledger.process.runner import DETACHED, Console

__all__ = ["DETACHED", "Console"]
