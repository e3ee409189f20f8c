// Adds column `column` of each row into sums[ids[row]], through a shared buffer
// and a workspace. It uses each part of the launch description.

!global = tensor<32x!kernel.ptr<i32, global>>
!shared = tensor<32x!kernel.ptr<i32, shared>>

kernel.func @sample(%rows: memref<32x?xi32, strided<[?, 1]>>,
                    %ids: memref<32xi32> {kernel.align = 16},
                    %sums: memref<?xi32>, %column: i32) attributes {num_warps = 2} {
  %width = kernel.dim %rows, 1 : memref<32x?xi32, strided<[?, 1]>> -> i32
  %exists = arith.cmpi ult, %column, %width : i32
  kernel.require %exists, "the column exists"
  %i = kernel.iota : tensor<32xi32>
  %from = kernel.global_ptr %rows[%i, %column] : memref<32x?xi32, strided<[?, 1]>>[tensor<32xi32>, i32]
  %x = kernel.load %from : !global
  %zeros = arith.constant dense<0> : tensor<32xi32>
  %signs = arith.cmpi sge, %x, %zeros : tensor<32xi32>
  kernel.assert %signs, "no value is negative" : tensor<32xi1>

  %stage = kernel.local_alloc : !kernel.smem<32xi32>
  %mine = kernel.local_ptr %stage[%i] : !kernel.smem<32xi32>[tensor<32xi32>]
  kernel.store %mine, %x : !shared
  %y = kernel.load %mine : !shared
  %blank = kernel.workspace {zeroed} : memref<32xi32>
  %cell = kernel.global_ptr %blank[%i] : memref<32xi32>[tensor<32xi32>]
  %nothing = kernel.load %cell : !global
  %z = arith.addi %y, %nothing : tensor<32xi32>

  %at = kernel.global_ptr %ids[%i] : memref<32xi32>[tensor<32xi32>]
  %id = kernel.load %at : !global
  %to = kernel.global_ptr %sums[%id] : memref<?xi32>[tensor<32xi32>]
  %old = kernel.atomic add %to, %z {guarded} : !global
  kernel.return
}
