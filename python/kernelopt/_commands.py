"""The commands of an installed wheel: each becomes the program of its name."""

import os
import sys
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def kernel_opt() -> NoReturn:
    _become("kernel-opt")


def kernel_compile() -> NoReturn:
    _become("kernel-compile")


def kernel_run() -> NoReturn:
    _become("kernel-run")


def kernel_lsp_server() -> NoReturn:
    _become("kernel-lsp-server")
