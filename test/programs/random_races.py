"""Runs random kernels whose blocks meet in check mode, and compares with a model of their races.

The status is 1 if a race is missed or made up, or a kernel fails in any other way.
"""

import argparse
import collections
import functools
import itertools
import math
import os
import sys
import time

from support.random_programs.workers import Lost, run_tasks
from support.random_races.generate import generate
from support.random_races.trial import AGREEMENTS, try_seed
from support.seeds import parse_seeds

_TIMEOUT = 60


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m random_races", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=parse_seeds, default="0:1000", help="BEGIN:END[:STEP], or one seed")
    add("--device", choices=["sim", "cuda"], default="sim")
    add("--gpu-method", action="store_true", help="have the simulator check as a GPU does")
    add("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    add("--seconds", type=float, default=math.inf, help="begin no kernel after this time")
    add("--print", action="store_true", help="print the kernels and run nothing")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def main() -> int:
    options = parse_options()
    if options.print:
        for program, races in map(generate, options.seeds):
            print(f"# races: {races}; grid {program.grid}, {program.dtypes}", end=", ")
            print(f"width {program.width}, pitch {program.pitch}\n{program}")
        return 0
    # Kernels that run once belong in no cache, and each worker has one core.
    os.environ.update(KERNELOPT_CACHE_DIR="", CUDA_CACHE_DISABLE="1", OMP_NUM_THREADS="1")
    os.environ["KERNELOPT_CHECK"] = "gpu" if options.gpu_method else "1"
    start = time.monotonic()
    seeds = itertools.takewhile(lambda _: time.monotonic() < start + options.seconds, options.seeds)
    counts: collections.Counter[str] = collections.Counter()
    work = functools.partial(try_seed, options.device)
    for seed, result in run_tasks(work, seeds, options.jobs, _TIMEOUT):
        outcome = f"lost: {result.reason}" if isinstance(result, Lost) else result
        counts[outcome.partition(":")[0]] += 1
        if outcome not in AGREEMENTS:
            print(f"seed {seed}: {outcome.splitlines()[0]}", flush=True)
    tally = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
    print(f"{counts.total()} kernels in {time.monotonic() - start:.0f} s: {tally}")
    return 0 if counts.keys() <= set(AGREEMENTS) else 1


if __name__ == "__main__":
    sys.exit(main())
