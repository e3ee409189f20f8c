// The rules of making tiles and changing their shape.
// RUN: kernel-opt %s --split-input-file --verify-diagnostics

func.func private @empty_extent() {
  // expected-error @below {{static extents}}
  %i = kernel.iota : tensor<0xi32>
  return
}

// -----

func.func private @dynamic_extent(%n: i32) {
  // expected-error @below {{static extents}}
  %s = kernel.splat %n : tensor<?xi32>
  return
}

// -----

func.func private @rank_zero(%n: i32) {
  // expected-error @below {{static extents}}
  %s = kernel.splat %n : tensor<i32>
  return
}

// -----

func.func private @iota_of_floats() {
  // expected-error @below {{makes integers of 8 to 64 bits}}
  %i = kernel.iota : tensor<8xf32>
  return
}

// -----

func.func private @iota_that_wraps() {
  // expected-error @below {{has numbers too large for 'i8'}}
  %i = kernel.iota : tensor<256xi8>
  return
}

// -----

func.func private @reshape_loses_elements(%x: tensor<4x8xi32>) {
  // expected-error @below {{must keep the number of elements}}
  %r = kernel.reshape %x : tensor<4x8xi32> -> tensor<16xi32>
  return
}

// -----

func.func private @reshape_converts(%x: tensor<4x8xi32>) {
  // expected-error @below {{requires the same element type}}
  %r = kernel.reshape %x : tensor<4x8xi32> -> tensor<32xf32>
  return
}

// -----

func.func private @broadcast_adds_rank(%x: tensor<8xi32>) {
  // expected-error @below {{must keep the rank; reshape first}}
  %b = kernel.broadcast %x : tensor<8xi32> -> tensor<4x8xi32>
  return
}

// -----

func.func private @broadcast_tiles(%x: tensor<4x8xi32>) {
  // expected-error @below {{cannot take dimension 0 from 4 to 8}}
  %b = kernel.broadcast %x : tensor<4x8xi32> -> tensor<8x8xi32>
  return
}

// -----

func.func private @transpose_repeats(%x: tensor<4x8xi32>) {
  // expected-error @below {{must name each dimension once}}
  %t = kernel.transpose %x [0, 0] : tensor<4x8xi32> -> tensor<4x4xi32>
  return
}

// -----

func.func private @transpose_past_rank(%x: tensor<4x8xi32>) {
  // expected-error @below {{must name each dimension once}}
  %t = kernel.transpose %x [2, 0] : tensor<4x8xi32> -> tensor<8x4xi32>
  return
}

// -----

func.func private @transpose_keeps_shape(%x: tensor<4x8xi32>) {
  // expected-error @below {{the result must have the permuted shape}}
  %t = kernel.transpose %x [1, 0] : tensor<4x8xi32> -> tensor<4x8xi32>
  return
}

// -----

func.func private @conversion_reshapes(%x: tensor<4x8xi32>) {
  // expected-error @below {{must keep the shape}}
  %c = sched.convert_layout %x : tensor<4x8xi32> -> tensor<32xi32>
  return
}
