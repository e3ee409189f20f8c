"""Checks random kernels against a sequential NumPy oracle.

The status is 1 if any result is wrong, any fault is missed, any belief is false or any tool
crashes; if 1% of the safe kernels are refused; if the simulator finds under 80% of the barriers
needed; or if shared memory is on average more than 5% above the peak of live bytes.
"""

import argparse
import os
import shlex
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from support.harness import Tools
from support.locations import find_bin_folder
from support.random_kernels.campaign import Settings, run_campaign
from support.random_kernels.generate import generate
from support.random_kernels.ir import BufferType, Program
from support.random_kernels.memory import AmbiguousError
from support.random_kernels.oracle import predict
from support.random_kernels.printer import spell
from support.random_kernels.shrink import shrink
from support.random_kernels.trial import Finding, Verdict, try_program
from support.seeds import parse_seeds


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m random_kernels", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=parse_seeds, default="0:1000", help="BEGIN:END[:STEP], or one seed")
    add("--jobs", type=int, default=os.cpu_count())
    add("--device", choices=["sim", "cuda"], default="sim")
    add("--bin", type=Path, default=find_bin_folder(), help="folder of the three tools")
    add("--measure-every", type=int, default=20, metavar="N", help="of the seeds; 0 measures none")
    add("--audit", action="store_true", help="hold the prover's beliefs to each launch")
    add("--traps", action="store_true", help="try small traps for the prover, not whole kernels")
    add("--in-process", action="store_true", help="launch from Python, with CuPy on a GPU: faster")
    add("--save", type=Path, metavar="FOLDER", help="keep the kernels that fail or are refused")
    add("--shrink", action="store_true", help="cut them down before saving them")
    add("--print", action="store_true", help="print the kernels and run nothing")
    options = parser.parse_args()
    if options.audit and options.device != "sim":
        parser.error("--audit runs on the simulator")
    if options.shrink and not options.save:
        parser.error("--shrink needs --save")
    if not options.print and not (options.bin / "kernel-run").exists():
        parser.error(f"there is no kernel-run in {options.bin}; build it, or pass --bin")
    return options


def minimize(settings: Settings, program: Program, finding: Finding) -> Program:
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(
            settings.bin, Path(scratch), settings.device, timeout=20, audit=settings.audit
        )

        def still_fails(smaller: Program) -> bool:
            try:
                prediction = predict(smaller)
            except AmbiguousError:
                return False
            if prediction.reads_unwritten and program.safe:
                return False
            return try_program(tools, smaller, prediction).signature == finding.signature

        return shrink(program, still_fails, keep_safe=finding.verdict == Verdict.REFUSED)


def save(folder: Path, program: Program, finding: Finding) -> None:
    """Writes the kernel with its command line, its inputs, and the results that the oracle has."""
    folder.mkdir(parents=True, exist_ok=True)
    grid = ",".join(map(str, program.grid))
    flags = [*program.flags, *(["--audit"] if finding.verdict == Verdict.DELUDED else [])]
    words = ["kernel-run", "kernel.mlir", f"--grid={grid}", *flags, "--"]
    for argument, wanted in zip(program.arguments, predict(program).arguments, strict=True):
        name = argument.value.name
        if isinstance(argument.value.type, BufferType):
            np.save(folder / f"{name}.npy", argument.data)
            np.save(folder / f"{name}.wanted.npy", wanted)
            words.append(f"{name}.npy")
        else:
            words.append(str(argument.data))
    notes = f"// {shlex.join(words)}\n// {finding.verdict.value}: {finding.detail}\n"
    (folder / "kernel.mlir").write_text(spell(program) + notes)


def main() -> int:
    options = parse_options()
    if options.print:
        print(
            *(spell(generate(seed, trap=options.traps)[0]) for seed in options.seeds),
            sep="// -----\n",
            end="",
        )
        return 0
    settings = Settings(
        options.bin.resolve(),
        options.device,
        options.measure_every,
        options.traps,
        options.in_process,
        options.audit,
    )
    # Thousands of kernels that run once do not belong in the user's cache.
    os.environ["KERNELOPT_CACHE_DIR"] = ""
    start = time.monotonic()
    summary = run_campaign(settings, options.seeds, options.jobs)
    print(f"{summary}\n{time.monotonic() - start:.0f} s with {options.jobs} jobs", flush=True)
    for seed in summary.failures + summary.get_seeds(Verdict.REFUSED) if options.save else []:
        program, finding = generate(seed, trap=options.traps)[0], summary.findings[seed]
        if options.shrink:
            program = minimize(settings, program, finding)
        save(options.save / program.name, program, finding)
    return 0 if summary.meets_goals else 1


if __name__ == "__main__":
    sys.exit(main())
