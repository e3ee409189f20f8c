"""A guard skips and reports just the elements that fail, however few tests it makes."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelopt
import kernelopt.language as tl
from support.op_checks import run_to_fault

TRIPS, ROWS, HEIGHT, WIDTH = 5, 64, 16, 32
PAGES = [3, 0, 2, 1, 3]


@kernelopt.jit
def add_pages(x, table, counts, out, pitch, live, columns):
    """Adds up pages of `x` and counts its visits to them. Trips from `live` on are masked off."""
    i, j = tl.arange(0, 16)[:, None], tl.arange(0, 32)[None, :]
    total = tl.zeros((16, 32), tl.int32)
    for trip in range(5):
        offsets = (tl.load(table + trip) * 16 + i) * pitch + j
        enabled = (trip + 0 * i < live) & (j < columns)
        total += tl.load(x + offsets, enabled, -1000)
        tl.atomic_add(counts + offsets, 1, enabled, sem="relaxed")
    tl.store(out + i * 32 + j, total)


def check_pages(device, pages, size=ROWS * WIDTH, live=TRIPS, columns=WIDTH, stages=1):
    """Holds a launch to exact arithmetic, and gives the message of its fault."""
    x, counts = np.arange(size, dtype=np.int32), np.zeros(size, np.int32)
    out = np.zeros((HEIGHT, WIDTH), np.int32)
    launch = add_pages[(1,)]
    arguments = x, np.int32(pages), counts, out, WIDTH, live, columns
    fault = run_to_fault(device, launch, *arguments, num_warps=1, num_stages=stages)

    trip, i, j = np.indices((TRIPS, HEIGHT, WIDTH))
    offsets = (np.int64(pages)[trip] * HEIGHT + i) * WIDTH + j
    enabled, inside = (trip < live) & (j < columns), (offsets >= 0) & (offsets < size)
    assert_array_equal(out, np.where(enabled & inside, offsets, -1000).sum(0))
    assert_array_equal(counts, np.bincount(offsets[enabled & inside], minlength=size))
    fails = enabled & ~inside
    assert bool(fault) == fails.any()
    if fault:
        found = re.search(r"element \[(\d+), (\d+)\].*index (?:wraps to )?(-?\d+)", str(fault))
        row, column, index = map(int, found.groups())
        assert index in offsets[:, row, column][fails[:, row, column]].astype(np.int32)
    return str(fault)


def test_the_kernel_is_tested_by_ranges():
    x = np.zeros(ROWS * WIDTH, np.int32)
    compiled = add_pages.compile(x, x, x.copy(), x.copy(), WIDTH, TRIPS, WIDTH, num_warps=1)
    assert compiled.ir().count("sched.by_ranges") >= 2


@pytest.mark.parametrize("stages", [1, 3])
@pytest.mark.parametrize("trip", [0, 2, TRIPS - 1])
def test_a_bad_page_is_skipped_in_any_trip(device, trip, stages):
    for page in (-1, 4, 1 << 20, 2**31 - 1, -(2**31), 2**23 + 1, 2**28 + 1):
        pages = [*PAGES[:trip], page, *PAGES[trip + 1 :]]
        message = check_pages(device, pages, stages=stages)
        assert ("overflows" in message) == (abs(page) >= 2**22)


@pytest.mark.parametrize("stages", [1, 3])
def test_a_bad_page_under_a_false_mask_is_no_fault(device, stages):
    check_pages(device, [3, 0, 2, -1, 2**23 + 1], live=3, stages=stages)
    check_pages(device, [-1, 9, 2**30, 4, 4], columns=0, stages=stages)


@pytest.mark.parametrize("missing", [1, 3, 4, 16, 48])
def test_a_tensor_may_end_inside_a_vector_or_a_row(device, missing):
    size = ROWS * WIDTH - missing
    assert f"extent {size}" in check_pages(device, PAGES, size)
    for columns in (WIDTH - missing % WIDTH, WIDTH - missing % WIDTH + 1):
        check_pages(device, PAGES, size, columns=columns)


def test_an_access_counts_once_however_often_its_guard_is_copied():
    @kernelopt.jit
    def add_rows(x, table, out, trips):
        i, total = tl.arange(0, 768), tl.zeros((768,), tl.float32)
        for trip in tl.range(trips, num_stages=3):
            total += tl.load(x + tl.load(table + trip) * 768 + i)
        tl.store(out + i, total)

    compiled = add_rows.compile(np.float32, np.int32, np.float32, 5)
    assert compiled.ir().count("kernel.guard") > 2
    assert compiled.report["guards"] == len(compiled.report["guard_sites"]) == 1


def test_an_offset_that_wraps_to_nothing_still_faults(device):
    @kernelopt.jit
    def fill(out, SIDE: tl.constexpr):
        block = tl.program_id(0)
        tl.store(out + block * SIDE * SIDE + tl.arange(0, 64), block + 1)

    out = np.zeros(64, np.int32)
    assert not run_to_fault(device, fill[(1,)], out, 65536)
    assert "overflows" in str(run_to_fault(device, fill[(2,)], out, 65536))
    assert (out == 1).all()


def test_a_proof_does_not_take_skipped_elements_to_be_alike():
    @kernelopt.jit
    def subtract_copies(table, out, n):
        tl.require(out.shape[0] == 1, "one element")
        i = tl.arange(0, 64).reshape(8, 8)
        copies = tl.load(table + tl.load(table) + i // 64, n > 0, i)
        tl.store(tl.global_ptr(out, (copies - copies.T,)), 1, n > 0)

    with pytest.raises(kernelopt.CompileError, match="store can leave"):
        subtract_copies.compile(np.zeros(5, np.int32), np.zeros(1, np.int32), 9)
