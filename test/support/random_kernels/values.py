"""Statements that compute: arithmetic, changes of shape, reductions and scans.

Floats hold whole numbers and meet only correctly rounded ops, and those that are summed are small.
So no result depends on the order of a reduction.
"""

import math

from .draft import Draft, count
from .ir import Shape, Type, Value

INTEGER_OPS = {
    **dict.fromkeys(["addi", "subi", "xori", "muli"], 5.0),
    **dict.fromkeys(["andi", "ori", "maxsi", "minsi", "maxui", "minui"], 1.0),
    **dict.fromkeys(
        ["divsi", "divui", "floordivsi", "ceildivsi", "ceildivui", "remsi", "remui"], 0.6
    ),
    **dict.fromkeys(["shli", "shrsi", "shrui"], 1.0),
}
FLOAT_OPS = ["addf", "subf", "mulf", "maximumf", "minimumf"]
INTEGER_KINDS = {"add": 6, "xor": 2} | dict.fromkeys(
    ["mul", "max", "min", "umax", "umin", "and", "or"], 1
)


def operand(d: Draft, type: Type) -> Value:
    """A value of that type, made from one in scope."""
    values = d.get_values()
    alike = [x for x in values if count(x.type.shape) == count(type.shape)]
    source = d.take(alike if alike and d.chance(0.85) else values)
    if type.is_float and not source.type.is_float:
        source = d.cast(source, "i8")
    return _fit(d, d.cast(source, type.element, signed=d.chance(0.7)), type.shape)


