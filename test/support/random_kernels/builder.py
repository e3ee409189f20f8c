"""Appends ops to a block, splatting scalars and numbers wherever a tile is needed."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .ir import Block, Op, Shape, Type, Value

I32 = Type("i32")
Operand = Value | int


class Builder:
    def __init__(self) -> None:
        self.block = Block()
        self._numbers = itertools.count()

    def name(self, type: Type, stem: str = "v") -> Value:
        return Value(f"{stem}{next(self._numbers)}", type)

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        outer, self.block = self.block, block
        yield block
        self.block = outer

    def emit(
        self,
        name: str,
        operands: Sequence[Value],
        types: Sequence[Type] = (),
        regions: Sequence[Block] = (),
        optional: dict[str, Value | None] | None = None,
        **attributes: Any,
    ) -> list[Value]:
        results = [self.name(type) for type in types]
        given = {word: value for word, value in (optional or {}).items() if value}
        self.block.ops.append(Op(name, [*operands], results, attributes, given, [*regions]))
        return [*results]

    def make(self, name: str, operands: Sequence[Value], type: Type, **attributes: Any) -> Value:
        return self.emit(name, operands, [type], **attributes)[0]

    def constant(self, number: int, type: Type = I32) -> Value:
        return self.make("arith.constant", [], type, value=number)

    def iota(self, shape: Shape) -> Value:
        return self.make("kernel.iota", [], Type("i32", shape)) if shape else self.constant(0)

    def spread(self, value: Value, shape: Shape) -> Value:
        """A splat or a broadcast, if one is needed."""
        if value.type.shape == shape:
            return value
        name = "kernel.broadcast" if value.type.shape else "kernel.splat"
        return self.make(name, [value], value.type.shaped(shape))

    def reshape(self, value: Value, shape: Shape) -> Value:
        if value.type.shape == shape:
            return value
        return self.make("kernel.reshape", [value], value.type.shaped(shape))

    def transpose(self, value: Value, permutation: Sequence[int]) -> Value:
        type = value.type.shaped(tuple(value.type.shape[d] for d in permutation))
        return self.make("kernel.transpose", [value], type, permutation=tuple(permutation))

    def reduce(self, kind: str, value: Value, axis: int) -> Value:
        shape = value.type.shape
        type = value.type.shaped(shape[:axis] + shape[axis + 1 :])
        return self.make("kernel.reduce", [value], type, kind=kind, axis=axis)

    def arith(self, name: str, left: Operand, right: Operand) -> Value:
        pair = self._agree(left, right)
        return self.make(f"arith.{name}", pair, pair[0].type)

    def compare(self, predicate: str, left: Operand, right: Operand) -> Value:
        pair = self._agree(left, right)
        name = "arith.cmpf" if pair[0].type.is_float else "arith.cmpi"
        return self.make(name, pair, pair[0].type.of("i1"), predicate=predicate)

    def select(self, condition: Value, left: Operand, right: Operand) -> Value:
        pair = self._agree(left, right)
        return self.make("arith.select", [condition, *pair], pair[0].type)

    def both(self, left: Value | None, right: Value | None) -> Value | None:
        """The conjunction of two masks, where a missing one is true."""
        return self.arith("andi", left, right) if left and right else left or right

    def cast(self, value: Value, element: str, *, signed: bool = True) -> Value:
        source, target = value.type, value.type.of(element)
        if source == target:
            return value
        if element == "i1":
            return self.compare("ogt" if source.is_float else "sgt", value, 0)
        if source.element == "i1":
            return self.select(value, self.constant(1, target), 0)
        if source.is_float != target.is_float:
            name = "fptosi" if source.is_float else "sitofp"
        elif source.bits > target.bits:
            name = "truncf" if source.is_float else "trunci"
        else:
            name = "extf" if source.is_float else "extsi" if signed else "extui"
        return self.make(f"arith.{name}", [value], target)

    def point(self, buffer: Value, indices: Sequence[Value]) -> Value:
        shape = max((index.type.shape for index in indices), key=len)
        name = "kernel.global_ptr" if buffer.type.space == "global" else "kernel.local_ptr"
        return self.make(
            name, [buffer, *indices], Type(buffer.type.element, shape, buffer.type.space)
        )

    def advance(self, pointers: Value, offset: Value) -> Value:
        pointers = self.spread(pointers, offset.type.shape or pointers.type.shape)
        return self.make("kernel.addptr", [pointers, offset], pointers.type)

    def load(
        self, pointers: Value, mask: Value | None = None, other: Value | None = None, **flags: Any
    ) -> Value:
        type = pointers.type.of(pointers.type.element)
        optional = {"mask": mask, "other": other}
        return self.make("kernel.load", [pointers], type, optional=optional, **flags)

    def store(self, pointers: Value, value: Value, mask: Value | None = None, **flags: Any) -> None:
        self.emit("kernel.store", [pointers, value], optional={"mask": mask}, **flags)

    def _agree(self, *operands: Operand) -> list[Value]:
        types = [x.type for x in operands if isinstance(x, Value)]
        type = max(types, key=lambda type: len(type.shape), default=I32)
        return [
            self.spread(x, type.shape) if isinstance(x, Value) else self.constant(x, type)
            for x in operands
        ]
