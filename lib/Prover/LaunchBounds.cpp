//===- LaunchBounds.cpp - Bounding a term by launch values ----------------===//
//
// Take a load of x[row * pitch + column] under the mask column < n, where row
// is program_id.x and column is an element of a tile of 128. Its index is
//
//   wrap32(wrap32(program_id.x * pitch) + column)
//
// `PlainArithmetic` first drops each wrap, and notes the launch condition under
// which it does not happen. `UpperBounds` then finds that the rest is at most
// max(0, pitch * (num_programs.x - 1)) + min(127, n - 1), and the launcher
// checks that this is less than x.shape[0].
//
//===----------------------------------------------------------------------===//

#include "kernel/Prover/LaunchBounds.h"

#include "PlainArithmetic.h"

#include "llvm/Support/DebugLog.h"

#define DEBUG_TYPE "launch-bounds"

using namespace mlir;
using namespace mlir::kernel;

static Term ensureWithin(UpperBounds &bounds, Term term, Term low, Term high) {
  LDBG() << "wanted: " << low << " <= " << term << " <= " << high;
  Term above = bounds.ensureAtMost(low, term);
  Term below = above ? bounds.ensureAtMost(term, high) : Term();
  if (!below) {
    LDBG() << "  no launch value bounds it from "
           << (above ? "above" : "below");
    return {};
  }
  LDBG() << "  it holds if " << (above & below);
  return keepIfCheckable(above & below);
}

Term mlir::kernel::getLaunchCondition(Term term, Term low, Term high,
                                      Term facts, const Int &modest) {
  UpperBounds bounds(*term->builder, modest);
  bounds.assume(facts);
  return ensureWithin(bounds, term, low, high);
}

Term mlir::kernel::getNoWrapCondition(Term wrapped, Term facts) {
  auto bits = unsigned(int64_t(wrapped->constant));
  Interval type = Interval::ofSigned(bits);
  TermBuilder &terms = *wrapped->builder;
  return getLaunchCondition(wrapped->operands[0], terms.constant(type.low),
                            terms.constant(type.high), facts,
                            powerOfTwo(bits / 2));
}

Term mlir::kernel::getNotNegativeCondition(Term term) {
  return PlainArithmetic(*term->builder).getSignCondition(term);
}

Term mlir::kernel::getInBoundsCondition(Term index, Term extent, Term facts) {
  if (!extent->isLaunchValue)
    return {};
  TermBuilder &terms = *index->builder;
  PlainArithmetic arithmetic(terms);
  arithmetic.assume(facts, index);
  // A mask that only an overflow could turn on leaves nothing to bound.
  for (const Provisional &fact : arithmetic.facts)
    if (fact.term->isFalse())
      return fact.proviso;
  auto [plain, proviso] = arithmetic.simplify(index);
  Term inside =
      ensureWithin(arithmetic.bounds, plain, terms.constant(0), extent - 1);
  return inside ? inside & proviso : Term();
}
