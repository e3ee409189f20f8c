"""What the front end refuses, and how it says so. Nothing here is compiled further."""

import runpy
import textwrap

import pytest

import kernelopt.language as tl
from kernelopt.errors import CompileError
from kernelopt.frontend import Constant, Form, KernelFunction, Scalar, Tensor, lower

HEADER = """\
import math
import kernelopt.language as tl
from kernelopt import tle
from kernelopt.frontend import KernelFunction as jit
@jit
def forever(a):
    return forever(a)
@jit
def waiting(a, b):
    tl.debug_barrier()
@jit
def widening(a, b):
    return a.to(tl.int64)
@jit
def kernel(x, n):
    i = tl.arange(0, 8)
"""
EXTENT = Scalar(tl.int32)
MATRIX = Tensor(tl.float32, shape=(EXTENT, EXTENT), strides=(EXTENT, Constant(1)))


@pytest.fixture
def define(tmp_path):
    def define(body, header=HEADER):
        path = tmp_path / 'ké"rnel.py'
        path.write_text(header + textwrap.indent(body, "    ") + "\n", encoding="utf-8")
        return runpy.run_path(str(path))["kernel"]

    return define


def explain(kernel):
    with pytest.raises(CompileError) as caught:
        lower(kernel, [MATRIX, Scalar(tl.int32)])
    return str(caught.value)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("tl.dot_sparse(i, i)", "tl.dot_sparse is not supported [unsupported]"),
        ("tle.gpu.wgmma(i)", "tle.gpu.wgmma is not supported [unsupported]"),
        ("tl.extra.libdevice.j9(i)", "libdevice.j9 is not supported [unsupported]"),
        ("i.sideways()", "no attribute 'sideways'"),
        ("missing + 1", "'missing' is not defined"),
        ("for _ in range(n):\n    return x + n", "from inside a run-time loop [unsupported]"),
        ("for k in (0, 1):\n    if n:\n        break\n    y = k\ny", "'y' is set in only one arm"),
        ("for _ in range(0, n, 0):\n    pass", "step must not be zero"),
        ("for _ in range(i):\n    pass", "bounds must be scalar integers"),
        ("for _ in tl.static_range(n):\n    pass", "must be known at compile time"),
        ("for k in range(n):\n    y = k\ny", "'y' is set only inside the loop on line 17"),
        (
            "y = 0\nfor _ in range(n):\n    y += i\n",
            "is int32 before the loop on line 18, but int32[8]",
        ),
        ("if n:\n    y = 1\ny", "'y' is set in only one arm"),
        (
            "y = 1\nif n:\n    y = 0.5\ny",
            "is fp32 after one arm of the branch on line 18, but int32",
        ),
        ("if i > 0:\n    pass", "a condition must be a scalar"),
        ("return n", "a kernel cannot return a value"),
        ("lambda: 0", "is not supported in a kernel (Lambda)"),
        ("i[0] = 1", "values are immutable"),
        ("a, b = i", "cannot unpack int32[8] into 2 names"),
        ("i[n:]", "a slice's bound must be known at compile time"),
        ("i[8]", "axis 0 of int32[8] has no position 8"),
        ("i[4:2]", "takes nothing from axis 0"),
        ("i[i]", "tl.gather picks numbers"),
        ("x[0]", "use tl.load to read memory"),
        ("tle.extract_tile(i, 0, [3])", "does not divide into tiles of shape [3]"),
        ("tle.shard_id(tle.device_mesh(tle.MeshConfig(device=2)), 0)", "cannot launch the mesh"),
        ("i ** 2", "'**' does not take tensors"),
        ("math.sqrt(n)", "'math.sqrt' runs at compile time"),
        ("1 // 0", "ZeroDivisionError"),
        ("tl.arange(4, 4)", "must be positive, not 0"),
        ("size = 8\ntl.arange(0, size)", "annotate the parameter or variable as tl.constexpr"),
        ("i + tl.arange(0, 4)", "shapes [8] and [4] do not broadcast"),
        ("tl.reshape(i, 4, 4)", "cannot reshape int32[8] to [4, 4]"),
        ("tl.sum(i, 1)", "rank 1 has no axis 1"),
        ("i.to(tl.uint32) // n", "only one is signed"),
        ("i.to(tl.uint8) + 256", "256 is out of the range of uint8"),
        ("i.to(tl.float16, bitcast=True)", "their widths differ"),
        ("tl.exp(i)", "exp takes floats, not int32"),
        ("x.to(tl.int64)", "no conversion from pointer<fp32> to int64 [unsupported]"),
        ("x + 0.5", "offset must be an integer"),
        ("x - x", "does not take pointer<fp32> and pointer<fp32>"),
        ("x += n\nx.shape[0]", "a pointer that has been moved has no shape"),
        ("tl.load(n)", "expected a pointer"),
        ("tl.load(x + i, i)", "a mask must be boolean"),
        ("tl.load(x, other=0)", "'other' needs a mask"),
        ("tl.load(x, cache_modifier='.zz')", "cache_modifier must be one of"),
        ("tl.load(x, masks=True)", "unexpected keyword argument 'masks'"),
        ("tl.store(x, i)", "one pointer cannot be accessed with fp32[8]"),
        ("tl.global_ptr(x, i)", "has rank 2, but 1 indices"),
        ("tl.local_alloc((0,), tl.int8)", "extents must be positive"),
        ("tl.reduce(i, 0, waiting)", "may hold only arithmetic"),
        ("tl.reduce(i, 0, widening)", "the combiner must return (int32,)"),
        ("tl.static_assert(1 > 2, 'order')", "static assertion failed: order [assert]"),
        ("forever(n, n)", "in the call of 'forever'"),
        ("forever(n)", "calls are nested over 48 deep [limit]"),
        ("for _ in tl.static_range(10**12):\n    pass", "[limit]"),
        ("tl.zeros((2048, 2048), tl.int8)", "[limit]"),
    ],
)
def test_refusals(define, body, message):
    assert message in explain(define(body))


