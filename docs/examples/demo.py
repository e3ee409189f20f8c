"""Shows a kernel being refused, then compiles and runs its repair, a histogram and top-k."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import launches
from kernelopt import ops


def compile_example(tools: Path, file: str, *flags: str) -> subprocess.CompletedProcess[str]:
    print(f"\n$ kernel-compile {file}")
    command = [str(tools / "kernel-compile"), file, *flags]
    return subprocess.run(command, cwd=launches.FOLDER, capture_output=True, text=True, check=False)


def show_refusal(tools: Path) -> None:
    refused = compile_example(tools, "select-bug.mlir")
    print(refused.stderr, end="")
    if "[speculative-load]" not in refused.stderr:
        raise launches.MismatchError("select-bug.mlir should have been refused for its load")


def summarize(ptx: str, report: dict[str, Any]) -> str:
    return (
        f"{len(ptx.splitlines())} lines of PTX; {report['guards']} guards, "
        f"{report['barriers']} barriers, {report['shared_bytes']} bytes of shared memory"
    )


def show_schedule(tools: Path, file: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "report.json")
        compiled = compile_example(tools, file, f"--report={path}")
        if compiled.returncode != 0:
            raise launches.MismatchError(compiled.stderr)
        (report,) = json.loads(path.read_text())["kernels"]
    print(summarize(compiled.stdout, report))
    for buffer in report["buffers"]:
        owner = "the compiler's" if buffer["scratch"] else "the kernel's"
        print(f"  offset {buffer['offset']}: {buffer['bytes']} bytes, {owner} '{buffer['name']}'")
    for barrier in report["barrier_sites"]:
        earlier, later = (barrier.get(end, barrier["location"]) for end in ("earlier", "later"))
        print(f"  barrier between {earlier} and {later}")


def show_topk(rows: int = 64, length: int = 32768, k: int = 2048) -> None:
    """On values that share their top 22 bits, a kernel that stages one bin overflows."""
    print(f"\n>>> kernelopt.ops.topk, on the simulator: {k} of {rows} x {length} clustered values")
    low_bits = np.random.default_rng(0).integers(0, 1024, (rows, length), np.int32)
    x = (0x3F900000 | low_bits).view(np.float32)
    arguments = x, np.zeros(rows, np.int32), np.full(rows, length, np.int32), k
    (kernel,) = ops.compile_kernels(ops.topk, *arguments)
    print(summarize(kernel.ptx, kernel.report))
    columns = np.sort(ops.topk(*arguments))
    chosen = np.sort(np.take_along_axis(x, columns, 1))
    if (np.diff(columns) == 0).any() or (chosen != np.sort(x)[:, -k:]).any():
        raise launches.MismatchError("top-k chose the wrong values")
    print(f"all {chosen.size} results match NumPy's")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--bin", type=Path, default=launches.DEFAULT_TOOLS, help="the tools' folder"
    )
    parser.add_argument("--device", choices=["auto", "cuda", "sim"], default="auto")
    options = parser.parse_args()
    tools = options.bin.resolve()
    try:
        show_refusal(tools)
        for launch in (launches.pad_ids(), launches.radix_histogram()):
            show_schedule(tools, launch.file)
            print(f"$ kernel-run {launch.file} --grid={launch.grid[0]} -- ...")
            launch.check(tools, options.device)
            print(f"all {sum(x.size for x in launch.expected.values())} results match NumPy's")
        show_topk()
    except (launches.MismatchError, OSError) as problem:
        print(f"error: {problem}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
