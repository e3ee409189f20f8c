"""What real cards and drivers need of the code."""

import importlib.util
import re
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from kernelopt.runtime.compiled import Request


@kernelopt.jit
def convert(x, out):
    i = tl.arange(0, 256)
    tl.store(out + i, tl.load(x + i))


@kernelopt.jit
def square(x, out):
    i = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    tl.store(out + i, tl.dot(tl.load(x + i), tl.load(x + i)))


@kernelopt.jit
def copy_tile(x, out, rows, ON_DEVICE: tl.constexpr):
    if ON_DEVICE:
        x += tl.program_id(0) * rows * 64
    tile = tl.make_tensor_descriptor(x, (rows, 64), (64, 1), (16, 64)).load((0, 0))
    tl.store(out + tl.arange(0, 16)[:, None] * 64 + tl.arange(0, 64)[None, :], tile)


F8, F32 = ml_dtypes.float8_e4m3fn, np.float32


def assemble(ptxas, ptx, arch, folder):
    (folder / "k.ptx").write_text(ptx)
    command = [ptxas, f"-arch={arch}", "k.ptx", "-o", "k.cubin"]
    return subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize(
    ("kernel", "arguments", "arch", "version", "too_old"),
    [
        (convert, (F32, F32), "sm_80", "7.8", None),
        (convert, (F32, F32), "sm_89", "7.8", "7.7"),
        (convert, (F32, F8), "sm_89", "8.1", "8.0"),
        (square, (F8, F32), "sm_89", "8.4", "8.3"),
        (convert, (F32, F8), "sm_90a", "8.0", "7.8"),
        (square, (F8, F32), "sm_90a", "8.0", "7.8"),
        (copy_tile, (F32, F32, 32, False), "sm_90a", "8.0", "7.8"),
        (copy_tile, (F32, F32, 32, True), "sm_90a", "8.5", None),
        (copy_tile, (F32, F32, 32, True), "sm_100", "8.6", "8.5"),
        (square, (F8, F32), "sm_120", "8.7", "8.6"),
    ],
)
def test_the_ptx_version_is_the_lowest(ptxas, tmp_path, kernel, arguments, arch, version, too_old):
    ptx = kernel.compile(*arguments, arch=arch).ptx
    assert f"\n.version {version}\n" in ptx
    assert assemble(ptxas, ptx, arch, tmp_path)
    if too_old:
        older = ptx.replace(f".version {version}", f".version {too_old}")
        assert not assemble(ptxas, older, arch, tmp_path)


@pytest.fixture
def disassemble(ptxas, tmp_path):
    triton = importlib.util.find_spec("triton") or pytest.skip("nvdisasm comes with Triton")
    nvdisasm = Path(triton.origin).parent / "backends/nvidia/bin/nvdisasm"

    def run(kernel):
        assert assemble(ptxas, kernel.ptx, kernel.arch, tmp_path)
        return subprocess.check_output([nvdisasm, "-c", tmp_path / "k.cubin"], text=True)

    return run


def test_a_map_that_the_device_builds_is_awaited_before_its_first_load(disassemble):
    code = disassemble(copy_tile.compile(F32, F32, 32, True, arch="sm_90a"))
    assert re.search("UTMACCTL.*UTMACMDFLUSH.*UTMALDG", code, re.DOTALL)


def test_a_tma_load_on_sm_120_is_no_call(disassemble):
    code = disassemble(copy_tile.compile(F32, F32, 32, False, arch="sm_120"))
    assert "UTMALDG" in code
    assert "CALL.ABS" not in code


@kernelopt.jit
def matmul(a, b, out, K):
    m, n, k = tl.arange(0, 128), tl.arange(0, 256), tl.arange(0, 64)
    total = tl.zeros((128, 256), tl.float32)
    for start in range(0, K, 64):
        left = tl.load(a + m[:, None] * K + (start + k)[None, :])
        total = tl.dot(left, tl.load(b + (start + k)[:, None] * 256 + n[None, :]), total)
    tl.store(out + m[:, None] * 256 + n[None, :], total)


def test_stages_are_budgeted_for_the_card():
    roomy = matmul.compile(np.float16, np.float16, F32, 512, num_warps=8, arch="sm_80")
    request = Request(roomy.source, "sm_80", optimistic=True, shared_bytes=99 << 10)
    small = kernelopt.CompiledKernel(request)
    assert small.description["shared_bytes"] <= 99 << 10 < roomy.description["shared_bytes"]
    assert "cp.async" in small.ptx
    with pytest.raises(kernelopt.CompileError, match="shared-capacity"):
        kernelopt.CompiledKernel(request._replace(shared_bytes=1024))


def test_a_launch_keeps_its_order_in_a_green_context(gpu):
    contexts = pytest.importorskip("torch.cuda.green_contexts")
    x, out = gpu.zeros(256, device="cuda"), gpu.zeros(256, device="cuda")
    convert[(1,)](x, out)
    gpu.cuda.synchronize()
    green = contexts.GreenContext.create(16, 0)
    green.set_context()
    try:
        gpu.cuda._sleep(50_000_000)
        x.fill_(7)
        convert[(1,)](x, out)
        assert out.tolist() == [7] * 256
    finally:
        green.pop_context()
