"""Launches on a GPU: frameworks, streams, threads, graphs and faults."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kernelopt
from support.launch_kernels import accumulate, blocks, gather, make_add
from support.locations import ROOT

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

add = make_add()

#: Counts its launches in `out`, through a workspace that must start as zeros each time.
COUNT = """
kernel.func @count(%out: memref<1xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %scratch = kernel.workspace {zeroed} : memref<1xi32>
  %p = kernel.global_ptr %scratch[%zero] : memref<1xi32>[i32]
  %old = kernel.atomic add %p, %one : !kernel.ptr<i32, global>
  %new = arith.addi %old, %one : i32
  %q = kernel.global_ptr %out[%zero] : memref<1xi32>[i32]
  %unused = kernel.atomic add %q, %new : !kernel.ptr<i32, global>
  kernel.return
}"""


def count_up(n, dtype=torch.float32):
    return torch.arange(n, device="cuda").to(dtype)


def keep_busy():
    """Delays the current stream, so that a launch on any other would overtake it."""
    torch.cuda._sleep(50_000_000)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.uint8, torch.int64])
def test_torch(dtype):
    x, out = count_up(1001, dtype)[1:], count_up(1000, dtype)
    add[blocks](x, x, out, 1000)
    assert torch.equal(out, x + x)


def test_a_parameter_that_requires_grad():
    x, out = torch.nn.Parameter(count_up(99)), count_up(99)
    add[blocks](x, x, out, 99)
    assert torch.equal(out, x + x)


def test_devices_do_not_mix():
    x = count_up(8)
    with pytest.raises(kernelopt.LaunchError, match="'y' is on the CPU, but 'x' is on GPU 0"):
        add[1](x, x.cpu(), x, 8)


def test_threads_launch_on_their_own_streams():
    fresh = make_add()

    def work(n):
        with torch.cuda.stream(torch.cuda.Stream()):
            x, total = torch.zeros(2, n, device="cuda")
            fresh[blocks](total, x, total, n)
            keep_busy()
            x += 1
            for _ in range(100):
                fresh[blocks](total, x, total, n)
            return bool((total == 100).all())

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(1000, 1016)))


def test_cupy_on_its_stream():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, out = cupy.zeros(999, "f4"), cupy.zeros(999, "f4")
        add[blocks](x, x, out, 999)
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            keep_busy()
        x.set(np.ones(999, "f4"))
        add[blocks](x, x, out, 999)
        assert (out.get() == 2).all()


def test_two_frameworks_on_two_streams():
    cupy = pytest.importorskip("cupy")
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        x, y = cupy.ones(999, "f4"), count_up(999)
        add[blocks](x, y, y, 999)
        keep_busy()
        y.fill_(5)
        add[blocks](x, y, y, 999)
        assert (y == 6).all()


def test_jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    x = jax.device_put(np.arange(999, dtype="f4"))
    with torch.cuda.stream(torch.cuda.Stream()):
        keep_busy()
        y, out = count_up(999), count_up(999)
        add[blocks](x, y, out, 999)
        add[blocks](out, x, out, 999)
        assert torch.equal(out, 3 * y)
    with pytest.raises(kernelopt.LaunchError, match="'out' is a JAX array"):
        add[blocks](y, y, x, 999)


def test_a_first_launch_and_a_workspace_can_be_captured():
    x, total = count_up(500), count_up(500) * 0
    count, counter = kernelopt.MLIRKernel(COUNT), count_up(1, torch.int32)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        make_add()[blocks](total, x, total, 500)
        count[1](counter)
    for _ in range(3):
        graph.replay()
    count[1](counter)
    assert torch.equal(total, 3 * x)
    assert counter.item() == 4


#: Lets the next kernel start at once, and writes much later.
HASTY = r"""extern "C" __global__ void hasty(float *x, float value) {
  asm volatile("griddepcontrol.launch_dependents;");
  for (long long start = clock64(); clock64() - start < 1000000;) {}
  x[threadIdx.x] = value;
}"""


def test_an_early_start_waits_for_the_kernel_before():
    cupy = pytest.importorskip("cupy")
    if torch.cuda.get_device_capability()[0] < 9:
        pytest.skip("this GPU starts no kernel early")
    x, out = count_up(512), count_up(512)
    hasty = cupy.RawKernel(HASTY, "hasty")
    for value in range(10):
        hasty((1,), (512,), (cupy.from_dlpack(x), np.float32(value)))
        assert add[blocks](x, x, out, 512).description["starts_early"]
        assert (out == 2 * value).all()


def test_faults_from_launches_and_graphs_leave_the_context_usable():
    table, ids, out = (count_up(32, torch.int32) for _ in range(3))
    gather[1](table, ids + 1, out, 32)
    with pytest.raises(kernelopt.KernelFault, match="index 32, extent 32"):
        kernelopt.synchronize()

    graph = torch.cuda.CUDAGraph()
    gather[1](table, ids - 1, out, 32)
    with torch.cuda.graph(graph):
        gather[1](table, ids, out, 32)
    with pytest.raises(kernelopt.KernelFault, match="index -1"):
        add[1](table, table, out, 32)

    graph.replay()
    kernelopt.synchronize()
    assert torch.equal(out, table)
    ids[5] = 77
    graph.replay()
    with pytest.raises(kernelopt.KernelFault, match="element 5 of the tile: index 77"):
        kernelopt.synchronize()


def test_tuning_leaves_an_in_place_kernel_right():
    configs = [kernelopt.Config({"BLOCK": size}) for size in (1, 1024)]
    tuned = kernelopt.autotune(configs, key=["n"])(accumulate)
    x, total = count_up(1 << 20), count_up(1 << 20)
    tuned[blocks](total, x, 1 << 20)
    assert torch.equal(total, 2 * x)
    assert tuned.best_config is configs[1]


@pytest.mark.parametrize("imports", ["kernelopt, triton", "triton, kernelopt"])
def test_beside_triton_with_a_fault_left_at_exit(imports, tmp_path, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("KERNELOPT_CACHE_DIR", "")
    script = tmp_path / "both.py"
    script.write_text(f"""
import {imports}, sys, torch, triton.language as tl
sys.path.append({str(ROOT / "test")!r})
from support.launch_kernels import gather

@triton.jit
def put(out):
    tl.store(out, 40)

ids = torch.zeros(1, dtype=torch.int32, device="cuda")
put[(1,)](ids)
gather[1](ids, ids, ids.clone(), 1)
""")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert "index 40, extent 1" in done.stderr


def test_kernel_run_takes_compiled_ptx(tools, tmp_path):
    path = tmp_path / "count.ptx"
    path.write_text(tools.compile(COUNT).expect().stdout)
    assert tools.run(path, np.int32([41]), device="cuda") == [42]
