"""Nested tuples, taken apart so that their members can pass through control flow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


class Unavailable:
    """Stands for a variable that control flow left without one value."""

    def __init__(self, reason: str, remedy: str) -> None:
        self.reason = reason
        self.remedy = remedy


class _Outline(NamedTuple):
    kind: type
    members: tuple[object, ...]


def make_like(kind: type, members: Iterable[Any]) -> Any:
    """A tuple, or a named tuple of the class `kind`."""
    return kind(*members) if hasattr(kind, "_fields") else tuple(members)


def get_outline(value: object) -> object:
    """Equal for values that are nested alike."""
    if isinstance(value, tuple):
        return _Outline(type(value), tuple(map(get_outline, value)))
    return None


def flatten(value: object) -> list[Any]:
    if isinstance(value, tuple):
        return [leaf for member in value for leaf in flatten(member)]
    return [value]


def unflatten(like: object, leaves: Iterator[Any]) -> Any:
    if isinstance(like, tuple):
        return make_like(type(like), [unflatten(member, leaves) for member in like])
    return next(leaves)
