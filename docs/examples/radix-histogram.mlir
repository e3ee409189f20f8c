// One pass of a radix sort or select. For each row of keys, it counts the keys
// that have each value of the byte at bit `shift`, and finds where each value's
// keys would start. Launch one block for each row.
//
// Nothing here says where `bins` lies or when to synchronise. The compiler
// packs it with the scan's scratch, and places a barrier after the clearing and
// another after the counting. The loop needs none: relaxed adds may interleave.

!keys = tensor<1024xi32>
!digits = tensor<256xi32>

kernel.func @radix_histogram(%keys: memref<?x?xi32>, %shift: i32,
                             %counts: memref<?x256xi32>,
                             %starts: memref<?x256xi32>)
    attributes {num_warps = 8} {
  %rows = kernel.num_programs x
  %key_rows = kernel.dim %keys, 0 : memref<?x?xi32> -> i32
  %count_rows = kernel.dim %counts, 0 : memref<?x256xi32> -> i32
  %start_rows = kernel.dim %starts, 0 : memref<?x256xi32> -> i32
  %has_keys = arith.cmpi eq, %rows, %key_rows : i32
  %has_counts = arith.cmpi eq, %rows, %count_rows : i32
  %has_starts = arith.cmpi eq, %rows, %start_rows : i32
  kernel.require %has_keys, "there is one block for each row of keys"
  kernel.require %has_counts, "counts has a row for each row of keys"
  kernel.require %has_starts, "starts has a row for each row of keys"
  %row = kernel.program_id x

  // Clear the bins.
  %bins = kernel.local_alloc : !kernel.smem<256xi32>
  %digit = kernel.iota : !digits
  %every_bin = kernel.local_ptr %bins[%digit] : !kernel.smem<256xi32>[!digits]
  %zeros = arith.constant dense<0> : !digits
  kernel.store %every_bin, %zeros : tensor<256x!kernel.ptr<i32, shared>>

  // Count. A key may be anything, but its byte is provably a bin's index.
  %zero = arith.constant 0 : i32
  %tile = arith.constant 1024 : i32
  %ones = arith.constant dense<1> : !keys
  %low_byte = arith.constant dense<255> : !keys
  %n = kernel.dim %keys, 1 : memref<?x?xi32> -> i32
  %ns = kernel.splat %n : !keys
  %shifts = kernel.splat %shift : !keys
  %lane = kernel.iota : !keys
  scf.for %first = %zero to %n step %tile : i32 {
    %firsts = kernel.splat %first : !keys
    %i = arith.addi %firsts, %lane : !keys
    %live = arith.cmpi slt, %i, %ns : !keys
    %from = kernel.global_ptr %keys[%row, %i] : memref<?x?xi32>[i32, !keys]
    %key = kernel.load %from mask %live : tensor<1024x!kernel.ptr<i32, global>>
    %shifted = arith.shrui %key, %shifts : !keys
    %byte = arith.andi %shifted, %low_byte : !keys
    %bin = kernel.local_ptr %bins[%byte] : !kernel.smem<256xi32>[!keys]
    %before = kernel.atomic add %bin, %ones mask %live
        : tensor<1024x!kernel.ptr<i32, shared>>
  }

  // Each value starts after all the smaller ones.
  %count = kernel.load %every_bin : tensor<256x!kernel.ptr<i32, shared>>
  %start = kernel.scan add %count axis 0 {exclusive} : !digits
  %to_count = kernel.global_ptr %counts[%row, %digit]
      : memref<?x256xi32>[i32, !digits]
  %to_start = kernel.global_ptr %starts[%row, %digit]
      : memref<?x256xi32>[i32, !digits]
  kernel.store %to_count, %count : tensor<256x!kernel.ptr<i32, global>>
  kernel.store %to_start, %start : tensor<256x!kernel.ptr<i32, global>>
  kernel.return
}
