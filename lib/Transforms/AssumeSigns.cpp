//===- AssumeSigns.cpp - Remainders that keep neighbours together ---------===//
//
// `columns % n` is how ported kernels keep a tile inside its matrix. If 16
// divides `n`, each 16 columns stay adjacent, but only where none is negative:
// a signed remainder takes -16 and -15 to 0 and -15. So where a launch check
// can rule out negative operands, the remainder becomes unsigned, and accesses
// through it can be vectors.
//
//===----------------------------------------------------------------------===//

#include "kernel/Analysis/SymbolicValues.h"
#include "kernel/Analysis/TermWalks.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Prover/LaunchBounds.h"
#include "kernel/Transforms/KnownLaunches.h"
#include "kernel/Transforms/LaunchCheckWriter.h"
#include "kernel/Transforms/Steps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::kernel;

/// The signed remainders of tiles that global accesses' indices are made of.
static SmallVector<arith::RemSIOp> findRemainders(FuncOp kernel) {
  SetVector<Value> parts;
  kernel.walk(
      [&](GlobalPtrOp pointer) { parts.insert_range(pointer.getIndices()); });
  SmallVector<arith::RemSIOp> found;
  for (size_t i = 0; i < parts.size(); ++i) {
    Operation *op = parts[i].getDefiningOp();
    if (!op || !isTile(parts[i].getType()) || !isPure(op))
      continue;
    parts.insert_range(op->getOperands());
    if (auto remainder = dyn_cast<arith::RemSIOp>(op))
      found.push_back(remainder);
  }
  return found;
}

void mlir::kernel::assumeSigns(FuncOp kernel, const KnownLaunches &launches) {
  TermBuilder terms;
  SymbolicValues values(kernel, terms);
  SmallVector<std::pair<arith::RemSIOp, Term>> settled;
  for (arith::RemSIOp remainder : findRemainders(kernel)) {
    Term element = values.getAnyElement(remainder.getType());
    Term dividend = values.get(remainder.getLhs(), element);
    Term divisor = values.get(remainder.getRhs(), element);
    if (dividend->range.low >= 0 || divisor->divisor == 1)
      continue;
    Term first = getNotNegativeCondition(dividend);
    Term second = first ? getNotNegativeCondition(divisor) : Term();
    if (second && launches.allow(first & second))
      settled.push_back({remainder, first & second});
  }

  LaunchCheckWriter writer(kernel);
  for (auto [remainder, condition] : settled)
    writer.write(condition, remainder.getLoc(),
                 "the operands of a remainder are not negative",
                 /*optimistic=*/true);
  for (arith::RemSIOp remainder : llvm::make_first_range(settled)) {
    TileBuilder builder(remainder);
    remainder.replaceAllUsesWith(
        builder.apply<arith::RemUIOp>(remainder.getLhs(), remainder.getRhs()));
    remainder.erase();
  }
}
