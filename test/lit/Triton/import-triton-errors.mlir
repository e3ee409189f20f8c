// RUN: kernel-opt %s --split-input-file --verify-diagnostics --kernel-import-triton

// expected-error @below {{the IR of Triton 3.60.0, and only that of 3.6 and 3.9 can be read [unsupported]}}
module attributes {tt.version = "3.60.0"} {
  tt.func public @another_release() {
    tt.return
  }
}

// -----

// expected-error @below {{'num_wraps = 8 : i64' is not an option of 'kernel.triton' [unsupported]}}
module attributes {kernel.triton = {num_wraps = 8}} {
  tt.func public @an_unknown_option() {
    tt.return
  }
}

// -----

tt.func public @an_unknown_op() {
  // expected-error @below {{'tt.teleport' is unknown [unsupported]}}
  // expected-note @below {{a kernel is made of}}
  tt.teleport
  tt.return
}

// -----

// expected-error @below {{Triton's type '!tt.stream' is not known [unsupported]}}
tt.func public @an_unknown_type(%s: !tt.stream) {
  tt.return
}

// -----

// expected-error @below {{'#ttg.blocked' belongs to Gluon, or to a later stage of Triton than TTIR [unsupported]}}
tt.func public @a_layout(%t: tensor<8xi32, #ttg.blocked<{order = [0]}>>) {
  tt.return
}

// -----

// expected-error @below {{Triton's type !tt.ptr<f8E4M3FNUZ> is not supported [unsupported]}}
tt.func public @another_float(%x: !tt.ptr<f8E4M3FNUZ>) {
  tt.return
}

// -----

tt.func public @an_unknown_keyword(%x: !tt.ptr<i32>, %v: i32) {
  // expected-error @below {{Triton's 'scope = galaxy' is not supported [unsupported]}}
  %old = tt.atomic_rmw add, relaxed, galaxy, %x, %v : (!tt.ptr<i32>, i32) -> i32
  tt.return
}

// -----

tt.func public @an_unknown_attribute(%x: !tt.ptr<i32>, %v: i32) {
  // expected-error @below {{Triton's attribute 'twice' of 'tt.store' is not supported [unsupported]}}
  tt.store %x, %v {twice} : !tt.ptr<i32>
  tt.return
}

// -----

tt.func public @an_unknown_function(%v: f32) {
  // expected-error @below {{Triton's call of 'mine' is not supported [unsupported]}}
  %r = tt.extern_elementwise %v {libname = "", libpath = "", pure = false, symbol = "mine"} : (f32) -> f32
  tt.return
}

// -----

tt.func public @an_address_from_nowhere(%address: i64, %v: i32) {
  // expected-error @below {{a table of pointers cannot be checked}}
  // expected-note @below {{pass the tensors themselves}}
  %p = tt.int_to_ptr %address : i64 -> !tt.ptr<i32>
  tt.store %p, %v : !tt.ptr<i32>
  tt.return
}

// -----

// expected-error @below {{a table of pointers cannot be checked}}
// expected-note @below {{pass the tensors themselves}}
tt.func public @a_pointer_to_pointers(%table: !tt.ptr<!tt.ptr<i32>>) {
  tt.return
}

// -----

tt.func public @recursion() {
  // expected-error @below {{'recursion' calls itself, so it cannot be inlined; use a loop [limit]}}
  tt.call @recursion() : () -> ()
  tt.return
}

// -----

tt.func public @a_missing_callee() {
  // expected-error @below {{names no 'tt.func' of its type}}
  tt.call @nothing() : () -> ()
  tt.return
}

// -----

// expected-error @below {{descriptor argument without its i32 extents and i64 strides after it}}
tt.func public @a_lone_descriptor(%d: !tt.tensordesc<tensor<8xf32>>) {
  tt.return
}

// -----

tt.func public @a_block_pointer_has_its_box_rank(%x: !tt.ptr<f32>, %n: i64, %at: i32) {
  // expected-error @below {{takes one number for each dimension of the box}}
  %box = tt.make_tensor_ptr %x, [%n], [%n], [%at] {order = array<i32: 0>} : <tensor<8x8xf32>>
  tt.return
}

// -----

tt.func public @elements_do_not_loop_on_their_own() {
  %i = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
  %sums = "tt.map_elementwise"(%i) <{pack = 1 : i32}> ({
  ^bb0(%n: i32):
    // expected-error @below {{Triton's 'scf.for' inside a 'tt.map_elementwise' is not supported [unsupported]}}
    %sum = scf.for %k = %n to %n step %n iter_args(%so_far = %n) -> i32 : i32 {
      scf.yield %k : i32
    }
    tt.map_elementwise.return %sum : i32
  }) : (tensor<8xi32>) -> tensor<8xi32>
  tt.print "" {hex = false, isSigned = array<i32: 1>} : %sums : tensor<8xi32>
  tt.return
}
