"""The wheel, outside the checkout. `tools/dev wheel` names the one that it has built."""

import os
import subprocess
import sys

import pytest

from support.manual import get_blocks


def test_the_wheel_is_a_back_end_of_triton(tmp_path, monkeypatch):
    wheel = os.environ.get("KERNELOPT_WHEEL") or pytest.skip("KERNELOPT_WHEEL names no wheel")
    site = tmp_path / "site"
    install = ["install", "--quiet", "--no-deps", "--no-index", "--target", site, wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for name in ("KERNELOPT_CACHE_DIR", "TRITON_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))

    (tmp_path / "lookup.py").write_text(get_blocks("docs/triton.md", "python")[0])
    (tmp_path / "parent.py").write_text(f"""
import kernelopt, subprocess, sys
assert kernelopt.__file__.startswith({str(site)!r})
subprocess.run([sys.executable, "lookup.py"])
""")
    command = [sys.executable, "-m", "kernelopt", "parent.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "faulted: lookup" in done.stderr
