"""Starts the reporters in any Python that has this folder on its PYTHONPATH.

Every version of Python must be able to parse this file. It takes its folder off the import path
again, and then imports the `sitecustomize` that it was hiding, if there is one.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _folder]

if sys.hexversion >= 0x03070000 and "CHIMERA_REPORT" in os.environ:
    try:
        _reporters = os.path.dirname(_folder)
        with open(os.path.join(_reporters, "python_hooks.py"), "rb") as _file:
            # Coverage tools leave out code whose file name is in angle brackets.
            _code = compile(_file.read(), "<git-chimera>", "exec")
        _hooks = {"__name__": "git_chimera_reporter"}
        exec(_code, _hooks)
        eval("watch_imports", _hooks)(_reporters)
    except Exception:
        pass

_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
