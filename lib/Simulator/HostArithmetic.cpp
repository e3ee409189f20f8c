//===- HostArithmetic.cpp - Making a CPU compute as a GPU does ------------===//

#include "HostArithmetic.h"

#include "kernel/Intrinsics/Intrinsics.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace kernelopt::sim;
using namespace mlir;
using kernel::Intrinsic;

/// The model's address is part of the code, which never leaves this process.
static LogicalResult callModel(Operation *op, const Intrinsic &intrinsic,
                               CallBuilder &host) {
  ImplicitLocOpBuilder &builder = host.builder;
  auto fits = [](const Intrinsic::Register &kind, Type type) {
    return type.isIntOrFloat() && type.getIntOrFloatBitWidth() == kind.bits;
  };
  if (op->getNumResults() != 1 ||
      !fits(intrinsic.result, op->getResult(0).getType()) ||
      !llvm::equal(intrinsic.operands, op->getOperandTypes(), fits))
    return failure();
  SmallVector<Value> arguments = {LLVM::ConstantOp::create(
      builder, host.i64, reinterpret_cast<intptr_t>(&intrinsic))};
  for (auto [operand, kind] :
       llvm::zip(op->getOperands(), intrinsic.operands)) {
    Value bits = builder.createOrFold<LLVM::BitcastOp>(
        builder.getIntegerType(kind.bits), operand);
    arguments.push_back(
        kind.bits == 64 ? bits : LLVM::ZExtOp::create(builder, host.i64, bits));
  }
  arguments.resize(1 + Intrinsic::mostOperands, Value(arguments.back()));
  Value result = host.call("intrinsic", host.i64, arguments);
  if (unsigned bits = intrinsic.result.bits; bits < 64)
    result =
        LLVM::TruncOp::create(builder, builder.getIntegerType(bits), result);
  return CallBuilder::replace(op, builder.createOrFold<LLVM::BitcastOp>(
                                      op->getResult(0).getType(), result));
}

static LogicalResult convert(LLVM::InlineAsmOp op, CallBuilder &host) {
  auto name = op->getAttrOfType<StringAttr>(Intrinsic::attrName);
  const Intrinsic *intrinsic = name ? Intrinsic::find(name) : nullptr;
  if (!intrinsic || intrinsic->assembly != op.getAsmString())
    return failure();
  return callModel(op, *intrinsic, host);
}

static LogicalResult convert(LLVM::CallOp op, CallBuilder &host) {
  std::optional<StringRef> callee = op.getCallee();
  if (!callee)
    return failure();
  if (const Intrinsic *intrinsic = Intrinsic::findFunction(*callee))
    return callModel(op, *intrinsic, host);
  return CallBuilder::replace(op, host.callInstead(op, *callee));
}

static LogicalResult convert(LLVM::CallIntrinsicOp op, CallBuilder &host) {
  StringRef name = op.getIntrin();
  if (!name.consume_front("llvm.nvvm."))
    return success();
  if (!name.consume_back(".f32"))
    name.consume_back(".f");
  return CallBuilder::replace(op, host.callInstead(op, name));
}

static LogicalResult convert(NVVM::ConvertF32x2ToF8x2Op op, CallBuilder &host) {
  if (op.getSat() != NVVM::SaturationMode::SATFINITE || op.getRelu())
    return failure();
  bool e5m2 = isa<Float8E5M2Type>(op.getDstTy());
  if (!e5m2 && !isa<Float8E4M3FNType>(op.getDstTy()))
    return failure();
  Value pair = host.call(e5m2 ? "cvt.e5m2x2.f32" : "cvt.e4m3x2.f32",
                         host.builder.getI16Type(), op->getOperands());
  return CallBuilder::replace(
      op, LLVM::BitcastOp::create(host.builder, op.getType(), pair));
}

static LogicalResult convert(NVVM::ConvertF8x2ToF16x2Op op, CallBuilder &host) {
  if (op.getRelu())
    return failure();
  bool e5m2 = isa<Float8E5M2Type>(op.getSrcType());
  Value pair = host.widen(LLVM::BitcastOp::create(
      host.builder, host.builder.getI16Type(), op.getSrc()));
  pair =
      host.call(e5m2 ? "cvt.f16x2.e5m2x2" : "cvt.f16x2.e4m3x2", host.i32, pair);
  return CallBuilder::replace(
      op, LLVM::BitcastOp::create(host.builder, op.getType(), pair));
}

