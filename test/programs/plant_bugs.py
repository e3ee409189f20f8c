"""Plants one bug at a time in a scratch copy of the compiler, and expects the tests to fail.

The copy's tools must pass the tests before any bug is planted. The checkout is never changed. This
builds the compiler many times, so it is not part of CI.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.locations import ROOT, find_llvm_folder


@dataclass(frozen=True)
class Bug:
    description: str
    path: str
    right: str
    wrong: str


BUGS = [
    Bug(
        "liveness ignores back edges",
        "lib/Analysis/Liveness.cpp",
        "if (isLoop(around))",
        "if (!around)",
    ),
    Bug(
        "liveness loses a buffer behind its view",
        "lib/Dialect/Async.cpp",
        "buffer = getRoot(buffer);",
        "",
    ),
    Bug(
        "barriers ignore write-after-read",
        "lib/Schedule/PlaceBarriers.cpp",
        "(!first.writes && !second.writes)",
        "!first.writes",
    ),
    Bug(
        "barriers ignore back edges",
        "lib/Schedule/PlaceBarriers.cpp",
        "crossesBackEdges : {false, true}",
        "crossesBackEdges : {false}",
    ),
    # The re-check asks the same question, so it cannot notice this one.
    Bug(
        "the prover forgets the threads that hold copies",
        "lib/Prover/Collisions.cpp",
        "if (!runsInOwnersOnly(access))",
        "if (!access)",
    ),
    Bug(
        "the prover takes an assert as a fact everywhere",
        "lib/Prover/Facts.cpp",
        "if (dominates &&",
        "if ((dominates || region) &&",
    ),
    Bug(
        "the prover takes a signed remainder as never negative",
        "lib/Analysis/SymbolicArithmetic.cpp",
        "-remainder(-a, size)",
        "remainder(-a, size)",
    ),
    Bug(
        "the prover takes a reduction's value for its position",
        "lib/Analysis/SymbolicCollectives.cpp",
        "any->divisor, picked)",
        "any->divisor, place)",
    ),
]


def build(copy: Path) -> None:
    targets = ["kernel-opt", "kernel-compile", "kernel-run"]
    command = ["cmake", "--build", "build", "--target", *targets]
    subprocess.run(command, cwd=copy, stdout=subprocess.DEVNULL, check=True)


def find_failing_suites(tools: Path) -> list[str]:
    pytest = [sys.executable, "-m", "pytest", "-x", f"--bin={tools}"]
    suites = {
        "lit": [str(find_llvm_folder() / "lit"), "test/lit", f"-Dbin={tools}"],
        "near misses": [*pytest, "test/e2e/test_near_misses.py"],
        "random kernels": [*pytest, "test/e2e/test_random_kernels.py"],
    }
    statuses = {
        name: subprocess.run(command, cwd=ROOT, capture_output=True, check=False).returncode
        for name, command in suites.items()
    }
    if any(status not in (0, 1) for status in statuses.values()):
        sys.exit(f"a suite could not be run: {statuses}")
    return [name for name, status in statuses.items() if status]


def try_bug(copy: Path, bug: Bug) -> list[str]:
    path = copy / bug.path
    original = path.read_text()
    path.write_text(original.replace(bug.right, bug.wrong))
    build(copy)
    path.write_text(original)
    return find_failing_suites(copy / "build" / "bin")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="?", default="", help="only the bugs described so")
    words = parser.parse_args().words
    bugs = [bug for bug in BUGS if words in bug.description]
    if not bugs:
        parser.error(f"no bug's description holds '{words}'")
    for bug in bugs:
        if (ROOT / bug.path).read_text().count(bug.right) != 1:
            sys.exit(f"{bug.path} no longer holds '{bug.right}' exactly once; update this script")

    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "kernelopt")
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "build-*", "dist"))
        configure = ["cmake", "--preset", "default", "-DBUILD_TESTING=OFF"]
        subprocess.run(configure, cwd=copy, capture_output=True, check=True)
        build(copy)
        if failing := find_failing_suites(copy / "build" / "bin"):
            sys.exit(f"with no bug planted, these fail already: {', '.join(failing)}")
        missed = 0
        for bug in bugs:
            failing = try_bug(copy, bug)
            print(f"{bug.description}: caught by {', '.join(failing) or 'NOTHING'}", flush=True)
            missed += not failing
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
