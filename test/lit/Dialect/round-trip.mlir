// Every op prints as it is written, and survives the generic form and bytecode.
// RUN: kernel-opt %s | kernel-opt | FileCheck %s
// RUN: kernel-opt %s --mlir-print-op-generic | kernel-opt | FileCheck %s
// RUN: kernel-opt %s --emit-bytecode | kernel-opt | FileCheck %s

// CHECK-LABEL: kernel.func @launch_values
// CHECK-SAME: memref<?x?xf32, strided<[?, 1]>> {kernel.align = 16 : i64}
// CHECK-SAME: attributes {may_alias, num_warps = 8 : i64}
kernel.func @launch_values(%x: memref<?x?xf32, strided<[?, 1]>> {kernel.align = 16})
    attributes {num_warps = 8, may_alias} {
  // CHECK-NEXT: kernel.program_id z
  %p = kernel.program_id z
  // CHECK-NEXT: kernel.num_programs y
  %n = kernel.num_programs y
  // CHECK-NEXT: kernel.dim %{{.*}}, 1 : memref<{{.*}}> -> i32
  %d = kernel.dim %x, 1 : memref<?x?xf32, strided<[?, 1]>> -> i32
  // CHECK-NEXT: kernel.stride %{{.*}}, 0 : memref<{{.*}}> -> i64
  %s = kernel.stride %x, 0 : memref<?x?xf32, strided<[?, 1]>> -> i64
  // CHECK-NEXT: kernel.return
  kernel.return
}

// CHECK-LABEL: @tiles
kernel.func @tiles(%x: bf16) {
  // CHECK-NEXT: %[[I:.*]] = kernel.iota : tensor<8xi16>
  %i = kernel.iota : tensor<8xi16>
  // CHECK-NEXT: kernel.splat %{{.*}} : tensor<2x4xbf16>
  %s = kernel.splat %x : tensor<2x4xbf16>
  // CHECK-NEXT: %[[R:.*]] = kernel.reshape %[[I]] : tensor<8xi16> -> tensor<8x1xi16>
  %r = kernel.reshape %i : tensor<8xi16> -> tensor<8x1xi16>
  // CHECK-NEXT: %[[B:.*]] = kernel.broadcast %[[R]] : tensor<8x1xi16> -> tensor<8x4xi16>
  %b = kernel.broadcast %r : tensor<8x1xi16> -> tensor<8x4xi16>
  // CHECK-NEXT: kernel.transpose %[[B]] [1, 0] : tensor<8x4xi16> -> tensor<4x8xi16>
  %t = kernel.transpose %b [1, 0] : tensor<8x4xi16> -> tensor<4x8xi16>
  kernel.return
}

// CHECK-LABEL: @buffers_keep_their_names
kernel.func @buffers_keep_their_names(%x: memref<?xi8>, %n: i32) {
  // CHECK-NEXT: %bins = kernel.local_alloc : !kernel.smem<3x100xi32>
  %bins = kernel.local_alloc : !kernel.smem<3x100xi32>
  // CHECK-NEXT: %sums = kernel.workspace [%[[N:.*]] : i32] {zeroed} : memref<?x4xf32>
  %sums = kernel.workspace [%n : i32] {zeroed} : memref<?x4xf32>
  // CHECK-NEXT: %rows = kernel.view %{{.*}}[%[[N]] : i32] extents [%[[N]] : i32] strides [%[[N]] : i32] {align = 4 : i64}
  %rows = kernel.view %x[%n : i32] extents [%n : i32] strides [%n : i32] {align = 4}
      : memref<?xi8> -> memref<?x4xf32, strided<[?, 1]>>
  %i = kernel.iota : tensor<4xi64>
  // CHECK: kernel.local_ptr %bins[%[[N]], %{{.*}}] : !kernel.smem<3x100xi32>[i32, tensor<4xi64>]
  %p = kernel.local_ptr %bins[%n, %i] : !kernel.smem<3x100xi32>[i32, tensor<4xi64>]
  // CHECK-NEXT: %[[Q:.*]] = kernel.global_ptr %sums[%[[N]], %[[N]]] : memref<?x4xf32>[i32, i32]
  %q = kernel.global_ptr %sums[%n, %n] : memref<?x4xf32>[i32, i32]
  // CHECK-NEXT: kernel.addptr %[[Q]], %[[N]] : !kernel.ptr<f32, global>, i32
  %r = kernel.addptr %q, %n : !kernel.ptr<f32, global>, i32
  kernel.return
}

