"""The steps that every block of a random kernel takes, and their source.

Rows, slots and conditions are Python expressions in `me`, the block's number; `n`, the count of
blocks; and `last`, which says whether the block was the last to be counted.
"""

import math
from dataclasses import dataclass, field

#: In place of a row: each in turn.
EVERY_ROW = "every"


@dataclass(frozen=True)
class Touch:
    """Loads, stores or adds to one row of a buffer.

    A "store" writes the block's own value, and a "fill" one that all blocks share.
    """

    kind: str
    buffer: int
    row: str
    when: str = "True"


@dataclass(frozen=True)
class Signal:
    """Adds 1 to a flag. With `counts`, that sets `last`."""

    flags: int
    slot: str
    sem: str
    when: str = "True"
    scope: str = "gpu"
    counts: bool = False


@dataclass(frozen=True)
class Wait:
    """Polls a flag until it reaches `target`: by an atomic, or by a "volatile" load."""

    flags: int
    slot: str
    target: str
    sem: str
    when: str = "True"
    #: Whether one more atomic, whose result is unused, then acquires.
    fences: bool = False


@dataclass(frozen=True)
class Lock:
    flags: int
    sem: str
    takes: bool
    when: str = "True"


@dataclass(frozen=True)
class Barrier:
    spans_grid: bool
    when: str = "True"


Step = Touch | Signal | Wait | Lock | Barrier


@dataclass
class Program:
    grid: tuple[int, ...]
    width: int
    #: Rows overlap their neighbours if this is less than their width.
    pitch: int
    warps: int
    cluster_size: int
    #: Of each buffer, as NumPy names it. There are as many arrays of flags.
    dtypes: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)

    @property
    def tile(self) -> int:
        return 1 << (self.width - 1).bit_length()

    def get_value(self, number: int) -> str:
        """What step `number` stores. No two of a buffer's are equal, even in 8 bits."""
        step = self.steps[number]
        assert isinstance(step, Touch)
        earlier = sum(
            isinstance(each, Touch) and each.buffer == step.buffer for each in self.steps[:number]
        )
        return f"{16 * earlier + 1}" if step.kind == "fill" else f"{16 * earlier + 2} + me"

    def __str__(self) -> str:
        names = "".join(f"data{i}, flags{i}, " for i in range(len(self.dtypes)))
        lines = [
            "me = tl.program_id(0) + tl.num_programs(0) * tl.program_id(1)",
            "n = tl.num_programs(0) * tl.num_programs(1)",
            f"lane = tl.arange(0, {self.tile})",
            "live = lane < width",
            f"total = tl.zeros(({self.tile},), tl.float32)",
            "last = me < 0",
        ]
        for number, step in enumerate(self.steps):
            body = self._spell(number, step)
            lines += body if step.when == "True" else [f"if {step.when}:", *_indent(body)]
        lines.append(f"tl.store(totals + me * {self.tile} + lane, total)")
        head = ["import kernelopt", "import kernelopt.language as tl", "", "", "@kernelopt.jit"]
        head.append(f"def meet({names}totals, width, pitch):")
        return "\n".join([*head, *_indent(lines), ""])

    def _spell(self, number: int, step: Step) -> list[str]:
        if isinstance(step, Touch):
            return self._spell_touch(number, step)
        if isinstance(step, Barrier):
            return ["tl.grid_barrier()" if step.spans_grid else "tl.cluster_barrier()"]
        if isinstance(step, Lock):
            if not step.takes:
                return [f"tl.atomic_xchg(flags{step.flags}, 0, sem={step.sem!r})"]
            return [f"while tl.atomic_cas(flags{step.flags}, 0, 1, sem={step.sem!r}):", "    pass"]
        flag = f"flags{step.flags} + ({step.slot})"
        if isinstance(step, Signal):
            add = f"tl.atomic_add({flag}, 1, sem={step.sem!r}, scope={step.scope!r})"
            return [f"last = {add} == n - 1" if step.counts else add]
        poll = f"tl.atomic_add({flag}, 0, sem={step.sem!r})"
        poll = f"tl.load({flag}, volatile=True)" if step.sem == "volatile" else poll
        fence = [f"tl.atomic_add({flag}, 0, sem='acquire')"] if step.fences else []
        return [f"while {poll} < {step.target}:", "    pass", *fence]

    def _spell_touch(self, number: int, step: Touch) -> list[str]:
        row = f"row{number}" if step.row == EVERY_ROW else f"({step.row})"
        place, value = f"data{step.buffer} + {row} * pitch + lane", self.get_value(number)
        line = {
            "load": f"total += tl.load({place}, live, 0).to(tl.float32)",
            "store": f"tl.store({place}, {value}, live)",
            "fill": f"tl.store({place}, {value}, live)",
            "unordered": f"tl.store({place}, {value}, live, unordered=True)",
            "add": f"tl.atomic_add({place}, 200, live, sem='relaxed')",
            "ordered add": f"tl.atomic_add({place}, 200, live)",
        }[step.kind]
        return [f"for {row} in range(n):", *_indent([line])] if step.row == EVERY_ROW else [line]


def _indent(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
