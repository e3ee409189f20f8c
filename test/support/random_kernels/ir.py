"""A small copy of the dialect's structure, which the printer spells and the oracle runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

DTYPES: dict[str, np.dtype[Any]] = {
    "i1": np.dtype(np.bool_),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
}


@dataclass(frozen=True)
class Type:
    """A scalar or a tile of numbers; with a `space`, of pointers to them."""

    element: str
    shape: Shape = ()
    space: str | None = None

    def of(self, element: str) -> "Type":
        return Type(element, self.shape)

    def shaped(self, shape: Shape) -> "Type":
        return replace(self, shape=shape)

    @property
    def is_float(self) -> bool:
        return self.element.startswith("f")

    @property
    def bits(self) -> int:
        return int(self.element[1:])

    def __str__(self) -> str:
        scalar = f"!kernel.ptr<{self.element}, {self.space}>" if self.space else self.element
        return f"tensor<{'x'.join(map(str, self.shape))}x{scalar}>" if self.shape else scalar


@dataclass(frozen=True)
class BufferType(Type):
    """`shape` has DYNAMIC where an extent is not static. No `strides` means row-major."""

    strides: Shape = ()

    def __str__(self) -> str:
        def spell(measures: Shape) -> list[str]:
            return ["?" if measure == DYNAMIC else str(measure) for measure in measures]

        body = "x".join([*spell(self.shape), self.element])
        if self.strides:
            body += f", strided<[{', '.join(spell(self.strides))}]>"
        return f"memref<{body}>" if self.space == "global" else f"!kernel.smem<{body}>"


DYNAMIC = -1


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    type: Type

    def __str__(self) -> str:
        return f"%{self.name}"


@dataclass(eq=False)
class Block:
    arguments: list[Value] = field(default_factory=list)
    ops: list["Op"] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)

    def walk(self) -> Iterator["Block"]:
        """This block and all those inside it."""
        yield self
        for op in self.ops:
            for region in op.regions:
                yield from region.walk()

    def uses(self) -> list[Value]:
        """Every value that is used here, at any depth, once each."""
        found: list[Value] = []
        for block in self.walk():
            for op in block.ops:
                found += [*op.operands, *op.optional.values()]
            found += block.yields
        return list(dict.fromkeys(found))

    def captures(self) -> list[Value]:
        """The values that are used here and defined outside."""
        inside = {value for block in self.walk() for value in block.arguments}
        inside |= {value for block in self.walk() for op in block.ops for value in op.results}
        return [value for value in self.uses() if value not in inside]


@dataclass(eq=False)
class Op:
    """`func.call` holds its callee as a region, which the printer makes a function of."""

    name: str
    operands: list[Value]
    results: list[Value]
    attributes: dict[str, Any] = field(default_factory=dict)
    #: Operands that follow a keyword, such as `mask`, in the order of the syntax.
    optional: dict[str, Value] = field(default_factory=dict)
    regions: list[Block] = field(default_factory=list)


@dataclass
class Argument:
    value: Value
    #: What the launch passes: an array for a buffer, and one of rank 0 for a scalar.
    data: Array
    align: int | None = None


@dataclass
class Program:
    """A kernel, and one launch of it."""

    name: str
    warps: int
    grid: Shape
    arguments: list[Argument]
    body: Block
    #: No mistake was planted in it, so the compiler should accept it.
    safe: bool
    #: Further options of `kernel-run`.
    flags: list[str]
