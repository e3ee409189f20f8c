// out[i] = table[ids[i]], 1024 elements a block.

!floats = tensor<1024x!kernel.ptr<f32, global>>

kernel.func @gather(%table: memref<?xf32>, %ids: memref<?xi32>, %out: memref<?xf32>) {
  %n = kernel.dim %ids, 0 : memref<?xi32> -> i32
  %room = kernel.dim %out, 0 : memref<?xf32> -> i32
  %fits = arith.cmpi eq, %n, %room : i32
  kernel.require %fits, "out has one element for each id"

  %block = kernel.program_id x
  %width = arith.constant 1024 : i32
  %first = arith.muli %block, %width : i32
  %firsts = kernel.splat %first : tensor<1024xi32>
  %lane = kernel.iota : tensor<1024xi32>
  %i = arith.addi %firsts, %lane : tensor<1024xi32>
  %ns = kernel.splat %n : tensor<1024xi32>
  %live = arith.cmpi slt, %i, %ns : tensor<1024xi32>

  %at = kernel.global_ptr %ids[%i] : memref<?xi32>[tensor<1024xi32>]
  %id = kernel.load %at mask %live : tensor<1024x!kernel.ptr<i32, global>>
  // An id comes from memory, so only the device can check it.
  %from = kernel.global_ptr %table[%id] : memref<?xf32>[tensor<1024xi32>]
  %x = kernel.load %from mask %live {guarded} : !floats
  %to = kernel.global_ptr %out[%i] : memref<?xf32>[tensor<1024xi32>]
  kernel.store %to, %x mask %live : !floats
  kernel.return
}
