"""The Python API: the names below, and all that their public members take or return."""

import ast
import dataclasses
import dis
import enum
import functools
import importlib
import inspect
import sys
import types
import typing

from compat.promises import OPTIONAL, TAKES

#: What a program may import. These paths are public; those of other classes are not.
IMPORTS = {
    "git_chimera": "open __version__",
    "git_chimera.api": "Repository",
    "git_chimera.chat": "with_memory",
    "git_chimera.errors": (
        "ChimeraError NotFoundError RefusedError BadInputError SystemFailureError"
    ),
    "git_chimera.facts.bundle.verifier": "Bundle Invalid verify_bundle",
    "git_chimera.facts.results": "Conflict",
    "git_chimera.ledger.records": "Labels",
    "git_chimera.ledger.runner": "Console DETACHED",
    "git_chimera.ledger.wrap": "WrapOptions",
    "git_chimera.memory.records": "Experiment",
    "git_chimera.reliability.runs": "Filters",
    "git_chimera.reporter": "Reporter ChimeraWarning",
    "git_chimera.review.api": "ReviewOptions",
}
#: A member that takes or returns one of these is for the package's own use.
INTERNAL = {
    *("Store", "GitRepo", "Config", "Connection", "Row", "Redactor", "Snapshot", "Worktree"),
    *("Reference", "Team", "BranchView", "Checker", "Cited", "Remote"),
}
#: And so are these.
INTERNAL_MEMBERS = {
    "api:Repository": {"store"},
    "importers:ImportReport": {"derive", "reading", "skip"},
    "ledger:Evidence": {"commits", "origins"},
}
#: A class that has moved to another package, and the name that the snapshot knows it by.
MOVED = {"store:Imported": "memory:Imported"}


def python_api():
    walk = _Walk()
    for module, names in IMPORTS.items():
        exported = getattr(importlib.import_module(module), "__all__", ())
        for name in {*names.split(), *exported}:
            if hasattr(sys.modules[module], name):
                walk.imported(f"{module}.{name}", getattr(sys.modules[module], name))
    while walk.waiting:
        walk.members(walk.waiting.pop())
    return walk.surface


class _Walk:
    def __init__(self):
        self.surface, self.waiting, self._classes = {}, [], {}

    def imported(self, name, value):
        self.surface[name] = set()
        if inspect.isfunction(value):
            self._function(name, value)
        elif inspect.isclass(value):
            self.surface[name] = {f"is {self._type(value)}"}
            if inspect.isfunction(value.__init__) and not _is_internal(_hints(value)):
                self._parameters(name, value.__init__, _hints(value) | _hints(value.__init__))

    def members(self, cls):
        name = self._type(cls)
        bases = [b for b in cls.__mro__[1:] if issubclass(b, BaseException)]
        self.surface[name] = {f"is a {base.__name__}" for base in bases}
        if issubclass(cls, enum.Enum):
            self.surface[name] = {f"{one.name} is {one.value!r}" for one in cls}
            return
        ours = [base for base in reversed(cls.__mro__) if _is_ours(base)]
        hints = _hints(cls)
        found = dict.fromkeys(hints) | {key: None for base in ours for key in _assigned(base)}
        found |= {key: value for base in ours for key, value in vars(base).items()}
        for key, value in found.items():
            is_protocol = key in ("__enter__", "__iter__", "__len__")
            is_private = key.isupper() or key in INTERNAL_MEMBERS.get(name, ())
            if is_private or (key.startswith("_") and not is_protocol):
                continue
            getter = getattr(value, "fget", None) or getattr(value, "func", None)
            if inspect.isfunction(value) and key not in hints:  # not a field's default
                self._function(f"{name}.{key}()", value)
            elif not isinstance(value, classmethod | staticmethod):
                hint = _hints(getter)["return"] if getter else hints.get(key)
                if not _is_internal({key: hint}):
                    self.surface[f"{name}.{key}"] = self._is(hint)

    def _is(self, hint):
        if typing.get_origin(hint) is typing.Literal:  # one more value is an addition
            return {f"may be {value!r}" for value in typing.get_args(hint)}
        return {f"is {self._type(hint)}"} if hint else set()

    def _function(self, name, function):
        hints = _hints(inspect.unwrap(function))
        if not _is_internal(hints):
            self.surface[name] = {f"returns {self._type(hints['return'])}"}
            self._parameters(name, function, hints)

    def _parameters(self, name, function, hints):
        parameters = [
            p for p in inspect.signature(function).parameters.values() if p.name != "self"
        ]
        for position, one in enumerate(parameters, 1):
            hint = hints[one.name]
            choices = typing.get_args(hint) if _is_union(hint) else [hint]
            traits = {f"takes {self._type(choice)}" for choice in choices}
            is_rest = one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
            if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD, one.VAR_POSITIONAL):
                traits.add(f"position {position}")
            if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
                traits.add("by name")
            if is_rest or one.default is not one.empty:
                traits.add(OPTIONAL)
            if isinstance(one.default, str | int | float | None):
                traits.add(f"default {one.default!r}")
            self.surface[name + TAKES + ("*" if one.kind is one.VAR_POSITIONAL else one.name)] = (
                traits
            )

    def _type(self, hint):
        """Its name. A class of ours is known by its package, so that its module may be split."""
        origin, parts = typing.get_origin(hint), typing.get_args(hint)
        if isinstance(hint, list):
            return f"[{', '.join(map(self._type, hint))}]"
        if _is_union(hint):
            return " | ".join(sorted(map(self._type, parts)))
        if origin is typing.Literal:
            return " | ".join(sorted(map(repr, parts)))
        if origin:
            return self._type(origin) + self._type(list(parts))
        if not _is_ours(hint):
            return "None" if hint in (None, type(None)) else getattr(hint, "__name__", "...")
        name = f"{hint.__module__.split('.')[1]}:{hint.__name__}"
        name = MOVED.get(name, name)
        if name not in self._classes:
            self.waiting.append(hint)
        assert self._classes.setdefault(name, hint) is hint, f"two public classes are {name}"
        return name


def _is_ours(hint):
    return inspect.isclass(hint) and hint.__module__.startswith("git_chimera.")


def _is_union(hint):
    return typing.get_origin(hint) in (typing.Union, types.UnionType)


def _is_internal(hints):
    inner = list(hints.values())
    for hint in inner:
        inner += hint if isinstance(hint, list) else typing.get_args(hint)
    return any(getattr(hint, "__name__", None) in INTERNAL for hint in inner)


def _assigned(cls):
    """The attributes that the class's own `__init__` sets."""
    if dataclasses.is_dataclass(cls) or not inspect.isfunction(vars(cls).get("__init__")):
        return []
    return [
        step.argval for step in dis.get_instructions(cls.__init__) if step.opname == "STORE_ATTR"
    ]


def _hints(thing):
    if not inspect.isclass(thing):
        return typing.get_type_hints(thing, _namespace(thing.__module__))
    hints = {}
    for base in filter(_is_ours, reversed(thing.__mro__)):
        own = types.SimpleNamespace(__annotations__=inspect.get_annotations(base))
        hints |= typing.get_type_hints(own, _namespace(base.__module__))
    return hints


@functools.cache
def _namespace(module):
    """A module's names, with those that it imports only for the type checker."""
    names = dict(vars(sys.modules[module]))
    source = inspect.getsource(sys.modules[module])
    for node in ast.parse(source).body if "TYPE_CHECKING" in source else ():
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            exec(compile(ast.Module(node.body, []), module, "exec"), names)
    return names
