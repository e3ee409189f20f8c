//===- TritonDialect.td - The types and attributes of Triton's IR ---------===//

#ifndef KERNEL_TRITON_DIALECT_TD
#define KERNEL_TRITON_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Triton_Dialect : Dialect {
  let name = "tt";
  let cppNamespace = "::mlir::kernel::tt";
  let summary = "The syntax of Triton's IR, for the importer to read";
  let description = [{
    It accepts the spellings of every release that is read. A choice among
    keywords is kept as a string, so that the importer can refuse one that it does
    not know by name.
  }];
  let useDefaultTypePrinterParser = 0;
  let useDefaultAttributePrinterParser = 0;
  let extraClassDeclaration = [{
    Type parseType(DialectAsmParser &parser) const override;
    void printType(Type type, DialectAsmPrinter &printer) const override;
    Attribute parseAttribute(DialectAsmParser &parser, Type type) const override;
    void printAttribute(Attribute attribute,
                        DialectAsmPrinter &printer) const override;

  private:
    void registerOps();
  }];
}

def Triton_PointerType : TypeDef<Triton_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "A pointer; or a block pointer, if it points to a tensor";
  // The address space is a number in 3.6 and a string in 3.9.
  let parameters = (ins "::mlir::Type":$pointee,
                        OptionalParameter<"::mlir::Attribute">:$space);
  let assemblyFormat = "`<` $pointee (`,` $space^)? `>`";
}

def Triton_DescriptorType : TypeDef<Triton_Dialect, "Descriptor"> {
  let mnemonic = "tensordesc";
  let summary = "A tensor descriptor, whose integers have a sign";
  // 3.6 spells the box as `tensor<8x8xf32>`, and 3.9 bare, as `8x8xf32`.
  let parameters = (ins "::mlir::RankedTensorType":$box, "bool":$isBare);
  let hasCustomAssemblyFormat = 1;
}

def Triton_CachePolicyAttr : AttrDef<Triton_Dialect, "CachePolicy"> {
  let mnemonic = "cache_policy";
  let summary = "The cache hints of an access, as 3.9 spells them";
  let parameters = (ins "::mlir::StringAttr":$modifier,
                        "::mlir::StringAttr":$eviction);
  let hasCustomAssemblyFormat = 1;
}

#endif // KERNEL_TRITON_DIALECT_TD
