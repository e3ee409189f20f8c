"""Each limit admits what is within it, and answers what is past it with `[limit]`."""

import pytest

from support.harness import Status
from support.large_kernels import LIMITS


@pytest.mark.parametrize("name", LIMITS)
def test_past_the_limit(tools, name):
    spell, _, past, _ = LIMITS[name]
    tools.compile(spell(past)).expect(Status.REFUSED_BY_COMPILER, "limit")


@pytest.mark.parametrize("name", [name for name in LIMITS if name != "file"])
def test_far_past_the_limit(tools, name):
    spell, _, _, huge = LIMITS[name]
    tools.compile(spell(huge)).expect(Status.REFUSED_BY_COMPILER, "limit")


@pytest.mark.parametrize("name", [name for name in LIMITS if name != "recursion"])
def test_within_the_limit(tools, name):
    spell, allowed, _, _ = LIMITS[name]
    tools.opt(spell(allowed), "--kernel-schedule").expect()


@pytest.mark.parametrize("op", ["kernel.barrier", '"kernel.barrier"() : () -> ()'])
def test_too_many_ops_are_refused_before_they_are_parsed(tools, op):
    source = "kernel.func @large() { nonsense\n" + f"{op}\n" * 200_001 + "kernel.return\n}"
    tools.compile(source).expect(Status.REFUSED_BY_COMPILER, "limit")


def test_dotted_names_are_not_counted_as_ops(tools):
    line = '%a.{0} = arith.addi %x.y, %x.y {{a.b, c.d = 1.0, e.f}} : i32 loc("g.h"("i.j":1:1))\n'
    body = "".join(map(line.format, range(100_001)))
    tools.opt(f"kernel.func @large(%x.y: i32) {{\n{body}kernel.return\n}}").expect()


def test_many_large_tiles_are_too_much_straight_code(tools):
    def spell(ops):
        tile = "tensor<131072xi32>"
        chain = "".join(f"%v{k + 1} = arith.muli %v{k}, %v{k} : {tile}\n" for k in range(ops))
        return f"kernel.func @large() {{\n%v0 = kernel.iota : {tile}\n{chain}kernel.return\n}}"

    tools.opt(spell(1900), "--kernel-check").expect()
    tools.opt(spell(2000), "--kernel-check").expect(Status.REFUSED_BY_COMPILER, "limit")
