// The rules of reductions and scans.
// RUN: kernel-opt %s --split-input-file --verify-diagnostics

func.func private @unknown_kind(%x: tensor<8xi32>) {
  // expected-error @below {{unknown kind 'sum'; the kinds are add, mul}}
  %r = kernel.reduce sum %x axis 0 : tensor<8xi32> -> i32
  return
}

// -----

func.func private @missing_axis(%x: tensor<8xi32>) {
  // expected-error @below {{has no axis 1}}
  %r = kernel.scan add %x axis 1 : tensor<8xi32>
  return
}

// -----

func.func private @negative_axis(%x: tensor<8xi32>) {
  // expected-error @below {{has no axis -1}}
  %r = kernel.reduce add %x axis -1 : tensor<8xi32> -> i32
  return
}

// -----

func.func private @wrong_result(%x: tensor<4x8xi32>) {
  // expected-error @below {{reducing axis 1 of 'tensor<4x8xi32>' does not give 'tensor<8xi32>'}}
  %r = kernel.reduce add %x axis 1 : tensor<4x8xi32> -> tensor<8xi32>
  return
}

// -----

func.func private @spare_result(%x: tensor<8xi32>) {
  // expected-error @below {{must have one result for each of its inputs}}
  %r:2 = kernel.reduce add %x axis 0 : tensor<8xi32> -> i32, i32
  return
}

// -----

func.func private @inputs_of_two_shapes(%x: tensor<8xi32>, %y: tensor<4xi32>) {
  // expected-error @below {{the inputs must be numbers, and of one shape}}
  %r:2 = kernel.scan add %x, %y axis 0 : tensor<8xi32>, tensor<4xi32>
  return
}

// -----

func.func private @kind_with_two_inputs(%x: tensor<8xi32>) {
  // expected-error @below {{a kind combines one tile; give a region for several}}
  %r:2 = kernel.scan add %x, %x axis 0 : tensor<8xi32>, tensor<8xi32>
  return
}

// -----

func.func private @neither_kind_nor_region(%x: tensor<8xi32>) {
  // expected-error @below {{takes either a kind or a region}}
  %r = kernel.scan %x axis 0 : tensor<8xi32>
  return
}

// -----

func.func private @kind_and_region(%x: tensor<8xi32>) {
  // expected-error @below {{takes either a kind or a region}}
  %r = kernel.scan add %x axis 0 : tensor<8xi32> {
  ^bb0(%a: i32, %b: i32):
    kernel.yield %a : i32
  }
  return
}

// -----

func.func private @xor_of_floats(%x: tensor<8xf32>) {
  // expected-error @below {{'xor' does not combine 'f32'}}
  %r = kernel.scan xor %x axis 0 : tensor<8xf32>
  return
}

// -----

func.func private @maxnum_of_integers(%x: tensor<8xi32>) {
  // expected-error @below {{'maxnum' does not combine 'i32'}}
  %r = kernel.scan maxnum %x axis 0 : tensor<8xi32>
  return
}

// -----

func.func private @region_takes_one(%x: tensor<8xi32>) {
  // expected-error @below {{the region must take one element of each input, and then another}}
  %r = kernel.scan %x axis 0 : tensor<8xi32> {
  ^bb0(%a: i32):
    kernel.yield %a : i32
  }
  return
}

// -----

func.func private @region_yields_two(%x: tensor<8xi32>) {
  // expected-error @below {{the region must end in a 'kernel.yield' of one element for each input}}
  %r = kernel.scan %x axis 0 : tensor<8xi32> {
  ^bb0(%a: i32, %b: i32):
    kernel.yield %a, %b : i32, i32
  }
  return
}

// -----

func.func private @exclusive_region(%x: tensor<8xi32>) {
  // expected-error @below {{'exclusive' needs a kind, whose identity is known}}
  %r = kernel.scan %x axis 0 {exclusive} : tensor<8xi32> {
  ^bb0(%a: i32, %b: i32):
    kernel.yield %a : i32
  }
  return
}

// -----

func.func private @scan_that_converts(%x: tensor<8xi32>) {
  // expected-error @below {{the results must have the inputs' types}}
  %r = "kernel.scan"(%x) <{axis = 0, kind = 0 : i32}> ({}) : (tensor<8xi32>) -> tensor<8xi64>
  return
}
