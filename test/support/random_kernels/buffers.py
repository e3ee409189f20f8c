"""Draws buffers, and pointers into them.

Blocks never race: inputs are only read, and what is written is shared or has a row for each block.
"""

from dataclasses import dataclass

import numpy as np

from .builder import I32
from .draft import MOST_ELEMENTS, Buffer, Draft, Extent, count, round_up
from .indices import Index, draw_index
from .ir import DTYPES, DYNAMIC, BufferType, Shape, Type, Value
from .values import condition, operand


@dataclass
class Place:
    """What an access needs."""

    pointers: Value
    mask: Value | None = None
    guarded: bool = False
    #: The index along the last dimension, if the pointers lead into one buffer.
    column: Value | None = None

    @property
    def data(self) -> Type:
        return self.pointers.type.of(self.pointers.type.element)


def _draw_sizes(d: Draft) -> Shape:
    return tuple(map(d.draw_length, d.draw_shape(d.choose({1: 3, 2: 1}))))


def add_global(d: Draft, element: str, *, writable: bool, sizes: Shape = ()) -> Buffer:
    """An argument. If it is `writable`, it has a leading dimension with a row for each block."""
    sizes = sizes or _draw_sizes(d)
    shape = tuple(DYNAMIC if d.chance(0.5) else size for size in sizes)
    sizes = tuple(
        0 if e == DYNAMIC and d.chance(0.02) else n for e, n in zip(shape, sizes, strict=True)
    )
    rows = (DYNAMIC,) if writable else ()
    rank = len(rows + shape)
    strides = (*[DYNAMIC] * (rank - 1), 1) if rank > 1 and all(sizes) and d.chance(0.15) else ()
    type, align = BufferType(element, rows + shape, "global", strides), d.choose({16: 3, None: 1})
    data = d.draw_data(element, (d.blocks,) * len(rows) + sizes)
    value = d.add_argument("state" if writable else "in", type, data, align)
    if writable:
        d.require("sle", d.block_count, d.measure(value, 0))
    extents = []
    for dimension, size in enumerate(sizes, start=len(rows)):
        measured = d.measure(value, dimension) if type.shape[dimension] == DYNAMIC else None
        if measured and size % 4 == 0 and d.chance(0.5):
            with d.inside(d.prologue):
                d.require("eq", d.arith("remsi", measured, 4), 0)
        extents.append(Extent(size, measured))
    d.scopes[0].buffers.append(Buffer(value, extents, [d.block_id] * len(rows), writable, align))
    return d.scopes[0].buffers[-1]


def add_workspace(d: Draft, element: str) -> Buffer:
    sizes = _draw_sizes(d)
    with d.inside(d.prologue):
        type = BufferType(element, (DYNAMIC, *sizes), "global")
        value = d.make("kernel.workspace", [d.block_count], type, zeroed=True)
    d.scopes[0].buffers.append(Buffer(value, [*map(Extent, sizes)], [d.block_id]))
    return d.scopes[0].buffers[-1]


def add_shared(d: Draft, element: str) -> Buffer:
    """A shared buffer, and the stores that fill it."""
    sizes = _draw_sizes(d)
    value = d.make("kernel.local_alloc", [], BufferType(element, sizes, "shared"))
    # The mistake is to leave the last column unwritten.
    _fill(d, value, (*sizes[:-1], sizes[-1] - d.slip()))
    d.scopes[-1].buffers.append(Buffer(value, [*map(Extent, sizes)], align=16))
    return d.scopes[-1].buffers[-1]


