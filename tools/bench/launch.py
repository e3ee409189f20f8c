"""The host's costs beside Triton's, for a vector add: a cold first call, a compile, a launch.

usage: python tools/bench/launch.py     (needs a GPU, PyTorch and Triton)

Each compiler starts in a new process with every cache empty, the CUDA driver's included, once
PyTorch's context exists. Launches are then timed in one process, in alternating batches. A launch
of an empty grid does everything but evaluate the requires and call the driver. The last rows are
for Triton's own API, with kernelopt as its back end.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

PEERS = ("triton", "kernelopt")
N = 4096
SOURCE = """
import {peer}
import {peer}.language as tl

@{peer}.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < n
    tl.store(out + i, tl.load(x + i, live) + tl.load(y + i, live), live)
"""


def clock(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def time_to_ptx(peer: str, compile_: Callable[[], object]) -> float:
    """Triton's compile goes on to run ptxas; that stage's time is taken off."""
    if peer != "triton":
        return clock(compile_)
    backend = importlib.import_module("triton.backends.nvidia.compiler").CUDABackend
    assemble, spent = backend.make_cubin, []

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        cubin = assemble(*arguments)
        spent.append(time.perf_counter() - start)
        return cubin

    backend.make_cubin = timed
    total = clock(compile_)
    backend.make_cubin = assemble
    (assembling,) = spent
    return total - assembling


def start_cold(peer: str) -> dict[str, float]:
    import torch

    x, y, out = torch.rand(3, N, device="cuda")
    torch.cuda.synchronize()
    times = {"import (ms)": 1e3 * clock(lambda: importlib.import_module(f"add_{peer}"))}
    add = sys.modules[f"add_{peer}"].add

    def first_call() -> None:
        add[(4,)](x, y, out, N, BLOCK=1024)
        torch.cuda.synchronize()

    def compile_for(block: int) -> float:
        return time_to_ptx(peer, lambda: add.warmup(x, y, out, N, BLOCK=block, grid=(1,)))

    times["cold first call (ms)"] = 1e3 * clock(first_call)
    if not torch.equal(out, x + y):
        raise SystemExit(f"{peer} added wrongly")
    times["source to PTX (ms)"] = 1e3 * statistics.median(map(compile_for, (256, 512, 2048)))
    return times


def show(name: str, theirs: float, ours: float) -> None:
    print(f"{name:40}{theirs:10.2f}{ours:11.2f}{ours / theirs:8.2f}", flush=True)


def compare_launches(title: str, kernels: list[Any]) -> None:
    import torch

    x, y, out = torch.rand(3, N, device="cuda")

    def time_batch(add: Any, grid: object) -> float:
        # Few enough that the GPU's queue never fills.
        repeats = 200
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            add[grid](x, y, out, N, BLOCK=1024)
        return 1e6 * (time.perf_counter() - start) / repeats

    for name, grid in {
        f"{title} (us)": (4,),
        f"{title}, grid a function (us)": lambda meta: (N // meta["BLOCK"],),
        f"{title}, empty grid (us)": (0,),
    }.items():
        rounds = [[time_batch(add, grid) for add in kernels] for _ in range(51)]
        show(name, *map(statistics.median, zip(*rounds, strict=True)))


def put_beneath_triton(theirs: Any) -> Any:
    """A copy of a Triton kernel that runs on kernelopt. The kernel keeps what it has compiled."""
    compiled = dict(theirs.device_caches)
    importlib.import_module("kernelopt").install_triton_backend()
    theirs.device_caches.update(compiled)
    return type(theirs)(theirs.fn)


def main() -> None:
    if len(sys.argv) == 3:
        sys.path.append(sys.argv[2])
        print(json.dumps(start_cold(sys.argv[1])))
        return
    with tempfile.TemporaryDirectory() as folder:
        sys.path.append(folder)
        for name in ("TRITON_CACHE_DIR", "KERNELOPT_CACHE_DIR", "CUDA_CACHE_PATH"):
            os.environ[name] = f"{folder}/{name}"
        for peer in PEERS:
            Path(folder, f"add_{peer}.py").write_text(SOURCE.format(peer=peer))
        # In this order, so that ours cannot gain from what the driver has cached for Triton.
        ours, theirs = (
            json.loads(subprocess.check_output([sys.executable, __file__, peer, folder]))
            for peer in reversed(PEERS)
        )
        print(f"{'':40}{PEERS[0]:>10}{PEERS[1]:>11}{'ratio':>8}")
        for name in ours:
            show(name, theirs[name], ours[name])
        kernels = [importlib.import_module(f"add_{peer}").add for peer in PEERS]
        compare_launches("launch", kernels)
        compare_launches("as a back end", [kernels[0], put_beneath_triton(kernels[0])])


if __name__ == "__main__":
    main()
