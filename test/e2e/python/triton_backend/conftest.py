"""The back end changes its whole process, so these tests run the files of programs/ in others."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.locations import ROOT

PROGRAMS = Path(__file__).parent / "Inputs"
collect_ignore = ["programs"]


class Runner:
    def __init__(self, folder):
        self.folder = folder

    def python(self, *words, status=0):
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=600, check=False
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def __call__(self, *words, status=0):
        """`python -m kernelopt`, in which a program is given by its name."""
        words = [PROGRAMS / each if each.endswith(".py") else each for each in map(str, words)]
        return self.python("-m", "kernelopt", "--summary=summary.json", *words, status=status)

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def statuses(self):
        return {kernel["name"]: kernel["status"] for kernel in self.summary["kernels"]}


@pytest.fixture
def beneath(tmp_path, monkeypatch):
    if not all(map(importlib.util.find_spec, ("torch", "triton"))):
        pytest.skip("needs PyTorch and Triton")
    for name in ("KERNELOPT_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    return Runner(tmp_path)


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(params=["installed", "newest"])
def release(request, monkeypatch):
    """Each release of Triton in turn. `tools/dev test` installs the newest beside the other."""
    if request.param == "newest":
        folder = ROOT / ".venv" / "triton-newest"
        if not folder.exists():
            pytest.skip("the newest Triton is not installed")
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
