//===- LowerIntrinsics.cpp - PTX instructions and libdevice's functions ---===//

#include "ThreadBuilder.h"
#include "kernel/Dialect/Composites.h"

using namespace mlir;
using namespace mlir::kernel;

static char getConstraint(const Intrinsic::Register &kind) {
  if (kind.isFloat)
    return kind.bits == 32 ? 'f' : 'd';
  return kind.bits == 1    ? 'b'
         : kind.bits == 16 ? 'h'
         : kind.bits == 32 ? 'r'
                           : 'l';
}

Value mlir::kernel::lowerIntrinsic(StringRef name, ValueRange operands,
                                   ThreadBuilder &builder) {
  const Intrinsic &intrinsic = *Intrinsic::find(name);
  Type type = kernel::getRegisterType(intrinsic.result, builder.getContext());
  if (intrinsic.assembly.empty())
    return builder.call(name, type, operands);
  std::string constraints = {'=', getConstraint(intrinsic.result)};
  for (const Intrinsic::Register &operand : intrinsic.operands)
    constraints += {',', getConstraint(operand)};
  // Two reads of a clock are not one.
  auto instruction = LLVM::InlineAsmOp::create(
      builder, type, operands, intrinsic.assembly, constraints,
      /*has_side_effects=*/operands.empty(), /*is_align_stack=*/false,
      LLVM::tailcallkind::TailCallKind::None, nullptr, nullptr);
  instruction->setDiscardableAttr(Intrinsic::attrName,
                                  builder.getStringAttr(name));
  return instruction.getRes();
}
