// Each function has exactly the barriers that its checks name.
// RUN: kernel-opt %s --kernel-schedule | FileCheck %s --implicit-check-not=kernel.barrier

!cells = !kernel.smem<128xi32>

func.func private @put(%s: !cells) {
  %i = kernel.iota : tensor<128xi32>
  %p = kernel.local_ptr %s[%i] : !cells[tensor<128xi32>]
  kernel.store %p, %i : tensor<128x!kernel.ptr<i32, shared>>
  return
}

func.func private @get(%s: !cells) {
  %i = kernel.iota : tensor<128xi32>
  %p = kernel.local_ptr %s[%i] : !cells[tensor<128xi32>]
  %x = kernel.load %p : tensor<128x!kernel.ptr<i32, shared>>
  kernel.print "x", %x : tensor<128xi32>
  return
}

func.func private @add(%s: !cells) {
  %i = kernel.iota : tensor<128xi32>
  %p = kernel.local_ptr %s[%i] : !cells[tensor<128xi32>]
  %old = kernel.atomic add %p, %i : tensor<128x!kernel.ptr<i32, shared>>
  return
}

func.func private @rank() -> i32 {
  %block = kernel.program_id x
  %one = arith.constant 1 : i32
  %rank = arith.andi %block, %one : i32
  return %rank : i32
}

// CHECK-LABEL: @a_read_follows_the_peers_write_and_precedes_its_end
// CHECK-NOT: zero_fill
// CHECK: kernel.store
// CHECK: kernel.barrier {cluster, placed}
// CHECK: kernel.load
// CHECK: kernel.barrier {cluster, placed}
// CHECK-NEXT: kernel.return
kernel.func @a_read_follows_the_peers_write_and_precedes_its_end() attributes {cluster_size = 2} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %own = kernel.local_alloc : !cells
  %rank = func.call @rank() : () -> i32
  %other = arith.xori %rank, %c1 : i32
  %theirs = kernel.view %own[%c0 : i32] peer %other : !cells -> !cells
  // MISS[uninitialized-read]: func.call @put(%own) : (!cells) -> () =>
  func.call @put(%own) : (!cells) -> ()
  func.call @get(%theirs) : (!cells) -> ()
  kernel.return
}

// CHECK-LABEL: @a_write_waits_for_the_peer_to_start
// CHECK: kernel.barrier {cluster, placed}
// CHECK: kernel.store
// CHECK: kernel.barrier {cluster, placed}
// CHECK-NEXT: kernel.return
kernel.func @a_write_waits_for_the_peer_to_start() attributes {cluster_size = 2} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %own = kernel.local_alloc : !cells
  %rank = func.call @rank() : () -> i32
  %other = arith.xori %rank, %c1 : i32
  %theirs = kernel.view %own[%c0 : i32] peer %other : !cells -> !cells
  func.call @put(%theirs) : (!cells) -> ()
  kernel.return
}

// CHECK-LABEL: @atomics_interleave_and_a_barrier_leaves_the_leaders_branch
// CHECK: kernel.store
// CHECK: kernel.barrier {cluster, placed}
// CHECK-COUNT-2: kernel.atomic
// CHECK: kernel.barrier {cluster, placed}
// CHECK-NEXT: scf.if
kernel.func @atomics_interleave_and_a_barrier_leaves_the_leaders_branch() attributes {cluster_size = 2} {
  %c0 = arith.constant 0 : i32
  %own = kernel.local_alloc : !cells
  %first = kernel.view %own[%c0 : i32] peer %c0 : !cells -> !cells
  func.call @put(%own) : (!cells) -> ()
  func.call @add(%first) : (!cells) -> ()
  func.call @add(%own) : (!cells) -> ()
  %rank = func.call @rank() : () -> i32
  %leads = arith.cmpi eq, %rank, %c0 : i32
  scf.if %leads {
    // MISS[unsupported]: func.call @get(%own) : (!cells) -> () => kernel.barrier {cluster}
    func.call @get(%own) : (!cells) -> ()
  }
  kernel.return
}

// CHECK-LABEL: @what_one_block_does_alone_needs_none_in_between
// CHECK: kernel.barrier {cluster, placed}
// CHECK-NEXT: scf.if
// CHECK: kernel.load
// CHECK: kernel.store
// CHECK: kernel.barrier {cluster, placed}
kernel.func @what_one_block_does_alone_needs_none_in_between() attributes {cluster_size = 2} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %own = kernel.local_alloc : !cells
  %second = kernel.view %own[%c0 : i32] peer %c1 : !cells -> !cells
  func.call @put(%own) : (!cells) -> ()
  %rank = func.call @rank() : () -> i32
  %block = kernel.program_id x
  %c2 = arith.constant 2 : i32
  // MISS[cluster-race]: cmpi eq, %rank, %c0 => cmpi slt, %block, %c2
  %leads = arith.cmpi eq, %rank, %c0 : i32
  scf.if %leads {
    func.call @get(%second) : (!cells) -> ()
    func.call @put(%own) : (!cells) -> ()
  }
  kernel.return
}

// CHECK-LABEL: @a_loop_that_all_take_alike_gets_them_inside
// CHECK: scf.for
// CHECK: kernel.barrier {cluster, placed}
// CHECK: kernel.store
// CHECK: kernel.barrier {cluster, placed}
// CHECK: kernel.load
// CHECK: kernel.barrier {cluster, placed}
kernel.func @a_loop_that_all_take_alike_gets_them_inside(%trips: memref<?xi32>) attributes {cluster_size = 2} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %block = kernel.program_id x
  // MISS[cluster-race]: shrsi %block, %c1 => shrsi %block, %c0
  %cluster = arith.shrsi %block, %c1 : i32
  %p = kernel.global_ptr %trips[%cluster] : memref<?xi32>[i32]
  %n = kernel.load %p {guarded} : !kernel.ptr<i32, global>
  %own = kernel.local_alloc : !cells
  %first = kernel.view %own[%c0 : i32] peer %c0 : !cells -> !cells
  // MISS[unsupported]: cmpi sgt, %n, %c0 => cmpi sgt, %n, %block
  %runs = arith.cmpi sgt, %n, %c0 : i32
  kernel.assert %runs, "there is a trip" : i1
  func.call @put(%own) : (!cells) -> ()
  scf.for %trip = %c0 to %n step %c1 : i32 {
    func.call @put(%own) : (!cells) -> ()
    func.call @get(%first) : (!cells) -> ()
  }
  kernel.return
}

// CHECK-LABEL: @a_block_on_its_own_is_its_only_peer
// CHECK-NOT: peer %
// CHECK: kernel.barrier{{$}}
kernel.func @a_block_on_its_own_is_its_only_peer() {
  %c0 = arith.constant 0 : i32
  %own = kernel.local_alloc : !cells
  %first = kernel.view %own[%c0 : i32] peer %c0 : !cells -> !cells
  func.call @put(%own) : (!cells) -> ()
  kernel.barrier {cluster}
  func.call @get(%first) : (!cells) -> ()
  kernel.return
}
