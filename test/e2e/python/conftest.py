"""Fixtures of the Python package's tests, which stay away from the user's cache of kernels."""

import functools

import pytest

from kernelopt.ops.plans import forget_plans
from support.op_checks import run_on


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "")


@pytest.fixture(autouse=True)
def _no_earlier_plans():
    """Some tests change how the ops choose their tiles."""
    forget_plans()


@pytest.fixture
def device(request):
    return request.config.option.device


@pytest.fixture
def run(device):
    """`run(op, *arrays)` calls a shipped op on the chosen device, and gives arrays."""
    return functools.partial(run_on, device)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def gpu(device):
    """PyTorch, for a test that only makes sense on a GPU."""
    if device != "cuda":
        pytest.skip("needs --device=cuda")
    return pytest.importorskip("torch")
