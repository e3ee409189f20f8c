"""Where the tests find programs. It needs only the standard library, so that lit can use it."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def find_bin_folder() -> Path:
    """The folder that holds the three tools, unless a test run names another."""
    return Path(os.environ.get("KERNELOPT_BIN", ROOT / "build" / "bin"))


def find_llvm_folder() -> Path:
    """The folder that holds lit and FileCheck."""
    command = [shutil.which("llvm-config-22") or "llvm-config", "--bindir"]
    return Path(subprocess.check_output(command, text=True).strip())


def find_ptxas() -> Path | None:
    """The assembler of a CUDA toolkit, or else that of NVIDIA's wheel."""
    if found := shutil.which("ptxas"):
        return Path(found)
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    wheels = ROOT.glob(".venv/lib/python*/site-packages/nvidia/*/bin/ptxas")
    return next((path for path in (toolkit / "bin" / "ptxas", *wheels) if path.exists()), None)
