"""Measures how soon each limit is reported, and how compile time grows with a kernel's size.

The goals: every `[limit]` within 2 s and 1 GB, and ten times the ops, buffers or accesses in at
most twenty times the time. Times are the CPU seconds of `kernel-compile`, the best of some runs.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import large_kernels
from support.locations import find_bin_folder

MOST_SECONDS, MOST_MEGABYTES, MOST_GROWTH = 2, 1000, 20
SCALINGS = {
    "ops": (large_kernels.with_ops, (200, 2000, 20_000)),
    "buffers": (large_kernels.with_buffers, (10, 100, 1000)),
    "accesses": (large_kernels.with_accesses, (10, 100, 1000)),
}


@dataclass(order=True)
class Cost:
    seconds: float
    megabytes: float
    status: int
    stderr: str

    def __str__(self) -> str:
        return f"{self.seconds:.3f} | {self.megabytes:.0f}"


def get_child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(tools: Path, source: str, runs: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        path, log = Path(scratch, "large.mlir"), Path(scratch, "log")
        path.write_text(source)
        costs = []
        for _ in range(runs):
            # A child's peak memory starts at its parent's, so GNU time stands between the two.
            timer = ["time", "-f", "%M", "-o", str(log)]
            command = [*timer, str(tools / "kernel-compile"), str(path), "-o", os.devnull]
            start = get_child_seconds()
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            seconds, kilobytes = get_child_seconds() - start, int(log.read_text().split()[-1])
            costs.append(Cost(seconds, kilobytes / 1000, done.returncode, done.stderr))
        return min(costs)


def measure_limits(tools: Path, runs: int) -> bool:
    print("| Limit | Size | Seconds | MB | Goal met |\n|---|--:|--:|--:|---|")
    verdicts = []
    for name, (spell, _, *sizes) in large_kernels.LIMITS.items():
        for size in sizes:
            cost = measure(tools, spell(size), runs)
            quick = cost.seconds <= MOST_SECONDS and cost.megabytes <= MOST_MEGABYTES
            verdicts.append(quick and "[limit]" in cost.stderr)
            print(f"| {name} | {size:,} | {cost} | {'yes' if verdicts[-1] else 'no'} |", flush=True)
    return all(verdicts)


def measure_scaling(tools: Path, runs: int) -> bool:
    print("| What grows | Size | Seconds | MB | Over the size before |\n|---|--:|--:|--:|--:|")
    growths = []
    for name, (spell, sizes) in SCALINGS.items():
        before = None
        for size in sizes:
            cost = measure(tools, spell(size), runs)
            if cost.status:
                sys.exit(f"{size} {name} do not compile:\n{cost.stderr[:1000]}")
            growths.append(cost.seconds / (before or cost.seconds))
            growth = f"{growths[-1]:.1f}" if before else ""
            print(f"| {name} | {size:,} | {cost} | {growth} |", flush=True)
            before = cost.seconds
    return max(growths) <= MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=find_bin_folder(), help="folder of the tools")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["limits", "scaling"])
    options = parser.parse_args()
    parts = {"limits": measure_limits, "scaling": measure_scaling}
    met = True
    for name, part in parts.items():
        if options.only in (None, name):
            met &= part(options.bin, options.runs)
            print()
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
