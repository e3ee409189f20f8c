"""`python -m kernelopt`: runs a program with kernelopt as Triton's back end."""

import argparse
import builtins
import os
import pkgutil
import runpy
import sys
import types
from importlib.machinery import SourceFileLoader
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


def _run(program: str, is_module: bool) -> None:
    """The public functions of `runpy` would take `__main__` back when the program's last line has
    run, while its threads, pools and exit handlers still look their classes up there."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(module)["__builtins__"] = builtins
    run_module = runpy._run_module_as_main  # type: ignore[attr-defined]
    path = os.path.abspath(program)
    if is_module:
        run_module(program)
    elif pkgutil.get_importer(path):
        # A folder or a zip file.
        sys.path[: 0 if sys.flags.safe_path else 1] = [path]
        run_module("__main__", alter_argv=False)
    else:
        if not sys.flags.safe_path:
            sys.path[0] = os.path.dirname(os.path.realpath(path))
        module.__file__, module.__loader__ = path, SourceFileLoader("__main__", path)
        with open(path, "rb") as file:
            code = pkgutil.read_code(file) if path.endswith(".pyc") else None
            code = code or compile(file.read(), path, "exec", dont_inherit=True)
        exec(code, vars(module))


def main() -> None:
    parser = _make_parser()
    options = parser.parse_args()
    if options.program[:1] == ["--"]:
        del options.program[0]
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
    _run(program, options.is_module)


if __name__ == "__main__":
    main()