/// Calls the f32 form of `function` on 16-bit floats.
static Value callWidened(StringRef function, ValueRange halves,
                         CallBuilder &host) {
  Type f32 = host.builder.getF32Type();
  auto operands = llvm::map_to_vector(halves, [&](Value value) {
    return LLVM::FPExtOp::create(host.builder, f32, value).getResult();
  });
  return LLVM::FPTruncOp::create(
      host.builder, halves[0].getType(),
      host.call(function.str() + "f", f32, operands));
}

/// LLVM lets the host's `maxnum` take either zero, but PTX's does not.
static LogicalResult orderZeros(Operation *op, StringRef function,
                                CallBuilder &host) {
  Type type = op->getResult(0).getType();
  if (auto vector = dyn_cast<VectorType>(type)) {
    Value result = op->getOperand(0);
    for (int64_t i : llvm::seq(vector.getNumElements())) {
      Value position = LLVM::ConstantOp::create(host.builder, host.i32, i);
      auto operands = llvm::map_to_vector(op->getOperands(), [&](Value all) {
        return LLVM::ExtractElementOp::create(host.builder, all, position)
            .getRes();
      });
      result = LLVM::InsertElementOp::create(
          host.builder, result, callWidened(function, operands, host),
          position);
    }
    return CallBuilder::replace(op, result);
  }
  if (type.isF32() || type.isF64())
    return CallBuilder::replace(
        op, host.callInstead(op, function.str() + (type.isF32() ? "f" : "")));
  return CallBuilder::replace(op,
                              callWidened(function, op->getOperands(), host));
}

/// Where a GPU's division gives an unspecified value, a CPU's ends the
/// process. Checked code never gets there, but `--as-is` code may.
static LogicalResult avoidTrap(Operation *op, CallBuilder &host) {
  Value divisor = op->getOperand(1);
  auto type = dyn_cast<IntegerType>(divisor.getType());
  APInt known;
  if (!type || (matchPattern(divisor, m_ConstantInt(&known)) &&
                known.isStrictlyPositive()))
    return success();
  auto number = [&](const APInt &bits) -> Value {
    return LLVM::ConstantOp::create(host.builder, type, bits);
  };
  auto equals = [&](Value value, const APInt &bits) -> Value {
    return LLVM::ICmpOp::create(host.builder, LLVM::ICmpPredicate::eq, value,
                                number(bits));
  };
  unsigned width = type.getWidth();
  Value traps = equals(divisor, APInt::getZero(width));
  if (isa<LLVM::SDivOp, LLVM::SRemOp>(op)) {
    Value least = equals(op->getOperand(0), APInt::getSignedMinValue(width));
    Value negates = equals(divisor, APInt::getAllOnes(width));
    traps = LLVM::OrOp::create(
        host.builder, traps, LLVM::AndOp::create(host.builder, least, negates));
  }
  op->setOperand(1, LLVM::SelectOp::create(host.builder, traps,
                                           number(APInt(width, 1)), divisor));
  return success();
}

std::optional<LogicalResult>
kernelopt::sim::convertArithmetic(Operation *op, CallBuilder &host) {
  return TypeSwitch<Operation *, std::optional<LogicalResult>>(op)
      .Case<LLVM::CallOp, LLVM::InlineAsmOp, LLVM::CallIntrinsicOp,
            NVVM::ConvertF32x2ToF8x2Op, NVVM::ConvertF8x2ToF16x2Op>(
          [&](auto known) { return convert(known, host); })
      .Case<LLVM::SDivOp, LLVM::SRemOp, LLVM::UDivOp, LLVM::URemOp>(
          [&](Operation *) { return avoidTrap(op, host); })
      .Case([&](LLVM::MaxNumOp) { return orderZeros(op, "__nv_fmax", host); })
      .Case([&](LLVM::MinNumOp) { return orderZeros(op, "__nv_fmin", host); })
      .Default(std::nullopt);
}
