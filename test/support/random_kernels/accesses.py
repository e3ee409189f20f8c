"""Statements that touch memory. Each keeps its result independent of the order of threads."""

import numpy as np

from . import buffers
from .buffers import Place, draw_access_shape, draw_buffer, draw_place
from .draft import Buffer, Draft, Extent, count
from .ir import DYNAMIC, BufferType, Type, Value
from .values import condition, mix, operand

COMMUTING = {"add": 5} | dict.fromkeys(["max", "min", "umax", "umin", "and", "or", "xor"], 1)
HINTS = {None: 12} | dict.fromkeys(["streaming", "l2_only", "evict_first", "evict_last"], 1)


def _draw_hint(d: Draft, place: Place) -> str | None:
    return d.choose(HINTS) if place.pointers.type.space == "global" else None


def read(d: Draft, place: Place) -> Value:
    other = operand(d, place.data) if place.mask and d.chance(0.3) else None
    flags = {"guarded": place.guarded, "is_volatile": d.chance(0.04), "cache": _draw_hint(d, place)}
    return d.load(place.pointers, place.mask, other, **flags)


def write(d: Draft, place: Place, value: Value | None = None, *, unordered: bool = False) -> None:
    flags = {"guarded": place.guarded, "unordered": unordered, "cache": _draw_hint(d, place)}
    d.store(place.pointers, value or operand(d, place.data), place.mask, **flags)


def _place_in(d: Draft, buffer: Buffer, *, distinct: bool) -> Place:
    return draw_place(d, buffer, draw_access_shape(d, buffer), distinct=distinct)


def load(d: Draft, buffer: Buffer | None = None) -> None:
    d.offer(read(d, _place_in(d, buffer or draw_buffer(d, writable=False), distinct=False)))


def store(d: Draft) -> None:
    write(d, _place_in(d, draw_buffer(d, writable=True), distinct=True))


def update(d: Draft) -> None:
    """Reads and writes through the same pointers."""
    place = _place_in(d, draw_buffer(d, writable=True), distinct=True)
    write(d, place, mix(d, read(d, place), operand(d, place.data)))


def exchange(d: Draft) -> None:
    """Passes a tile through a shared buffer that is dead afterwards."""
    load(d, buffers.add_shared(d, d.draw_element()))
    d.scopes[-1].buffers.pop()


def scatter(d: Draft) -> None:
    """Addresses may repeat, so the value is a function of the address.

    All `unordered` stores use the same function, so that they may interleave too.
    """
    buffer = draw_buffer(d, writable=True)
    place = _place_in(d, buffer, distinct=False)
    assert place.column
    value, unordered = d.cast(place.column, "i32"), not buffer.is_view and d.chance(0.3)
    if not unordered:
        value = d.arith("xori", value, operand(d, Type("i32")))
    write(d, place, d.cast(value, buffer.element), unordered=unordered)


def _atomic(d: Draft, kind: str, place: Place, value: Value, **attributes: object) -> Value:
    expected = read(d, place) if kind == "cas" else None
    if expected:
        expected = d.arith(
            "xori", expected, d.cast(condition(d, place.data.shape), place.data.element)
        )
    return d.emit(
        "kernel.atomic",
        [place.pointers, value],
        [place.data],
        [],
        {"expected": expected, "mask": place.mask},
        kind=kind,
        guarded=place.guarded,
        **attributes,
    )[0]


def histogram(d: Draft) -> None:
    """Atomics whose results are not used."""
    buffer, kind = draw_buffer(d, writable=True, elements=("i32", "i64")), d.choose(COMMUTING)
    for _ in range(d.choose({1: 3, 2: 1})):
        place = _place_in(d, buffer, distinct=False)
        _atomic(d, kind, place, operand(d, place.data))


def fetch(d: Draft) -> None:
    """An atomic whose result is used, so no other may interleave with it."""
    buffer, distinct = draw_buffer(d, writable=True, elements=("i32", "i64")), d.chance(0.7)
    place, ordering = _place_in(d, buffer, distinct=distinct), d.choose({None: 1, "acq_rel": 2})
    kind = d.choose(COMMUTING | {"exchange": 2, "cas": 2}) if distinct else "add"
    value = operand(d, place.data) if distinct else d.constant(1, place.data)
    if not ordering:
        d.emit("kernel.barrier", [])
    old = _atomic(d, kind, place, value, ordering=ordering, distinct=distinct)
    if not ordering:
        d.emit("kernel.barrier", [])
    if not distinct and old.type.shape:
        # Whichever element draws which ticket, their sum is the same.
        old = d.reduce("add", d.reshape(old, (count(old.type.shape),)), 0)
    d.offer(old)