def test_an_error_shows_the_source_the_remedy_and_the_caller(define):
    header = HEADER.replace("forever(a)\n", "'é', tl.arange(0, a)\n")
    kernel = define("forever(n)", header)
    assert explain(kernel).replace(kernel.filename, "FILE").splitlines() == [
        "FILE:7:18: error: the end of tl.arange must be known at compile time, "
        "but is a run-time int32 [invalid]",
        "    return 'é', tl.arange(0, a)",
        "                ^",
        "FILE:7:18: note: annotate the parameter or variable as tl.constexpr",
        "FILE:17:5: note: called from here",
        "    forever(n)",
        "    ^",
    ]


def test_a_function_without_source_is_refused():
    namespace = {}
    exec("def kernel(x, n): pass", namespace)
    assert "cannot read the source of 'kernel'" in explain(KernelFunction(namespace["kernel"]))


def test_the_language_works_only_inside_a_kernel():
    with pytest.raises(RuntimeError, match="only inside"):
        tl.program_id(0)


@pytest.mark.parametrize(
    ("body", "forms"),
    [
        ("tl.load(x)", [Form.SPAN]),
        ("tl.load(tl.global_ptr(x, (0, 0)))", [Form.SHAPED]),
        ("tl.load(x + x.stride(0))", [Form.SPAN, Form.EXTENT, Form.EXTENT, Form.STRIDE]),
    ],
)
def test_a_tensor_is_passed_in_the_form_that_the_body_uses(define, body, forms):
    kernel = define(body)
    assert [each.form for each in lower(kernel, [MATRIX, Constant(1)]).operands] == forms
    assert kernel.uses_shapes == (forms != [Form.SPAN])


def test_a_loop_carries_only_what_changes(define):
    body = "for _ in range(n):\n    i += 1\n    if False:\n        x += 1"
    assert "-> (tensor<8xi32>) :" in lower(define(body), [MATRIX, EXTENT]).text


def test_the_hash_covers_helpers_and_globals(define):
    def get_key(old, new):
        header = HEADER.replace("import math", "SIZE = 4; UNUSED = 1")
        return define("widening(n, SIZE)", header.replace(old, new)).cache_key

    same = get_key("", "")
    assert get_key("UNUSED = 1", "UNUSED = 2") == same
    assert get_key("SIZE = 4", "SIZE = 8") != same
    assert get_key("tl.int64", "tl.int16") != same
