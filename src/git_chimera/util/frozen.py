"""Frozen dataclasses that are quicker to define, for the modules that every `wrap` imports.

`dataclass` compiles six methods for each frozen class, which takes about a millisecond. Here the
three that compare, hash and show an instance are written once, and behave the same.
"""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Like `dataclass(frozen=True, kw_only=True)`."""
    for name, method in (("__eq__", _equals), ("__hash__", _hash), ("__repr__", _shown)):
        setattr(cls, name, method)
    return dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)


def _values(instance: Any) -> tuple[object, ...]:
    return tuple(getattr(instance, one.name) for one in fields(instance))


def _equals(instance: Any, other: Any) -> Any:
    return _values(instance) == _values(other) if type(other) is type(instance) else NotImplemented


def _hash(instance: Any) -> int:
    return hash(_values(instance))


def _shown(instance: Any) -> str:
    values = (f"{one.name}={getattr(instance, one.name)!r}" for one in fields(instance))
    return f"{type(instance).__qualname__}({', '.join(values)})"
