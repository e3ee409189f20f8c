//===- IntrinsicOps.cpp - PTX instructions and libdevice's functions ------===//

#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Diagnostics.h"

using namespace mlir;
using namespace mlir::kernel;

Type mlir::kernel::getRegisterType(const Intrinsic::Register &kind,
                                   MLIRContext *context) {
  Builder builder(context);
  if (!kind.isFloat)
    return builder.getIntegerType(kind.bits);
  return kind.bits == 32 ? builder.getF32Type() : builder.getF64Type();
}

LogicalResult InlineAsmOp::verify() {
  constexpr uint64_t largestPack = 64;
  if (!llvm::isPowerOf2_64(getPack()) || getPack() > largestPack)
    return emitOpError() << "'pack' must be a power of two up to "
                         << largestPack << ", not " << int64_t(getPack());
  SmallVector<Type> types(getResultTypes());
  llvm::append_range(types, getOperandTypes());
  if (getOutputs().empty() ||
      !llvm::all_equal(llvm::map_range(types, getBooleansLike)))
    return emitOpError("needs a result, and one shape for all its inputs and "
                       "results");
  return success();
}

static LogicalResult verifySignature(Operation *op, StringRef name,
                                     const Intrinsic &intrinsic) {
  MLIRContext *context = op->getContext();
  auto getElement = [](Type type) { return getElementTypeOrSelf(type); };
  auto given = FunctionType::get(
      context, llvm::map_to_vector(op->getOperandTypes(), getElement),
      getElement(op->getResult(0).getType()));
  auto expected = FunctionType::get(
      context,
      llvm::map_to_vector(intrinsic.operands,
                          [&](const Intrinsic::Register &each) {
                            return getRegisterType(each, context);
                          }),
      getRegisterType(intrinsic.result, context));
  if (given == expected)
    return success();
  return op->emitOpError() << "'" << name << "' has type " << expected
                           << ", not " << given;
}

LogicalResult IntrinsicOp::verify() {
  const Intrinsic *intrinsic = Intrinsic::find(getCallee());
  if (!intrinsic || intrinsic->operands.empty())
    return report(getLoc(), Tag::Unsupported,
                  "'" + getCallee() +
                      "' is not an instruction or a function of libdevice that "
                      "a kernel can use");
  if (!llvm::all_of(getOperandTypes(), [&](Type type) {
        return getBooleansLike(type) == getBooleansLike(getType());
      }))
    return emitOpError("needs one shape for its operands and its result");
  return verifySignature(*this, getCallee(), *intrinsic);
}

LogicalResult SpecialRegisterOp::verify() {
  const Intrinsic *intrinsic = Intrinsic::findRegister(getRegisterName());
  if (!intrinsic)
    return report(getLoc(), Tag::Unsupported,
                  "a kernel cannot read the register '" + getRegisterName() +
                      "'");
  return verifySignature(*this, getRegisterName(), *intrinsic);
}