// CHECK-LABEL: @accesses
// CHECK-SAME: (%[[P:.*]]: !kernel.ptr<i32, global>, %[[X:.*]]: i32, %[[M:.*]]: i1)
func.func private @accesses(%p: !kernel.ptr<i32, global>, %x: i32, %m: i1) {
  // CHECK-NEXT: kernel.load %[[P]] : !kernel.ptr<i32, global>
  %a = kernel.load %p : !kernel.ptr<i32, global>
  // CHECK-NEXT: kernel.load %[[P]] mask %[[M]] other %[[X]] cache evict_last {guarded, is_volatile} :
  %b = kernel.load %p mask %m other %x cache evict_last {guarded, is_volatile} : !kernel.ptr<i32, global>
  // CHECK-NEXT: kernel.store %[[P]], %[[X]] mask %[[M]] {unordered, vector = 1 : i64} :
  kernel.store %p, %x mask %m {unordered, vector = 1} : !kernel.ptr<i32, global>
  // CHECK-NEXT: kernel.atomic umax %[[P]], %[[X]] :
  %c = kernel.atomic umax %p, %x : !kernel.ptr<i32, global>
  // CHECK-NEXT: kernel.atomic cas %[[P]], %[[X]] expected %[[X]] mask %[[M]] ordering acq_rel scope block :
  %d = kernel.atomic cas %p, %x expected %x mask %m ordering acq_rel scope block : !kernel.ptr<i32, global>
  // CHECK-NEXT: kernel.barrier{{$}}
  kernel.barrier
  return
}

// CHECK-LABEL: @collectives
func.func private @collectives(%x: tensor<4x8xf32>) {
  // CHECK-NEXT: kernel.reduce maxnum %{{.*}} axis 1 : tensor<4x8xf32> -> tensor<4xf32>
  %a = kernel.reduce maxnum %x axis 1 : tensor<4x8xf32> -> tensor<4xf32>
  // CHECK-NEXT: kernel.scan add %{{.*}} axis 0 {exclusive, reverse} : tensor<4x8xf32>
  %b = kernel.scan add %x axis 0 {exclusive, reverse} : tensor<4x8xf32>
  // CHECK-NEXT: kernel.reduce %{{.*}} axis 0 : tensor<4xf32> -> f32 {
  // CHECK-NEXT: ^bb0(%{{.*}}: f32, %[[RIGHT:.*]]: f32):
  // CHECK-NEXT: kernel.yield %[[RIGHT]] : f32
  %c = kernel.reduce %a axis 0 : tensor<4xf32> -> f32 {
  ^bb0(%left: f32, %right: f32):
    kernel.yield %right : f32
  }
  return
}

// CHECK-LABEL: @checks
// CHECK-SAME: (%[[C:.*]]: i1, %[[N:.*]]: i64)
kernel.func @checks(%c: i1, %n: i64) {
  // CHECK-NEXT: kernel.require %[[C]], "100%s \22sure\22" {optimistic}
  kernel.require %c, "100%s \"sure\"" {optimistic}
  // CHECK-NEXT: kernel.assert %[[C]], "holds" fault misaligned : i1
  kernel.assert %c, "holds" fault misaligned : i1
  // CHECK-NEXT: kernel.guard %[[C]], "load" index %[[N]] extent %[[N]] : i64
  kernel.guard %c, "load" index %n extent %n : i64
  // CHECK-NEXT: kernel.print "n", %[[N]] {hex} : i64
  kernel.print "n", %n {hex} : i64
  // CHECK-NEXT: kernel.print "reached"{{$}}
  kernel.print "reached"
  kernel.return
}

#rows = #sched.layout<registers = [32], lanes = [1, 2, 4, 8, 16], warps = []>
#pairs = #sched.layout<registers = [1], lanes = [2, 4, 8, 16, 32], warps = []>

// CHECK-LABEL: @scheduled
func.func private @scheduled(%x: tensor<64xi32, #rows>) {
  // CHECK-NEXT: sched.convert_layout %{{.*}} : tensor<64xi32, #{{.*}}> -> tensor<64xi32, #{{.*}}>
  %y = sched.convert_layout %x : tensor<64xi32, #rows> -> tensor<64xi32, #pairs>
  // CHECK-NEXT: kernel.local_alloc {offset = 16 : i64, scratch} : !kernel.smem<4xi8, swizzle = [1, 3]>
  %s = kernel.local_alloc {offset = 16, scratch} : !kernel.smem<4xi8, swizzle = [1, 3]>
  // CHECK-NEXT: kernel.barrier {placed}
  kernel.barrier {placed}
  // CHECK-NEXT: sched.warp_barrier
  sched.warp_barrier
  return
}
