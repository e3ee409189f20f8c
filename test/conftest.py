"""Options and fixtures of every pytest test: `pytest [--bin=FOLDER] [--device=cuda] [--audit]`."""

import os
from pathlib import Path

import pytest

from support.harness import Tools
from support.locations import find_bin_folder, find_ptxas


def pytest_addoption(parser):
    parser.addoption("--bin", type=Path, default=find_bin_folder(), help="folder of the tools")
    parser.addoption("--device", choices=["sim", "cuda"], default="sim", help="where kernels run")
    parser.addoption("--audit", action="store_true", help="audit each launch on the simulator")


def pytest_configure(config):
    if config.option.audit:
        os.environ["KERNELOPT_AUDIT"] = "1"


@pytest.fixture
def tools(request, tmp_path):
    options = request.config.option
    return Tools(options.bin.resolve(), tmp_path, options.device, audit=options.audit)


@pytest.fixture(scope="session")
def ptxas():
    return find_ptxas() or pytest.skip("ptxas is not installed")


@pytest.fixture
def driver(tools, monkeypatch):
    """Gives new processes a CUDA driver. Whether it is real; the mock loads, and runs nothing."""
    if tools.device == "cuda":
        return True
    mock = tools.folder.parent / "test" / "mock"
    if not (mock / "libcuda.so.1").exists():
        pytest.skip("the mock driver is not built")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(mock))
    return False
