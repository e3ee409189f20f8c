//===- OtherDialects.cpp - What Triton's IR holds besides `tt` ------------===//

#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Triton/Passes.h"
#include "kernel/Triton/TritonOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;

namespace mlir::kernel::tt {

/// `ttg.barrier all`, which is how 3.9 spells `tl.debug_barrier`.
class BarrierOp : public Op<BarrierOp, OpTrait::ZeroOperands,
                            OpTrait::ZeroResults, OpTrait::ZeroRegions> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(BarrierOp)
  using Op::Op;
  static StringRef getOperationName() { return "ttg.barrier"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
  static ParseResult parse(OpAsmParser &parser, OperationState &) {
    return parser.parseKeyword("all");
  }
  void print(OpAsmPrinter &printer) { printer << " all"; }
};

/// That op is all of Triton's GPU dialect that its front end emits.
class TritonGPUDialect : public Dialect {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TritonGPUDialect)
  explicit TritonGPUDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context,
                TypeID::get<TritonGPUDialect>()) {
    addOperations<BarrierOp>();
  }
  static StringRef getDialectNamespace() { return "ttg"; }

  Attribute parseAttribute(DialectAsmParser &parser, Type) const override {
    refuse(parser, '#');
    return {};
  }
  Type parseType(DialectAsmParser &parser) const override {
    refuse(parser, '!');
    return {};
  }

private:
  static void refuse(DialectAsmParser &parser, char sigil) {
    report(parser.getEncodedSourceLoc(parser.getNameLoc()), Tag::Unsupported,
           "'" + Twine(sigil) + "ttg." +
               parser.getFullSymbolSpec().split('<').first +
               "' belongs to Gluon, or to a later stage of Triton than TTIR");
  }
};

} // namespace mlir::kernel::tt

void mlir::kernel::registerTritonDialects(DialectRegistry &registry) {
  registry.insert<tt::TritonDialect, tt::TritonGPUDialect,
                  cf::ControlFlowDialect, gpu::GPUDialect, ub::UBDialect>();
}
