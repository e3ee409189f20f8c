"""tl.rank, against counting by hand."""

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl


@kernelopt.jit(unproved="error")
def rank_keys(keys, enabled, ranks, counts, SHAPE: tl.constexpr, BINS: tl.constexpr):
    i = tl.arange(0, SHAPE[0] * SHAPE[1]).reshape(SHAPE)
    for each in (keys, enabled, ranks):
        tl.require(each.shape[0] == i.numel)
    tl.require(counts.shape[0] == BINS)
    mask = tl.load(tl.global_ptr(enabled, (i,)))
    rank, count = tl.rank(tl.load(tl.global_ptr(keys, (i,))), BINS, mask)
    tl.store(tl.global_ptr(ranks, (i,)), rank)
    tl.store(tl.global_ptr(counts, (tl.arange(0, BINS),)), count)


@pytest.mark.parametrize(
    ("shape", "bins", "warps", "dtype"),
    [((1, 8), 4, 4, "i1"), ((4, 64), 1, 1, "i4"), ((1, 512), 256, 8, "i8"), ((32, 4), 16, 2, "u1")],
)
def test_ranks_are_stable_and_ignore_what_is_not_counted(run, shape, bins, warps, dtype):
    random, size = np.random.default_rng(bins), shape[0] * shape[1]
    mixed = random.integers(-2, bins + 2, size).astype(dtype)
    if dtype == "i8":
        mixed[::7] += 2**32
    for keys, enabled in [(mixed, random.random(size) < 0.8), (mixed * 0, np.ones(size, bool))]:
        ranks, counts = np.full(size, -1, "i4"), np.full(bins, -1, "i4")
        run(rank_keys[1], keys, enabled, ranks, counts, shape, bins, num_warps=warps)

        seen = [0] * bins
        for key, is_enabled, rank in zip(keys.tolist(), enabled, ranks, strict=True):
            counted = is_enabled and 0 <= key < bins
            assert rank == (seen[key] if counted else 0)
            if counted:
                seen[key] += 1
        assert counts.tolist() == seen


def test_a_scalar_has_no_rank():
    @kernelopt.jit
    def kernel(n):
        tl.rank(n, 4)

    with pytest.raises(kernelopt.CompileError, match=r"tl\.rank takes a tile"):
        kernel.compile(3)
