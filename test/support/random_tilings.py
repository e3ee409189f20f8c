"""Random ways of sharing a tensor among blocks, and a model of whether the blocks race."""

import itertools
import linecache
import random

import numpy as np

import kernelopt

SIZE, MIDDLE = 4096, 1024
_PLACES = ["x", "y", "x // n", "x % n", "x - x // n * n", "x // 2", "x % 2", "min(x, m)", "k"]
_PLACES += ["i", "i", "(x * 4 + i)", "(x * n + k)", "(x + gx * k)", "(n - 1 - k)", "t", "(x + t)"]
_PLACES += ["(x // (2 * n) * 2 + x % (2 * n) % h)", "x % (2 * n) // h"]
#: Each gives every block its own elements, in a launch that suits it.
_TILINGS = [
    ["x", "y", "i"],
    ["x // n", "x % n", "y", "k"],
    ["x // n", "x - x // n * n", "y", "i"],
    ["(x * 4 + i)", "y"],
    ["(x + gx * k)", "y", "i"],
    ["(x * n + k)", "y"],
    ["(x + t)", "y", "(n - 1 - k)"],
    [*_PLACES[-2:], "y"],
]
_SCALES = ["1", "4", "16", "64", "a", "b", "c", "(a * n)", "-a", "(n * 4)"]
_SOURCE = """
import kernelopt.language as tl

def share(out, table, n, m, a, b, c):
    x, y, gx, i = tl.program_id(0), tl.program_id(1), tl.num_programs(0), tl.arange(0, 4)
    h, t = min(m - x // (2 * n) * 2, 2), tl.load(table + {entry}) & 3
    for k in range(n):
        seen = tl.load(out + {MIDDLE} + 0 * i + {read}, {reads} & (i >= 0))
        tl.store(out + {MIDDLE} + 0 * i + {written}, {value}, {writes} & (i >= 0))
"""


class _Integer(int):
    """Divides as a kernel does."""

    def __floordiv__(self, other):
        return _Integer(int(int(self) / int(other)) if other else 0)

    def __mod__(self, other):
        return _Integer(self - self // other * other)

    def __sub__(self, other):
        return _Integer(int(self) - other)


class Tiling:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        places = list(dice.choice(_TILINGS))
        if dice.random() < 0.4:
            places[dice.randrange(len(places))] = dice.choice(_PLACES)
        scales = dice.sample(_SCALES, len(places))
        written = " + ".join(f"({x}) * {scale}" for x, scale in zip(places, scales, strict=True))
        masks = ["True", "True", "(y == 0)", *(f"({each} < m)" for each in places)]
        self.parts = {
            "written": written,
            "read": written + dice.choice(["", "", " + 1", " + a", " + 128"]),
            "writes": dice.choice(masks),
            "reads": dice.choice(["False", "False", *masks]),
            "value": dice.choice(["x + 100 * y", "x + 100 * y + 0 * seen", "x // n", "y + t", "i"]),
            "entry": dice.choice(["0", "x", "y"]),
        }
        self.source = _SOURCE.format(MIDDLE=MIDDLE, **self.parts)

    def make_kernel(self):
        name, names = f"<tiling {hash(self.source)}>", {"__name__": "tiling"}
        linecache.cache[name] = len(self.source), None, self.source.splitlines(True), name
        exec(compile(self.source, name, "exec"), names)
        return kernelopt.jit(names["share"], races="error", do_not_specialize=list("nmabc"))

    def draw_launch(self):
        """A grid, a table, and the scalar arguments."""
        dice = self.dice
        grid = dice.randint(1, 6), dice.randint(1, 2)
        strides = [dice.choice([0, 1, 2, 3, 4, 7, 8, 12, 24, 25, 100, 400]) for _ in "abc"]
        table = np.int32([dice.randrange(4) for _ in range(8)])
        return grid, table, [dice.randint(1, 3), dice.randint(1, 7), *strides]

    def races(self, grid, table, scalars):
        code = {name: compile(text, name, "eval") for name, text in self.parts.items()}
        names = dict(zip("nmabc", map(_Integer, scalars), strict=True), gx=grid[0], seen=0)
        visits = {}
        for x, y, k, i in itertools.product(*map(range, (*grid, scalars[0], 4))):
            names.update(x=_Integer(x), y=y, k=k, i=i)
            names["h"] = min(names["m"] - x // (2 * scalars[0]) * 2, 2)
            names["t"] = int(table[eval(code["entry"], names)])
            for place, mask, value in (("read", "reads", None), ("written", "writes", "value")):
                if (
                    eval(code[mask], names)
                    and 0 <= MIDDLE + (at := eval(code[place], names)) < SIZE
                ):
                    visits.setdefault(at, set()).add(((x, y), value and eval(code[value], names)))
        return any(
            first[0] != second[0] and first[1] != second[1]
            for each in visits.values()
            for first, second in itertools.combinations(each, 2)
        )


def count_accepted(seed, launches=24):
    """How many launches of several blocks the proof lets through. None of them may race."""
    tiling = Tiling(seed)
    kernel, accepted = tiling.make_kernel(), 0
    for grid, table, scalars in (tiling.draw_launch() for _ in range(launches)):
        try:
            kernel[grid](np.zeros(SIZE, np.int32), table, *scalars)
        except kernelopt.Error as error:
            if isinstance(error, kernelopt.CompileError) and error.tag == "race":
                return 0
            if isinstance(error, kernelopt.LaunchError) and "[race]" in str(error):
                continue
            if error.tag != "out-of-bounds":
                raise
        assert not tiling.races(grid, table, scalars), (tiling.source, grid, table, scalars)
        accepted += grid != (1, 1)
    return accepted
