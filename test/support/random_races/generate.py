"""Draws a program of one to three protocols, each on a buffer of its own.

Each choice is the right one unless the dice spoil it. Only the model says what comes of that.
"""

import random
from collections.abc import Callable

from . import model
from .program import EVERY_ROW, Barrier, Lock, Program, Signal, Step, Touch, Wait

_GRIDS = [(2,), (3,), (4,), (5,), (8,), (12,), (2, 2), (3, 2), (2, 4)]
_NEXT, _PREVIOUS = "(me + 1) % n", "me - 1"


class _Protocols:
    def __init__(self, dice: random.Random, program: Program, risk: float) -> None:
        self.dice, self.program, self.risk = dice, program, risk
        self.buffer = len(program.dtypes)
        dtype = dice.choice(["int8", "int16", "float16", "float32", "float32", "int32", "int64"])
        program.dtypes.append(dtype)
        self.adds = [] if dtype in ("int8", "int16") else ["add", "ordered add"]

    def choose(self, right: list[str], wrong: list[str]) -> str:
        return self.dice.choice(wrong if self.dice.random() < self.risk else right)

    def touch(self, kinds: list[str], row: str, when: str = "True") -> Touch:
        return Touch(self.dice.choice(kinds), self.buffer, row, when)

    def write(self, row: str, when: str = "True") -> Touch:
        return self.touch(["store", "store", "store", "unordered", *self.adds], row, when)

    def use(self, row: str, when: str = "True") -> Touch:
        return self.touch(["load", "load", "load", "store", *self.adds[:1]], row, when)

    def signal(self, slot: str, when: str = "True") -> Signal:
        sem = self.choose(["release", "acq_rel"], ["relaxed", "acquire"])
        return Signal(self.buffer, slot, sem, when, self.choose(["gpu"], ["gpu", "gpu", "cta"]))

    def wait(self, slot: str, target: str, when: str = "True") -> Wait:
        way = self.choose(["acquire", "acquire", "fence"], ["relaxed", "volatile"])
        sem = self.dice.choice(["relaxed", "volatile"]) if way == "fence" else way
        return Wait(self.buffer, slot, target, sem, when, way == "fence")

    def maybe_swap(self, first: Step, second: Step) -> list[Step]:
        return [second, first] if self.dice.random() < self.risk / 2 else [first, second]

    def keep_apart(self) -> list[Step]:
        rows = ["0", _NEXT, "me // 2"]
        first, second = self.choose(["me"], rows), self.choose(["me"], rows)
        return self.dice.sample([self.write(first), self.use(second)], 2)

    def share_a_row(self) -> list[Step]:
        kinds = ["load", "fill", "unordered", *self.adds]
        kind, row = self.choose(kinds, ["store"]), self.dice.choice(["0", "me // 2", EVERY_ROW])
        then = self.choose(["load" if kind == "fill" else kind], ["load", "store"])
        return [self.touch([kind], row), self.touch([then], row)]

    def look_back(self) -> list[Step]:
        row = self.choose([_PREVIOUS, "me // 2", "0"], [_NEXT])
        reads = self.maybe_swap(
            self.wait(_PREVIOUS, "1", "me > 0"), self.touch(["load"], row, "me > 0")
        )
        return [*reads, *self.maybe_swap(self.write("me"), self.signal("me"))]

    def count_splits(self) -> list[Step]:
        sem = self.choose(["acq_rel"], ["relaxed", "acquire", "release"])
        steps = self.maybe_swap(self.write("me"), Signal(self.buffer, "0", sem, counts=True))
        return [*steps, self.use(EVERY_ROW, self.choose(["last"], ["True"]))]

    def lock(self) -> list[Step]:
        take = Lock(self.buffer, self.choose(["acquire", "acq_rel"], ["relaxed"]), takes=True)
        give = Lock(self.buffer, self.choose(["release", "acq_rel"], ["relaxed"]), takes=False)
        return [
            *self.maybe_swap(take, self.touch(["load"], "0")),
            *self.maybe_swap(self.touch(["store"], "0"), give),
        ]

    def broadcast(self) -> list[Step]:
        leader = self.dice.randrange(self.program.blocks)
        leads, follows = f"me == {leader}", f"me != {leader}"
        use = self.touch(["load", *self.adds], "0", follows)
        steps = self.maybe_swap(self.write("0", leads), self.signal("0", leads))
        return [*steps, *self.maybe_swap(self.wait("0", "1", follows), use)]

    def meet_by_hand(self) -> list[Step]:
        steps = self.maybe_swap(self.write("me"), self.signal("0"))
        return [*steps, *self.maybe_swap(self.wait("0", "n"), self.use(_NEXT))]

    def meet_at_barriers(self) -> list[Step]:
        spans_grid = self.program.cluster_size == 1
        steps: list[Step] = [self.write("me")]
        for phase in range(self.dice.randint(1, 3)):
            if self.dice.random() >= self.risk / 2:
                steps.append(Barrier(spans_grid))
            neighbour = _NEXT if spans_grid else self.choose(["me ^ 1"], [_NEXT])
            steps.append(self.use(self.choose(["me" if phase % 2 else neighbour], ["me // 2"])))
        return steps


def _draw(dice: random.Random) -> Program:
    grid, width = dice.choice(_GRIDS), dice.choice([1, 5, 16, 32, 48, 100, 128, 256, 512])
    risks = [0.0] * dice.choice([1, 1, 2, 3])
    if dice.random() < 0.65:
        risks[dice.randrange(len(risks))] = 0.3
    pitch = width + dice.choice([0, 0, 0, 1, 16])
    if width > 2 and any(risks) and dice.random() < 0.1:
        pitch = width - 1
    cluster_size = 2 if grid[0] % 2 == 0 and dice.random() < 0.15 else 1
    program = Program(grid, width, pitch, dice.choice([1, 2, 4]), cluster_size)
    choices: list[Callable[[_Protocols], list[Step]]] = [
        _Protocols.keep_apart,
        _Protocols.share_a_row,
        _Protocols.look_back,
        _Protocols.count_splits,
        _Protocols.lock,
        _Protocols.broadcast,
        _Protocols.meet_by_hand,
        _Protocols.meet_at_barriers,
    ]
    for risk in risks:
        program.steps += dice.choice(choices)(_Protocols(dice, program, risk))
    return program


def generate(seed: int) -> tuple[Program, bool]:
    """A program, and whether it races. One whose answer depends on the order is drawn again."""
    dice = random.Random(seed)
    while True:
        program = _draw(dice)
        if (races := model.predict(program)) is not None:
            return program, races
