// Pads a list of ids with -1. Launch ceil(length of `padded` / 128) blocks.
//
// The condition that select-bug.mlir gives to a select is the load's mask here,
// so nothing past the end of `ids` is read.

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
  %id = kernel.load %from mask %is_id other %none : !pointers

  %length = kernel.dim %padded, 0 : memref<?xi32> -> i32
  %lengths = kernel.splat %length : !indices
  %live = arith.cmpi slt, %i, %lengths : !indices
  %to = kernel.global_ptr %padded[%i] : memref<?xi32>[!indices]
  kernel.store %to, %id mask %live : !pointers
  kernel.return
}
