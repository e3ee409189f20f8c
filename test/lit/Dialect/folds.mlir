// RUN: kernel-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @static_measures_are_constants
// CHECK-DAG: %[[ROWS:.*]] = arith.constant 5 : i32
// CHECK-DAG: %[[PITCH:.*]] = arith.constant 7 : i64
// CHECK: return %[[ROWS]], %[[PITCH]]
func.func @static_measures_are_constants(%x: memref<5x7xf32>) -> (i32, i64) {
  %rows = kernel.dim %x, 0 : memref<5x7xf32> -> i32
  %pitch = kernel.stride %x, 0 : memref<5x7xf32> -> i64
  return %rows, %pitch : i32, i64
}

// CHECK-LABEL: @dynamic_and_oversized_measures_stay
// CHECK-NEXT: kernel.dim
// CHECK-NEXT: kernel.stride
func.func @dynamic_and_oversized_measures_stay(%x: memref<4294967296x?xi8>) -> (i32, i64) {
  %rows = kernel.dim %x, 0 : memref<4294967296x?xi8> -> i32
  %pitch = kernel.stride %x, 0 : memref<4294967296x?xi8> -> i64
  return %rows, %pitch : i32, i64
}

// CHECK-LABEL: @uniform_constants_change_shape
// CHECK-NEXT: %[[C:.*]] = arith.constant dense<3> : tensor<2x8xi32>
// CHECK-NEXT: return %[[C]]
func.func @uniform_constants_change_shape() -> tensor<2x8xi32> {
  %c = arith.constant 3 : i32
  %s = kernel.splat %c : tensor<8xi32>
  %r = kernel.reshape %s : tensor<8xi32> -> tensor<8x1xi32>
  %b = kernel.broadcast %r : tensor<8x1xi32> -> tensor<8x2xi32>
  %t = kernel.transpose %b [1, 0] : tensor<8x2xi32> -> tensor<2x8xi32>
  return %t : tensor<2x8xi32>
}

// CHECK-LABEL: @other_constants_keep_their_transpose
// CHECK: kernel.transpose
func.func @other_constants_keep_their_transpose() -> tensor<2x2xi32> {
  %c = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %t = kernel.transpose %c [1, 0] : tensor<2x2xi32> -> tensor<2x2xi32>
  return %t : tensor<2x2xi32>
}

// CHECK-LABEL: @rearrangements_that_change_nothing_vanish
// CHECK-NEXT: return %arg0
func.func @rearrangements_that_change_nothing_vanish(%x: tensor<4x4xi32>) -> tensor<4x4xi32> {
  %b = kernel.broadcast %x : tensor<4x4xi32> -> tensor<4x4xi32>
  %t = kernel.transpose %b [0, 1] : tensor<4x4xi32> -> tensor<4x4xi32>
  %c = sched.convert_layout %t : tensor<4x4xi32> -> tensor<4x4xi32>
  %flat = kernel.reshape %c : tensor<4x4xi32> -> tensor<16xi32>
  %back = kernel.reshape %flat : tensor<16xi32> -> tensor<4x4xi32>
  return %back : tensor<4x4xi32>
}

// CHECK-LABEL: @reshapes_merge
// CHECK-NEXT: %[[R:.*]] = kernel.reshape %arg0 : tensor<4x4xi32> -> tensor<2x8xi32>
// CHECK-NEXT: return %[[R]]
func.func @reshapes_merge(%x: tensor<4x4xi32>) -> tensor<2x8xi32> {
  %flat = kernel.reshape %x : tensor<4x4xi32> -> tensor<16xi32>
  %wide = kernel.reshape %flat : tensor<16xi32> -> tensor<2x8xi32>
  return %wide : tensor<2x8xi32>
}

// CHECK-LABEL: @only_a_zero_offset_vanishes
// CHECK: %[[ONE:.*]] = arith.constant 1
// CHECK-NEXT: %[[Q:.*]] = kernel.addptr %arg0, %[[ONE]]
// CHECK-NEXT: return %[[Q]]
func.func @only_a_zero_offset_vanishes(%p: !kernel.ptr<i32, global>) -> !kernel.ptr<i32, global> {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %same = kernel.addptr %p, %zero : !kernel.ptr<i32, global>, i32
  %next = kernel.addptr %same, %one : !kernel.ptr<i32, global>, i32
  return %next : !kernel.ptr<i32, global>
}

// CHECK-LABEL: @only_a_plain_load_is_dropped_when_unused
// CHECK-NEXT: kernel.load %{{.*}} {is_volatile}
// CHECK-NEXT: kernel.atomic
// CHECK-NEXT: kernel.barrier
// CHECK-NEXT: kernel.require
// CHECK-NEXT: kernel.assert
// CHECK-NEXT: kernel.print
// CHECK-NEXT: return
func.func @only_a_plain_load_is_dropped_when_unused(%p: !kernel.ptr<i32, global>, %x: i32, %c: i1) {
  %a = kernel.load %p : !kernel.ptr<i32, global>
  %b = kernel.load %p {is_volatile} : !kernel.ptr<i32, global>
  %d = kernel.atomic add %p, %x : !kernel.ptr<i32, global>
  kernel.barrier
  kernel.require %c, "launch"
  kernel.assert %c, "device" : i1
  kernel.print "reached"
  return
}
