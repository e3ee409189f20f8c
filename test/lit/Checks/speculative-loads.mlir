// RUN: not kernel-opt %s --split-input-file --kernel-check -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ERROR --implicit-check-not=error:
// RUN: not kernel-opt %s --split-input-file --kernel-check=unproved=guard -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ERROR --implicit-check-not=error:
// RUN: kernel-opt %s --split-input-file --kernel-predicate-loads --kernel-check | FileCheck %s

// CHECK-LABEL: @hidden_by_the_true_arm
// CHECK: %[[LIVE:.*]] = arith.cmpi slt
// CHECK: kernel.load %{{.*}} mask %[[LIVE]]
kernel.func @hidden_by_the_true_arm(%ids: memref<?xi32>) {
  %lane = kernel.iota : tensor<128xi32>
  %n = kernel.dim %ids, 0 : memref<?xi32> -> i32
  %ns = kernel.splat %n : tensor<128xi32>
  %live = arith.cmpi slt, %lane, %ns : tensor<128xi32>
  %p = kernel.global_ptr %ids[%lane] : memref<?xi32>[tensor<128xi32>]
  // ERROR: :[[#@LINE+2]]:{{.*}} error: {{.*}}dimension 0 of 'ids' [speculative-load]
  // ERROR: :[[#@LINE+1]]:{{.*}} note: {{.*}}for example ids has
  %x = kernel.load %p : tensor<128x!kernel.ptr<i32, global>>
  // ERROR: :[[#@LINE+1]]:{{.*}} note: {{.*}}mask
  %y = arith.select %live, %x, %lane : tensor<128xi1>, tensor<128xi32>
  kernel.print "y", %y : tensor<128xi32>
  kernel.return
}

// -----

// CHECK-LABEL: @hidden_by_the_false_arm_behind_arithmetic
// CHECK: kernel.load %{{.*}} mask
kernel.func @hidden_by_the_false_arm_behind_arithmetic(%x: memref<128xi32>) {
  %t0 = arith.constant dense<0> : tensor<128xi32>
  %t1 = arith.constant dense<1> : tensor<128xi32>
  %lane = kernel.iota : tensor<128xi32>
  %before = arith.subi %lane, %t1 : tensor<128xi32>
  %p = kernel.global_ptr %x[%before] : memref<128xi32>[tensor<128xi32>]
  // ERROR: :[[#@LINE+1]]:{{.*}} error: {{.*}}[speculative-load]
  %previous = kernel.load %p : tensor<128x!kernel.ptr<i32, global>>
  %square = arith.muli %previous, %previous : tensor<128xi32>
  %first = arith.cmpi eq, %lane, %t0 : tensor<128xi32>
  %y = arith.select %first, %t0, %square : tensor<128xi1>, tensor<128xi32>
  kernel.print "y", %y : tensor<128xi32>
  kernel.return
}

// -----

// CHECK-LABEL: @hidden_by_two_selects_together
// CHECK: kernel.load %{{.*}} mask
kernel.func @hidden_by_two_selects_together(%x: memref<?xi32>, %i: i32) {
  %c0 = arith.constant 0 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %above = arith.cmpi sge, %i, %c0 : i32
  %below = arith.cmpi slt, %i, %n : i32
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  // ERROR: :[[#@LINE+1]]:{{.*}} error: {{.*}}[speculative-load]
  %value = kernel.load %p : !kernel.ptr<i32, global>
  %inner = arith.select %above, %value, %c0 : i32
  %outer = arith.select %below, %inner, %c0 : i32
  kernel.print "y", %outer : i32
  kernel.return
}

// -----

// CHECK-LABEL: @a_safe_load_is_left_alone
// CHECK-NOT: mask
kernel.func @a_safe_load_is_left_alone(%x: memref<128xi32>, %flag: i1) {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %x[%lane] : memref<128xi32>[tensor<128xi32>]
  %value = kernel.load %p : tensor<128x!kernel.ptr<i32, global>>
  %y = arith.select %flag, %value, %lane : tensor<128xi32>
  kernel.print "y", %y : tensor<128xi32>
  kernel.return
}
