"""Kernels that tempt the prover to call a reachable store unreachable.

A trap computes some integers from corner values. The oracle runs that much, and gives what each
came to. Then a store outside its buffer is masked by comparisons that hold with nothing to spare
for those very values. If a rule of the prover is wrong about one, the kernel may be accepted.
"""

from collections.abc import Callable

import numpy as np

from .draft import Draft, count
from .ir import DTYPES, Program, Shape, Type, Value
from .oracle import Oracle
from .values import INTEGER_KINDS, INTEGER_OPS

PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]


class Trap:
    def __init__(self, d: Draft) -> None:
        self.d = d
        self.shape: Shape = d.choose({(): 3, (8,): 2, (4, 4): 1})
        self.type = Type(d.choose({"i8": 2, "i32": 4, "i64": 1}), self.shape)
        self.values: list[Value] = [self.draw_source() for _ in range(2)]

    def draw_corner(self) -> int:
        bits, top = self.type.bits, 1 << self.type.bits - 1
        corners = [-top, -top + 1, -top // 2, top // 2, top - 2, top - 1, bits - 1, bits]
        return self.d.random.choice(
            corners if self.d.chance(0.3) else [-8, -3, -1, *range(9), 15, 16]
        )

    def draw_source(self) -> Value:
        d, element = self.d, self.type.element
        match d.choose({"memory": 3, "argument": 1, "lane": 2 * len(self.shape), "block": 0.5}):
            case "memory":
                data = np.array([self.draw_corner() for _ in range(count(self.shape))])
                return d.load(d.point(d.add_table("in", data, element), [d.iota(self.shape)]))
            case "argument":
                number = np.array(self.draw_corner(), DTYPES[element])
                return d.spread(d.add_argument("n", Type(element), number), self.shape)
            case "lane":
                return d.cast(d.iota(self.shape), element)
            case _:
                return d.spread(d.cast(d.block_id, element), self.shape)

    def pick(self, constants: float = 0) -> Value:
        if self.d.chance(constants):
            return self.d.constant(self.draw_corner(), self.type)
        return self.d.choose({value: (n + 1) ** 2 for n, value in enumerate(self.values)})

    def compute(self) -> Value:
        return self.d.arith(
            self.d.random.choice([*INTEGER_OPS, "addi", "subi"]), self.pick(0.1), self.pick(0.6)
        )

    def select(self) -> Value:
        condition = self.d.compare(self.d.random.choice(PREDICATES), self.pick(), self.pick(0.6))
        return self.d.select(condition, self.pick(0.3), self.pick(0.3))

    def resize(self) -> Value:
        d = self.d
        other = d.cast(
            self.pick(), d.random.choice(["i8", "i16", "i32", "i64"]), signed=d.chance(0.5)
        )
        if d.chance(0.5):
            other = d.arith(
                d.random.choice(["addi", "muli", "shrui"]), other, d.random.randrange(9)
            )
        return d.cast(other, self.type.element, signed=d.chance(0.5))

    def collect(self) -> Value:
        d, tile, kind = self.d, self.pick(), self.d.choose(INTEGER_KINDS)
        if len(self.shape) == 2 and d.chance(0.3):
            return d.transpose(tile, [1, 0])
        if d.chance(0.6):
            flags = {"exclusive": d.chance(0.5), "reverse": d.chance(0.3)}
            axis = d.random.randrange(len(self.shape))
            return d.make("kernel.scan", [tile], self.type, kind=kind, axis=axis, **flags)
        result = d.reduce(kind, tile, 0)
        return d.spread(d.reshape(result, (1, 4)) if result.type.shape else result, self.shape)

    def draw_scalar(self) -> Value:
        value = self.pick()
        if self.shape:
            value = self.d.reduce("max", self.d.reshape(value, (count(self.shape),)), 0)
        return value

    def fill(self, given: list[Value]) -> list[Value]:
        """Computes a little in the current region; gives two of its values."""
        outside = [*self.values]
        self.values += [self.d.spread(value, self.shape) for value in given]
        self.extend(self.d.random.randint(1, 3), nested=False)
        results = [self.pick(), self.values[-1]]
        self.values = outside
        return results

    def branch(self) -> Value:
        d, arms = self.d, []
        taken = d.compare(d.random.choice(PREDICATES), self.draw_scalar(), self.draw_corner())
        for _ in range(2):
            with d.region() as arm:
                arm.yields = self.fill([])[1:]
            arms.append(arm)
        return d.emit("scf.if", [taken], [self.type], arms)[0]

    def loop(self) -> Value:
        d, scalar = self.d, self.type.shaped(())
        begin = self.draw_scalar() if d.chance(0.5) else d.constant(self.draw_corner(), scalar)
        length = d.arith("andi", self.draw_scalar(), 7) if d.chance(0.6) else d.random.randrange(6)
        end, step = d.arith("addi", begin, length), d.constant(d.random.randint(1, 3), scalar)
        initial, types = [self.pick(0.5), self.pick(0.5)], [scalar, self.type, self.type]
        with d.region(*types) as body:
            body.yields = self.fill(body.arguments)
            if d.chance(0.6):
                body.yields[0] = d.arith("addi", body.arguments[1], self.pick(0.7))
            uses_while = d.chance(0.4)
            if uses_while:
                body.yields.insert(0, d.arith("addi", body.arguments[0], step))
        if uses_while:
            with d.region(*types) as before:
                predicate = d.random.choice(["slt", "sle", "ult", "ne"])
                before.yields = [d.compare(predicate, before.arguments[0], end), *before.arguments]
            results = d.emit("scf.while", [begin, *initial], types, [before, body])
        else:
            results = d.emit("scf.for", [begin, end, step, *initial], types[1:], [body])
        return d.spread(d.random.choice(results), self.shape)

    def extend(self, number: int, *, nested: bool) -> None:
        steps: dict[Callable[[], Value], float] = {
            self.compute: 10,
            self.select: 2,
            self.resize: 1.5,
        }
        steps[self.collect] = 2 if self.shape else 0
        if nested:
            steps |= {self.branch: 0.7, self.loop: 2}
        for _ in range(number):
            self.values.append(self.d.choose(steps)())


def draw_trap(name: str, d: Draft) -> Program:
    trap = Trap(d)
    trap.extend(d.random.randint(1, 6), nested=True)
    oracle = Oracle(d.finish(name, []))
    oracle.launch()

    element, mask = d.random.randrange(count(trap.shape)), None
    earlier = d.choose({0: 1, 0.4: 2, 1: 1})
    for value in trap.values:
        if value is trap.values[-1] or d.chance(earlier):
            predicate = d.choose({"eq": 4, "sle": 1, "sge": 1, "ule": 1, "uge": 1})
            mask = d.both(
                mask, d.compare(predicate, value, int(oracle.values[value].flat[element]))
            )
    outside = d.constant(1, Type("i32", trap.shape))
    d.store(d.point(d.add_table("out", np.zeros(1), "i32"), [outside]), outside, mask)
    d.safe = False
    return d.finish(name, [])
