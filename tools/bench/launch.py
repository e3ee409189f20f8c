"""The host's costs beside Triton's, for a vector add: a cold first call, a compile, a launch.

usage: python tools/bench/launch.py     (needs a GPU, PyTorch and Triton)

Each sample is a new process with every cache empty, the CUDA driver's included. PyTorch's
context exists before the clock starts.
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
PROCESSES = 3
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


def sample(peer: str) -> dict[str, float]:
    import torch

    n, repeats = 4096, 500
    x, y, out = torch.rand(3, n, device="cuda")
    torch.cuda.synchronize()
    times = {"import (ms)": 1e3 * clock(lambda: importlib.import_module("vector_add"))}
    add = sys.modules["vector_add"].add

    def first_call() -> None:
        add[(4,)](x, y, out, n, BLOCK=1024)
        torch.cuda.synchronize()

    def launches(grid: object) -> float:
        # Few enough that the GPU's queue never fills.
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            add[grid](x, y, out, n, BLOCK=1024)
        return 1e6 * (time.perf_counter() - start) / repeats

    def compile_for(block: int) -> float:
        return time_to_ptx(peer, lambda: add.warmup(x, y, out, n, BLOCK=block, grid=(1,)))

    times["cold first call (ms)"] = 1e3 * clock(first_call)
    if not torch.equal(out, x + y):
        raise SystemExit(f"{peer} added wrongly")
    times["source to PTX (ms)"] = 1e3 * statistics.median(map(compile_for, (256, 512, 2048)))
    times["launch (us)"] = statistics.median(launches((4,)) for _ in range(21))
    times["launch, grid a function (us)"] = statistics.median(
        launches(lambda meta: (n // meta["BLOCK"],)) for _ in range(21)
    )
    return times


def sample_in_new_process(peer: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "vector_add.py").write_text(SOURCE.format(peer=peer))
        caches = ("TRITON_CACHE_DIR", "KERNELOPT_CACHE_DIR", "CUDA_CACHE_PATH")
        environment = os.environ | {name: f"{folder}/{name}" for name in caches}
        command = [sys.executable, __file__, peer, folder]
        return dict(json.loads(subprocess.check_output(command, env=environment)))


def main() -> None:
    if len(sys.argv) == 3:
        sys.path.append(sys.argv[2])
        print(json.dumps(sample(sys.argv[1])))
        return
    rounds = [{peer: sample_in_new_process(peer) for peer in PEERS} for _ in range(PROCESSES)]
    print(f"{'median of ' + str(PROCESSES):30}{PEERS[0]:>10}{PEERS[1]:>11}{'ratio':>8}")
    for name in rounds[0][PEERS[0]]:
        theirs, ours = (statistics.median(each[peer][name] for each in rounds) for peer in PEERS)
        print(f"{name:30}{theirs:10.2f}{ours:11.2f}{ours / theirs:8.2f}")


if __name__ == "__main__":
    main()
