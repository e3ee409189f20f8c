"""Kernels with descriptors and loops that load ahead, among other statements.

Most boxes suit TMA, and the rest fall back on masked accesses.
"""

from . import accesses
from .builder import I32
from .control import draw_statements
from .draft import Draft, count
from .ir import DTYPES, DYNAMIC, Block, BufferType, Shape, Type, Value
from .values import condition, mix, operand

ELEMENTS = {"f16": 3, "i8": 2, "i32": 3, "i64": 0.5}
MOST_DEPTH = 3


def _get_unit(element: str) -> int:
    """The elements in 16 bytes."""
    return 16 // DTYPES[element].itemsize


def _draw_sizes(d: Draft, box: Type) -> Shape:
    *outer, inner = (d.random.randint(n // 2 + 1, 3 * n) for n in box.shape)
    return (*outer, inner if d.chance(0.1) else -(-inner // 16) * 16)


def _describe(d: Draft, box: Type, *, writable: bool) -> Value:
    """A buffer of its own: an argument, or a view whose map the host or the device builds."""
    sizes = _draw_sizes(d, box)
    data = d.bits.randint(-7, 8, (d.blocks + 1, *sizes))
    stem = "sink" if writable else "boxes"
    if d.chance(0.7 if d.blocks == 1 else 0 if writable else 0.5):
        return d.add_table(stem, data[0], box.element)
    whole = d.add_table(stem, data, box.element)
    # Each block writes a part of its own.
    part = d.block_id if writable or d.chance(0.5) else d.constant(1)
    rows = d.constant(sizes[0])
    if d.chance(0.3):
        rows = d.arith("minui", d.arith("andi", operand(d, I32), 63), rows)
    type = BufferType(box.element, (DYNAMIC, *sizes[1:]), "global")
    return d.make("kernel.view", [whole, d.arith("muli", part, count(sizes)), rows], type)


def _draw_origin(d: Draft, box: Type, counters: list[Value], *, signed: bool) -> list[Value]:
    origin = []
    for dimension, extent in enumerate(box.shape, start=1):
        unit = _get_unit(box.element) if dimension == len(box.shape) and d.chance(0.95) else 1
        start = d.constant(d.random.randint(-signed, 1))
        for counter in d.random.sample(counters, min(len(counters), 2)):
            start = d.arith("addi", start, counter)
        if d.chance(0.05):
            start = d.arith("andi", operand(d, I32), 3)
        step = unit * max(1, extent // unit // d.choose({1: 1, 4: 2}))
        origin.append(d.arith("muli", start, step))
    return origin


class Stream:
    """Boxes that a nest of loops loads, sums and stores."""

    def __init__(self, d: Draft) -> None:
        self.d = d
        self.multiplies = d.chance(0.4)
        if self.multiplies:
            m, n, k = d.choose({64: 4, 16: 1}), d.choose({16: 2, 64: 1}), d.choose({16: 1, 32: 1})
            m, n, k = map(d.shrink_extent, (m, n, k))
            self.boxes = [Type("f16", (m, k)), Type("f16", (k, n))]
            self.sums = Type("f32", (m, n))
        else:
            element = d.choose(ELEMENTS)
            inner = _get_unit(element) * d.choose({1: 1, 2: 1, 4: 1, 8: 2, 16: 1})
            outer = d.choose({(): 1, (2,): 1, (8,): 3, (16,): 1, (2, 4): 1})
            box = tuple(map(d.shrink_extent, (*outer, inner)))
            self.boxes = [Type(element, box)] * d.choose({1: 2, 2: 1})
            self.sums = self.boxes[0].of("i32")
        self.sources = [_describe(d, box, writable=False) for box in self.boxes]
        self.sink = _describe(d, self.sums, writable=True)
        #: Older than every loop, and so staged outside them when it is stored.
        self.first = d.constant(3, self.sums)

    def _fetch(self, box: Type, source: Value, counters: list[Value]) -> Value:
        d = self.d
        if d.chance(0.1):
            source = _describe(d, box, writable=False)
        if d.chance(0.75):
            origin = _draw_origin(d, box, counters, signed=True)
            return d.make("kernel.descriptor_load", [source, *origin], box)
        table = d.add_table("rows", d.bits.randint(-7, 8, (4, count(box.shape))), box.element)
        row = d.arith("andi", d.random.choice(counters or [d.block_id]), 3)
        lanes = d.iota(box.shape)
        mask = d.compare("slt", lanes, d.choose({16: 2, 100: 2, 7: 1})) if d.chance(0.5) else None
        other = d.constant(2, box) if mask and d.chance(0.3) else None
        return d.load(d.point(table, [row, lanes]), mask, other)

    def _add(self, sums: Value, counters: list[Value]) -> Value:
        d = self.d
        tiles = [
            self._fetch(*pair, counters) for pair in zip(self.boxes, self.sources, strict=True)
        ]
        if d.chance(0.15):
            d.offer(tiles[0])
        if self.multiplies:
            return d.make("kernel.dot", [*tiles, sums], self.sums, transpose_a=0, transpose_b=0)
        for tile in tiles:
            sums = mix(d, sums, d.cast(tile, "i32"))
        return sums

    def _store(self, sums: Value, counters: list[Value]) -> None:
        for _ in range(self.d.choose({1: 3, 2: 1})):
            origin = _draw_origin(self.d, self.sums, counters, signed=False)
            self.d.emit("kernel.descriptor_store", [self.sink, *origin, sums])

    def draw(self, sums: Value, counters: list[Value], depth: int) -> Value:
        """One level of the nest, and the sums after it."""
        d = self.d
        if not depth or d.chance(0.2):
            sums = self._add(sums, counters)
        if depth:
            sums = d.choose({self._loop: 8, self._branch: 1})(sums, counters, depth - 1)
        if d.chance(0.5 if depth else 0.15):
            self._store(sums if d.chance(0.8) else self.first, counters)
        if d.chance(0.25):
            draw_statements(d, 1)
        return sums

    def _loop(self, sums: Value, counters: list[Value], depth: int) -> Value:
        d = self.d
        trips = d.constant(d.random.randrange(6))
        if d.chance(0.4):
            trips = d.arith("andi", d.random.choice([*counters, operand(d, I32)]), 3)
        # A carried position stands for a pointer that advances.
        with d.region(I32, I32, self.sums) as body:
            counter, position, carried = body.arguments
            result = self.draw(carried, [*counters, d.choose({counter: 2, position: 1})], depth)
            body.yields = [d.arith("addi", position, 1), result]
            accesses.publish(d)
        bounds = [d.constant(d.choose({0: 4, 1: 1})), trips, d.constant(d.choose({1: 4, 2: 1}))]
        initial = [d.random.choice(counters or [d.block_id]), sums]
        stages = d.choose({None: 2, 1: 0.5, 2: 2, 3: 1, 4: 1})
        return d.emit("scf.for", bounds + initial, [I32, self.sums], [body], stages=stages)[1]

    def _branch(self, sums: Value, counters: list[Value], depth: int) -> Value:
        taken = condition(self.d)
        with self.d.region() as then:
            then.yields = [self.draw(sums, counters, depth)]
            accesses.publish(self.d)
        return self.d.emit("scf.if", [taken], [self.sums], [then, Block(yields=[sums])])[0]


def draw_copies(d: Draft) -> None:
    for _ in range(d.choose({1: 3, 2: 1})):
        stream = Stream(d)
        depth = d.random.choice([*range(MOST_DEPTH + 1), 1, 2, 2])
        d.offer(stream.draw(stream.first, [], depth))
        draw_statements(d, d.random.randrange(2))
