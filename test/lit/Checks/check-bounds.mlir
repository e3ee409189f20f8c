// What the bounds check adds to a kernel that it accepts.
// RUN: kernel-opt %s --kernel-check-bounds | FileCheck %s --implicit-check-not=kernel.guard --implicit-check-not=kernel.assert

// CHECK-LABEL: @a_guarded_access_is_checked_and_masked
// CHECK: kernel.guard
// CHECK: kernel.store %{{.*}} mask
kernel.func @a_guarded_access_is_checked_and_masked(%x: memref<?xi32>, %i: i32) {
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  kernel.store %p, %i {guarded} : !kernel.ptr<i32, global>
  kernel.return
}

// CHECK-LABEL: @a_proof_makes_the_guard_needless
// CHECK-NOT: {{kernel.require|mask}}
kernel.func @a_proof_makes_the_guard_needless(%x: memref<128xi32>) {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %x[%lane] : memref<128xi32>[tensor<128xi32>]
  kernel.store %p, %lane {guarded} : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @only_the_unproved_dimension_is_guarded
// CHECK: kernel.guard {{.*}}dimension 0
kernel.func @only_the_unproved_dimension_is_guarded(%x: memref<?x128xi32>, %row: i32) {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %x[%row, %lane] : memref<?x128xi32>[i32, tensor<128xi32>]
  kernel.store %p, %lane {guarded} : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @a_product_that_could_wrap_gets_a_launch_check
// CHECK: kernel.num_programs x
// CHECK: kernel.require
kernel.func @a_product_that_could_wrap_gets_a_launch_check(%x: memref<128xi32>) {
  %c128 = arith.constant 128 : i32
  %c1024 = arith.constant 1024 : i32
  %block = kernel.program_id x
  %i = arith.muli %block, %c1024 : i32
  %live = arith.cmpi slt, %i, %c128 : i32
  %p = kernel.global_ptr %x[%i] : memref<128xi32>[i32]
  kernel.store %p, %i mask %live : !kernel.ptr<i32, global>
  kernel.return
}

// CHECK-LABEL: @an_unsigned_test_needs_no_launch_check
// CHECK-NOT: kernel.require
kernel.func @an_unsigned_test_needs_no_launch_check(%x: memref<128xi32>) {
  %c128 = arith.constant 128 : i32
  %c1024 = arith.constant 1024 : i32
  %block = kernel.program_id x
  %i = arith.muli %block, %c1024 : i32
  %live = arith.cmpi ult, %i, %c128 : i32
  %p = kernel.global_ptr %x[%i] : memref<128xi32>[i32]
  kernel.store %p, %i mask %live : !kernel.ptr<i32, global>
  kernel.return
}

// CHECK-LABEL: @a_view_at_any_offset_is_checked_on_the_device
// CHECK-DAG: kernel.assert {{.*}} fault out_of_bounds
// CHECK-DAG: kernel.assert {{.*}} fault misaligned
kernel.func @a_view_at_any_offset_is_checked_on_the_device(%x: memref<128xi32> {kernel.align = 16}, %offset: i32) {
  %c0 = arith.constant 0 : i32
  %part = kernel.view %x[%offset : i32] {align = 16} : memref<128xi32> -> memref<4xi32>
  %p = kernel.global_ptr %part[%c0] : memref<4xi32>[i32]
  kernel.store %p, %c0 : !kernel.ptr<i32, global>
  kernel.return
}

// CHECK-LABEL: @a_proved_view_costs_nothing
kernel.func @a_proved_view_costs_nothing(%x: memref<128xi32> {kernel.align = 16}, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c124 = arith.constant 124 : i32
  %offset = arith.andi %n, %c124 : i32
  %part = kernel.view %x[%offset : i32] {align = 16} : memref<128xi32> -> memref<4xi32>
  %p = kernel.global_ptr %part[%c0] : memref<4xi32>[i32]
  kernel.store %p, %c0 : !kernel.ptr<i32, global>
  kernel.return
}

// CHECK-LABEL: @only_an_unknown_step_is_checked
// CHECK: scf.for
// CHECK: kernel.assert {{.*}}step
// CHECK: scf.for
kernel.func @only_an_unknown_step_is_checked(%x: memref<1xi32>) {
  %c0 = arith.constant 0 : i32
  %c8 = arith.constant 8 : i32
  %blocks = kernel.num_programs x
  scf.for %i = %c0 to %c8 step %blocks : i32 {
    kernel.print "i", %i : i32
  }
  %p = kernel.global_ptr %x[%c0] : memref<1xi32>[i32]
  %step = kernel.load %p : !kernel.ptr<i32, global>
  scf.for %i = %c0 to %c8 step %step : i32 {
    kernel.print "i", %i : i32
  }
  kernel.return
}
