"""`python -m kernelopt`: runs a program with kernelopt as Triton's back end."""

import argparse
import os
import runpy
import sys
from typing import get_args

from kernelopt import checking
from kernelopt.runtime.arguments import Bounds
from kernelopt.runtime.races import Races
from kernelopt.triton_backend import processes


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m kernelopt",
        usage="%(prog)s [options] (SCRIPT.py | -m MODULE) [ARGUMENT ...]",
        description="Runs a program, and its child processes, with every Triton kernel compiled "
        "and checked by kernelopt.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--fallback",
        action="store_true",
        help="run a kernel that kernelopt cannot compile under Triton's own compiler, unchecked",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="also fault on races between blocks, on the gaps of views, and on unwritten memory",
    )
    parser.add_argument("--summary", metavar="FILE.json", help="also write the summary there")
    parser.add_argument(
        "--bounds",
        choices=get_args(Bounds),
        default="span",
        help="what a pointer may reach: its tensor's span (the default), or its whole storage",
    )
    parser.add_argument(
        "--races",
        choices=get_args(Races),
        help="with `error`, refuse a kernel whose blocks are not proved free of races",
    )
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="run a module, as `python -m` does"
    )
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def main() -> None:
    parser = _make_parser()
    options = parser.parse_args()
    if not options.program:
        parser.error("name a script, or a module with -m")
    program = options.program[0]
    if not options.is_module and not os.path.exists(program):
        parser.error(f"there is no file '{program}'")
    try:
        processes.prepare(
            fallback=options.fallback,
            bounds=options.bounds,
            races=options.races,
            summary=options.summary,
            anew=True,
        )
    except OSError as error:
        parser.error(str(error))

    if options.check:
        checking.turn_on()
    sys.argv = options.program
    if options.is_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
        return
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(program))
    runpy.run_path(os.path.abspath(program), run_name="__main__")


if __name__ == "__main__":
    main()
