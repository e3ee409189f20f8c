"""CompiledKernel.export."""

import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl


@kernelopt.jit
def count(out):
    i = tl.arange(0, 128)
    tl.store(out + i, i)


@pytest.fixture
def compiled():
    """It ran on the simulator, and is exported for a GPU all the same."""
    return count[(1,)](np.zeros(128, np.int32))


def test_ptx_is_what_the_kernel_shows(compiled, tmp_path):
    compiled.export(tmp_path / "count.ptx")
    assert (tmp_path / "count.ptx").read_text().strip() == compiled.ptx.strip()


def test_a_page_quotes_the_python(compiled, tmp_path):
    compiled.export(tmp_path / "count.html")
    assert "<code>tl.store(out + i, i)</code>" in (tmp_path / "count.html").read_text("utf-8")


def test_a_failure_leaves_the_old_file(compiled, ptxas, tmp_path):
    path = tmp_path / "count.cubin"
    compiled.export(path, ptxas=ptxas)
    with pytest.raises(kernelopt.CompileError, match="cannot make a cubin"):
        compiled.export(path, ptxas=tmp_path / "missing")
    with pytest.raises(ValueError, match="must end in"):
        compiled.export(tmp_path / "count.so")
    with pytest.raises(FileNotFoundError, match=r"count\.ptx'"):
        compiled.export(tmp_path / "missing" / "count.ptx")
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes().startswith(b"\x7fELF")
