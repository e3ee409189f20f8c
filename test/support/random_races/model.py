"""Whether a program races, by the definition and with no clocks or shadows.

Each block carries the set of all accesses that are ordered before it. A release leaves that set at
its flag, and an acquire takes it. Every pair of accesses is then compared.
"""

import functools
import itertools
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType

from .program import EVERY_ROW, Barrier, Lock, Program, Signal, Touch, Wait

_SCHEDULES = 12


@dataclass(eq=False)
class Access:
    block: int
    kind: str
    value: int
    after: frozenset["Access"]


@dataclass
class Flag:
    value: int = 0
    released: set[Access] = field(default_factory=set)


@functools.cache
def _compile(expression: str) -> CodeType:
    return compile(expression, "<step>", "eval")


class _Run:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.flags: dict[tuple[object, ...], Flag] = defaultdict(Flag)
        #: For each buffer, row and overlap of two rows, in the order in which they ran.
        self.accesses: dict[tuple[int, float], list[Access]] = defaultdict(list)

    def run_block(self, me: int) -> Iterator[bool]:
        """Pauses before each step, and says whether it is waiting."""
        program = self.program
        known: set[Access] = set()
        names = {"me": me, "n": program.blocks, "last": False}

        def evaluate(expression: str) -> int:
            return int(eval(_compile(expression), {}, names))

        def update(flag: Flag, value: int, sem: str) -> None:
            flag.value = value
            if sem in ("release", "acq_rel"):
                flag.released |= known
            if sem in ("acquire", "acq_rel"):
                known.update(flag.released)

        def wait(flag: Flag, target: int) -> Iterator[bool]:
            while flag.value < target:
                yield True

        for number, step in enumerate(program.steps):
            yield False
            if not evaluate(step.when):
                continue
            if isinstance(step, Touch):
                kind = {"fill": "store", "ordered add": "add"}.get(step.kind, step.kind)
                access = Access(me, kind, evaluate(program.get_value(number)), frozenset(known))
                known.add(access)
                rows = range(program.blocks) if step.row == EVERY_ROW else [evaluate(step.row)]
                parts = (-0.5, 0, 0.5) if program.pitch < program.width else (0,)
                for place in {row + part for row in rows for part in parts}:
                    self.accesses[step.buffer, place].append(access)
            elif isinstance(step, Signal):
                flag = self.flags[step.flags, evaluate(step.slot)]
                if step.counts:
                    names["last"] = flag.value == program.blocks - 1
                update(flag, flag.value + 1, step.sem if step.scope == "gpu" else "relaxed")
            elif isinstance(step, Wait):
                flag = self.flags[step.flags, evaluate(step.slot)]
                yield from wait(flag, evaluate(step.target))
                update(flag, flag.value, "acquire" if step.fences else step.sem)
            elif isinstance(step, Lock):
                flag = self.flags[step.flags, 0]
                while step.takes and flag.value:
                    yield True
                update(flag, step.takes, step.sem)
            elif isinstance(step, Barrier):
                size = program.blocks if step.spans_grid else program.cluster_size
                flag = self.flags["barrier", number, me // size]
                update(flag, flag.value + 1, "release")
                yield from wait(flag, size)
                update(flag, flag.value, "acquire")

    def has_race(self) -> bool:
        return any(
            _races(first, second, accesses)
            for accesses in self.accesses.values()
            for first, second in itertools.combinations(accesses, 2)
        )


def _races(first: Access, second: Access, accesses: list[Access]) -> bool:
    if first in second.after or first.block == second.block:
        return False
    if first.kind == second.kind:
        return first.kind == "store" and first.value != second.value
    if {first.kind, second.kind} != {"load", "store"}:
        return True
    # A load that follows one store does not race with another of the same bits.
    load, store = (first, second) if first.kind == "load" else (second, first)
    writes = [each for each in accesses if each.kind != "load" and each in load.after]
    return not (writes and writes[-1].kind == "store" and writes[-1].value == store.value)


def _run(program: Program, priorities: list[int], dice: random.Random | None) -> bool:
    """The first block that can go on does, or with `dice` any that can."""
    run = _Run(program)
    blocks = [run.run_block(me) for me in priorities]
    while blocks:
        if dice:
            dice.shuffle(blocks)
        for block in blocks:
            is_waiting = next(block, None)
            if is_waiting is None:
                blocks.remove(block)
            if not is_waiting:
                break
    return run.has_race()


def predict(program: Program) -> bool | None:
    """Whether it races; None if that depends on the order in which its blocks run."""
    dice, blocks = random.Random(0), list(range(program.blocks))
    orders = [blocks[first:] + blocks[:first] for first in blocks]
    verdicts = {_run(program, order, None) for order in orders + [each[::-1] for each in orders]}
    verdicts |= {_run(program, blocks, dice) for _ in range(_SCHEDULES)}
    return verdicts.pop() if len(verdicts) == 1 else None
