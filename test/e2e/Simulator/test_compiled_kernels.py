"""The simulator on code that the compiler made, whole or with its schedule damaged."""

import re

import numpy as np
import pytest

from support.harness import Status
from support.manual import load_example

launches = load_example("launches")

BARRIER = re.compile(r"\s*kernel\.barrier\b")


@pytest.mark.parametrize(
    "launch", [launches.radix_histogram(1, 3000), launches.transpose()], ids=lambda x: x.kernel
)
def test_each_deleted_barrier_is_a_race(tools, launch):
    scheduled = tools.opt(launches.FOLDER / launch.file, "--kernel-schedule").expect().stdout
    lines = scheduled.splitlines()
    first = next(n for n, line in enumerate(lines) if f"@{launch.kernel}(" in line)
    last = next(n for n, line in enumerate(lines) if n > first and "kernel.return" in line)
    barriers = [n for n in range(first, last) if BARRIER.match(lines[n])]
    assert barriers

    def run(lines):
        flags = ["--as-is", f"--kernel={launch.kernel}"]
        source = "\n".join(lines)
        return tools.launch(source, *launch.arguments, grid=launch.grid, flags=flags, device="sim")

    run(lines).expect()
    for n in barriers:
        report = run(lines[:n] + lines[n + 1 :]).expect(Status.FAULT, "race").stderr
        places = sorted({int(line) for line in re.findall(r"kernel\.mlir:(\d+):", report)})
        assert len(places) == 2 and places[0] <= n < places[1], report


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_moving_a_narrow_float_keeps_its_bits(tools, element):
    buffer = f"memref<128x512x{element}>"
    values = f"tensor<512x{element}>"
    pointers = f"tensor<512x!kernel.ptr<{element}, global>>"
    source = f"""
      kernel.func @move(%in: {buffer} {{kernel.align = 16}}, %out: {buffer}, %trips: i32) {{
        %zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %rows = arith.constant 128 : i32
        %i = kernel.iota : tensor<512xi32>
        %nothing = arith.constant dense<0.0> : {values}
        scf.for %row = %zero to %rows step %one : i32 {{
          %from = kernel.global_ptr %in[%row, %i] : {buffer}[i32, tensor<512xi32>]
          %x = kernel.load %from : {pointers}
          %carried = scf.for %k = %zero to %trips step %one iter_args(%y = %nothing)
              -> {values} : i32 {{
            %is_first = arith.cmpi eq, %k, %zero : i32
            %next = arith.select %is_first, %x, %y : {values}
            scf.yield %next : {values}
          }}
          %to = kernel.global_ptr %out[%row, %i] : {buffer}[i32, tensor<512xi32>]
          kernel.store %to, %carried : {pointers}
        }}
        kernel.return
      }}"""
    every = np.arange(2**16, dtype=np.uint16).reshape(128, 512)
    every = every.view(np.float16) if element == "f16" else every
    assert tools.run(source, every, np.zeros_like(every), 2)[1].tobytes() == every.tobytes()


def test_unzeroed_workspace_is_junk(tools):
    source = """
      kernel.func @peek(%out: memref<2xi32>) {
        %zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %raw = kernel.workspace : memref<1xi32>
        %clean = kernel.workspace {zeroed} : memref<1xi32>
        %p = kernel.global_ptr %raw[%zero] : memref<1xi32>[i32]
        %q = kernel.global_ptr %clean[%zero] : memref<1xi32>[i32]
        %x = kernel.load %p : !kernel.ptr<i32, global>
        %y = kernel.load %q : !kernel.ptr<i32, global>
        %to_x = kernel.global_ptr %out[%zero] : memref<2xi32>[i32]
        %to_y = kernel.global_ptr %out[%one] : memref<2xi32>[i32]
        kernel.store %to_x, %x : !kernel.ptr<i32, global>
        kernel.store %to_y, %y : !kernel.ptr<i32, global>
        kernel.return
      }"""
    (out,) = tools.run(source, np.ones(2, np.int32), device="sim")
    assert out.tolist() == [0x7B7B7B7B, 0]


#: Each block counts itself, unless an assert ends it, and waits until `wanted` have.
GRID_BARRIER = """
  kernel.func @wait(%count: memref<1xi32>, %wanted: i32, %doomed: i32)
      attributes {num_warps = 2} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %block = kernel.program_id x
    %spared = arith.cmpi ne, %block, %doomed : i32
    kernel.assert %spared, "this block goes on" : i1
    %p = kernel.global_ptr %count[%zero] : memref<1xi32>[i32]
    %old = kernel.atomic add %p, %one ordering release : !kernel.ptr<i32, global>
    scf.while : () -> () {
      %seen = kernel.atomic add %p, %zero ordering acquire : !kernel.ptr<i32, global>
      %early = arith.cmpi slt, %seen, %wanted : i32
      scf.condition(%early)
    } do {
      scf.yield
    }
    kernel.return
  }"""


@pytest.mark.parametrize(
    ("wanted", "doomed", "tags"), [(20, -1, []), (21, -1, ["deadlock"]), (20, 7, ["assert"])]
)
def test_blocks_that_wait_for_each_other(tools, wanted, doomed, tags):
    count = np.zeros(1, np.int32)
    outcome = tools.launch(GRID_BARRIER, count, wanted, doomed, grid=20, device="sim")
    assert outcome.tags == tags
    outcome.expect(Status.FAULT if tags else Status.DONE)