def total(d: Draft) -> None:
    """Every block adds into one argument that nothing reads."""
    element = d.choose({"i32": 3, "i64": 1, "f32": 1, "f64": 0.5})
    size, shape = d.draw_length(d.random.choice([1, 8, 64])), d.draw_shape()
    buffer = Buffer(d.add_table("total", np.arange(size), element), [Extent(size)])
    place = draw_place(d, buffer, shape, distinct=False)
    if place.data.is_float:
        kind, value = "add", d.cast(d.arith("andi", operand(d, Type("i8", shape)), 3), element)
    else:
        kind, value = d.choose(COMMUTING), operand(d, place.data)
    _atomic(d, kind, place, value, across_blocks=True)


def tail(d: Draft) -> None:
    """Each block stores its tile of an argument whose end may fall inside any tile."""
    value = d.take(d.get_values())
    size, element = count(value.type.shape), value.type.element
    data = d.draw_data(element, (d.random.randint(0, size * d.blocks + 3),))
    out = d.add_argument("out", BufferType(element, (DYNAMIC,), "global"), data, 16)
    x = d.arith("addi", d.arith("muli", d.block_id, size), d.iota(value.type.shape))
    d.store(d.point(out, [x]), value, d.compare("sle" if d.slip() else "slt", x, d.measure(out, 0)))


def view(d: Draft) -> None:
    buffer = buffers.add_view(d, buffers.draw_source(d))
    if buffer.writable and d.chance(0.5):
        write(d, _place_in(d, buffer, distinct=True))
    else:
        load(d, buffer)


def draw_two_places(d: Draft) -> tuple[Place, Place, bool]:
    """Places of one type in two buffers, which share a mask; and whether both may be written."""
    buffer = draw_buffer(d, writable=False)
    sibling, shape = buffers.draw_sibling(d, buffer), d.draw_shape()
    first, second = (draw_place(d, each, shape, distinct=True) for each in (buffer, sibling))
    mask, guarded = d.both(first.mask, second.mask), first.guarded or second.guarded
    return (
        Place(first.pointers, mask, guarded),
        Place(second.pointers, mask, guarded),
        buffer.writable,
    )


def choose_buffer(d: Draft) -> None:
    """Accesses one buffer or another, as a select or a branch decides."""
    first, second, writable = draw_two_places(d)
    if d.chance(0.6):
        which = condition(d, first.data.shape if d.chance(0.5) else ())
        pointers = d.select(which, first.pointers, second.pointers)
    else:
        arms = []
        for place in (first, second):
            with d.region() as arm:
                arm.yields = [place.pointers]
            arms.append(arm)
        pointers = d.emit("scf.if", [condition(d)], [first.pointers.type], arms)[0]
    place = Place(pointers, first.mask, first.guarded)
    if writable and d.chance(0.5):
        write(d, place)
    else:
        d.offer(read(d, place))


def barrier(d: Draft) -> None:
    d.emit("kernel.barrier", [])


def publish(d: Draft) -> None:
    """Ends a scope: reads some of its shared buffers, and writes out what nothing has used."""
    for buffer in [*d.scopes[-1].buffers]:
        if buffer.value.type.space == "shared" and d.chance(0.7):
            load(d, buffer)
    sums: dict[tuple[int, ...], Value] = {}
    for value in d.scopes[-1].values:
        if value in d.unused:
            wide, shape = d.cast(value, "i32" if value.type.bits <= 32 else "i64"), value.type.shape
            if wide.type.bits == 64:
                wide = d.cast(d.arith("xori", wide, d.arith("shrui", wide, 32)), "i32")
            sums[shape] = mix(d, sums[shape], wide) if shape in sums else wide
    for shape, value in sums.items():
        type = BufferType("i32", (DYNAMIC, count(shape)), "global")
        out = d.add_argument("result", type, np.full((d.blocks, count(shape)), -77, np.int32), 16)
        d.require("sle", d.block_count, d.measure(out, 0))
        d.store(d.point(out, [d.block_id, d.iota(shape)]), value)
