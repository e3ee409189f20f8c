"""Shows a kernel being refused, then compiles and runs its repair and a histogram."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import launches


def compile_example(tools: Path, file: str, *flags: str) -> subprocess.CompletedProcess[str]:
    print(f"\n$ kernel-compile {file}")
    command = [str(tools / "kernel-compile"), file, *flags]
    return subprocess.run(command, cwd=launches.FOLDER, capture_output=True, text=True, check=False)


def show_refusal(tools: Path) -> None:
    refused = compile_example(tools, "select-bug.mlir")
    print(refused.stderr, end="")
    if "[speculative-load]" not in refused.stderr:
        raise launches.MismatchError("select-bug.mlir should have been refused for its load")


def show_schedule(tools: Path, file: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "report.json")
        compiled = compile_example(tools, file, f"--report={path}")
        if compiled.returncode != 0:
            raise launches.MismatchError(compiled.stderr)
        (report,) = json.loads(path.read_text())["kernels"]
    print(
        f"{len(compiled.stdout.splitlines())} lines of PTX; {report['guards']} guards, "
        f"{report['barriers']} barriers, {report['shared_bytes']} bytes of shared memory"
    )
    for buffer in report["buffers"]:
        owner = "the compiler's" if buffer["scratch"] else "the kernel's"
        print(f"  offset {buffer['offset']}: {buffer['bytes']} bytes, {owner} '{buffer['name']}'")
    for barrier in report["barrier_sites"]:
        earlier, later = (barrier.get(end, barrier["location"]) for end in ("earlier", "later"))
        print(f"  barrier between {earlier} and {later}")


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
    except (launches.MismatchError, OSError) as problem:
        print(f"error: {problem}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
