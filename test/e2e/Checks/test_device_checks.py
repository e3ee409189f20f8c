"""Guards, asserts and views fail on the device, and the host hears where and why."""

import re

import numpy as np
import pytest

from support.harness import Status

GATHER = """kernel.func @gather(%ids: memref<2x4xi32>, %x: memref<?xi32>) {
  %block = kernel.program_id x
  %lane = kernel.iota : tensor<4xi32>
  %p = kernel.global_ptr %ids[%block, %lane] : memref<2x4xi32>[i32, tensor<4xi32>]
  %i = kernel.load %p {guarded} : tensor<4x!kernel.ptr<i32, global>>
  %fill = arith.constant dense<-5> : tensor<4xi32>
  %all = arith.constant dense<true> : tensor<4xi1>
  %q = kernel.global_ptr %x[%i] : memref<?xi32>[tensor<4xi32>]
  %y = ACCESS {guarded} : tensor<4x!kernel.ptr<i32, global>>
  kernel.print "y", %y : tensor<4xi32>
  kernel.return
}"""


def get_printed(outcome):
    return sorted(int(line.split()[-1]) for line in outcome.stdout.splitlines())


@pytest.mark.parametrize(
    ("access", "skipped"),
    [("kernel.load %q mask %all other %fill", -5), ("kernel.atomic add %q, %fill", 0)],
)
@pytest.mark.parametrize("index", [-1, 77])
def test_a_failed_guard_skips_one_element_and_says_which(tools, access, skipped, index):
    ids, x = np.int32([[0, 1, 2, 3], [4, 5, index, 6]]), np.full(77, 9, np.int32)
    outcome = tools.launch(GATHER.replace("ACCESS", access), ids, x, grid=2)
    outcome.expect(Status.FAULT, "out-of-bounds")
    assert get_printed(outcome) == [skipped] + [9] * 7
    assert "kernel.mlir:9:" in outcome.stderr
    assert re.search(r"block \(?1\b", outcome.stderr)
    assert f"index {index}" in outcome.stderr


def test_a_guard_ignores_elements_that_the_mask_disables(tools):
    source = GATHER.replace("ACCESS", "kernel.load %q mask %all").replace("true", "[1, 1, 0, 1]")
    ids = np.int32([[0, 1, -9, 3], [4, 5, 99, 6]])
    outcome = tools.launch(source, ids, np.ones(7, np.int32), grid=2).expect()
    assert get_printed(outcome) == [0] * 2 + [1] * 6


@pytest.mark.parametrize(("row", "status"), [(0, Status.DONE), (1 << 16, Status.FAULT)])
def test_a_guard_fails_when_its_index_wraps_back_into_bounds(tools, row, status):
    source = """
    kernel.func @wraps(%rows: memref<1xi32>, %x: memref<?xi32>) {
      %zero = arith.constant 0 : i32
      %pitch = arith.constant 65536 : i32
      %p = kernel.global_ptr %rows[%zero] : memref<1xi32>[i32]
      %row = kernel.load %p : !kernel.ptr<i32, global>
      %i = arith.muli %row, %pitch : i32
      %q = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
      kernel.store %q, %row {guarded} : !kernel.ptr<i32, global>
      kernel.return
    }"""
    tools.launch(source, np.int32([row]), np.zeros(4, np.int32)).expect(status)


def test_a_select_that_bounds_a_guarded_loads_index_draws_a_warning(tools):
    source = """
    kernel.func @hides(%x: memref<?xi32>, %n: i32) {
      %lane = kernel.iota : tensor<128xi32>
      %ns = kernel.splat %n : tensor<128xi32>
      %eight = arith.constant dense<8> : tensor<128xi32>
      %live = arith.cmpi slt, %lane, %ns : tensor<128xi32>
      %p = kernel.global_ptr %x[%lane] : memref<?xi32>[tensor<128xi32>]
      %value = kernel.load %p {guarded} : tensor<128x!kernel.ptr<i32, global>>
      %y = arith.select %live, %value, %lane : tensor<128xi1>, tensor<128xi32>
      kernel.print "y", %y : tensor<128xi32>
      kernel.return
    }"""
    assert "warning" in tools.compile(source).expect().stderr
    assert not tools.compile(source.replace("%p {", "%p mask %live {")).expect().stderr
    assert not tools.compile(source.replace("slt, %lane", "slt, %eight")).expect().stderr


