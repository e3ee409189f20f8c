"""The ways in which people keep an index inside an extent, and the ways in which they slip."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .collectives import draw_nest
from .draft import Draft, Extent, count, round_up
from .ir import Shape, Type, Value
from .values import condition, operand


@dataclass
class Index:
    value: Value
    mask: Value | None = None
    guarded: bool = False


#: Gives None if it does not suit the extent and the shape.
Idiom = Callable[[Draft, Extent, Shape], Index | None]


def draw_index(d: Draft, extent: Extent, shape: Shape, *, distinct: bool) -> Index:
    """With `distinct`, no two enabled elements are equal."""
    idioms = DISTINCT if distinct and shape else DISTINCT | REPEATING
    index = None
    while index is None:
        index = d.choose(idioms)(d, extent, shape)
    if d.slip():
        index = _spoil(d, index, extent)
    if d.chance(0.1):
        index.value = d.cast(index.value, "i64")
    return index


def _spoil(d: Draft, index: Index, extent: Extent) -> Index:
    x = index.value
    mistakes: list[Callable[[], Index]] = [
        lambda: replace(index, value=d.arith("addi", x, 1)),
        lambda: replace(index, value=d.arith("subi", x, 1)),
        lambda: replace(index, value=d.arith("muli", x, 2)),
        lambda: replace(index, value=d.arith("subi", extent.operand, x)),
    ]
    if index.mask:
        mistakes += [
            lambda: Index(x),
            lambda: Index(x, d.compare("ule", x, extent.operand)),
            lambda: Index(x, d.compare("sge", x, 0)),
        ]
    return d.random.choice(mistakes)()


def _within(d: Draft, x: Value, bound: int, extent: Extent) -> Index:
    """Makes safe an index that is at least 0 and less than `bound`."""
    if bound > extent.size or (extent.value and d.chance(0.7)):
        return Index(x, d.compare(d.choose({"slt": 4, "ult": 1}), x, extent.operand))
    if extent.value:
        d.require("sge", extent.value, bound)
    return Index(x)


def _is_filled(d: Draft, extent: Extent) -> bool:
    """Whether the kernel may count on at least one element."""
    if extent.value and extent.size:
        d.require("sgt", extent.value, 0)
    return extent.size > 0


def _small(d: Draft, bound: int) -> Value:
    """A scalar from 0 to `bound` - 1, which is a power of two."""
    return d.arith("andi", operand(d, Type("i32")), bound - 1)


def _nearby(d: Draft, extent: Extent, shape: Shape) -> Value:
    """Data that falls on both sides of both bounds."""
    return d.arith("remsi", operand(d, Type("i32", shape)), extent.size + 3)


def own(d: Draft, extent: Extent, shape: Shape) -> Index:
    return _within(d, d.iota(shape), count(shape), extent)


def shifted(d: Draft, extent: Extent, shape: Shape) -> Index:
    shift = d.random.choice([1, 3, 4, 32, count(shape), max(extent.size - count(shape), 0)])
    shift = min(shift, max(extent.size - 1, 0))
    return _within(d, d.arith("addi", d.iota(shape), shift), count(shape) + shift, extent)


def previous(d: Draft, extent: Extent, shape: Shape) -> Index | None:
    if count(shape) <= 4:
        return None
    x = d.arith("subi", d.iota(shape), d.random.choice([1, 2, 4]))
    return Index(x, d.both(d.compare("sge", x, 0), _within(d, x, count(shape), extent).mask))


def backwards(d: Draft, extent: Extent, shape: Shape) -> Index:
    if d.chance(0.5):
        return _within(d, d.arith("subi", count(shape) - 1, d.iota(shape)), count(shape), extent)
    forwards = own(d, extent, shape)
    return Index(d.arith("subi", d.arith("subi", extent.operand, 1), forwards.value), forwards.mask)


def strided(d: Draft, extent: Extent, shape: Shape) -> Index:
    stride = d.random.choice([2, 3, 4])
    x = d.arith("addi", d.arith("muli", d.iota(shape), stride), d.random.randrange(stride))
    return _within(d, x, count(shape) * stride, extent)


def butterfly(d: Draft, extent: Extent, shape: Shape) -> Index:
    size = round_up(count(shape))
    flips = (
        _small(d, size)
        if d.chance(0.3)
        else d.random.randrange(min(size, d.choose({32: 1, size: 1})))
    )
    return _within(d, d.arith("xori", d.iota(shape), flips), size, extent)


def transposed(d: Draft, extent: Extent, shape: Shape) -> Index | None:
    if not shape:
        return None
    x = d.transpose(d.iota(d.draw_shape(2, count(shape))), [1, 0])
    return _within(d, d.reshape(x, shape), count(shape), extent)


def ring(d: Draft, extent: Extent, shape: Shape) -> Index | None:
    if count(shape) > extent.size or not _is_filled(d, extent):
        return None
    x = d.arith("addi", d.iota(shape), _small(d, 64))
    return Index(d.arith(d.random.choice(["remsi", "remui"]), x, extent.operand))


def per_block(d: Draft, extent: Extent, shape: Shape) -> Index:
    x = d.arith("addi", d.arith("muli", d.block_id, count(shape)), d.iota(shape))
    return Index(x, d.compare("slt", x, extent.operand))


def per_trip(d: Draft, extent: Extent, shape: Shape) -> Index | None:
    if not d.counters:
        return None
    counter, trips = d.random.choice(d.counters)
    step = d.choose({count(shape): 3, 1: 1})
    x = d.arith("addi", d.arith("muli", counter, step), d.iota(shape))
    return _within(d, x, (trips - 1) * step + count(shape), extent)


def compacted(d: Draft, extent: Extent, shape: Shape) -> Index | None:
    if len(shape) != 1:
        return None
    keep = condition(d, shape)
    ones = d.make("arith.extui", [keep], keep.type.of("i32"))
    slots = d.make("kernel.scan", [ones], ones.type, kind="add", axis=0, exclusive=True)
    return Index(slots, d.both(keep, _within(d, slots, count(shape), extent).mask))


def looked_up(d: Draft, extent: Extent, shape: Shape) -> Index | None:
    """Indices from an argument, which an assert or a guard vouches for."""
    if count(shape) > extent.size:
        return None
    ids = d.bits.permutation(extent.size)[: count(shape)]
    if d.chance(0.1):
        ids[d.random.randrange(len(ids))] = d.random.choice([-1, extent.size, 2**31 - 1])
    x = d.load(d.point(d.add_table("ids", ids, "i32"), [d.iota(shape)]))
    if d.chance(0.4):
        return Index(x, guarded=True)
    d.emit("kernel.assert", [d.compare("ult", x, extent.operand)], message="ids are in range")
    return Index(x)


def low_bits(d: Draft, extent: Extent, shape: Shape) -> Index:
    bound = round_up(extent.size // 2 + 1)
    return _within(d, d.arith("andi", operand(d, Type("i32", shape)), bound - 1), bound, extent)


def high_bits(d: Draft, extent: Extent, shape: Shape) -> Index:
    bits = max(extent.size.bit_length() - 1, 1)
    return _within(
        d, d.arith("shrui", operand(d, Type("i32", shape)), 32 - bits), 1 << bits, extent
    )


def grouped(d: Draft, extent: Extent, shape: Shape) -> Index:
    group = d.random.choice([2, 3, 32])
    return _within(
        d, d.arith("divsi", d.iota(shape), group), (count(shape) - 1) // group + 1, extent
    )


def hashed(d: Draft, extent: Extent, shape: Shape) -> Index | None:
    if not _is_filled(d, extent):
        return None
    return Index(d.arith("remui", operand(d, Type("i32", shape)), extent.operand))


def clamped(d: Draft, extent: Extent, shape: Shape) -> Index | None:
    if not _is_filled(d, extent):
        return None
    x = _nearby(d, extent, shape)
    if d.chance(0.3):
        return Index(d.select(d.compare("ult", x, extent.operand), x, 0))
    return Index(d.arith("minsi", d.arith("maxsi", x, 0), d.arith("subi", extent.operand, 1)))


def tested(d: Draft, extent: Extent, shape: Shape) -> Index:
    x = _nearby(d, extent, shape)
    if d.chance(0.5):
        return Index(x, d.compare("ult", x, extent.operand))
    return Index(x, d.both(d.compare("sge", x, 0), d.compare("slt", x, extent.operand)))


def collected(d: Draft, extent: Extent, shape: Shape) -> Index:
    nest = draw_nest(d, shape)
    return _within(d, nest.value, nest.most + 1, extent)


def tabulated(d: Draft, extent: Extent, shape: Shape) -> Index | None:
    """A constant tile: of any entries, or of a few straight runs, which the prover follows."""
    if not shape or not extent.size:
        return None
    entries = d.bits.randint(0, extent.size, count(shape))
    if d.chance(0.5):
        slopes = np.repeat(d.bits.randint(-2, 4, 4), -(-count(shape) // 4))[: count(shape)]
        entries = np.clip(entries[0] + np.cumsum(slopes), 0, extent.size - 1)
    table = d.make("arith.constant", [], Type("i32", shape), value=entries.reshape(shape))
    return _within(d, table, int(entries.max()) + 1, extent)


def paged(d: Draft, extent: Extent, shape: Shape) -> Index | None:
    """A page's number from a narrow table, which another table may index, and a place in it."""
    page = d.random.choice([1, 4, 16])
    pages, slots = min(extent.size // page, 100), 8
    if not pages:
        return None
    position = operand(d, Type("i32", shape))
    slot = d.arith("andi", d.arith("shrui", position, 4), slots - 1)
    if d.chance(0.4):
        order = d.add_table("order", d.bits.randint(0, 100, slots), "i16")
        slot = d.arith("remui", d.cast(d.load(d.point(order, [slot])), "i32"), slots)
    numbers = d.bits.randint(0, pages, slots)
    if d.chance(0.1):
        numbers[d.random.randrange(slots)] = d.random.choice([-1, 127])
    table = d.add_table("pages", numbers, d.random.choice(["i8", "i16", "i32"]))
    number = d.cast(d.load(d.point(table, [slot])), "i32", signed=d.chance(0.7))
    x = d.arith("addi", d.arith("muli", number, page), d.arith("andi", position, page - 1))
    if d.chance(0.4):
        return Index(x, guarded=True)
    known = _within(d, x, pages * page, extent)
    return Index(x, d.both(d.compare("ult", number, pages), known.mask))


DISTINCT: dict[Idiom, float] = {
    own: 5,
    shifted: 2,
    previous: 1,
    backwards: 3,
    strided: 1,
    butterfly: 2,
    transposed: 1,
    ring: 1,
    per_block: 1,
    per_trip: 4,
    compacted: 0.5,
    looked_up: 1,
}
REPEATING: dict[Idiom, float] = dict.fromkeys(
    [low_bits, high_bits, grouped, hashed, clamped, tested, tabulated, paged], 1
) | {collected: 4}
