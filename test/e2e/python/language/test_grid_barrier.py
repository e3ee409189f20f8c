"""tl.grid_barrier: what it orders, and that no block waits in vain."""

import re

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from support.op_checks import assert_repeatable


@kernelopt.jit(unproved="error")
def rotate(x, trips, faulty, quitter):
    """On each trip, each block takes the next block's row, reversed."""
    blocks = tl.num_programs(0) * tl.num_programs(1)
    block, i = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0), tl.arange(0, 128)
    tl.require(x.shape[0] == blocks and x.shape[1] == 128)
    if block != quitter:
        for trip in range(trips):
            row = tl.load(tl.global_ptr(x, ((block + 1) % blocks, 127 - i)))
            tl.device_assert((block != faulty) | (trip != 1) | (i != 100), "planted")
            tl.grid_barrier()
            tl.store(tl.global_ptr(x, (block, i)), row)
            tl.grid_barrier()


def count_up(blocks):
    return np.arange(blocks * 128, dtype=np.int32).reshape(blocks, 128)


@pytest.mark.parametrize(("grid", "warps"), [((1, 1), 4), ((5, 1), 1), ((3, 2), 4)])
def test_blocks_see_what_the_others_wrote(run, grid, warps):
    x = count_up(grid[0] * grid[1])
    expected = np.roll(x, -3, 0)[:, ::-1]
    kernel = run(rotate[grid], x, 3, -1, -1, num_warps=warps)
    assert np.array_equal(x, expected)
    assert kernel.description["cooperative"]


@pytest.mark.parametrize("faulty", [0, 4])
def test_a_fault_ends_the_blocks_that_wait_and_is_the_one_reported(run, faulty):
    with pytest.raises(kernelopt.KernelFault, match="planted") as fault:
        run(rotate[5], count_up(5), 3, faulty, -1)
    assert fault.value.block == (faulty, 0, 0)


@pytest.mark.parametrize("quitter", [0, 4])
def test_a_block_that_skips_the_barrier_is_a_fault_and_no_hang(run, quitter):
    with pytest.raises(kernelopt.KernelFault, match="every block reaches this grid barrier"):
        run(rotate[5], count_up(5), 3, -1, quitter)


def test_a_grid_that_cannot_run_at_once_is_refused(run):
    with pytest.raises(kernelopt.LaunchError, match=r"a grid barrier .* needs all blocks"):
        run(rotate[20000], count_up(20000), 3, -1, -1)


def test_grids_that_each_fill_the_gpu_run_on_two_streams(gpu):
    blocks = gpu.cuda.get_device_properties(0).multi_processor_count

    def rotated(x):
        x = x.clone()
        rotate[blocks](x, 5, -1, -1, num_warps=32)
        return x

    assert_repeatable(rotated, (count_up(blocks),), (-count_up(blocks),))


@pytest.mark.parametrize("warps", [4, 32])
@pytest.mark.parametrize("size", [1, 2, 4, 8])
def test_the_grid_that_a_refusal_names_does_fit(run, gpu, size, warps):
    with pytest.raises(kernelopt.LaunchError, match=r"at most \d+") as refusal:
        run(rotate[20000], count_up(20000), 3, -1, -1, num_warps=warps, cluster_size=size)
    most = int(re.search(r"at most (\d+)", str(refusal.value))[1])
    x = count_up(most)
    expected = np.roll(x, -3, 0)[:, ::-1]
    run(rotate[most], x, 3, -1, -1, num_warps=warps, cluster_size=size)
    assert np.array_equal(x, expected)


@kernelopt.jit
def wait_for_all(count):
    tl.atomic_add(count, 1)
    while tl.atomic_add(count, 0) < tl.num_programs(0):
        pass


def test_a_cooperative_launch_runs_all_blocks_at_once(run):
    def launch(blocks):
        count = np.zeros(1, np.int32)
        run(lambda x: wait_for_all[(blocks,)](x, launch_cooperative_grid=True, num_ctas=2), count)
        return count[0]

    assert launch(8) == 8
    with pytest.raises(kernelopt.LaunchError, match="at once"):
        launch(1 << 20)
