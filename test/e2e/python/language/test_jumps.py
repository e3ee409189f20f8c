"""`break`, `continue` and `return`, and the conditions that skip what they rule out."""

import random
import runpy

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl


def draw_block(rng, depth, in_loop):
    """Lines that fold the way taken into `a` and `b`."""
    lines = []
    for _ in range(rng.randint(1, 3)):
        test = f"(a + {rng.choice(['b', 'x', '1'])}) % {rng.randint(2, 4)} == 0"
        kind = rng.choice(
            ["add", "jump", "jump", *["if", "for", "unrolled", "while"] * (depth > 0)]
        )
        if kind == "add":
            lines.append(rng.choice(["a = (a * 3 + b) % 1009", "b = (b + a + 1) % 1013"]))
        elif kind == "jump":
            jumps = [
                "return a + b",
                f"return {rng.randrange(9)}",
                *["break", "continue"] * in_loop * 2,
            ]
            lines += [f"if {test}:", "    a += 7", f"    {rng.choice(jumps)}", "b += 1"]
        elif kind == "if":
            for head in (f"if {test}:", "else:")[: rng.randint(1, 2)]:
                lines += [head, *(f"    {x}" for x in draw_block(rng, depth - 1, in_loop))]
        else:
            i = f"i{depth}"
            span = rng.choice(["x % 5", "1, x % 9, 2", "x % 4, -1, -1"])
            lines += {
                "for": [f"for {i} in range({span}):"],
                "unrolled": [f"for {i} in (0, 1):"],
                "while": [f"{i} = 0", f"while {i} < x % 4:", f"    {i} += 1"],
            }[kind]
            lines += [f"    a += {i}", *(f"    {x}" for x in draw_block(rng, depth - 1, True))]
    return lines


@pytest.mark.parametrize("seed", range(12))
def test_random_jumps_go_where_pythons_do(seed, tmp_path):
    body = ["a, b = x, 1", *draw_block(random.Random(seed), 3, False), "return a * 2000 + b"]
    path = tmp_path / "jumps.py"
    path.write_text(
        "import kernelopt, kernelopt.language as tl\n@kernelopt.jit\ndef walk(x):\n"
        + "".join(f"    {line}\n" for line in body)
        + "@kernelopt.jit\ndef kernel(out):\n"
        + "    tl.store(out + tl.program_id(0), walk(tl.program_id(0)))\n"
    )
    module, out = runpy.run_path(str(path)), np.zeros(40, np.int32)
    module["kernel"][(40,)](out, num_warps=1)
    assert out.tolist() == [module["walk"].fn(x) for x in range(40)]


@kernelopt.jit
def find(keys, wanted):
    for i in range(keys.shape[0]):
        if tl.load(tl.global_ptr(keys, (i,))) == wanted:
            return i
    return -1


def test_accesses_in_a_loop_that_stops_are_proved():
    @kernelopt.jit(unproved="error")
    def search(keys, out):
        tl.require(out.shape == (tl.num_programs(0), 2), "two results for each block")
        block = tl.program_id(0)
        for last in range(keys.shape[0] - 1, -1, -2):
            if tl.load(tl.global_ptr(keys, (last,))) == block:
                break
        tl.store(tl.global_ptr(out, (block, 0)), find(keys, block))
        tl.store(tl.global_ptr(out, (block, 1)), last)

    out = np.zeros((3, 2), np.int32)
    search[(3,)](np.int32([5, 2, 1, 2, 1]), out)
    assert out.tolist() == [[-1, 0], [2, 4], [1, 0]]


def test_a_loop_that_may_stop_does_not_wrap_at_the_end_of_its_type():
    @kernelopt.jit
    def count(out, start, end):
        trips = 0
        for _ in range(start, end, 2**30):
            trips += 1
            if trips == 9:
                break
        tl.store(out, trips)

    out = np.zeros(1, np.int32)
    count[(1,)](out, -(2**31), 2**31 - 1)
    assert out[0] == 4


def test_an_endless_loop_gives_what_it_returns():
    @kernelopt.jit
    def halve(x):
        while True:
            if tl.max(x) < 4:
                return x, "tile"
            x //= 2

    @kernelopt.jit
    def caller(out):
        i = tl.arange(0, 4)
        tl.store(out + i, halve(i * 100)[0])

    out = np.zeros(4, np.int32)
    caller[(1,)](out)
    assert out.tolist() == [0, 0, 1, 2]


def test_early_returns_cost_as_much_as_their_number():
    @kernelopt.jit
    def first_set(flags, n, CHECKS: tl.constexpr):
        for j in tl.static_range(CHECKS):
            if j < n:  # noqa: SIM102
                if tl.load(flags + j) > 0:
                    return j
        return n.to(tl.int64) << 32

    @kernelopt.jit
    def caller(flags, out, n, CHECKS: tl.constexpr):
        tl.store(out, first_set(flags, n, CHECKS))

    flags, out = np.int32([0, 0, 0, 1, 0]), np.zeros(1, np.int64)
    sizes = [caller[(1,)](flags, out, 5, n).source.count("\n") for n in (30, 150)]
    assert out[0] == 3
    assert sizes[1] < 6 * sizes[0]


