"""What all ops share, tried on a small one."""

from __future__ import annotations

import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import kernelopt
import kernelopt.language as tl
from kernelopt.ops.operators import Out, launch, operator
from kernelopt.ops.tensors import Tensor, check_integer, check_tensor, empty
from support.op_checks import assert_proved, assert_refused, assert_same_bits, to_numpy, to_torch


@kernelopt.jit(unproved="error")
def scale_kernel(x, out, factor):
    tl.require(out.shape[0] == x.shape[0], "out has the shape of x")
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    live = i < x.shape[0]
    tl.store(tl.global_ptr(out, (i,)), tl.load(tl.global_ptr(x, (i,)), live) * factor, live)


@operator
def _scale_for_test(x: Tensor, out: Out, factor: int, unused: Tensor | None) -> None:
    launch(scale_kernel, kernelopt.cdiv(len(x), 128), x, out, factor)


def scale(x, factor):
    check_tensor("x", x, (None,), ("float32", "float16"))
    check_integer("factor", factor, 1, 9)
    out = empty(x, x.shape, "bfloat16")
    _scale_for_test(x, out, factor, None)
    return out


X = np.arange(200, dtype=np.float32)


def test_results_are_like_the_arguments(run, torch):
    expected = (3 * X[1::2]).astype(ml_dtypes.bfloat16)
    assert_same_bits(run(scale, X[1::2], 3), expected)
    assert_same_bits(scale(to_torch(X[1::2]), 3), expected)
    assert scale(to_torch(X), 3).dtype == torch.bfloat16
    assert scale(torch.empty(7, device="meta"), 3).shape == (7,)


def test_copies_keep_strides_and_misalignment(torch):
    array = X.astype(ml_dtypes.float8_e4m3fn).reshape(10, 20)[1:, 3::2].T
    tensor = to_torch(array)
    assert (tensor.stride(), tensor.data_ptr() % 16) == ((2, 20), array.ctypes.data % 16)
    assert to_numpy(tensor).strides == array.strides
    assert_same_bits(tensor, array)


@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        (([1.0], 2), TypeError, "'x' must be a PyTorch tensor or a NumPy array, not a list"),
        ((X.astype("i4"), 2), kernelopt.LaunchError, "'x' holds int32; it must hold float32 or"),
        ((X.reshape(2, 100), 2), kernelopt.LaunchError, r"'x' has shape \[2, 100\]; .* \[any\]"),
        ((X, 2.0), TypeError, "'factor' must be an integer, not a float"),
        ((X, 10), kernelopt.LaunchError, "'factor' is 10; it must be from 1 to 9"),
    ],
)
def test_errors_name_the_argument(args, error, message):
    with pytest.raises(error, match=message):
        scale(*args)


def test_kernels_are_exported_and_their_masks_are_needed(tools):
    assert_refused(lambda: scale(X, 2), scale_kernel, "factor, live)", "factor)")
    assert_proved(lambda: scale(X, 2), tools)


def test_pytorch_is_not_needed_and_may_be_imported_late(torch):
    script = """
import sys
from test_op_frame import X, scale
scale(X, 2)
assert "torch" not in sys.modules
import torch
compiled = torch.compile(scale, fullgraph=True, dynamic=True, backend="aot_eager")
assert compiled(torch.ones(300), 2).tolist() == [2] * 300
with torch.compiler.set_stance("fail_on_recompile"):
    assert compiled(torch.ones(50), 3).tolist() == [3] * 50
"""
    subprocess.run(
        [sys.executable, "-c", script],
        check=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
