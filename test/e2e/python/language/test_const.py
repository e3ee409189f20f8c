"""Nothing writes through a `tl.const` parameter, short of a cast that takes the const away."""

import runpy
import textwrap

import numpy as np
import pytest

import kernelopt

HEADER = """\
import kernelopt
import kernelopt.language as tl
from kernelopt import tle
@kernelopt.jit
def put(pointer):
    tl.store(pointer, 7)
@kernelopt.jit
def kernel(x: tl.const, out, n):
    i = tl.arange(0, 4)
"""


@pytest.fixture
def launch(tmp_path):
    def launch(body):
        path = tmp_path / "kernel.py"
        path.write_text(HEADER + textwrap.indent(body, "    ") + "\n")
        x, out = np.ones(4, np.int32), np.zeros(4, np.int32)
        runpy.run_path(str(path))["kernel"][1](x, out, 2)
        return x.tolist(), out.tolist()

    return launch


@pytest.mark.parametrize(
    "body",
    [
        "tl.store((x + i)[:, None].T, 7)",
        "put(x + 1)",
        "tl.atomic_add(x, 1)",
        "tl.atomic_cas(x, 1, 2)",
        "put(tl.global_ptr(x, (i,)))",
        "put(tl.global_ptr(tl.view(x + 0, 2, 2).slot(1), (0,)))",
        "put(tl.make_block_ptr(x, (4,), (1,), (0,), (4,), (0,)).advance((0,)))",
        "tl.make_tensor_descriptor(x, (4,), (1,), (4,)).store((0,), i)",
        "tl.make_tensor_descriptor(x, block_shape=(4,)).store((0,), i)",
        "tle.gpu.copy(tle.gpu.alloc((4,), tl.int32, init_value=0), x + i, (4,))",
        "put(tl.where(n > 0, out, x))",
        "put(out if n > 0 else x)",
        "for _ in range(n):\n    put(out)\n    out = x",
        "while n > 0:\n    x += 1\n    n -= 1\nput(x)",
        "put(x.to(tl.pointer_type(tl.int8, const=True)))",
    ],
)
def test_a_write_is_refused(launch, body):
    with pytest.raises(kernelopt.CompileError, match=r"const, from the tl\.const parameter 'x'"):
        launch(body)


def test_reads_and_other_pointers_are_free(launch):
    body = "for _ in range(n):\n    x, out = x + 1, out + 1\n    tl.store(out, tl.load(x))"
    assert launch(body) == ([1, 1, 1, 1], [0, 1, 1, 0])


def test_a_cast_takes_the_const_away_as_in_triton(launch):
    assert launch("put(x.to(tl.pointer_type(tl.int32)))")[0] == [7, 1, 1, 1]
