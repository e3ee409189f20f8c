"""Statements that hold other statements, and the table of all of them."""

from collections.abc import Callable

from . import accesses, collectives, values
from .buffers import Place, add_shared, add_view, can_be_viewed, draw_buffer
from .builder import I32
from .draft import Draft, count
from .indices import draw_index
from .ir import Block, Type, Value
from .values import condition, mix, operand

Statement = Callable[[Draft], None]
MOST_DEPTH = 3


def draw_statements(d: Draft, number: int) -> None:
    table = SIMPLE | (NESTED if len(d.scopes) <= MOST_DEPTH else {})
    for _ in range(number):
        d.choose({s: w / len(d.scopes) ** 2 if s in NESTED else w for s, w in table.items()})(d)


def _draw_body(d: Draft, carried: list[Value], most: int = 3) -> list[Value]:
    """Fills the current region, and gives the next value of each carried one."""
    d.offer(*carried)
    d.unused -= set(carried)
    draw_statements(d, d.random.randint(min(most, 1), most))
    results = [mix(d, value, operand(d, value.type)) for value in carried]
    accesses.publish(d)
    return results


def _draw_carried(d: Draft) -> list[Value]:
    return [d.take(d.get_values()) for _ in range(d.choose({0: 1, 1: 3, 2: 1}))]


def _get_types(operands: list[Value]) -> list[Type]:
    return [value.type for value in operands]


def _draw_trips(d: Draft) -> tuple[Value, int]:
    """A trip count, and the most that it can be."""
    if d.chance(0.5):
        trips = d.random.randint(1, 4)
        return d.constant(trips), trips
    return d.arith("andi", operand(d, I32), 3), 3


def branch(d: Draft) -> None:
    taken, inputs, arms = condition(d), _draw_carried(d), []
    for most in (2, d.random.randrange(3)):
        with d.region() as arm:
            arm.yields = _draw_body(d, inputs, most)
        arms.append(arm)
    d.offer(*d.emit("scf.if", [taken], _get_types(inputs), arms))


def checked_element(d: Draft) -> None:
    """A branch, rather than a mask, keeps a scalar index in bounds."""
    buffer = draw_buffer(d, writable=False)
    indices = [draw_index(d, extent, (), distinct=False) for extent in buffer.extents]
    inside: Value | None = None
    for index in indices:
        inside = d.both(inside, index.mask)
    with d.region() as then:
        pointer = d.point(buffer.value, buffer.prefix + [index.value for index in indices])
        place = Place(pointer, guarded=any(index.guarded for index in indices))
        then.yields = [accesses.read(d, place)]
        if buffer.writable:
            accesses.write(d, place)
    otherwise = Block(yields=[d.constant(1, place.data)])
    d.offer(*d.emit("scf.if", [inside or condition(d)], [place.data], [then, otherwise]))


def call(d: Draft) -> None:
    with d.region() as body:
        body.yields = _draw_body(d, _draw_carried(d))
    d.offer(*d.emit("func.call", [], _get_types(body.yields), [body]))


def for_loop(d: Draft) -> None:
    (trips, most), initial = _draw_trips(d), _draw_carried(d)
    with d.region(I32, *_get_types(initial)) as body:
        counter, *carried = body.arguments
        d.counters.append((counter, most))
        d.scopes[-1].values.append(counter)
        body.yields = _draw_body(d, carried)
    bounds = [d.constant(d.choose({0: 5, 1: 1})), trips, d.constant(d.choose({1: 5, 2: 1}))]
    d.offer(*d.emit("scf.for", bounds + initial, _get_types(initial), [body]))


def while_loop(d: Draft) -> None:
    """Either of its regions may hold statements."""
    (trips, most), initial = _draw_trips(d), [d.constant(0), *_draw_carried(d)]
    types = _get_types(initial)
    with d.region(*types) as before:
        counter, *carried = before.arguments
        if d.chance(0.3):
            carried = _draw_body(d, carried, 1)
        before.yields = [d.compare("slt", counter, trips), counter, *carried]
    with d.region(*types) as after:
        counter, *carried = after.arguments
        d.counters.append((counter, most))
        after.yields = [d.arith("addi", counter, 1), *_draw_body(d, carried, 2)]
    d.offer(*d.emit("scf.while", initial, types, [before, after])[1:])


