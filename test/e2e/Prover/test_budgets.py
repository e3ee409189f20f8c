"""A budget that runs out is named, and harms no other question."""

import re

from support.harness import Status

# The first index is always 0, since no square is twice another, but linear arithmetic cannot show
# it. The second leaves its buffer for operands that only Z3 finds.
KERNEL = """
kernel.func @f(%out: memref<1xi32>, %x: i32, %y: i32, %z: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i64
  %a = arith.extsi %x : i32 to i64
  %b = arith.extsi %y : i32 to i64
  %aa = arith.muli %a, %a : i64
  %bb = arith.muli %b, %b : i64
  %gap = arith.subi %aa, %bb : i64
  %twice = arith.cmpi eq, %gap, %bb : i64
  %i = arith.select %twice, %x, %zero : i32
  %p = kernel.global_ptr %out[%i] : memref<1xi32>[i32]
  kernel.store %p, %i : !kernel.ptr<i32, global>

  %m = arith.constant 10007 : i64
  %n = arith.constant 7919 : i64
  %am = arith.muli %a, %m : i64
  %bn = arith.muli %b, %n : i64
  %sum = arith.addi %am, %bn : i64
  %solves = arith.cmpi eq, %sum, %one : i64
  %j = arith.extui %solves : i1 to i32
  %q = kernel.global_ptr %out[%j] : memref<1xi32>[i32]
  kernel.store %q, %j : !kernel.ptr<i32, global>
  kernel.return
}
"""


def test_a_query_that_runs_out_of_budget_spoils_no_later_one(tools):
    outcome = tools.opt(KERNEL, "--kernel-check", "--kernel-explain", "--kernel-statistics")
    outcome.expect(Status.REFUSED_BY_COMPILER)
    assert re.search(r"^ *[1-9]\d* max-z3-(brief-)?work ", outcome.stderr, re.MULTILINE)
    assert re.search(r"note: the prover stopped at .*max-z3-", outcome.stderr)
    assert outcome.tags == ["undecided", "out-of-bounds"]
    assert "can fail, by Z3" in outcome.stderr
