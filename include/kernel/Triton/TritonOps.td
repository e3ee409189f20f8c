//===- TritonOps.td - The ops of Triton's IR ------------------------------===//
//
// Their syntax, and as much verification as the importer leans on. What each
// means is in docs/triton-ir.md. An access declares no effects, so that nothing
// merges or moves it.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_TRITON_OPS_TD
#define KERNEL_TRITON_OPS_TD

include "kernel/Triton/TritonDialect.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Triton_Op<string mnemonic, list<Trait> traits = []>
    : Op<Triton_Dialect, mnemonic, traits> {
  // The importer only reads ops.
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins), [{ /* An empty body would be left undefined. */ }]>];
}

class Triton_Type<string predicate, string summary>
    : Type<CPred<"::mlir::kernel::tt::" # predicate # "($_self)">, summary>;

def Triton_Pointers : Triton_Type<"isPointers",
    "a pointer or a tensor of pointers">;
def Triton_Numbers : Triton_Type<"isNumbers",
    "a number or a tensor of numbers">;
def Triton_Integers : Triton_Type<"isIntegers",
    "an integer or a tensor of integers">;
def Triton_Floats : Triton_Type<"isFloats", "a float or a tensor of floats">;
def Triton_Target : AnyTypeOf<[Triton_Pointers, Triton_PointerType]>;
def Triton_Booleans : Type<
    CPred<"::mlir::getElementTypeOrSelf($_self).isInteger(1)">, "booleans">;
def Triton_NumberTensor : RankedTensorOf<[AnySignlessInteger, AnyFloat]>;
def Triton_IntegerTensor : RankedTensorOf<[AnySignlessInteger]>;
def Triton_Addresses : Type<
    CPred<"::mlir::getElementTypeOrSelf($_self).isInteger(64)">, "i64s">;

class Triton_Pointee<string name>
    : OptionalTypesMatchWith<"'" # name # "' is what the pointers point to",
          "pointer", name, "::mlir::kernel::tt::getPointeeLike($_self)">;
def Triton_Mask : OptionalTypesMatchWith<"the mask has the pointers' shape",
    "pointer", "mask", "::mlir::kernel::tt::getMaskLike($_self)">;

//===----------------------------------------------------------------------===//
// Functions and the grid
//===----------------------------------------------------------------------===//

def Triton_FuncOp : Triton_Op<"func", [
    FunctionOpInterface, IsolatedFromAbove, HasParent<"::mlir::ModuleOp">]> {
  let arguments = (ins SymbolNameAttr:$sym_name,
                       TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<StrAttr>:$sym_visibility,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs,
                       OptionalAttr<BoolAttr>:$noinline);
  let regions = (region MinSizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    ArrayRef<Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ArrayRef<Type> getResultTypes() { return getFunctionType().getResults(); }
    Region *getCallableRegion() { return &getBody(); }
  }];
}

def Triton_CallOp : Triton_Op<"call"> {
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>);
  let assemblyFormat = [{
    $callee `(` $inputs `)` attr-dict `:` functional-type($inputs, results)
  }];
}

class Triton_TerminatorOp<string mnemonic, string parent>
    : Triton_Op<mnemonic, [Pure, ReturnLike, Terminator, HasParent<parent>]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
  let extraClassDefinition = [{
    LogicalResult $cppClass::verify() { return verifyReturned(*this); }
  }];
}

def Triton_ReturnOp : Triton_TerminatorOp<"return", "FuncOp">;

