"""When two compile-time values mean the same to a kernel, which Python's `==` does not say.

Python calls 1, 1.0 and True equal, and 0.0 and -0.0, and so any two objects that hold them.
"""

from __future__ import annotations

import collections
import enum
import numbers
import sys
from typing import Any

from kernelopt.frontend import dtypes
from kernelopt.frontend.constexpr import constexpr

_PLAIN = frozenset({int, bool, str, bytes, type(None), dtypes.dtype})
_DEEPEST = 32


class _Itself:
    """Equal only for one object, which it keeps alive."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and self._value is other._value

    def __hash__(self) -> int:
        return id(self._value)


def is_numpy(value: object, kind: str) -> bool:
    """Whether `value` is a NumPy "generic", which is a scalar, or an "ndarray"."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, kind))


def fingerprint(value: Any, parents: tuple[int, ...] = ()) -> Any:
    """A snapshot of `value`, equal to another only if the types and bits are, at every depth."""
    kind: Any = type(value)
    if kind in _PLAIN:
        return kind, value
    if isinstance(value, float):
        return kind, value.hex()
    if isinstance(value, constexpr):
        return fingerprint(value.value, parents)
    if id(value) in parents or len(parents) > _DEEPEST:
        return _Itself(value)
    parents = (*parents, id(value))
    if isinstance(value, tuple | list | set | frozenset | collections.deque):
        return kind, *[fingerprint(member, parents) for member in value]
    if isinstance(value, dict):
        return kind, *[fingerprint(item, parents) for item in value.items()]
    if isinstance(value, bytearray):
        return kind, bytes(value)
    if is_numpy(value, "generic") or is_numpy(value, "ndarray"):
        return kind, value.dtype, value.shape, value.tobytes()
    if isinstance(value, numbers.Number | range | slice):
        return kind, repr(value)
    # Where `==` is elementwise, it says nothing of the whole.
    is_tensor = hasattr(kind, "__dlpack__") or hasattr(kind, "ndim")
    if kind.__eq__ is object.__eq__ or isinstance(value, enum.Enum) or is_tensor:
        return _Itself(value)
    # A class with its own equality, such as a dataclass: its fields must be the same as well.
    fields = fingerprint(object.__getstate__(value), parents)
    try:
        hash(value)
    except TypeError:
        return kind, fields if object.__getstate__(value) else _Itself(value)
    return kind, fields, value
