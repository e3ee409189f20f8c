"""Each public bug that a promise answers, in Python: refused, reported or harmless.

The overlap of a live buffer with scratch is in test_tle.py.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelopt
import kernelopt.language as tl
from kernelopt import tle


def test_a_global_store_is_ordered_before_a_reversed_load():
    @kernelopt.jit
    def reverse(scratch, out):
        i = tl.arange(0, 1024)
        tl.store(scratch + i, i)
        tl.store(out + i, tl.load(scratch + 1023 - i))

    out = np.zeros(1024, np.int32)
    reverse[(1,)](np.zeros(1024, np.int32), out)
    assert_array_equal(out, np.arange(1024)[::-1])


def test_a_load_hidden_by_a_select_is_refused():
    @kernelopt.jit
    def route(ids, out):
        i = tl.arange(0, 128)
        tl.store(out + i, tl.where(i < ids.shape[0], tl.load(tl.global_ptr(ids, i)), -1))

    with pytest.raises(kernelopt.CompileError, match=r"'ids' \[speculative-load\]") as caught:
        route[(1,)](np.arange(5), np.zeros(128, np.int64))
    for part in (__file__, "tl.where(i < ids.shape[0]", "for example", "mask"):
        assert part in str(caught.value)


@pytest.mark.filterwarnings("ignore:.*select")
def test_a_ported_load_hidden_by_a_select_is_reported():
    @kernelopt.jit
    def route(ids, out, n):
        i = tl.arange(0, 128)
        tl.store(out + i, tl.where(i < n, tl.load(ids + i), -1))

    with pytest.raises(kernelopt.KernelFault, match=r"'ids'.*\[speculative-load\]") as caught:
        route[(1,)](np.arange(5), np.zeros(128, np.int64), 5)
    assert "tl.load(ids + i)" in str(caught.value)


def test_a_tail_store_into_the_next_row_is_refused():
    @kernelopt.jit
    def fill(out):
        tl.require(out.shape[0] == tl.num_programs(0) and out.shape[1] == 100, "rows of 100")
        tl.store(tl.global_ptr(out, (tl.program_id(0), tl.arange(0, 128))), 1)

    with pytest.raises(kernelopt.CompileError, match=r"dimension 1 of 'out' \[out-of-bounds\]"):
        fill[(4,)](np.zeros((4, 100), np.int32))


def test_a_ported_tail_store_is_reported_and_skipped():
    @kernelopt.jit
    def fill(out):
        tl.store(out + tl.program_id(0) * 100 + tl.arange(0, 128), 1)

    memory = np.zeros(500, np.int32)
    with pytest.raises(kernelopt.KernelFault, match="out-of-bounds"):
        fill[(4,)](memory[:400])
    assert not memory[400:].any()


def append_positive(x, out):
    count = tle.gpu.alloc([1], tl.int32, init_value=0)
    found = tle.gpu.alloc([16], tl.int32, init_value=0)
    i = tl.arange(0, 128)
    keep = tl.load(x + i, guarded=True) > 0
    slot = tl.atomic_add(tle.gpu.local_ptr(count, (0,), [128]), 1, keep)
    tl.store(tle.gpu.local_ptr(found, (slot,)), i, keep)
    tl.store(out, tl.sum(tl.load(tle.gpu.local_ptr(found))), guarded=True)


def test_an_unbounded_append_is_refused_or_reported():
    x, out = np.ones(128, np.int32), np.zeros(1, np.int32)
    with pytest.raises(kernelopt.CompileError, match=r"'found' \[out-of-bounds\]"):
        kernelopt.jit(unproved="error")(append_positive)[(1,)](x, out)
    guarded = kernelopt.jit(append_positive)
    with pytest.raises(kernelopt.KernelFault, match=r"'found'.*\[out-of-bounds\]"):
        guarded[(1,)](x, out)
    x[16:] = 0
    guarded[(1,)](x, out)
    assert out[0] == sum(range(16))


def test_a_half_written_scan_buffer_is_refused():
    @kernelopt.jit
    def scan(out):
        sums = tle.gpu.alloc([128], tl.int32)
        i = tl.arange(0, 128)
        tl.store(tle.gpu.local_ptr(sums, (i,)), i, i < 64)
        tl.store(out + i, tl.cumsum(tl.load(tle.gpu.local_ptr(sums))))

    with pytest.raises(kernelopt.CompileError, match=r"'sums'.*\[uninitialized-read\]"):
        scan[(1,)](np.zeros(128, np.int32))


def test_a_vector_is_never_wider_than_its_alignment():
    @kernelopt.jit
    def fill(out, start, VECTOR: tl.constexpr):
        i = tl.arange(0, 1024)
        tl.store(out + tl.multiple_of(start, 16) + i, i, vector=VECTOR)

    out = np.zeros(1027, np.int32)
    with pytest.raises(kernelopt.CompileError, match=r"\[misaligned-vector\]"):
        fill[(1,)](out, 3, 4)
    fill[(1,)](out, 3, None)
    assert_array_equal(out[3:], np.arange(1024))


TABLE = np.zeros(4, np.int32)


def test_a_global_array_is_not_memory_that_a_kernel_can_reach():
    @kernelopt.jit
    def remember(value):
        tl.store(TABLE, value)

    with pytest.raises(kernelopt.CompileError, match="expected a pointer"):
        remember[(1,)](3)


def test_concurrent_launches_have_their_own_workspace():
    @kernelopt.jit
    def take_tickets(out):
        counter = tl.workspace((1,), tl.int32, zeroed=True)
        tl.store(out + tl.program_id(0), tl.atomic_add(tl.global_ptr(counter, 0), 1))

    def launch(_):
        out = np.zeros(16, np.int32)
        take_tickets[(16,)](out)
        return sorted(out.tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(launch, range(8))) == [list(range(16))] * 8
