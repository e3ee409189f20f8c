"""The ops' largest tiles fit the shared memory of each card that they are chosen for."""

import ml_dtypes
import numpy as np
import pytest

from kernelopt import ops
from kernelopt.ops import tensors
from kernelopt.ops.operators import record_launches

#: The compute capability, KB of shared memory in a block, and multiprocessors.
CARDS = {
    "sm_80": ((8, 0), 163, 108),
    "sm_89": ((8, 9), 99, 128),
    "sm_90a": ((9, 0), 227, 132),
    "sm_100": ((10, 0), 227, 148),
    "sm_120": ((12, 0), 99, 170),
}


@pytest.fixture
def assert_fits(monkeypatch):
    def assert_fits(architecture, call):
        capability, kib, multiprocessors = CARDS[architecture]
        monkeypatch.setattr(tensors, "SIMULATED_CAPABILITY", capability)
        monkeypatch.setattr(tensors, "SIMULATED_SHARED_BYTES", kib << 10)
        monkeypatch.setattr(tensors, "SIMULATED_MULTIPROCESSORS", multiprocessors)
        with record_launches() as launches:
            call()
        assert max(x.compile(architecture).report["shared_bytes"] for x in launches) <= kib << 10

    return assert_fits


@pytest.mark.parametrize("architecture", CARDS)
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.float8_e4m3fn, np.int8])
def test_products(assert_fits, architecture, dtype):
    a = np.empty((4096, 4096), dtype)

    def multiply():
        ops.matmul(a, a.T)
        if dtype is not np.int8:
            ops.gemm_quantize(a, a.T, tap_dtype="float32", axis=-2)

    assert_fits(architecture, multiply)


def test_grouped_and_thin_products_on_the_smallest(assert_fits):
    a, b = np.empty((4096, 512), ml_dtypes.float8_e4m3fn), np.empty((1, 4096, 512), np.float16)
    scaled = (a, np.empty((4096, 4), "f4")), (a.T[None], np.empty((1, 4, 32), "f4"))

    def multiply():
        ops.grouped_matmul(*scaled, np.empty(4096, np.int32))
        ops.matmul(b[0, :1], b[0].T)

    assert_fits("sm_120", multiply)


@pytest.mark.parametrize(("rows", "width", "k"), [(1, 200_000, 16384), (1, 200_000, 4096)])
def test_top_k_on_the_smallest(assert_fits, rows, width, k):
    bounds = np.empty(rows, np.int32)
    assert_fits("sm_120", lambda: ops.topk(np.empty((rows, width), "f4"), bounds, bounds, k))
