//===- CallBuilder.cpp - Building calls of the simulator's library --------===//

#include "CallBuilder.h"

using namespace kernelopt::sim;
using namespace mlir;

CallBuilder::CallBuilder(ModuleOp module)
    : module(module), builder(module.getLoc(), module.getContext()),
      i32(builder.getI32Type()), i64(builder.getI64Type()),
      pointer(LLVM::LLVMPointerType::get(module.getContext())) {}

LogicalResult CallBuilder::replace(Operation *op, Value result) {
  if (result)
    op->getResult(0).replaceAllUsesWith(result);
  op->erase();
  return success();
}

Value CallBuilder::constant(uint32_t number) {
  return LLVM::ConstantOp::create(builder, i32, APInt(32, number));
}

Value CallBuilder::widen(Value value) {
  return LLVM::ZExtOp::create(builder, i32, value);
}

Value CallBuilder::advance(Value base, size_t bytes) {
  return LLVM::GEPOp::create(builder, pointer, builder.getI8Type(), base,
                             LLVM::GEPArg(static_cast<int32_t>(bytes)));
}

Value CallBuilder::load(Type type, Value address) {
  return LLVM::LoadOp::create(builder, type, address);
}

void CallBuilder::store(Value value, Value address) {
  LLVM::StoreOp::create(builder, value, address);
}

LLVM::LLVMFunctionType CallBuilder::getFunctionType(Type result,
                                                    ArrayRef<Type> inputs) {
  return LLVM::LLVMFunctionType::get(
      result ? result : LLVM::LLVMVoidType::get(module.getContext()), inputs);
}

Value CallBuilder::call(StringRef name, Type result, ValueRange operands) {
  auto arguments = llvm::map_to_vector(operands, [&](Value value) -> Value {
    if (!isa<LLVM::LLVMPointerType>(value.getType()) ||
        value.getType() == pointer)
      return value;
    return LLVM::PtrToIntOp::create(builder, i64, value);
  });
  LLVM::LLVMFuncOp &callee = declarations[name];
  if (!callee) {
    auto outside = OpBuilder::atBlockEnd(module.getBody());
    callee = LLVM::LLVMFuncOp::create(
        outside, module.getLoc(), ("simulator." + name).str(),
        getFunctionType(result,
                        llvm::to_vector(ValueRange(arguments).getTypes())));
  }
  return LLVM::CallOp::create(builder, callee, arguments).getResult();
}

Value CallBuilder::callInstead(Operation *op, StringRef name) {
  return call(name, op->getNumResults() ? op->getResult(0).getType() : Type(),
              op->getOperands());
}
