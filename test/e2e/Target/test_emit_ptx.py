"""What LLVM is, and is not, allowed to do on the way to PTX."""

import re

import pytest

from support.locations import ROOT

EXAMPLES = ROOT / "docs" / "examples"


def compute(body):
    """Stores `%y`, which `body` computes from the arguments `%a`, `%b` and `%n`."""
    return f"""
kernel.func @k(%a: f32, %b: f32, %n: i32, %out: memref<1xf32>) attributes {{num_warps = 2}} {{
  %zero = arith.constant 0 : i32
  {body}
  %p = kernel.global_ptr %out[%zero] : memref<1xf32>[i32]
  kernel.store %p, %y : !kernel.ptr<f32, global>
  kernel.return
}}"""


@pytest.mark.parametrize("flags", ["", "fastmath<contract>"])
def test_fma_needs_contract(tools, flags):
    body = f"%m = arith.mulf %a, %a {flags} : f32\n%y = arith.addf %m, %b {flags} : f32"
    ptx = tools.compile(compute(body)).expect().stdout
    # Without its rounding mode, ptxas would fuse a multiplication itself.
    assert ("fma.rn.f32" in ptx, "mul.rn.f32" in ptx) == (bool(flags), not flags)


def test_libdevice_is_inlined_exact_and_keeps_subnormals(tools):
    body = "%s = math.sqrt %a : f32\n%t = math.erf %b : f32\n%y = arith.divf %s, %t : f32"
    ptx = tools.compile(compute(body)).expect().stdout
    assert "sqrt.rn.f32" in ptx
    assert "div.rn.f32" in ptx
    assert not re.search(r"\bcall\b|\.func|(fma|mul|add|div|sqrt)\.\w+\.ftz", ptx)


def test_the_block_size_is_required(tools):
    ptx = tools.compile(compute("%y = arith.negf %a : f32")).expect().stdout
    assert re.search(r"\.reqntid 64\b", ptx)


def test_a_long_loop_stays_a_loop(tools):
    body = """
  %one = arith.constant 1 : i32
  %many = arith.constant 4096 : i32
  %y = scf.for %i = %zero to %many step %one iter_args(%x = %a) -> f32 : i32 {
    %next = arith.mulf %x, %b : f32
    scf.yield %next : f32
  }"""
    assert 1 <= tools.compile(compute(body)).expect().stdout.count("mul.rn.f32") <= 16


@pytest.mark.parametrize(("arch", "is_early"), [("sm_89", False), ("sm_90a", True)])
def test_nothing_comes_before_the_wait_of_an_early_start(tools, arch, is_early):
    ptx = tools.compile(EXAMPLES / "masked-copy.mlir", f"--arch={arch}").expect().stdout
    assert ('"starts_early":true' in ptx.replace("\n// ", "")) == is_early
    before, *after = ptx.split("griddepcontrol.wait;")
    assert (len(after), "ld.global" in before) == (int(is_early), not is_early)
    if is_early:
        # Without this loop, ptxas moves loads above the wait.
        assert re.match(r"[^}]*%clock[^}]*bra.uni again", after[0])