@pytest.mark.parametrize("warps", [1, 8])
def test_a_failed_assert_ends_its_whole_block_and_no_other(tools, warps):
    source = rf"""kernel.func @check(%flags: memref<2x256xi1>) attributes {{num_warps = {warps}}} {{
      %block = kernel.program_id x
      %lane = kernel.iota : tensor<256xi32>
      %p = kernel.global_ptr %flags[%block, %lane] : memref<2x256xi1>[i32, tensor<256xi32>]
      %good = kernel.load %p {{guarded}} : tensor<256x!kernel.ptr<i1, global>>
      kernel.assert %good, "100%s \"sure\" %n" : tensor<256xi1>
      kernel.barrier
      %blocks = kernel.splat %block : tensor<256xi32>
      kernel.print "alive", %blocks : tensor<256xi32>
      kernel.return
    }}"""
    flags = np.ones((2, 256), bool)
    flags[0, 201] = False
    outcome = tools.launch(source, flags, grid=2).expect(Status.FAULT, "assert")
    assert get_printed(outcome) == [1] * 256
    assert all(part in outcome.stderr for part in ("kernel.mlir:6:", '100%s "sure" %n', "201"))


VIEW = """
kernel.func @rows(%x: memref<?xi32> {kernel.align = 16}, %words: memref<3xi64>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %p0 = kernel.global_ptr %words[%c0] : memref<3xi64>[i32]
  %p1 = kernel.global_ptr %words[%c1] : memref<3xi64>[i32]
  %p2 = kernel.global_ptr %words[%c2] : memref<3xi64>[i32]
  %offset = kernel.load %p0 : !kernel.ptr<i64, global>
  %rows = kernel.load %p1 : !kernel.ptr<i64, global>
  %pitch = kernel.load %p2 : !kernel.ptr<i64, global>
  %view = kernel.view %x[%offset : i64] extents [%rows : i64] strides [%pitch : i64] {align = 16}
      : memref<?xi32> -> memref<?x2xi32, strided<[?, 1]>>
  %first = arith.constant 0 : i64
  %step = arith.constant 1 : i64
  scf.for %row = %first to %rows step %step : i64 {
    %q = kernel.global_ptr %view[%row, %c1] : memref<?x2xi32, strided<[?, 1]>>[i64, i32]
    kernel.store %q, %c1 : !kernel.ptr<i32, global>
  }
  kernel.return
}"""


@pytest.mark.parametrize(
    ("words", "written"), [((4, 3, 5), [5, 10, 15]), ((16, 0, 2), []), ((0, 2, 0), [1])]
)
def test_a_view_that_fits(tools, words, written):
    x = tools.run(VIEW, np.zeros(16, np.int32), np.int64(words))[0]
    assert np.flatnonzero(x).tolist() == written


@pytest.mark.parametrize(
    ("words", "tag"),
    [
        ((8, 2, 7), "out-of-bounds"),
        ((-4, 1, 2), "out-of-bounds"),
        ((0, -1, 2), "out-of-bounds"),
        ((4, 2, -8), "out-of-bounds"),
        ((1 << 62, 1, 2), "out-of-bounds"),
        ((0, 5, 1 << 62), "out-of-bounds"),
        ((0, (1 << 63) - 1, (1 << 63) - 1), "out-of-bounds"),
        ((2, 1, 2), "misaligned-vector"),
    ],
)
def test_a_view_that_does_not(tools, words, tag):
    tools.launch(VIEW, np.zeros(16, np.int32), np.int64(words)).expect(Status.FAULT, tag)
