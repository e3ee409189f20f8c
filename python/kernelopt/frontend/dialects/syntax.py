"""What the generated emitters take and give, and the parts of MLIR's syntax that they share."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

#: A type, as MLIR spells it.
Type: TypeAlias = str

_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')


class Value(Protocol):
    """An SSA value."""

    @property
    def ssa(self) -> str: ...

    @property
    def mlir(self) -> Type: ...

    def use(self) -> str:
        """Its name, for an op that takes it."""


class Label(NamedTuple):
    """The author's name for a value, and the alias of the location where it has that name."""

    name: str
    location: str

    def __str__(self) -> str:
        return f"loc({quote(self.name)}({self.location}))"


class Parameter(NamedTuple):
    """An argument of a `kernel.func`. Only a buffer has `align`."""

    value: Value
    label: Label
    align: int | None = None


class Number(NamedTuple):
    """A typed attribute: one literal, which fills the tile if `type` is one."""

    literal: str
    type: Type

    def __str__(self) -> str:
        literal = f"dense<{self.literal}>" if self.type.startswith("tensor") else self.literal
        return f"{literal} : {self.type}"


class Region:
    """The arguments and lines of one block, and the pure ops that are in scope there."""

    def __init__(self, known: dict[Hashable, str], depth: int) -> None:
        self.arguments: Sequence[Value] = ()
        #: Those of the last arguments, which a loop carries.
        self.labels: Sequence[Label] = ()
        self.lines: list[str] = []
        self.known = known
        self.depth = depth
        #: For each branch around here that has become selects: its condition, and which arm.
        self.path: tuple[tuple[Value, bool], ...] = ()

    def follow(self, condition: Value, holds: bool) -> Region:
        """The same block, as one arm of such a branch."""
        arm = copy.copy(self)
        arm.path = (*self.path, (condition, holds))
        return arm


class Op:
    """An op that is yet to be written, without the names of its results and its location."""

    __slots__ = ("spell",)

    def __init__(self, spell: Callable[[], str]) -> None:
        self.spell = spell


class PureOp(Op):
    """Two with one `key` give one value. It holds the name, operands, attributes and types."""

    __slots__ = ("key",)

    def __init__(self, key: Hashable, spell: Callable[[], str]) -> None:
        self.key = key
        self.spell = spell


def quote(text: str) -> str:
    """`text` as an MLIR string."""
    data = text.encode(errors="backslashreplace")
    escaped = _NEEDS_ESCAPE.sub(lambda match: b"\\%02X" % match[0][0], data)
    return f'"{escaped.decode()}"'


def names(values: Sequence[Value]) -> str:
    return ", ".join([value.use() for value in values])


def types(values: Sequence[Value]) -> str:
    return ", ".join([value.mlir for value in values])


def join(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


def attributes(entries: dict[str, str | int | None]) -> str:
    """An attribute dictionary and a space before it. True is a unit attribute."""
    present = [
        name if value is True else f"{name} = {quote(value) if isinstance(value, str) else value}"
        for name, value in entries.items()
        if value is not None and value is not False
    ]
    return f" {{{', '.join(present)}}}" if present else ""


def body(region: Region, *header: str) -> str:
    """A region whose arguments, if it has any, its op declares."""
    return "\n".join(["{", *header, *region.lines, "  " * (region.depth - 1) + "}"])


# What `custom<Name>(...)` stands for in an op's format.


def block(region: Region) -> str:
    """A region that declares its own arguments."""
    if not region.arguments:
        return body(region)
    declared = ", ".join(f"{each.ssa}: {each.mlir}" for each in region.arguments)
    return body(region, f"{'  ' * (region.depth - 1)}^bb0({declared}):")


def counter(region: Region) -> str:
    return region.arguments[0].ssa


def bindings(region: Region, initial: Sequence[Value]) -> str:
    """Gives the last of a region's arguments their first values."""
    carried = zip(region.arguments[-len(initial) :], region.labels, initial, strict=True)
    return f"({', '.join(f'{x.ssa} {label} = {value.use()}' for x, label, value in carried)})"


def index_types(indices: Sequence[Value]) -> str:
    return f"[{types(indices)}]"


def both_types(first: Value, second: Value) -> str:
    return first.mlir if first.mlir == second.mlir else types((first, second))


def select_types(condition: Value, value: Value) -> str:
    return types((condition, value)) if condition.mlir != "i1" else value.mlir


def signature(name: str, parameters: Sequence[Parameter]) -> str:
    declarations = ",".join(
        f"\n    {value.ssa}: {value.mlir}{attributes({'kernel.align': align})} {label}"
        for value, label, align in parameters
    )
    return f"@{quote(name)}({declarations})\n   "
