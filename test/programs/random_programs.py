"""Checks random @kernelopt.jit programs against a NumPy model.

The status is 1 if a result is wrong, a fault is missed or is spurious, or a program crashes or
hangs. Workers inherit the environment, so KERNELOPT_AUDIT=1 audits every launch.
"""

import argparse
import math
import os
import sys
import time
from pathlib import Path

import numpy as np

from support.random_programs.campaign import Settings, run_campaign
from support.random_programs.generate import FAMILIES
from support.random_programs.trial import Finding, Verdict
from support.seeds import parse_seeds


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m random_programs", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=parse_seeds, default="0:1000", help="BEGIN:END[:STEP], or one seed")
    add("--device", choices=["sim", "cuda"], default="sim")
    add("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    add("--family", choices=FAMILIES, help="by default each seed chooses its own")
    add("--large", action=argparse.BooleanOptionalAction, help="large tiles; the default on a GPU")
    add("--seconds", type=float, default=math.inf, help="begin no program after this time")
    add("--timeout", type=float, default=Settings.timeout, help="seconds for one program")
    add(
        "--margin",
        type=int,
        default=Settings.margin,
        help="bytes around each tensor; 0 suits a sanitizer",
    )
    add("--save", type=Path, metavar="FOLDER", help="keep the programs that fail or are refused")
    add("--print", action="store_true", help="print the programs and run nothing")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if options.margin < 0 or options.margin % 16:
        parser.error("--margin must be 0 or a positive multiple of 16")
    return options


def save(folder: Path, settings: Settings, seed: int, finding: Finding) -> None:
    """Writes the source, and beside it the tensors before the launch and as the model left them."""
    program, prediction = settings.generate(seed)
    folder.mkdir(parents=True, exist_ok=True)
    note = f"# {finding.verdict.name.lower()}: {finding.detail}\n"
    (folder / f"seed{seed}.py").write_text(f"{program}{note}")
    saved = dict(program.arguments)
    saved.update((f"{name}.wanted", array) for name, array in prediction.tensors.items())
    np.savez_compressed(folder / f"seed{seed}.npz", **saved)


def main() -> int:
    options = parse_options()
    large = options.device == "cuda" if options.large is None else options.large
    settings = Settings(options.device, options.family, large, options.timeout, options.margin)
    if options.print:
        print(*(settings.generate(seed)[0] for seed in options.seeds), sep="\n")
        return 0
    # Kernels that run once belong in no cache, and each worker has one core.
    os.environ.update(KERNELOPT_CACHE_DIR="", CUDA_CACHE_DISABLE="1", OMP_NUM_THREADS="1")
    start = time.monotonic()
    summary = run_campaign(settings, options.seeds, options.jobs, options.seconds)
    print(f"{summary}\n{time.monotonic() - start:.0f} s with {options.jobs} jobs", flush=True)
    for seed in summary.failures + summary.get_seeds(Verdict.REFUSED) if options.save else []:
        save(options.save, settings, seed, summary.findings[seed])
    return 1 if summary.failures else 0


if __name__ == "__main__":
    sys.exit(main())
