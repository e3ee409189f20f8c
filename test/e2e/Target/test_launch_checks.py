"""The launcher computes a require's condition exactly as the kernel would."""

import itertools

import numpy as np
import pytest

import kernelopt

OPS = [
    "addi",
    "subi",
    "muli",
    "divsi",
    "divui",
    "ceildivsi",
    "ceildivui",
    "floordivsi",
    "remsi",
    "remui",
    "andi",
    "ori",
    "xori",
    "shli",
    "shrsi",
    "shrui",
    "minsi",
    "minui",
    "maxsi",
    "maxui",
]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
CORNERS = (-(2**31), -7, -1, 0, 1, 5, 32, 2**31 - 1)


def test_every_op_agrees_with_the_device():
    lines = [f"%v{n} = arith.{op} %a, %b : i32" for n, op in enumerate(OPS)]
    for n, predicate in enumerate(PREDICATES, len(OPS)):
        lines.append(f"%c{n} = arith.cmpi {predicate}, %a, %b : i32")
        lines.append(f"%v{n} = arith.select %c{n}, %a, %b : i32")
    # One sum with odd weights stands for all of them.
    lines.append("%s0 = arith.constant 0 : i64\n%w = arith.constant 1000003 : i64")
    count = len(OPS) + len(PREDICATES)
    for n in range(count):
        lines.append(f"%e{n} = arith.ext{'su'[n % 2]}i %v{n} : i32 to i64")
        lines.append(
            f"%m{n} = arith.muli %s{n}, %w : i64\n%s{n + 1} = arith.addi %m{n}, %e{n} : i64"
        )
    body = "\n".join(lines)
    source = f"""
kernel.func @compute(%a: i32, %b: i32, %out: memref<1xi64>) {{
  {body}
  %p = kernel.global_ptr %out[%s0] : memref<1xi64>[i64]
  kernel.store %p, %s{count} : !kernel.ptr<i64, global>
  kernel.return
}}
kernel.func @check(%a: i32, %b: i32, %sum: i64) {{
  {body}
  %agrees = arith.cmpi eq, %s{count}, %sum : i64
  kernel.require %agrees, "the sums agree"
  kernel.return
}}"""
    compute, check = (kernelopt.MLIRKernel(source, kernel=name) for name in ("compute", "check"))
    out = np.zeros(1, np.int64)
    for a, b in itertools.product(CORNERS, repeat=2):
        compute[1](a, b, out)
        check[1](a, b, out[0])
        with pytest.raises(kernelopt.LaunchError, match="the sums agree"):
            check[1](a, b, out[0] ^ 1)


def test_a_require_in_a_branch_is_an_implication():
    kernel = kernelopt.MLIRKernel("""
kernel.func @k(%outer: i1, %inner: i1, %holds: i1) {
  scf.if %outer {
    scf.if %inner {
    } else {
      kernel.require %holds, "it holds"
    }
  }
  kernel.return
}""")
    refused = []
    for flags in itertools.product((False, True), repeat=3):
        try:
            kernel[1](*flags)
        except kernelopt.LaunchError:
            refused.append(flags)
    assert refused == [(True, False, False)]


def test_a_row_major_stride_comes_from_the_extents():
    kernel = kernelopt.MLIRKernel("""
kernel.func @k(%x: memref<?x?x2xf32>, %n: i64) {
  %stride = kernel.stride %x, 0 : memref<?x?x2xf32> -> i64
  %same = arith.cmpi eq, %stride, %n : i64
  kernel.require %same, "n is the stride"
  kernel.return
}""")
    one_row = np.zeros((1, 3, 2), np.float32)
    kernel[1](np.lib.stride_tricks.as_strided(one_row, strides=(400, 8, 4)), 6)
    with pytest.raises(kernelopt.LaunchError, match=r"x.shape\[1\] = 3"):
        kernel[1](one_row, 100)
