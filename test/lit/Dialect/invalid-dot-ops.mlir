// The rules of matmuls.
// RUN: kernel-opt %s --split-input-file --verify-diagnostics

func.func private @vectors(%x: tensor<8xf32>) {
  // expected-error @below {{takes tiles of rank 2}}
  %y = kernel.dot %x, %x, %x : tensor<8xf32>, tensor<8xf32> -> tensor<8xf32>
  return
}

// -----

func.func private @depths_differ(%x: tensor<8x4xf32>, %c: tensor<8x4xf32>) {
  // expected-error @below {{K is 4 in 'a' but 8 in 'b'}}
  %y = kernel.dot %x, %x, %c : tensor<8x4xf32>, tensor<8x4xf32> -> tensor<8x4xf32>
  return
}

// -----

func.func private @sums_of_another_shape(%x: tensor<8x4xf32>, %c: tensor<8x8xf32>) {
  // expected-error @below {{the result must be 4 x 4}}
  %y = kernel.dot %x, %x, %c {transpose_a} : tensor<8x4xf32>, tensor<8x4xf32> -> tensor<8x8xf32>
  return
}

// -----

func.func private @types_differ(%a: tensor<8x8xf16>, %b: tensor<8x8xbf16>, %c: tensor<8x8xf32>) {
  // expected-error @below {{cannot multiply 'f16' by 'bf16'}}
  %y = kernel.dot %a, %b, %c : tensor<8x8xf16>, tensor<8x8xbf16> -> tensor<8x8xf32>
  return
}

// -----

func.func private @wide_integers(%x: tensor<8x8xi32>) {
  // expected-error @below {{cannot multiply 'i32' by 'i32'}}
  %y = kernel.dot %x, %x, %x : tensor<8x8xi32>, tensor<8x8xi32> -> tensor<8x8xi32>
  return
}

// -----

func.func private @narrow_sums(%x: tensor<8x8xf16>) {
  // expected-error @below {{a matmul of 'f16' accumulates in 'f32', not 'f16'}}
  %y = kernel.dot %x, %x, %x : tensor<8x8xf16>, tensor<8x8xf16> -> tensor<8x8xf16>
  return
}

// -----

func.func private @tf32_of_doubles(%x: tensor<8x8xf64>) {
  // expected-error @below {{'tf32' needs f32 operands}}
  %y = kernel.dot %x, %x, %x {tf32} : tensor<8x8xf64>, tensor<8x8xf64> -> tensor<8x8xf64>
  return
}
