// RUN: kernel-opt %s --kernel-expand-collectives | FileCheck %s --implicit-check-not=kernel.local_alloc

func.func private @read(%in: memref<128xi32>) -> tensor<128xi32> {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %in[%lane] : memref<128xi32>[tensor<128xi32>]
  %x = kernel.load %p : tensor<128x!kernel.ptr<i32, global>>
  return %x : tensor<128xi32>
}

// CHECK-LABEL: @one_warp_needs_only_shuffles
kernel.func @one_warp_needs_only_shuffles(%in: memref<128xi32>) attributes {num_warps = 1} {
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  %sums = kernel.scan add %x axis 0 : tensor<128xi32>
  %most = kernel.reduce max %sums axis 0 : tensor<128xi32> -> i32
  kernel.print "most", %most : i32
  kernel.return
}

// CHECK-LABEL: @warps_exchange_their_partial_sums
// CHECK: kernel.reduce add
// CHECK: kernel.local_alloc {{.*}}scratch{{.*}} !kernel.smem<4xi32
// CHECK: kernel.reduce add
kernel.func @warps_exchange_their_partial_sums(%in: memref<128xi32>) {
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  %sum = kernel.reduce add %x axis 0 : tensor<128xi32> -> i32
  kernel.print "sum", %sum : i32
  kernel.return
}

// CHECK-LABEL: @rows_that_fit_a_warp_do_not
kernel.func @rows_that_fit_a_warp_do_not(%in: memref<128xi32>) {
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  %rows = kernel.reshape %x : tensor<128xi32> -> tensor<4x32xi32>
  %sums = kernel.scan add %rows axis 1 : tensor<4x32xi32>
  kernel.print "sums", %sums : tensor<4x32xi32>
  kernel.return
}

// CHECK-LABEL: @warps_agree_on_an_assert
// CHECK: kernel.local_alloc {{.*}}scratch
// CHECK: kernel.assert {{.*}} all
kernel.func @warps_agree_on_an_assert(%in: memref<128xi32>) {
  %t0 = arith.constant dense<0> : tensor<128xi32>
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  %positive = arith.cmpi sgt, %x, %t0 : tensor<128xi32>
  kernel.assert %positive, "positive" : tensor<128xi1>
  kernel.return
}

// CHECK-LABEL: @only_a_used_atomic_result_is_shared_out
// CHECK-COUNT-2: kernel.atomic
// CHECK: kernel.local_alloc {{.*}}scratch
kernel.func @only_a_used_atomic_result_is_shared_out(%counter: memref<1xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %p = kernel.global_ptr %counter[%c0] : memref<1xi32>[i32]
  %unused = kernel.atomic add %p, %c1 : !kernel.ptr<i32, global>
  %ticket = kernel.atomic add %p, %c1 : !kernel.ptr<i32, global>
  %tickets = kernel.splat %ticket : tensor<128xi32>
  kernel.print "tickets", %tickets : tensor<128xi32>
  kernel.return
}
