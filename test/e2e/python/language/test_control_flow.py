"""Branches, loops, returns, helpers, tuples and constexprs."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelopt
import kernelopt.language as tl

SCALE = tl.constexpr(3)
SHIFT = SCALE * 2 + 1


def run(kernel, blocks, *arguments, **keywords):
    out = np.full(blocks, -1, np.int64)
    kernel[(blocks,)](out, *arguments, **keywords)
    return out.tolist()


def test_branches_merge_variables():
    @kernelopt.jit
    def classify(out):
        pid = tl.program_id(0)
        extra = 0
        if pid == 0:
            value = 10
        elif pid % 2:
            value, extra = pid, 100
        else:
            value = -pid
        tl.store(out + pid, value + extra + (1000 if pid > 3 else 0))

    assert run(classify, 5) == [10, 101, -2, 103, 996]


def test_a_branch_chooses_between_buffers():
    @kernelopt.jit
    def choose(out, x, y):
        pid = tl.program_id(0)
        source = x
        if pid > 0:
            source = y + pid
        tl.store(out + pid, tl.load(source) + tl.load(tl.where(pid == 2, x, y)))

    assert run(choose, 3, np.array([1]), np.array([10, 20, 30])) == [11, 30, 31]


def test_a_constexpr_branch_leaves_the_other_arm_uncompiled():
    @kernelopt.jit
    def optional(out, bias, MODE: tl.constexpr = "plain"):
        value = 5
        if bias is not None:
            value += tl.load(bias).to(tl.int32)
        if MODE == "broken":
            tl.no_such_function()
        elif MODE in ("double", "twice"):
            value *= 2
        tl.store(out, value)

    assert run(optional, 1, None) == [5]
    assert run(optional, 1, np.array([2]), MODE="twice") == [14]


def test_early_returns():
    @kernelopt.jit
    def leave(out, n):
        pid = tl.program_id(0)
        if pid >= n:
            return
        value = pid
        if pid > 0:
            value *= 10
            if pid == 2:
                return
        for k in tl.static_range(3, 5):
            if pid == k:
                return
        tl.store(out + pid, value)

    assert run(leave, 7, 6) == [0, 10, -1, -1, -1, 50, -1]


@kernelopt.jit
def sign_and_size(x):
    if x < 0:
        return -1, -x
    if x == 0:
        return 0, 0
    return 1, x


def test_a_helper_returns_early():
    @kernelopt.jit
    def caller(out):
        sign, size = sign_and_size(tl.program_id(0) - 2)
        tl.store(out + tl.program_id(0), sign * 100 + size)

    assert run(caller, 4) == [-98, -99, 0, 101]


@pytest.mark.parametrize(
    ("start", "end", "step"),
    [(0, 10, 3), (5, 5, 2), (9, -3, -4), (2**31 - 5, 2**31 - 1, 3), (2**33, 2**33 + 3, 2)],
)
def test_for_runs_pythons_range(start, end, step):
    @kernelopt.jit
    def digest(out, start, end, STEP: tl.constexpr):
        total = tl.zeros((), tl.int64)
        for i in range(start, end, STEP):
            total = total * 3 + i
        tl.store(out, total)

    expected = 0
    for i in range(start, end, step):
        expected = expected * 3 + i
    assert run(digest, 1, start, end, step) == [expected]


def test_nested_loops_carry_tiles_pointers_and_tuples():
    @kernelopt.jit
    def sums(out, x, rows, SKIP: tl.constexpr):
        pointers = x + tl.arange(0, 4)
        state = (tl.zeros((4,), tl.int64), 0, "unchanged")
        for row in tl.range(rows, num_stages=2):
            for _ in range(row):
                state = (state[0] + tl.load(pointers), state[1] + 1, state[2])
            pointers += 4
            if SKIP:
                out += 1
        tl.store(out, tl.sum(state[0]) * 100 + state[1])

    x = np.arange(16).reshape(4, 4)
    assert run(sums, 1, x, 4, False) == [x.sum(1) @ np.arange(4) * 100 + 6]


def test_a_loop_swaps_variables():
    @kernelopt.jit
    def fibonacci(out):
        a, b = 0, 1
        for _ in range(tl.program_id(0)):
            a, b = b, a + b
        tl.store(out + tl.program_id(0), a)

    assert run(fibonacci, 7) == [0, 1, 1, 2, 3, 5, 8]


def test_while_searches():
    @kernelopt.jit
    def search(out, keys, n):
        low, high = 0, n
        while low < high:
            middle = (low + high) // 2
            if tl.load(keys + middle) < tl.program_id(0):
                low = middle + 1
            else:
                high = middle
        tl.store(out + tl.program_id(0), low)

    keys = np.array([1, 1, 2, 5, 7])
    assert run(search, 9, keys, 5) == np.searchsorted(keys, range(9)).tolist()


@kernelopt.jit
def count_down(n):
    steps = 0
    while n > 0:
        n -= 2
        steps += 1
    return steps


def test_a_constant_argument_becomes_a_loop_variable():
    @kernelopt.jit
    def caller(out):
        tl.store(out, count_down(7))

    assert run(caller, 1) == [4]


@kernelopt.jit
def affine(x, scale=SCALE, *, shift: tl.constexpr = 0):
    return x * scale + shift


@kernelopt.jit
def power(x, N: tl.constexpr):
    if N == 0:
        return 1
    return x * power(x, N - 1)


@kernelopt.jit
def total(*values):
    return sum(values)


def test_helpers_take_defaults_keywords_and_functions():
    offset = 1000

    @kernelopt.jit
    def caller(out, FUNCTION: tl.constexpr, BLOCK: tl.constexpr):
        x = tl.program_id(0)
        BITS: tl.constexpr = int(math.log2(BLOCK))
        parts = [affine(x), affine(scale=2, x=x, shift=SHIFT), FUNCTION(x, BITS), offset]
        tl.store(out + x, total(*parts))

    assert run(caller, 4, power, 8) == [5 * x + 7 + x**3 + 1000 for x in range(4)]


class Strided(NamedTuple):
    data: np.ndarray
    step: int


def test_tuples_as_arguments():
    @kernelopt.jit
    def pick(out, sources):
        value = tl.zeros((), tl.int64)
        for source in sources:
            value += tl.load(source.data + tl.program_id(0) * source.step)
        tl.store(out + tl.program_id(0), value)

    sources = (Strided(np.arange(6), 2), Strided(np.arange(3) * 10, 1))
    assert run(pick, 3, sources) == [0, 12, 24]


def test_an_argument_of_one_still_has_methods():
    @kernelopt.jit
    def widen(out, n):
        tl.store(out, n.to(tl.int64) << 40)

    assert run(widen, 1, 1) == [1 << 40]


def test_grid_axes_and_swizzle():
    @kernelopt.jit
    def number(out):
        i, j, columns = tl.program_id(0), tl.program_id(1), tl.num_programs(1)
        row, column = tl.swizzle2d(i, j, tl.num_programs(0), columns, 2)
        tl.store(out + row * columns + column, i * columns + j)

    out = np.zeros((3, 3), np.int32)
    number[(3, 3)](out)
    assert_array_equal(out, [[0, 2, 4], [1, 3, 5], [6, 7, 8]])


def test_a_nest_of_loops_is_not_lowered_exponentially_often():
    visits = []

    def visit():
        visits.append(None)

    @kernelopt.jit
    def nest(x, count, DEPTH: tl.constexpr):
        # The first guess is wrong in each way: about a pointer, a Python number and a type.
        steps, scratch = (0,), 0
        for _ in range(2):
            steps, scratch = (steps[0] + 1,), 0.5  # noqa: F841
            if DEPTH:
                count = nest(x, count, DEPTH - 1)
            else:
                visit()
            if DEPTH < 0:
                x += 1
        return count + steps[0]

    @kernelopt.jit
    def caller(out):
        tl.store(out, nest(out, tl.program_id(0), 9))

    assert run(caller, 1) == [2**11 - 2]
    assert len(visits) < 30
