"""The path to a GPU, on the mock driver. It ends with a fault that nothing has raised."""

import ctypes
import os
import types

import pytest
import torch
import triton
from triton.backends.nvidia.driver import CudaDriver
from triton_kernels import add, copy, find_planted_line, follow, gather

import kernelopt
from kernelopt.runtime import compiled

STREAM = 0x5700
mock = ctypes.CDLL("libcuda.so.1")
mock.mockGetStream.restype = ctypes.c_void_p
mock.mockGetPinned.restype = ctypes.POINTER(ctypes.c_uint32)
mock.mockKeepParameters.restype = ctypes.POINTER(ctypes.c_uint64)
unchecked_launches = []


def stand_in_for_pytorch(driver):
    """Triton's own driver needs a PyTorch with CUDA, and more of the driver than the mock has."""
    driver.get_current_device = lambda: 0
    driver.get_current_stream = lambda device: STREAM
    driver.get_device_capability = lambda device: (9, 0)
    driver.launcher_cls = lambda source, metadata: lambda *given: unchecked_launches.append(given)
    driver.utils = types.SimpleNamespace(
        get_device_properties=lambda device: {"max_shared_mem": 227 << 10},
        load_binary=lambda *given: (1, 2, 16, 0, 1024),
        unload_module=lambda module: None,
    )


def on_gpu(address, dtype=torch.float32, ordinal=0):
    """Points into a storage of 4096 bytes."""
    storage = types.SimpleNamespace(
        device=torch.device("cuda", ordinal), data_ptr=lambda: address & ~4095, nbytes=lambda: 4096
    )
    return types.SimpleNamespace(
        dtype=dtype, data_ptr=lambda: address, untyped_storage=lambda: storage
    )


def leave_a_fault():
    """Completes the first fault record, which is that of `gather`."""
    mock.mockGetPinned()[0] = 2


def count_compiles(compile_anew=compiled._compile_anew):
    requests = []
    compiled._compile_anew = lambda request: requests.append(request) or compile_anew(request)
    return requests


CudaDriver.is_active = staticmethod(lambda: True)
CudaDriver.__init__ = stand_in_for_pytorch
compiles = count_compiles()
x, ids, out = on_gpu(0x10000), on_gpu(0x20000, torch.int32), on_gpu(0x30000)

kernel = gather[(1,)](x, ids, out, 64)
assert len(compiles) == 1, "loading must find what Triton's compile has cached"
assert "simulated" not in triton.compiler.make_backend(kernel.metadata.target).hash()
assert (kernel.n_regs, kernel.n_spills) == (40, 2)
assert (mock.mockCountLaunches(), mock.mockGetStream()) == (1, STREAM)

parameters = mock.mockKeepParameters(3)
copy[(1,)](on_gpu(0x10020), out, -1, 8)
assert parameters[:3] == [8, 0x10000, 1024]
mock.mockKeepParameters(0)

add[(1,)](x, torch.empty(0), out, 0, 64)
assert mock.mockCountLaunches() == 3
on_host = torch.ones(4)
add[(1,)](on_host, on_host, on_host, 4, 64)
assert (on_host == 2).all() and mock.mockCountLaunches() == 3
with pytest.raises(kernelopt.LaunchError, match="'y' is on the CPU, but 'x' is on GPU 0"):
    add[(1,)](x, on_host, out, 4, 64)
with pytest.raises(kernelopt.LaunchError, match="is on GPU 1, but the current device is GPU 0"):
    add[(1,)](on_gpu(0x10000, ordinal=1), x, out, 4, 64)

leave_a_fault()
mock.mockSetCapturing(1)
add[(1,)](x, x, out, 4, 64)
mock.mockSetCapturing(0)
with pytest.raises(kernelopt.KernelFault, match=f"triton_kernels.py:{find_planted_line()}:"):
    add[(1,)](x, x, out, 4, 64)
assert mock.mockCountLaunches() == 4

os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
torch.cuda.is_current_stream_capturing = lambda: False
with triton.knobs.runtime.scope(), pytest.raises(kernelopt.KernelFault):
    triton.knobs.runtime.launch_exit_hook = lambda metadata: leave_a_fault()
    copy[(1,)](x, out, 2, 16)

assert "ld.global" in follow[(1,)](on_gpu(0x20000, torch.int64), out).asm["llir"]
assert len(unchecked_launches) == 1
leave_a_fault()
print("the end")
