//===- LaunchCheckWriter.cpp - Writing a term as a require ----------------===//
//
// The arithmetic is in 128 bits, which the prover has shown to be enough.
//
//===----------------------------------------------------------------------===//

#include "kernel/Transforms/LaunchCheckWriter.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;
using enum arith::CmpIPredicate;

LaunchCheckWriter::LaunchCheckWriter(FuncOp kernel)
    : builder(kernel.getLoc(), OpBuilder(kernel.getContext())) {
  // After the requires that the checks' own ranges rest on, so that a launch
  // which breaks one of those is told so.
  Block &body = kernel.front();
  builder.setInsertionPointToStart(&body);
  for (RequireOp require : body.getOps<RequireOp>())
    builder.setInsertionPointAfter(require);
}

RequireOp LaunchCheckWriter::write(Term condition, Location location,
                                   StringRef message, bool optimistic) {
  builder.setLoc(location);
  return RequireOp::create(builder, emit(condition), message, optimistic);
}

Value LaunchCheckWriter::emitConstant(const Int &value) {
  return arith::ConstantOp::create(
      builder,
      builder.getIntegerAttr(builder.getIntegerType(128), toAPInt(value, 128)));
}

Value LaunchCheckWriter::emitVariable(const Symbol &symbol) {
  Value value = symbol.value;
  if (symbol.role == Symbol::Role::Extent)
    value = builder.extent(value, symbol.getDimension());
  else if (symbol.role == Symbol::Role::Stride)
    value = builder.stride(value, symbol.getDimension());
  else if (symbol.role == Symbol::Role::GridSize)
    value = NumProgramsOp::create(builder, builder.getI32Type(),
                                  GridAxis(symbol.getDimension()));
  return builder.resize(value, 128);
}

template <typename Op>
static Value fold(TileBuilder &builder, ArrayRef<Value> operands) {
  Value total = operands[0];
  for (Value operand : operands.drop_front())
    total = builder.apply<Op>(total, operand);
  return total;
}

Value LaunchCheckWriter::emitOperation(Term term, ArrayRef<Value> operands) {
  switch (term->kind) {
  case Kind::Variable:
    return emitVariable(term->symbol);
  case Kind::Sum: {
    SmallVector<Value> parts;
    for (auto [operand, coefficient] : llvm::zip(operands, term->coefficients))
      parts.push_back(coefficient == 1
                          ? operand
                          : builder.apply<arith::MulIOp>(
                                operand, emitConstant(coefficient)));
    if (parts.empty() || term->constant != 0)
      parts.push_back(emitConstant(term->constant));
    return fold<arith::AddIOp>(builder, parts);
  }
  case Kind::Product:
    return fold<arith::MulIOp>(builder, operands);
  case Kind::Quotient:
  case Kind::Remainder: {
    // This is the form from which later passes learn a divisor.
    if (term->is(Kind::Remainder) && term->operands[0]->range.low >= 0 &&
        term->operands[1]->range.low > 0)
      return builder.apply<arith::RemSIOp>(operands[0], operands[1]);
    // Dividing by 0 gives 0, as a term's divisor that is not positive does.
    Value divisor = term->operands[1]->range.low >= 0
                        ? operands[1]
                        : builder.apply<arith::MaxSIOp>(operands[1], 0);
    Value whole = builder.apply<arith::FloorDivSIOp>(operands[0], divisor);
    if (term->is(Kind::Quotient))
      return whole;
    return builder.apply<arith::SubIOp>(
        operands[0], builder.apply<arith::MulIOp>(whole, divisor));
  }
  case Kind::Wrap:
    return builder.resize(builder.resize(operands[0], int64_t(term->constant)),
                          128);
  case Kind::Min:
    return fold<arith::MinSIOp>(builder, operands);
  case Kind::Max:
    return fold<arith::MaxSIOp>(builder, operands);
  case Kind::Choose:
    return builder.select(operands[0], operands[1], operands[2]);
  case Kind::BitAnd:
    return fold<arith::AndIOp>(builder, operands);
  case Kind::BitOr:
    return fold<arith::OrIOp>(builder, operands);
  case Kind::BitXor:
    return fold<arith::XOrIOp>(builder, operands);
  case Kind::NotNegative:
    return builder.compare(sge, operands[0], 0);
  case Kind::Zero:
    return builder.compare(eq, operands[0], 0);
  case Kind::Not:
    return builder.negate(operands[0]);
  case Kind::All:
    return operands.empty() ? builder.constant(builder.getI1Type(), -1)
                            : fold<arith::AndIOp>(builder, operands);
  }
  llvm_unreachable("every kind is emitted");
}

Value LaunchCheckWriter::emit(Term term) {
  if (Value value = emitted.lookup(term))
    return value;
  auto operands = llvm::map_to_vector(
      term->operands, [&](Term operand) { return emit(operand); });
  return emitted[term] = emitOperation(term, operands);
}
