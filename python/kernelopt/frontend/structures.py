"""Nested tuples, taken apart so that their members can pass through control flow."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


class Unavailable:
    """Stands for a variable that control flow left without one value."""

    def __init__(self, reason: str, remedy: str) -> None:
        self.reason = reason
        self.remedy = remedy


class Structure(abc.ABC):
    """An object that control flow takes apart as it does a tuple."""

    @abc.abstractmethod
    def get_members(self) -> tuple[object, ...]: ...

    @abc.abstractmethod
    def with_members(self, members: tuple[Any, ...]) -> Structure: ...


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
    if isinstance(value, Structure):
        return _Outline(type(value), tuple(map(get_outline, value.get_members())))
    return None


def flatten(value: object) -> list[Any]:
    if isinstance(value, Structure):
        value = value.get_members()
    if isinstance(value, tuple):
        return [leaf for member in value for leaf in flatten(member)]
    return [value]


def unflatten(like: object, leaves: Iterator[Any]) -> Any:
    if isinstance(like, tuple):
        return make_like(type(like), [unflatten(member, leaves) for member in like])
    if isinstance(like, Structure):
        return like.with_members(unflatten(like.get_members(), leaves))
    return next(leaves)
