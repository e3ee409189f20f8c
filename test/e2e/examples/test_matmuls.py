"""The matmul and the attention of docs/examples."""

import functools

import numpy as np
import pytest

import kernelopt
from support.manual import load_example
from support.op_checks import run_on, to_torch

attention = load_example("attention")
ported_matmul = load_example("ported_matmul")


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "")


@pytest.fixture
def device(tools):
    pytest.importorskip("torch")
    return "cuda" if tools.device == "cuda" else "cpu"


def make_operands(device, m, n, k):
    rng = np.random.default_rng(0)
    shapes = (m, k), (k, n), (m, n)
    return to_torch([rng.integers(-2, 3, shape).astype(np.float16) for shape in shapes], device)


@pytest.mark.parametrize("wrap", [True, False])
@pytest.mark.parametrize("shape", [(80, 96, 208), (65, 33, 70)])
def test_the_ported_matmul_is_exact_and_needs_no_guard(device, shape, wrap):
    a, b, c = make_operands(device, *shape)
    kernel = ported_matmul.matmul(a, b, c, (64, 64, 32), wrap, num_warps=4)
    assert (c == a.float() @ b.float()).all()
    assert kernel.report["guards"] == 0
    assert ("cp.async" in kernel.ptx) == (shape[2] % 16 == 0)


def test_the_ported_matmul_faults_if_its_result_is_too_small(device):
    a, b, c = make_operands(device, 64, 64, 32)
    with pytest.raises(kernelopt.KernelFault, match="out-of-bounds"):
        ported_matmul.matmul(a, b, c[:63], (64, 64, 32), num_warps=4)
        kernelopt.synchronize()


def attend(q, k, v):
    scores = q @ k.swapaxes(1, 2) / np.sqrt(q.shape[2])
    weights = np.exp(scores) * np.tri(q.shape[1])
    return weights / weights.sum(2, keepdims=True) @ v


@pytest.mark.parametrize(
    ("length", "queries", "keys", "warps"), [(200, 64, 32, 4), (130, 128, 64, 8), (70, 32, 32, 2)]
)
def test_attention_matches_numpy(tools, length, queries, keys, warps):
    q, k, v, out = np.random.default_rng(0).standard_normal((4, 2, length, 32)).astype(np.float16)
    call = functools.partial(attention.attention, queries=queries, keys=keys, num_warps=warps)
    kernel = run_on(tools.device, call, q, k, v, out)
    expected = attend(*(each.astype(np.float64) for each in (q, k, v)))
    np.testing.assert_allclose(out, expected, atol=3e-3)
    assert not kernel.report["guards"]
