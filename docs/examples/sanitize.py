"""Runs each example on a GPU under compute-sanitizer's memcheck and racecheck."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import launches

#: How each tool's log ends when it has watched a run and found nothing.
CLEAN = {
    "memcheck": "ERROR SUMMARY: 0 errors",
    "racecheck": "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)",
}


def get_command(check: str, sanitizer: str = "compute-sanitizer") -> list[str]:
    # Without padding, the end of one buffer may be the start of the next.
    padding = ["--padding=4096"] if check == "memcheck" else []
    return [sanitizer, f"--tool={check}", "--error-exitcode=9", *padding]


def find_problem(launch: launches.Launch, tools: Path, sanitizer: str, check: str) -> str | None:
    with tempfile.NamedTemporaryFile("r") as log:
        wrapper = [*get_command(check, sanitizer), f"--log-file={log.name}"]
        try:
            launch.check(tools, "cuda", wrapper)
        except launches.MismatchError as problem:
            return f"{problem}\n{Path(log.name).read_text()}"
        said = Path(log.name).read_text()
    return None if CLEAN[check] in said else said


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--bin", type=Path, default=launches.DEFAULT_TOOLS, help="the tools' folder"
    )
    parser.add_argument("--sanitizer", default="compute-sanitizer", help="its name or path")
    options = parser.parse_args()
    if not shutil.which(options.sanitizer):
        parser.error(f"cannot find {options.sanitizer}, which comes with the CUDA toolkit")
    if not (options.bin / "kernel-run").exists():
        parser.error(f"{options.bin} has no kernel-run; name its folder with --bin")

    failures = 0
    for launch in launches.one_of_each():
        for check in CLEAN:
            problem = find_problem(launch, options.bin.resolve(), options.sanitizer, check)
            verdict = "clean" if problem is None else f"FAILED\n{problem}"
            print(f"{launch.kernel:20} {check:10} {verdict}", flush=True)
            failures += problem is not None
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
