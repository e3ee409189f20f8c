"""Each limit admits what is within it, and answers what is past it with `[limit]`."""

import pytest

from harness import Status
from large_kernels import LIMITS


@pytest.mark.parametrize("name", LIMITS)
def test_past_the_limit(tools, name):
    spell, _, past, _ = LIMITS[name]
    tools.compile(spell(past)).expect(Status.REFUSED_BY_COMPILER, "limit")


@pytest.mark.parametrize("name", [name for name in LIMITS if name not in ("file", "ops")])
def test_far_past_the_limit(tools, name):
    spell, _, _, huge = LIMITS[name]
    tools.compile(spell(huge)).expect(Status.REFUSED_BY_COMPILER, "limit")


@pytest.mark.parametrize("name", [name for name in LIMITS if name != "recursion"])
def test_within_the_limit(tools, name):
    spell, allowed, _, _ = LIMITS[name]
    tools.opt(spell(allowed), "--kernel-schedule").expect()


def test_many_large_tiles_are_too_much_straight_code(tools):
    def spell(ops):
        tile = "tensor<131072xi32>"
        chain = "".join(f"%v{k + 1} = arith.muli %v{k}, %v{k} : {tile}\n" for k in range(ops))
        return f"kernel.func @large() {{\n%v0 = kernel.iota : {tile}\n{chain}kernel.return\n}}"

    tools.opt(spell(1900), "--kernel-check").expect()
    tools.opt(spell(2000), "--kernel-check").expect(Status.REFUSED_BY_COMPILER, "limit")
