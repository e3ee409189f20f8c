// RUN: kernel-opt %s --kernel-allocate-shared=force-reuse | FileCheck %s --check-prefixes=CHECK,TIGHT
// RUN: kernel-opt %s --kernel-allocate-shared | FileCheck %s --check-prefixes=CHECK,ROOMY

// CHECK-LABEL: @largest_first_and_aligned
// TIGHT: %small = kernel.local_alloc {offset = 528 :
// TIGHT: %odd = kernel.local_alloc {offset = 0 :
kernel.func @largest_first_and_aligned() {
  %c0 = arith.constant 0 : i32
  %small = kernel.local_alloc : !kernel.smem<1xi32>
  %small_at = kernel.local_ptr %small[%c0] : !kernel.smem<1xi32>[i32]
  %odd = kernel.local_alloc : !kernel.smem<129xi32>
  %odd_at = kernel.local_ptr %odd[%c0] : !kernel.smem<129xi32>[i32]
  kernel.store %small_at, %c0 : !kernel.ptr<i32, shared>
  kernel.store %odd_at, %c0 : !kernel.ptr<i32, shared>
  kernel.store %small_at, %c0 : !kernel.ptr<i32, shared>
  kernel.return
}

// CHECK-LABEL: @small_buffers_share_bytes_only_when_forced
// CHECK: %first = kernel.local_alloc {offset = 0 :
// TIGHT: %second = kernel.local_alloc {offset = 0 :
// ROOMY: %second = kernel.local_alloc {offset = 512 :
kernel.func @small_buffers_share_bytes_only_when_forced() {
  %c0 = arith.constant 0 : i32
  %first = kernel.local_alloc : !kernel.smem<128xi32>
  %first_at = kernel.local_ptr %first[%c0] : !kernel.smem<128xi32>[i32]
  %second = kernel.local_alloc : !kernel.smem<128xi32>
  %second_at = kernel.local_ptr %second[%c0] : !kernel.smem<128xi32>[i32]
  kernel.store %first_at, %c0 : !kernel.ptr<i32, shared>
  kernel.store %second_at, %c0 : !kernel.ptr<i32, shared>
  kernel.return
}

// CHECK-LABEL: @large_buffers_share_bytes_for_occupancy
// CHECK-COUNT-2: kernel.local_alloc {offset = 0 :
kernel.func @large_buffers_share_bytes_for_occupancy() {
  %c0 = arith.constant 0 : i32
  %first = kernel.local_alloc : !kernel.smem<16384xi32>
  %first_at = kernel.local_ptr %first[%c0] : !kernel.smem<16384xi32>[i32]
  %second = kernel.local_alloc : !kernel.smem<16384xi32>
  %second_at = kernel.local_ptr %second[%c0] : !kernel.smem<16384xi32>[i32]
  kernel.store %first_at, %c0 : !kernel.ptr<i32, shared>
  kernel.store %second_at, %c0 : !kernel.ptr<i32, shared>
  kernel.return
}

// CHECK-LABEL: @a_buffer_lives_through_the_back_edge
// CHECK: %carried = kernel.local_alloc {offset = 0 :
// CHECK: %passing = kernel.local_alloc {offset = 512 :
kernel.func @a_buffer_lives_through_the_back_edge(%trips: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %carried = kernel.local_alloc : !kernel.smem<128xi32>
  %carried_at = kernel.local_ptr %carried[%c0] : !kernel.smem<128xi32>[i32]
  kernel.store %carried_at, %c0 : !kernel.ptr<i32, shared>
  scf.for %k = %c0 to %trips step %c1 : i32 {
    %x = kernel.load %carried_at : !kernel.ptr<i32, shared>
    kernel.print "x", %x : i32
    %passing = kernel.local_alloc : !kernel.smem<64xi32>
    %passing_at = kernel.local_ptr %passing[%c0] : !kernel.smem<64xi32>[i32]
    kernel.store %passing_at, %c0 : !kernel.ptr<i32, shared>
  }
  kernel.return
}

// CHECK-LABEL: @buffers_of_one_trip_do_not
// TIGHT-COUNT-2: kernel.local_alloc {offset = 0 :
kernel.func @buffers_of_one_trip_do_not(%trips: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %k = %c0 to %trips step %c1 : i32 {
    %first = kernel.local_alloc : !kernel.smem<128xi32>
    %first_at = kernel.local_ptr %first[%c0] : !kernel.smem<128xi32>[i32]
    kernel.store %first_at, %c0 : !kernel.ptr<i32, shared>
    %second = kernel.local_alloc : !kernel.smem<128xi32>
    %second_at = kernel.local_ptr %second[%c0] : !kernel.smem<128xi32>[i32]
    kernel.store %second_at, %c0 : !kernel.ptr<i32, shared>
  }
  kernel.return
}

// CHECK-LABEL: @a_buffer_lives_behind_its_view
// CHECK: %viewed = kernel.local_alloc {offset = 0 :
// CHECK: %other = kernel.local_alloc {offset = 512 :
kernel.func @a_buffer_lives_behind_its_view() {
  %c0 = arith.constant 0 : i32
  %viewed = kernel.local_alloc : !kernel.smem<128xi32>
  %viewed_at = kernel.local_ptr %viewed[%c0] : !kernel.smem<128xi32>[i32]
  %part = kernel.view %viewed[%c0 : i32] : !kernel.smem<128xi32> -> !kernel.smem<4xi32>
  %part_at = kernel.local_ptr %part[%c0] : !kernel.smem<4xi32>[i32]
  %other = kernel.local_alloc : !kernel.smem<64xi32>
  %other_at = kernel.local_ptr %other[%c0] : !kernel.smem<64xi32>[i32]
  kernel.store %viewed_at, %c0 : !kernel.ptr<i32, shared>
  kernel.store %other_at, %c0 : !kernel.ptr<i32, shared>
  kernel.store %part_at, %c0 : !kernel.ptr<i32, shared>
  kernel.return
}
