"""Nests of reductions, scans and selects, as the offsets and counts of real kernels are.

The prover knows each collective through hidden variables, and a nest asks for one at a position
that is itself hidden. Every nest comes with a bound that follows from the ranges alone.
"""

import math
from dataclasses import dataclass

from .draft import MOST_ELEMENTS, Draft, count
from .ir import Shape, Type, Value
from .values import condition, operand


@dataclass
class Bounded:
    """An i32 value whose elements are all from 0 to `most`."""

    value: Value
    most: int


KINDS = {"add": 4, "max": 2, "min": 1, "umax": 0.5, "or": 0.5}


def draw_nest(d: Draft, shape: Shape, depth: int | None = None) -> Bounded:
    depth = d.choose({1: 1, 2: 4, 3: 2}) if depth is None else depth
    if depth == 0:
        most = d.random.choice([1, 3, 7, 63])
        return Bounded(d.arith("andi", operand(d, Type("i32", shape)), most), most)
    steps = {_reduce: 3, _scan: 4, _share: 1} if shape else {_reduce: 1}
    return d.choose(steps)(d, shape, depth - 1)


def _draw_input(d: Draft, shape: Shape, depth: int) -> Bounded:
    """A nest of which a select may keep one position, as `where(lane == row, x, 0)` does."""
    inner = draw_nest(d, shape, depth)
    if d.chance(0.4):
        return inner
    if d.chance(0.5):
        kept = condition(d, shape)
    else:
        row = d.arith("andi", operand(d, Type("i32")), shape[-1] - 1)
        kept = d.compare("eq", d.arith("andi", d.iota(shape), shape[-1] - 1), row)
    return Bounded(d.select(kept, inner.value, 0), inner.most)


def _bound(kind: str, most: int, length: int) -> int:
    return {"add": most * length, "or": (1 << most.bit_length()) - 1}.get(kind, most)


def _reduce(d: Draft, shape: Shape, depth: int) -> Bounded:
    length = max(min(d.random.choice([2, 4, 8]), MOST_ELEMENTS // count(shape)), 1)
    axis = d.random.randrange(2) if shape else 0
    lines = (count(shape),) if shape else ()
    inner, kind = _draw_input(d, (*lines[:axis], length, *lines[axis:]), depth), d.choose(KINDS)
    result = d.reshape(d.reduce(kind, inner.value, axis), shape)
    return Bounded(result, _bound(kind, inner.most, length))


def _draw_rows(d: Draft, shape: Shape) -> tuple[Shape, int]:
    """The same elements as a matrix, and an axis of it that is short."""
    length = math.gcd(d.random.choice([2, 8, 32]) * count(d.odd_factors), count(shape))
    axis, lines = d.random.randrange(2), count(shape) // length
    return ((lines, length) if axis else (length, lines)), axis


def _scan(d: Draft, shape: Shape, depth: int) -> Bounded:
    rows, axis = _draw_rows(d, shape)
    inner, kind = _draw_input(d, rows, depth), d.choose(KINDS)
    flags = {"exclusive": kind == "add" and d.chance(0.3), "reverse": d.chance(0.2)}
    result = d.make("kernel.scan", [inner.value], inner.value.type, kind=kind, axis=axis, **flags)
    if kind == "add" and not flags["exclusive"] and d.chance(0.4):
        result = d.arith("maxsi", d.arith("subi", result, inner.value), 0)
    return Bounded(d.reshape(result, shape), _bound(kind, inner.most, rows[axis]))


def _share(d: Draft, shape: Shape, depth: int) -> Bounded:
    """Each element gets its own line's reduction."""
    rows, axis = _draw_rows(d, shape)
    inner, kind = _draw_input(d, rows, depth), d.choose(KINDS)
    line = d.reshape(d.reduce(kind, inner.value, axis), (*rows[:axis], 1, *rows[axis + 1 :]))
    return Bounded(d.reshape(d.spread(line, rows), shape), _bound(kind, inner.most, rows[axis]))


def choose_by_nest(d: Draft) -> None:
    """A statement: a nest decides a select."""
    value = d.take(d.get_values())
    nest = draw_nest(d, value.type.shape if d.chance(0.5) else ())
    predicate = d.random.choice(["sgt", "sle", "ne"])
    taken = d.compare(predicate, nest.value, d.random.randint(0, nest.most // 2))
    d.offer(d.select(taken, value, operand(d, value.type)))
