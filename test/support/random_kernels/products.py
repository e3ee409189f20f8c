"""Kernels with matrix products. Their factors are small whole numbers, so every sum is exact."""

from .builder import I32
from .control import draw_statements
from .draft import Draft
from .ir import Shape, Type, Value
from .values import operand

SUMS = {"f16": "f32", "i8": "i32", "f32": "f32", "f64": "f64"}
ELEMENTS = {"f16": 6, "i8": 2, "f32": 2, "f64": 0.5}
MOST_TRIPS = 5


def _shrink(d: Draft, value: Value, element: str) -> Value:
    return d.cast(d.arith("remsi", d.cast(value, "i32"), 8), element)


def _load(d: Draft, type: Type, trip: Value) -> Value:
    """One matrix of a table, which may be stored by columns, and may be cut off by a mask."""
    rows, columns = type.shape
    by_columns = d.chance(0.4)
    stored = (MOST_TRIPS, *(type.shape[::-1] if by_columns else type.shape))
    table = d.add_table("factor", d.bits.randint(-7, 8, stored), type.element)
    row = d.spread(d.iota((rows, 1)), type.shape)
    column = d.spread(d.iota((1, columns)), type.shape)
    mask = d.compare("slt", row, d.random.randint(1, rows)) if d.chance(0.3) else None
    return d.load(d.point(table, [trip, *((column, row) if by_columns else (row, column))]), mask)


def _draw_factor(d: Draft, element: str, shape: Shape, trip: Value) -> tuple[Value, bool]:
    """A factor, and whether the product must transpose it."""
    transposed = d.chance(0.4)
    type = Type(element, shape[::-1] if transposed else shape)
    if d.chance(0.7):
        tile = _load(d, type, trip)
    else:
        tile = _shrink(d, operand(d, type.of("i32")), element)
    if transposed and d.chance(0.5):
        return d.transpose(tile, (1, 0)), False
    return tile, transposed


def _multiply(d: Draft, a: tuple[Value, bool], b: tuple[Value, bool], sums: Value) -> Value:
    tf32 = a[0].type.element == "f32" and d.chance(0.7)
    flags = {"transpose_a": a[1], "transpose_b": b[1], "tf32": tf32}
    if d.chance(0.8):
        return d.make("kernel.dot", [a[0], b[0], sums], sums.type, **flags)
    alone = d.make("kernel.dot", [a[0], b[0], d.constant(0, sums.type)], sums.type, **flags)
    return d.arith("addf" if sums.type.is_float else "addi", sums, alone)


def product(d: Draft) -> None:
    """One product, or a loop of them; the `a` of each may be made of another's sums."""
    element = d.choose(ELEMENTS)
    m = d.choose({4: 0.5, 16: 1, 32: 1, 64: 5, 128: 1 if d.warps >= 4 else 0})
    n, k = d.choose({2: 0.5, 8: 1, 16: 2, 32: 2, 64: 1}), d.choose({4: 0.5, 16: 2, 32: 4, 64: 1})
    m, n, k = map(d.shrink_extent, (m, n, k))
    type, first = Type(SUMS[element], (m, n)), d.constant(0)
    sums = d.constant(0, type)
    if d.chance(0.5):
        sums = _shrink(d, operand(d, type.of("i32")), type.element)
    fixed = _draw_factor(d, element, (m, k), first) if d.chance(0.3) else None

    def step(sums: Value, trip: Value) -> Value:
        a = fixed or _draw_factor(d, element, (m, k), trip)
        if d.chance(0.3):
            scores = d.constant(0, type.shaped((m, k)))
            scores = _multiply(d, a, _draw_factor(d, element, (k, k), trip), scores)
            a = _shrink(d, scores, element), False
        return _multiply(d, a, _draw_factor(d, element, (k, n), trip), sums)

    if d.chance(0.4):
        d.offer(step(sums, first))
        return
    trips = d.constant(MOST_TRIPS) if d.chance(0.5) else d.arith("andi", operand(d, I32), 3)
    with d.region(I32, type) as body:
        counter, carried = body.arguments
        body.yields = [step(carried, counter)]
    d.offer(*d.emit("scf.for", [first, trips, d.constant(1), sums], [type], [body]))


def draw_products(d: Draft) -> None:
    for _ in range(d.choose({1: 3, 2: 1})):
        product(d)
        draw_statements(d, d.random.randrange(2))
