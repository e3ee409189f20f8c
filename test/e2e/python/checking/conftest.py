"""These tests run in check mode, each with kernels that no other has compiled."""

import numpy as np
import pytest

import kernelopt


@pytest.fixture(autouse=True)
def _check_mode(monkeypatch):
    monkeypatch.setenv("KERNELOPT_CHECK", "1")


@pytest.fixture
def place(device):
    """Puts an array where the kernels run."""
    if device == "sim":
        return np.array
    torch = pytest.importorskip("torch")
    return lambda array: torch.from_numpy(np.array(array)).cuda()


@pytest.fixture
def launch():
    """`launch(function, grid, ...)` waits for the kernel, and gives its fault or None."""

    def call(function, grid, *args, **kwargs):
        try:
            kernelopt.jit(function)[grid](*args, **kwargs)
            kernelopt.synchronize()
        except kernelopt.KernelFault as fault:
            return fault
        return None

    return call
