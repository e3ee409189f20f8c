"""Plants bugs in a scratch copy of the compiler, and expects the tests to fail for each.

The copy is built once, with each bug behind an environment variable, and must pass the tests with
none switched on. The checkout is never changed. This takes too long to be part of CI.
"""

import argparse
import os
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
    #: What replaces `right`. PLANTED is true where the bug is switched on.
    wrong: str

    @property
    def switch(self) -> str:
        return f"KERNELOPT_BUG_{BUGS.index(self)}"

    def plant(self, copy: Path) -> None:
        path = copy / self.path
        wrong = self.wrong.replace("PLANTED", f'bool(getenv("{self.switch}"))')
        path.write_text(path.read_text().replace(self.right, wrong))


BUGS = [
    Bug(
        "liveness ignores back edges",
        "lib/Analysis/Liveness.cpp",
        "if (isLoop(around))",
        "if (!PLANTED && isLoop(around))",
    ),
    Bug(
        "liveness loses a buffer behind its view",
        "lib/Dialect/Effects.cpp",
        "root = getRoot(touch.operand)",
        "root = PLANTED ? touch.operand : getRoot(touch.operand)",
    ),
    Bug(
        "barriers ignore write-after-read",
        "lib/Schedule/PlaceBarriers.cpp",
        "(!first.writes && !second.writes)",
        "(!first.writes && (PLANTED || !second.writes))",
    ),
    Bug(
        "barriers ignore back edges",
        "lib/Schedule/PlaceBarriers.cpp",
        "crossesBackEdges : {false, true}",
        "crossesBackEdges : {false, !PLANTED}",
    ),
    # The re-check asks the same question, so it cannot notice this one.
    Bug(
        "the prover forgets the threads that hold copies",
        "lib/Prover/Collisions.cpp",
        "if (!runsInOwnersOnly(access))",
        "if (!PLANTED && !runsInOwnersOnly(access))",
    ),
    Bug(
        "the prover takes an assert as a fact everywhere",
        "lib/Prover/Facts.cpp",
        "if (dominates &&",
        "if ((dominates || (PLANTED && region)) &&",
    ),
    Bug(
        "the prover takes a signed remainder as never negative",
        "lib/Analysis/SymbolicArithmetic.cpp",
        "-remainder(-a, size)",
        "(PLANTED ? remainder(-a, size) : -remainder(-a, size))",
    ),
    Bug(
        "the prover takes a reduction's value for its position",
        "lib/Analysis/SymbolicCollectives.cpp",
        "any->divisor, picked)",
        "any->divisor, PLANTED ? place : picked)",
    ),
    Bug(
        "a guard lets an index reach its extent",
        "lib/Checks/Guards.cpp",
        "SubIOp>(extent, 1)",
        "SubIOp>(extent, PLANTED ? 0 : 1)",
    ),
    Bug(
        "a guard reports an access and still makes it",
        "lib/Checks/Guards.cpp",
        "access.getMaskMutable().assign(",
        "if (!PLANTED) access.getMaskMutable().assign(",
    ),
    Bug(
        "an asynchronous read of shared memory has no proxy fence",
        "lib/Schedule/OrderAsync.cpp",
        "if (remedy.fences)",
        "if (!PLANTED && remedy.fences)",
    ),
    Bug(
        "an asynchronous copy refills a slot that is still being read",
        "lib/Schedule/OrderAsync.cpp",
        "return earlier.age >=",
        "return !PLANTED && earlier.age >=",
    ),
    Bug(
        "a cluster's block is accessed before it has started",
        "lib/Schedule/PlaceClusterBarriers.cpp",
        "if (pending.start &&",
        "if (!PLANTED && pending.start &&",
    ),
    Bug(
        "a cluster's barriers ignore write-after-read",
        "lib/Schedule/PlaceClusterBarriers.cpp",
        "if (collisions.conflict(",
        "if (!(PLANTED && isa<LoadOp>(earlier)) && collisions.conflict(",
    ),
    Bug(
        "lowering moves a whole vector whose mask ends inside it",
        "lib/Conversion/LowerAccesses.cpp",
        "if (plan.getMask() == MaskShape::Interval)",
        "if (!PLANTED && plan.getMask() == MaskShape::Interval)",
    ),
    Bug(
        "lowering drops the elements of a vector that is partly masked",
        "lib/Conversion/LowerAccesses.cpp",
        "if (mask.empty() || vectors[0]",
        "if (PLANTED || mask.empty() || vectors[0]",
    ),
]


def build(copy: Path) -> None:
    targets = ["kernel-opt", "kernel-compile", "kernel-run"]
    command = ["cmake", "--build", "build", "--target", *targets]
    subprocess.run(command, cwd=copy, stdout=subprocess.DEVNULL, check=True)


def find_failing_suite(tools: Path, bug: Bug | None) -> str | None:
    """The first to fail, quickest first."""
    pytest = [sys.executable, "-m", "pytest", "-x", f"--bin={tools}"]
    suites = {
        "lit": [str(find_llvm_folder() / "lit"), "test/lit", f"-Dbin={tools}"],
        "random kernels": [*pytest, "test/e2e/test_random_kernels.py"],
        "near misses": [*pytest, "test/e2e/test_near_misses.py"],
        "kernels that run": [*pytest, "test/e2e/Checks", "test/e2e/Conversion"],
    }
    environment = os.environ | ({bug.switch: "1"} if bug else {})
    for name, command in suites.items():
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(f"{name} could not be run: status {done.returncode}")
        if done.returncode:
            return name
    return None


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
        for bug in bugs:
            bug.plant(copy)
        build(copy)
        tools = copy / "build" / "bin"
        if failing := find_failing_suite(tools, None):
            sys.exit(f"with no bug switched on, this suite fails already: {failing}")
        missed = 0
        for bug in bugs:
            failing = find_failing_suite(tools, bug)
            print(f"{bug.description}: caught by {failing or 'NOTHING'}", flush=True)
            missed += not failing
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
