"""Programs of mixed integers in nests of branches, loops and calls."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np

from .expressions import Expression, Expressions, draw_integers
from .model import dtypes
from .program import Draft, Program

ARGUMENTS = [0, 1, 1, 1, 2, 3, 16, 16, 48, 100, 4096, -1, -16, 2**31 - 1, 2**31, 2**40, 2**63 + 16]
DEEPEST = 2


class Integers:
    """Every value of interest is stored in a row of `out` of its own, as an `int64`."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.width = draft.pick([16, 32, 64, 128] if draft.large else [4, 8, 16, 32, 64])
        self.expressions = Expressions(draft, self.width)
        #: What may be assigned to. Each keeps its type, so that a loop can carry it.
        self.variables: list[Expression] = []
        self.depth = self.rows = 0

    def get_statements(self) -> dict[Callable[[], None], float]:
        nests = {self._write_branch: 2, self._write_for: 3, self._write_while: 0.5}
        return {
            self._write_assignment: 4,
            self._write_definition: 3,
            self._write_call: 0.5,
            self._write_exchange: 0.5,
            **(nests if self.depth < DEEPEST else {}),
        }

    def write_program(self) -> Program:
        draft = self.draft
        self.write_inputs()
        self._write_block(draft.random.randint(3, 6))
        for each in self.variables:
            self.observe(each)
        draft.add_tensor("out", np.full((draft.blocks, self.rows, self.width), -7, np.int64))
        draft.add_number("ROWS", self.rows, constant=True)
        draft.add_number("BLOCK", self.width, constant=True)
        return draft.finish(num_warps=draft.pick([1, 2, 4, 8] if draft.large else [1, 1, 2, 4]))

    def write_inputs(self) -> None:
        draft, values = self.draft, self.expressions.values
        draft.head.append("lane = tl.arange(0, BLOCK)")
        values += [Expression("pid", dtypes.int32), Expression("lane", dtypes.int32, True)]
        for tile in (False, False, False, True, True):
            dtype = draft.pick(dtypes.INTEGERS)
            shape = (draft.blocks, self.width) if tile else (draft.blocks,)
            source = draft.add_tensor(draft.name("input"), draw_integers(draft, dtype, shape))
            at = "pid * BLOCK + lane" if tile else "pid"
            name = draft.define("tile" if tile else "scalar", f"tl.load({source} + {at})")
            self.variables.append(Expression(name, dtype, tile))
        values += self.variables
        for _ in range(2):
            number = draft.pick(ARGUMENTS)
            name = draft.add_number(draft.name("n"), number)
            if draft.chance(0.15):
                draft.unspecialized.append(name)
            values.append(Expression(name, dtypes.of_argument(number)))

    def observe(self, value: Expression) -> None:
        row = f"out + (pid * ROWS + {self.rows}) * BLOCK"
        self.draft.write(f"tl.store({row}{' + lane' * value.is_tile}, {value})")
        self.rows += 1

    def define(self, value: Expression, stem: str = "v") -> Expression:
        named = value._replace(text=self.draft.define(stem, value.text))
        self.expressions.values.append(named)
        return named

    def _write_block(self, count: int) -> None:
        for _ in range(count):
            self.draft.pick(self.get_statements())()

    @contextlib.contextmanager
    def _nest(self, opening: str) -> Iterator[None]:
        """What is defined inside goes out of scope at the end."""
        values, constants = list(self.expressions.values), list(self.expressions.constants)
        self.depth += 1
        with self.draft.nest(opening):
            yield
        self.depth -= 1
        self.expressions.values, self.expressions.constants = values, constants

    def _write_definition(self) -> None:
        self.observe(self.define(self.expressions.draw(self.draft.chance(0.5), 3)))

    def _write_assignment(self) -> None:
        target = self.draft.pick(self.variables)
        value = self.expressions.draw(target.is_tile)
        keeps_type = dtypes.promote(target.dtype, value.dtype) == target.dtype
        if keeps_type and self.draft.chance(0.7):
            self.draft.write(f"{target} {self.draft.pick('++-^*')}= {value}")
        else:
            self.draft.write(f"{target} = {value.to(target.dtype)}")

    def _write_exchange(self) -> None:
        tile = self.draft.chance(0.5)
        a, b = self.draft.random.sample([x for x in self.variables if x.is_tile == tile], 2)
        self.draft.write(f"{a}, {b} = {b.to(a.dtype)}, {a.to(b.dtype)}")

    def _write_call(self) -> None:
        """A helper that returns early, and returns a tuple."""
        draft, inner = self.draft, Expressions(self.draft, self.width)
        passed = [self.expressions.draw(tile, 1) for tile in (False, True)]
        inner.values = [x._replace(text=name) for x, name in zip(passed, "ab", strict=True)]
        last = [inner.draw(tile) for tile in (False, True)]
        early = [inner.draw(x.is_tile).to(x.dtype) for x in last]
        helper = draft.name("helper")
        draft.helpers.append(
            f"@kernelopt.jit\ndef {helper}(a, b, lane, BLOCK: tl.constexpr):\n"
            f"    if {inner.draw_condition(False)}:\n        return {early[0]}, {early[1]}\n"
            f"    return {last[0]}, {last[1]}\n"
        )
        pair = draft.define("pair", f"{helper}({passed[0]}, {passed[1]}, lane, BLOCK)")
        for position, each in enumerate(last):
            self.observe(self.define(each._replace(text=f"{pair}[{position}]")))

    def _write_branch(self) -> None:
        test = self.expressions.draw_condition(False)
        if self.draft.chance(0.1):
            test = self.draft.add_number(self.draft.name("FLAG"), self.draft.chance(0.5), True)
        for opening in (f"if {test}:", "else:")[: self.draft.pick([1, 2])]:
            with self._nest(opening):
                self._write_block(self.draft.pick([1, 2]))

    def _write_for(self) -> None:
        draft, counter = self.draft, self.draft.name("i")
        if draft.chance(0.1):
            with self._nest(f"for {counter} in tl.static_range(2):"):
                self.expressions.constants.append(counter)
                self._write_block(1)
            return
        bound = self.define(self.expressions.draw(False, 1), "bound")
        forms = ["{0} & 3", "{0} & 7, 1, -2", "{0} & 3, -1, -1", "{0}, {0} + 3", "1, {0} & 15, 4"]
        bounds = draft.pick([*forms, "{0}, {0} - 4, -2", "0, {0} & 3, {1}"])
        if "{1}" in bounds:
            bounds = bounds.format(bound, draft.add_number(draft.name("step"), draft.pick([1, 2])))
        loop = f"range({bounds.format(bound)})"
        if draft.chance(0.3):
            loop = f"tl.{loop[:-1]}, num_stages={draft.random.randint(1, 4)})"
        # An argument that the loop carries, and that may be specialised.
        carries = self.depth == 0 and draft.chance(0.4)
        total = draft.add_number(draft.name("total"), draft.pick([1, 1, 2, 16])) if carries else ""
        with self._nest(f"for {counter} in {loop}:"):
            dtype = dtypes.promote(dtypes.int32, bound.dtype)
            self.expressions.values += [Expression(counter, dtype)] * 3
            self._write_block(draft.pick([1, 2, 3]))
            if total:
                narrow = draft.pick([dtypes.int8, dtypes.uint8, dtypes.int16, dtypes.int32])
                draft.write(f"{total} += {self.expressions.draw(False, 1).to(narrow)}")
        if total:
            self.observe(Expression(total, dtypes.int32))

    def _write_while(self) -> None:
        start = self.expressions.draw(False, 1)
        counter = self.define(start._replace(text=f"{start} & 3"), "left")
        with self._nest(f"while {counter} > 0:"):
            self._write_block(self.draft.pick([1, 2]))
            self.draft.write(f"{counter} -= 1")