def _fill(d: Draft, buffer: Value, sizes: Shape) -> None:
    """Covers the sizes with one store, or with a loop along the first dimension."""
    shape = tuple(map(round_up, sizes))
    while count(shape) > max(d.sizes) and shape[0] > 1:
        shape = (shape[0] // 2, *shape[1:])
    data = operand(d, Type(buffer.type.element, shape))

    def store(first_row: Value | None) -> None:
        indices, mask = [], None
        for dimension, size in enumerate(sizes):
            x = d.iota((shape[dimension],))
            match d.choose({"own": 6, "backwards": 2, "scattered": 1}):
                case "backwards":
                    x = d.arith("subi", shape[dimension] - 1, x)
                case "scattered":
                    x = d.arith("xori", x, d.arith("andi", operand(d, I32), shape[dimension] - 1))
            if first_row and dimension == 0:
                x = d.arith("addi", x, first_row)
            indices.append(_along(d, x, dimension, shape))
            if size % shape[dimension] or not size:
                mask = d.both(mask, d.compare("slt", indices[-1], size))
        d.store(d.point(buffer, indices), data, mask)

    if shape[0] >= sizes[0]:
        store(None)
        return
    with d.region(I32) as body:
        store(body.arguments[0])
    d.emit("scf.for", [d.constant(n) for n in (0, sizes[0], shape[0])], regions=[body])


def _along(d: Draft, line: Value, dimension: int, shape: Shape) -> Value:
    """Lays a tile of rank 1 along one dimension of the shape."""
    thin = tuple(size if n == dimension else 1 for n, size in enumerate(shape))
    return d.spread(d.reshape(line, thin), shape)


def draw_buffer(d: Draft, *, writable: bool, elements: tuple[str, ...] = ()) -> Buffer:
    """Mostly one that is in scope, so that accesses meet."""
    weights = {
        n: 4 if buffer.writable else 1
        for n, buffer in enumerate(d.get_buffers())
        if buffer.writable >= writable and (not elements or buffer.element in elements)
    }
    if weights and d.chance(0.85):
        return d.get_buffers()[d.choose(weights)]
    element = d.random.choice(elements or d.elements)
    match d.choose({"shared": 5, "state": 3, "workspace": 0.5, "input": 0 if writable else 2}):
        case "shared":
            return add_shared(d, element)
        case "workspace":
            return add_workspace(d, element)
        case kind:
            return add_global(d, element, writable=kind == "state")


def draw_access_shape(d: Draft, buffer: Buffer) -> Shape:
    if len(buffer.extents) == 2 and d.chance(0.7):
        rows, columns = (round_up(extent.size // 2 + 1) for extent in buffer.extents)
        shape = min(rows, max(MOST_ELEMENTS // columns, 1)), min(columns, MOST_ELEMENTS)
        return tuple(map(d.shrink_extent, shape))
    return d.draw_shape()


def draw_place(d: Draft, buffer: Buffer, shape: Shape, *, distinct: bool) -> Place:
    indices: list[Index] = []
    tiled = d.choose({len(buffer.extents) - 1: 3, 0: 1})
    for dimension, extent in enumerate(buffer.extents):
        if len(shape) == len(buffer.extents) > 1:
            index = draw_index(d, extent, (shape[dimension],), distinct=distinct)
            index.value = _along(d, index.value, dimension, shape)
            index.mask = index.mask and _along(d, index.mask, dimension, shape)
        else:
            index = draw_index(d, extent, shape if dimension == tiled else (), distinct=distinct)
            index.mask = index.mask and d.spread(index.mask, shape)
        indices.append(index)
    mask = condition(d, shape) if d.chance(0.1) else None
    for index in indices:
        mask = d.both(mask, index.mask)
    *leading, last = buffer.prefix + [index.value for index in indices]
    if d.chance(0.25):
        pointers = d.advance(d.point(buffer.value, [*leading, d.constant(0)]), last)
    else:
        pointers = d.point(buffer.value, [*leading, last])
    return Place(pointers, mask, any(index.guarded for index in indices), d.spread(last, shape))


def draw_sibling(d: Draft, buffer: Buffer) -> Buffer:
    """Another buffer, whose pointers have the same type."""
    type = buffer.value.type
    others = [
        other
        for other in d.get_buffers()
        if other is not buffer
        and (other.element, other.value.type.space) == (type.element, type.space)
        and other.writable >= buffer.writable
    ]
    if others and d.chance(0.8):
        return d.random.choice(others)
    if type.space == "shared":
        return add_shared(d, type.element)
    return add_global(d, type.element, writable=buffer.writable)


def can_be_viewed(buffer: Buffer) -> bool:
    return not buffer.prefix and len(buffer.extents) == 1 and buffer.extents[0].size >= 32


def draw_source(d: Draft) -> Buffer:
    """A buffer to take a view of: one in scope, or else a new input."""
    sources = [buffer for buffer in d.get_buffers() if can_be_viewed(buffer)]
    if sources and d.chance(0.8):
        return d.random.choice(sources)
    sizes = (d.draw_length(max(*d.sizes, 64)),)
    return add_global(d, d.draw_element(), writable=False, sizes=sizes)


def add_view(d: Draft, source: Buffer) -> Buffer:
    """Part of a buffer: shifted, folded into rows, or of another type."""
    element, align = source.element, source.align if d.chance(0.6) else None
    if align and element[0] == "i" and element != "i1" and d.chance(0.4):
        element = d.random.choice(["i8", "i16", "i32", "i64"])
    size, width = DTYPES[source.element].itemsize, DTYPES[element].itemsize
    unit = max((align or 1) // size, 1)
    step = unit * max(source.extents[0].size // 8 // unit, 1)
    if 2 * step > source.extents[0].size or d.chance(0.3):
        offset, farthest = d.constant(0), 0
    else:
        offset, farthest = d.arith("muli", d.arith("andi", operand(d, I32), 1), step), step
    length = max((source.extents[0].size - farthest) * size // width, 1) + d.slip()

    extents, strides = [Extent(length)], tuple[int, ...]()
    if length >= 16 and d.chance(0.4):
        pitch = d.random.choice([4, 7, 8, 16])
        extents = [Extent(length // pitch), Extent(pitch)]
        if source.value.type.space == "global" and d.chance(0.5):
            extents[1], strides = Extent(pitch - 1), (pitch, 1)
    operands, shape = [source.value, offset], [extent.size for extent in extents]
    if source.value.type.space == "global" and d.chance(0.4):
        rows = d.add_argument("rows", I32, np.array(shape[0], np.int32))
        extents[0], shape[0] = Extent(shape[0], rows), DYNAMIC
        operands.append(rows)
    type = BufferType(element, tuple(shape), source.value.type.space, strides)
    value = d.make("kernel.view", operands, type, align=align)
    d.scopes[-1].buffers.append(Buffer(value, extents, [], source.writable, align, is_view=True))
    return d.scopes[-1].buffers[-1]
