// RUN: kernel-opt %s --kernel-schedule | FileCheck %s

// CHECK-LABEL: @sixteen_bytes_where_aligned
// CHECK: kernel.load {{.*}}vector = 8 :
// CHECK: kernel.store {{.*}}vector = 8 :
kernel.func @sixteen_bytes_where_aligned(%in: memref<256xi16> {kernel.align = 16},
                                         %out: memref<256xi16> {kernel.align = 16}) attributes {num_warps = 1} {
  %i = kernel.iota : tensor<256xi32>
  %p = kernel.global_ptr %in[%i] : memref<256xi16>[tensor<256xi32>]
  %x = kernel.load %p : tensor<256x!kernel.ptr<i16, global>>
  %q = kernel.global_ptr %out[%i] : memref<256xi16>[tensor<256xi32>]
  kernel.store %q, %x : tensor<256x!kernel.ptr<i16, global>>
  kernel.return
}

// CHECK-LABEL: @fewer_where_less_is_claimed
// CHECK: kernel.store {{.*}}vector = 2 :
kernel.func @fewer_where_less_is_claimed(%out: memref<128xi32> {kernel.align = 8}) attributes {num_warps = 1} {
  %i = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %out[%i] : memref<128xi32>[tensor<128xi32>]
  kernel.store %p, %i : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @a_demand_is_met
// CHECK: kernel.store {{.*}}vector = 4 :
kernel.func @a_demand_is_met(
    // MISS[misaligned-vector]: 16 => 8
    %x: memref<512xi32> {kernel.align = 16}) attributes {num_warps = 1} {
  %t2 = arith.constant dense<2> : tensor<128xi32>
  %t4 = arith.constant dense<4> : tensor<128xi32>
  %lane = kernel.iota : tensor<128xi32>
  // MISS[misaligned-vector]: %t4 => %t2
  // MISS[misaligned-vector]: addi => muli
  %i = arith.addi %lane, %t4 : tensor<128xi32>
  %p = kernel.global_ptr %x[%i] : memref<512xi32>[tensor<128xi32>]
  // MISS[misaligned-vector]: 4 => 8
  kernel.store %p, %lane {vector = 4} : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @a_require_aligns_the_rows
// CHECK: kernel.store {{.*}}#sched.plan<mask = uniform{{.*}}vector = 4 :
kernel.func @a_require_aligns_the_rows(%x: memref<2x?xi32> {kernel.align = 16}) attributes {num_warps = 1} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c4 = arith.constant 4 : i32
  %n = kernel.dim %x, 1 : memref<2x?xi32> -> i32
  // MISS[misaligned-vector]: %c4 => %c2
  %rest = arith.remsi %n, %c4 : i32
  %whole = arith.cmpi eq, %rest, %c0 : i32
  // MISS[misaligned-vector]: =>
  kernel.require %whole, "rows are whole vectors"
  %lane = kernel.iota : tensor<128xi32>
  %ns = kernel.splat %n : tensor<128xi32>
  %live = arith.cmpi slt, %lane, %ns : tensor<128xi32>
  %p = kernel.global_ptr %x[%c1, %lane] : memref<2x?xi32>[i32, tensor<128xi32>]
  kernel.store %p, %lane mask %live {vector = 4} : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @a_tail_keeps_its_vectors
// CHECK: kernel.store {{.*}}#sched.plan<mask = interval{{.*}}vector = 4 :
kernel.func @a_tail_keeps_its_vectors(%x: memref<?xi32> {kernel.align = 16}) attributes {num_warps = 1} {
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %lane = kernel.iota : tensor<128xi32>
  %ns = kernel.splat %n : tensor<128xi32>
  %live = arith.cmpi slt, %lane, %ns : tensor<128xi32>
  %p = kernel.global_ptr %x[%lane] : memref<?xi32>[tensor<128xi32>]
  kernel.store %p, %lane mask %live : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @a_stride_in_the_type_breaks_contiguity
// CHECK: kernel.store {{.*}}vector = 1 :
kernel.func @a_stride_in_the_type_breaks_contiguity(%x: memref<128xi32, strided<[2]>> {kernel.align = 16})
    attributes {num_warps = 1} {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %x[%lane] : memref<128xi32, strided<[2]>>[tensor<128xi32>]
  kernel.store %p, %lane : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}
