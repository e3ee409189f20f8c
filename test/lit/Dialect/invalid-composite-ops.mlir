// The rules of matmuls, intrinsics and a descriptor's atomics.
// RUN: kernel-opt %s --split-input-file --verify-diagnostics

func.func private @batches_differ(%a: tensor<2x8x8xf32>, %b: tensor<4x8x8xf32>) {
  // expected-error @below {{batches of one shape}}
  %y = kernel.matmul %a, %b, %a : tensor<2x8x8xf32>, tensor<4x8x8xf32> -> tensor<2x8x8xf32>
  return
}

// -----

func.func private @another_result(%a: tensor<4x8xf32>, %b: tensor<8x8xf32>) {
  // expected-error @below {{the result must be 4 x 8}}
  %y = kernel.matmul %a, %b, %b : tensor<4x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  return
}

// -----

func.func private @bytes_summed_as_halves(%a: tensor<8x8xi8>, %c: tensor<8x8xf16>) {
  // expected-error @below {{a matmul of 'i8' cannot accumulate in 'f16'}}
  %y = kernel.matmul %a, %a, %c : tensor<8x8xi8>, tensor<8x8xi8> -> tensor<8x8xf16>
  return
}

// -----

func.func private @a_byte_holds_two(%a: tensor<8x8xi8>, %b: tensor<8x8xf16>, %c: tensor<8x8xf32>) {
  // expected-error @below {{K is 16 in 'a' but 8 in 'b'}}
  %y = kernel.scaled_matmul %a, %b, %c : tensor<8x8xi8>, tensor<8x8xf16> -> tensor<8x8xf32>
  return
}

// -----

func.func private @scaled_singles(%c: tensor<8x8xf32>) {
  // expected-error @below {{cannot multiply 'f32'}}
  %y = kernel.scaled_matmul %c, %c, %c : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  return
}

// -----

func.func private @a_scale_of_halves(%a: tensor<8x8xf16>, %c: tensor<8x8xf32>) {
  // expected-error @below {{a scale is an i8 or an f8E4M3FN}}
  %y = kernel.scaled_matmul %a scale %a : tensor<8x8xf16>, %a, %c
      : tensor<8x8xf16>, tensor<8x8xf16> -> tensor<8x8xf32>
  return
}

// -----

func.func private @an_access(%x: i64) {
  // expected-error @below {{'ld.global.b32' is not an instruction or a function}}
  %y = kernel.intrinsic "ld.global.b32"(%x) : (i64) -> i32
  return
}

// -----

func.func private @another_type(%x: f64) {
  // expected-error @below {{'__nv_j0f' has type '(f32) -> f32'}}
  %y = kernel.intrinsic "__nv_j0f"(%x) : (f64) -> f64
  return
}

// -----

func.func private @two_shapes(%x: i32) {
  // expected-error @below {{needs one shape}}
  %y = kernel.intrinsic "brev.b32"(%x) : (i32) -> tensor<8xi32>
  return
}

// -----

func.func private @two_shapes_in_ptx(%x: i32) {
  // expected-error @below {{one shape for all its inputs and results}}
  %y = kernel.inline_asm "", "=r,r" (%x : i32) -> tensor<8xi32>
  return
}

// -----

func.func private @a_thread_has_no_name() {
  // expected-error @below {{cannot read the register '%tid.x'}}
  %y = kernel.special_register "%tid.x" : i32
  return
}

// -----

func.func private @nothing_to_compare_with(%x: memref<?xi32>, %n: i32, %box: tensor<8xi32>) {
  // expected-error @below {{cannot be a 'cas'}}
  kernel.descriptor_atomic cas %x[%n], %box : memref<?xi32>, tensor<8xi32>
  return
}

// -----

func.func private @bits_of_floats(%x: memref<?xf32>, %n: i32, %box: tensor<8xf32>) {
  // expected-error @below {{there is no atomic xor of f32}}
  kernel.descriptor_atomic xor %x[%n], %box : memref<?xf32>, tensor<8xf32>
  return
}

// -----

func.func private @extract_past_the_end(%x: tensor<12xf32>) {
  // expected-error @below {{leaves the axis, which has 12 positions}}
  %part = kernel.extract %x axis 0 from 4 {step = 2} : tensor<12xf32> -> tensor<5xf32>
  return
}

// -----

func.func private @extract_before_the_start(%x: tensor<12xf32>) {
  // expected-error @below {{leaves the axis}}
  %part = kernel.extract %x axis 0 from 3 {step = -1} : tensor<12xf32> -> tensor<5xf32>
  return
}

// -----

func.func private @extract_along_two_axes(%x: tensor<4x12xf32>) {
  // expected-error @below {{the source's shape, except along the axis}}
  %part = kernel.extract %x axis 1 from 0 : tensor<4x12xf32> -> tensor<2x5xf32>
  return
}

// -----

func.func private @concat_of_other_rows(%x: tensor<4x12xf32>, %y: tensor<3x2xf32>) {
  // expected-error @below {{one shape, except along the axis}}
  %both = kernel.concat %x, %y axis 1 : tensor<4x12xf32>, tensor<3x2xf32> -> tensor<4x14xf32>
  return
}
