// The dispatch of a mixture of experts. Token t is copied to row
// `positions[t, k]` of `out` for each of its choices k, unless that is negative.
// The rows that pad each expert's group, where `experts` is negative, are
// cleared. Launch max(tokens, ceil(rows / 8)) by ceil(hidden / 4096) blocks.
//
// Rows are ragged: the hidden size need not be a multiple of the tile. A store
// of the whole last tile would land in the next row, where no tool that watches
// allocations can see it. Here each index must stay inside its own dimension.

!rows = memref<?x?xbf16>
!eight = tensor<8xi32>
!columns = tensor<4096xi32>
!indices = tensor<8x4096xi32>
!values = tensor<8x4096xbf16>

// Stores `values` at `column` in those of eight rows that are `wanted`.
func.func private @store_rows(%out: !rows, %row: !eight, %wanted: tensor<8xi1>,
                              %column: !columns, %values: !values) {
  %row_8x1 = kernel.reshape %row : !eight -> tensor<8x1xi32>
  %rows = kernel.broadcast %row_8x1 : tensor<8x1xi32> -> !indices
  %wanted_8x1 = kernel.reshape %wanted : tensor<8xi1> -> tensor<8x1xi1>
  %in_wanted_row = kernel.broadcast %wanted_8x1
      : tensor<8x1xi1> -> tensor<8x4096xi1>
  %column_1xn = kernel.reshape %column : !columns -> tensor<1x4096xi32>
  %columns = kernel.broadcast %column_1xn : tensor<1x4096xi32> -> !indices

  %hidden = kernel.dim %out, 1 : !rows -> i32
  %hiddens = kernel.splat %hidden : !indices
  %in_row = arith.cmpi slt, %columns, %hiddens : !indices
  %live = arith.andi %in_wanted_row, %in_row : tensor<8x4096xi1>
  %to = kernel.global_ptr %out[%rows, %columns] : !rows[!indices, !indices]
  // No row is named twice, so the order of the stores does not matter, and no
  // barrier need separate them.
  kernel.store %to, %values mask %live cache streaming {unordered}
      : tensor<8x4096x!kernel.ptr<bf16, global>>
  return
}

// With this, every row is aligned, and each access is of 16 bytes.
func.func private @require_whole_vectors(%matrix: !rows) {
  %zero = arith.constant 0 : i32
  %eight = arith.constant 8 : i32
  %hidden = kernel.dim %matrix, 1 : !rows -> i32
  %rest = arith.remui %hidden, %eight : i32
  %whole = arith.cmpi eq, %rest, %zero : i32
  kernel.require %whole, "the hidden size is a multiple of 8"
  return
}

kernel.func @moe_expand(%x: !rows {kernel.align = 16},
                        %positions: memref<?x?xi32>, %experts: memref<?xi32>,
                        %out: !rows {kernel.align = 16})
    attributes {num_warps = 16} {
  %tokens = kernel.dim %x, 0 : !rows -> i32
  %hidden = kernel.dim %x, 1 : !rows -> i32
  %routed = kernel.dim %positions, 0 : memref<?x?xi32> -> i32
  %choices = kernel.dim %positions, 1 : memref<?x?xi32> -> i32
  %assigned = kernel.dim %experts, 0 : memref<?xi32> -> i32
  %rows = kernel.dim %out, 0 : !rows -> i32
  %width = kernel.dim %out, 1 : !rows -> i32
  %same_tokens = arith.cmpi eq, %tokens, %routed : i32
  %same_rows = arith.cmpi eq, %rows, %assigned : i32
  %same_hidden = arith.cmpi eq, %hidden, %width : i32
  kernel.require %same_tokens, "positions has a row for each token"
  kernel.require %same_rows, "experts has an entry for each row of out"
  kernel.require %same_hidden, "x and out have the same hidden size"
  func.call @require_whole_vectors(%x) : (!rows) -> ()
  func.call @require_whole_vectors(%out) : (!rows) -> ()

  %zero = arith.constant 0 : i32
  %eight = arith.constant 8 : i32
  %tile = arith.constant 4096 : i32
  %zeros = arith.constant dense<0> : !eight
  %slot = kernel.iota : !eight
  %row_limit = kernel.splat %rows : !eight
  %block = kernel.program_id x
  %chunk = kernel.program_id y
  %left = arith.muli %chunk, %tile : i32
  %lefts = kernel.splat %left : !columns
  %lane = kernel.iota : !columns
  %column = arith.addi %lefts, %lane : !columns

  // Block b loads token b once, and stores it for eight choices at a time.
  %is_token = arith.cmpi slt, %block, %tokens : i32
  scf.if %is_token {
    %hiddens = kernel.splat %hidden : !columns
    %in_row = arith.cmpi slt, %column, %hiddens : !columns
    %from = kernel.global_ptr %x[%block, %column] : !rows[i32, !columns]
    %token = kernel.load %from mask %in_row
        : tensor<4096x!kernel.ptr<bf16, global>>
    %token_1xn = kernel.reshape %token : tensor<4096xbf16> -> tensor<1x4096xbf16>
    %copies = kernel.broadcast %token_1xn : tensor<1x4096xbf16> -> !values

    %dropped = arith.constant dense<-1> : !eight
    %choice_limit = kernel.splat %choices : !eight
    scf.for %first = %zero to %choices step %eight : i32 {
      %firsts = kernel.splat %first : !eight
      %k = arith.addi %firsts, %slot : !eight
      %is_choice = arith.cmpi slt, %k, %choice_limit : !eight
      %at = kernel.global_ptr %positions[%block, %k]
          : memref<?x?xi32>[i32, !eight]
      %position = kernel.load %at mask %is_choice other %dropped
          : tensor<8x!kernel.ptr<i32, global>>
      // A position comes from memory and could be anything. Without this check
      // the store below does not compile.
      %is_row = arith.cmpi slt, %position, %row_limit : !eight
      kernel.assert %is_row, "each position is a row of out" : tensor<8xi1>
      %kept = arith.cmpi sge, %position, %zeros : !eight
      func.call @store_rows(%out, %position, %kept, %column, %copies)
          : (!rows, !eight, tensor<8xi1>, !columns, !values) -> ()
    }
  }

  // It also clears whichever of rows 8b to 8b + 7 are padding.
  %top = arith.muli %block, %eight : i32
  %tops = kernel.splat %top : !eight
  %row = arith.addi %tops, %slot : !eight
  %exists = arith.cmpi slt, %row, %row_limit : !eight
  %expert_at = kernel.global_ptr %experts[%row] : memref<?xi32>[!eight]
  %expert = kernel.load %expert_at mask %exists
      : tensor<8x!kernel.ptr<i32, global>>
  %no_expert = arith.cmpi slt, %expert, %zeros : !eight
  %is_padding = arith.andi %exists, %no_expert : tensor<8xi1>
  %nothing = arith.constant dense<0.0> : !values
  func.call @store_rows(%out, %row, %is_padding, %column, %nothing)
      : (!rows, !eight, tensor<8xi1>, !columns, !values) -> ()
  kernel.return
}
