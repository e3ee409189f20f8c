// The rules of kernels, their arguments and their launch values.
// RUN: kernel-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{num_warps must be a power of two, not 3}}
kernel.func @three_warps() attributes {num_warps = 3} {
  kernel.return
}

// -----

// expected-error @below {{num_warps must be a power of two, not 0}}
kernel.func @no_warps() attributes {num_warps = 0} {
  kernel.return
}

// -----

// expected-error @below {{at most 32 warps, not 64 [limit]}}
kernel.func @too_many_warps() attributes {num_warps = 64} {
  kernel.return
}

// -----

// expected-error @below {{'kernel.align' must be a power of two}}
kernel.func @odd_alignment(%x: memref<4xi32> {kernel.align = 12}) {
  kernel.return
}

// -----

// expected-error @below {{'kernel.align' belongs on a memref argument}}
kernel.func @aligned_scalar(%n: i32 {kernel.align = 16}) {
  kernel.return
}

// -----

// expected-error @below {{did you mean 'kernel.align'?}}
kernel.func @misspelt_attribute(%x: memref<4xi32> {kernel.aling = 16}) {
  kernel.return
}

// -----

func.func private @missing_dimension(%x: memref<?xi32>) {
  // expected-error @below {{a buffer of rank 1 has no dimension 1}}
  %n = kernel.dim %x, 1 : memref<?xi32> -> i32
  return
}

// -----

func.func private @negative_dimension(%x: memref<?xi32>) {
  // expected-error @below {{a buffer of rank 1 has no dimension -1}}
  %n = kernel.stride %x, -1 : memref<?xi32> -> i64
  return
}

// -----

func.func private @narrow_extent(%x: memref<?xi32>) {
  // expected-error @below {{result #0 must be 32-bit signless integer or 64-bit}}
  %n = kernel.dim %x, 0 : memref<?xi32> -> i16
  return
}
