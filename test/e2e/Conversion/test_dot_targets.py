"""`kernel.dot` on every target, and what becomes of a schedule that has been tampered with."""

import re

import numpy as np
import pytest

from support.assembly import assert_assembles
from support.harness import ARCHITECTURES, Status

SQUARE = """
kernel.func @square(%x: memref<4096xi8> {kernel.align = 16},
    %out: memref<4096xSUM> {kernel.align = 16}) attributes {num_warps = 4} {
  %i = kernel.iota : tensor<64x64xi32>
  %p = kernel.global_ptr %x[%i] : memref<4096xi8>[tensor<64x64xi32>]
  %bytes = kernel.load %p : tensor<64x64x!kernel.ptr<i8, global>>
  %buffer = kernel.local_alloc : !kernel.smem<4096xFACTOR>
  %s = kernel.local_ptr %buffer[%i] : !kernel.smem<4096xFACTOR>[tensor<64x64xi32>]
  %numbers = CAST %bytes : tensor<64x64xi8> to tensor<64x64xFACTOR>
  kernel.store %s, %numbers : tensor<64x64x!kernel.ptr<FACTOR, shared>>
  %a = kernel.load %s : tensor<64x64x!kernel.ptr<FACTOR, shared>>
  %zero = arith.constant dense<ZERO> : tensor<64x64xSUM>
  %sums = kernel.dot %a, %a, %zero FLAGS
      : tensor<64x64xFACTOR>, tensor<64x64xFACTOR> -> tensor<64x64xSUM>
  %q = kernel.global_ptr %out[%i] : memref<4096xSUM>[tensor<64x64xi32>]
  kernel.store %q, %sums : tensor<64x64x!kernel.ptr<SUM, global>>
  kernel.return
}"""
X = np.random.default_rng(0).integers(-4, 5, (64, 64), np.int8)


def spell(factor):
    words = {"SUM": "f32", "ZERO": "0.0", "CAST": "arith.sitofp"}
    if factor == "i8":
        words = {"SUM": "i32", "ZERO": "0", "CAST": "arith.bitcast"}
    words |= {"FACTOR": factor, "FLAGS": "{tf32}" if factor == "f32" else ""}
    return re.sub("|".join(words), lambda word: words[word[0]], SQUARE)


def launch(tools, source, *flags, sums=np.float32):
    return tools.launch(source, X.ravel(), np.zeros(4096, sums), flags=flags, device="sim")


def assert_is_square(outcome):
    np.testing.assert_array_equal(outcome.expect().arguments[1], (X.astype(int) @ X).ravel())


@pytest.mark.parametrize("factor", ["bf16", "f8E4M3FN", "i8", "f32"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_target_takes_its_tensor_cores(tools, ptxas, architecture, factor):
    flag, sums = f"--arch={architecture}", np.int32 if factor == "i8" else np.float32
    assert_is_square(launch(tools, spell(factor), flag, sums=sums))
    ptx = tools.compile(spell(factor), flag).expect().stdout
    wanted = ["wgmma.mma_async"] if architecture == "sm_90a" else ["mma.sync", "ldmatrix"]
    assert all(instruction in ptx for instruction in wanted)
    if factor == "f8E4M3FN":
        assert (".e4m3.e4m3" in ptx) == (architecture in ("sm_89", "sm_90a", "sm_120"))
    assert_assembles(ptxas, ptx, architecture)


@pytest.fixture
def scheduled(tools):
    return tools.opt(spell("bf16"), "--kernel-schedule").expect().stdout


def test_a_schedule_runs_only_as_it_is_and_on_its_target(tools, scheduled):
    assert "sched.async_dot" in scheduled
    assert_is_square(launch(tools, scheduled, "--as-is"))
    launch(tools, scheduled).expect(Status.REFUSED_BY_COMPILER, "unsupported")
    as_is = launch(tools, scheduled, "--as-is", "--arch=sm_80")
    as_is.expect(Status.REFUSED_BY_COMPILER, "unsupported")


def test_the_simulator_computes_only_at_the_wait(tools, scheduled):
    assert scheduled.count("pending 0") == 1
    launch(tools, scheduled.replace("pending 0", "pending 1"), "--as-is").expect(
        Status.FAULT, "race"
    )


@pytest.mark.parametrize(
    ("old", "new", "flaw"),
    [
        ("lanes = [2, 4, 64, 128, 256]", "lanes = [4, 2, 64, 128, 256]", "tensor cores' layouts"),
        ("warps = [1024, 2048]", "warps = [2048, 1024]", "64 adjacent rows"),
        ("swizzle = [1, 2, 4,", "swizzle = [2, 1, 4,", "cannot read in place"),
    ],
)
def test_the_recheck_refuses_what_no_instruction_can_run(tools, scheduled, old, new, flaw):
    assert old in scheduled
    outcome = tools.opt(scheduled.replace(old, new), "--kernel-verify-schedule")
    assert flaw in outcome.expect(Status.REFUSED_BY_COMPILER, "unsupported").stderr