def test_a_require_holds_only_where_nothing_has_returned():
    @kernelopt.jit
    def mark(x, n):
        if n > 3:
            tl.debug_barrier()
            if n * 2 > 18:
                return
        tl.require(0 <= n < x.shape[0], "n is inside")
        tl.store(tl.global_ptr(x, (n,)), 1)

    x = np.zeros(6)
    for n in (5, 10):
        mark[(1,)](x, n)
    assert x.tolist() == [0, 0, 0, 0, 0, 1]
    with pytest.raises(kernelopt.LaunchError, match="n is inside"):
        mark[(1,)](x, 9)


def test_each_way_may_make_its_own_buffer_before_they_go_on():
    @kernelopt.jit
    def mark(x, y):
        block = tl.program_id(0)
        if block < 2:
            if block == 0:
                return
            cells = tl.view(x, (2,))
        else:
            cells = tl.view(y, (4,))
        tl.store(tl.global_ptr(cells, (1,)), block)

    x, y = np.zeros(2, np.int32), np.zeros(4, np.int32)
    mark[(3,)](x, y)
    assert (x[1], y[1]) == (1, 2)


def test_and_and_or_skip_the_loads_that_they_rule_out():
    @kernelopt.jit(unproved="error")
    def probe(x, out):
        tl.require(out.shape == (tl.num_programs(0),), "one result for each block")
        j, n = tl.program_id(0), x.shape[0]
        both = j < n and tl.load(tl.global_ptr(x, (j,))) > 1
        either = j >= n or tl.load(tl.global_ptr(x, (j,))) > 1
        chained = n > j > tl.load(tl.global_ptr(x, (j,)))
        tile = j < n and tl.load(tl.global_ptr(x, (j,))) > tl.arange(0, 4)
        tl.store(tl.global_ptr(out, (j,)), both * 1000 + either * 100 + chained * 10 + tl.sum(tile))

    out = np.zeros(3, np.int32)
    probe[(3,)](np.int32([3, 0]), out)
    assert out.tolist() == [1103, 10, 100]


def test_shapes_compare_as_tuples():
    @kernelopt.jit
    def compare(x, y, out):
        tl.require(x.shape[1:] == y.shape[1:] and x.shape != (), "rows of one length")
        same = x.shape == y.shape, x.shape != y.shape, x.shape == out.shape
        known = x.shape[0] in (2, 7), all(n > 2 for n in y.shape), any(n == 9 for n in x.shape)
        for i, holds in enumerate(same + known):
            tl.store(out + i, holds)

    out = np.zeros(6, np.int8)
    compare[(1,)](np.zeros((2, 3)), np.zeros((4, 3)), out)
    assert out.tolist() == [0, 1, 0, 1, 1, 0]
    with pytest.raises(kernelopt.LaunchError, match="rows of one length"):
        compare[(1,)](np.zeros((2, 3)), np.zeros((2, 4)), out)


@pytest.mark.parametrize("slip", [0, 1])
def test_what_a_search_finds_keeps_its_bounds(slip):
    @kernelopt.jit(unproved="error")
    def mark(keys, out, SLIP: tl.constexpr):
        tl.require(out.shape[0] == keys.shape[0] - SLIP, "a mark for each key")
        at = find(keys, 7)
        if at >= 0:
            tl.store(tl.global_ptr(out, (at,)), 1)

    @kernelopt.jit(unproved="error")
    def mark_last(keys, out, SLIP: tl.constexpr):
        tl.require(out.shape == keys.shape, "a mark for each key")
        at, found = 0, False
        for i in range(keys.shape[0]):
            if tl.load(tl.global_ptr(keys, (i,))) == 7:
                at, found = i, True
        if found or SLIP:
            tl.store(tl.global_ptr(out, (at,)), 1)

    keys, out = np.int32([5, 7, 7]), np.zeros(3, np.int32)
    for kernel in (mark, mark_last):
        if slip:
            with pytest.raises(kernelopt.CompileError, match="can leave dimension 0"):
                kernel[(1,)](keys, out, slip)
        else:
            kernel[(1,)](keys, out, slip)
    assert slip or out.tolist() == [0, 1, 1]


STEP = 5


def test_an_endless_loop_gives_the_variables_that_each_turn_sets():
    @kernelopt.jit
    def climb(out, x, READS_LATE: tl.constexpr):
        while True:
            double = 2 * x
            x += STEP  # noqa: F823
            STEP = 1  # noqa: F841
            if double > 20:
                break
            late = x
        tl.store(out, late if READS_LATE else double + x)

    out = np.zeros(1, np.int32)
    climb[(1,)](out, 7, False)
    assert out[0] == 24 + 13
    with pytest.raises(kernelopt.CompileError, match="'late' is set only inside the loop"):
        climb[(1,)](out, 7, True)


def test_a_starred_name_takes_the_rest_of_a_shape():
    @kernelopt.jit
    def measure(x, out):
        first, *middle, last = x.shape
        tl.store(out, 100 * first + 10 * sum(middle) + last)

    out = np.zeros(1, np.int32)
    for shape, expected in (((2, 3, 4, 5), 275), ((2, 5), 205)):
        measure[(1,)](np.zeros(shape), out)
        assert out[0] == expected
    with pytest.raises(kernelopt.CompileError, match="cannot unpack"):
        measure[(1,)](np.zeros(3), out)
