"""kernel-compile assembles a cubin that carries its launch description."""

import subprocess

import numpy as np
import pytest

from support.harness import Status
from support.locations import ROOT

SOURCE = ROOT / "docs" / "examples" / "masked-copy.mlir"
DATA = np.arange(3000, dtype=np.float32)


@pytest.fixture
def cubin(tools, ptxas, tmp_path):
    path = tmp_path / "copy.cubin"
    tools.compile(SOURCE, "-o", path, f"--ptxas={ptxas}").expect()
    return path


def test_it_is_the_assemblers_output_and_the_description(tools, ptxas, cubin, tmp_path):
    ptx = tools.compile(SOURCE).expect().stdout
    (tmp_path / "kernel.ptx").write_text(ptx)
    subprocess.run([ptxas, "-arch=sm_90a", "kernel.ptx", "-o", "plain"], cwd=tmp_path, check=True)
    description = "".join(ptx.partition("// end of launch description\n")[:2]).encode()
    contents = cubin.read_bytes()
    assert contents.startswith(b"\x7fELF") and contents.endswith(b"\n" + description)
    assert len(contents) == (tmp_path / "plain").stat().st_size + 1 + len(description)


def test_it_launches_and_is_checked(tools, cubin, driver):
    outcome = tools.launch(cubin, DATA, 0 * DATA, grid=3, device="cuda").expect()
    assert (outcome.arguments[1] == DATA).all() == driver
    tools.launch(cubin, DATA.astype(int), DATA, device="cuda").expect(Status.REFUSED_BY_LAUNCHER)


@pytest.mark.parametrize("kept", [0.001, 0.5, 0.99])
def test_one_that_is_cut_short_never_reaches_the_driver(tools, cubin, driver, kept):
    contents = cubin.read_bytes()
    cubin.write_bytes(contents[: max(4, int(kept * len(contents)))])
    outcome = tools.launch(cubin, DATA, DATA, device="cuda").expect(Status.REFUSED_BY_COMPILER)
    assert "cut short" in outcome.stderr


@pytest.mark.parametrize("script", ["echo too old >&2; exit 3", "echo too old"])
def test_an_assembler_that_fails_is_quoted_and_nothing_is_left(
    tools, tmp_path, monkeypatch, script
):
    assembler, temporary = tmp_path / "ptxas", tmp_path / "tmp"
    assembler.write_text(f"#!/bin/sh\n{script}\n")
    assembler.chmod(0o755)
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    outcome = tools.compile(SOURCE, "-o", tmp_path / "x.cubin", f"--ptxas={assembler}")
    assert "note: too old" in outcome.expect(Status.REFUSED_BY_COMPILER).stderr
    assert sorted(tmp_path.rglob("*")) == [assembler, temporary]
