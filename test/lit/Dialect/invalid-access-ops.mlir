// The rules of loads, stores and atomics.
// RUN: kernel-opt %s --split-input-file --verify-diagnostics

func.func private @load_of_three(%p: !kernel.ptr<i32, global>, %x: i32) {
  // expected-error @below {{'vector' must be a power of two}}
  %y = kernel.load %p {vector = 3} : !kernel.ptr<i32, global>
  return
}

// -----

func.func private @store_of_none(%p: !kernel.ptr<i32, global>, %x: i32) {
  // expected-error @below {{'vector' must be a power of two}}
  kernel.store %p, %x {vector = 0} : !kernel.ptr<i32, global>
  return
}

// -----

func.func private @load_from_integer(%x: i64) {
  // expected-error @below {{a pointer or a tile of pointers}}
  %y = kernel.load %x : i64
  return
}

// -----

func.func private @store_of_another_type(%p: !kernel.ptr<i32, global>, %x: f32) {
  // expected-error @below {{'value' is what the pointers point to}}
  "kernel.store"(%p, %x) : (!kernel.ptr<i32, global>, f32) -> ()
  return
}

// -----

func.func private @mask_of_another_shape(%p: !kernel.ptr<i32, global>, %x: i32, %m: tensor<4xi1>) {
  // expected-error @below {{the mask has the pointers' shape}}
  "kernel.store"(%p, %x, %m) : (!kernel.ptr<i32, global>, i32, tensor<4xi1>) -> ()
  return
}

// -----

func.func private @cas_expects_nothing(%p: !kernel.ptr<i32, global>, %x: i32) {
  // expected-error @below {{'cas', and no other kind, takes an 'expected' value}}
  %y = kernel.atomic cas %p, %x : !kernel.ptr<i32, global>
  return
}

// -----

func.func private @add_expects(%p: !kernel.ptr<i32, global>, %x: i32) {
  // expected-error @below {{'cas', and no other kind, takes an 'expected' value}}
  %y = kernel.atomic add %p, %x expected %x : !kernel.ptr<i32, global>
  return
}

// -----

func.func private @atomic_on_bytes(%p: !kernel.ptr<i8, global>, %x: i8) {
  // expected-error @below {{there is no atomic add of i8; use a 32- or 64-bit type [unsupported]}}
  %y = kernel.atomic add %p, %x : !kernel.ptr<i8, global>
  return
}

// -----

func.func private @xor_of_floats(%p: !kernel.ptr<f32, global>, %x: f32) {
  // expected-error @below {{there is no atomic xor of f32}}
  %y = kernel.atomic xor %p, %x : !kernel.ptr<f32, global>
  return
}

// -----

func.func private @exchange_of_halves(%p: !kernel.ptr<f16, global>, %x: f16) {
  // expected-error @below {{there is no atomic exchange of f16}}
  %y = kernel.atomic exchange %p, %x : !kernel.ptr<f16, global>
  return
}
