// Transposes a matrix of any shape, a tile at a time. Launch
// ceil(rows / 128) by ceil(columns / 128) blocks.
//
// Both the load and the store run along rows of memory. The threads therefore
// have to exchange elements, and the compiler supplies the shared memory, its
// swizzle and the barrier.

!matrix = memref<?x?xf32>
!side = tensor<128xi32>
!indices = tensor<128x128xi32>
!mask = tensor<128x128xi1>
!pointers = tensor<128x128x!kernel.ptr<f32, global>>

// The tile of `matrix` at (%top, %left), and which of its elements exist.
// Helpers are always inlined, so the callers' accesses are proved from this.
func.func private @tile_at(%matrix: !matrix, %top: i32, %left: i32)
    -> (!pointers, !mask) {
  %lane = kernel.iota : !side
  %down = kernel.reshape %lane : !side -> tensor<128x1xi32>
  %across = kernel.reshape %lane : !side -> tensor<1x128xi32>
  %downs = kernel.broadcast %down : tensor<128x1xi32> -> !indices
  %acrosses = kernel.broadcast %across : tensor<1x128xi32> -> !indices
  %tops = kernel.splat %top : !indices
  %lefts = kernel.splat %left : !indices
  %row = arith.addi %tops, %downs : !indices
  %column = arith.addi %lefts, %acrosses : !indices
  %pointers = kernel.global_ptr %matrix[%row, %column]
      : !matrix[!indices, !indices]

  %height = kernel.dim %matrix, 0 : !matrix -> i32
  %width = kernel.dim %matrix, 1 : !matrix -> i32
  %heights = kernel.splat %height : !indices
  %widths = kernel.splat %width : !indices
  %row_exists = arith.cmpi slt, %row, %heights : !indices
  %column_exists = arith.cmpi slt, %column, %widths : !indices
  %exists = arith.andi %row_exists, %column_exists : !mask
  return %pointers, %exists : !pointers, !mask
}

func.func private @transpose_tile(%in: !matrix, %out: !matrix) {
  %rows = kernel.dim %in, 0 : !matrix -> i32
  %columns = kernel.dim %in, 1 : !matrix -> i32
  %out_rows = kernel.dim %out, 0 : !matrix -> i32
  %out_columns = kernel.dim %out, 1 : !matrix -> i32
  %same_rows = arith.cmpi eq, %rows, %out_columns : i32
  %same_columns = arith.cmpi eq, %columns, %out_rows : i32
  %fits = arith.andi %same_rows, %same_columns : i1
  kernel.require %fits, "out has the shape of the transpose"

  %side = arith.constant 128 : i32
  %x = kernel.program_id x
  %y = kernel.program_id y
  %top = arith.muli %x, %side : i32
  %left = arith.muli %y, %side : i32
  %from, %readable = func.call @tile_at(%in, %top, %left)
      : (!matrix, i32, i32) -> (!pointers, !mask)
  %to, %writable = func.call @tile_at(%out, %left, %top)
      : (!matrix, i32, i32) -> (!pointers, !mask)

  %tile = kernel.load %from mask %readable : !pointers
  %turned = kernel.transpose %tile [1, 0]
      : tensor<128x128xf32> -> tensor<128x128xf32>
  kernel.store %to, %turned mask %writable : !pointers
  return
}

// A row may begin anywhere, so each access is of one element.
kernel.func @transpose(%in: !matrix, %out: !matrix) attributes {num_warps = 16} {
  func.call @transpose_tile(%in, %out) : (!matrix, !matrix) -> ()
  kernel.return
}

func.func private @require_whole_vectors(%matrix: !matrix) {
  %zero = arith.constant 0 : i32
  %four = arith.constant 4 : i32
  %width = kernel.dim %matrix, 1 : !matrix -> i32
  %rest = arith.remui %width, %four : i32
  %whole = arith.cmpi eq, %rest, %zero : i32
  kernel.require %whole, "each row is a whole number of 16-byte vectors"
  return
}

// The launcher checks that every row is aligned, so each access is of 16 bytes.
kernel.func @transpose_aligned(%in: !matrix {kernel.align = 16},
                               %out: !matrix {kernel.align = 16})
    attributes {num_warps = 16} {
  func.call @require_whole_vectors(%in) : (!matrix) -> ()
  func.call @require_whole_vectors(%out) : (!matrix) -> ()
  func.call @transpose_tile(%in, %out) : (!matrix, !matrix) -> ()
  kernel.return
}
