"""Narrow, unsigned and specialised integers give what any other integer of their value would."""

import itertools

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl

BYTES = np.int8([100, 100, 100])


@kernelopt.jit
def add_up(total, x):
    for i in range(3):
        total += tl.load(x + i)
    return total


@pytest.mark.parametrize("n", [1, 2])
def test_an_argument_of_one_is_an_int32_like_any_other(n):
    @kernelopt.jit
    def compute(out, x, n, pair):
        byte = tl.load(x)
        results = (
            add_up(n, x),
            byte * n + byte,
            byte * pair[0] + byte,
            byte * x.stride(0) + byte,
            -n // 4,
            n << 31,
            ~(n > 0),
        )
        for i, result in enumerate(results):
            tl.store(out + i, result)

    out = np.zeros(7, np.int64)
    compute[1](out, BYTES, n, (n,))
    wide = 100 * n + 100
    assert out.tolist() == [300 + n, wide, wide, 200, 0, -(n % 2) << 31, 0]


def test_an_argument_of_one_may_still_be_needed_at_compile_time():
    @kernelopt.jit
    def compute(out, x, n):
        tl.static_assert(n == 1)
        tl.store(out + tl.arange(0, n), add_up(n, x))

    out = np.zeros(1, np.int32)
    compute[1](out, BYTES, 1)
    assert out == [301]


def test_a_branch_on_an_argument_of_one_leaves_the_other_arm_out():
    @kernelopt.jit(unproved="error")
    def compute(out, n):
        tl.require(out.shape[0] > 0)
        if n == 1:
            scratch = tl.workspace((1,), tl.int32, zeroed=True)
            tl.store(tl.global_ptr(out, (0,)), tl.load(tl.global_ptr(scratch, (0,))) + 5)
        else:
            tl.store(tl.global_ptr(out, (-1,)), 6)

    out = np.zeros(1, np.int32)
    compute[1](out, 1)
    assert out == [5]


def test_a_python_number_is_carried_in_its_own_type():
    @kernelopt.jit
    def compute(out, x, halves):
        state = (0, 0, 2048.0)
        for i in range(3):
            byte = tl.load(x + i)
            state = (state[0] + byte, byte, state[2] + tl.load(halves + i))
        for i, result in enumerate((add_up(0, x), *state)):
            tl.store(out + i, result)

    out = np.zeros(4, np.int32)
    compute[1](out, BYTES, np.ones(3, np.float16))
    assert out.tolist() == [300, 300, 100, 2051]


@kernelopt.jit
def trace_range(out, starts, ends, STEP: tl.constexpr):
    pid = tl.program_id(0)
    count, last = 0, tl.zeros((), tl.int64)
    for i in range(tl.load(starts + pid), tl.load(ends + pid), STEP):
        count, last = count + 1, i.to(tl.int64)
    tl.store(out + 2 * pid, count)
    tl.store(out + 2 * pid + 1, last)


@pytest.mark.parametrize(
    ("kinds", "step"),
    [
        (("i1", "u1"), 50),
        (("i4", "i4"), -(2**31)),
        (("u4", "i4"), -(2**30) - 1),
        (("i4", "u4"), 2**30 + 1),
        *itertools.product([("u8", "u8"), ("i8", "u8"), ("u8", "i4")], [2**62 + 9, -(2**62) - 9]),
    ],
)
def test_a_loop_runs_over_the_values_of_its_bounds(kinds, step):
    def get_samples(kind):
        info = np.iinfo(kind)
        samples = {0, 5, -3, info.max // 2, info.max // 2 + 2, info.max, info.min}
        return sorted(each for each in samples if each >= info.min)

    pairs = itertools.product(*map(get_samples, kinds))
    ranges = [range(start, end, step) for start, end in pairs if abs(end - start) <= 2**64]
    starts = np.array([each.start for each in ranges], kinds[0])
    ends = np.array([each.stop for each in ranges], kinds[1])
    out = np.zeros((len(ranges), 2), np.int64)
    trace_range[len(ranges)](out, starts, ends, step)
    assert out[:, 0].tolist() == [len(each) for each in ranges]
    modulus = 2 ** max(32, 8 * starts.itemsize, 8 * ends.itemsize)
    expected = [each[-1] % modulus if each else 0 for each in ranges]
    assert [last % modulus for last in out[:, 1].tolist()] == expected


@pytest.mark.parametrize("kind", ["i4", "u4", "u8"])
def test_negative_literals_beside_an_unsigned_bound(kind):
    @kernelopt.jit
    def add(out, lengths):
        n = tl.load(lengths + tl.program_id(0))
        down, up = tl.zeros((), tl.int64), tl.zeros((), tl.int64)
        for i in range(n - 1, -1, -1):
            down += i.to(tl.int64) + 100
        for i in range(-2, n):
            up += i
        tl.store(out + tl.program_id(0), down * 1000 + up)

    out = np.zeros(2, np.int64)
    add[2](out, np.array([0, 5], kind))
    assert out.tolist() == [-3, 510_007]


@pytest.mark.parametrize("kind", ["i1", "u1", "u4"])
def test_slots_and_views_take_indices_of_any_type(kind):
    @kernelopt.jit
    def read(out, which, x, shift):
        buffer, i = tl.local_alloc((8, 64), tl.int32), tl.arange(0, 64)
        for slot in tl.static_range(8):
            tl.store(tl.local_ptr(buffer, (slot, i)), slot)
        index = tl.load(which)
        tl.store(out + i, tl.load(tl.local_ptr(buffer.slot(index & 7), (i,))))
        tl.store(out + 64, tl.load(tl.global_ptr(tl.view(x + shift, 1, offset=index), 0)))

    out = np.zeros(65, np.int32)
    read[1](out, np.array([5], kind), np.arange(9), -2)
    assert out.tolist() == [5] * 64 + [3]


def test_a_block_pointer_does_not_cut_a_wide_step_short():
    @kernelopt.jit
    def read(out, x, step: tl.int64):
        window = tl.make_block_ptr(x, (8,), (1,), (0,), (1,), (0,)).advance((step,))
        tl.store(out + tl.arange(0, 1), tl.load(window))

    out = np.zeros(1, np.int64)
    read[1](out, np.arange(8), 3)
    assert out == [3]
    with pytest.raises(kernelopt.Error, match="the step fits"):
        read[1](out, np.arange(8), 2**32 + 3)


def test_the_negative_of_the_lowest_int16_wraps(run):
    @kernelopt.jit
    def negate(x, out):
        i = tl.arange(0, 4)
        v = tl.load(x + i)
        spelled = tl.inline_asm_elementwise("neg.s16 $0, $1;", "=h,h", [v], tl.int16, True, 1)
        for row, result in enumerate((-v >> 7, tl.abs(v), spelled)):
            tl.store(out + row * 4 + i, result.to(tl.int32))

    x, out, ran = np.int16([-32768, -300, 0, 32767]), np.zeros((3, 4), np.int32), []
    run(lambda *args: ran.append(negate[(1,)](*args)), x, out)
    np.testing.assert_array_equal(out, [-x >> 7, np.abs(x), -x])
    # Only a GPU would show what ptxas makes of these.
    assert "neg.s16" not in ran[0].ptx and "abs.s16" not in ran[0].ptx