def sweep(d: Draft) -> None:
    """Walks along a row with pointers that advance, in a `for` or a `while`."""
    buffer = draw_buffer(d, writable=False)
    *leading, extent = buffer.extents
    rows = [draw_index(d, each, (), distinct=False) for each in leading]
    shape = d.draw_shape(1)
    while count(shape) * 6 < extent.size:
        shape = (shape[0] * 2,)
    step, lane = count(shape), d.iota(shape)
    end, zero = extent.value or d.constant(extent.size), d.constant(0)
    start = d.point(buffer.value, [*buffer.prefix, *(row.value for row in rows), lane])
    initial = [start, d.constant(0, Type(buffer.element, shape))]
    types, stride = [I32, *_get_types(initial)], d.constant(step + d.slip())

    with d.region(*types) as body:
        position, pointers, so_far = body.arguments
        mask: Value | None = None
        if extent.value or extent.size % step:
            left, right = d.arith("addi", lane, position), d.arith("subi", end, position)
            mask = d.compare("slt", left, end) if d.chance(0.6) else d.compare("slt", lane, right)
        for row in rows:
            mask = d.both(mask, row.mask and d.spread(row.mask, shape))
        place = Place(pointers, mask, any(row.guarded for row in rows))
        so_far = mix(d, so_far, accesses.read(d, place))
        if buffer.writable and d.chance(0.5):
            accesses.write(d, place, so_far)
        body.yields = [d.advance(pointers, stride), *_draw_body(d, [so_far], d.random.randrange(2))]
        uses_while = d.chance(0.4)
        if uses_while:
            body.yields.insert(0, d.arith("addi", position, step))
    if uses_while:
        with d.region(*types) as before:
            before.yields = [d.compare("slt", before.arguments[0], end), *before.arguments]
        d.offer(d.emit("scf.while", [zero, *initial], types, [before, body])[-1])
    else:
        d.offer(d.emit("scf.for", [zero, end, d.constant(step), *initial], types[1:], [body])[-1])


def ping_pong(d: Draft) -> None:
    """A loop that swaps its pointers into two buffers on every trip."""
    first, second, writable = accesses.draw_two_places(d)
    initial = [first.pointers, second.pointers, operand(d, first.data)]
    with d.region(I32, *_get_types(initial)) as body:
        _, source, target, so_far = body.arguments
        so_far = mix(d, so_far, accesses.read(d, Place(source, first.mask, first.guarded)))
        if writable:
            accesses.write(d, Place(target, first.mask, first.guarded), so_far)
        body.yields = [target, source, *_draw_body(d, [so_far], d.random.randrange(2))]
    bounds = [d.constant(0), _draw_trips(d)[0], d.constant(1)]
    d.offer(d.emit("scf.for", bounds + initial, _get_types(initial), [body])[-1])


def keep_alive(d: Draft) -> None:
    """Only a back edge, or a view, keeps a shared buffer live while another is written."""
    scope = d.scopes[-1].buffers
    buffer, in_view = add_shared(d, d.draw_element()), d.chance(0.5)
    if in_view and can_be_viewed(buffer):
        view = add_view(d, buffer)
        del scope[-2:]
        accesses.exchange(d)
        accesses.load(d, view)
        return
    scope.pop()
    with d.region(I32) as body:
        accesses.load(d, buffer)
        accesses.exchange(d)
        accesses.publish(d)
    d.emit("scf.for", [d.constant(n) for n in (0, 2, 1)], regions=[body])


def binary_search(d: Draft) -> None:
    """The data need not be sorted for the search to stay in bounds."""
    buffer = draw_buffer(d, writable=False, elements=("i32",))
    if len(buffer.extents) > 1:
        return
    key, extent = operand(d, I32), buffer.extents[0]
    with d.region(I32, I32) as before:
        before.yields = [d.compare("slt", *before.arguments), *before.arguments]
    with d.region(I32, I32) as after:
        low, high = after.arguments
        middle = d.arith("addi", low, d.arith("divsi", d.arith("subi", high, low), 2))
        below = d.compare("slt", d.load(d.point(buffer.value, [*buffer.prefix, middle])), key)
        after.yields = [
            d.select(below, d.arith("addi", middle, 1), low),
            d.select(below, high, middle),
        ]
    end = (
        d.arith("addi", extent.operand, 1) if d.slip() else extent.value or d.constant(extent.size)
    )
    d.offer(d.emit("scf.while", [d.constant(0), end], [I32, I32], [before, after])[0])


SIMPLE: dict[Statement, float] = {
    values.compute: 4,
    values.rearrange: 1.5,
    values.reduce: 1.5,
    values.scan: 1,
    values.argmax: 0.3,
    values.recurrence: 0.3,
    collectives.choose_by_nest: 1,
    accesses.load: 5,
    accesses.store: 4,
    accesses.update: 1.5,
    accesses.exchange: 1.5,
    accesses.scatter: 1,
    accesses.histogram: 1,
    accesses.fetch: 0.8,
    accesses.total: 0.4,
    accesses.tail: 0.8,
    accesses.view: 1,
    accesses.choose_buffer: 1.2,
    accesses.barrier: 0.2,
    checked_element: 0.5,
    binary_search: 0.4,
}
NESTED: dict[Statement, float] = {
    branch: 2,
    call: 1,
    for_loop: 2.5,
    while_loop: 1,
    sweep: 1.2,
    ping_pong: 0.6,
    keep_alive: 1.5,
}
