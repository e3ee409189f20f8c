// Types and layouts that are not well formed.
// RUN: kernel-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{'index' is not an element type [unsupported]}}
func.func private @pointer_to_index(%p: !kernel.ptr<index, global>)

// -----

// expected-error @below {{'i4' is not an element type [unsupported]}}
func.func private @shared_nibbles(%s: !kernel.smem<4xi4>)

// -----

// expected-error @below {{is not an element type [unsupported]}}
func.func private @shared_signed_integers(%s: !kernel.smem<4xsi32>)

// -----

// expected-error @below {{the extents of a shared buffer must be positive}}
func.func private @empty_shared(%s: !kernel.smem<4x0xi32>)

// -----

// expected-error @below {{expected static shape}}
func.func private @dynamic_shared(%s: !kernel.smem<?xi32>)

// -----

// expected-error @below {{a swizzle must permute a buffer of rank 1}}
func.func private @swizzle_that_merges(%s: !kernel.smem<4xi32, swizzle = [1, 1]>)

// -----

// expected-error @below {{a swizzle must permute a buffer of rank 1}}
func.func private @swizzle_that_leaves(%s: !kernel.smem<4xi32, swizzle = [1, 6]>)

// -----

// expected-error @below {{a swizzle must permute a buffer of rank 1}}
func.func private @swizzle_of_rank_two(%s: !kernel.smem<2x2xi32, swizzle = [1, 2]>)

// -----

// expected-error @below {{five lane bits and up to five warp bits}}
func.func private @four_lane_bits(%x: tensor<32xi32, #sched.layout<registers = [16], lanes = [1, 2, 4, 8], warps = []>>)

// -----

// expected-error @below {{each basis must be 0 or a bit that no other has}}
func.func private @bit_used_twice(%x: tensor<32xi32, #sched.layout<registers = [], lanes = [1, 2, 4, 8, 16], warps = [16]>>)

// -----

// expected-error @below {{each basis must be 0 or a bit that no other has}}
func.func private @basis_of_two_bits(%x: tensor<32xi32, #sched.layout<registers = [], lanes = [3, 0, 4, 8, 16], warps = []>>)

// -----

// expected-error @below {{registers must take, in order, the bits left over}}
func.func private @registers_out_of_order(%x: tensor<32xi32, #sched.layout<registers = [2, 1], lanes = [4, 8, 16, 0, 0], warps = []>>)
