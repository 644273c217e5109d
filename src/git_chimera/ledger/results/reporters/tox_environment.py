"""Carries the reporters into the commands that tox runs, whose environment tox builds anew.

Adding PYTHONPATH to tox's `pass_env` instead would also let the user's own PYTHONPATH through,
and would be lost on a project that sets the variable itself.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from git_chimera.ledger.results.reporters.python_hooks import Channel


def attach(module: Any, channel: Channel) -> None:
    initialize = module.ExecuteRequest.__init__

    def initialize_with_reporters(request: Any, *args: Any, **options: Any) -> None:
        initialize(request, *args, **options)
        with suppress(Exception):
            if request.run_id.startswith("commands") and not channel.busy:
                env = {**request.env, "CHIMERA_REPORT": channel.setting}
                for name, (text, separator) in channel.parsed()["added"].items():
                    if text not in env.get(name, ""):
                        env[name] = separator.join(filter(None, [text, env.get(name)]))
                request.env = env

    module.ExecuteRequest.__init__ = initialize_with_reporters
