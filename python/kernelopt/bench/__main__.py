"""Checks the shipped ops, the examples and kernels ported from Triton on a GPU, and times them
beside their peers and the bandwidth floor."""

from __future__ import annotations

import argparse
import importlib.util
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path

from kernelopt.bench import families


def main(words: Sequence[str] | None = None) -> int:
    known = [each.name for each in pkgutil.iter_modules(families.__path__)]
    parser = argparse.ArgumentParser("python -m kernelopt.bench", description=__doc__)
    parser.add_argument("family", nargs="*", help=f"{', '.join(known)}; all by default")
    parser.add_argument("--only", default="", metavar="TEXT", help="the cases whose names hold it")
    parser.add_argument("--seed", type=int, help="draw the shapes and the inputs from it")
    parser.add_argument("--count", type=int, help="with --seed, the cases of each family; 20")
    parser.add_argument("--peers", nargs="*", metavar="NAME", help="all installed ones by default")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="also draw them: .png, .svg or .pdf"
    )
    parser.add_argument("--dry-run", action="store_true", help="check tiny cases on the simulator")
    options = parser.parse_args(words)

    # Whatever can be refused is refused before the minutes of measuring.
    for family in options.family:
        if family not in known:
            parser.error(f"there is no family '{family}'; the families are {', '.join(known)}")
    if options.count is not None and (options.seed is None or options.count < 1):
        parser.error("--count is positive, and needs --seed")
    for path in (options.json, options.plot):
        if path and (path.is_dir() or not path.parent.is_dir()):
            parser.error(f"cannot write '{path}'")
    if options.plot and options.plot.suffix not in (".png", ".svg", ".pdf"):
        parser.error("a plot's name ends in .png, .svg or .pdf")
    for package in ["torch", "tqdm"] + ["matplotlib"] * bool(options.plot):
        if not importlib.util.find_spec(package):
            parser.error(f"{package} is missing; install kernelopt with its extra [bench]")

    import torch

    from kernelopt.bench.run import draw_cases, find_cases, run

    if not (options.dry_run or torch.cuda.is_available()):
        parser.error("PyTorch finds no GPU; --dry-run needs none")
    if options.seed is None:
        cases = find_cases(options.family or known, options.only, options.dry_run)
    else:
        for family in options.family:
            if not hasattr(importlib.import_module(f"{families.__name__}.{family}"), "draw_case"):
                parser.error(f"the family '{family}' has only fixed cases")
        chosen = options.family or known
        cases = draw_cases(chosen, options.only, options.dry_run, options.seed, options.count or 20)
    if not cases:
        parser.error(f"no case has '{options.only}' in its name")
    names = {name for each in cases.values() for case in each for name in case.contenders}
    for peer in options.peers or ():
        if peer not in names:
            parser.error(f"there is no peer '{peer}' among {', '.join(sorted(names))}")

    report = run(cases, options.peers, options.dry_run)
    if options.json:
        report.write_json(options.json)
    if options.plot:
        report.write_plot(options.plot)
    return 0 if report.has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
