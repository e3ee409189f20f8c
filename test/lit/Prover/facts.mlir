// Where branches, asserts, requires and views give facts, and where they do not.
// RUN: kernel-opt %s --kernel-check -o /dev/null

func.func private @touch(%x: memref<?xi32>, %i: i32) {
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  kernel.store %p, %i : !kernel.ptr<i32, global>
  return
}

kernel.func @the_else_arm_knows_the_opposite(%x: memref<?xi32>, %i: i32) {
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  // MISS[out-of-bounds]: uge => ult
  // MISS[out-of-bounds]: uge => sge
  %outside = arith.cmpi uge, %i, %n : i32
  scf.if %outside {
  } else {
    func.call @touch(%x, %i) : (memref<?xi32>, i32) -> ()
  }
  kernel.return
}

kernel.func @an_assert_counts_only_where_it_dominates(%x: memref<?xi32>, %i: i32, %flag: i1) {
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %inside = arith.cmpi ult, %i, %n : i32
  scf.if %flag {
    kernel.assert %inside, "in a branch" : i1
  }
  // MISS[out-of-bounds]: =>
  kernel.assert %inside, "before" : i1
  func.call @touch(%x, %i) : (memref<?xi32>, i32) -> ()
  kernel.assert %inside, "after" : i1
  kernel.return
}

kernel.func @an_assert_in_a_loop_may_never_run(%x: memref<?xi32>, %i: i32, %trips: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %inside = arith.cmpi ult, %i, %n : i32
  scf.for %k = %c0 to %trips step %c1 : i32 {
    kernel.assert %inside, "in a loop" : i1
  }
  // MISS[out-of-bounds]: =>
  kernel.assert %inside, "before" : i1
  func.call @touch(%x, %i) : (memref<?xi32>, i32) -> ()
  kernel.return
}

kernel.func @a_require_in_a_branch_is_an_implication(%x: memref<?xi32>, %i: i32, %a: i1, %b: i1) {
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  scf.if %a {
    %inside = arith.cmpi ult, %i, %n : i32
    kernel.require %inside, "i is in range"
  }
  // MISS[out-of-bounds]: %a => %b
  scf.if %a {
    func.call @touch(%x, %i) : (memref<?xi32>, i32) -> ()
  }
  kernel.return
}

kernel.func @a_guard_proves_nothing(%x: memref<?xi32>, %i: i32) {
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  kernel.store %p, %i {guarded} : !kernel.ptr<i32, global>
  // MISS[out-of-bounds]: {guarded} =>
  kernel.store %p, %i {guarded} : !kernel.ptr<i32, global>
  kernel.return
}

kernel.func @a_second_load_is_another_value(%ids: memref<1xi32>, %x: memref<?xi32>) {
  %c0 = arith.constant 0 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %p = kernel.global_ptr %ids[%c0] : memref<1xi32>[i32]
  %first = kernel.load %p : !kernel.ptr<i32, global>
  %inside = arith.cmpi ult, %first, %n : i32
  kernel.assert %inside, "the id is in range" : i1
  %second = kernel.load %p {is_volatile} : !kernel.ptr<i32, global>
  // MISS[out-of-bounds]: %first => %second
  func.call @touch(%x, %first) : (memref<?xi32>, i32) -> ()
  kernel.return
}

kernel.func @making_a_pointer_is_always_legal(%x: memref<4xi32>) {
  %c100 = arith.constant 100 : i32
  // MISS[out-of-bounds]: -97 => -96
  %back = arith.constant -97 : i32
  %far = kernel.global_ptr %x[%c100] : memref<4xi32>[i32]
  %p = kernel.addptr %far, %back : !kernel.ptr<i32, global>, i32
  kernel.store %p, %back : !kernel.ptr<i32, global>
  kernel.return
}

kernel.func @addptr_never_carries_into_the_next_row(%x: memref<4x4xi32>) {
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %c4 = arith.constant 4 : i32
  %row = kernel.global_ptr %x[%c0, %c0] : memref<4x4xi32>[i32, i32]
  // MISS[out-of-bounds]: %c3 => %c4
  %p = kernel.addptr %row, %c3 : !kernel.ptr<i32, global>, i32
  kernel.store %p, %c0 : !kernel.ptr<i32, global>
  kernel.return
}

kernel.func @addptr_does_not_wrap_at_32_bits(%x: memref<4xi32>) {
  %most = arith.constant 2147483647 : i32
  // MISS[out-of-bounds]: -2147483647 => 2147483647
  %back = arith.constant -2147483647 : i32
  %c2 = arith.constant 2 : i32
  %a = kernel.global_ptr %x[%most] : memref<4xi32>[i32]
  %b = kernel.addptr %a, %c2 : !kernel.ptr<i32, global>, i32
  %p = kernel.addptr %b, %back : !kernel.ptr<i32, global>, i32
  kernel.store %p, %c2 : !kernel.ptr<i32, global>
  kernel.return
}

kernel.func @each_side_of_a_select_has_its_own_buffer(%short: memref<4xi32>, %long: memref<8xi32>, %i: i32) {
  %c4 = arith.constant 4 : i32
  %c8 = arith.constant 8 : i32
  %fits = arith.cmpi ult, %i, %c8 : i32
  kernel.require %fits, "i is below 8"
  %small = arith.cmpi slt, %i, %c4 : i32
  %a = kernel.global_ptr %short[%i] : memref<4xi32>[i32]
  %b = kernel.global_ptr %long[%i] : memref<8xi32>[i32]
  // MISS[out-of-bounds]: %a, %b => %b, %a
  %p = arith.select %small, %a, %b : !kernel.ptr<i32, global>
  kernel.store %p, %i : !kernel.ptr<i32, global>
  kernel.return
}

kernel.func @accesses_are_proved_against_the_view(%x: memref<?xi32>, %begin: i32, %length: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %group = kernel.view %x[%begin : i32] extents [%length : i32] : memref<?xi32> -> memref<?xi32>
  // MISS[out-of-bounds]: %length => %n
  scf.for %i = %c0 to %length step %c1 : i32 {
    func.call @touch(%group, %i) : (memref<?xi32>, i32) -> ()
  }
  kernel.return
}
