"""FlagTree's language extensions."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelopt
import kernelopt.language as tl
from kernelopt import tle


@kernelopt.jit
def select_bin(x, counts, summary, k, PRINT: tl.constexpr):
    """The first pass of a radix top-k: the bin that holds the k-th smallest key."""
    histogram = tle.gpu.alloc([2048], tl.int32, scope=tle.gpu.smem, nv_mma_shared_layout=False)
    staged = tle.gpu.alloc([512, 4], tl.uint32, scope=tle.gpu.smem, nv_mma_shared_layout=False)
    chosen = tle.gpu.alloc([2048], tl.int32, scope=tle.gpu.smem, nv_mma_shared_layout=False)
    threshold = tle.gpu.alloc([1], tl.int32, scope=tle.gpu.smem, init_value=-1)
    below = tle.gpu.alloc([1], tl.int32, scope=tle.gpu.smem, init_value=0)
    found = tle.gpu.alloc([1], tl.int32, scope=tle.gpu.smem, init_value=0)
    total = tle.gpu.alloc([1], tl.int32, scope=tle.gpu.smem)

    bins = tl.arange(0, 2048)
    histogram_ptr = tle.gpu.local_ptr(histogram, (0,))
    tl.store(histogram_ptr + bins, bins % 7)

    offsets = tl.arange(0, 512)[:, None] * 4 + tl.arange(0, 4)[None, :]
    bits = tl.load(x + offsets).to(tl.uint32, bitcast=True)
    if PRINT:
        tl.device_print("bits", bits)
        tl.device_print("histogram", tl.load(histogram_ptr + bins))
    tl.store(tle.gpu.local_ptr(staged), bits)
    tl.atomic_add(histogram_ptr + (bits >> 21), 1, sem="relaxed", scope="cta")

    count = tl.load(histogram_ptr + bins)
    tl.store(counts + bins, count)
    before, everything = tle.cumsum(count - bins % 7)
    holds = (before < k) & (before + count - bins % 7 >= k)
    tl.store(tle.gpu.local_ptr(threshold, (0,), [2048]), bins, holds)
    tl.store(tle.gpu.local_ptr(below, (0,), [2048]), before, holds)
    tl.store(tle.gpu.local_ptr(total, (0,)), everything)

    limit = tl.load(tle.gpu.local_ptr(threshold, (0,)))
    keep = tl.load(tle.gpu.local_ptr(staged, (0, 0)) + bins) >> 21 == limit
    slots = tl.atomic_add(tle.gpu.local_ptr(found, (0,), [2048]), 1, keep, sem="relaxed")
    tl.store(tle.gpu.local_ptr(chosen, (slots,)), bins, keep)
    kept = tl.load(tle.gpu.local_ptr(found, (0,)))
    tl.store(summary, limit)
    tl.store(summary + 1, tl.load(tle.gpu.local_ptr(below, (0,))))
    tl.store(summary + 2, tl.load(tle.gpu.local_ptr(total, (0,))))
    tl.store(summary + 3, tl.sum(tl.load(tle.gpu.local_ptr(chosen), bins < kept)))


@pytest.mark.parametrize("prints", [False, True])
def test_a_histogram_survives_among_seven_buffers(prints, capfd):
    x = np.random.default_rng(0).normal(size=2048).astype(np.float32)
    counts, summary = np.zeros(2048, np.int32), np.zeros(4, np.int32)
    select_bin[(1,)](x, counts, summary, 700, prints, num_warps=16)

    keys, initial = x.view(np.uint32) >> 21, np.arange(2048) % 7
    limit = np.sort(keys)[699]
    assert_array_equal(counts, np.bincount(keys, minlength=2048) + initial)
    positions = np.flatnonzero(keys == limit)
    assert summary.tolist() == [limit, (keys < limit).sum(), 2048, positions.sum()]

    printed = capfd.readouterr().out
    for label, values in (("bits", x.view(np.uint32)), ("histogram", initial)):
        lines = re.findall(rf"{label}(.*)", printed)
        rows = sorted([int(n) for n in re.findall(r"\d+", line)] for line in lines)
        assert [row[-1] for row in rows] == (values.tolist() if prints else [])


def test_copy_in_and_out():
    @kernelopt.jit
    def through_shared(x, out, n):
        tile = tle.gpu.alloc([4, 8], tl.float32)
        i = tl.arange(0, 4)[:, None] * 8 + tl.arange(0, 8)[None, :]
        tle.gpu.copy(x + i, tile, [4, 8], mask=i < n, other=-1.0)
        tle.gpu.copy(tile, out + 31 - i, [4, 8], mask=i > 0)

    out = np.full(32, 9, np.float32)
    through_shared[(1,)](np.arange(29, dtype=np.float32), out, 29)
    assert out.tolist() == [-1, -1, -1, *range(28, 0, -1), 9]


def test_slots_aliases_and_initial_values():
    @kernelopt.jit
    def stages(out):
        ring = tle.gpu.alloc([3, 4], tl.int32, init_value=0x0100)
        octets = tle.gpu.alloc([16], tl.uint8, alias=ring, alias_offset_bytes=17)
        for stage in tle.gpu.pipeline(1, 3, num_stages=2):
            pointers = tle.gpu.local_ptr(ring.slot(stage))
            tl.store(pointers, tle.load(pointers, is_async=True) + stage * 10 + tl.arange(0, 4))
        tl.store(out + tl.arange(0, 16), tl.load(tle.gpu.local_ptr(octets)))

    out = np.zeros(16, np.uint8)
    stages[(1,)](out)
    assert out.tolist() == [1, 0, 0, 11, 1, 0, 0, 12, 1, 0, 0, 13, 1, 0, 0, 20]


def test_cumsum_is_exclusive_and_gives_the_total():
    @kernelopt.jit
    def scan(x, out):
        i = tl.arange(0, 4)
        sums, total = tle.cumsum(tl.load(x + i), reverse=True)
        nothing, itself = tle.cumsum(total)
        tl.store(out + i, sums)
        tl.store(out + 4, itself + nothing)

    out = np.zeros(5, np.int32)
    scan[(1,)](np.array([100, 101, 102, 103], np.int8), out)
    assert out.tolist() == [306, 205, 103, 0, 406]


def test_a_local_pointer_is_flat_and_guarded():
    @kernelopt.jit
    def read(out, offset):
        table = tle.gpu.alloc([2, 4], tl.int32, init_value=tl.arange(0, 8).reshape(2, 4))
        tl.store(out, tl.load(tle.gpu.local_ptr(table, (0, 1)) + offset))

    out = np.zeros(1, np.int32)
    read[(1,)](out, 6)
    assert out[0] == 7
    with pytest.raises(kernelopt.KernelFault, match=r"'table'.*\[out-of-bounds\]"):
        read[(1,)](out, 7)


def test_copies_through_descriptors():
    @kernelopt.jit
    def double(source, target):
        tile = tle.gpu.alloc([8, 48], tl.float32)
        tle.gpu.copy(source, tile, [8, 48], [1, 8, 0])
        tl.store(tle.gpu.local_ptr(tile), tl.load(tle.gpu.local_ptr(tile)) * 2)
        tle.gpu.copy(tile, target, [8, 48], [0, 0])

    x, out = np.arange(2 * 12 * 48, dtype=np.float32).reshape(2, 12, 48), np.ones((8, 48), "f4")
    describe = kernelopt.TensorDescriptor.from_tensor
    double[(1,)](describe(x, [1, 8, 48]), describe(out, [8, 48]))
    assert_array_equal(out, np.vstack([2 * x[1, 8:], np.zeros((4, 48))]))


@pytest.mark.parametrize(("rows", "columns"), [(8, 16), (3, 24)])
def test_tiles_are_extracted_and_inserted(rows, columns):
    @kernelopt.jit
    def move(x, out, number, M: tl.constexpr, N: tl.constexpr):
        i = tl.arange(0, 8 * M * N).reshape(2 * M, 4 * N)
        whole = tl.load(x + i)
        fixed = tle.extract_tile(whole, index=[1, 2], tile_shape=[M, N])
        whole = tle.insert_tile(whole, whole.extract_tile(number, (M, N)), 1)
        tl.store(out + i, tle.insert_tile(whole, fixed, [number // 4, 0]))

    x = np.random.default_rng(0).random((2, rows, 4, columns), np.float32)
    out, expected = np.zeros_like(x), x.copy()
    expected[0, :, 1], expected[1, :, 0] = x[1, :, 3], x[1, :, 2]
    move[(1,)](x, out, 7, rows, columns)
    assert_array_equal(out, expected)
    with pytest.raises(kernelopt.KernelFault, match="a tile's index is from 0 to 7"):
        move[(1,)](x, out, 8, rows, columns)


def test_a_mesh_makes_each_point_of_the_grid_a_cluster():
    @kernelopt.jit
    def rotate(out, mesh: tl.constexpr):
        BLOCKS: tl.constexpr = tl.cluster_size()
        rank, i = tle.shard_id(mesh, "cluster_x"), tl.arange(0, 2)
        cells = tle.gpu.alloc([2, 2], tl.int32, init_value=tl.program_id(0))
        tle.distributed_barrier(mesh)
        following = tle.remote(tle.gpu.local_ptr(cells, (1, 0)) + i, (rank + 1) % BLOCKS, mesh)
        last = tle.remote(cells, (1, 1), scope=mesh.reshape(2, 2))
        both = tl.load(following) * 10 + tl.load(tle.gpu.local_ptr(last, (0, i)))
        tl.store(out + tl.program_id(0), tl.max(both))

    out = np.zeros(8, np.int32)
    rotate[(2,)](out, tle.device_mesh({"block_cluster": [("cluster_x", 4)]}))
    assert out.tolist() == [13, 23, 33, 3, 57, 67, 77, 47]


def test_a_loaded_rank_is_guarded_before_a_loop_of_barriers():
    @kernelopt.jit
    def listen(ranks, out, mesh: tl.constexpr):
        block = tle.shard_id(mesh, "row") * 2 + tle.shard_id(mesh, "column")
        cell, total = tle.gpu.alloc([1], tl.int32), 0
        theirs = tle.remote(cell, tl.load(ranks + block), scope=mesh)
        for turn in range(3):
            tl.store(tle.gpu.local_ptr(cell, (0,)), block * turn)
            tle.distributed_barrier(mesh[0])
            total += tl.load(tle.gpu.local_ptr(theirs, (0,)))
        tl.store(out + tl.program_id(0), total)

    mesh = tle.device_mesh({"block_cluster": [("row", 2), ("column", 2)]})
    out = np.zeros(4, np.int32)
    listen[(1,)](np.int32([3, 0, 1, 1]), out, mesh)
    assert out.tolist() == [9, 0, 3, 3]
    with pytest.raises(kernelopt.KernelFault, match="index 4, extent 4"):
        listen[(1,)](np.int32([3, 0, 4, 1]), out, mesh)


def test_a_mesh_of_blocks_waits_for_the_grid():
    @kernelopt.jit
    def mirror(x, out, mesh: tl.constexpr):
        block = tle.shard_id(mesh, 0) * 2 + tle.shard_id(mesh, "y")
        tl.store(x + block, block)
        tle.distributed_barrier(mesh)
        tl.store(out + block, tl.load(x + 3 - block))

    mesh, out = tle.device_mesh({"block": [("x", 2), ("y", 2)]}), np.zeros(4, np.int32)
    mirror[(4,)](np.zeros(4, np.int32), out, mesh)
    assert out.tolist() == [3, 2, 1, 0]
    assert (mesh[..., 1].physical_ids, mesh[..., 1].dim_names) == ((1, 3), ("x",))
