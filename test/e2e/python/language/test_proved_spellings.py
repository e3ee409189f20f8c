"""Shapes, shaped pointers, views, shared buffers, workspaces and requirements."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelopt
import kernelopt.language as tl

MATRIX = np.arange(20 * 48, dtype=np.float32).reshape(20, 48)


@kernelopt.jit
def transpose(x, out):
    tl.require(out.shape[0] == x.shape[1] and out.shape[1] == x.shape[0], "out is x transposed")
    rows = tl.program_id(0) * 16 + tl.arange(0, 16)[:, None]
    columns = tl.program_id(1) * 16 + tl.arange(0, 16)[None, :]
    inside = (rows < x.shape[0]) & (columns < x.shape[1])
    tile = tl.load(tl.global_ptr(x, (rows, columns)), inside)
    tl.store(tl.global_ptr(out, (columns, rows)), tile, inside)


@pytest.mark.parametrize("x", [MATRIX, MATRIX[1:, 3:30:2], MATRIX.T], ids=["whole", "slice", "T"])
def test_shaped_pointers_follow_strides(x):
    out = np.zeros(x.shape[::-1], np.float32)
    transpose[(3, 3)](x, out)
    assert_array_equal(out, x.T)


def test_the_launcher_checks_a_requirement():
    with pytest.raises(kernelopt.LaunchError, match="out is x transposed"):
        transpose[(3, 3)](MATRIX, np.zeros((48, 19), np.float32))


@pytest.mark.parametrize("x", [MATRIX[2:9, 5:], MATRIX[3], MATRIX[:, 3]])
def test_one_tensor_is_both_flat_and_shaped(x):
    @kernelopt.jit
    def last(x, out):
        tl.require(x.shape[0] > 0 and x.shape[-1] > 0, "x is not empty")
        flat = x + sum((x.shape[d] - 1) * x.stride(d) for d in range(x.ndim))
        tl.store(out, tl.load(flat))
        tl.store(out + 1, tl.load(tl.global_ptr(x, [extent - 1 for extent in x.shape])))

    out = np.zeros(2, np.float32)
    last[(1,)](x, out)
    assert out.tolist() == [x.flat[-1]] * 2


def read_shaped(x, out, i, GUARDED: tl.constexpr = None):
    tl.store(out, tl.load(tl.global_ptr(x, (0, i)), guarded=GUARDED), guarded=True)


def read_flat(x, out, i):
    tl.store(out, tl.load(x + i))


@pytest.mark.parametrize(
    "kernel", [kernelopt.jit(read_shaped), kernelopt.jit(unproved="error")(read_flat)]
)
def test_an_unproved_access_is_refused(kernel):
    with pytest.raises(kernelopt.CompileError, match=r"'x'.*\[out-of-bounds\]"):
        kernel[(1,)](MATRIX, np.zeros(1, np.float32), 2)


@pytest.mark.parametrize(("unproved", "guarded"), [("guard", None), (None, True)])
def test_a_shaped_access_can_be_guarded_in_each_dimension(unproved, guarded):
    kernel, out = kernelopt.jit(unproved=unproved)(read_shaped), np.zeros(1, np.float32)
    kernel[(1,)](MATRIX, out, 47, guarded)
    assert out[0] == 47
    with pytest.raises(kernelopt.KernelFault, match="out-of-bounds"):
        kernel[(1,)](MATRIX, out, 49, guarded)


@kernelopt.jit
def sum_groups(x, starts, out):
    group = tl.program_id(0)
    start = tl.load(starts + group)
    rows = tl.view(x + start * 4, (tl.load(starts + group + 1) - start, 4))
    total = tl.zeros((4,), tl.int64)
    for row in range(rows.shape[0]):
        total += tl.load(tl.global_ptr(rows, (row, tl.arange(0, 4))))
    tl.store(out + group * 4 + tl.arange(0, 4), total)


def test_views_bound_ragged_groups():
    x, out = np.arange(28).reshape(7, 4), np.zeros((3, 4), np.int64)
    sum_groups[(3,)](x, np.array([0, 2, 2, 7], np.int32), out)
    assert_array_equal(out, [x[:2].sum(0), [0] * 4, x[2:].sum(0)])
    with pytest.raises(kernelopt.KernelFault, match=r"'rows'.*\[out-of-bounds\]"):
        sum_groups[(3,)](x, np.array([0, 2, 2, 8], np.int32), out)


def test_a_view_changes_type_and_strides():
    @kernelopt.jit
    def second_bytes(x, out):
        octets = tl.view(x, (4,), offset=2, strides=(8,), dtype=tl.uint8)
        tl.store(out + tl.arange(0, 4), tl.load(tl.global_ptr(octets, tl.arange(0, 4))))

    x, out = np.arange(12, dtype=np.int32), np.zeros(4, np.uint8)
    second_bytes[(1,)](x, out)
    assert out.tolist() == [2, 4, 6, 8]


def test_shared_buffers_have_any_shape():
    @kernelopt.jit
    def reverse_rows(out):
        rows = tl.local_alloc((3, 100), tl.int32)
        i = tl.arange(0, 128)
        for row in range(3):
            tl.store(tl.local_ptr(rows, (row, i)), row * 100 + i, i < 100, unordered=True)
        tl.store(out + i, tl.load(tl.local_ptr(rows, (2, 99 - i)), i < 100), i < 100)

    out = np.zeros(100, np.int32)
    reverse_rows[(1,)](out)
    assert_array_equal(out, np.arange(299, 199, -1))


def test_asserts_are_always_on_and_prove_what_follows():
    @kernelopt.jit
    def look_up(table, keys, out):
        i = tl.arange(0, 4)
        key = tl.load(keys + i)
        tl.device_assert(0 <= key < table.shape[0], "keys are in the table", mask=i < 3)
        assert tl.load(keys) != 5
        tl.store(out + i, tl.load(tl.global_ptr(table, key), i < 3))

    table, out = np.arange(10, 20), np.zeros(4, np.int64)
    look_up[(1,)](table, np.array([1, 9, 0, 99]), out)
    assert out.tolist() == [11, 19, 10, 0]
    with pytest.raises(kernelopt.KernelFault, match="keys are in the table"):
        look_up[(1,)](table, np.array([1, 10, 0, 0]), out)
    with pytest.raises(kernelopt.KernelFault, match=r"tl.load\(keys\) != 5"):
        look_up[(1,)](table, np.array([5, 0, 0, 0]), out)


def test_printing(capfd):
    @kernelopt.jit
    def show(N: tl.constexpr):
        i = tl.arange(0, 2)
        tl.static_print("compiled for", N, i)
        tl.device_print('100%s "é":', (i - 1).to(tl.uint8))
        print(f"pair {N}", i + 0.5, tl.program_id(0) + 171, hex=False)
        tl.device_print("bits", 171, hex=True)

    show[(1,)](7)
    lines = capfd.readouterr().out.splitlines()

    def get_values(label):
        return sorted(line.split()[-1] for line in lines if label in line)

    assert "compiled for 7 int32[2]" in lines
    assert get_values('100%s "é"') == ["0", "255"]
    assert get_values("pair 7") == ["0.5", "1.5", "171"]
    assert [int(text, 16) for text in get_values("bits")] == [171]


def test_a_view_begins_at_a_shaped_pointer():
    @kernelopt.jit(unproved="error")
    def mark(x, bounds):
        tl.require(bounds.shape == (2,), "a start and an end")
        low, high = tl.load(tl.global_ptr(bounds, (0,))), tl.load(tl.global_ptr(bounds, (1,)))
        rows = tl.view(tl.global_ptr(x, (low, 0)), (high - low, 512), strides=(x.stride(0), 1))
        if high - low > 1:
            tl.store(tl.global_ptr(rows, (0, tl.arange(0, 512))), 1, vector=4)
            pair = tl.view(tl.global_ptr(rows, (1, 3)) + 2, (2,))
            tl.store(tl.global_ptr(pair, (tl.arange(0, 2),)), 2)

    whole = np.zeros((5, 528), np.int32)
    expected = whole.copy()
    expected[2, :512], expected[3, 5:7] = 1, 2
    mark[(1,)](whole[:, :512], np.int32([2, 4]))
    assert (whole == expected).all()
    with pytest.raises(kernelopt.KernelFault, match="'rows' lies inside 'x'"):
        mark[(1,)](whole[:, :512], np.int32([2, 6]))
