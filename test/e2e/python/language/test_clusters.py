"""Blocks that share memory, and what the re-check and the simulator make of a damaged schedule."""

import re
import runpy

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from support.harness import Status
from support.manual import get_blocks


@kernelopt.jit(unproved="error")
def histogram(keys, out):
    """Each block counts its own keys, and then sums every block's counts."""
    tl.require(tl.num_programs(0) <= min(keys.shape[0], out.shape[0]), "a row for each block")
    tl.require(keys.shape[1] == 256 and out.shape[1] == 64, "whole rows")
    block, key = tl.program_id(0), tl.arange(0, 64)
    bins = tl.local_alloc((64,), tl.int32)
    tl.store(tl.local_ptr(bins, (key,)), 0)
    own = tl.load(tl.global_ptr(keys, (block, tl.arange(0, 256))))
    tl.atomic_add(tl.local_ptr(bins, (own & 63,)), 1, sem="relaxed")
    total = tl.zeros((64,), tl.int32)
    for rank in range(tl.cluster_size()):
        total += tl.load(tl.local_ptr(tl.peer(bins, rank), (key,)))
    tl.store(tl.global_ptr(out, (block, key)), total)


@kernelopt.jit
def pass_round(out, trips):
    """On each trip every block writes its value into the next."""
    lane = tl.arange(0, 128)
    inbox = tl.local_alloc((128,), tl.int32)
    following = tl.peer(inbox, (tl.cluster_rank() + 1) % tl.cluster_size())
    value = tl.program_id(0) * 128 + lane
    for _ in range(trips):
        tl.store(tl.local_ptr(following, (127 - lane,)), value)
        value = tl.load(tl.local_ptr(inbox, (lane,)))
    tl.store(out + tl.program_id(0) * 128 + lane, value)


@kernelopt.jit
def read_chosen_peer(ranks, out):
    cell = tl.local_alloc((1,), tl.int32)
    tl.store(tl.local_ptr(cell, (0,)), tl.program_id(0))
    chosen = tl.peer(cell, tl.load(ranks + tl.program_id(0)))
    tl.store(out + tl.program_id(0), tl.load(tl.local_ptr(chosen, (0,))))


def launch(kernel, blocks, size):
    return lambda *args: kernel[blocks](*args, cluster_size=size)


KEYS = np.random.default_rng(0).integers(0, 64, (16, 256), np.int32)


@pytest.mark.parametrize("size", [1, 2, 8])
def test_blocks_sum_each_others_counts(run, size):
    out = np.zeros((16, 64), np.int32)
    run(launch(histogram, 16, size), KEYS, out)
    counts = [np.bincount(each, minlength=64) for each in KEYS.reshape(16 // size, -1)]
    assert (out == np.repeat(counts, size, 0)).all()


def test_blocks_write_to_each_other_in_a_loop(run):
    out = np.zeros((2, 4, 128), np.int32)
    run(launch(pass_round, 8, 4), out, 3)
    assert (out == np.roll(np.arange(1024).reshape(out.shape), 3, 1)[..., ::-1]).all()


def test_a_block_that_faults_outlives_its_readers(run):
    out = np.zeros(4, np.int32)
    with pytest.raises(kernelopt.KernelFault, match="rank is below 4"):
        run(launch(read_chosen_peer, 4, 4), np.int32([4, 0, 0, 0]), out)
    run(launch(read_chosen_peer, 4, 4), np.int32([3, 0, 0, 1]), out)
    assert out.tolist() == [3, 0, 0, 1]


def test_the_manuals_example_runs(tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(get_blocks("docs/clusters.md", "python")))
    assert runpy.run_path(str(script))["out"].sum() == 8 * 256


def test_the_grid_has_whole_clusters():
    with pytest.raises(kernelopt.LaunchError, match="multiple of the cluster's 4 blocks"):
        pass_round[6](np.zeros(1024, np.int32), 2, cluster_size=4)
    with pytest.raises(ValueError, match="cluster_size is 1, 2, 4 or 8"):
        pass_round[6](np.zeros(1024, np.int32), 2, cluster_size=3)


def test_targets_without_clusters_say_so():
    with pytest.raises(kernelopt.CompileError, match="sm_80 has no clusters"):
        pass_round.compile(tl.int32, 2, cluster_size=2, arch="sm_80")
    assert (
        "cluster" not in pass_round.compile(tl.int32, 2, arch="sm_80").asm["ptx"].split("entry")[-1]
    )


def test_a_buffer_of_one_trip_has_no_peers():
    @kernelopt.jit
    def kernel(trips):
        for _ in range(trips):
            tl.store(tl.local_ptr(tl.peer(tl.local_alloc((1,), tl.int32), 0), (0,)), 0)

    with pytest.raises(kernelopt.CompileError, match="each iteration makes a new one"):
        kernel.compile(2, cluster_size=2)


def test_the_register_cap_reaches_the_ptx():
    assert ".maxnreg 40" in pass_round.compile(tl.int32, 2, maxnreg=40).asm["ptx"]
    assert ".maxnreg 64" in pass_round.compile(tl.int32, 2, maxnreg=99, num_warps=32).asm["ptx"]


SWAP = """
kernel.func @swap(%out: memref<2x128xi32>) attributes {cluster_size = 2} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %block = kernel.program_id x
  %rank = arith.andi %block, %c1 : i32
  %other = arith.xori %rank, %c1 : i32
  %i = kernel.iota : tensor<128xi32>
  %own = kernel.local_alloc : !kernel.smem<128xi32>
  %theirs = kernel.view %own[%c0 : i32] peer %other : !kernel.smem<128xi32> -> !kernel.smem<128xi32>
  %here = kernel.local_ptr %own[%i] : !kernel.smem<128xi32>[tensor<128xi32>]
  %there = kernel.local_ptr %theirs[%i] : !kernel.smem<128xi32>[tensor<128xi32>]
  kernel.store %there, %i : tensor<128x!kernel.ptr<i32, shared>>
  %x = kernel.load %here : tensor<128x!kernel.ptr<i32, shared>>
  %twice = arith.addi %x, %x : tensor<128xi32>
  kernel.store %here, %twice : tensor<128x!kernel.ptr<i32, shared>>
  %y = kernel.load %there : tensor<128x!kernel.ptr<i32, shared>>
  %to = kernel.global_ptr %out[%rank, %i] : memref<2x128xi32>[i32, tensor<128xi32>]
  kernel.store %to, %y : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}
"""


def test_the_loss_of_any_cluster_barrier_is_caught_twice(tools):
    out = np.zeros((2, 128), np.int32)
    assert (tools.run(SWAP, out, grid=2)[0] == 2 * np.arange(128)).all()
    scheduled = tools.opt(SWAP, "--kernel-schedule").expect().stdout
    barriers = list(re.finditer(r"\{cluster, placed\}", scheduled))
    assert len(barriers) == 4
    for each in barriers:
        damaged = scheduled[: each.start()] + scheduled[each.end() :]
        assert tools.opt(damaged, "--kernel-verify-schedule").tags == ["missing-barrier"]
        outcome = tools.launch(damaged, out, grid=2, flags=["--as-is"], device="sim")
        assert outcome.status == Status.FAULT
        assert outcome.tags[0] in ("race", "uninitialized-read")
