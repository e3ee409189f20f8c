// RUN: kernel-opt %s --split-input-file --verify-diagnostics --kernel-check-races | FileCheck %s

// CHECK-LABEL: @a_row_for_each_block
// CHECK-SAME: sched.races = [{buffer = "out", launch = "checked", proved = true}]
// CHECK: kernel.require {{.*}}one block along y
// CHECK: kernel.require {{.*}}one block along z
// CHECK-NOT: kernel.require
kernel.func @a_row_for_each_block(%out: memref<?x?xi32>) {
  %p = kernel.program_id x
  %zero = arith.constant 0 : i32
  %at = kernel.global_ptr %out[%p, %zero] : memref<?x?xi32>[i32, i32]
  kernel.store %at, %p : !kernel.ptr<i32, global>
  kernel.return
}

// -----

// CHECK-LABEL: @atomics_need_no_launch_check
// CHECK-SAME: launch = "any"
// CHECK-NOT: kernel.require
kernel.func @atomics_need_no_launch_check(%out: memref<i32>) {
  %p = kernel.program_id x
  %at = kernel.global_ptr %out[] : memref<i32>[]
  %old = kernel.atomic add %at, %p : !kernel.ptr<i32, global>
  kernel.return
}

// -----

kernel.func @an_atomic_of_one_block_is_a_plain_write(%out: memref<i32>) {
  %p = kernel.program_id x
  %at = kernel.global_ptr %out[] : memref<i32>[]
  // expected-error @+3 {{this atomic of 'out' can race with another block's atomic [race]}}
  // expected-note @+2 {{both touch out[]}}
  // expected-note @+1 {{give each block its own elements}}
  %old = kernel.atomic add %at, %p scope block : !kernel.ptr<i32, global>
  kernel.return
}

// -----

kernel.func @an_unordered_store_still_races_with_a_load(%out: memref<i32>) {
  %p = kernel.program_id x
  %at = kernel.global_ptr %out[] : memref<i32>[]
  // expected-error @+3 {{this store of 'out' can race with another block's load [race]}}
  // expected-note @+2 {{both touch out[]}}
  // expected-note @+1 {{put a grid barrier}}
  kernel.store %at, %p {unordered} : !kernel.ptr<i32, global>
  // expected-note @below {{this is that load}}
  %seen = kernel.load %at : !kernel.ptr<i32, global>
  kernel.return
}

// -----

kernel.func @a_barrier_in_a_branch_separates_nothing(%out: memref<i32>, %waits: i1) {
  %p = kernel.program_id x
  %at = kernel.global_ptr %out[] : memref<i32>[]
  // expected-error @+3 {{can race with another block's load [race]}}
  // expected-note @+2 {{both touch out[]}}
  // expected-note @+1 {{put a grid barrier}}
  %old = kernel.atomic add %at, %p : !kernel.ptr<i32, global>
  scf.if %waits {
    kernel.grid_barrier
  }
  // expected-note @below {{this is that load}}
  %seen = kernel.load %at : !kernel.ptr<i32, global>
  kernel.return
}

// -----

kernel.func @a_forged_counter_is_judged_like_any_buffer() {
  %p = kernel.program_id x
  %word = kernel.workspace {kernel.grid_counter} : memref<1xi32>
  %zero = arith.constant 0 : i32
  %at = kernel.global_ptr %word[%zero] : memref<1xi32>[i32]
  // expected-error @+3 {{[race]}}
  // expected-note @+2 {{both touch}}
  // expected-note @+1 {{give each block its own elements}}
  kernel.store %at, %p : !kernel.ptr<i32, global>
  kernel.return
}
