// Pads a list of ids with -1, wrongly. It does not compile.
//
// This is `i < n ? ids[i] : -1` with the load taken out of the conditional.
// The select discards what lies past the end of `ids`, so every test passes,
// until the day that the page after it is not mapped. select-fixed.mlir has the
// repair.

!indices = tensor<128xi32>
!pointers = tensor<128x!kernel.ptr<i32, global>>

kernel.func @pad_ids(%ids: memref<?xi32>, %padded: memref<?xi32>) {
  %tile = arith.constant 128 : i32
  %block = kernel.program_id x
  %first = arith.muli %block, %tile : i32
  %firsts = kernel.splat %first : !indices
  %lane = kernel.iota : !indices
  %i = arith.addi %firsts, %lane : !indices

  %n = kernel.dim %ids, 0 : memref<?xi32> -> i32
  %ns = kernel.splat %n : !indices
  %is_id = arith.cmpi slt, %i, %ns : !indices
  %none = arith.constant dense<-1> : !indices
  %from = kernel.global_ptr %ids[%i] : memref<?xi32>[!indices]
  %loaded = kernel.load %from : !pointers
  %id = arith.select %is_id, %loaded, %none : tensor<128xi1>, !indices

  %length = kernel.dim %padded, 0 : memref<?xi32> -> i32
  %lengths = kernel.splat %length : !indices
  %live = arith.cmpi slt, %i, %lengths : !indices
  %to = kernel.global_ptr %padded[%i] : memref<?xi32>[!indices]
  kernel.store %to, %id mask %live : !pointers
  kernel.return
}