def _fit(d: Draft, value: Value, shape: Shape) -> Value:
    """Reduces, broadcasts or reshapes a value until it has the shape."""
    have, want = count(value.type.shape), count(shape)
    if not value.type.shape:
        if shape and value.type.element == "i32":
            return d.arith("addi", d.arith("muli", d.iota(shape), 7919), value)
        return d.spread(value, shape)
    axis = d.random.randrange(2)
    if not shape:
        return d.reduce(_draw_kind(d, value.type), d.reshape(value, (have,)), 0)
    common = math.gcd(have, want)
    if have > common:
        folded = d.reshape(value, (common, have // common) if axis else (have // common, common))
        value = d.reduce(_draw_kind(d, value.type), folded, axis)
    if want > common:
        line = d.reshape(value, (common, 1) if axis else (1, common))
        value = d.spread(line, (common, want // common) if axis else (want // common, common))
    return d.reshape(value, shape)


def _draw_kind(d: Draft, type: Type) -> str:
    if type.is_float:
        return d.random.choice(["max", "min"])
    return (
        d.random.choice(["and", "or", "xor"]) if type.element == "i1" else d.choose(INTEGER_KINDS)
    )


def condition(d: Draft, shape: Shape = ()) -> Value:
    """True for about half of the elements, or of the launches."""
    x = operand(d, Type("i32", shape))
    if d.chance(0.5):
        return d.compare(
            d.random.choice(["eq", "ne"]), d.arith("andi", x, 1 << d.random.randrange(3)), 0
        )
    predicate = d.random.choice(["slt", "sle", "sgt", "sge", "ult", "uge"])
    return d.compare(predicate, x, operand(d, x.type) if d.chance(0.5) else 40)


def mix(d: Draft, left: Value, right: Value) -> Value:
    """Combines two values so that a change in either shows."""
    if left.type.element == "i1":
        return d.arith("xori", left, right)
    if left.type.is_float:
        return d.arith("subf", left, right)
    return d.arith("addi", d.arith("muli", left, 3), right)


def _take_tile(d: Draft) -> Value:
    return d.take([x for x in d.get_values() if x.type.shape])


def compute(d: Draft) -> None:
    left = d.take(d.get_values())
    right = operand(d, left.type)
    if left.type.element == "i1":
        d.offer(d.arith(d.random.choice(["andi", "ori", "xori"]), left, right))
    elif d.chance(0.15):
        d.offer(d.select(condition(d, left.type.shape if d.chance(0.7) else ()), left, right))
    elif left.type.is_float:
        d.offer(d.arith(d.random.choice(FLOAT_OPS), left, right))
    else:
        name = d.choose(INTEGER_OPS)
        # Small right operands reach 0, -1 and counts on either side of the width.
        if name.startswith("sh"):
            right = d.arith("andi", right, 2 * left.type.bits - 1)
        elif "div" in name or "rem" in name:
            right = d.arith("remsi", right, 4)
        d.offer(d.arith(name, left, right))


def _extract(d: Draft, tile: Value) -> Value:
    shape, axis = [*tile.type.shape], d.random.randrange(len(tile.type.shape))
    start = d.random.randrange(shape[axis]) & d.random.choice([-1, -16, -64])
    step = d.choose({1: 5, 2: 2, 3: 1, -1: 1})
    most = len(range(shape[axis])[start::step])
    shape[axis] = most if d.chance(0.5) else d.random.randint(1, most)
    type = tile.type.shaped(tuple(shape))
    return d.make("kernel.extract", [tile], type, axis=axis, start=start, step=step)


def rearrange(d: Draft) -> None:
    tile = _take_tile(d)
    if d.odd_factors and d.chance(0.5):
        d.offer(_extract(d, tile))
        return
    if len(tile.type.shape) < 2 or d.chance(0.3):
        tile = d.reshape(tile, d.draw_shape(d.choose({2: 4, 3: 1}), count(tile.type.shape)))
    order = list(range(len(tile.type.shape)))
    while order == sorted(order):
        d.random.shuffle(order)
    d.offer(d.transpose(tile, order))


def _draw_collective(d: Draft) -> tuple[Value, str, int]:
    tile = _take_tile(d)
    if d.chance(0.3):
        tile = d.reshape(tile, d.draw_shape(d.choose({1: 2, 2: 4, 3: 1}), count(tile.type.shape)))
    kind = _draw_kind(d, tile.type)
    if tile.type.element in ("f32", "f64") and d.chance(0.6):
        tile, kind = d.cast(d.cast(tile, "i8"), tile.type.element), "add"
    return tile, kind, d.random.randrange(len(tile.type.shape))


def reduce(d: Draft) -> None:
    tile, kind, axis = _draw_collective(d)
    result, shape = d.reduce(kind, tile, axis), tile.type.shape
    if d.chance(0.4):
        # As in a softmax, the result goes back to the elements that it came from.
        if result.type.shape:
            result = d.reshape(result, (*shape[:axis], 1, *shape[axis + 1 :]))
        result = mix(d, tile, d.spread(result, shape))
    d.offer(result)


def scan(d: Draft) -> None:
    tile, kind, axis = _draw_collective(d)
    exclusive = not tile.type.is_float and tile.type.bits > 1 and d.chance(0.3)
    flags = {"exclusive": exclusive, "reverse": d.chance(0.3)}
    d.offer(d.make("kernel.scan", [tile], tile.type, kind=kind, axis=axis, **flags))


def argmax(d: Draft) -> None:
    """A reduction by a region; ties go to the lower index."""
    keys = d.cast(_take_tile(d), d.random.choice(["i8", "i32"]))
    shape, axis = keys.type.shape, d.random.randrange(len(keys.type.shape))
    pair = [keys.type.shaped(()), Type("i32")]
    with d.region(*pair, *pair) as combiner:
        a, i, b, j = combiner.arguments
        tie = d.arith("andi", d.compare("eq", a, b), d.compare("slt", i, j))
        first = d.arith("ori", d.compare("sgt", a, b), tie)
        combiner.yields = [d.select(first, a, b), d.select(first, i, j)]
    types = [type.shaped(shape[:axis] + shape[axis + 1 :]) for type in pair]
    d.offer(*d.emit("kernel.reduce", [keys, d.iota(shape)], types, [combiner], axis=axis))


def recurrence(d: Draft) -> None:
    """A scan by a region that does not commute: the composition of maps x -> a * x + b."""
    offsets = d.cast(_take_tile(d), d.random.choice(["i16", "i32", "i64"]))
    tiles = [d.arith("ori", operand(d, offsets.type), 1), offsets]
    with d.region(*[offsets.type.shaped(())] * 4) as combiner:
        a, b, p, q = combiner.arguments
        combiner.yields = [d.arith("muli", a, p), d.arith("addi", d.arith("muli", b, p), q)]
    axis, reverse = d.random.randrange(len(offsets.type.shape)), d.chance(0.3)
    types = [offsets.type] * 2
    d.offer(d.emit("kernel.scan", tiles, types, [combiner], axis=axis, reverse=reverse)[1])
