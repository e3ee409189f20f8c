"""The simulator's products have the bits that an H100's had.

Inputs/h100-products.npz holds the H100's. Running this file as a script on one records them anew.
"""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from support.op_checks import run_on

RECORDED = Path(__file__).parent / "Inputs" / "h100-products.npz"
TYPES = ["float16", "bfloat16", "float32", "float8_e4m3fn", "float8_e5m2", "int8"]
#: A warpgroup takes wgmma, and fewer warps mma.sync.
WARPS = {"wgmma": 4, "mma": 2}
M, N, K = 64, 8, 64


@kernelopt.jit
def accumulate(a, b, c):
    m, n, k = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, K)
    left, right = tl.load(a + m * K + k[None, :]), tl.load(b + k[:, None] * N + n)
    tl.store(c + m * N + n, tl.dot(left, right, tl.load(c + m * N + n)))


def make_operands(dtype):
    """Sizes vary widely, so that what is cut off shows. Some rows hold the extremes."""
    random = np.random.RandomState(6)
    if dtype == "int8":
        a, b = (random.randint(-128, 128, shape).astype(dtype) for shape in ((M, K), (K, N)))
        return a, b, (2**31 - 1 - random.randint(0, 99999, (M, N))).astype(np.int32)
    a, b, c = (
        random.standard_normal(shape) * 2.0 ** random.randint(-5, 5, shape)
        for shape in ((M, K), (K, N), (M, N))
    )
    limits = ml_dtypes.finfo(dtype)
    a[:4], c[:4] = random.randint(-7, 8, (4, K)) * float(limits.smallest_subnormal), 0
    a[4, :2], a[5, 3], a[6, 40] = float(limits.max), np.inf, np.nan
    a[7:9], c[7] = -0.0, -0.0
    c[9] *= 2.0**20
    return a.astype(dtype), b.astype(dtype), c.astype(np.float32)


def multiply(device, dtype, instruction):
    a, b, c = make_operands(dtype)
    run_on(device, lambda *args: accumulate[(1,)](*args, num_warps=WARPS[instruction]), a, b, c)
    return c.view(np.uint32)


@pytest.mark.parametrize("instruction", WARPS)
@pytest.mark.parametrize("dtype", TYPES)
def test_the_bits_are_the_hardwares(tools, monkeypatch, dtype, instruction):
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "")
    with np.load(RECORDED) as recorded:
        expected = recorded[f"{instruction}-{dtype}"]
    np.testing.assert_array_equal(multiply(tools.device, dtype, instruction), expected)


def record(path):
    results = {f"{how}-{dtype}": multiply("cuda", dtype, how) for how in WARPS for dtype in TYPES}
    np.savez_compressed(path, **results)


if __name__ == "__main__":
    record(RECORDED)
