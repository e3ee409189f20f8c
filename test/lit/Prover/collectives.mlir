// One reduction or scan may be asked about at several elements, some of which depend on data.
// RUN: kernel-opt %s --kernel-check --split-input-file --verify-diagnostics -o /dev/null

// The greatest of a row is anything, though its column is less than 8.
kernel.func @a_maximum_is_not_its_position(%in: memref<32xi32>, %out: memref<8xi32>, %row: i32) {
  %i = kernel.iota : tensor<32xi32>
  %p = kernel.global_ptr %in[%i] : memref<32xi32>[tensor<32xi32>]
  %flat = kernel.load %p : tensor<32x!kernel.ptr<i32, global>>
  %x = kernel.reshape %flat : tensor<32xi32> -> tensor<4x8xi32>
  %best = kernel.reduce max %x axis 1 : tensor<4x8xi32> -> tensor<4xi32>
  %r = kernel.iota : tensor<4xi32>
  %rows = kernel.splat %row : tensor<4xi32>
  %zero = arith.constant dense<0> : tensor<4xi32>
  %mine = arith.cmpi eq, %r, %rows : tensor<4xi32>
  %only = arith.select %mine, %best, %zero : tensor<4xi1>, tensor<4xi32>
  %chosen = kernel.reduce max %only axis 0 : tensor<4xi32> -> i32
  %index = kernel.splat %chosen : tensor<4xi32>
  %positive = arith.cmpi sgt, %best, %zero : tensor<4xi32>
  %live = arith.andi %mine, %positive : tensor<4xi1>
  %q = kernel.global_ptr %out[%index] : memref<8xi32>[tensor<4xi32>]
  // expected-error @below {{[out-of-bounds]}}
  // expected-note @below {{for example}}
  // expected-note @below {{bound the index}}
  kernel.store %q, %r mask %live : tensor<4x!kernel.ptr<i32, global>>
  kernel.return
}

// -----

kernel.func @the_inputs_of_a_sum_are_not_their_positions(%in: memref<8xi32>, %out: memref<512xi32>, %row: i32) {
  %r = kernel.iota : tensor<8xi32>
  %p = kernel.global_ptr %in[%r] : memref<8xi32>[tensor<8xi32>]
  %x = kernel.load %p : tensor<8x!kernel.ptr<i32, global>>
  %low = arith.constant dense<65535> : tensor<8xi32>
  %counts = arith.andi %x, %low : tensor<8xi32>
  %starts = kernel.scan add %counts axis 0 {exclusive} : tensor<8xi32>
  %rows = kernel.splat %row : tensor<8xi32>
  %zero = arith.constant dense<0> : tensor<8xi32>
  %mine = arith.cmpi eq, %r, %rows : tensor<8xi32>
  %only = arith.select %mine, %starts, %zero : tensor<8xi1>, tensor<8xi32>
  %start = kernel.reduce add %only axis 0 : tensor<8xi32> -> i32
  %index = kernel.splat %start : tensor<8xi32>
  %positive = arith.cmpi sgt, %starts, %zero : tensor<8xi32>
  %live = arith.andi %mine, %positive : tensor<8xi1>
  %q = kernel.global_ptr %out[%index] : memref<512xi32>[tensor<8xi32>]
  // expected-error @below {{[out-of-bounds]}}
  // expected-note @below {{for example}}
  // expected-note @below {{bound the index}}
  kernel.store %q, %r mask %live : tensor<8x!kernel.ptr<i32, global>>
  kernel.return
}