class Triton_GridOp<string mnemonic> : Triton_Op<mnemonic, [Pure]> {
  let arguments = (ins StrAttr:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "custom<Word>($axis) attr-dict `:` type($result)";
}

def Triton_ProgramIdOp : Triton_GridOp<"get_program_id">;
def Triton_NumProgramsOp : Triton_GridOp<"get_num_programs">;

class Triton_BareOp<string mnemonic> : Triton_Op<mnemonic> {
  let assemblyFormat = "attr-dict";
}

def Triton_DependencyWaitOp : Triton_BareOp<"grid_dependency_wait">;
def Triton_LaunchDependentsOp
    : Triton_BareOp<"grid_dependency_launch_dependents">;

def Triton_PrintOp : Triton_Op<"print"> {
  let arguments = (ins StrAttr:$prefix, BoolAttr:$hex,
                       Variadic<AnyTypeOf<[Triton_Numbers,
                                           Triton_Pointers]>>:$values,
                       DenseI32ArrayAttr:$isSigned);
  let assemblyFormat = "$prefix attr-dict (`:` $values^ `:` type($values))?";
}

def Triton_AssertOp : Triton_Op<"assert"> {
  let arguments = (ins Triton_Booleans:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

class Triton_CastOp<string mnemonic, Type from, Type to>
    : Triton_Op<mnemonic, [Pure, Elementwise]> {
  let arguments = (ins from:$source);
  let results = (outs to:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
}

def Triton_IntToPtrOp
    : Triton_CastOp<"int_to_ptr", Triton_Addresses, Triton_Pointers>;
def Triton_PtrToIntOp
    : Triton_CastOp<"ptr_to_int", Triton_Pointers, Triton_Addresses>;
def Triton_BitcastOp : Triton_CastOp<"bitcast",
    AnyTypeOf<[Triton_Numbers, Triton_Pointers]>,
    AnyTypeOf<[Triton_Numbers, Triton_Pointers]>>;

def Triton_FpToFpOp : Triton_CastOp<"fp_to_fp", Triton_Floats, Triton_Floats> {
  let arguments = (ins Triton_Floats:$source, OptionalAttr<StrAttr>:$rounding);
  let assemblyFormat = [{
    $source attr-dict (`,` `rounding` `=` custom<Word>($rounding)^)?
    `:` type($source) `->` type($result)
  }];
}

class Triton_BinaryOp<string mnemonic, Type type>
    : Triton_Op<mnemonic, [Pure, AllTypesMatch<["a", "b", "result"]>]> {
  let arguments = (ins type:$a, type:$b);
  let results = (outs type:$result);
  let assemblyFormat = "$a `,` $b attr-dict `:` type($result)";
}

def Triton_PreciseDivOp : Triton_BinaryOp<"precise_divf", Triton_Floats>;
def Triton_ApproxDivOp : Triton_BinaryOp<"approx_divf", Triton_Floats>;
def Triton_MulHighOp : Triton_BinaryOp<"mulhiui", Triton_Integers>;

def Triton_PreciseSqrtOp
    : Triton_Op<"precise_sqrt", [Pure, AllTypesMatch<["source", "result"]>]> {
  let arguments = (ins Triton_Floats:$source);
  let results = (outs Triton_Floats:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
}

def Triton_ClampOp : Triton_Op<"clampf", [
    Pure, AllTypesMatch<["source", "low", "high", "result"]>]> {
  let arguments = (ins Triton_Floats:$source, Triton_Floats:$low,
                       Triton_Floats:$high, StrAttr:$propagateNan);
  let results = (outs Triton_Floats:$result);
  let assemblyFormat = [{
    $source `,` $low `,` $high `,` `propagateNan` `=` custom<Word>($propagateNan)
    attr-dict `:` type($result)
  }];
}

def Triton_ExternOp : Triton_Op<"extern_elementwise"> {
  let arguments = (ins Variadic<AnyType>:$inputs, StrAttr:$libname,
                       StrAttr:$libpath, StrAttr:$symbol, BoolAttr:$pure);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$inputs attr-dict `:` functional-type($inputs, $result)";
}

def Triton_InlineAsmOp : Triton_Op<"elementwise_inline_asm"> {
  let arguments = (ins StrAttr:$asm_string, StrAttr:$constraints, BoolAttr:$pure,
                       I32Attr:$packed_element, Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$outputs);
  let assemblyFormat = [{
    $asm_string attr-dict ($inputs^ `:` type($inputs))? `->` type($outputs)
  }];
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

def Triton_RangeOp : Triton_Op<"make_range", [Pure]> {
  let arguments = (ins I32Attr:$start, I32Attr:$end);
  let results = (outs 1DTensorOf<[I32]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

class Triton_ShapeOp<string mnemonic>
    : Triton_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
}

def Triton_BroadcastOp : Triton_ShapeOp<"broadcast">;

def Triton_SplatOp : Triton_ShapeOp<"splat"> {
  let arguments = (ins AnyTypeOf<[AnySignlessInteger, AnyFloat,
                                  Triton_PointerType]>:$source);
}

def Triton_ExpandDimsOp : Triton_ShapeOp<"expand_dims"> {
  let arguments = (ins AnyRankedTensor:$source, I32Attr:$axis);
}

def Triton_TransOp : Triton_ShapeOp<"trans"> {
  let arguments = (ins AnyRankedTensor:$source, DenseI32ArrayAttr:$order);
}

def Triton_ReshapeOp : Triton_ShapeOp<"reshape"> {
  let arguments = (ins AnyRankedTensor:$source, UnitAttr:$allow_reorder,
                       UnitAttr:$efficient_layout);
  let assemblyFormat = [{
    $source (`allow_reorder` $allow_reorder^)?
    (`efficient_layout` $efficient_layout^)?
    attr-dict `:` type($source) `->` type($result)
  }];
}

def Triton_UnsplatOp : Triton_Op<"unsplat", [Pure,
    TypesMatchWith<"the result is the element", "source", "result",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

class Triton_PairOp<string mnemonic>
    : Triton_Op<mnemonic, [Pure, AllTypesMatch<["first", "second"]>]> {
  let arguments = (ins AnyRankedTensor:$first, AnyRankedTensor:$second);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $first `,` $second attr-dict `:` type($first) `->` type($result)
  }];
}

def Triton_CatOp : Triton_PairOp<"cat">;
def Triton_JoinOp : Triton_PairOp<"join">;

def Triton_SplitOp
    : Triton_Op<"split", [Pure, AllTypesMatch<["first", "second"]>]> {
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs AnyType:$first, AnyType:$second);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($first)";
}

def Triton_GatherOp : Triton_Op<"gather", [Pure]> {
  let arguments = (ins AnyRankedTensor:$source, Triton_IntegerTensor:$indices,
                       I32Attr:$axis, UnitAttr:$efficient_layout);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `[` $indices `]` attr-dict `:` functional-type(operands, results)
  }];
}

def Triton_HistogramOp : Triton_Op<"histogram", [Pure,
    OptionalTypesMatchWith<"the mask has the source's shape", "source", "mask",
                           "::mlir::kernel::tt::getMaskLike($_self)">]> {
  let arguments = (ins Triton_IntegerTensor:$source,
                       Optional<Triton_Booleans>:$mask);
  let results = (outs 1DTensorOf<[I32]>:$result);
  let assemblyFormat = [{
    $source (`,` $mask^)? attr-dict `:` type($source) `->` type($result)
  }];
}

def Triton_DotOp : Triton_Op<"dot", [Pure, AllTypesMatch<["c", "result"]>,
                                     AllRanksMatch<["a", "b", "c"]>]> {
  let arguments = (ins Triton_NumberTensor:$a, Triton_NumberTensor:$b,
                       Triton_NumberTensor:$c,
                       OptionalAttr<StrAttr>:$inputPrecision,
                       OptionalAttr<I32Attr>:$maxNumImpreciseAcc);
  let results = (outs Triton_NumberTensor:$result);
  let assemblyFormat = [{
    $a `,` $b `,` $c (`,` `inputPrecision` `=` custom<Word>($inputPrecision)^)?
    attr-dict `:` type($a) `*` type($b) `->` type($result)
  }];
}

def Triton_DotScaledOp : Triton_Op<"dot_scaled", [
    Pure, AttrSizedOperandSegments, AllTypesMatch<["c", "result"]>]> {
  let arguments = (ins Triton_NumberTensor:$a, Triton_NumberTensor:$b,
                       Triton_NumberTensor:$c,
                       Optional<Triton_NumberTensor>:$a_scale,
                       Optional<Triton_NumberTensor>:$b_scale,
                       StrAttr:$a_elem_type, StrAttr:$b_elem_type,
                       BoolAttr:$fastMath, OptionalAttr<BoolAttr>:$lhs_k_pack,
                       OptionalAttr<BoolAttr>:$rhs_k_pack);
  let results = (outs Triton_NumberTensor:$result);
  let assemblyFormat = [{
    $a (`scale` $a_scale^)? `,` $b (`scale` $b_scale^)? `,` $c
    `lhs` `=` custom<Word>($a_elem_type) `rhs` `=` custom<Word>($b_elem_type)
    attr-dict `:` type($a) (`,` type($a_scale)^)? `*` type($b)
    (`,` type($b_scale)^)? `->` type($result)
  }];
}

// These three have only MLIR's generic syntax.
class Triton_RegionOp<string mnemonic, dag attributes>
    : Triton_Op<mnemonic, [RecursiveMemoryEffects, SameOperandsShape]> {
  let arguments = !con((ins Variadic<AnyRankedTensor>:$inputs), attributes);
  let results = (outs Variadic<AnyType>:$outputs);
  let regions = (region MinSizedRegion<1>:$body);
}

def Triton_ReduceOp : Triton_RegionOp<"reduce", (ins I32Attr:$axis)>;
def Triton_ScanOp
    : Triton_RegionOp<"scan", (ins I32Attr:$axis, BoolAttr:$reverse)>;
def Triton_MapOp : Triton_RegionOp<"map_elementwise", (ins I32Attr:$pack)> {
  let hasVerifier = 1;
}

def Triton_ReduceReturnOp : Triton_TerminatorOp<"reduce.return", "ReduceOp">;
def Triton_ScanReturnOp : Triton_TerminatorOp<"scan.return", "ScanOp">;
def Triton_MapReturnOp
    : Triton_TerminatorOp<"map_elementwise.return", "MapOp">;

//===----------------------------------------------------------------------===//
// Pointers and accesses
//===----------------------------------------------------------------------===//

def Triton_AddPtrOp : Triton_Op<"addptr", [
    Pure, Elementwise, AllTypesMatch<["pointer", "result"]>]> {
  let arguments = (ins Triton_Pointers:$pointer, Triton_Integers:$offset);
  let results = (outs Triton_Pointers:$result);
  let assemblyFormat = [{
    $pointer `,` $offset attr-dict `:` type($result) `,` type($offset)
  }];
}

defvar cacheAttributes = (ins OptionalAttr<StrAttr>:$cache,
                              OptionalAttr<StrAttr>:$evict,
                              OptionalAttr<Triton_CachePolicyAttr>:$cachePolicy);
defvar cacheFormat = [{
  oilist(`cacheModifier` `=` custom<Word>($cache)
         | `evictionPolicy` `=` custom<Word>($evict))
}];

def Triton_LoadOp : Triton_Op<"load", [AttrSizedOperandSegments, Triton_Mask,
    Triton_Pointee<"other">, Triton_Pointee<"result">]> {
  let arguments = !con(
      (ins Triton_Target:$pointer, Optional<Triton_Booleans>:$mask,
           Optional<AnyType>:$other,
           OptionalAttr<DenseI32ArrayAttr>:$boundaryCheck,
           OptionalAttr<I32Attr>:$padding, OptionalAttr<BoolAttr>:$isVolatile),
      cacheAttributes);
  let results = (outs AnyType:$result);
  let assemblyFormat = !strconcat(
      "$pointer (`,` $mask^)? (`,` $other^)?", cacheFormat,
      "attr-dict `:` type($pointer)");
}

def Triton_StoreOp : Triton_Op<"store", [Triton_Mask, Triton_Pointee<"value">]> {
  let arguments = !con(
      (ins Triton_Target:$pointer, AnyType:$value,
           Optional<Triton_Booleans>:$mask,
           OptionalAttr<DenseI32ArrayAttr>:$boundaryCheck),
      cacheAttributes);
  let assemblyFormat = !strconcat(
      "$pointer `,` $value (`,` $mask^)?", cacheFormat,
      "attr-dict `:` type($pointer)");
}

defvar orderAttributes = (ins StrAttr:$sem, StrAttr:$scope);
defvar orderFormat = "custom<Word>($sem) `,` custom<Word>($scope) `,` $pointer";
defvar typesFormat = "attr-dict `:` functional-type(operands, $result)";

def Triton_AtomicOp : Triton_Op<"atomic_rmw", [
    Triton_Mask, Triton_Pointee<"value">, Triton_Pointee<"result">]> {
  let arguments = !con(
      (ins StrAttr:$kind, Triton_Pointers:$pointer, Triton_Numbers:$value,
           Optional<Triton_Booleans>:$mask),
      orderAttributes);
  let results = (outs Triton_Numbers:$result);
  let assemblyFormat = !strconcat(
      "custom<Word>($kind) `,` ", orderFormat, "`,` $value (`,` $mask^)?",
      typesFormat);
}

def Triton_CompareAndSwapOp : Triton_Op<"atomic_cas", [Triton_Pointee<"value">,
    Triton_Pointee<"expected">, Triton_Pointee<"result">]> {
  let arguments = !con(
      (ins Triton_Pointers:$pointer, Triton_Numbers:$expected,
           Triton_Numbers:$value),
      orderAttributes);
  let results = (outs Triton_Numbers:$result);
  let assemblyFormat = !strconcat(
      orderFormat, "`,` $expected `,` $value ", typesFormat);
}

def Triton_AtomicLoadOp
    : Triton_Op<"atomic_load", [Triton_Mask, Triton_Pointee<"result">]> {
  let arguments = !con(
      (ins Triton_Pointers:$pointer, Optional<Triton_Booleans>:$mask),
      orderAttributes);
  let results = (outs Triton_Numbers:$result);
  let assemblyFormat = !strconcat(orderFormat, "(`,` $mask^)?", typesFormat);
}

def Triton_AtomicStoreOp
    : Triton_Op<"atomic_store", [Triton_Mask, Triton_Pointee<"value">]> {
  let arguments = !con(
      (ins Triton_Pointers:$pointer, Triton_Numbers:$value,
           Optional<Triton_Booleans>:$mask),
      orderAttributes);
  let assemblyFormat = !strconcat(
      orderFormat, "`,` $value (`,` $mask^)? attr-dict `:` type($pointer)");
}

def Triton_AtomicPollOp : Triton_Op<"atomic_poll", [Triton_Pointee<"expected">,
    TypesMatchWith<"the result has the pointers' shape", "pointer", "result",
                   "::mlir::kernel::tt::getMaskLike($_self)">]> {
  let arguments = !con(
      (ins Triton_Pointers:$pointer, Triton_Integers:$expected,
           Optional<I64>:$timeout),
      orderAttributes);
  let results = (outs Triton_Booleans:$result);
  let assemblyFormat = !strconcat(orderFormat, [{
    `,` $expected (`timeout` $timeout^)? attr-dict
    `:` type($pointer) `,` type($expected) `->` type($result)
  }]);
}

//===----------------------------------------------------------------------===//
// Block pointers and descriptors
//===----------------------------------------------------------------------===//

def Triton_MakeBlockPointerOp : Triton_Op<"make_tensor_ptr", [
    Pure, SameVariadicOperandSize,
    TypesMatchWith<"the base points to the box's elements", "result", "base",
                   "::mlir::kernel::tt::getBaseType($_self)">]> {
  let arguments = (ins Triton_PointerType:$base, Variadic<I64>:$extents,
                       Variadic<I64>:$strides, Variadic<I32>:$origin,
                       DenseI32ArrayAttr:$order);
  let results = (outs Triton_PointerType:$result);
  let assemblyFormat = [{
    $base `,` `[` $extents `]` `,` `[` $strides `]` `,` `[` $origin `]`
    attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def Triton_AdvanceOp
    : Triton_Op<"advance", [Pure, AllTypesMatch<["pointer", "result"]>]> {
  let arguments = (ins Triton_PointerType:$pointer, Variadic<I32>:$steps);
  let results = (outs Triton_PointerType:$result);
  let assemblyFormat = "$pointer `,` `[` $steps `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Triton_MakeDescriptorOp
    : Triton_Op<"make_tensor_descriptor", [Pure, SameVariadicOperandSize]> {
  let arguments = (ins Triton_PointerType:$base, Variadic<I32>:$extents,
                       Variadic<I64>:$strides, OptionalAttr<I32Attr>:$padding);
  let results = (outs Triton_DescriptorType:$result);
  let assemblyFormat = [{
    $base `,` `[` $extents `]` `,` `[` $strides `]` attr-dict
    `:` type($base) `,` type($result)
  }];
  let hasVerifier = 1;
}

class Triton_BoxOp<string mnemonic, string box> : Triton_Op<mnemonic> {
  dag place = (ins Triton_DescriptorType:$descriptor, Variadic<I32>:$origin);
  let hasVerifier = 1;
  let extraClassDefinition = [{
    LogicalResult $cppClass::verify() {
      return verifyBox(*this, getOrigin(), }] # box # [{);
    }
  }];
}

def Triton_DescriptorLoadOp : Triton_BoxOp<"descriptor_load", "getResult()"> {
  let arguments = !con(place, cacheAttributes);
  let results = (outs Triton_NumberTensor:$result);
  let assemblyFormat = !strconcat(
      "$descriptor `[` $origin `]`", cacheFormat,
      "attr-dict `:` qualified(type($descriptor)) `->` type($result)");
}

defvar boxFormat = [{
  $descriptor `[` $origin `]` `,` $value attr-dict
  `:` qualified(type($descriptor)) `,` type($value)
}];

def Triton_DescriptorStoreOp : Triton_BoxOp<"descriptor_store", "getValue()"> {
  let arguments = !con(place, (ins Triton_NumberTensor:$value));
  let assemblyFormat = boxFormat;
}

def Triton_DescriptorReduceOp : Triton_BoxOp<"descriptor_reduce", "getValue()"> {
  let arguments = !con(place, (ins Triton_NumberTensor:$value, StrAttr:$kind));
  let assemblyFormat = !strconcat("custom<Word>($kind) `,`", boxFormat);
}

class Triton_RowsOp<string mnemonic, string box> : Triton_Op<mnemonic> {
  dag place = (ins Triton_DescriptorType:$descriptor,
                   1DTensorOf<[I16, I32]>:$rows, I32:$column);
  let hasVerifier = 1;
  let extraClassDefinition = [{
    LogicalResult $cppClass::verify() { return verifyRows(*this, }] # box # [{); }
  }];
}

def Triton_DescriptorGatherOp
    : Triton_RowsOp<"descriptor_gather", "getResult()"> {
  let arguments = place;
  let results = (outs Triton_NumberTensor:$result);
  let assemblyFormat = !strconcat(
      "$descriptor `[` $rows `,` $column `]`", typesFormat);
}

def Triton_DescriptorScatterOp
    : Triton_RowsOp<"descriptor_scatter", "getValue()"> {
  let arguments = !con(place, (ins Triton_NumberTensor:$value));
  let assemblyFormat = [{
    $descriptor `[` $rows `,` $column `]` `,` $value attr-dict `:` type(operands)
  }];
}

#endif // KERNEL_TRITON_OPS_TD
