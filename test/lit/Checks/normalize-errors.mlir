// RUN: not kernel-opt %s --split-input-file --kernel-normalize -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:

kernel.func @another_dialects_store(%x: memref<i32>, %n: i32) {
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
  memref.store %n, %x[] : memref<i32>
  kernel.return
}

// -----

kernel.func @another_dialects_allocation() {
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
  %x = memref.alloc() : memref<4xi32>
  kernel.return
}

// -----

kernel.func @a_tile_without_elements() {
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
  %x = arith.constant dense<> : tensor<0xi32>
  kernel.return
}

// -----

kernel.func @a_cast_from_an_integer(%address: i64) {
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
  %p = builtin.unrealized_conversion_cast %address : i64 to !kernel.ptr<i32, global>
  %x = kernel.load %p : !kernel.ptr<i32, global>
  kernel.return
}

// -----

// CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
kernel.func @a_pointer_as_an_argument(%p: !kernel.ptr<i32, global>) {
  kernel.return
}

// -----

// CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
kernel.func @a_negative_stride(%x: memref<4xi32, strided<[-1]>>) {
  kernel.return
}

// -----

func.func private @elsewhere()

kernel.func @a_call_to_nothing() {
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
  func.call @elsewhere() : () -> ()
  kernel.return
}

// -----

kernel.func @a_pointer_outlives_its_buffer(%flag: i1) {
  %c0 = arith.constant 0 : i32
  %outer = kernel.local_alloc : !kernel.smem<128xi32>
  %q = kernel.local_ptr %outer[%c0] : !kernel.smem<128xi32>[i32]
  %r = scf.if %flag -> !kernel.ptr<i32, shared> {
    %inner = kernel.local_alloc : !kernel.smem<128xi32>
    %p = kernel.local_ptr %inner[%c0] : !kernel.smem<128xi32>[i32]
    // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
    scf.yield %p : !kernel.ptr<i32, shared>
  } else {
    scf.yield %q : !kernel.ptr<i32, shared>
  }
  kernel.store %r, %c0 : !kernel.ptr<i32, shared>
  kernel.return
}

// -----

kernel.func @a_negative_step(%n: i32) {
  %down = arith.constant -1 : i32
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
  scf.for %k = %n to %down step %down : i32 {
  }
  kernel.return
}

// -----

kernel.func @a_require_of_the_block() {
  %c8 = arith.constant 8 : i32
  %block = kernel.program_id x
  %few = arith.cmpi slt, %block, %c8 : i32
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
  kernel.require %few, "few blocks"
  kernel.return
}

// -----

kernel.func @a_require_under_data(%flags: memref<1xi1>, %holds: i1) {
  %c0 = arith.constant 0 : i32
  %p = kernel.global_ptr %flags[%c0] : memref<1xi1>[i32]
  %flag = kernel.load %p : !kernel.ptr<i1, global>
  scf.if %flag {
    // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
    kernel.require %holds, "it holds"
  }
  kernel.return
}

// -----

kernel.func @a_workspace_in_a_branch(%flag: i1) {
  scf.if %flag {
    // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
    %w = kernel.workspace : memref<128xi32>
  }
  kernel.return
}

// -----

kernel.func @a_combiner_with_an_effect() {
  %lane = kernel.iota : tensor<128xi32>
  %r = kernel.reduce %lane axis 0 : tensor<128xi32> -> i32 {
  ^bb0(%a: i32, %b: i32):
    // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[unsupported]
    kernel.print "a", %a : i32
    kernel.yield %a : i32
  }
  kernel.return
}

// -----

// CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[mutable-global]
memref.global "private" @counter : memref<1xi32> = dense<0>

kernel.func @a_global_that_is_not_constant() {
  %counter = memref.get_global @counter : memref<1xi32>
  kernel.return
}

// -----

memref.global "private" constant @table : memref<1xi32> = dense<0>

kernel.func @a_store_to_a_constant() {
  %c0 = arith.constant 0 : i32
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[mutable-global]
  %table = memref.get_global @table : memref<1xi32>
  %p = kernel.global_ptr %table[%c0] : memref<1xi32>[i32]
  kernel.store %p, %c0 : !kernel.ptr<i32, global>
  kernel.return
}
