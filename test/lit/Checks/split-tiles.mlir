// RUN: kernel-opt %s --split-input-file --verify-diagnostics --kernel-check | FileCheck %s

// CHECK-LABEL: @only_the_last_part_is_masked
// CHECK: kernel.load %{{[0-9]+}} : tensor<64x
// CHECK: kernel.load %{{[0-9]+}} : tensor<32x
// CHECK: kernel.load %{{[0-9]+}} mask %{{[0-9]+}} : tensor<16x
// CHECK-COUNT-3: kernel.reduce add
kernel.func @only_the_last_part_is_masked(%x: memref<100xf32>) {
  %i = kernel.iota : tensor<100xi32>
  %p = kernel.global_ptr %x[%i] : memref<100xf32>[tensor<100xi32>]
  %row = kernel.load %p : tensor<100x!kernel.ptr<f32, global>>
  %sum = kernel.reduce add %row axis 0 : tensor<100xf32> -> f32
  kernel.print "sum", %sum : f32
  kernel.return
}

// -----

// CHECK-LABEL: @the_axis_of_a_scan_is_only_padded
// CHECK: kernel.scan add {{.*}} : tensor<128xi32>
// CHECK: kernel.print {{.*}} {kernel.printed = array<i64: 96>}
kernel.func @the_axis_of_a_scan_is_only_padded() {
  %i = kernel.iota : tensor<96xi32>
  %sums = kernel.scan add %i axis 0 : tensor<96xi32>
  kernel.print "sums", %sums : tensor<96xi32>
  kernel.return
}

// -----

// CHECK-LABEL: @a_constant_is_cut_up
// CHECK: dense<{{\[}}[1, 2, 3, 3], [4, 5, 6, 6]]> : tensor<2x4xi8>
kernel.func @a_constant_is_cut_up() {
  %table = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>
  kernel.print "table", %table : tensor<2x3xi8>
  kernel.return
}

// -----

kernel.func @a_witness_counts_from_the_start_of_the_tile(%x: memref<95xi32>) {
  %i = kernel.iota : tensor<96xi32>
  %p = kernel.global_ptr %x[%i] : memref<95xi32>[tensor<96xi32>]
  // expected-error @below {{store can leave dimension 0 of 'x'}}
  // expected-note @below {{element 95 of the tile writes index 95}}
  // expected-note @below {{bound the index}}
  kernel.store %p, %i : tensor<96x!kernel.ptr<i32, global>>
  kernel.return
}

// -----

kernel.func @all_the_parts_give_one_error(%x: memref<5xi32>) {
  %i = kernel.iota : tensor<112xi32>
  %p = kernel.global_ptr %x[%i] : memref<5xi32>[tensor<112xi32>]
  // expected-error @below {{store can leave dimension 0 of 'x'}}
  // expected-note @below {{element 5 of the tile writes index 5}}
  // expected-note @below {{bound the index}}
  kernel.store %p, %i : tensor<112x!kernel.ptr<i32, global>>
  kernel.return
}

// -----

kernel.func @a_pack_must_be_whole() {
  %i = kernel.iota : tensor<7xi16>
  // expected-error @below {{cannot take 7 elements in packs of 2}}
  %j = kernel.inline_asm "mov.b32 $0, $1;", "=r,r" (%i : tensor<7xi16>) {pack = 2} -> tensor<7xi16>
  kernel.return
}
