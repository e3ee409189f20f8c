//===- RecognizeIdioms.cpp - Arithmetic that spells a simpler op ----------===//
//
// Authors and generators write some ops as sums of products:
//
//   a - a / b * b                  is   a % b
//   a * (a <= b) + b * (b < a)     is   min(a, b)
//   a * (a > 0)                    is   max(a, 0)
//
// Bounded term by term, those on the left seem to be nearly anything, so an
// access through them would keep its guard.
//
//===----------------------------------------------------------------------===//

#include "Normalization.h"
#include "kernel/Dialect/TileBuilder.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

/// Whether two values of one type are plainly equal.
static bool isSame(Value a, Value b) {
  auto x = a.getDefiningOp<SplatOp>(), y = b.getDefiningOp<SplatOp>();
  if (x && y)
    return isSame(x.getSource(), y.getSource());
  APInt first, second;
  return a == b || (a.getType() == b.getType() &&
                    matchPattern(a, m_ConstantInt(&first)) &&
                    matchPattern(b, m_ConstantInt(&second)) && first == second);
}

static Value recognizeRemainder(arith::SubIOp difference) {
  auto product = difference.getRhs().getDefiningOp<arith::MulIOp>();
  for (unsigned side = 0; product && side < 2; ++side)
    if (auto quotient =
            product->getOperand(side).getDefiningOp<arith::DivSIOp>();
        quotient && isSame(quotient.getLhs(), difference.getLhs()) &&
        isSame(quotient.getRhs(), product->getOperand(1 - side)))
      return TileBuilder(difference)
          .apply<arith::RemSIOp>(quotient.getLhs(), quotient.getRhs());
  return {};
}

namespace {
/// `own * (own PREDICATE other)`, for a signed order.
struct Gated {
  bool isAbove() const { return predicate == sgt || predicate == sge; }
  bool isStrict() const { return predicate == sgt || predicate == slt; }

  Value own, other;
  arith::CmpIPredicate predicate;
};
} // namespace

static std::optional<Gated> matchGated(Value value) {
  constexpr std::array orders = {slt, sle, sge, sgt};
  auto product = value.getDefiningOp<arith::MulIOp>();
  for (unsigned side = 0; product && side < 2; ++side) {
    auto widened = product->getOperand(side).getDefiningOp<arith::ExtUIOp>();
    auto test =
        widened ? widened.getIn().getDefiningOp<arith::CmpIOp>() : nullptr;
    if (!test || !llvm::is_contained(orders, test.getPredicate()))
      continue;
    Value own = product->getOperand(1 - side);
    if (isSame(own, test.getLhs()))
      return Gated{own, test.getRhs(), test.getPredicate()};
    if (isSame(own, test.getRhs()))
      return Gated{own, test.getLhs(),
                   orders.rbegin()[llvm::find(orders, test.getPredicate()) -
                                   orders.begin()]};
  }
  return std::nullopt;
}

static Value buildExtreme(Operation *op, const Gated &gated) {
  TileBuilder builder(op);
  return gated.isAbove()
             ? builder.apply<arith::MaxSIOp>(gated.own, gated.other)
             : builder.apply<arith::MinSIOp>(gated.own, gated.other);
}

/// Where the two are equal, exactly one of the products must count.
static Value recognizeExtreme(arith::AddIOp sum) {
  std::optional<Gated> a = matchGated(sum.getLhs()),
                       b = matchGated(sum.getRhs());
  return a && b && isSame(a->own, b->other) && isSame(a->other, b->own) &&
                 a->isAbove() == b->isAbove() && a->isStrict() != b->isStrict()
             ? buildExtreme(sum, *a)
             : Value();
}

static Value recognizeClampAtZero(arith::MulIOp product) {
  std::optional<Gated> gated = matchGated(product);
  return gated && matchPattern(gated->other, m_Zero())
             ? buildExtreme(product, *gated)
             : Value();
}

template <typename Op>
static void replaceAll(FuncOp kernel, Value (*recognize)(Op)) {
  kernel.walk([&](Op op) {
    if (Value simpler = recognize(op)) {
      op.replaceAllUsesWith(simpler);
      op.erase();
    }
  });
}

void mlir::kernel::recognizeIdioms(FuncOp kernel) {
  replaceAll(kernel, recognizeRemainder);
  replaceAll(kernel, recognizeExtreme);
  replaceAll(kernel, recognizeClampAtZero);
}
