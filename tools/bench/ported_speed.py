"""Runs the ported kernels under kernelopt and Triton on a GPU: do they agree, and how fast?

Needs PyTorch and Triton. A time is the median over replays of a CUDA graph, the two compilers'
graphs taking turns. The graph's launches rotate through copies of the arguments, so that none
finds its input in the L2 cache. The first call is timed with empty caches.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

import torch

import kernelopt
from kernelopt.bench.timing import time_replays
from ported_launches import SIZES, Array, Launch, describe_launches, load_kernels

COMPILERS = ("kernelopt", "triton")
ROTATED_BYTES = 512 << 20
LAUNCHES = 16
REPLAYS = 15


def make_argument(description: Array | int | float) -> Any:
    if not isinstance(description, Array):
        return description
    options = {"dtype": getattr(torch, description.dtype), "device": "cuda"}
    if description.is_output:
        return torch.zeros(description.shape, **options)
    if description.bounds:
        return torch.randint(*description.bounds, description.shape, **options)
    return torch.randn(description.shape, **options)


def copy_arguments(arguments: list[Any]) -> list[Any]:
    return [each.clone() if torch.is_tensor(each) else each for each in arguments]


def run(kernel: Any, launch: Launch, arguments: list[Any]) -> None:
    kernel[launch.grid](*arguments, num_warps=launch.num_warps)


def time_first_call(kernel: Any, launch: Launch, arguments: list[Any]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    run(kernel, launch, arguments)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3


def agree(ours: Any, theirs: Any) -> bool:
    """Integers must be equal. Floats may differ by the order in which they were summed."""
    if not ours.is_floating_point():
        return bool(torch.equal(ours, theirs))
    tolerance = 2e-3 if ours.dtype == torch.float16 else 2e-5
    floor = tolerance * float(theirs.float().abs().mean())
    return bool(torch.allclose(ours, theirs, rtol=tolerance, atol=floor))


def time_launches(kernels: list[Any], launch: Launch, arguments: list[Any]) -> list[float]:
    size = sum(each.nbytes for each in arguments if torch.is_tensor(each))
    copies = [copy_arguments(arguments) for _ in range(min(LAUNCHES, 2 + ROTATED_BYTES // size))]
    graphs = [torch.cuda.CUDAGraph() for _ in kernels]
    for kernel, graph in zip(kernels, graphs, strict=True):
        with torch.cuda.graph(graph):
            for turn in range(LAUNCHES):
                run(kernel, launch, copies[turn % len(copies)])
    rounds = [time_replays(graphs) for _ in range(REPLAYS)]
    return [statistics.median(times) * 1e3 / LAUNCHES for times in zip(*rounds, strict=True)]


def compare(label: str, kernels: list[Any], launch: Launch) -> tuple[bool, float]:
    """Prints one row. Gives whether the results agree, and our time over Triton's."""
    arguments = [make_argument(each) for each in launch.arguments]
    results = [copy_arguments(arguments) for _ in kernels]
    first = [time_first_call(k, launch, r) for k, r in zip(kernels, results, strict=True)]
    agrees = all(agree(*pair) for pair in zip(*results, strict=True) if torch.is_tensor(pair[0]))
    ours, theirs = time_launches(kernels, launch, arguments)
    kernelopt.synchronize()
    print(
        f"| {label} | {'yes' if agrees else 'NO'} | {ours:.1f} | {theirs:.1f} "
        f"| {ours / theirs:.3f} | {first[0]:.0f} | {first[1]:.0f} |",
        flush=True,
    )
    return agrees, ours / theirs


def main() -> int:
    known = list(describe_launches(1, 1))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", nargs="+", choices=known, default=known)
    names = parser.parse_args().kernels
    if not torch.cuda.is_available():
        parser.error("this benchmark needs a GPU")
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}\n")
    print("| Kernel | Size | Agree | Ours, µs | Triton, µs | Ratio | First call, ms | Triton's |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for compiler in COMPILERS:
            os.environ[f"{compiler.upper()}_CACHE_DIR"] = f"{folder}/{compiler}"
        modules = [load_kernels(compiler, Path(folder)) for compiler in COMPILERS]
        ratios, failures = [], 0
        for name, size in itertools.product(names, SIZES):
            kernels = [getattr(module, name) for module in modules]
            try:
                agrees, ratio = compare(
                    f"{name} | {size}", kernels, describe_launches(*SIZES[size])[name]
                )
                ratios.append(ratio)
            except Exception:
                # One broken kernel should not cost the other rows.
                traceback.print_exc()
                agrees = False
            failures += not agrees
    if ratios:
        print(f"\nGeometric mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.3f}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
