"""The launcher holds a launch to every fact that a proof has used."""

import numpy as np
import pytest

from support.harness import Status


@pytest.mark.parametrize(
    ("flag", "n", "status"),
    [(1, 3, Status.DONE), (1, 4, Status.REFUSED_BY_LAUNCHER), (0, 4, Status.DONE)],
)
def test_a_require_in_a_branch_is_an_implication(tools, flag, n, status):
    source = """
    kernel.func @sometimes(%x: memref<?xi32>, %flag: i1, %n: i32) {
      scf.if %flag {
        %length = kernel.dim %x, 0 : memref<?xi32> -> i32
        %inside = arith.cmpi ult, %n, %length : i32
        kernel.require %inside, "n is an index of x"
        %p = kernel.global_ptr %x[%n] : memref<?xi32>[i32]
        kernel.store %p, %n : !kernel.ptr<i32, global>
      }
      kernel.return
    }"""
    outcome = tools.launch(source, np.zeros(4, np.int32), flag, n).expect(status)
    assert ("n is an index of x" in outcome.stderr) == (status != Status.DONE)


@pytest.mark.parametrize(
    ("rows", "status"),
    [(2**31 - 2**20, Status.DONE), (2**31 - 2**20 + 1, Status.REFUSED_BY_LAUNCHER)],
)
def test_an_extent_read_as_i32_leaves_room_for_a_tile(tools, rows, status):
    source = """
    kernel.func @measure(%x: memref<?x?xi8>) {
      %rows = kernel.dim %x, 0 : memref<?x?xi8> -> i32
      kernel.print "rows", %rows : i32
      kernel.return
    }"""
    tools.launch(source, np.zeros((rows, 0), np.int8)).expect(status)


PRODUCT = """
kernel.func @product(%x: memref<?xi32>, %rows: i32, %columns: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %size = arith.muli %rows, %columns : i32
  %fits = arith.cmpi sle, %size, %n : i32
  kernel.require %fits, "the matrix fits"
  scf.for %r = %zero to %rows step %one : i32 {
    scf.for %c = %zero to %columns step %one : i32 {
      %row = arith.muli %r, %columns : i32
      %i = arith.addi %row, %c : i32
      %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
      kernel.store %p, %i : !kernel.ptr<i32, global>
    }
  }
  kernel.return
}"""


def test_a_product_that_fits_is_launched(tools):
    assert tools.run(PRODUCT, np.zeros(6, np.int32), 2, 3)[0].tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(("rows", "columns"), [(1 << 16, 1 << 16), (2, 1 << 30)])
def test_a_product_that_fits_only_by_wrapping_is_not(tools, rows, columns):
    tools.launch(PRODUCT, np.zeros(6, np.int32), rows, columns).expect(Status.REFUSED_BY_LAUNCHER)


@pytest.mark.parametrize(
    ("blocks", "status"), [(2048, Status.DONE), (2049, Status.REFUSED_BY_LAUNCHER)]
)
def test_only_a_grid_that_would_wrap_is_refused(tools, blocks, status):
    source = """
    kernel.func @spread(%x: memref<?xi32>) attributes {num_warps = 1} {
      %block = kernel.program_id x
      %pitch = arith.constant 1048576 : i32
      %i = arith.muli %block, %pitch : i32
      %n = kernel.dim %x, 0 : memref<?xi32> -> i32
      %live = arith.cmpi slt, %i, %n : i32
      %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
      kernel.store %p, %i mask %live : !kernel.ptr<i32, global>
      kernel.return
    }"""
    tools.launch(source, np.zeros(4, np.int32), grid=blocks).expect(status)


def test_a_scalar_that_no_proof_needs_may_wrap(tools):
    source = """
    kernel.func @hash(%x: memref<8xi32>, %seed: i32) {
      %prime = arith.constant 1000003 : i32
      %seven = arith.constant 7 : i32
      %mixed = arith.muli %seed, %prime : i32
      %i = arith.andi %mixed, %seven : i32
      %p = kernel.global_ptr %x[%i] : memref<8xi32>[i32]
      kernel.store %p, %mixed : !kernel.ptr<i32, global>
      kernel.return
    }"""
    mixed = (np.int32([2**31 - 1]) * 1000003)[0]
    assert tools.run(source, np.zeros(8, np.int32), 2**31 - 1)[0][mixed & 7] == mixed
