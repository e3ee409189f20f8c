//===- SymbolicCollectives.cpp - The terms of reductions and scans --------===//
//
// A maximum is one of its inputs, so it is the input at some unknown position,
// and every fact about the input applies to it. A sum of n inputs lies between
// n times one of them and n times another.
//
//===----------------------------------------------------------------------===//

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/SymbolicValues.h"

#include <bit>

using namespace mlir;
using namespace mlir::kernel;
using Quantity = Symbol::Quantity;

/// Whether `value` in a combiner is always the left or the right element of
/// input `position`.
static bool picksAnElement(Value value, unsigned position, unsigned depth) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return isa<ReduceOp, ScanOp>(argument.getOwner()->getParentOp()) &&
           argument.getArgNumber() %
                   (argument.getOwner()->getNumArguments() / 2) ==
               position;
  Operation *op = value.getDefiningOp();
  return isa<arith::SelectOp, arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp,
             arith::MaxUIOp>(op) &&
         budgets::combinerDepth.allows(depth + 1) &&
         llvm::all_of(op->getOperands().take_back(2), [&](Value operand) {
           return picksAnElement(operand, position, depth + 1);
         });
}

/// The kind that a result has in effect; `Max` stands for any that picks.
static std::optional<CombineKind> classify(OpResult result) {
  Operation *op = result.getOwner();
  if (auto kind = op->getAttrOfType<CombineKindAttr>("kind")) {
    using enum CombineKind;
    bool picks = llvm::is_contained({Max, Min, UMax, UMin}, kind.getValue());
    return picks ? Max : kind.getValue();
  }
  Block &body = op->getRegion(0).front();
  unsigned position = result.getResultNumber();
  Value combined = body.getTerminator()->getOperand(position);
  if (picksAnElement(combined, position, 0))
    return CombineKind::Max;
  auto sum = combined.getDefiningOp<arith::AddIOp>();
  Value left = body.getArgument(position);
  Value right = body.getArgument(position + op->getNumResults());
  if (sum && llvm::is_contained(sum->getOperands(), left) &&
      llvm::is_contained(sum->getOperands(), right))
    return CombineKind::Add;
  return std::nullopt;
}

Term SymbolicValues::computeCollective(const Request &request) {
  auto result = cast<OpResult>(request.value);
  Operation *op = result.getOwner();
  Value input = op->getOperand(result.getResultNumber());
  unsigned bits = getElementTypeOrSelf(input).getIntOrFloatBitWidth();
  std::optional<CombineKind> kind = classify(result);
  auto scan = dyn_cast<ScanOp>(op);
  bool exclusive = scan && scan.getExclusive();
  if (!kind || bits == 1 || (exclusive && kind != CombineKind::Add))
    return {};

  ArrayRef<int64_t> shape = getTileShape(input.getType());
  unsigned axis = op->getAttrOfType<IntegerAttr>("axis").getInt();
  int64_t length = shape[axis];
  Int pitch(ShapedType::getNumElements(shape.drop_front(axis + 1)));
  Term element = request.element ? request.element : terms.constant(0);
  Term outer = quotient(element, scan ? pitch * length : pitch);
  Term first = outer * (pitch * length) + remainder(element, pitch);
  // Only the range and the divisor of this term may be used. Its digits can be
  // those of `element`, though here they stand for some other element.
  Term any = get(input, getAnyElement(input.getType()), request.iteration);
  Interval inputs = any->range;
  // Positions that depend on positions would multiply along a chain of scans,
  // so at such an element only the input's range is kept.
  auto pick = [&](Quantity picked, Quantity place) {
    if (element->hasData)
      return getUnknown(request, inputs, any->divisor, picked);
    Term position =
        getUnknown(request, Interval::of(0, length - 1), Int(1), place);
    return get(input, first + position * pitch, request.iteration);
  };

  if (kind == CombineKind::Max)
    return pick(Quantity::Value, Quantity::PickedPosition);
  if (kind == CombineKind::Add) {
    Term count = terms.constant(length), own = terms.constant(0);
    if (scan) {
      count = remainder(quotient(element, pitch), Int(length));
      if (scan.getReverse())
        count = -count + (length - 1);
      if (!exclusive)
        own = get(input, element, request.iteration);
    }
    const auto &[fewest, most] = count->range;
    Interval sums = {std::min(inputs.low * fewest, inputs.low * most),
                     std::max(inputs.high * fewest, inputs.high * most)};
    Term total = getUnknown(request, sums, any->divisor, Quantity::ExactSum);
    Term least = pick(Quantity::LeastInput, Quantity::LeastPosition);
    Term greatest = pick(Quantity::GreatestInput, Quantity::GreatestPosition);
    Term sum = minimum(maximum(total, least * count), greatest * count);
    // A reversed count is a difference, whose products hide the sum's range.
    if (scan && scan.getReverse())
      sum = minimum(maximum(sum, terms.constant(sums.low)),
                    terms.constant(sums.high));
    return wrap(sum + own, bits);
  }
  if (inputs.low < 0 || kind == CombineKind::Mul)
    return {};
  auto ones = int64_t(std::bit_ceil(uint64_t(int64_t(inputs.high)) + 1) - 1);
  return getUnknown(request, Interval::of(0, ones));
}
