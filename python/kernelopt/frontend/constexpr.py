"""The annotation, and the wrapper, that mark a compile-time value."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any


class constexpr:
    """Marks a parameter or variable as known at compile time, or wraps a global.

    Inside a kernel such values are plain Python objects. The wrapper exists only
    outside, where it computes like the value that it holds.
    """

    def __init__(self, value: Any) -> None:
        self.value: Any = unwrap(value)

    def __repr__(self) -> str:
        return f"constexpr[{self.value!r}]"

    def __hash__(self) -> int:
        return hash(self.value)

    def __eq__(self, other: object) -> bool:
        return bool(self.value == unwrap(other))

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        return operator.index(self.value)

    def __float__(self) -> float:
        return float(self.value)


def unwrap(value: Any) -> Any:
    return value.value if isinstance(value, constexpr) else value


def _forward(name: str, *, reflected: bool = False) -> Callable[..., constexpr]:
    apply = getattr(operator, f"__{name}__")
    step = -1 if reflected else 1
    return lambda *operands: constexpr(apply(*map(unwrap, operands[::step])))


for _name in ("neg", "pos", "invert", "lt", "le", "gt", "ge", "getitem"):
    setattr(constexpr, f"__{_name}__", _forward(_name))
for _name in (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"),
    *("lshift", "rshift", "and", "or", "xor"),
):
    setattr(constexpr, f"__{_name}__", _forward(_name))
    setattr(constexpr, f"__r{_name}__", _forward(_name, reflected=True))
