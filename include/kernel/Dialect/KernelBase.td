//===- KernelBase.td - What the definitions of ops build on ---------------===//

#ifndef KERNEL_BASE_TD
#define KERNEL_BASE_TD

include "kernel/Dialect/KernelDialect.td"
include "kernel/Dialect/Effects.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Kernel_Op<string mnemonic, list<Trait> traits = []>
    : Op<Kernel_Dialect, mnemonic, traits>;

class Kernel_Type<string predicate, string summary,
                  string cppType = "::mlir::Type">
    : Type<CPred<"::mlir::kernel::" # predicate # "($_self)">, summary, cppType>;

def Kernel_Tile : Kernel_Type<"isTile",
    "a tile with static extents", "::mlir::RankedTensorType">;
def Kernel_Data : Kernel_Type<"isData", "a number or a tile of numbers">;
def Kernel_Indices : Kernel_Type<"isIndices",
    "an i8 to i64, or a tile of them">;
def Kernel_Booleans : Kernel_Type<"isBooleans", "an i1 or a tile of i1">;
def Kernel_Pointers : Kernel_Type<"isPointers",
    "a pointer or a tile of pointers">;
def Kernel_Buffer : AnyTypeOf<[AnyMemRef, Kernel_SharedType]>;
def Kernel_Extent : AnyTypeOf<[I32, I64]>;

def Kernel_AccessTraits : TraitList<[
  Kernel_AccessOpInterface,
  OptionalTypesMatchWith<"the mask has the pointers' shape", "pointer", "mask",
                         "::mlir::kernel::getBooleansLike($_self)">]>;

// Bytecode holds the op's attributes by name, so that it can gain or lose one.
// `version1` lists those that version 1 of the dialect wrote by position; see
// `readNamedProperties`. The op also sets `useCustomPropertiesEncoding`.
class Kernel_NamedProperties<string version1>
    : NativeOpTrait<"HasNamedProperties", [], "", [{
  LogicalResult $cppClass::readProperties(DialectBytecodeReader &reader,
                                          OperationState &state) {
    DictionaryAttr named = readNamedProperties(reader, "}] # version1 # [{");
    return named ? setPropertiesFromAttr(state.getOrAddProperties<Properties>(),
                                         named, [&] { return reader.emitError(); })
                 : failure();
  }
  void $cppClass::writeProperties(DialectBytecodeWriter &writer) {
    writer.writeOptionalAttribute(getOperation()->getPropertiesAsAttribute());
  }
}]>;

#endif // KERNEL_BASE_TD
