// RUN: kernel-opt %s --kernel-normalize | FileCheck %s --implicit-check-not=func.call --implicit-check-not=kernel.addptr

func.func private @next(%p: !kernel.ptr<i32, global>) -> !kernel.ptr<i32, global> {
  %c1 = arith.constant 1 : i32
  %q = kernel.addptr %p, %c1 : !kernel.ptr<i32, global>, i32
  return %q : !kernel.ptr<i32, global>
}

// CHECK-LABEL: @calls_are_inlined_and_offsets_summed_in_64_bits
// CHECK: %[[P:.*]] = kernel.global_ptr %x[%{{.*}}] : memref<?xi32>[i64]
// CHECK-NEXT: kernel.store %[[P]]
kernel.func @calls_are_inlined_and_offsets_summed_in_64_bits(%x: memref<?xi32>, %i: i32) {
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  %q = func.call @next(%p) : (!kernel.ptr<i32, global>) -> !kernel.ptr<i32, global>
  kernel.store %q, %i : !kernel.ptr<i32, global>
  kernel.return
}

// CHECK-LABEL: @loops_carry_indices
// CHECK-NOT: scf.for {{.*}}!kernel.ptr
// CHECK: kernel.global_ptr %x
// CHECK-NEXT: kernel.store
kernel.func @loops_carry_indices(%x: memref<?xi32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %start = kernel.global_ptr %x[%c0] : memref<?xi32>[i32]
  scf.for %k = %c0 to %n step %c1 iter_args(%p = %start) -> !kernel.ptr<i32, global> : i32 {
    kernel.store %p, %k : !kernel.ptr<i32, global>
    %q = func.call @next(%p) : (!kernel.ptr<i32, global>) -> !kernel.ptr<i32, global>
    scf.yield %q : !kernel.ptr<i32, global>
  }
  kernel.return
}

// CHECK-LABEL: @a_choice_of_buffers_becomes_two_masked_accesses
// CHECK: kernel.global_ptr %a
// CHECK: kernel.store {{.*}} mask
// CHECK: kernel.global_ptr %b
// CHECK: kernel.store {{.*}} mask
kernel.func @a_choice_of_buffers_becomes_two_masked_accesses(%a: memref<?xi32>, %b: memref<?xi32>, %i: i32, %flag: i1) {
  %p = kernel.global_ptr %a[%i] : memref<?xi32>[i32]
  %q = kernel.global_ptr %b[%i] : memref<?xi32>[i32]
  %r = arith.select %flag, %p, %q : !kernel.ptr<i32, global>
  kernel.store %r, %i : !kernel.ptr<i32, global>
  kernel.return
}

// CHECK-LABEL: @a_choice_within_one_buffer_stays_one_access
// CHECK-NOT: mask
// CHECK: kernel.store
// CHECK-NOT: {{mask|kernel.store}}
kernel.func @a_choice_within_one_buffer_stays_one_access(%a: memref<?xi32>, %i: i32, %j: i32, %flag: i1) {
  %p = kernel.global_ptr %a[%i] : memref<?xi32>[i32]
  %q = kernel.global_ptr %a[%j] : memref<?xi32>[i32]
  %r = arith.select %flag, %p, %q : !kernel.ptr<i32, global>
  kernel.store %r, %i : !kernel.ptr<i32, global>
  kernel.return
}

// CHECK-LABEL: @poison_flags_go_and_others_stay
// CHECK-NEXT: arith.addi %n, %n : i32
// CHECK-NEXT: arith.divsi %{{.*}}, %n : i32
// CHECK-NEXT: arith.mulf %f, %f fastmath<contract> : f32
kernel.func @poison_flags_go_and_others_stay(%n: i32, %f: f32) {
  %sum = arith.addi %n, %n overflow<nsw, nuw> : i32
  %quotient = arith.divsi %sum, %n exact : i32
  %product = arith.mulf %f, %f fastmath<nnan, ninf, contract> : f32
  kernel.print "quotient", %quotient : i32
  kernel.print "product", %product : f32
  kernel.return
}

// CHECK-LABEL: @a_narrow_extent_is_a_launch_check
// CHECK: arith.constant 2146435072
// CHECK: kernel.require
// CHECK-NOT: kernel.require
kernel.func @a_narrow_extent_is_a_launch_check(%a: memref<?xi32>, %b: memref<?xi32>) {
  %narrow = kernel.dim %a, 0 : memref<?xi32> -> i32
  %wide = kernel.dim %b, 0 : memref<?xi32> -> i64
  kernel.print "narrow", %narrow : i32
  kernel.print "wide", %wide : i64
  kernel.return
}

// CHECK-LABEL: @an_offset_is_not_trusted
// CHECK-NOT: offset =
// CHECK: kernel.return
kernel.func @an_offset_is_not_trusted() {
  %c0 = arith.constant 0 : i32
  %s = kernel.local_alloc {offset = 64} : !kernel.smem<128xi32>
  %p = kernel.local_ptr %s[%c0] : !kernel.smem<128xi32>[i32]
  kernel.store %p, %c0 : !kernel.ptr<i32, shared>
  kernel.return
}
