// Copies a vector of any length. Launch ceil(n / 1024) blocks.
//
// The mask is the whole proof of the bounds. It does not cost the 16-byte
// accesses: only the vector in which the mask ends is copied piece by piece.

!indices = tensor<1024xi32>
!pointers = tensor<1024x!kernel.ptr<f32, global>>

kernel.func @masked_copy(%source: memref<?xf32> {kernel.align = 16},
                         %destination: memref<?xf32> {kernel.align = 16})
    attributes {num_warps = 4} {
  %n = kernel.dim %source, 0 : memref<?xf32> -> i32
  %room = kernel.dim %destination, 0 : memref<?xf32> -> i32
  %fits = arith.cmpi sle, %n, %room : i32
  kernel.require %fits, "the destination is at least as long as the source"

  %tile = arith.constant 1024 : i32
  %block = kernel.program_id x
  %first = arith.muli %block, %tile : i32
  %firsts = kernel.splat %first : !indices
  %lane = kernel.iota : !indices
  %i = arith.addi %firsts, %lane : !indices
  %ns = kernel.splat %n : !indices
  %live = arith.cmpi slt, %i, %ns : !indices

  %from = kernel.global_ptr %source[%i] : memref<?xf32>[!indices]
  %to = kernel.global_ptr %destination[%i] : memref<?xf32>[!indices]
  %x = kernel.load %from mask %live : !pointers
  kernel.store %to, %x mask %live : !pointers
  kernel.return
}
