"""Random nests of branches, loops, returns and tuples compute what Python computes."""

import random
import runpy

import numpy as np
import pytest

VARIABLES = ["a", "b", "c", "pair[0]", "pair[1]"]
TEMPLATE = """
import kernelopt
import kernelopt.language as tl

def function(a, b, c, FLAG, static_range):
    pair = (b, 7)
{body}
    return a + 3 * b + 5 * c, pair

helper = kernelopt.jit(function)

@kernelopt.jit
def kernel(out):
    pid = tl.program_id(0)
    value, pair = helper(pid, 2, pid ^ 5, False, tl.static_range)
    tl.store(out + pid, value * 4096 + pair[0] * 64 + pair[1])
"""


class Generator:
    """Values stay below 64, where Python's arithmetic and a kernel's are the same."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def expression(self, names):
        left, right = self.random.choices([*names, "1", "6"], k=2)
        return self.random.choice(
            [
                left,
                f"({left} {self.random.choice('+-*^')} {right}) & 63",
                f"({left} if {self.condition(names)} else {right})",
            ]
        )

    def condition(self, names):
        left, right = self.random.choices(names, k=2)
        return self.random.choice([f"{left} < {right}", f"{left} & 1", "FLAG", "not FLAG"])

    def block(self, names, depth, may_return):
        count = self.random.randint(1, 3) if depth else 5
        lines = [line for _ in range(count) for line in self.statement(names, depth, may_return)]
        return [f"    {line}" for line in lines]

    def statement(self, names, depth, may_return):
        first, second = self.random.sample("abc", 2)
        value, other = self.expression(names), self.expression(names)
        kind = self.random.randrange(9 if depth < 3 else 4)
        i, inner = f"i{depth}", depth + 1
        if kind < 3:
            return [
                [f"{first} = {value}"],
                [f"{first}, {second} = {second}, {value}"],
                [f"pair = (pair[{self.random.randrange(2)}], {value})"],
            ][kind]
        if kind == 3:
            leave = f"return {value}, ({other}, 0)" if may_return else "pass"
            return [f"if {self.condition(names)}:", f"    {leave}"]
        if kind < 6:
            lines = [f"if {self.condition(names)}:", *self.block(names, inner, may_return)]
            return lines if kind == 4 else [*lines, "else:", *self.block(names, inner, may_return)]
        if kind == 6:
            return [f"for {i} in static_range(2):", *self.block([*names, i], inner, False)]
        body = self.block([*names, i], inner, False)
        if kind == 7:
            bounds = self.random.choice([f"{first} & 3", f"{first} & 7, 1, -2"])
            return [f"for {i} in range({bounds}):", *body]
        return [f"{i} = {first} & 3", f"while {i} > 0:", *body, f"    {i} -= 1"]


@pytest.mark.parametrize("seed", range(40))
def test_a_random_program(seed, tmp_path):
    path = tmp_path / "program.py"
    path.write_text(TEMPLATE.format(body="\n".join(Generator(seed).block(VARIABLES, 0, True))))
    program = runpy.run_path(str(path))
    out = np.zeros(16, np.int32)
    program["kernel"][(16,)](out)
    results = [program["function"](pid, 2, pid ^ 5, False, range) for pid in range(16)]
    assert out.tolist() == [value * 4096 + x * 64 + y for value, (x, y) in results]
