//===- PTXMatrices.td - The tensor cores' instructions --------------------===//
//
// A fragment is the 32-bit registers that one thread holds of a matrix, in the
// order of the PTX manual's figures. Every matmul covers 32 bytes of K, and an
// operand type of `f32` means `tf32`.
//
//===----------------------------------------------------------------------===//

def PTX_Accumulator : AnyTypeOf<[I32, F32]>;

def PTX_LoadMatricesOp : PTX_Op<"load_matrices"> {
  let summary = "`ldmatrix`: one, two or four matrices of 8 rows of 16 bytes";
  let description = "Lane 8 m + r gives the address of row r of matrix m.";
  let arguments = (ins LLVM_PointerInAddressSpace<3>:$address, I32Attr:$buffer,
                       UnitAttr:$transposed);
  let results = (outs Variadic<I32>:$fragment);
  let assemblyFormat = "$address attr-dict `:` type($fragment)";
}

def PTX_StoreMatricesOp : PTX_Op<"store_matrices"> {
  let summary = "`stmatrix`, the reverse of `ldmatrix`";
  let arguments = (ins LLVM_PointerInAddressSpace<3>:$address, Variadic<I32>:$fragment,
                       I32Attr:$buffer, UnitAttr:$transposed);
  let assemblyFormat = "$address `,` `[` $fragment `]` attr-dict";
}

def PTX_MmaOp : PTX_Op<"mma", [AttrSizedOperandSegments]> {
  let summary = "`mma.sync.m16n8`: one warp's matmul";
  let arguments = (ins Variadic<I32>:$a, Variadic<I32>:$b, Variadic<PTX_Accumulator>:$c,
                       TypeAttr:$a_type, TypeAttr:$b_type);
  let results = (outs Variadic<PTX_Accumulator>:$d);
  let assemblyFormat = [{
    `[` $a `]` `,` `[` $b `]` `,` `[` $c `]` attr-dict `:` type($c) `->` type($d)
  }];
}

def PTX_WgmmaOp : PTX_Op<"wgmma", [AttrSizedOperandSegments]> {
  let summary = "`wgmma.mma_async.m64`: starts one warpgroup's matmul";
  let description = [{
    `a` is a fragment or, like `b`, a matrix descriptor. N is twice the length of
    `c`. `transpose_a` and `transpose_b` say that K is not the contiguous
    dimension. The results have no values until a `ptx.wgmma_wait` gives them.
  }];
  let arguments = (ins Variadic<AnyTypeOf<[I32, I64]>>:$a, I64:$b,
                       Variadic<PTX_Accumulator>:$c, I1:$accumulates, TypeAttr:$a_type,
                       TypeAttr:$b_type, UnitAttr:$transpose_a,
                       UnitAttr:$transpose_b, I32Attr:$a_buffer,
                       I32Attr:$b_buffer);
  let results = (outs Variadic<PTX_Accumulator>:$d);
  let assemblyFormat = [{
    `[` $a `:` type($a) `]` `,` $b `,` `[` $c `]` `if` $accumulates attr-dict
    `:` type($c) `->` type($d)
  }];
}

def PTX_WgmmaWaitOp : PTX_Op<"wgmma_wait"> {
  let summary = "`wgmma.wait_group`, which no use of its results can precede";
  let arguments = (ins Variadic<PTX_Accumulator>:$accumulator, I32Attr:$pending);
  let results = (outs Variadic<PTX_Accumulator>:$results);
  let assemblyFormat = [{
    `[` $accumulator `]` attr-dict `:` type($accumulator) `->` type($results)
  }];
}
