"""Calls public libraries, records the launches of their Triton kernels, and replays each under
Triton's own back end and under kernelopt to compare the results and the times."""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from kernelopt import checking
from kernelopt.bench.libraries import journal, pool, report
from kernelopt.bench.libraries.catalog import LIBRARIES, get_workloads


def _list_done(runs: Sequence[journal.Run]) -> set[tuple[str, str]]:
    return {(each.library, each.workload) for each in runs if not each.is_cut}


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m kernelopt.bench.libraries", description=__doc__)
    add = parser.add_argument
    add("library", nargs="*", help=f"{', '.join(LIBRARIES)}; all installed ones by default")
    add("--only", default="", metavar="TEXT", help="the workloads whose names hold it")
    add("--workers", type=int, default=1, metavar="N", help="processes, which share the GPU")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="for each workload")
    add("--limit", type=float, default=float("inf"), metavar="SECONDS", help="for the whole run")
    add("--journal", type=Path, metavar="FILE", help="keep the outcomes here, and resume from it")
    add("--keep", type=Path, metavar="FOLDER", help="save each kernel's IR and launch here")
    add("--check", action="store_true", help="replay in check mode, and print each fault whole")
    add("--dry-run", action="store_true", help="check a few tiny workloads on the simulator")
    options = parser.parse_args(words)

    for library in options.library:
        if library not in LIBRARIES:
            parser.error(f"there is no library '{library}' among {', '.join(LIBRARIES)}")
    if min(options.workers, options.timeout, options.limit) <= 0:
        parser.error("--workers, --timeout and --limit must be positive")
    for package in ("torch", "triton"):
        if not importlib.util.find_spec(package):
            parser.error(f"{package} is missing; install kernelopt with its extras [bench,triton]")
    if options.check:
        checking.turn_on()
    if options.dry_run:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    elif not importlib.import_module("torch").cuda.is_available():
        parser.error("PyTorch finds no GPU; --dry-run needs none")

    wanted: list[tuple[str, str]] = []
    for library in options.library or LIBRARIES:
        if importlib.util.find_spec(LIBRARIES[library]):
            names = get_workloads(library, options.dry_run)
            wanted += [(library, name) for name in names if options.only in name]
        else:
            print(f"{library} is skipped, since {LIBRARIES[library]} is not installed")
    if not wanted:
        parser.error("no workload is left to run")

    with contextlib.ExitStack() as stack:
        try:
            file = options.journal and stack.enter_context(options.journal.open("a+"))
            runs = journal.read(file) if file else []
            if options.keep:
                options.keep.mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError) as error:
            parser.error(str(error))
        done = _list_done(runs)
        left = [each for each in wanted if each not in done]
        plan = pool.Plan(options.workers, options.timeout, options.limit)
        for run in pool.run(left, plan, options.dry_run, options.keep, runs):
            runs.append(run)
            if file:
                journal.append(file, run)

    missed = set(wanted) - _list_done(runs)
    print(report.format_report(runs, len(missed)))
    if options.check:
        print(report.format_faults(runs))
    return 0 if not missed and report.has_passed(runs) else 1


if __name__ == "__main__":
    sys.exit(main())
